// Puts the page together: one report, or a comparison above two.
const MOST_CARDS = 12;

function heading({ report, hints }, label) {
  const { process = {}, host = {} } = report;
  const facts = [
    process.elapsed_ns != null && `${showAmount(process.elapsed_ns, "ns")} elapsed`,
    process.exit_code != null && `exit status ${process.exit_code}`,
    process.signal != null && `killed by signal ${process.signal}`,
    process.max_rss_bytes != null && `max RSS ${showAmount(process.max_rss_bytes, "bytes")}`,
    report.nr_runs > 1 && `${report.nr_runs} runs`,
    report.nr_processes > 1 && `${report.nr_processes} processes`,
    report.lost_records > 0 && `${report.lost_records} records lost`,
    host.simulator && `simulated by ${host.simulator}`,
    host.name, host.cpu, process.started_at,
    ...Object.entries(report.tags ?? {}).map(([key, value]) => `${key}=${value}`),
  ];
  return element("div", null, element("h1", null, label, hints.title), element("p", { class: "dim" }, facts.filter(Boolean).join(" · ")));
}

function card(side, event) {
  const { report, hints } = side;
  const position = report.events.indexOf(event);
  const figure = ratioOf(side, position, report.totals, report.process?.elapsed_ns);
  const samples = report.totals[event.name].samples;
  const remarks = [samples != null && `${grouped.format(samples)} samples`, event.scope === "user" && event.name !== "syscalls" && "user only",
    ["accounting", "simulated"].includes(event.source) && event.source];
  return element("div", { class: "card" }, element("span", { class: "dim" }, event.name), element("b", null, showCount(report.totals, event)),
    figure !== undefined && element("span", { class: "figure" }, `${showRatio(hints.ratios[position], figure)} ${hints.ratios[position].label} `),
    element("span", { class: "dim" }, remarks.filter(Boolean).join(", ")));
}

function threadTable(side) {
  const { report, hints } = side;
  if (!report.threads.length) return null;
  const rest = Object.values(report.unattributed ?? {}).some((count) => count.value) ? [{ name: "(unattributed)", counters: report.unattributed }] : [];
  const varying = (key) => (report.threads.some((row) => row[key] !== report.threads[0][key]) ? (row) => row[key] : () => null);
  return section("Threads", counterTable(side, [
    keyColumn("thread", (row) => row.name ?? ""), keyColumn("routine", (row) => row.start_routine && hints.routines[row.start_routine]),
    keyColumn("program", varying("program")), keyColumn("rank", varying("rank"), false), keyColumn("pid", varying("pid"), false),
    keyColumn("tid", (row) => row.tid, false), { title: "threads", value: (row) => row.nr_threads },
  ], [...report.threads, ...rest]));
}

function functionLabel(row) {
  return row.name === `[${row.module}]` ? "(no symbol)" : row.name;
}

function functionTable(side) {
  const { functions = [] } = side.report;
  return functions.length > 0 && section("Functions", counterTable(side, [keyColumn("function", functionLabel), keyColumn("module", (row) => row.module)], functions));
}

function otherTables(side) {
  const { report } = side;
  const regions = report.threads.flatMap((thread) => (thread.regions ?? []).map((region) => ({ ...region, thread: threadLabel(thread) })));
  const time = (title, value) => ({ title, value, show: (row) => (value(row) == null ? "" : showAmount(value(row), "ns")) });
  return [
    regions.length > 0 && section("Regions", counterTable(side, [keyColumn("region", (row) => row.name), keyColumn("thread", (row) => row.thread), { title: "calls", value: (row) => row.calls },
      ...["elapsed", "min", "max"].map((title) => time(title, (row) => row[`${title}_ns`]))], regions)),
    report.cpus?.length > 0 && section("CPUs", counterTable(side, [keyColumn("cpu", (row) => row.cpu, false)], report.cpus)),
    report.contexts?.length > 0 && section("GPU contexts", counterTable(side, [keyColumn("context", (row) => (row.id == null ? "idle" : `0x${row.id.toString(16)}`)),
      time("from", (row) => row.start_ns - report.contexts[0].start_ns), time("lasted", (row) => row.end_ns - row.start_ns)], report.contexts, true)),
  ];
}

function notes({ report }) {
  const missing = new Map();
  for (const event of report.events.filter((event) => valueOf(report.totals, event) === null)) {
    const reason = event.reason ?? report.totals[event.name].reason ?? "unknown";
    missing.set(reason, [...(missing.get(reason) ?? []), event.name]);
  }
  if (!missing.size && !report.warnings.length) return null;
  return section("Notes", [...missing].map(([reason, names]) => element("p", { class: "dim" }, `Not counted: ${names.join(", ")}: ${reason}`)),
    report.warnings.map((warning) => element("p", { class: "unsure" }, warning)));
}

function sideBody(side) {
  const counted = side.report.events.filter((event) => valueOf(side.report.totals, event) != null);
  return element("div", null, element("div", { class: "cards" }, counted.slice(0, MOST_CARDS).map((event) => card(side, event))),
    threadTable(side), flameGraph(side), functionTable(side), timeline(side), overTime(side), otherTables(side), notes(side));
}

function themeButton() {
  const button = element("button", { click: () => setTheme(document.documentElement.dataset.theme !== "dark") });
  const preference = matchMedia("(prefers-color-scheme: dark)");
  function setTheme(isDark) {
    document.documentElement.dataset.theme = isDark ? "dark" : "light";
    button.textContent = isDark ? "Light" : "Dark";
  }
  preference.addEventListener("change", () => setTheme(preference.matches));
  setTheme(preference.matches);
  return button;
}

function showPage({ sides, more: { comparison, trend } }) {
  const main = document.querySelector("main");
  const header = (title) => element("header", null, typeof title === "string" ? element("h1", null, title) : title, themeButton());
  const sideBySide = (labels) => element("div", { class: "sides" }, sides.map((side, i) => element("div", null, heading(side, labels[i]), sideBody(side))));
  document.title = `kpshim: ${sides.at(-1)?.hints.title ?? (trend ? "trend" : "benchmarks")}`;
  if (trend) {
    main.append(header("Trend"), trendBody(trend));
  } else if (comparison) {
    main.className = sides.length ? "two" : "";
    main.append(header(`${comparison.base.path == null ? "" : `${comparison.base.path} → `}${comparison.new.path}${comparison.verdict ? `: ${comparison.verdict}` : ""}`),
      ...(sides.length ? [comparisonBody(comparison), sideBySide(["base: ", "new: "])] : [suiteBody(comparison)]));
  } else if (sides.length > 1) {
    main.append(header(`${sides.length} benchmarks`), sideBySide([]));
  } else {
    main.append(header(heading(sides[0])), sideBody(sides[0]));
  }
}

showPage(JSON.parse(document.getElementById("data").textContent));
