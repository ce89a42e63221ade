// Counts that may be scaled, partial, estimated or unknown.
import { showAmount, sumOf } from "./numbers.js";

// Unknown is null, and an event that does not apply is undefined.
export function amountOf(counters, event) {
  const value = counters?.[event.name]?.value;
  return value == null ? value : value * (event.scale ?? 1);
}

export function isScaled(count) {
  return count?.value != null && count.running_ns < count.enabled_ns;
}

export function markOf(count) {
  if (count?.partial) return "≥";
  return count?.estimated ? "~" : "";
}

export function showOf(event, amount) {
  return showAmount(amount, event.unit, event.source === "simulated");
}

export function showCount(counters, event) {
  const amount = amountOf(counters, event);
  return amount === undefined ? "" : markOf(counters[event.name]) + showOf(event, amount);
}

// An unknown term makes a sum partial.
export function sumCounters(events, rows) {
  const counters = {};
  for (const { name } of events) {
    const terms = rows.map((row) => row.counters[name]).filter(Boolean);
    if (!terms.length) continue;
    const isKnown = terms.some((term) => term.value != null);
    const field = (key) => sumOf(terms, (term) => term[key]);
    counters[name] = isKnown
      ? {
          value: field("value"),
          estimated: field("estimated"),
          enabled_ns: field("enabled_ns"),
          running_ns: field("running_ns"),
          partial: terms.some((term) => term.partial || term.value == null),
        }
      : terms[0];
  }
  return counters;
}

// A top-down share. Each term is an event's position, and its weights above and below the line.
function topDownShare(events, terms, counters) {
  let above = 0;
  let below = 0;
  for (const [position, up, down] of terms) {
    const count = counters[events[position].name];
    if (count?.value == null || count.partial) return undefined;
    above += up * count.value;
    below += down * count.value;
  }
  return below > 0 ? Math.min(Math.max((100 * above) / below, 0), 100) : undefined;
}

// The figure that follows from an event, such as IPC; or undefined.
export function ratioOf({ report, hints }, position, counters, elapsed) {
  const ratio = hints.ratios[position];
  if (!ratio) return undefined;
  if (ratio.terms.length) return topDownShare(report.events, ratio.terms, counters);
  const above = counters[report.events[position].name];
  const below = ratio.divisor === null ? { value: elapsed } : counters[report.events[ratio.divisor].name];
  if (above?.value == null || !below?.value || above.partial || below.partial) return undefined;
  return (above.value * ratio.factor) / below.value;
}

export function showRatio(ratio, value) {
  return value === undefined ? "" : value.toFixed(2) + (ratio.percent ? "%" : "");
}
