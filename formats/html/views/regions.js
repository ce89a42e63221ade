// The regions that a program marked, and how evenly threads or ranks shared them.
import { counterColumns, counterNotes, timeColumn } from "../parts/columns.js";
import { showOf, sumCounters } from "../parts/counts.js";
import { choice, element, fill, note, section } from "../parts/dom.js";
import { groupBy, largest, showAmount, showWhole, smallest, sumOf } from "../parts/numbers.js";
import { idColumn, sortableTable, textColumn } from "../parts/table.js";
import { chosenThreads, onChange, scopeOf, threadLabel } from "../parts/view.js";

// A time is unknown if one part lacks it.
function sumOfRegions(view, name, parts) {
  const time = (key, combine) =>
    parts.every((part) => part[key] != null) ? combine(parts, (part) => part[key]) : null;
  return {
    name,
    calls: sumOf(parts, (part) => part.calls),
    counters: sumCounters(view.report.events, parts),
    elapsed_ns: time("elapsed_ns", sumOf),
    min_ns: time("min_ns", smallest),
    max_ns: time("max_ns", largest),
  };
}

// A region includes those inside it. A slash after an odd number of backslashes is part of a name.
function outermost(rows) {
  const key = (row, name) => `${row.owner}\n${name}`;
  const present = new Set(rows.map((row) => key(row, row.name)));
  const isInside = (row) =>
    [...row.name.matchAll(/\\.|\//g)].some(
      (found) => found[0] === "/" && present.has(key(row, row.name.slice(0, found.index))),
    );
  return rows.filter((row) => !isInside(row));
}

function regionRows(view, by) {
  if (!by && !view.chosen?.threads) return view.hints.regions;
  const ownerOf = (thread) => ({ thread: threadLabel(thread), rank: String(thread.rank ?? "(no rank)") })[by];
  const parts = chosenThreads(view).flatMap((thread) =>
    (thread.regions ?? []).map((region) => ({ ...region, owner: ownerOf(thread) })),
  );
  const groups = groupBy(parts, (part) => `${part.owner}\n${part.name}`);
  return [...groups.values()].map((own) =>
    own.length > 1 ? { ...sumOfRegions(view, own[0].name, own), owner: own[0].owner } : own[0],
  );
}

function regionTable(view, by) {
  const rows = regionRows(view, by);
  if (!rows.length) return note("No region was entered.");
  const { lead, share, others } = counterColumns(view);
  const elapsed = timeColumn("elapsed", (row) => row.elapsed_ns, { rank: 0 });
  const hasTimes = rows.every((row) => row.elapsed_ns != null);
  const columns = [
    textColumn("region", (row) => row.name),
    textColumn(by, (row) => row.owner, { rank: 1 }),
    { title: "calls", value: (row) => row.calls, show: (row) => showWhole(row.calls), rank: 3 },
    elapsed,
    timeColumn("min", (row) => row.min_ns, { rank: 6 }),
    timeColumn("max", (row) => row.max_ns, { rank: 6 }),
    share && { ...share, rank: 4 },
    lead && Object.assign(lead, { rank: hasTimes ? 2 : 0 }),
    ...others,
  ];
  const sum = (left) =>
    sumOfRegions(
      view,
      `Sum of ${showWhole(left.length)}${outermost(left).length < left.length ? ", inner ones once" : ""}`,
      outermost(left),
    );
  return [
    sortableTable({ columns: columns.filter(Boolean), rows, noun: "region", sort: hasTimes ? elapsed : lead, sum }),
    counterNotes(view, rows),
  ];
}

function spreadTable({ report, hints }, by) {
  const rows = hints.spreads[by].filter((spread) => spread.members > 1);
  if (!rows.length) return null;
  const event = report.events.find(({ name }) => name === rows[0].event);
  const show = (value) => (event ? showOf(event, value * (event.scale ?? 1)) : showAmount(value, "ns"));
  const amount = (key, rank) => ({ title: key, value: (row) => row[key], show: (row) => show(row[key]), rank });
  const lost = amount("lost", 0);
  const columns = [
    textColumn("region", (row) => row.region),
    idColumn("pid", (row) => (report.nr_processes > 1 ? row.pid : null)),
    { title: `${by}s`, value: (row) => row.members },
    amount("least"),
    amount("mean"),
    amount("most"),
    {
      title: "imbalance",
      value: (row) => row.imbalance,
      show: (row) => row.imbalance && `${row.imbalance.toFixed(2)}×`,
      style: () => "figure",
      rank: 1,
    },
    lost,
    idColumn("slowest", (row) => row.slowest, { rank: 6 }),
  ];
  return [
    element("h3", null, `Spread over ${by}s`),
    sortableTable({ columns, rows, noun: "region", sort: lost, page: 8 }),
    note(
      `Amounts are of ${rows[0].event}. Imbalance is the most against the mean, and lost is what an even split would save.`,
    ),
  ];
}

export function regionsView(view) {
  const { report, hints } = view;
  if (!hints.regions.length)
    return (
      view.by?.startsWith("region") &&
      section("Regions", note("These reports have no regions; programs mark them with kpshim.h."))
    );
  const hasRanks = hints.spreads.rank.length > 0;
  const options = [
    [null, "region"],
    ["thread", "region and thread"],
    ...(hasRanks ? [["rank", "region and rank"]] : []),
  ];
  const body = element("div");
  let by = options.find(([key]) => view.by === `region,${key}`)?.[0] ?? null;
  const draw = () =>
    fill(
      body,
      scopeOf(view),
      regionTable(view, by),
      view.chosen?.threads ? null : spreadTable(view, by ?? (hasRanks ? "rank" : "thread")),
    );
  const rowsBy = choice("Rows by", report.threads.length > 1 ? options : [], by, (key) => {
    by = key;
    draw();
  });
  onChange(view, ["chosen"], draw);
  return section("Regions", element("div", { class: "controls beside" }, rowsBy), draw());
}
