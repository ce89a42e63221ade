// A flame graph with its root at the top. Frames are buttons, and arrow keys move among them.
import { element, fill, note, searchBox } from "./dom.js";
import { onEscape } from "./escape.js";
import { groupBy, largest, numberOf, showShare, sumOf } from "./numbers.js";
import { MARKS } from "./stacks.js";

const FRAME_HEIGHT = 21;
const NARROWEST_FRAME = 0.002;
const NARROWEST_LABEL = 0.03;
const MOST_NARROW_FRAMES = 2000;
const FEWEST_LEVELS = 12;
const NAMELESS_LEVELS = 3;

function nodeOf(name, stacks, parent) {
  return { name, stacks, parent, depth: parent ? parent.depth + 1 : 0, value: sumOf(stacks, (stack) => stack.value) };
}

// The tree grows only where it is drawn.
function childrenOf(node) {
  node.children ??= [...groupBy(node.stacks, (stack) => stack.names[node.depth])]
    .filter(([name]) => name !== undefined)
    .map(([name, stacks]) => nodeOf(name, stacks, node))
    .sort((a, b) => (a.name > b.name ? 1 : -1));
  return node.children;
}

// The zoomed frame and its callers fill the width. A frame that leads to a match is drawn however thin it is.
function layOutFrames(zoomed, matchDepths) {
  const callers = [];
  for (let node = zoomed.parent; node; node = node.parent) callers.unshift({ node, left: 0, width: 1 });
  const frames = [{ node: zoomed, left: 0, width: 1 }];
  const leadsToMatch = (node) =>
    matchDepths.size > 0 && node.stacks.some((stack) => matchDepths.get(stack) >= node.depth);
  let nrNarrow = 0;
  for (const frame of frames) {
    let { left } = frame;
    for (const node of childrenOf(frame.node)) {
      const width = node.value / zoomed.value;
      if (width >= NARROWEST_FRAME || (leadsToMatch(node) && nrNarrow++ < MOST_NARROW_FRAMES))
        frames.push({ node, left, width });
      left += width;
    }
  }
  return callers.concat(frames);
}

// One rare, deep stack would otherwise push the rest of the page far down.
function usefulDepth({ zoomed }, frames, matchDepths) {
  const named = largest(frames, ({ node, width }) => (width >= NARROWEST_LABEL ? node.depth : 0));
  return Math.max(zoomed.depth + FEWEST_LEVELS, named + NAMELESS_LEVELS, largest([...matchDepths.values()], Number));
}

export function colourByName({ name, depth }) {
  if (depth === 0 || MARKS.has(name)) return "--hue: 220; --colour: 0.15";
  let hash = 0;
  for (const character of name) hash = (hash * 31 + character.codePointAt(0)) % 9973;
  return `--hue: ${name.startsWith("[") ? 205 : 8 + (hash % 40)}`;
}

function neighbour(frames, at, key) {
  const { node } = frames[at];
  if (key === "ArrowUp") return frames.findIndex((frame) => frame.node === node.parent);
  if (key === "ArrowDown") return frames.findIndex((frame) => frame.node.parent === node);
  const next = at + (key === "ArrowLeft" ? -1 : 1);
  return frames[next]?.node.depth === node.depth ? next : -1;
}

// A function that was chosen must match whole, and in its module. A typed word may be any part of a name.
function isMatch({ word, sought }, name, stack) {
  if (sought) return name === sought.name && (!sought.moduleFrame || stack.names.includes(sought.moduleFrame));
  return word !== "" && name.toLowerCase().includes(word);
}

function showFigures({ nodes, source, root }, node) {
  fill(nodes.figures, element("b", null, node.name), element("span", null, source.describe(node, root)));
}

function showMatches(flame, matchDepths) {
  const { zoomed, nodes } = flame;
  const where = zoomed.parent ? " in view" : "";
  const places = nodes.graph.querySelectorAll(".match").length;
  const share = showShare(
    sumOf([...matchDepths.keys()], (stack) => stack.value),
    zoomed.value,
  );
  const found = matchDepths.size
    ? `${share} matched${where}, in ${numberOf(places, "place")}`
    : `Nothing${where} matches.`;
  nodes.status.textContent = flame.word ? found : "";
}

function frameButton(flame, { node, left, width }) {
  const { source, root, zoomed } = flame;
  const describe = () => showFigures(flame, node);
  const text = `${node.name}: ${source.describe(node, root)}`;
  return element(
    "button",
    {
      title: text,
      "aria-label": text,
      class: node.depth > 0 && isMatch(flame, node.name, node.stacks[0]) && "match",
      tabindex: node === zoomed ? 0 : -1,
      style: `top: ${node.depth * FRAME_HEIGHT}px; left: ${100 * left}%; width: ${100 * width}%; ${source.colourOf(node)}`,
      click: () => zoomTo(flame, node, true),
      focus: describe,
      pointermove: describe,
    },
    width >= NARROWEST_LABEL && node.name,
  );
}

