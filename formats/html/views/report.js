// One report, with the view first that best answers why it was made; and several, with a row for each.
import { amountOf, showCount } from "../parts/counts.js";
import { element, section } from "../parts/dom.js";
import { onEscape } from "../parts/escape.js";
import { showAmount } from "../parts/numbers.js";
import { sortableTable, textColumn } from "../parts/table.js";
import { change, following, makeView } from "../parts/view.js";
import { cpusView } from "./cpus.js";
import { functionsView } from "./functions.js";
import { contextsView, gpuMetricsView } from "./gpu.js";
import { factsOf, noticesOf, titleOf } from "./heading.js";
import { lifetimesView } from "./lifetimes.js";
import { notesView } from "./notes.js";
import { flameView } from "./profile.js";
import { ratesView } from "./rates.js";
import { regionsView } from "./regions.js";
import { threadsView } from "./threads.js";
import { totalsView } from "./totals.js";
import { waitsView } from "./waits.js";

const USUAL_ORDER = [
  functionsView,
  waitsView,
  flameView,
  threadsView,
  regionsView,
  ratesView,
  cpusView,
  lifetimesView,
  contextsView,
  notesView,
];

// The view that `export --by` asks for.
function askedView(by) {
  if (!by) return null;
  return by.startsWith("region") ? regionsView : ({ cpu: cpusView, function: functionsView }[by] ?? threadsView);
}

function choiceBar(view) {
  const showAll = () => change(view, { chosen: null });
  const bar = following(
    view,
    ["chosen"],
    () =>
      view.chosen && [
        element("span", null, "Only ", element("b", null, view.chosen.label)),
        element("button", { click: showAll }, "Show all"),
      ],
  );
  bar.className = "choice";
  onEscape("choice", () => {
    if (!view.chosen || !bar.isConnected) return false;
    showAll();
    return true;
  });
  return bar;
}

function links(sections) {
  const jump = (node) => element("button", { click: () => node.scrollIntoView() }, node.ariaLabel);
  return sections.length > 3 && element("nav", { "aria-label": "Sections" }, sections.map(jump));
}

export function reportBody(side, by) {
  const view = makeView(side, by);
  const { report } = view;
  const sections = [...new Set([askedView(by), ...USUAL_ORDER])].map((make) => make?.(view)).filter(Boolean);
  // Beside its metrics, a GPU's raw counters say little.
  const isGpuOnly = report.contexts?.length > 0 && !report.threads.length && !report.cpus?.length;
  const totals = totalsView(view, isGpuOnly ? 0 : undefined);
  return element(
    "div",
    { class: "report" },
    factsOf(view),
    noticesOf(view),
    !isGpuOnly && [totals, links(sections)],
    gpuMetricsView(view),
    sections,
    isGpuOnly && totals,
    choiceBar(view),
  );
}

export function reportList(sides, by) {
  const names = new Set(sides.flatMap(({ report }) => report.events.map((event) => event.name)));
  const leads = new Set(sides.map(({ report, hints }) => report.events[hints.lead]?.name));
  const eventOf = ({ report }, name) => report.events.find((event) => event.name === name) ?? { name };
  const elapsed = ({ report }) => report.process?.elapsed_ns;
  const columns = [
    textColumn("benchmark", titleOf),
    textColumn("outcome", ({ hints }) => hints.failure, { style: () => "bad", rank: 1 }),
    { title: "runs", value: ({ report }) => report.nr_runs, rank: 3 },
    { title: "elapsed", value: elapsed, show: (side) => elapsed(side) && showAmount(elapsed(side), "ns"), rank: 2 },
    ...[...names].map((name) => ({
      title: name,
      value: (side) => amountOf(side.report.totals, eventOf(side, name)),
      show: (side) => showCount(side.report.totals, eventOf(side, name)),
      rank: leads.has(name) ? [...leads].indexOf(name) : 5,
    })),
  ];
  return section(
    "Benchmarks",
    sortableTable({ columns, rows: sides, noun: "benchmark", page: 50, open: (side) => reportBody(side, by) }),
    element(
      "p",
      { class: "note" },
      "Each row is of one run: of repeats, the median one. Open it for the whole report.",
    ),
  );
}
