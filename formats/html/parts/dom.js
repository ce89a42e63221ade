// Making elements.
const SHAPES = new Set(["svg", "path"]);

// Children are nodes or text, and never markup: names in a report are anybody's.
export function fill(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity)) if (child != null && child !== false) node.append(child);
  return node;
}

// An attribute that is a function listens to the event of its name.
export function element(tag, attributes, ...children) {
  const node = SHAPES.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value != null && value !== false) node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, children);
}

export function section(title, ...children) {
  return element("section", { "aria-label": title }, element("h2", null, title), children);
}

export function note(...children) {
  return element("p", { class: "note" }, children);
}

export function notice(style, lead, text) {
  return element("p", { class: `notice ${style}` }, element("b", null, lead), text && ` ${text}`);
}

// Options are pairs of a value and a text. With only one, there is nothing to choose.
export function choice(label, options, value, choose) {
  const select = element(
    "select",
    { "aria-label": label, change: () => choose(options[select.selectedIndex][0]) },
    options.map(([own, text]) => element("option", { selected: own === value, disabled: own === undefined }, text)),
  );
  return element("label", { hidden: options.length < 2 }, element("span", null, label), select);
}

export function searchBox(label, search) {
  const box = element("input", {
    type: "search",
    placeholder: label,
    "aria-label": label,
    input: () => search(box.value.trim().toLowerCase()),
  });
  return box;
}

// The first few items, and a button that makes the others.
export function firstFew(className, items, most, noun, make) {
  const list = element("div", { class: className }, items.slice(0, most).map(make));
  const more = element("button", { class: "more", click: showAll }, `Show all ${items.length} ${noun}`);
  function showAll() {
    list.append(...items.slice(most).map(make));
    more.remove();
  }
  return [list, items.length > most && more];
}
