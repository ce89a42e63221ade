// A comparison, and a suite of them.
const VERDICT_STYLES = { "within the limit": "good", inconclusive: "unsure", removed: "unsure", "not run": "unsure", exceeded: "bad", failed: "bad" };

function comparisonBody(comparison) {
  const unitOf = (row) => comparison.events.find((finding) => finding.event === row.event).unit;
  const isExact = comparison.simulated;
  const amount = (key) => ({ title: key, value: (row) => row[key], show: (row) => (row[key] == null ? "–" : showAmount(row[key], unitOf(row), isExact)) });
  const signed = (by, text) => (by > 0 ? "+" : "") + text;
  const change = (row, by) => signed(by, row.base >= (isExact ? 1 : 100) ? percent(by / row.base, isExact ? 3 : 1) : showAmount(by, unitOf(row), isExact));
  const difference = { title: "difference", value: (row) => (isExact ? row.change : null), show: (row) => signed(row.change, grouped.format(row.change)) };
  const isPlain = !isExact && comparison.events.some((finding) => finding.method === "plain");
  return element("div", null,
    section("Totals", sortableTable([keyColumn("event", (row) => row.event), amount("base"), amount("new"), difference,
      { title: "change", value: (row) => row.change_percent ?? row.change, show: (row) => change(row, row.change) },
      { title: "99% interval", value: (row) => row.interval?.[0], show: (row) => row.interval?.map((end) => change(row, end)).join(" … ") },
      { title: "limit", value: (row) => row.limit }, { ...keyColumn("verdict", (row) => row.verdict), style: (row) => VERDICT_STYLES[row.verdict] }], comparison.events),
      isPlain && element("p", { class: "dim" }, "A side has a single run, so this is a plain comparison that cannot tell noise from change."),
      isExact && element("p", { class: "dim" }, "Simulated counts of user space."),
      comparison.events.filter((finding) => finding.advice).map((finding) => element("p", { class: "unsure" }, `${finding.event}: ${finding.advice}`)),
      comparison.warnings.map((warning) => element("p", { class: "unsure" }, warning))),
    comparison.moved.length > 0 && section("What moved", sortableTable([keyColumn("kind", (row) => row.kind), keyColumn("name", functionLabel), keyColumn("module", (row) => row.module),
      keyColumn("event", (row) => row.event), amount("base"), amount("new"), difference,
      { title: "change", value: (row) => row.change, show: (row) => (isExact && row.base == null ? "new" : isExact && row.new == null ? "gone" : change(row, row.change)) }], comparison.moved),
      comparison.nr_unlisted > 0 && element("p", { class: "dim" }, `${grouped.format(comparison.nr_unlisted)} more moved by less; --top all lists them.`)));
}

function benchmarkRow(benchmark) {
  const finding = benchmark.events.find((row) => row.event === benchmark.deciding_event);
  const amounts = finding ? [finding.base, finding.new].filter((value) => value != null).map((value) => showAmount(value, finding.unit, finding.simulated)) : [];
  const change = finding?.change_percent == null ? "" : ` (${finding.change > 0 ? "+" : ""}${finding.change_percent.toFixed(finding.simulated ? 3 : 1)}%)`;
  return element("details", { class: "benchmark", open: ["exceeded", "failed"].includes(benchmark.verdict) ? "" : null },
    element("summary", null, element("b", null, benchmark.name ?? "(unnamed)"), " ",
      element("span", { class: VERDICT_STYLES[benchmark.verdict] ?? "dim" }, benchmark.verdict), " ",
      finding && element("span", { class: "dim" }, `${finding.event} ${amounts.join(" → ")}${change}`)),
    benchmark.failure ? element("p", { class: "bad" }, benchmark.failure) : comparisonBody(benchmark));
}

function suiteBody(comparison) {
  return section("Benchmarks", comparison.failure && element("p", { class: "bad" }, comparison.failure), comparison.benchmarks.map(benchmarkRow));
}
