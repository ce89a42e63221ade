// One report, and what the reader has chosen in it. Its sections follow those choices.
import { element, fill } from "./dom.js";
import { shortLabels } from "./labels.js";

// `chosen` is null, or has a `label`, a `row` with its counters, and either `threads` or a `cpu`.
// `event` is the position of the event whose stacks are shown, and `sought` a function to find in them.
export function makeView({ report, hints }, by) {
  shortLabels(hints.labels).forEach((label, i) => {
    Object.assign(report.threads[i], { label, wholeLabel: hints.labels[i] });
  });
  return { report, hints, by, chosen: null, event: hints.profiled, sought: null, followers: [] };
}

export function change(view, changes) {
  Object.assign(view, changes);
  for (const { keys, follow } of view.followers) if (keys.some((key) => key in changes)) follow();
}

export function onChange(view, keys, follow) {
  view.followers.push({ keys, follow });
}

// An element whose content is made again at each change.
export function following(view, keys, make) {
  const node = element("div", null, make());
  onChange(view, keys, () => fill(node, make()));
  return node;
}

// Choosing the same row again shows everything.
export function toggleChoice(view, chosen) {
  change(view, { chosen: view.chosen?.row === chosen.row ? null : chosen });
}

export function threadLabel(row) {
  return row.tid == null ? row.label : `${row.label} ${row.tid}`;
}

export function threadChoice(row) {
  return { label: threadLabel(row), row, threads: [row] };
}

export function chosenThreads(view) {
  return view.chosen?.threads ?? view.report.threads;
}

// For a heading that the choice of threads narrows.
export function scopeOf(view) {
  return view.chosen?.threads && element("p", { class: "scope" }, `Only ${view.chosen.label}`);
}
