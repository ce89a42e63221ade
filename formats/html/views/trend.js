// The course of each benchmark over many commits.
import { element, note, notice, section } from "../parts/dom.js";
import { groupBy, largest, numberOf, showAmount, smallest, sumOf } from "../parts/numbers.js";
import { across, down, plot, shape } from "../parts/plot.js";
import { sortableTable, textColumn } from "../parts/table.js";
import { axisBetween } from "../parts/ticks.js";

const MOST_MARKS = 100;
const MOST_DOTS = 120;
const LONGEST_TAG = 14;

function shortTag(tag) {
  return /^[0-9a-f]{32,}$/.test(tag) ? tag.slice(0, 10) : tag;
}

function showChange({ change_percent: change }) {
  return change == null ? "from 0" : `${change > 0 ? "+" : ""}${change.toFixed(Math.abs(change) < 10 ? 2 : 1)}%`;
}

function jumpsOf(series) {
  return series.unconfirmed ? [...series.steps, series.unconfirmed] : series.steps;
}

function jumpNote(series, step) {
  return [step === series.unconfirmed && "unconfirmed", step.new_machine && `now on ${step.new_machine}`]
    .filter(Boolean)
    .join(", ");
}

// The axis spans at least 4%, so that a flat course looks flat.
function valueAxis({ points, unit }) {
  const [lowest, highest] = [smallest(points, (point) => point.value), largest(points, (point) => point.value)];
  const half = Math.max(0.55 * (highest - lowest), 0.02 * Math.abs(highest)) || 1;
  return axisBetween(Math.max((lowest + highest) / 2 - half, Math.min(lowest, 0)), (lowest + highest) / 2 + half, {
    unit,
    steps: 5,
  });
}

function courseShapes(series, x, y, jumps) {
  const at = (position, value) => `${across(x(position))} ${down(y.place(value))}`;
  const spots = series.points.map((point, i) => at(i, point.value));
  return [
    [...jumps]
      .slice(-MOST_MARKS)
      .map(([position, step]) =>
        shape(`mark ${step.after > step.before ? "up" : "down"}`, `M${across(x(position))} 0V${down(0)}`),
      ),
    shape("values", `M${spots.join("L")}`),
    spots.length <= MOST_DOTS && shape("dots", spots.map((spot) => `M${spot}h0`).join("")),
    shape("fit", series.fit.map((part) => `M${at(part.first, part.from)}L${at(part.last, part.to)}`).join("")),
  ];
}

function coursePlot(series) {
  const { points } = series;
  const last = points.length - 1;
  const places = new Map(points.map((point, i) => [point.tag, i]));
  const jumps = new Map(jumpsOf(series).map((step) => [places.get(step.tag), step]));
  const x = (position) => (last ? position / last : 0.5);
  const y = valueAxis(series);
  function describe(position) {
    const [point, step] = [points[position], jumps.get(position)];
    const words = [
      `${shortTag(point.tag)}: ${showAmount(point.value, series.unit, series.simulated)}`,
      point.nr_runs > 1 && `median of ${point.nr_runs} runs`,
      step && `step ${showChange(step)}`,
      step && jumpNote(series, step),
    ];
    return { x: x(position), y: y.place(point.value), text: words.filter(Boolean).join(", ") };
  }
  const label = (tag) => (tag.length > LONGEST_TAG ? `…${tag.slice(1 - LONGEST_TAG)}` : tag);
  return plot({
    label: `${series.event} of ${series.benchmark}`,
    className: "tall",
    yTicks: y.ticks,
    xTicks: [...new Set([0, last])].map((position) => ({
      at: x(position),
      text: label(shortTag(points[position].tag)),
    })),
    shapes: { over: courseShapes(series, x, y, jumps) },
    length: points.length,
    first: last,
    stops: [...jumps.keys()],
    describe,
    nearest: (at) => Math.min(Math.max(Math.round(at * last), 0), last),
  });
}

