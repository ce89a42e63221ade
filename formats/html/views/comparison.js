// One benchmark's verdict, its totals and what moved. The words in `cells` are those of the terminal's table.
import { element, note, notice, section } from "../parts/dom.js";
import { showAmount, showPercentChange, showWhole, signed } from "../parts/numbers.js";
import { functionLabel } from "../parts/stacks.js";
import { sortableTable, textColumn } from "../parts/table.js";
import { differenceView } from "./difference.js";
import { spreadView } from "./spread.js";

export const VERDICT_STYLES = {
  "within the limit": "good",
  inconclusive: "unsure",
  removed: "unsure",
  "not run": "unsure",
  exceeded: "bad",
  failed: "bad",
  new: "figure",
  higher: "bad",
  lower: "good",
};

export function cellText(finding, title) {
  return finding?.cells[title]?.replaceAll(" us", " µs").replace(" .. ", " to ");
}

// Between single runs, a direction is only what happened, and gets no colour.
export function verdictOf(finding) {
  if (finding?.change == null) return {};
  if (finding.cells.verdict) return { text: finding.cells.verdict, style: VERDICT_STYLES[finding.cells.verdict] };
  if (finding.change === 0) return { text: "the same", style: "dim" };
  if (finding.method !== "plain") return { text: "no clear change", style: "dim" };
  return { text: finding.change > 0 ? "higher" : "lower", style: "plain" };
}

export function decidingFinding(benchmark) {
  return benchmark.events.find((finding) => finding.event === benchmark.deciding_event);
}

// From the base to the limit. findingOf(row) may give undefined.
export function findingColumns(findingOf, titles = ["base", "new"]) {
  const column = (title, key, value, more) => ({
    title,
    value: (row) => (cellText(findingOf(row), key) ? value(findingOf(row)) : null),
    show: (row) => cellText(findingOf(row), key),
    ...more,
  });
  return {
    base: column(titles[0], "base", (finding) => finding.base, { rank: 3 }),
    changed: column(titles[1], "new", (finding) => finding.new, { rank: 2 }),
    change: column(
      "change",
      "change",
      (finding) => finding.change_percent ?? Math.sign(finding.change) * Number.MAX_VALUE,
      { rank: 0, style: () => "strong" },
    ),
    interval: column("99% interval", "99% interval", (finding) => finding.interval[0], { rank: 6, style: () => "dim" }),
    limit: column("limit", "limit", (finding) => finding.limit, { rank: 4 }),
  };
}

// Says of each side whether its numbers are one run's, medians, or the means of pairs.
function sideTitles(benchmark) {
  const finding = decidingFinding(benchmark);
  const kind = (side) =>
    finding?.method === "pairs" ? "mean" : finding?.values[side].length > 1 ? "median" : "one run";
  return [`base, ${kind(0)}`, `new, ${kind(1)}`];
}

function totalsTable(benchmark) {
  const isUniform = new Set(benchmark.events.map(({ simulated }) => simulated)).size === 1;
  const { base, changed, change, interval, limit } = findingColumns(
    (finding) => finding,
    isUniform ? sideTitles(benchmark) : undefined,
  );
  const difference = (finding) => (finding.simulated ? finding.change : null);
  if (!benchmark.nr_runs[1]) base.rank = 0;
  if (!benchmark.nr_runs[0]) changed.rank = 0;
  const columns = [
    textColumn("event", (finding) => finding.event),
    base,
    changed,
    {
      title: "difference",
      value: difference,
      show: (finding) => difference(finding) && signed(finding.change, showWhole(finding.change)),
    },
    change,
    interval,
    limit,
    textColumn("verdict", (finding) => verdictOf(finding).text, {
      style: (finding) => verdictOf(finding).style,
      rank: 0,
    }),
  ];
  return sortableTable({ columns, rows: benchmark.events, noun: "event" });
}

function movedTable(benchmark, find) {
  const totalOf = (row) => benchmark.events.find((finding) => finding.event === row.event);
  const show = (row, amount) => showAmount(amount, totalOf(row).unit, totalOf(row).simulated);
  const level = (key, rank) => ({
    title: key,
    value: (row) => row[key] ?? 0,
    rank,
    show: (row) => (row[key] !== null ? show(row, row[key]) : row.at_most ? `≤${show(row, row.at_most)}` : "–"),
  });
  function relative(row) {
    if (row.at_most) return row.change > 0 ? "grew" : "shrank";
    if (row.base === null || row.new === null) return row.base === null ? "new" : "gone";
    return row.base > 0 ? showPercentChange(row.change, row.base, totalOf(row).simulated) : "from 0";
  }
  const soughtOf = (row) => ({
    name: row.name === `[${row.module}]` ? row.module_frame : row.name,
    moduleFrame: totalOf(row).simulated ? row.module_frame : null,
  });
  const columns = [
    textColumn("name", (row) => functionLabel(row.name, row.module)),
    textColumn("kind", (row) => row.kind, { style: () => "dim", rank: 4 }),
    textColumn("module", (row) => row.module, { style: () => "dim" }),
    textColumn("event", (row) => row.event, {
      style: () => "dim",
      rank: new Set(benchmark.moved.map((row) => row.event)).size > 1 ? 1 : 6,
    }),
    level("base", 4),
    level("new", 3),
    {
      title: "difference",
      value: (row) => row.change,
      show: (row) => (row.at_most ? "" : signed(row.change, show(row, row.change))),
      style: () => "strong",
      rank: 0,
    },
    { title: "change", value: (row) => row.change / (row.base || Number.MIN_VALUE), show: relative, rank: 2 },
  ];
  return sortableTable({
    columns,
    rows: benchmark.moved.map((row) => ({ ...row, isSpare: row.kind !== "function" })),
    noun: "row",
    choose: find && ((row) => find(soughtOf(row), row.event)),
  });
}

export function verdictBanner(benchmark) {
  const finding = decidingFinding(benchmark);
  if (!finding) return notice("plain", "Nothing was counted on both sides.");
  const change = `${finding.event} ${cellText(finding, "change")}, from ${cellText(finding, "base")} to ${cellText(finding, "new")}`;
  const { text = "not comparable", style = "dim" } = verdictOf(finding);
  const lead = text === "exceeded" ? "a limit was exceeded" : text;
  return notice(
    `verdict ${style === "dim" ? "plain" : style}`,
    `${lead[0].toUpperCase()}${lead.slice(1)}:`,
    `${change}. ${finding.limit ? `The limit is ${finding.limit}.` : "No limit was set."}`,
  );
}

export function comparisonBody(benchmark) {
  const difference = differenceView(benchmark);
  const advice = benchmark.events
    .filter((finding) => finding.advice)
    .map((finding) => `${finding.event}: ${finding.advice}`);
  return [
    benchmark.failure && notice("bad", "Failed:", benchmark.failure),
    benchmark.events.length > 0 &&
      section("Totals", totalsTable(benchmark), benchmark.method && note(benchmark.method)),
    [...advice, ...benchmark.warnings].map((text) => notice("unsure", "Note:", text)),
    benchmark.moved.length > 0 &&
      section(
        "What moved",
        movedTable(benchmark, difference.find),
        benchmark.nr_unlisted > 0 &&
          note(`${showWhole(benchmark.nr_unlisted)} more moved by less; --top all lists them.`),
      ),
    difference.node,
    spreadView(benchmark),
    !benchmark.failure && !benchmark.events.length && element("p", { class: "dim" }, "There are no counts."),
  ];
}
