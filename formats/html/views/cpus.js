// The CPUs of a watch or a recording. Choosing one narrows the charts.
import { counterColumns, counterNotes } from "../parts/columns.js";
import { sumCounters } from "../parts/counts.js";
import { note, section } from "../parts/dom.js";
import { showWhole } from "../parts/numbers.js";
import { sortableTable, textColumn } from "../parts/table.js";
import { onChange, toggleChoice } from "../parts/view.js";

export function cpusView(view) {
  const { cpus, events } = view.report;
  if (!cpus?.length)
    return (
      view.by === "cpu" &&
      section(
        "CPUs",
        note(
          "These reports have no rows for CPUs; those come from 'kpshim watch' with -a, -C or -G, and from imports.",
        ),
      )
    );
  const { lead, share, others } = counterColumns(view);
  const name = textColumn("cpu", (row) => row.label ?? `CPU ${row.cpu}`);
  const table = sortableTable({
    columns: [name, share, lead, ...others].filter(Boolean),
    rows: cpus,
    noun: "CPU",
    sort: lead,
    aliasOf: (row) => row.cpu,
    sum: (rows) => ({ label: `Sum of ${showWhole(rows.length)}`, counters: sumCounters(events, rows) }),
    choose: (row) => toggleChoice(view, { label: `CPU ${row.cpu}`, row, cpu: row.cpu }),
    isChosen: (row) => row === view.chosen?.row,
  });
  onChange(view, ["chosen"], table.markChosen);
  return section("CPUs", table, counterNotes(view, cpus));
}
