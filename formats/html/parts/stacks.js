// The stacks of the chosen threads.
import { sumOf } from "./numbers.js";
import { chosenThreads } from "./view.js";

export const WAIT_EVENT = "off-cpu-time";
export const OTHER_FUNCTIONS = "(other functions)";
// Frames that stand for no code.
export const MARKS = new Set(["[truncated]", "[lost]", "[kernel]", "[unknown]", OTHER_FUNCTIONS]);

// Code without a symbol goes by its module's frame.
export function functionLabel(name, module) {
  return name === `[${module}]` ? `(no symbol) in ${module}` : name;
}

// The positions of the events that have stacks.
export function profiledEvents({ report }) {
  const positions = new Set();
  for (const row of report.threads) for (const weight of row.profile ?? []) positions.add(weight.event);
  return [...positions].sort((a, b) => a - b);
}

export function weightOf(row, position) {
  return sumOf(row.profile ?? [], (weight) => (weight.event === position ? weight.value : 0));
}

// Each has `names`, outermost first, a `value` and `samples`. One more holds what a baseline left out.
export function chosenStacks(view, position) {
  const event = view.report.events[position];
  const scale = event.scale ?? 1;
  const stacks = new Map();
  let rest = 0;
  for (const row of chosenThreads(view)) {
    for (const { stack: id, event: own, value, samples } of row.profile ?? []) {
      if (own !== position) continue;
      if (!stacks.has(id)) stacks.set(id, { id, names: view.report.stacks[id], value: 0, samples: 0 });
      stacks.get(id).value += value * scale;
      stacks.get(id).samples += samples;
    }
    rest += Math.max((row.counters[event.name]?.value ?? 0) - weightOf(row, position), 0) * scale;
  }
  return [...stacks.values(), { names: [OTHER_FUNCTIONS], value: rest, samples: 0 }].filter((stack) => stack.value > 0);
}
