// Axes: round values, and labels with as many digits as it takes to tell them apart.
import { multipleFor } from "./numbers.js";

const SMALLEST_WITH_MULTIPLE = 10000;

function multipleOfAxis(top, unit) {
  if (unit === "percent") return { size: 1, name: "%" };
  const isSmallCount = (unit ?? "count") === "count" && top < SMALLEST_WITH_MULTIPLE;
  const { size, name } = isSmallCount ? { size: 1, name: "" } : (multipleFor(top, unit) ?? { size: 1, name: unit });
  return { size, name: name && ` ${name}` };
}

// Gives a function that shows values up to `top`, down to differences of `resolution`.
export function labeller(top, resolution, unit) {
  const { size, name } = multipleOfAxis(top, unit);
  const decimals = Math.min(Math.max(Math.ceil(-Math.log10(resolution / size) - 1e-9), 0), 9);
  const format = new Intl.NumberFormat("en-US", { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
  return (value) => format.format(value / size) + name;
}

function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least * (1 - 1e-9));
}

// An axis has `place(value)`, from 0 to 1, and `ticks`. With `rounds`, it grows to end at a tick.
export function axisBetween(low, high, { unit, suffix = "", steps = 4, leastStep = 0, rounds = false }) {
  const top = Math.max(Math.abs(low), Math.abs(high));
  const { size } = multipleOfAxis(top, unit);
  const step = size * roundStep(Math.max((high - low) / steps || 1, leastStep) / size);
  const end = rounds || high === low ? Math.max(Math.ceil(high / step - 1e-9) * step, low + step) : high;
  const place = (value) => (value - low) / (end - low);
  const label = labeller(top, step, unit);
  const first = Math.ceil(low / step - 1e-9);
  const values = Array.from({ length: Math.floor(end / step + 1e-9) - first + 1 }, (_, i) => (first + i) * step + 0);
  return {
    place,
    at: (part) => low + part * (end - low),
    ticks: values.map((value) => ({ at: place(value), text: value ? label(value) + suffix : "0" })),
  };
}

// Times count from the run's start. A recording's clock has no such zero, so there they count from its first row.
export function originOf(report) {
  const firsts = [report.threads, report.intervals ?? [], report.contexts ?? []].flat();
  return report.clock ? firsts.reduce((least, row) => Math.min(least, row.start_ns ?? Infinity), Infinity) : 0;
}
