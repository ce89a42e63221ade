// A card for each total, or for each count of what was chosen.
import { amountOf, isScaled, markOf, ratioOf, showCount, showOf, showRatio } from "../parts/counts.js";
import { element, firstFew } from "../parts/dom.js";
import { largest, median, numberOf, showShare, showWhole, smallest } from "../parts/numbers.js";
import { following } from "../parts/view.js";
import { lifeCard } from "./life.js";

const MOST_CARDS = 12;

function remarksOn(event, count) {
  const source = count.source ?? event.source;
  // All system calls are made in user space, and accounts have no scope.
  const hasScope = event.scope && event.scope !== "user+kernel" && event.name !== "syscalls" && source !== "accounting";
  return [
    count.samples > 0 && numberOf(count.samples, event.name === "off-cpu-time" ? "wait" : "sample"),
    isScaled(count) && `scaled: ran ${Math.floor((1000 * count.running_ns) / count.enabled_ns) / 10}%`,
    count.estimated > 0 && `${showShare(count.estimated, count.value)} estimated`,
    count.partial && "partial",
    hasScope && (event.scope === "mixed" ? "mixed scopes" : `${event.scope} only`),
    ["accounting", "simulated", "mixed"].includes(source) && source,
    count.value === null && (count.reason ?? event.reason),
  ];
}

function allRuns(view, event) {
  const values = view.hints.repeats[event.name];
  if (view.chosen || !Array.isArray(values)) return null;
  const [middle, low, high] = [median(values), smallest(values, Number), largest(values, Number)].map((value) =>
    element("span", null, showOf(event, value)),
  );
  return element(
    "span",
    { class: "runs" },
    `${numberOf(values.length, "run")}: `,
    low.textContent === high.textContent ? ["all ", low] : ["median ", middle, ", from ", low, " to ", high],
  );
}

export function card(title, value, ...more) {
  return element(
    "div",
    { class: "card" },
    element("span", { class: "dim" }, title),
    element("b", { style: `--length: ${value.length}` }, value),
    more,
  );
}

// Of a count that the card rounds, unless it is an estimate anyway.
function allDigits(event, count, amount) {
  const isRounded = (event.unit ?? "count") === "count" && showOf(event, amount) !== showWhole(amount);
  return isRounded && Number.isInteger(amount) && !isScaled(count) && !markOf(count) && showWhole(amount);
}

function eventCard(view, counters, event) {
  const { report, hints, chosen } = view;
  const position = report.events.indexOf(event);
  const figure = ratioOf(view, position, counters, chosen ? undefined : report.process?.elapsed_ns);
  const amount = amountOf(counters, event);
  const share = chosen && showShare(amount, amountOf(report.totals, event));
  const remarks = [
    allDigits(event, counters[event.name], amount),
    share && `${share} of the total`,
    ...remarksOn(event, counters[event.name]),
  ];
  return card(
    event.name,
    showCount(counters, event),
    figure !== undefined &&
      element(
        "span",
        { class: "figure" },
        `${showRatio(hints.ratios[position], figure)} ${hints.ratios[position].label}`,
      ),
    element("span", { class: "dim" }, remarks.filter(Boolean).join(" · ")),
    allRuns(view, event),
  );
}

function cardsOf(view, most) {
  const { report, hints, chosen } = view;
  const counters = chosen?.row.counters ?? report.totals;
  const life = lifeCard(view, counters, (event) => allRuns(view, event));
  const isShown = (event, position) =>
    amountOf(report.totals, event) != null && counters[event.name] && !(life && hints.life.includes(position));
  return [
    chosen && element("p", { class: "scope" }, `Only ${chosen.label}`),
    firstFew("cards", report.events.filter(isShown), most, "counters", (event) => eventCard(view, counters, event)),
    life,
  ];
}

export function totalsView(view, most = MOST_CARDS) {
  return element(
    "div",
    { role: "group", "aria-label": "Counts", class: "totals" },
    following(view, ["chosen"], () => cardsOf(view, most)),
  );
}
