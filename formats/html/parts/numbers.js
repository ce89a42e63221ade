// Numbers as people read them. Amounts are spelled as in formats/units.c.
const WHOLE = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const MULTIPLES = new Map([
  ["ns", { step: 1000, names: ["ns", "µs", "ms", "s"] }],
  ["bytes", { step: 1024, names: ["B", "KiB", "MiB", "GiB"] }],
  ["hz", { step: 1000, names: ["Hz", "kHz", "MHz", "GHz"] }],
  ["count", { step: 1000, names: ["", "k", "M", "G", "T"] }],
]);

export function showWhole(number) {
  return WHOLE.format(Math.round(number) + 0);
}

// The multiple of a unit that suits an amount, such as ms; or null if the unit has none.
export function multipleFor(amount, unit) {
  const multiples = MULTIPLES.get(unit ?? "count");
  if (!multiples) return null;
  const { step, names } = multiples;
  let at = 0;
  while (at < names.length - 1 && Math.abs(amount) / step ** at >= step - 0.5) at++;
  return { size: step ** at, name: names[at] };
}

function showDigits(number, isWhole) {
  const size = Math.abs(number);
  if (size >= 99.95 || isWhole) return showWhole(number);
  return size < 0.01 ? number.toPrecision(1) : number.toFixed(size >= 9.995 ? 1 : 2);
}

export function showAmount(amount, unit, isExact) {
  if (amount == null) return "n/a";
  if (isExact) return showWhole(amount);
  if (unit === "percent") return `${amount.toFixed(1)}%`;
  const isCount = (unit ?? "count") === "count";
  if (isCount && Math.abs(amount) < 1e6)
    return Number.isInteger(amount) || Math.abs(amount) >= 10 ? showWhole(amount) : `${Number(amount.toPrecision(2))}`;
  const { size, name } = multipleFor(amount, unit) ?? { size: 1, name: unit };
  return `${showDigits(amount / size, size === 1 && Number.isInteger(amount))} ${name}`;
}

// A share of nothing is no number, and one that is not zero never reads as zero.
export function showShare(part, whole) {
  if (part == null || !(whole > 0)) return "";
  return part > 0 && part < 0.0005 * whole ? "<0.1%" : `${((100 * part) / whole).toFixed(1)}%`;
}

export function signed(number, text) {
  return number > 0 ? `+${text}` : text;
}

export function showPercentChange(change, base, isExact) {
  return signed(change, `${((100 * change) / base).toFixed(isExact ? 3 : 1)}%`);
}

export function pluralOf(noun) {
  return noun.endsWith("s") ? `${noun}es` : `${noun}s`;
}

export function numberOf(number, noun) {
  return `${showWhole(number)} ${number === 1 ? noun : pluralOf(noun)}`;
}

export function sumOf(items, value) {
  return items.reduce((sum, item) => sum + (value(item) ?? 0), 0);
}

export function largest(items, value) {
  return items.reduce((most, item) => Math.max(most, value(item) ?? -Infinity), -Infinity);
}

export function smallest(items, value) {
  return items.reduce((least, item) => Math.min(least, value(item) ?? Infinity), Infinity);
}

export function median(values) {
  const sorted = [...values].sort((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

// A Map from each key to its items, in the order in which the keys first come.
export function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (groups.has(key)) groups.get(key).push(item);
    else groups.set(key, [item]);
  }
  return groups;
}
