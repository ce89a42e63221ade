"use strict";

// Children are nodes or text, and never markup: names in a report are anybody's.
function element(tag, attributes, ...children) {
  const isShape = tag === "svg" || tag === "path";
  const node = isShape ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value != null) node.setAttribute(name, value);
  }
  for (const child of children.flat()) if (child != null && child !== false) node.append(child);
  return node;
}

function section(title, ...children) {
  return element("section", { "aria-label": title }, element("h2", null, title), ...children);
}

const grouped = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

function inSteps(amount, step, names) {
  let at = 0;
  for (; at < names.length - 1 && Math.abs(amount) >= step - 0.5; at++) amount /= step;
  return `${Math.abs(amount) >= 1000 ? grouped.format(amount) : Number(amount.toPrecision(3))} ${names[at]}`;
}

function showAmount(amount, unit, isExact) {
  if (amount == null) return "n/a";
  if (isExact) return grouped.format(amount);
  if (unit === "ns") return inSteps(amount, 1000, ["ns", "µs", "ms", "s"]);
  if (unit === "bytes") return inSteps(amount, 1024, ["B", "KiB", "MiB", "GiB"]);
  if (unit && unit !== "count") return `${amount.toFixed(2)} ${unit}`;
  return Math.abs(amount) < 1e6 ? grouped.format(amount) : inSteps(amount / 1000, 1000, ["k", "M", "G", "T"]);
}

function percent(share, decimals = 1) {
  return `${(100 * share).toFixed(decimals)}%`;
}

// Unknown is null, and an event that does not apply is undefined.
function valueOf(counters, event) {
  const value = counters?.[event.name]?.value;
  return value == null ? value : value * (event.scale ?? 1);
}

function showCount(counters, event) {
  const count = counters?.[event.name];
  if (count?.value === undefined) return "";
  const running = count.value != null && count.running_ns < count.enabled_ns ? ` (${Math.floor((100 * count.running_ns) / count.enabled_ns)}%)` : "";
  return (count.partial ? "≥" : count.estimated ? "~" : "") + showAmount(valueOf(counters, event), event.unit, event.source === "simulated") + running;
}

// A top-down share. Each term is an event's position, and its weights above and below the line.
function shareOf(side, terms, counters) {
  let above = 0, below = 0;
  for (const [position, up, down] of terms) {
    const count = counters[side.report.events[position].name];
    if (count?.value == null || count.partial) return undefined;
    above += up * count.value;
    below += down * count.value;
  }
  return below > 0 ? Math.min(Math.max((100 * above) / below, 0), 100) : undefined;
}

function ratioOf(side, position, counters, elapsed) {
  const ratio = side.hints.ratios[position];
  if (!ratio) return undefined;
  if (ratio.terms.length) return shareOf(side, ratio.terms, counters);
  const above = counters[side.report.events[position].name];
  const below = ratio.divisor < 0 ? { value: elapsed } : counters[side.report.events[ratio.divisor].name];
  if (above?.value == null || !below?.value || above.partial || below.partial) return undefined;
  return (above.value * ratio.factor) / below.value;
}

function showRatio(ratio, value) {
  return value === undefined ? "" : value.toFixed(2) + (ratio.percent ? "%" : "");
}

function threadLabel(row) {
  return `${row.name ?? "(unnamed)"}${row.tid == null ? "" : ` ${row.tid}`}`;
}

function largest(items, value) {
  return items.reduce((most, item) => Math.max(most, value(item) ?? -Infinity), -Infinity);
}
