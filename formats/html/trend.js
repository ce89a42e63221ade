// The course of each benchmark over many commits.
const MOST_MARKS = 100;
const MOST_DOTS = 120;

function shortTag(tag) {
  return /^[0-9a-f]{32,}$/.test(tag) ? tag.slice(0, 10) : tag;
}

function showChange({ change_percent: change }) {
  return change == null ? "from 0" : `${change > 0 ? "+" : ""}${change.toFixed(Math.abs(change) < 10 ? 2 : 1)}%`;
}

function jumpsOf(series) {
  return series.unconfirmed ? [...series.steps, series.unconfirmed] : series.steps;
}

function jumpNote(series, step) {
  return [step === series.unconfirmed && "unconfirmed", step.new_machine && `now on ${step.new_machine}`].filter(Boolean).join(", ");
}

// The axis spans at least 4%, so that its labels differ and a flat course looks flat.
function scaleOf({ points }) {
  const [lowest, highest] = [-largest(points, (point) => -point.value), largest(points, (point) => point.value)];
  const half = Math.max(0.55 * (highest - lowest), 0.02 * Math.abs(highest)) || 1;
  const [bottom, top] = [Math.max((lowest + highest) / 2 - half, Math.min(lowest, 0)), (lowest + highest) / 2 + half];
  return { bottom, top, x: (at) => (points.length > 1 ? (100 * at) / (points.length - 1) : 50), y: (value) => (100 * (top - value)) / (top - bottom) };
}

function courseShapes(series, { x, y }, places) {
  const at = (position, value) => `${x(position).toFixed(2)} ${y(value).toFixed(2)}`;
  const spots = series.points.map((point, i) => at(i, point.value));
  const marks = jumpsOf(series).slice(-MOST_MARKS).map((step) => element("path", {
    class: `mark ${step.after > step.before ? "up" : "down"}`, d: `M${x(places.get(step.tag)).toFixed(2)} 0V100` }));
  return element("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" },
    element("path", { class: "grid", d: "M0 0H100M0 50H100" }), marks,
    element("path", { class: "values", d: `M${spots.join("L")}` }),
    spots.length <= MOST_DOTS && element("path", { class: "dots", d: spots.map((spot) => `M${spot}h0`).join("") }),
    element("path", { class: "fit", d: series.fit.map((part) => `M${at(part.first, part.from)}L${at(part.last, part.to)}`).join("") }));
}

// The plot is a slider over its points. Page Up and Page Down go from step to step.
function coursePlot(series, scale, readout) {
  const { points } = series;
  const places = new Map(points.map((point, i) => [point.tag, i]));
  const jumps = new Map(jumpsOf(series).map((step) => [places.get(step.tag), step]));
  const cursor = element("i");
  let current;
  function select(wanted) {
    current = Math.min(Math.max(wanted, 0), points.length - 1);
    const [point, step] = [points[current], jumps.get(current)];
    readout.textContent = [`${shortTag(point.tag)}: ${showAmount(point.value, series.unit, series.simulated)}`,
      point.nr_runs > 1 && `median of ${point.nr_runs} runs`, step && `step ${showChange(step)}`, step && jumpNote(series, step)].filter(Boolean).join(", ");
    cursor.style = `left: ${scale.x(current)}%; top: ${scale.y(point.value)}%`;
    plot.setAttribute("aria-valuenow", current + 1);
    plot.setAttribute("aria-valuetext", readout.textContent);
  }
  function point(event) {
    const box = plot.getBoundingClientRect();
    select(Math.round(((event.clientX - box.left) / box.width) * (points.length - 1)));
  }
  function keydown(event) {
    const stops = [...jumps.keys()];
    const wanted = { ArrowLeft: current - 1, ArrowRight: current + 1, Home: 0, End: points.length,
      PageUp: stops.findLast((at) => at < current) ?? 0, PageDown: stops.find((at) => at > current) ?? points.length }[event.key];
    if (wanted === undefined) return;
    event.preventDefault();
    select(wanted);
  }
  const plot = element("div", { class: "plot", tabindex: 0, role: "slider", "aria-label": `${series.event} of ${series.benchmark}`,
    "aria-valuemin": 1, "aria-valuemax": points.length, pointermove: point, pointerdown: point, keydown }, courseShapes(series, scale, places), cursor);
  select(points.length);
  return plot;
}

function courseChart(series) {
  const { points, drift } = series;
  const scale = scaleOf(series);
  const readout = element("p", { class: "readout" });
  const facts = [series.basis, !series.exact && points.length > 1 && `noise ${series.noise_percent.toPrecision(2)}%`];
  return element("div", { class: "course" },
    element("p", null, element("b", null, series.event), element("span", { class: "dim" }, ` ${facts.filter(Boolean).join(", ")}`)),
    element("div", { class: "frame" },
      element("div", { class: "levels dim" }, [scale.top, (scale.top + scale.bottom) / 2, scale.bottom].map((value) => element("span", null, showAmount(value, series.unit)))),
      coursePlot(series, scale, readout), element("span"),
      element("div", { class: "axis" }, [...new Set([points[0], points.at(-1)])].map(({ tag }) => element("span", { title: tag }, shortTag(tag))))),
    readout,
    drift && element("p", { class: "unsure" }, `Drift of ${showChange(drift)} from ${shortTag(drift.from_tag)} to ${shortTag(drift.to_tag)}`));
}

function stepTable(trend, all) {
  const rows = all.flatMap((series) => jumpsOf(series).map((step) => ({ series, step })));
  const amount = (key) => ({ title: key, value: ({ step }) => step[key], show: ({ series, step }) => showAmount(step[key], series.unit, series.simulated) });
  return rows.length > 0 && sortableTable([{ ...keyColumn(trend.tag, ({ step }) => step.tag), show: ({ step }) => shortTag(step.tag) },
    keyColumn("event", ({ series }) => series.event),
    { title: "step", value: ({ step }) => step.change_percent ?? Infinity, show: ({ step }) => showChange(step), style: ({ step }) => (step.after > step.before ? "bad" : "good") },
    amount("before"), amount("after"), keyColumn("note", ({ series, step }) => jumpNote(series, step) || null)], rows);
}

// Steady events are drawn only when they are asked for: a long history has many.
function benchmarkTrend(trend, name, all) {
  const isShown = (series) => series.leading || series.drift || jumpsOf(series).length > 0;
  const charts = (some) => element("div", { class: "courses" }, some.map(courseChart));
  const steady = all.filter((series) => !isShown(series));
  const rest = element("details", { class: "more", toggle: () => rest.children.length === 1 && rest.append(charts(steady)) },
    element("summary", { class: "dim" }, `No step or drift found: ${steady.map((series) => series.event).join(", ")}`));
  return section(name, charts(all.filter(isShown)), stepTable(trend, all), steady.length > 0 && rest);
}

function trendBody(trend) {
  const benchmarks = new Map(trend.series.map((series) => [series.benchmark, []]));
  for (const series of trend.series) benchmarks.get(series.benchmark).push(series);
  return element("div", { class: "trend" },
    element("p", { class: "dim" }, `By ${trend.tag}, oldest first. Dashed lines are steps. Point at a chart to read it, or use the arrow keys; Page Up and Page Down go from step to step.`),
    trend.warnings.map((warning) => element("p", { class: "unsure" }, warning)),
    [...benchmarks].map(([name, all]) => benchmarkTrend(trend, name, all)));
}
