// A GPU's metrics over time, in the units of their definitions, and the timeline's items.
import { timeColumn } from "../parts/columns.js";
import { amountOf } from "../parts/counts.js";
import { element, fill, firstFew, note, searchBox, section } from "../parts/dom.js";
import { showAmount, sumOf } from "../parts/numbers.js";
import { stepChart } from "../parts/steps.js";
import { sortableTable, textColumn } from "../parts/table.js";
import { originOf } from "../parts/ticks.js";
import { card } from "./totals.js";

const FIRST_METRICS = 6;
// Most of Intel's sets have these, and they say first whether the GPU is the limit.
const LEADING_METRICS = ["GpuBusy", "EuActive", "EuStall", "AvgGpuCoreFrequency", "EuThreadOccupancy", "GpuTime"];
const SCALED_UNITS = new Set(["ns", "bytes", "hz", "percent"]);

export function contextLabel(id) {
  return id == null ? "idle" : `context 0x${id.toString(16)}`;
}

// Units such as "pixels" are only the word for what is counted.
function metricOf(report, name) {
  const defined = report.metric_units?.[name];
  const [unit, factor] = defined === "us" ? ["ns", 1000] : [defined, 1];
  const isScaledUnit = SCALED_UNITS.has(unit);
  const value = (row) => (row.metrics?.[name] == null ? null : row.metrics[name] * factor);
  return { name, value, unit: isScaledUnit ? unit : "count", word: isScaledUnit || unit === "number" ? null : unit };
}

function metricsOf(report) {
  const names = new Set();
  for (const row of report.contexts) for (const name of Object.keys(row.metrics ?? {})) names.add(name);
  const place = ({ name, unit }) =>
    LEADING_METRICS.includes(name)
      ? LEADING_METRICS.indexOf(name)
      : LEADING_METRICS.length + (unit === "percent" ? 0 : 1);
  return [...names].map((name) => metricOf(report, name)).sort((a, b) => place(a) - place(b));
}

function rawCountersOf(report) {
  const events = report.events.filter((event) => event.source === "i915-perf");
  return events.map((event) => ({
    name: event.name,
    value: (row) => amountOf(row.counters, event) ?? null,
    unit: "count",
  }));
}

function lengthOf(row) {
  return row.end_ns - row.start_ns;
}

// Shares and frequencies are averaged over time, and times add up.
function metricCard({ contexts }, { name, value, unit }) {
  const known = contexts.filter((row) => value(row) !== null);
  const length = sumOf(known, lengthOf);
  if (unit === "ns")
    return card(name, showAmount(sumOf(known, value), unit), element("span", { class: "dim" }, "in all"));
  const mean = length > 0 ? sumOf(known, (row) => value(row) * lengthOf(row)) / length : null;
  return card(name, showAmount(mean, unit), element("span", { class: "dim" }, "mean over time"));
}

function metricChart(report, origin, { name, value, unit, word }) {
  const spans = report.contexts.map((row) => ({
    start: row.start_ns - origin,
    end: row.end_ns - origin,
    value: value(row),
    id: row.id,
  }));
  return stepChart({
    title: name,
    remark: word,
    spans,
    unit,
    remarkOn: (open) => open.map((span) => contextLabel(span.id)).join(" + "),
  });
}

// Beside a CPU's report, the GPU's times count from its own start unless the two overlap.
function gpuOrigin(report) {
  const [origin, first] = [originOf(report), report.contexts[0].start_ns];
  return first - origin <= (report.process?.elapsed_ns ?? 0) ? origin : first;
}

export function gpuMetricsView({ report }) {
  if (!report.contexts?.length) return null;
  const defined = metricsOf(report);
  const metrics = defined.length ? defined : rawCountersOf(report);
  const origin = gpuOrigin(report);
  const charts = element("div");
  function draw(word) {
    const isExact = (metric) => metric.name.toLowerCase() === word;
    const left = metrics
      .filter((metric) => metric.name.toLowerCase().includes(word))
      .sort((a, b) => isExact(b) - isExact(a));
    return fill(
      charts,
      left.length
        ? firstFew("charts", left, FIRST_METRICS, "metrics", (metric) => metricChart(report, origin, metric))
        : note(`No metric matches “${word}”.`),
    );
  }
  const summed = defined.filter(({ unit }) => ["percent", "hz", "ns"].includes(unit)).slice(0, FIRST_METRICS);
  return [
    summed.length > 0 &&
      element(
        "div",
        { class: "cards" },
        summed.map((metric) => metricCard(report, metric)),
      ),
    section(
      "GPU metrics over time",
      metrics.length > FIRST_METRICS && element("div", { class: "controls" }, searchBox("Filter the metrics", draw)),
      draw(""),
      note(
        "Each value is of one item of the timeline, however long that lasted.",
        !defined.length && " These are raw counters: 'kpshim import --metrics' turns them into metrics.",
        defined.length > 0 &&
          !report.metric_units &&
          " This report has no units: import the recording again to get them.",
      ),
    ),
  ];
}

export function contextsView({ report }) {
  if (!report.contexts?.length) return null;
  const origin = gpuOrigin(report);
  const column = ({ name, value, unit, word }, at) => ({
    title: word ? `${name} (${word})` : name,
    value,
    show: (row) => showAmount(value(row), unit),
    rank: at && 5 + at,
  });
  const columns = [
    textColumn("context", (row) => contextLabel(row.id)),
    timeColumn("from", (row) => row.start_ns - origin, { rank: 1 }),
    timeColumn("lasted", lengthOf, { rank: 2 }),
    ...[...metricsOf(report), ...rawCountersOf(report)].map(column),
  ];
  return section(
    "GPU contexts",
    sortableTable({ columns, rows: report.contexts, noun: "item", aliasOf: (row) => `GPU ${contextLabel(row.id)}` }),
  );
}
