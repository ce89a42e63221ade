// Opens a page in Chromium, does each step, and fails on any console error.
// Usage: node browser.js PAGE STEP...
// A step is key:NAME, type:TEXT, shot:FILE, scheme:dark, width:390, or JavaScript that must give true.
"use strict";
const { spawn } = require("child_process");
const fs = require("fs");
const os = require("os");
const path = require("path");

const profile = fs.mkdtempSync(path.join(os.tmpdir(), "kpshim-browser-"));
const browser = spawn("chromium", ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
  "--disable-component-update", "--disable-sync", "--hide-scrollbars", `--user-data-dir=${profile}`, "--remote-debugging-pipe",
  ...(process.getuid() === 0 ? ["--no-sandbox"] : []), "about:blank"], { stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"] });
const waiting = new Map();
const faults = [];
let received = "", lastId = 0, sessionId;

browser.stdio[4].setEncoding("utf8").on("data", (text) => {
  const messages = (received + text).split("\0");
  received = messages.pop();
  for (const message of messages.map((json) => JSON.parse(json))) {
    if (["Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded", "Page.javascriptDialogOpening"].includes(message.method) || message.error) faults.push(JSON.stringify(message));
    waiting.get(message.id ?? message.method)?.(message.result);
  }
});
browser.on("exit", () => fs.rmSync(profile, { recursive: true, force: true, maxRetries: 10 }));

function send(method, params) {
  browser.stdio[3].write(`${JSON.stringify({ id: ++lastId, method, params, sessionId })}\0`);
  return new Promise((resolve) => waiting.set(lastId, resolve));
}

const actions = {
  async key(key) {
    for (const type of ["keyDown", "keyUp"]) await send("Input.dispatchKeyEvent", { type, key, text: key === "Enter" && type === "keyDown" ? "\r" : undefined, windowsVirtualKeyCode: { Enter: 13, Tab: 9 }[key] });
  },
  type: (text) => send("Input.insertText", { text }),
  width: (pixels) => send("Emulation.setDeviceMetricsOverride", { width: Number(pixels), height: 600, deviceScaleFactor: 1, mobile: false }),
  async scheme(value) {
    await send("Emulation.setEmulatedMedia", { features: [{ name: "prefers-color-scheme", value }] });
    await send("Runtime.evaluate", { expression: "new Promise((done) => requestAnimationFrame(() => setTimeout(done, 50)))", awaitPromise: true });
  },
  async shot(file) {
    const { cssContentSize } = await send("Page.getLayoutMetrics");
    const { data } = await send("Page.captureScreenshot", { captureBeyondViewport: true, clip: { ...cssContentSize, scale: 1 } });
    fs.writeFileSync(file, data, "base64");
  },
};

async function main(page, ...steps) {
  process.exitCode = 1;
  const { targetId } = await send("Target.createTarget", { url: "about:blank" });
  ({ sessionId } = await send("Target.attachToTarget", { targetId, flatten: true }));
  for (const domain of ["Runtime", "Log", "Page"]) await send(`${domain}.enable`);
  await send("Emulation.setDeviceMetricsOverride", { width: 1200, height: 600, deviceScaleFactor: 1, mobile: false });
  await Promise.all([new Promise((resolve) => waiting.set("Page.loadEventFired", resolve)), send("Page.navigate", { url: `file://${path.resolve(page)}` })]);
  await send("Runtime.evaluate", { expression: "var all = (selector) => [...document.querySelectorAll(selector)], text = (selector) => all(selector)[0].textContent" });
  for (const step of steps) {
    const [, action, argument] = step.match(/^(key|type|shot|scheme|width):(.*)/) ?? [];
    const result = await (action ? actions[action](argument) : send("Runtime.evaluate", { expression: step }));
    if (!action && result.result.value !== true) faults.push(`not true: ${step}: ${JSON.stringify(result.result)}`);
  }
  faults.forEach((fault) => console.error(fault));
  process.exitCode = faults.length ? 1 : 0;
  sessionId = undefined;
  send("Browser.close");
}

main(...process.argv.slice(2));