function zoomTo(flame, node, takesFocus) {
  const { nodes } = flame;
  const depths = flame.word
    ? node.stacks.map((stack) => [stack, 1 + stack.names.findLastIndex((name) => isMatch(flame, name, stack))])
    : [];
  const matchDepths = new Map(depths.filter(([, depth]) => depth > 0));
  flame.zoomed = node;
  const frames = node.value > 0 ? layOutFrames(node, matchDepths) : [];
  const depth = flame.showsAll ? Infinity : usefulDepth(flame, frames, matchDepths);
  flame.frames = frames.filter((frame) => frame.node.depth <= depth);
  nodes.deeper.hidden = flame.frames.length === frames.length;
  nodes.deeper.textContent = `Show all ${largest(frames, (frame) => frame.node.depth)} levels`;
  fill(
    nodes.graph,
    flame.frames.map((frame) => frameButton(flame, frame)),
  );
  nodes.graph.style.height = `${Math.max(largest(flame.frames, (frame) => frame.node.depth) + 1, 0) * FRAME_HEIGHT}px`;
  nodes.graph.classList.toggle("searched", matchDepths.size > 0);
  nodes.reset.disabled = !node.parent;
  if (node.value > 0) showFigures(flame, node);
  else fill(nodes.figures, element("span", null, flame.source.ifEmpty));
  showMatches(flame, matchDepths);
  if (takesFocus) nodes.graph.children[node.depth].focus();
}

function search(flame, text, sought) {
  Object.assign(flame, { word: text.toLowerCase(), sought });
  zoomTo(flame, sought ? flame.root : flame.zoomed);
}

function listen(flame) {
  const { graph, box } = flame.nodes;
  graph.addEventListener("keydown", (press) => {
    if (!press.key.startsWith("Arrow")) return;
    press.preventDefault();
    graph.children[neighbour(flame.frames, [...graph.children].indexOf(press.target), press.key)]?.focus();
  });
  graph.addEventListener("mouseleave", () => flame.frames.length > 0 && showFigures(flame, flame.zoomed));
  onEscape("zoom", () => {
    if (!flame.zoomed?.parent || !graph.isConnected) return false;
    zoomTo(flame, flame.root, graph.contains(document.activeElement));
    return true;
  });
  onEscape("search", () => {
    if (!flame.word || !graph.isConnected) return false;
    box.value = "";
    box.dispatchEvent(new Event("input"));
    return true;
  });
}

// Gives `node`, with `controls` in it, and two functions:
//   show({stacks, describe(node, root), colourOf(node), ifEmpty, notes})
//   find({name, moduleFrame})    marks a function, and scrolls to it
export function flameGraph(controls, onSearch) {
  const flame = { word: "", sought: null, showsAll: false };
  const nodes = {
    box: searchBox("Search functions", (word) => {
      search(flame, word, null);
      onSearch?.();
    }),
    reset: element("button", { click: () => zoomTo(flame, flame.root) }, "Reset zoom"),
    deeper: element("button", { click: () => zoomTo(Object.assign(flame, { showsAll: true }), flame.zoomed) }),
    status: element("span", { class: "found", role: "status" }),
    figures: element("p", { class: "figures" }),
    graph: element("div", { class: "flame" }),
    notes: element("div"),
  };
  flame.nodes = nodes;
  listen(flame);
  const node = element(
    "div",
    null,
    element("div", { class: "controls" }, nodes.box, controls, nodes.reset),
    element("div", { class: "in-sight" }, nodes.figures, nodes.status),
    nodes.graph,
    nodes.deeper,
    nodes.notes,
    note("Click a frame, or press Enter on it, to zoom. Arrow keys move, and Escape zooms out."),
  );
  function show(source) {
    Object.assign(flame, { source, root: nodeOf("all", source.stacks, null) });
    fill(nodes.notes, source.notes);
    zoomTo(flame, flame.root);
  }
  function find(sought) {
    nodes.box.value = sought.name;
    search(flame, sought.name, sought);
    const matches = [...nodes.graph.querySelectorAll(".match")];
    const widest = matches.reduce((best, match) => (match.offsetWidth > best.offsetWidth ? match : best), matches[0]);
    node.scrollIntoView({ block: "nearest" });
    widest?.focus();
  }
  return { node, show, find };
}
