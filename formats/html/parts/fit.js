// Which columns of a table fit its width. No table scrolls sideways, so no number is ever cut.
const LEAST_NAME_WIDTH = 104;
const NAME_SHARE = 0.26;

function naturalWidths(table) {
  const frame = table.parentElement;
  // A page that shrank for a moment would lose its scroll position.
  frame.style.minHeight = `${frame.offsetHeight}px`;
  table.classList.add("measured");
  const widths = [...table.tHead.rows[0].cells].map((cell) => cell.getBoundingClientRect().width);
  table.classList.remove("measured");
  frame.style.minHeight = "";
  return widths;
}

// The first column is the name, which can wrap. `ranks` has 0 for a column that must stay, and Infinity for one that never does.
export function fittingColumns(table, ranks) {
  const widths = naturalWidths(table);
  const width = table.parentElement.clientWidth;
  const fitting = new Set([0]);
  let room = width - Math.min(widths[0], Math.max(LEAST_NAME_WIDTH, NAME_SHARE * width));
  for (const at of [...ranks.keys()].slice(1).sort((a, b) => ranks[a] - ranks[b])) {
    if (ranks[at] === Infinity || (ranks[at] > 0 && widths[at] > room)) continue;
    fitting.add(at);
    room -= widths[at];
  }
  return fitting;
}

// An element without height, so that only a change of width calls `refit`.
export function widthWatcher(refit) {
  const ruler = document.createElement("div");
  new ResizeObserver(() => ruler.clientWidth > 0 && refit()).observe(ruler);
  return ruler;
}
