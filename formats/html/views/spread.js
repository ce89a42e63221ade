// Every run of a comparison's two sides, as dots on one axis.
import { element, firstFew, note, section } from "../parts/dom.js";
import { largest, median, showAmount, smallest } from "../parts/numbers.js";
import { across, down, plot, shape } from "../parts/plot.js";
import { axisBetween } from "../parts/ticks.js";

const FIRST_SPREADS = 6;
const MARGIN = 0.06;

function sidesOf(finding) {
  const sides = ["base", "new"]
    .map((name, at) => ({ name, values: finding.values[at].filter((value) => value !== null) }))
    .filter(({ values }) => values.length > 0);
  return sides.map((side, at) => ({ ...side, level: 1 - (at + 0.5) / sides.length }));
}

function spreadChart(finding) {
  const show = (value) => showAmount(value, finding.unit, finding.simulated);
  const sides = sidesOf(finding);
  const runs = sides.flatMap((side) =>
    side.values.map((value, at) => ({ side, value, number: at + 1 })).sort((a, b) => a.value - b.value),
  );
  const [low, high] = [smallest(runs, (run) => run.value), largest(runs, (run) => run.value)];
  const margin = Math.max(MARGIN * (high - low), 0.002 * high, 1);
  const x = axisBetween(Math.max(low - margin, 0), high + margin, { unit: finding.unit, leastStep: 1 });
  const spot = (side, value) => `M${across(x.place(value))} ${down(side.level)}`;
  const shapes = sides.map((side) => [
    shape(`dots ${side.name}`, side.values.map((value) => `${spot(side, value)}h0`).join("")),
    shape("fit", `${spot(side, median(side.values))}m0 -170v340`),
  ]);
  const distances = (at, level) =>
    runs.map((run) => Math.abs(x.place(run.value) - at) + 10 * Math.abs(run.side.level - level));
  function range({ name, values }) {
    const ends = new Set([smallest(values, Number), largest(values, Number)].map(show));
    return `${name} ${[...ends].join(" to ")}`;
  }
  return element(
    "div",
    { class: "chart" },
    element("p", null, element("b", null, finding.event)),
    element("p", { class: "note" }, sides.map(range).join(" · ")),
    plot({
      label: `Runs of ${finding.event}`,
      className: "strip",
      xTicks: x.ticks,
      yTicks: sides.map(({ name, level }) => ({ at: level, text: name })),
      shapes: { over: shapes },
      length: runs.length,
      first: runs.length - 1,
      nearest: (at, level) =>
        distances(at, level).reduce((best, distance, i, all) => (distance < all[best] ? i : best), 0),
      describe: (at) => ({
        x: x.place(runs[at].value),
        y: runs[at].side.level,
        text: `${runs[at].side.name}, run ${runs[at].number}: ${show(runs[at].value)}`,
      }),
    }),
  );
}

export function spreadView({ events }) {
  const repeated = events.filter(
    (finding) => finding.values.some((values) => values.length > 1) && sidesOf(finding).length > 0,
  );
  return (
    repeated.length > 0 &&
    section(
      "Spread of the repeats",
      firstFew("charts", repeated, FIRST_SPREADS, "events", spreadChart),
      note("A dot is one run, and the stroke is a side's median."),
    )
  );
}
