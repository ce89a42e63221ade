// What the steps of browser.js can call in the page.
const all = (selector, root = document) =>
  [...root.querySelectorAll(selector)].filter((node) => node.checkVisibility({ visibilityProperty: true }));
const text = (selector) => all(selector)[0].innerText;
// The first one that reads exactly so, or else the first that starts so.
const named = (selector, words) =>
  all(selector).find((node) => node.innerText.trim() === words) ??
  all(selector).find((node) => node.innerText.trim().startsWith(words));
const part = (title) => `[aria-label="${title}"]`;
const titles = () => all("section > h2").map((node) => node.innerText);

const options = (label) => [...all(part(label))[0].options].map((option) => option.text);

function isInSight(node) {
  const { top, bottom } = node.getBoundingClientRect();
  return top > -1 && bottom < innerHeight + 1;
}

// The rows of a section's first table as they are seen, each an object with its columns' titles as keys.
function rows(title, group = "tbody", position = 0) {
  const table = all(`${part(title)} table`)[position];
  const heads = [...table.tHead.rows[0].cells].map((cell) => cell.textContent);
  const pairs = (row) =>
    [...row.cells].filter((cell) => !cell.hidden).map((cell) => [heads[cell.cellIndex], cell.innerText]);
  return all(`:scope > ${group} > .row`, table).map((row) => Object.fromEntries(pairs(row)));
}

function chart(title) {
  const node = all(".chart").find((each) => each.querySelector("b").innerText === title);
  const words = (selector) => all(selector, node).map((each) => each.innerText);
  return {
    plot: node.querySelector(".plot"),
    peak: words(".peak")[0],
    readout: words(".readout")[0],
    times: words(".axis span"),
    levels: words(".levels span"),
  };
}

function textNodes() {
  const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  return nodes.filter((node) => node.data.trim() && node.parentElement.checkVisibility({ visibilityProperty: true }));
}

function channels(colour) {
  return colour.match(/[\d.]+/g).map(Number);
}

function luminance(colour) {
  const [red, green, blue] = channels(colour).map((value) =>
    value <= 10 ? value / 3294.6 : ((value / 255 + 0.055) / 1.055) ** 2.4,
  );
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
}

// The colours behind an element: those of bars, and the first that is opaque.
function backgrounds(node) {
  const { backgroundColor, backgroundImage } = getComputedStyle(node);
  const bars = backgroundImage.match(/rgb\([^)]*\)/g) ?? [];
  return channels(backgroundColor)[3] === 0
    ? [...bars, ...backgrounds(node.parentElement)]
    : [...bars, backgroundColor];
}

function contrast(node, pseudo) {
  const own = luminance(getComputedStyle(node, pseudo).color) + 0.05;
  return Math.min(
    ...backgrounds(node)
      .map((colour) => luminance(colour) + 0.05)
      .map((other) => Math.max(own / other, other / own)),
  );
}

// Names may be cut, and say so with dots. Numbers may not, nor may they stick out of their box.
function isCut(node) {
  const range = document.createRange();
  range.selectNode(node);
  const own = range.getBoundingClientRect();
  if (
    !/\d/.test(node.data) ||
    node.parentElement.closest(".text, .flame, .lane > span, .figures b, .choice, h1, .side")
  )
    return false;
  const box = node.parentElement.closest("td, .card, .lane, section, main").getBoundingClientRect();
  return own.left < box.left - 1 || own.right > Math.min(box.right + 1, innerWidth);
}

function overlappingLabels() {
  const overlaps = (label, at, labels) =>
    at > 0 && labels[at - 1].getBoundingClientRect().right > label.getBoundingClientRect().left;
  return all(".axis").flatMap((axis) => all("span", axis).filter(overlaps));
}

// What is wrong on any page.
function faults() {
  const nodes = textNodes();
  const outgrown = all("table").filter((table) => table.offsetWidth > table.parentElement.clientWidth + 1);
  return [
    ...nodes
      .filter((node) => /NaN|undefined|Infinity|(?<!\/)\bnull\b|\[object/.test(node.data))
      .map((node) => `no number: ${node.data}`),
    ...nodes.filter(isCut).map((node) => `cut: ${node.data}`),
    ...nodes.filter((node) => contrast(node.parentElement) < 4.5).map((node) => `faint: ${node.data}`),
    ...all("input")
      .filter((node) => contrast(node, "::placeholder") < 4.5)
      .map((node) => `faint: ${node.placeholder}`),
    ...all(".row")
      .filter((row) => !row.cells[0].innerText.trim())
      .map((row) => `a row has no name: ${row.innerText}`),
    ...outgrown.map((table) => `too wide: ${table.tHead.innerText}`),
    ...overlappingLabels().map((label) => `overlaps: ${label.innerText}`),
    ...(document.documentElement.scrollWidth > innerWidth ? ["the page scrolls sideways"] : []),
  ]
    .slice(0, 10)
    .map((fault) => fault.slice(0, 100));
}

void Object.assign(window, { all, text, named, part, titles, options, isInSight, rows, chart, faults });
