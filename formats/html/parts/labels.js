// Long command lines, cut down to what tells them apart: a build's differ in a few words of a hundred.
import { groupBy } from "./numbers.js";

const LONGEST_LABEL = 60;

function withOnly(words, isKept) {
  const shown = words.map((word, at) => (at === 0 || isKept(word) ? word : "…"));
  return shown.filter((word, at) => word !== "…" || shown[at - 1] !== "…").join(" ");
}

// `lines` differ, and start with the same word.
function shortLines(lines) {
  const uses = new Map();
  for (const line of lines) for (const word of new Set(line.split(" "))) uses.set(word, (uses.get(word) ?? 0) + 1);
  // An option or an absolute path, which may be a temporary file's, says less than an input's name.
  const isVague = (word) => /^[-/]/.test(word);
  const isBetter = (word, best) =>
    (uses.get(word) - uses.get(best) || isVague(word) - isVague(best) || word.length - best.length) < 0;
  return lines.map((line) => {
    if (line.length <= LONGEST_LABEL) return line;
    if (lines.length === 1) return `${[...line].slice(0, LONGEST_LABEL).join("")}…`;
    const words = line.split(" ");
    const differences = withOnly(words, (word) => uses.get(word) < lines.length);
    const rarest = words.reduce((best, word) => (isBetter(word, best) ? word : best));
    return differences.length <= LONGEST_LABEL ? differences : withOnly(words, (word) => word === rarest);
  });
}

// Labels that differ stay different.
export function shortLabels(labels) {
  const shortened = new Map();
  for (const lines of groupBy(new Set(labels), (label) => label.split(" ", 1)[0]).values()) {
    const short = shortLines(lines);
    for (const [label, places] of groupBy(short.keys(), (at) => short[at]))
      if (places.length === 1) shortened.set(lines[places[0]], label);
  }
  return labels.map((label) => shortened.get(label) ?? label);
}
