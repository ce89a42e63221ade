// A chart's frame: axes, and a cursor that the pointer, a finger and the keyboard move.
import { element } from "./dom.js";
import { widthWatcher } from "./fit.js";

// Shapes are drawn in a square of this size, which is stretched to fit.
const CANVAS = 1000;
const LABEL_GAP = 6;

export function across(part) {
  return Number((CANVAS * part).toFixed(2));
}

export function down(part) {
  return across(1 - part);
}

export function shape(className, outline) {
  return element("path", { class: className, d: outline });
}

export function canvas(...shapes) {
  return element(
    "svg",
    { viewBox: `0 0 ${CANVAS} ${CANVAS}`, preserveAspectRatio: "none", "aria-hidden": "true" },
    shapes,
  );
}

// Of labels that would touch, only every second or third one shows.
function thinOut(labels) {
  const boxes = labels.map((label) => label.getBoundingClientRect());
  const touches = (stride) =>
    boxes.some((box, at) => at % stride === 0 && box.right + LABEL_GAP > (boxes[at + stride]?.left ?? Infinity));
  let stride = 1;
  while (touches(stride)) stride++;
  labels.forEach((label, at) => {
    label.style.visibility = at % stride ? "hidden" : "";
  });
}

// Labels near an end keep inside it.
export function axisLabels(ticks) {
  const labels = ticks.map(({ at, text }) =>
    element("span", { style: `--at: ${100 * at}%; --half: ${text.length / 2}ch` }, text),
  );
  return element(
    "div",
    { class: "axis" },
    labels,
    widthWatcher(() => thinOut(labels)),
  );
}

function levelLabels(ticks) {
  const widest = ticks.reduce((longest, { text }) => (text.length > longest.length ? text : longest), "");
  return element(
    "div",
    { class: "levels", "data-widest": widest },
    ticks.map(({ at, text }) => element("span", { style: `bottom: ${100 * at}%` }, text)),
  );
}

// The position that a key asks for, or undefined. Page Up and Page Down go to the next of `stops`.
export function positionAfter(key, current, length, stops) {
  const leap = Math.ceil(length / 10);
  const wanted = {
    ArrowLeft: current - 1,
    ArrowRight: current + 1,
    Home: 0,
    End: length,
    PageUp: stops ? (stops.findLast((at) => at < current) ?? 0) : current - leap,
    PageDown: stops ? (stops.find((at) => at > current) ?? length) : current + leap,
  }[key];
  return wanted === undefined ? undefined : Math.min(Math.max(wanted, 0), length - 1);
}

// A slider over `length` points. Places run from 0 to 1, from the left and from the bottom.
// nearest(x, y, pixel) gives the point at a place, and describe(position) its `x`, `y` and `text`.
export function plot({ label, className = "", xTicks, yTicks, shapes, length, first, stops, nearest, describe }) {
  const readout = element("p", { class: "readout" });
  const cursor = element("i");
  let current;
  function select(position) {
    const { x, y, text } = describe(position);
    current = position;
    readout.textContent = text;
    cursor.style = `left: ${100 * x}%; --level: ${100 * (y ?? 0)}%`;
    cursor.className = y == null ? "blind" : "";
    area.ariaValueNow = position + 1;
    area.ariaValueText = text;
  }
  function point({ clientX, clientY }) {
    const box = area.getBoundingClientRect();
    select(nearest((clientX - box.left) / box.width, (box.bottom - clientY) / box.height, 1 / box.width));
  }
  function keydown(press) {
    const position = positionAfter(press.key, current, length, stops);
    if (position === undefined) return;
    press.preventDefault();
    select(position);
  }
  const grid = yTicks
    .map(({ at }) => `M0 ${down(at)}H${CANVAS}`)
    .concat(xTicks.map(({ at }) => `M${across(at)} ${CANVAS}v40`));
  const area = element(
    "div",
    {
      class: `plot ${className}`,
      tabindex: 0,
      role: "slider",
      "aria-label": label,
      "aria-valuemin": 1,
      "aria-valuemax": length,
      pointermove: point,
      pointerdown: point,
      keydown,
    },
    canvas(shapes.under, shape("grid", grid.join("")), shapes.over),
    cursor,
  );
  select(first);
  return [element("div", { class: "frame" }, levelLabels(yTicks), area, element("span"), axisLabels(xTicks)), readout];
}
