// How a thread's life divides into four times.
import { amountOf, markOf, showCount } from "../parts/counts.js";
import { element } from "../parts/dom.js";
import { showShare, sumOf } from "../parts/numbers.js";

// In the order of hints.life.
const LIFE_PARTS = ["busy", "in the kernel", "waiting for a CPU", "blocked"];

// Each part has its `event`, `meaning` and `amount`. Null if one is unknown, or there is no life to divide.
function lifeOf({ report, hints }, counters) {
  const parts = hints.life.map((position, i) => ({
    event: report.events[position],
    meaning: LIFE_PARTS[i],
    amount: amountOf(counters, report.events[position]),
  }));
  const whole = sumOf(parts, (part) => part.amount);
  return whole > 0 && parts.every((part) => part.amount != null) ? { parts, whole } : null;
}

// As kp_life_verdict() says it.
function mostly({ parts }) {
  const [user, system, queued, blocked] = parts.map((part) => part.amount);
  if (user + system >= Math.max(queued, blocked)) return LIFE_PARTS[user >= system ? 0 : 1];
  return LIFE_PARTS[queued >= blocked ? 2 : 3];
}

function lifeBar({ parts, whole }) {
  const text = parts.map(({ meaning, amount }) => `${showShare(amount, whole)} ${meaning}`).join(", ");
  return element(
    "span",
    { class: "life", role: "img", title: text, "aria-label": text },
    parts.map(({ amount }, i) => element("i", { class: `part-${i}`, style: `width: ${(100 * amount) / whole}%` })),
  );
}

function swatch(i) {
  return element("i", { class: `swatch part-${i}` });
}

export function lifeColumns(view) {
  const life = (row) => (row.isUnattributed ? null : lifeOf(view, row.counters));
  const known = (figure) => (row) => (life(row) ? figure(life(row)) : null);
  return [
    {
      title: "its life",
      value: known(({ parts, whole }) => (parts[0].amount + parts[1].amount) / whole),
      show: known(lifeBar),
      style: () => "wide",
      rank: 2,
    },
    { title: "mostly", value: known(mostly), isText: true, isKey: true, rank: 6 },
  ];
}

export function lifeLegend({ hints }) {
  return (
    hints.life.length > 0 &&
    element(
      "p",
      { class: "legend" },
      LIFE_PARTS.map((meaning, i) => element("span", null, swatch(i), meaning)),
    )
  );
}

// Null where the four times cannot be shown as one.
export function lifeCard(view, counters, remarkOn) {
  const life = lifeOf(view, counters);
  if (!life) return null;
  const isPartial = life.parts.some(({ event }) => markOf(counters[event.name]) === "≥");
  return element(
    "div",
    { class: "card lives" },
    element("span", { class: "dim" }, `Where the threads' time went${isPartial ? ", as far as it was seen" : ""}`),
    lifeBar(life),
    element(
      "div",
      { class: "parts" },
      life.parts.map(({ event, meaning, amount }, i) =>
        element(
          "div",
          null,
          element("span", null, swatch(i), meaning),
          element("strong", null, showCount(counters, event)),
          element("span", { class: "dim" }, `${showShare(amount, life.whole)} · ${event.name}`),
          remarkOn(event),
        ),
      ),
    ),
  );
}
