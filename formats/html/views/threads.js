// Threads, alone or in groups. Choosing a row narrows the other views.
import { counterColumns, counterNotes } from "../parts/columns.js";
import { sumCounters } from "../parts/counts.js";
import { element, fill, note, section } from "../parts/dom.js";
import { shortLabels } from "../parts/labels.js";
import { numberOf, showWhole, sumOf } from "../parts/numbers.js";
import { idColumn, sortableTable, textColumn } from "../parts/table.js";
import { onChange, threadChoice, threadLabel, toggleChoice } from "../parts/view.js";
import { lifeColumns, lifeLegend } from "./life.js";

const FEW_PROCESSES = 8;
const FIRST_THREADS = 15;

function sizeOf(rows) {
  return sumOf(rows, (row) => (row.isUnattributed ? 0 : (row.nr_threads ?? 1)));
}

// A run of ranks or of many processes opens with the first grouping that makes it much shorter.
function firstGrouping({ report, hints, by }) {
  if (by === "thread" || hints.groupings[by]) return by;
  const nrProcesses = Math.max(report.nr_processes ?? 0, hints.groupings.process?.length ?? 0);
  const shortens = (key) =>
    hints.groupings[key]?.length > 1 && hints.groupings[key].length <= report.threads.length / 1.5;
  if (shortens("rank")) return "rank";
  return (nrProcesses > FEW_PROCESSES && ["program", "command", "name"].find(shortens)) || "thread";
}

function groupRows({ report, hints }, by) {
  const labels = shortLabels(hints.groupings[by].map(({ label }) => label));
  return hints.groupings[by].map(({ label: wholeLabel, members, sum }, i) => {
    const threads = members.map((at) => report.threads[at]);
    const { counters, metrics, pid } = sum ?? threads[0];
    return {
      label: labels[i],
      wholeLabel,
      counters,
      metrics,
      threads,
      pid: by === "process" ? pid : null,
      nr_threads: sizeOf(threads),
    };
  });
}

function groupChoice(row, by) {
  const name = { rank: `rank ${row.label}`, process: `${row.label} ${row.pid}` }[by] ?? row.label;
  return { label: `${name} (${numberOf(row.nr_threads, "thread")})`, row, threads: row.threads };
}

// A field on which all threads agree says nothing.
function threadKeys({ report, hints }) {
  const varying = (key) =>
    report.threads.some((row) => row[key] !== report.threads[0][key]) ? (row) => row[key] : () => null;
  const command = varying("command");
  const dim = (rank) => ({ style: () => "dim", rank });
  return {
    before: [
      idColumn("tid", (row) => row.tid, dim(3)),
      textColumn("routine", (row) => row.start_routine && hints.routines[row.start_routine], dim(4)),
      textColumn("program", varying("program"), dim(7)),
      idColumn("rank", varying("rank"), dim(3)),
      idColumn("pid", varying("pid"), dim(7)),
    ],
    after: [
      textColumn("command", (row) => (row.label === row.wholeLabel ? command(row) : null), dim(10)),
      textColumn("created from", (row) => hints.creators[row.created_at], dim(8)),
    ],
  };
}

function threadTable(view, rows, by, choiceOf) {
  const { lead, share, others } = counterColumns(view);
  const isGrouped = by !== "thread";
  const keys = isGrouped ? { before: [idColumn("pid", (row) => row.pid, { rank: 3 })], after: [] } : threadKeys(view);
  const imbalance = (row) => row.metrics?.imbalance;
  const columns = [
    textColumn(isGrouped ? by : view.hints.rows_by, (row) => row.label),
    ...keys.before,
    {
      title: "threads",
      value: (row) => row.nr_threads,
      show: (row) => row.nr_threads && showWhole(row.nr_threads),
      rank: 3,
    },
    share,
    lead,
    ...lifeColumns(view),
    ...others,
    { title: "imbalance", value: imbalance, show: (row) => imbalance(row) && `${imbalance(row).toFixed(2)}×`, rank: 7 },
    ...keys.after,
    textColumn("in full", (row) => (row.label === row.wholeLabel ? null : row.wholeLabel), {
      style: () => "dim",
      rank: Infinity,
    }),
  ];
  const noun = isGrouped ? by : "thread";
  const table = sortableTable({
    columns: columns.filter(Boolean),
    rows,
    noun,
    sort: lead,
    page: FIRST_THREADS,
    aliasOf: (row) => (by === "rank" ? `rank ${row.label}` : threadLabel(row)),
    sum: (left) => ({
      label: `Sum of ${showWhole(left.length)}`,
      nr_threads: sizeOf(left),
      counters: sumCounters(view.report.events, left),
    }),
    choose: (row) => toggleChoice(view, choiceOf(row)),
    isChosen: (row) => row === view.chosen?.row,
  });
  return [table, counterNotes(view, rows)];
}

function unattributedRows({ unattributed }) {
  const hasAny = Object.values(unattributed ?? {}).some((count) => count.value);
  return hasAny ? [{ label: "(unattributed)", counters: unattributed, isUnattributed: true, isSpare: true }] : [];
}

export function threadsView(view) {
  const { report, hints } = view;
  if (!report.threads.length) return null;
  const [body, members] = [element("div"), element("div")];
  const buttons = ["thread", "process", "program", "command", "name", "routine", "rank"]
    .filter((by) => by === "thread" || hints.groupings[by])
    .map((by) => element("button", { click: () => groupThreads(by) }, by));
  let group = null;
  function groupThreads(by) {
    const rows = by === "thread" ? report.threads : groupRows(view, by);
    for (const button of buttons) button.ariaPressed = button.textContent === by;
    fill(
      body,
      threadTable(view, rows.concat(unattributedRows(report)), by, (row) =>
        by === "thread" ? threadChoice(row) : groupChoice(row, by),
      ),
    );
    showMembers(null);
  }
  function showMembers(chosen) {
    group = chosen;
    fill(
      members,
      chosen && [
        element("h3", null, `Threads of ${chosen.label}`),
        threadTable(view, chosen.threads, "thread", threadChoice),
      ],
    );
  }
  onChange(view, ["chosen"], () => {
    if (view.chosen?.row.threads) showMembers(view.chosen);
    else if (!group?.threads.includes(view.chosen?.row)) showMembers(null);
    for (const table of node.querySelectorAll(".table")) table.markChosen();
  });
  groupThreads(firstGrouping(view));
  const node = section(
    "Threads",
    buttons.length > 1 &&
      (report.threads.length > 1 || view.by) &&
      element(
        "div",
        { class: "switch", role: "group", "aria-label": "Group by" },
        element("span", null, "Group by"),
        buttons,
      ),
    body,
    members,
    lifeLegend(view),
    hints.rows_by !== "thread" &&
      note(
        `There are too many threads for a page, so each row is a ${hints.rows_by}. 'export --by' chooses another grouping.`,
      ),
    report.threads.length > 1 && note("Choose a row to narrow the other views to it."),
  );
  return node;
}
