// A chart of a value that holds for spans of time. Every span is drawn, so no peak is averaged away.
import { element } from "./dom.js";
import { groupBy, largest, showAmount, smallest, sumOf } from "./numbers.js";
import { across, down, plot, shape } from "./plot.js";
import { axisBetween, labeller } from "./ticks.js";

function pieceOf(start, end, open, inGaps) {
  const known = open.filter((span) => span.value != null);
  if (!open.length) return { start, end, value: inGaps, mark: "", spans: open };
  const mark = known.length < open.length ? "≥" : (known.find((span) => span.mark)?.mark ?? "");
  return { start, end, value: known.length ? sumOf(known, (span) => span.value) : null, mark, spans: open };
}

// Cuts time at every start and end. Spans that overlap add up, as in formats/peaks.c.
function piecesOf(spans, inGaps) {
  const starts = groupBy(spans, (span) => span.start);
  const edges = [...new Set(spans.flatMap((span) => [span.start, span.end]))].sort((a, b) => a - b);
  let open = [];
  return edges.slice(0, -1).map((start, i) => {
    open = open.filter((span) => span.end > start).concat(starts.get(start) ?? []);
    return pieceOf(start, edges[i + 1], open, inGaps);
  });
}

function knownStretches(pieces) {
  const stretches = [];
  pieces.forEach((piece, i) => {
    if (piece.value == null) return;
    if (pieces[i - 1]?.value == null) stretches.push([]);
    stretches.at(-1).push(piece);
  });
  return stretches;
}

// Pieces that share a unit of the canvas become one stroke from their lowest to their highest.
function outlineOf(stretch, x, y) {
  const level = (value) => `V${down(y.place(value))}`;
  const columns = groupBy(stretch, (piece) => Math.round(across(x.place(piece.start))));
  const strokes = [...columns.values()].map((column) => {
    const extremes =
      column.length > 1
        ? level(smallest(column, (piece) => piece.value)) + level(largest(column, (piece) => piece.value))
        : "";
    return `${extremes}${level(column.at(-1).value)}H${across(x.place(column.at(-1).end))}`;
  });
  return `M${across(x.place(stretch[0].start))} ${down(y.place(stretch[0].value))}${strokes.join("")}`;
}

function shapesOf(pieces, x, y) {
  const stretches = knownStretches(pieces).map((stretch) => ({
    outline: outlineOf(stretch, x, y),
    left: across(x.place(stretch[0].start)),
    right: across(x.place(stretch.at(-1).end)),
  }));
  const all = (part) => stretches.map(part).join("");
  return {
    under: [
      shape(
        "known",
        all(({ left, right }) => `M${left} 0H${right}V${down(0)}H${left}Z`),
      ),
      shape(
        "area",
        all(({ outline, left }) => `${outline}V${down(y.place(0))}H${left}Z`),
      ),
    ],
    over: shape(
      "values",
      all(({ outline }) => outline),
    ),
  };
}

// The highest of the pieces between two times, so that the pointer finds a peak that is thinner than a pixel.
function highestBetween(pieces, from, to) {
  const first = pieces.findIndex((piece) => piece.end > from);
  let best = first < 0 ? pieces.length - 1 : first;
  for (let at = best; at < pieces.length && pieces[at].start < to; at++) {
    if ((pieces[at].value ?? -Infinity) > (pieces[best].value ?? -Infinity)) best = at;
  }
  return best;
}

// Spans have `start` and `end` in ns, a `value` or null, and maybe a `mark`. `inGaps` is the value between them.
// remarkOn(spans) adds to the readout.
export function stepChart({ title, remark, spans, unit, suffix = "", inGaps = null, remarkOn }) {
  const pieces = piecesOf(
    spans.filter((span) => span.end > span.start),
    inGaps,
  );
  const name = [element("b", null, title), remark && element("span", { class: "dim" }, ` ${remark}`)];
  const peakAt = highestBetween(pieces, -Infinity, Infinity);
  const peak = pieces[peakAt];
  if (peak?.value == null)
    return element(
      "div",
      { class: "chart" },
      element("p", null, name),
      element("p", { class: "dim" }, "Not known at any time."),
    );
  const x = axisBetween(pieces[0].start, pieces.at(-1).end, { unit: "ns", steps: 5 });
  const top = unit === "percent" ? Math.max(peak.value, 100) : peak.value;
  const y = axisBetween(
    Math.min(
      smallest(pieces, (piece) => piece.value),
      0,
    ),
    top,
    { unit, suffix, steps: 3, rounds: true },
  );
  const show = (piece) => (piece.value == null ? "not known" : piece.mark + showAmount(piece.value, unit) + suffix);
  function describe(position) {
    const piece = pieces[position];
    const time = labeller(pieces.at(-1).end, (piece.end - piece.start) / 3, "ns");
    const more = remarkOn?.(piece.spans);
    return {
      x: x.place((piece.start + piece.end) / 2),
      y: piece.value == null ? null : y.place(piece.value),
      text: `${time(piece.start)} to ${time(piece.end)}: ${show(piece)}${more ? `, ${more}` : ""}`,
    };
  }
  const hasUnknown = pieces.some((piece) => piece.value == null);
  return element(
    "div",
    { class: "chart" },
    element(
      "p",
      { class: "title" },
      element("span", null, name),
      element("span", { class: "peak" }, `peak ${show(peak)}`),
    ),
    plot({
      label: `${title} over time`,
      className: hasUnknown ? "has-unknown" : "",
      xTicks: x.ticks,
      yTicks: y.ticks,
      shapes: shapesOf(pieces, x, y),
      length: pieces.length,
      first: peakAt,
      describe,
      nearest: (at, _, pixel) => highestBetween(pieces, x.at(at - pixel), x.at(at + pixel)),
    }),
    hasUnknown && element("p", { class: "note" }, "Hatched: not known."),
  );
}
