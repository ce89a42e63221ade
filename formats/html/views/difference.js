// The flame graph of what changed between a comparison's two runs.
import { choice, element, note, section } from "../parts/dom.js";
import { colourByName, flameGraph } from "../parts/flame.js";
import { showAmount, showPercentChange, showShare, signed, sumOf } from "../parts/numbers.js";
import { OTHER_FUNCTIONS } from "../parts/stacks.js";

const WIDTHS = [
  [({ base, changed }) => Math.max(base, changed), "the larger side"],
  [({ base, changed }) => Math.abs(changed - base), "only the change"],
];

function pairsOf(names, { stacks, totals }) {
  const pairs = stacks.map(([frames, base, changed]) => ({ names: frames.map((at) => names[at]), base, changed }));
  const rest = (key, total) => Math.max(total - sumOf(pairs, (pair) => pair[key]), 0);
  return [...pairs, { names: [OTHER_FUNCTIONS], base: rest("base", totals[0]), changed: rest("changed", totals[1]) }];
}

function sidesOfNode({ stacks }) {
  const [base, changed] = [sumOf(stacks, (stack) => stack.base), sumOf(stacks, (stack) => stack.changed)];
  return { base, changed, difference: changed - base };
}

function describeChange({ unit, simulated, trimmed }, node) {
  const { base, changed, difference } = sidesOfNode(node);
  const show = (amount) => showAmount(amount, unit, simulated);
  // A baseline keeps only its largest functions.
  const level = (amount, side) => (amount === 0 && trimmed[side] > 0 ? `≤${show(trimmed[side])}` : show(amount));
  if (difference === 0) return `${show(base)} on both sides`;
  if ((base === 0 && trimmed[0] > 0) || (changed === 0 && trimmed[1] > 0))
    return `${level(base, 0)} → ${level(changed, 1)}`;
  const relative = base === 0 ? "new" : changed === 0 ? "gone" : showPercentChange(difference, base, simulated);
  return `${show(base)} → ${show(changed)}: ${signed(difference, show(difference))} (${relative})`;
}

// The more of all change that a frame has, the stronger its colour.
function colourByChange(node, allChange) {
  const { difference } = sidesOfNode(node);
  if (difference === 0) return "--hue: 220; --colour: 0.08";
  return `--hue: ${difference > 0 ? 2 : 212}; --colour: ${(0.15 + 1.1 * Math.sqrt(Math.abs(difference) / allChange)).toFixed(2)}`;
}

function differenceSource(pairs, profile, widthOf) {
  const allChange = Math.max(
    sumOf(pairs, ({ base, changed }) => Math.max(changed - base, 0)),
    sumOf(pairs, ({ base, changed }) => Math.max(base - changed, 0)),
  );
  const swatch = (hue, text) =>
    element("span", null, element("i", { class: "swatch flame-like", style: `--hue: ${hue}` }), text);
  return {
    // What did not change still counts in its callers' figures, though it has no width.
    stacks: pairs.map((pair) => ({ ...pair, value: widthOf(pair) })),
    describe: (node) => describeChange(profile, node),
    colourOf: (node) => colourByChange(node, allChange),
    ifEmpty: `No function changed in ${profile.event}.`,
    notes: [
      element("p", { class: "legend" }, swatch(2, "more in the new run"), swatch(212, "less")),
      !profile.simulated && note("This is one run of each side, and samples vary: a small change may be chance."),
    ],
  };
}

function newSideSource(pairs, { event, unit, simulated }) {
  return {
    stacks: pairs.map((pair) => ({ names: pair.names, value: pair.changed })),
    colourOf: colourByName,
    ifEmpty: `No function has any ${event}.`,
    describe: (node, root) => `${showShare(node.value, root.value)}, ${showAmount(node.value, unit, simulated)}`,
  };
}

// Gives the `node`, and find(function, event) if there is a graph.
export function differenceView({ profiles, deciding_event: deciding, nr_runs: nrRuns }) {
  if (!profiles?.events.length) return {};
  const hasBase = nrRuns[0] > 0;
  const state = {
    profile: profiles.events.find(({ event }) => event === deciding) ?? profiles.events[0],
    widthOf: WIDTHS[0][0],
  };
  const events = choice(
    "Event",
    profiles.events.map((profile) => [profile, profile.event]),
    state.profile,
    (profile) => draw({ profile }),
  );
  const flame = flameGraph([
    events,
    hasBase && choice("Widths", WIDTHS, state.widthOf, (widthOf) => draw({ widthOf })),
  ]);
  function draw(changes) {
    const { profile, widthOf } = Object.assign(state, changes);
    const pairs = pairsOf(profiles.names, profile);
    events.lastChild.selectedIndex = profiles.events.indexOf(profile);
    flame.show(hasBase ? differenceSource(pairs, profile, widthOf) : newSideSource(pairs, profile));
  }
  function find(sought, event) {
    draw({ profile: profiles.events.find((profile) => profile.event === event) ?? state.profile });
    flame.find(sought);
  }
  draw({});
  return { node: section(hasBase ? "Flame graph of the difference" : "Flame graph", flame.node), find };
}
