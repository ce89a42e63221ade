// A table that sorts and filters. Only a page of rows is in the document, so that any number stays quick.
//
// A column has a `title` and `value(row)`; the first one names the row. It may have:
//   show(row)   its text or node          isText   left-aligned, and sorted upwards first
//   style(row)  a class                   isKey    the filter looks at it
//   whole       the value of a full bar   rank     the higher, the sooner it gives way; 0 never does
//   has(row)    whether it has something to show, if a null value does not tell
import { choice, element, fill, searchBox } from "./dom.js";
import { fittingColumns, widthWatcher } from "./fit.js";
import { numberOf, pluralOf, showWhole } from "./numbers.js";

const USUAL_PAGE = 25;
const USUAL_RANK = 5;
const FEWEST_TO_FILTER = 6;
const NATURAL_ORDER = new Intl.Collator("en", { numeric: true });

export function textColumn(title, value, more) {
  return { title, value, isText: true, isKey: true, ...more };
}

export function idColumn(title, value, more) {
  return { title, value, isKey: true, ...more };
}

function contentOf(column, row) {
  return (column.show ? column.show(row) : column.value(row)) ?? "";
}

function sortedRows(rows, column, isDescending) {
  const keyed = rows.map((row) => ({ row, key: column.value(row) }));
  const order = (a, b) => (typeof a === "string" ? NATURAL_ORDER.compare(a, b) : (a > b) - (a < b));
  keyed.sort(({ key: a }, { key: b }) =>
    a == null || b == null ? (a == null) - (b == null) : order(a, b) * (isDescending ? -1 : 1),
  );
  return keyed.map(({ row }) => row);
}

// Rows that have every word, and first those of which one label is the whole filter.
function filteredRows({ columns, aliasOf, state }, rows) {
  const keys = columns.filter((column) => column.isKey);
  const words = state.filter.split(/\s+/);
  const [exact, others] = [[], []];
  for (const row of rows) {
    const labels = [...keys.flatMap((column) => [column.value(row), contentOf(column, row)]), aliasOf?.(row)].map(
      (label) => String(label ?? "").toLowerCase(),
    );
    if (labels.includes(state.filter)) exact.push(row);
    else if (words.every((word) => labels.some((label) => label.includes(word)))) others.push(row);
  }
  return exact.concat(others);
}

function cellOf(column, row) {
  const content = contentOf(column, row);
  const share = column.whole > 0 ? Math.min(column.value(row) / column.whole, 1) : 0;
  return element(
    "td",
    {
      class: [column.isText && "text", share > 0 && "bar", column.style?.(row)].filter(Boolean).join(" "),
      style: share > 0 && `--share: ${share}`,
    },
    column.isText ? element("span", { title: typeof content === "string" && content }, content) : content,
  );
}

function markChosen({ lines, isChosen }) {
  for (const { row, line } of isChosen ? lines : []) {
    line.classList.toggle("chosen", isChosen(row));
    line.querySelector("button")?.setAttribute("aria-pressed", isChosen(row));
  }
}

function toggleOpen(table, row) {
  if (!table.opened.delete(row)) table.opened.set(row, element("div", { class: "inside" }, table.open(row)));
  layOut(table);
}

function lineOf(table, row) {
  const act = table.open ? () => toggleOpen(table, row) : () => table.choose(row);
  const acts = table.open || (table.choose && !row.isSpare);
  // A drag selects text, and is no click.
  const line = element(
    "tr",
    {
      class: acts ? "row acts" : "row",
      click: acts && ((click) => (click.detail === 0 || getSelection().isCollapsed) && act()),
    },
    table.columns.map((column) => cellOf(column, row)),
  );
  if (acts) fill(line.cells[0], element("button", null, [...line.cells[0].childNodes]));
  return { row, line };
}

function wideLine(className, nrColumns, content) {
  return element("tr", { class: className }, element("td", { colspan: nrColumns }, content));
}

function otherValues(columns, row) {
  const pairs = columns.map((column) => [column.title, contentOf(column, row)]).filter(([, content]) => content !== "");
  return element(
    "dl",
    null,
    pairs.map(([title, content]) => element("div", null, element("dt", null, title), element("dd", null, content))),
  );
}

// What is open already stays in place, and so keeps the focus.
function placeInside(entry, inside, nrColumns) {
  if (!inside) {
    entry.opened?.remove();
  } else if (inside.isConnected) {
    entry.opened.cells[0].colSpan = nrColumns;
  } else {
    entry.opened = wideLine("opened", nrColumns, inside);
    entry.line.after(entry.opened);
  }
}

