// The hottest functions.
import { markOf, showOf } from "../parts/counts.js";
import { choice, element, note, section } from "../parts/dom.js";
import { showShare, showWhole, sumOf } from "../parts/numbers.js";
import { chosenStacks, functionLabel, MARKS, OTHER_FUNCTIONS, profiledEvents, WAIT_EVENT } from "../parts/stacks.js";
import { sortableTable, textColumn } from "../parts/table.js";
import { change, following, onChange, scopeOf } from "../parts/view.js";

const FIRST_FUNCTIONS = 8;
const MOST_CALLERS = 4;

// A sample's stack ends in the function. A simulated one is its module, then the function if that has a name,
// then its inlined calls, which count as its own: see core/report/functions.c.
function functionsOf(stacks, isSimulated) {
  const functions = new Map();
  for (const stack of stacks) {
    const { value } = stack;
    const names = isSimulated ? stack.names.slice(0, 2) : stack.names;
    const moduleFrame = isSimulated && names[0] !== OTHER_FUNCTIONS ? names[0] : null;
    for (let at = isSimulated ? names.length - 1 : 0; at < names.length; at++) {
      const key = moduleFrame ? `${moduleFrame}\n${names[at]}` : names[at];
      if (!functions.has(key))
        functions.set(key, { name: names[at], moduleFrame, self: 0, total: 0, samples: 0, callers: new Map() });
      const own = functions.get(key);
      const isInnermost = at === names.length - 1;
      own.self += isInnermost ? value : 0;
      own.samples += isInnermost ? stack.samples : 0;
      // Recursion counts once.
      if (own.latest === stack) continue;
      own.latest = stack;
      own.total += value;
      if (at > 0 && !isSimulated) own.callers.set(names[at - 1], (own.callers.get(names[at - 1]) ?? 0) + value);
    }
  }
  return [...functions.values()]
    .filter((own) => own.self > 0 || !MARKS.has(own.name))
    .sort((a, b) => b.total - a.total);
}

function callersOf({ callers }) {
  if (!callers?.size) return null;
  const names = [...callers].sort((a, b) => b[1] - a[1]).map(([name]) => name);
  return (
    (names.length > 1 ? `${names.length}: ` : "") +
    names.slice(0, MOST_CALLERS).join(", ") +
    (names.length > MOST_CALLERS ? ", …" : "")
  );
}

export function nothingIn(view) {
  const event = view.report.events[view.event];
  const what = event.status === "sampled" ? `no samples of ${event.name}` : `no ${event.name}`;
  return `${view.chosen?.threads ? view.chosen.label : "This report"} has ${what}.`;
}

function functionTable(view) {
  const event = view.report.events[view.event];
  const isSimulated = event.source === "simulated";
  const stacks = chosenStacks(view, view.event);
  if (!stacks.length) return note(nothingIn(view));
  const whole = sumOf(stacks, (stack) => stack.value);
  const mark = markOf(view.report.totals[event.name]);
  const share = (key, rank) => ({
    title: key,
    value: (row) => row[key],
    show: (row) => showShare(row[key], whole),
    whole,
    rank,
  });
  const self = share("self", 0);
  const columns = [
    textColumn("function", (row) => functionLabel(row.name, row.moduleFrame?.slice(1, -1))),
    textColumn("module", (row) => row.moduleFrame?.slice(1, -1), { style: () => "dim", rank: 3 }),
    self,
    share("total", isSimulated ? 4 : 1),
    { title: event.name, value: (row) => row.self, show: (row) => mark + showOf(event, row.self), rank: 2 },
    {
      title: event.name === WAIT_EVENT ? "waits" : "samples",
      value: (row) => (isSimulated ? null : row.samples),
      show: (row) => showWhole(row.samples),
    },
    {
      title: "called by",
      value: (row) => row.callers?.size || null,
      show: callersOf,
      isText: true,
      style: () => "dim",
      rank: 6,
    },
  ];
  const table = sortableTable({
    columns,
    rows: functionsOf(stacks, isSimulated),
    noun: "function",
    sort: self,
    page: FIRST_FUNCTIONS,
    sum: (rows) => ({
      name: `Sum of ${showWhole(rows.length)}`,
      self: sumOf(rows, (row) => row.self),
      samples: sumOf(rows, (row) => row.samples),
    }),
    choose: (row) => change(view, { sought: row }),
    isChosen: (row) => row.name === view.sought?.name && row.moduleFrame === view.sought.moduleFrame,
  });
  const meaning = isSimulated
    ? "The simulator keeps no callers, so a function's total is its self."
    : "Self is what a function did itself, and total includes what it called.";
  return [table, note(`${meaning} Choose one to find it in the flame graph.`)];
}

export function eventChoice(view) {
  const options = profiledEvents(view).map((position) => [position, view.report.events[position].name]);
  const label = choice("Event", options, view.event, (event) => change(view, { event }));
  onChange(view, ["event"], () => {
    label.lastChild.selectedIndex = options.findIndex(([position]) => position === view.event);
  });
  return label;
}

// With only waits, their own table says more.
export function functionsView(view) {
  if (profiledEvents(view).every((position) => view.report.events[position].name === WAIT_EVENT)) return null;
  const body = following(view, ["chosen", "event"], () => [scopeOf(view), functionTable(view)]);
  onChange(view, ["sought"], () => body.querySelector(".table")?.markChosen());
  return section("Hottest functions", element("div", { class: "controls beside" }, eventChoice(view)), body);
}
