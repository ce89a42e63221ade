// When each thread lived, and when the GPU worked for each context.
import { amountOf, showCount } from "../parts/counts.js";
import { element, note, section } from "../parts/dom.js";
import { groupBy, largest, numberOf, showAmount, showWhole, smallest, sumOf } from "../parts/numbers.js";
import { across, axisLabels, canvas, down, positionAfter, shape } from "../parts/plot.js";
import { axisBetween, labeller, originOf } from "../parts/ticks.js";
import { chosenThreads, following, scopeOf, threadLabel } from "../parts/view.js";
import { contextLabel } from "./gpu.js";

const MOST_LANES = 200;
// A GPU recording from a time this much further away than both lasted gets an axis of its own.
const FAR_APART = 10;

function rangeOf(lanes) {
  const rows = lanes.flatMap((lane) => lane.rows);
  const [start, end] = [smallest(rows, (row) => row.start_ns), largest(rows, (row) => row.end_ns)];
  return { start, end, length: end - start };
}

function threadLanes({ report, hints }, rows) {
  const lead = report.events[hints.lead];
  const work = (row) => (lead && amountOf(row.counters, lead)) || 0;
  const rate = (row) => work(row) / Math.max(row.end_ns - row.start_ns, 1);
  const shown = [...rows]
    .sort((a, b) => work(b) - work(a))
    .slice(0, MOST_LANES)
    .sort((a, b) => a.start_ns - b.start_ns);
  const busiest = largest(shown, rate) || 1;
  return shown.map((row) => ({
    label: threadLabel(row),
    rows: [row],
    strength: 0.3 + (0.7 * rate(row)) / busiest,
    remark: lead && `${lead.name} ${showCount(row.counters, lead)}`,
  }));
}

function contextLanes(contexts) {
  const lanes = [...groupBy(contexts, (row) => row.id)].map(([id, rows]) => ({
    id,
    rows,
    busy: sumOf(rows, (row) => row.end_ns - row.start_ns),
  }));
  const longest = new Set([...lanes].sort((a, b) => b.busy - a.busy).slice(0, MOST_LANES));
  return lanes
    .filter((lane) => longest.has(lane))
    .map(({ id, rows, busy }) => ({
      label: `GPU ${contextLabel(id)}`,
      rows,
      strength: id == null ? 0.3 : 1,
      remark: `${showAmount(busy, "ns")} in ${numberOf(rows.length, "span")}`,
    }));
}

// The outline's stroke keeps the shortest span visible.
function laneOf({ label, rows, strength }, place) {
  const spans = rows.map(
    (row) =>
      `M${across(place(row.start_ns))} 0H${across(place(row.end_ns))}V${down(0)}H${across(place(row.start_ns))}Z`,
  );
  return element(
    "div",
    { class: "lane" },
    element("span", { title: label }, label),
    element("div", { style: `opacity: ${strength}` }, canvas(shape("span", spans.join("")))),
  );
}

function laneBlock(lanes, origin) {
  const range = rangeOf(lanes);
  const isFromStart = range.start - origin < range.length;
  const axis = axisBetween(isFromStart ? Math.min(range.start - origin, 0) : range.start - origin, range.end - origin, {
    unit: "ns",
    steps: 5,
  });
  const time = labeller(range.end - origin, Math.max(range.length, 1) / 300, "ns");
  const nodes = lanes.map((lane) => laneOf(lane, (ns) => axis.place(ns - origin)));
  const readout = element("p", { class: "readout" });
  let current = 0;
  function select(at) {
    const { start, end, length } = rangeOf([lanes[at]]);
    nodes[current].classList.remove("current");
    nodes[at].classList.add("current");
    current = at;
    readout.textContent = [
      `${lanes[at].label}: ${time(start - origin)} to ${time(end - origin)}, lasted ${showAmount(length, "ns")}`,
      lanes[at].remark,
    ]
      .filter(Boolean)
      .join(", ");
    list.ariaValueNow = at + 1;
    list.ariaValueText = readout.textContent;
  }
  function point({ target }) {
    const at = nodes.indexOf(target.closest(".lane"));
    if (at >= 0) select(at);
  }
  function keydown(press) {
    const at = positionAfter(
      { ArrowUp: "ArrowLeft", ArrowDown: "ArrowRight" }[press.key] ?? press.key,
      current,
      lanes.length,
    );
    if (at === undefined) return;
    press.preventDefault();
    select(at);
    nodes[at].scrollIntoView({ block: "nearest" });
  }
  const list = element(
    "div",
    {
      class: "lanes",
      tabindex: 0,
      role: "slider",
      "aria-label": "Lifetimes",
      "aria-orientation": "vertical",
      "aria-valuemin": 1,
      "aria-valuemax": lanes.length,
      pointermove: point,
      pointerdown: point,
      keydown,
    },
    nodes,
  );
  select(0);
  return [list, element("div", { class: "lane scale" }, element("span"), axisLabels(axis.ticks)), readout];
}

function hasTimes(row) {
  return row.start_ns != null && row.end_ns != null;
}

function laneBlocks(view) {
  const timed = chosenThreads(view).filter(hasTimes);
  const contexts = view.report.contexts ?? [];
  const [cpu, gpu] = [threadLanes(view, timed), contextLanes(contexts)];
  const areApart =
    cpu.length > 0 &&
    gpu.length > 0 &&
    rangeOf([...cpu, ...gpu]).length > FAR_APART * (rangeOf(cpu).length + rangeOf(gpu).length);
  const blocks = areApart
    ? [cpu, gpu].map((lanes) => laneBlock(lanes, rangeOf(lanes).start))
    : cpu.length + gpu.length > 0 && laneBlock([...gpu, ...cpu], originOf(view.report));
  const nrContexts = new Set(contexts.map((row) => row.id)).size;
  return [
    scopeOf(view),
    blocks,
    areApart && note("The GPU was recorded at another time, so each part counts from its own start."),
    cpu.length > 1 &&
      note(
        "A stronger colour is a busier thread.",
        timed.length > cpu.length && ` These are the ${cpu.length} of ${showWhole(timed.length)} that did the most.`,
      ),
    nrContexts > gpu.length &&
      note(`These are the ${gpu.length} of ${showWhole(nrContexts)} contexts that ran longest.`),
  ];
}

export function lifetimesView(view) {
  const hasContexts = view.report.contexts?.length > 0;
  if (!hasContexts && !view.report.threads.some(hasTimes)) return null;
  return section(
    hasContexts ? "Timeline" : "Thread lifetimes",
    following(view, ["chosen"], () => laneBlocks(view)),
  );
}
