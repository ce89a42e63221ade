// A sortable table. Only a page of rows is in the document, so that any number stays quick.
const PAGE_ROWS = 50;

// A column has a title and value(row), and maybe show(row), style(row), isText and whole (for bars).
function tableCell(column, row) {
  const value = column.value(row);
  const text = column.show ? column.show(row) : String(value ?? "");
  const hasBar = column.whole > 0 && value > 0;
  return element("td", {
    class: [column.isText ? "text" : hasBar ? "bar" : "", column.style?.(row) ?? ""].join(" "),
    style: hasBar ? `--share: ${percent(Math.min(value / column.whole, 1))}` : null,
    title: column.isText ? text : column.explain?.(row),
  }, text);
}

function sortableTable(allColumns, rows, firstSort) {
  const columns = allColumns.filter((column) => rows.some((row) => column.value(row) != null));
  const state = { sort: firstSort, descending: true, limit: PAGE_ROWS, filter: "" };
  const body = element("tbody");
  const more = element("button", { class: "more", click: () => update({ limit: state.limit * 4 }) });
  const headings = columns.map((column) =>
    element("th", { scope: "col", class: column.isText ? "text" : null },
      element("button", { click: () => update({ sort: column, descending: state.sort === column ? !state.descending : !column.isText }) }, column.title)));
  const matches = (row) => columns.some((column) => column.isKey && String(column.value(row) ?? "").toLowerCase().includes(state.filter));

  function compare(a, b) {
    const [left, right] = [state.sort.value(a), state.sort.value(b)];
    if (left == null || right == null) return (left == null) - (right == null);
    return ((left > right) - (left < right)) * (state.descending ? -1 : 1);
  }

  function update(change) {
    Object.assign(state, change);
    const shown = state.filter ? rows.filter(matches) : [...rows];
    if (state.sort) shown.sort(compare);
    headings.forEach((heading, i) => {
      if (columns[i] === state.sort) heading.setAttribute("aria-sort", state.descending ? "descending" : "ascending");
      else heading.removeAttribute("aria-sort");
    });
    body.replaceChildren(...shown.slice(0, state.limit).map((row) => element("tr", null, columns.map((column) => tableCell(column, row)))));
    more.hidden = shown.length <= state.limit;
    more.textContent = `Show more (${grouped.format(state.limit)} of ${grouped.format(shown.length)})`;
  }

  update({});
  const filter = element("input", { type: "search", placeholder: "Filter", "aria-label": "Filter the rows",
    input: () => update({ filter: filter.value.trim().toLowerCase() }) });
  return element("div", null,
    rows.length > 15 && element("div", { class: "controls" }, filter),
    element("div", { class: "scroll" }, element("table", null, element("thead", null, element("tr", null, headings)), body)),
    more);
}

function keyColumn(title, value, isText = true) {
  return { title, value, isText, isKey: true };
}

// The keys, then each event with its derived figure, then the rows' metrics.
function counterTable(side, keys, rows, keepsOrder) {
  const { report, hints } = side;
  const columns = [...keys];
  let lead;
  report.events.forEach((event, position) => {
    const column = { title: event.name, whole: valueOf(report.totals, event), value: (row) => valueOf(row.counters, event),
      show: (row) => showCount(row.counters, event), explain: (row) => row.counters[event.name]?.reason };
    const ratio = (row) => ratioOf(side, position, row.counters);
    if (position === hints.lead) lead = column;
    columns.push(column, { title: hints.ratios[position]?.label, value: ratio, show: (row) => showRatio(hints.ratios[position], ratio(row)) });
  });
  for (const name of new Set(rows.flatMap((row) => Object.keys(row.metrics ?? {})))) {
    const value = (row) => row.metrics?.[name];
    columns.push({ title: name, value, show: (row) => (value(row) == null ? "" : Number.isInteger(value(row)) ? showAmount(value(row)) : value(row).toFixed(2)) });
  }
  return sortableTable(columns, rows, keepsOrder ? null : lead);
}
