// Opens a page in Chromium and does each step, 1,200 pixels wide and then again 390 wide. It fails on any
// console error, and on whatever faults() of in_page.js finds in either theme, before the steps and after them.
// Usage: node browser.js PAGE STEP...
// A step is ACTION:ARGUMENT for one of the actions below, or JavaScript that must give true.
const { spawn } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");

const profile = fs.mkdtempSync(path.join(os.tmpdir(), "kpshim-browser-"));
const browser = spawn(
  "chromium",
  [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--hide-scrollbars",
    `--user-data-dir=${profile}`,
    "--remote-debugging-pipe",
    ...(process.getuid() === 0 ? ["--no-sandbox"] : []),
    "about:blank",
  ],
  { stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"] },
);
const waiting = new Map();
const faults = [];
let received = "",
  lastId = 0,
  sessionId;

browser.stdio[4].setEncoding("utf8").on("data", (text) => {
  const messages = (received + text).split("\0");
  received = messages.pop();
  for (const message of messages.map((json) => JSON.parse(json))) {
    if (
      [
        "Runtime.exceptionThrown",
        "Runtime.consoleAPICalled",
        "Log.entryAdded",
        "Page.javascriptDialogOpening",
      ].includes(message.method) ||
      message.error
    )
      faults.push(JSON.stringify(message));
    waiting.get(message.id ?? message.method)?.(message.result);
  }
});
browser.on("exit", () => fs.rmSync(profile, { recursive: true, force: true, maxRetries: 10 }));

function send(method, params) {
  browser.stdio[3].write(`${JSON.stringify({ id: ++lastId, method, params, sessionId })}\0`);
  return new Promise((resolve) => waiting.set(lastId, resolve));
}

const WIDTHS = [1200, 390];
const KEY_CODES = { Backspace: 8, Tab: 9, Enter: 13, Escape: 27, ArrowUp: 38, ArrowDown: 40 };

async function evaluate(expression) {
  const { result, exceptionDetails } = await send("Runtime.evaluate", {
    expression,
    awaitPromise: true,
    returnByValue: true,
  });
  if (exceptionDetails) throw new Error(result.description);
  return result.value;
}

// Tables fit themselves in the frame after a change.
function settle() {
  return evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))");
}

// A target is JavaScript that gives an element, then maybe @ and how far across it to aim, from 0 to 1.
function placeOf(target) {
  const [, expression, across = 0.5] = target.match(/^(.*?)(?:@([\d.]+))?$/s);
  return evaluate(`{
    const node = ${expression};
    node.scrollIntoView({ block: "center" });
    const box = node.getBoundingClientRect(), x = box.left + ${across} * box.width, y = box.top + box.height / 2;
    if (!node.contains(document.elementFromPoint(x, y))) throw new Error("something covers it");
    ({ x, y });
  }`);
}

const actions = {
  async key(key) {
    for (const type of ["keyDown", "keyUp"]) {
      const text = key === "Enter" && type === "keyDown" ? "\r" : undefined;
      await send("Input.dispatchKeyEvent", { type, key, text, windowsVirtualKeyCode: KEY_CODES[key] });
    }
  },
  async type(words) {
    for (const text of words) await send("Input.dispatchKeyEvent", { type: "keyDown", key: text, text });
  },
  async point(target) {
    await send("Input.dispatchMouseEvent", { type: "mouseMoved", ...(await placeOf(target)) });
  },
  async click(target) {
    const place = await placeOf(target);
    for (const type of ["mousePressed", "mouseReleased"])
      await send("Input.dispatchMouseEvent", { type, button: "left", clickCount: 1, ...place });
  },
  async tap(target) {
    await send("Input.dispatchTouchEvent", { type: "touchStart", touchPoints: [await placeOf(target)] });
    await send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
  },
  focus: (target) => evaluate(`(${target}).focus()`),
  scheme: (value) => send("Emulation.setEmulatedMedia", { features: [{ name: "prefers-color-scheme", value }] }),
  // The CPU time of the page's main thread so far, which other work on the machine does not lengthen.
  async within(seconds) {
    const { value } = (await send("Performance.getMetrics")).metrics.find(({ name }) => name === "ThreadTime");
    if (!(value > 0 && value <= Number(seconds))) throw new Error(`it took ${value} s`);
  },
  async shot(file) {
    const { cssContentSize } = await send("Page.getLayoutMetrics");
    const { data } = await send("Page.captureScreenshot", {
      captureBeyondViewport: true,
      clip: { ...cssContentSize, scale: 1 },
    });
    fs.writeFileSync(file, data, "base64");
  },
  wide: async (step) => (await evaluate("innerWidth")) === WIDTHS[0] && take(step),
  narrow: async (step) => (await evaluate("innerWidth")) === WIDTHS[1] && take(step),
};

// A check that fails shows what stood left of its last "===".
async function take(step) {
  const [, action, argument] = step.match(/^(\w+):(.*)/s) ?? [];
  if (action) {
    await actions[action](argument);
    await settle();
  } else if ((await evaluate(step)) !== true) {
    const seen = await evaluate(step.replace(/(.*)===.*/s, "$1")).catch(() => false);
    throw new Error(`not true, with ${JSON.stringify(seen)}`);
  }
}

async function visit(page, width, steps) {
  sessionId = undefined;
  const { targetId } = await send("Target.createTarget", { url: "about:blank" });
  ({ sessionId } = await send("Target.attachToTarget", { targetId, flatten: true }));
  for (const domain of ["Runtime", "Log", "Page", "Performance"]) await send(`${domain}.enable`);
  await send("Emulation.setDeviceMetricsOverride", { width, height: 700, deviceScaleFactor: 1, mobile: false });
  await Promise.all([
    new Promise((resolve) => waiting.set("Page.loadEventFired", resolve)),
    send("Page.navigate", { url: `file://${path.resolve(page)}` }),
  ]);
  await evaluate(`{${fs.readFileSync(path.join(__dirname, "in_page.js"), "utf8")}}`);
  await settle();
  const inspection = ["dark", "light"].flatMap((scheme) => [`scheme:${scheme}`, 'faults().join("; ") === ""']);
  const isTimed = steps[0]?.startsWith("within:");
  for (const step of [...(isTimed ? [] : inspection), ...steps, ...(steps.length ? inspection : [])]) {
    await take(step).catch((error) => faults.push(`at ${width} pixels: ${step}: ${error.message}`));
  }
}

async function main(page, ...steps) {
  process.exitCode = 1;
  for (const width of WIDTHS) await visit(page, width, steps).catch((error) => faults.push(error.message));
  for (const fault of faults) console.error(fault);
  process.exitCode = faults.length ? 1 : 0;
  sessionId = undefined;
  send("Browser.close");
}

main(...process.argv.slice(2));
