const { pbkdf2 } = require("crypto");
const { promisify } = require("util");

Promise.all(["a", "b", "c"].map((salt) => promisify(pbkdf2)("", salt, 400000, 32, "sha256")))
  .then((keys) => console.log(keys.map((key) => key.toString("hex"))));
