// A flame graph with its root at the top. Frames are buttons, and arrow keys move among them.
const FRAME_HEIGHT = 21;
const NARROWEST_FRAME = 0.002;
const NARROWEST_LABEL = 0.02;

function stackTree(report, rows, event) {
  const root = { name: "all", value: 0, depth: 0, children: new Map() };
  for (const weight of rows.flatMap((row) => row.profile ?? [])) {
    if (weight.event !== event) continue;
    let node = root;
    root.value += weight.value;
    for (const name of report.stacks[weight.stack]) {
      if (!node.children.has(name)) node.children.set(name, { name, value: 0, depth: node.depth + 1, parent: node, children: new Map() });
      node = node.children.get(name);
      node.value += weight.value;
    }
  }
  return root;
}

function hueOf(name) {
  let hash = 0;
  for (const character of name) hash = (hash * 31 + character.codePointAt(0)) % 9973;
  return name.startsWith("[") ? 205 : 8 + (hash % 44);
}

// The zoomed frame and its callers fill the width.
function layOutFrames(zoomed) {
  const frames = [];
  for (let node = zoomed.parent; node; node = node.parent) frames.unshift({ node, left: 0, width: 1 });
  const pending = [{ node: zoomed, left: 0, width: 1 }];
  for (const frame of pending) {
    let left = frame.left;
    for (const node of [...frame.node.children.values()].sort((a, b) => (a.name > b.name ? 1 : -1))) {
      const width = node.value / zoomed.value;
      if (width >= NARROWEST_FRAME) pending.push({ node, left, width });
      left += width;
    }
  }
  return frames.concat(pending);
}

function matchedValue(root, matches) {
  const pending = [root];
  let sum = 0;
  for (const node of pending) {
    if (matches(node)) sum += node.value;
    else for (const child of node.children.values()) pending.push(child);
  }
  return sum;
}

function neighbour(frames, at, key) {
  const { node } = frames[at];
  if (key === "ArrowUp") return frames.findIndex((frame) => frame.node === node.parent);
  if (key === "ArrowDown") return frames.findIndex((frame) => frame.node.parent === node);
  const next = at + ({ ArrowLeft: -1, ArrowRight: 1 }[key] ?? NaN);
  return frames[next]?.node.depth === node.depth ? next : -1;
}

function choice(label, options, change) {
  return element("select", { "aria-label": label, change, hidden: options.length > 1 ? null : "" }, options.map(([value, text]) => element("option", { value }, text)));
}

function flameGraph({ report, hints }) {
  const rows = report.threads.filter((row) => row.profile).sort((a, b) => b.profile.length - a.profile.length);
  if (!rows.length) return null;
  const profiled = new Set(rows.flatMap((row) => row.profile.map((weight) => weight.event)));
  const events = report.events.map((event, position) => [position, event.name]).filter(([position]) => profiled.has(position));
  const thread = choice("Thread", [[-1, "All threads"], ...rows.slice(0, 500).map((row, i) => [i, threadLabel(row)])], rebuild);
  const event = choice("Event", events, rebuild);
  if (report.events[hints.lead]?.source === "simulated" && profiled.has(hints.lead)) event.value = hints.lead;
  const search = element("input", { type: "search", placeholder: "Search functions", "aria-label": "Search functions", input: () => draw(zoomed) });
  const status = element("span", { class: "dim", role: "status" });
  const meaning = element("span", { class: "dim" });
  const detail = element("p", { class: "dim" }, "Click a frame, or press Enter on it, to zoom. Arrow keys move, and Escape zooms out.");
  const graph = element("div", { class: "flame", keydown: onKey });
  let root, zoomed, frames;

  function draw(node, takesFocus) {
    const word = search.value.trim().toLowerCase();
    const matches = (other) => word !== "" && other.depth > 0 && other.name.toLowerCase().includes(word);
    const { unit, source } = report.events[event.value] ?? {};
    zoomed = node;
    frames = layOutFrames(node);
    graph.replaceChildren(...frames.map((frame) => {
      const text = `${frame.node.name}: ${percent(frame.node.value / root.value)}, ${showAmount(frame.node.value, unit, source === "simulated")}`;
      const describe = () => (detail.textContent = text);
      return element("button", { title: text, "aria-label": text, class: matches(frame.node) ? "match" : null, tabindex: frame.node === node ? 0 : -1,
        style: `top: ${frame.node.depth * FRAME_HEIGHT}px; left: ${100 * frame.left}%; width: ${100 * frame.width}%; --hue: ${hueOf(frame.node.name)}`,
        click: () => draw(frame.node, true), focus: describe, mouseover: describe }, frame.width > NARROWEST_LABEL && frame.node.name);
    }));
    graph.style.height = `${(largest(frames, (frame) => frame.node.depth) + 1) * FRAME_HEIGHT}px`;
    status.textContent = word ? `${percent(matchedValue(root, matches) / root.value)} matched` : "";
    if (takesFocus) graph.children[node.depth].focus();
  }

  function onKey(press) {
    const next = neighbour(frames, [...graph.children].indexOf(press.target), press.key);
    if (press.key === "Escape") draw(root, true);
    if (press.key.startsWith("Arrow")) press.preventDefault();
    graph.children[next]?.focus();
  }

  function rebuild() {
    meaning.textContent = report.events[event.value]?.name === "off-cpu-time" ? "Widths are the time that threads were blocked." : "";
    root = stackTree(report, thread.value < 0 ? rows : [rows[thread.value]], Number(event.value));
    draw(root);
  }

  rebuild();
  return section("Flame graph", element("div", { class: "controls" }, search, thread, event, element("button", { click: () => draw(root) }, "Reset zoom"), meaning, status), graph, detail);
}