// Hides the columns that do not fit, and puts under each row what belongs there.
function layOut(table) {
  const { columns, state, nodes, lines } = table;
  if (!nodes.frame.clientWidth) return;
  const fitting = fittingColumns(
    nodes.table,
    columns.map((column) => (column === state.sort ? 0 : (column.rank ?? USUAL_RANK))),
  );
  const others = columns.filter((_, at) => !fitting.has(at));
  for (const line of [nodes.head, ...lines.map((entry) => entry.line)]) {
    for (const cell of line.cells) cell.hidden = !fitting.has(cell.cellIndex);
  }
  for (const entry of lines) {
    const inside = table.opened.get(entry.row);
    entry.others?.remove();
    entry.others =
      state.showsOthers && others.length > 0 ? wideLine("others", fitting.size, otherValues(others, entry.row)) : null;
    placeInside(entry, inside, fitting.size);
    if (entry.others) entry.line.after(entry.others);
    if (table.open) entry.line.querySelector("button").setAttribute("aria-expanded", Boolean(inside));
  }
  nodes.others.hidden = others.length === 0;
  nodes.others.textContent = state.showsOthers ? "Fewer columns" : numberOf(others.length, "more column");
  nodes.sort.hidden = others.length === 0 || !state.showsOthers || table.rows.length < 2;
}

function update(table, changes) {
  const { columns, state, nodes, noun } = table;
  Object.assign(state, changes);
  const sorted = state.sort ? sortedRows(table.rows, state.sort, state.isDescending) : table.rows;
  const left = state.filter ? filteredRows(table, sorted) : sorted;
  const sum = state.filter && left.length > 1 && table.sum?.(left);
  columns.forEach((column, at) => {
    const direction = state.isDescending ? "descending" : "ascending";
    nodes.head.cells[at].ariaSort = column === state.sort ? direction : null;
  });
  table.lines = left.slice(0, state.limit).map((row) => lineOf(table, row));
  fill(
    nodes.body,
    table.lines.map(({ line }) => line),
  );
  if (sum) table.lines.push(lineOf(table, { ...sum, isSpare: true }));
  fill(nodes.foot, sum ? table.lines.at(-1).line : null);
  const found = left.length
    ? `${showWhole(left.length)} of ${numberOf(table.rows.length, noun)}`
    : `No ${noun} matches “${state.filter}”.`;
  nodes.status.textContent = state.filter ? found : "";
  nodes.more.hidden = left.length <= state.limit;
  nodes.more.textContent = `Show more (${showWhole(state.limit)} of ${showWhole(left.length)})`;
  nodes.sort.lastChild.selectedIndex = columns.indexOf(state.sort);
  markChosen(table);
  layOut(table);
}

function makeNodes(table) {
  const { columns, state } = table;
  const sortBy = (column) =>
    update(table, { sort: column, isDescending: state.sort === column ? !state.isDescending : !column.isKey });
  const nodes = {
    head: element(
      "tr",
      null,
      columns.map((column) =>
        element(
          "th",
          { scope: "col", class: column.isText && "text" },
          element("button", { click: () => sortBy(column) }, column.title),
        ),
      ),
    ),
    body: element("tbody"),
    foot: element("tfoot"),
    status: element("span", { class: "dim", role: "status" }),
    more: element("button", { click: () => update(table, { limit: state.limit * 4 }) }),
    others: element("button", { hidden: true, click: () => update(table, { showsOthers: !state.showsOthers }) }),
    sort: choice(
      "Sort by",
      columns.map((column) => [column, column.title]),
      state.sort,
      sortBy,
    ),
  };
  nodes.table = element("table", null, element("thead", null, nodes.head), nodes.body, nodes.foot);
  nodes.frame = element("div", null, nodes.table);
  return nodes;
}

// Takes `columns`, `rows` and the `noun` for one. Columns that no row has are left out. It may take:
//   sort                        the column that sorts at first
//   page                        how many rows show at first
//   controls                    elements beside the filter
//   aliasOf(row)                what the row goes by elsewhere on the page
//   sum(rows)                   a row for what a filter leaves
//   choose(row), isChosen(row)  what a click does; a row with `isSpare` takes none
//   open(row), firstOpen        or else, the content that a click opens, and the rows that start so
// The element that it gives has markChosen().
export function sortableTable(options) {
  const { rows, noun } = options;
  const columns = options.columns.filter(
    (column, at) => at === 0 || rows.some((row) => (column.has ? column.has(row) : column.value(row) != null)),
  );
  const state = {
    sort: options.sort,
    isDescending: true,
    limit: options.page ?? USUAL_PAGE,
    filter: "",
    showsOthers: false,
  };
  const table = { ...options, columns, state, opened: new Map() };
  table.nodes = makeNodes(table);
  const { nodes } = table;
  update(table, {});
  for (const row of options.firstOpen ?? []) toggleOpen(table, row);
  const filter =
    rows.length >= FEWEST_TO_FILTER &&
    searchBox(`Filter the ${pluralOf(noun)}`, (text) => update(table, { filter: text }));
  const node = element(
    "div",
    { class: "table" },
    (filter || options.controls) && element("div", { class: "controls" }, options.controls, filter, nodes.status),
    widthWatcher(() => layOut(table)),
    nodes.frame,
    element("div", { class: "controls under" }, nodes.more, nodes.others, nodes.sort),
  );
  return Object.assign(node, { markChosen: () => markChosen(table) });
}
