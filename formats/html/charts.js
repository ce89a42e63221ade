// Lifetimes, the GPU's timeline, and counters over time.
const MOST_LANES = 200;
const MOST_SPANS = 1000;
const MOST_POINTS = 400;

function rangeOf(rows) {
  const start = -largest(rows, (row) => -row.start_ns);
  return { start, length: Math.max(largest(rows, (row) => row.end_ns) - start, 1) };
}

function axis(range, origin) {
  return element("div", { class: "axis" }, [0, 0.5, 1].map((part) => element("span", null, showAmount(range.start - origin + part * range.length, "ns"))));
}

function lane(label, rows, range, strength) {
  const place = (ns) => `${(100 * ns) / range.length}%`;
  const step = Math.ceil(rows.length / MOST_SPANS);
  const spans = rows.filter((_, i) => i % step === 0).map((row) => element("i", {
    title: `${label}: ${showAmount(row.end_ns - row.start_ns, "ns")}`,
    style: `left: ${place(row.start_ns - range.start)}; width: ${place(row.end_ns - row.start_ns)}; opacity: ${strength(row)}`,
  }));
  return element("div", { class: "lane" }, element("span", { title: label }, label), element("div", { class: "track" }, spans));
}

function laneBlock(lanes, range, origin) {
  return [element("div", { class: "lanes", tabindex: lanes.length > 18 ? 0 : null }, lanes), element("div", { class: "lane" }, element("span"), axis(range, origin))];
}

function timeline({ report, hints }) {
  const lead = report.events[hints.lead];
  const weight = (row) => (lead && valueOf(row.counters, lead)) || 0;
  const timed = report.threads.filter((row) => row.start_ns != null && row.end_ns != null);
  const threads = [...timed].sort((a, b) => weight(b) - weight(a)).slice(0, MOST_LANES).sort((a, b) => a.start_ns - b.start_ns);
  const contexts = report.contexts ?? [];
  if (!threads.length && !contexts.length) return null;

  const rate = (row) => weight(row) / Math.max(row.end_ns - row.start_ns, 1);
  const busiest = largest(threads, rate) || 1;
  const [cpu, gpu, both] = [rangeOf(threads), rangeOf(contexts), rangeOf([...threads, ...contexts])];
  // A GPU recording from another time gets an axis of its own.
  const sharesAxis = !threads.length || !contexts.length || both.length < 10 * (cpu.length + gpu.length);
  const byId = new Map(contexts.map((row) => [row.id, []]));
  for (const row of contexts) byId.get(row.id).push(row);
  const cpuLanes = threads.map((row) => lane(threadLabel(row), [row], sharesAxis ? both : cpu, () => 0.25 + (0.75 * rate(row)) / busiest));
  const gpuLanes = [...byId].slice(0, MOST_LANES).map(([id, rows]) =>
    lane(id == null ? "GPU idle" : `GPU context 0x${id.toString(16)}`, rows, sharesAxis ? both : gpu, () => (id == null ? 0.25 : 1)));
  return section(contexts.length ? "Timeline" : "Thread lifetimes",
    sharesAxis ? laneBlock([...gpuLanes, ...cpuLanes], both, both.start) : [...laneBlock(cpuLanes, cpu, cpu.start), ...laneBlock(gpuLanes, gpu, gpu.start)],
    threads.length > 0 && element("p", { class: "dim" }, "A stronger colour is a busier thread.", timed.length > MOST_LANES && ` These are the ${MOST_LANES} that did the most.`));
}

// Neighbouring intervals are joined until few enough are left to draw.
function ratesOf(intervals, event) {
  const step = Math.ceil(intervals.length / MOST_POINTS);
  const points = [];
  for (let i = 0; i < intervals.length; i += step) {
    const known = intervals.slice(i, i + step).filter((row) => valueOf(row.counters, event) != null && row.end_ns > row.start_ns);
    const total = (value) => known.reduce((sum, row) => sum + value(row), 0);
    if (known.length) points.push({ start: known[0].start_ns, end: known.at(-1).end_ns,
      rate: (1e9 * total((row) => valueOf(row.counters, event))) / total((row) => row.end_ns - row.start_ns) });
  }
  return points;
}

function chart(intervals, event) {
  const points = ratesOf(intervals, event);
  if (!points.length) return null;
  const range = rangeOf(intervals);
  const peak = largest(points, (point) => point.rate);
  const x = (ns) => ((1000 * (ns - range.start)) / range.length).toFixed(1);
  const outline = points.map((point, i) => `${points[i - 1]?.end === point.start ? "" : `${i ? "V100" : ""}M${x(point.start)} 100`}V${(100 - (96 * point.rate) / (peak || 1)).toFixed(1)}H${x(point.end)}`);
  const caption = `peak ${showAmount(peak, event.unit)}/s`;
  return element("div", null, element("b", null, event.name), element("span", { class: "dim" }, ` ${caption}`),
    element("svg", { viewBox: "0 0 1000 100", preserveAspectRatio: "none", role: "img", "aria-label": `${event.name} over time, ${caption}` },
      element("path", { d: `${outline.join("")}V100` })),
    axis(range, range.start));
}

function overTime({ report }) {
  if (!report.intervals?.length) return null;
  return section("Counters over time", element("div", { class: "charts" }, report.events.map((event) => chart(report.intervals, event))));
}
