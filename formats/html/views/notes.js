// What was not counted, and the report's warnings.
import { amountOf } from "../parts/counts.js";
import { element, note, section } from "../parts/dom.js";
import { groupBy } from "../parts/numbers.js";

export function notesView({ report }) {
  const uncounted = report.events.filter((event) => amountOf(report.totals, event) === null);
  const reasons = [
    ...groupBy(uncounted, (event) => report.totals[event.name].reason ?? event.reason ?? "the report gives no reason"),
  ];
  const warnings = report.warnings.filter((warning) => !reasons.some(([reason]) => warning.endsWith(reason)));
  if (!reasons.length && !warnings.length) return null;
  return section(
    "Notes",
    warnings.map((warning) => element("p", { class: "unsure" }, warning)),
    reasons.map(([reason, events]) => note(`Not counted: ${events.map((event) => event.name).join(", ")}: ${reason}`)),
  );
}
