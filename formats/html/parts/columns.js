// The columns of rows that have counters, and the notes that explain their marks.
import { amountOf, isScaled, markOf, ratioOf, showCount, showRatio } from "./counts.js";
import { note } from "./dom.js";
import { groupBy, numberOf, showAmount, showShare } from "./numbers.js";

const MOST_REASONS = 5;

export function timeColumn(title, value, more) {
  return { title, value, show: (row) => (value(row) == null ? "" : showAmount(value(row), "ns")), ...more };
}

function showCell(counters, event) {
  const count = counters[event.name];
  const running = isScaled(count) ? ` (${Math.floor((100 * count.running_ns) / count.enabled_ns)}%)` : "";
  return showCount(counters, event) + running;
}

// The event, and the figure that follows from it. Of a top-down event, that says more than the count.
function eventColumns(view, position, rank) {
  const event = view.report.events[position];
  const ratio = view.hints.ratios[position];
  const figure = (row) => ratioOf(view, position, row.counters);
  const value = (row) => amountOf(row.counters, event);
  const isOneOfSeveral = view.hints.ratios.some((other) => other !== ratio && other?.label === ratio?.label);
  return [
    {
      title: event.name,
      value,
      has: (row) => value(row) !== undefined,
      show: (row) => showCell(row.counters, event),
      style: (row) => !value(row) && "dim",
      rank: rank > 0 && ratio?.terms.length ? 8 : rank,
    },
    {
      title: isOneOfSeveral ? `${ratio?.label} of ${event.name}` : ratio?.label,
      value: figure,
      show: (row) => showRatio(ratio, figure(row)),
      style: () => "figure",
      rank: isOneOfSeveral ? 5 : 4,
    },
  ];
}

// `lead` and its `share` of the total rank the rows. `others` are all further events that were counted.
export function counterColumns(view) {
  const { report, hints } = view;
  if (hints.lead === null) return { others: [] };
  const event = report.events[hints.lead];
  const whole = amountOf(report.totals, event);
  const [lead, figure] = eventColumns(view, hints.lead, 0);
  const isOther = (position) => position !== hints.lead && amountOf(report.totals, report.events[position]) != null;
  const others = [...report.events.keys()]
    .filter(isOther)
    .flatMap((position) => eventColumns(view, position, hints.life.includes(position) ? 9 : 5));
  const share = {
    title: "share",
    value: (row) => (whole > 0 ? lead.value(row) : null),
    show: (row) => showShare(lead.value(row), whole),
    whole,
    rank: 1,
  };
  return { lead, share, others: [figure, ...others] };
}

function reasonNotes(report, rows) {
  const counted = report.events.filter((event) => amountOf(report.totals, event) != null);
  const unknown = counted.flatMap((event) =>
    rows.filter((row) => row.counters[event.name]?.value === null).map((row) => ({ event, row })),
  );
  const reasons = groupBy(
    unknown,
    ({ event, row }) => row.counters[event.name].reason ?? event.reason ?? "the report gives no reason",
  );
  const notes = [...reasons].slice(0, MOST_REASONS).map(([reason, cases]) => {
    const names = new Set(cases.map(({ event }) => event.name));
    return note(
      `n/a in ${[...names].join(", ")}, for ${numberOf(new Set(cases.map(({ row }) => row)).size, "row")}: ${reason}`,
    );
  });
  return [
    notes,
    reasons.size > MOST_REASONS && note(`The report has ${numberOf(reasons.size - MOST_REASONS, "more reason")}.`),
  ];
}

// Why cells read n/a, and what the marks in others mean.
export function counterNotes({ report }, rows) {
  const some = (test) => rows.some((row) => report.events.some((event) => test(row.counters[event.name])));
  const marks = [
    some((count) => markOf(count) === "≥") && "≥ marks a count that misses some work.",
    some((count) => markOf(count) === "~") && "~ marks a sum with an estimate for threads that never got a counter.",
    some(isScaled) &&
      "A share in brackets is how long the event had a counter; the count is scaled up to the whole time.",
  ].filter(Boolean);
  return [marks.length > 0 && note(marks.join(" ")), reasonNotes(report, rows)];
}
