// A row for each benchmark, which opens into its comparison.
import { note, notice, section } from "../parts/dom.js";
import { sortableTable, textColumn } from "../parts/table.js";
import { comparisonBody, decidingFinding, findingColumns, VERDICT_STYLES, verdictOf } from "./comparison.js";

const URGENT_FIRST = ["failed", "exceeded", "inconclusive", "not run", "removed", "new"];

function urgencyOf({ verdict }) {
  return URGENT_FIRST.includes(verdict) ? URGENT_FIRST.indexOf(verdict) : URGENT_FIRST.length;
}

function standingOf(benchmark) {
  return benchmark.verdict
    ? { text: benchmark.verdict, style: VERDICT_STYLES[benchmark.verdict] }
    : verdictOf(decidingFinding(benchmark));
}

export function suiteBody(gate) {
  const hasBase = gate.base.path !== null;
  const { base, changed, change, interval, limit } = findingColumns(decidingFinding, [
    "base",
    hasBase ? "new" : "median",
  ]);
  const rows = [...gate.benchmarks].sort((a, b) => urgencyOf(a) - urgencyOf(b));
  const columns = [
    textColumn("benchmark", (benchmark) => benchmark.name ?? "(unnamed)"),
    textColumn("event", (benchmark) => benchmark.deciding_event, { style: () => "dim", rank: 1 }),
    base,
    { ...changed, rank: hasBase ? changed.rank : 0 },
    change,
    interval,
    limit,
    { title: "runs", value: (benchmark) => benchmark.nr_runs[1] || null, style: () => "dim", rank: 7 },
    textColumn("verdict", (benchmark) => standingOf(benchmark).text, {
      style: (benchmark) => standingOf(benchmark).style,
      rank: 0,
    }),
  ];
  const isAlarm = (benchmark) => VERDICT_STYLES[benchmark.verdict] === "bad";
  return [
    notice(
      `verdict ${VERDICT_STYLES[gate.verdict] ?? "plain"}`,
      `${gate.outcome[0].toUpperCase()}${gate.outcome.slice(1)}.`,
      gate.failure,
    ),
    section(
      "Benchmarks",
      sortableTable({
        columns,
        rows,
        noun: "benchmark",
        page: 50,
        open: comparisonBody,
        firstOpen: rows.filter(isAlarm).slice(0, 1),
      }),
      note(`${gate.method} Open a row for its details.`),
    ),
  ];
}
