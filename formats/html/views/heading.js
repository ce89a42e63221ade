// What was counted, and what a reader must know before trusting its numbers.
import { element, notice } from "../parts/dom.js";
import { numberOf, showAmount, showWhole } from "../parts/numbers.js";

export function titleOf({ report, hints }) {
  return (report.benchmark ?? hints.title) + (report.final ? "" : " (not finished)");
}

export function factsOf({ report, hints }) {
  const { process = {}, host = {} } = report;
  const facts = [
    report.benchmark && hints.title,
    process.elapsed_ns != null && `${showAmount(process.elapsed_ns, "ns")} ${report.final ? "elapsed" : "so far"}`,
    process.exit_code != null && `exit status ${process.exit_code}`,
    process.signal != null && `killed by signal ${process.signal}`,
    process.max_rss_bytes != null && `max RSS ${showAmount(process.max_rss_bytes, "bytes")}`,
    report.nr_ranks > 1 && numberOf(report.nr_ranks, "rank"),
    report.nr_processes > 1 && numberOf(report.nr_processes, "process"),
    host.simulator && `simulated by ${host.simulator}`,
    host.name,
    host.cpu,
    process.started_at?.replace(/^(.{10})T(.{8}).*Z$/, "$1 $2 UTC"),
    ...Object.entries(report.tags ?? {}).map(([key, value]) => `${key}=${value}`),
  ];
  return element("p", { class: "facts" }, facts.filter(Boolean).join(" · "));
}

function repeatsNotice({ report, hints }) {
  const nrParts = Math.max(report.nr_commands ?? 1, 1) * Math.max(report.nr_ranks ?? 1, 1);
  if (hints.nr_rounds < 2 && !(report.nr_runs > nrParts)) return null;
  const measure = report.host?.simulator ? "instructions" : "CPU time";
  const lead = nrParts > 1 ? "One run of each command or rank." : `One run of ${showWhole(report.nr_runs)}.`;
  const rest = hints.nr_rounds > 1 ? " Only the last line of a card is about all runs." : "";
  return notice(
    "plain",
    lead,
    `It is the run with the median ${measure}, so its other counts need not be medians.${rest}`,
  );
}

export function noticesOf(view) {
  const { report, hints } = view;
  return [
    !report.final &&
      notice(
        "unsure",
        "Not finished.",
        "This is a snapshot, or a run that still went on or was killed. It has only the work up to then.",
      ),
    hints.failure && notice("bad", "Failed.", `A run ended with ${hints.failure}.`),
    hints.starvation && notice("unsure", "Warning:", `${hints.starvation}.`),
    report.lost_records > 0 && notice("unsure", "Warning:", `${numberOf(report.lost_records, "record")} lost.`),
    repeatsNotice(view),
  ];
}
