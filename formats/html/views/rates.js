// Counters over time, as rates in each interval.
import { amountOf, markOf } from "../parts/counts.js";
import { element, firstFew, note, section } from "../parts/dom.js";
import { groupBy, largest, numberOf, showAmount, smallest, sumOf } from "../parts/numbers.js";
import { stepChart } from "../parts/steps.js";
import { originOf } from "../parts/ticks.js";
import { following, threadLabel } from "../parts/view.js";

const FIRST_CHARTS = 9;
// An interval has rows only for its busiest threads. If those have this much of it, the others did as good as nothing.
const NEARLY_ALL = 0.98;
// Threads that only sleep have no rows in intervals.
const SLEEP_EVENTS = new Set(["blocked-time", "off-cpu-time"]);

function threadKey({ pid, tid }) {
  return `${pid} ${tid}`;
}

function partOfRow(row, event) {
  return { amount: amountOf(row?.counters, event) ?? null, mark: markOf(row?.counters[event.name]) };
}

function partOfThreads(threads) {
  const keys = new Set(threads.map(threadKey));
  const [born, gone] = [
    smallest(threads, (row) => row.start_ns ?? -Infinity),
    largest(threads, (row) => row.end_ns ?? Infinity),
  ];
  return (interval, event) => {
    const listed = interval.threads ?? [];
    const own = listed.filter((row) => keys.has(threadKey(row)) && amountOf(row.counters, event) != null);
    const total = (rows) => sumOf(rows, (row) => amountOf(row.counters, event));
    const isWhole =
      own.length === keys.size || total(listed) >= NEARLY_ALL * (amountOf(interval.counters, event) ?? Infinity);
    if (!own.length) return { amount: isWhole || interval.end_ns <= born || interval.start_ns >= gone ? 0 : null };
    return {
      amount: total(own),
      mark: isWhole ? own.map((row) => markOf(row.counters[event.name])).find(Boolean) : "≥",
    };
  };
}

// Gives a function from an interval and an event to the `amount` and `mark` of what was chosen.
function partOfChoice(chosen) {
  if (!chosen) return partOfRow;
  if (chosen.threads) return partOfThreads(chosen.threads);
  return (interval, event) =>
    partOfRow(
      interval.cpus?.find((row) => row.cpu === chosen.cpu),
      event,
    );
}

// A sliver of an interval is one span with its neighbour: see formats/peaks.h.
function joinedIntervals({ report, hints }) {
  const joined = new Set(hints.joined_intervals);
  const spans = [];
  report.intervals.forEach((interval, at) => {
    if (joined.has(at)) spans.at(-1).push(interval);
    else spans.push([interval]);
  });
  return spans;
}

function spanOf(intervals, partOf, origin, perSecond) {
  const known = intervals.map((interval) => ({ interval, ...partOf(interval) })).filter((part) => part.amount !== null);
  const length = sumOf(known, ({ interval }) => interval.end_ns - interval.start_ns);
  return {
    start: intervals[0].start_ns - origin,
    end: intervals.at(-1).end_ns - origin,
    intervals,
    value: length > 0 ? (perSecond * sumOf(known, (part) => part.amount)) / length : null,
    mark: known.find((part) => part.mark)?.mark,
  };
}

function ownerOf({ report }, spans, event) {
  const rows = spans.flatMap((span) => span.intervals.flatMap((interval) => interval.threads ?? []));
  const sums = [...groupBy(rows, threadKey).values()].map((own) => ({
    row: own[0],
    amount: sumOf(own, (row) => amountOf(row.counters, event)),
  }));
  const [most] = sums.sort((a, b) => b.amount - a.amount);
  if (!most?.amount || SLEEP_EVENTS.has(event.name)) return null;
  const thread = report.threads.find((row) => threadKey(row) === threadKey(most.row));
  return `most of it by ${threadLabel(thread ?? { label: most.row.name ?? "(unnamed)", tid: most.row.tid })}`;
}

function rateChart(view, joined, origin, event) {
  const isClock = event.unit === "ns" && /^(task|cpu)-clock/i.test(event.name);
  const partOf = partOfChoice(view.chosen);
  return stepChart({
    title: event.name,
    unit: isClock ? "CPUs" : event.unit,
    suffix: isClock ? "" : "/s",
    spans: joined.map((intervals) =>
      spanOf(intervals, (interval) => partOf(interval, event), origin, isClock ? 1 : 1e9),
    ),
    // An import leaves out the intervals that have no samples.
    inGaps: view.report.clock && event.status === "sampled" ? 0 : null,
    remarkOn: view.chosen ? null : (spans) => ownerOf(view, spans, event),
  });
}

function rateCharts(view) {
  const { report, hints, chosen } = view;
  const { intervals } = report;
  const origin = originOf(report);
  const joined = joinedIntervals(view);
  const isKnown = (event) => intervals.some((interval) => amountOf(interval.counters, event) != null);
  const events = report.events.filter((event) => isKnown(event) && !(chosen?.threads && SLEEP_EVENTS.has(event.name)));
  const [from, to] = [smallest(intervals, (row) => row.start_ns), largest(intervals, (row) => row.end_ns)].map((ns) =>
    ns === origin ? "0" : showAmount(ns - origin, "ns"),
  );
  return [
    chosen && element("p", { class: "scope" }, `Only ${chosen.label}`),
    firstFew("charts", events, FIRST_CHARTS, "charts", (event) => rateChart(view, joined, origin, event)),
    note(
      `${numberOf(intervals.length, "interval")}, from ${from} to ${to}. Point at a chart to read it, or use the arrow keys.`,
      hints.counts_idle_time && " On whole CPUs, the clocks also run while a CPU is idle.",
      chosen?.threads && " An interval has rows only for the threads that did most in it.",
    ),
  ];
}

export function ratesView(view) {
  return (
    view.report.intervals?.length > 0 &&
    section(
      "Counters over time",
      following(view, ["chosen"], () => rateCharts(view)),
    )
  );
}
