// Where threads were blocked.
import { timeColumn } from "../parts/columns.js";
import { note, section } from "../parts/dom.js";
import { groupBy, showShare, showWhole, sumOf } from "../parts/numbers.js";
import { chosenStacks, profiledEvents, WAIT_EVENT } from "../parts/stacks.js";
import { sortableTable, textColumn } from "../parts/table.js";
import { change, following, scopeOf } from "../parts/view.js";

const FIRST_PLACES = 8;

function sumOfWaits(calls, parts) {
  return { calls, value: sumOf(parts, (part) => part.value), samples: sumOf(parts, (part) => part.samples) };
}

// The heaviest stack of a place names the kernel's function.
function placesOf(view, stacks) {
  const placeOf = (stack) => view.hints.waits[stack.id] ?? { calls: stack.names[0], innermost: stack.names[0] };
  const heaviestFirst = [...stacks].sort((a, b) => b.value - a.value);
  return [...groupBy(heaviestFirst, (stack) => placeOf(stack).calls)].map(([calls, own]) => ({
    ...placeOf(own[0]),
    ...sumOfWaits(calls, own),
  }));
}

function waitTable(view, position) {
  const stacks = chosenStacks(view, position);
  if (!stacks.length) return note("No wait was seen.");
  const whole = sumOf(stacks, (stack) => stack.value);
  const time = timeColumn("off CPU", (row) => row.value, { rank: 0 });
  const columns = [
    textColumn("blocked in", (row) => row.calls),
    { title: "share", value: (row) => row.value, show: (row) => showShare(row.value, whole), whole, rank: 1 },
    time,
    { title: "waits", value: (row) => row.samples, show: (row) => showWhole(row.samples) },
    textColumn("in the kernel", (row) => row.channel, { style: () => "dim", rank: 6 }),
  ];
  return sortableTable({
    columns,
    rows: placesOf(view, stacks),
    noun: "place",
    sort: time,
    page: FIRST_PLACES,
    sum: (rows) => sumOfWaits(`Sum of ${showWhole(rows.length)}`, rows),
    choose: (row) => change(view, { event: position, sought: { name: row.innermost } }),
  });
}

export function waitsView(view) {
  const position = profiledEvents(view).find((at) => view.report.events[at].name === WAIT_EVENT);
  return (
    position !== undefined &&
    section(
      "Waits",
      following(view, ["chosen"], () => [scopeOf(view), waitTable(view, position)]),
    )
  );
}
