// The flame graph of a report.
import { showOf } from "../parts/counts.js";
import { choice, note, section } from "../parts/dom.js";
import { colourByName, flameGraph } from "../parts/flame.js";
import { numberOf, showShare, sumOf } from "../parts/numbers.js";
import { chosenStacks, OTHER_FUNCTIONS, profiledEvents, WAIT_EVENT, weightOf } from "../parts/stacks.js";
import { change, following, onChange, threadChoice, threadLabel } from "../parts/view.js";
import { eventChoice, nothingIn } from "./functions.js";

const MOST_LISTED_THREADS = 200;

function threadOptions(view) {
  const weighed = view.report.threads
    .map((row) => ({ row, weight: weightOf(row, view.event) }))
    .sort((a, b) => b.weight - a.weight);
  const whole = sumOf(weighed, ({ weight }) => weight);
  const options = weighed
    .slice(0, MOST_LISTED_THREADS)
    .map(({ row, weight }) => [row, `${threadLabel(row)} · ${showShare(weight, whole)}`]);
  const nrMore = weighed.length - options.length;
  if (nrMore > 0) options.push([undefined, `${numberOf(nrMore, "more thread")} did less: choose them under Threads`]);
  return [[null, "All threads"], ...options];
}

function threadList(view) {
  const options = threadOptions(view);
  const current = view.chosen?.threads ? view.chosen.row : null;
  if (!options.some(([row]) => row === current)) options.splice(1, 0, [current, view.chosen.label]);
  return choice("Thread", view.report.threads.length > 1 ? options : [], current, (row) => {
    const list = document.activeElement.closest("label")?.parentElement;
    change(view, { chosen: row && threadChoice(row) });
    list?.querySelector("select")?.focus();
  });
}

function flameNotes(view, stacks) {
  const event = view.report.events[view.event];
  const whole = sumOf(stacks, (stack) => stack.value);
  const share = (mark) => sumOf(stacks, (stack) => (stack.names.includes(mark) ? stack.value : 0));
  const marked = (mark, meaning) =>
    share(mark) > 0 && note(`${showShare(share(mark), whole)} is under ${mark}: ${meaning}`);
  return [
    event.name === WAIT_EVENT &&
      note("Widths are the time that threads were blocked. The kernel's frames begin at [kernel]."),
    marked(
      "[truncated]",
      "the outer callers of those stacks are not known, so their totals are too low. A larger --stack-size may help.",
    ),
    marked("[lost]", "the kernel dropped those stacks."),
    marked(OTHER_FUNCTIONS, "the report does not name those functions."),
  ];
}

export function flameView(view) {
  if (!profiledEvents(view).length) return null;
  let isInverted = false;
  const orders = view.report.host?.simulator
    ? []
    : [
        [false, "outermost calls"],
        [true, "innermost calls"],
      ];
  const order = choice("From", orders, false, (value) => {
    isInverted = value;
    draw();
  });
  const flame = flameGraph(
    [following(view, ["chosen", "event"], () => threadList(view)), eventChoice(view), order],
    () => change(view, { sought: null }),
  );
  function draw() {
    const event = view.report.events[view.event];
    const stacks = chosenStacks(view, view.event);
    flame.show({
      stacks: isInverted ? stacks.map((stack) => ({ ...stack, names: [...stack.names].reverse() })) : stacks,
      describe: (node, root) => `${showShare(node.value, root.value)}, ${showOf(event, node.value)}`,
      colourOf: colourByName,
      ifEmpty: nothingIn(view),
      notes: flameNotes(view, stacks),
    });
  }
  draw();
  onChange(view, ["chosen", "event"], draw);
  onChange(view, ["sought"], () => view.sought && flame.find(view.sought));
  return section("Flame graph", flame.node);
}