function courseChart(series) {
  const { points, drift } = series;
  const facts = [
    series.basis,
    !series.exact && points.length > 1 && `noise ${Number(series.noise_percent.toPrecision(2))}%`,
  ];
  return element(
    "div",
    { class: "chart" },
    element(
      "p",
      null,
      element("b", null, series.event),
      element("span", { class: "dim" }, ` ${facts.filter(Boolean).join(", ")}`),
    ),
    coursePlot(series),
    drift &&
      element(
        "p",
        { class: "unsure" },
        `Drift of ${showChange(drift)} from ${shortTag(drift.from_tag)} to ${shortTag(drift.to_tag)}`,
      ),
  );
}

function stepTable(trend, all) {
  const rows = all.flatMap((series) => jumpsOf(series).map((step) => ({ series, step })));
  const amount = (key) => ({
    title: key,
    value: ({ step }) => step[key],
    show: ({ series, step }) => showAmount(step[key], series.unit, series.simulated),
  });
  const columns = [
    textColumn(trend.tag, ({ step }) => step.tag, { show: ({ step }) => shortTag(step.tag) }),
    textColumn("event", ({ series }) => series.event, { rank: 1 }),
    {
      title: "step",
      value: ({ step }) => step.change_percent ?? Infinity,
      show: ({ step }) => showChange(step),
      style: ({ step }) => (step.after > step.before ? "bad" : "good"),
      rank: 0,
    },
    amount("before"),
    amount("after"),
    textColumn("note", ({ series, step }) => jumpNote(series, step) || null, { rank: 2 }),
  ];
  return rows.length > 0 && sortableTable({ columns, rows, noun: "step" });
}

function hasMoved(series) {
  return Boolean(series.drift) || jumpsOf(series).length > 0;
}

// Steady events are drawn only when they are asked for: a long history has many.
function benchmarkTrend(trend, name, all) {
  const isShown = (series) => series.leading || hasMoved(series);
  const charts = (some) => element("div", { class: "charts courses" }, some.map(courseChart));
  const steady = all.filter((series) => !isShown(series));
  const rest = element(
    "details",
    { class: "more", toggle: () => rest.children.length === 1 && rest.append(charts(steady)) },
    element("summary", { class: "dim" }, `No step or drift found: ${steady.map((series) => series.event).join(", ")}`),
  );
  return section(name, charts(all.filter(isShown)), stepTable(trend, all), steady.length > 0 && rest);
}

function largestStep(all) {
  const size = ({ step }) => Math.abs(step.change_percent ?? Number.MAX_VALUE);
  const steps = all.flatMap((series) => series.steps.map((step) => ({ series, step })));
  if (!steps.length) return "";
  const [{ series, step }] = steps.sort((a, b) => size(b) - size(a));
  const lead = steps.length > 1 ? "The largest step" : "The step";
  return ` ${lead} is ${showChange(step)} in ${series.event} of ${series.benchmark}, at ${shortTag(step.tag)}.`;
}

function trendBanner({ series }, benchmarks) {
  const nrMoved = benchmarks.filter(([, all]) => all.some(hasMoved)).length;
  const nrDrifting = series.filter(({ drift }) => drift).length;
  const nrSteps = sumOf(series, ({ steps }) => steps.length);
  const nrUnconfirmed = series.filter(({ unconfirmed }) => unconfirmed).length;
  const found = [
    nrSteps && numberOf(nrSteps, "step"),
    nrUnconfirmed && numberOf(nrUnconfirmed, "unconfirmed jump"),
    nrDrifting && numberOf(nrDrifting, "drift"),
  ];
  if (!nrMoved) return notice("verdict plain", "No step or drift was found.");
  return notice(
    "verdict unsure",
    `${nrMoved} of ${numberOf(benchmarks.length, "benchmark")} moved:`,
    `${found.filter(Boolean).join(", ")}.${largestStep(series)}`,
  );
}

export function trendBody(trend) {
  const benchmarks = [...groupBy(trend.series, (series) => series.benchmark)].sort(
    ([, a], [, b]) => b.some(hasMoved) - a.some(hasMoved),
  );
  return [
    trendBanner(trend, benchmarks),
    trend.warnings.map((warning) => notice("unsure", "Warning:", warning)),
    note(
      `By ${trend.tag}, oldest first. Dashed lines are steps. Point at a chart to read it, or use the arrow keys; Page Up and Page Down go from step to step.`,
    ),
    benchmarks.map(([name, all]) => benchmarkTrend(trend, name, all)),
  ];
}
