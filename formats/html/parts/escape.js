// Escape undoes one thing at a time, wherever the focus is.
const undoers = { zoom: [], search: [], choice: [] };

// `undo` gives true if there was something to undo.
export function onEscape(kind, undo) {
  undoers[kind].push(undo);
}

function undoAll(kind) {
  return undoers[kind].map((undo) => undo()).includes(true);
}

document.addEventListener("keydown", (press) => {
  if (press.key !== "Escape") return;
  // The browser empties a search box itself.
  const isInSearch = press.target.type === "search" && press.target.value !== "";
  if (undoAll("zoom") || (!isInSearch && (undoAll("search") || undoAll("choice")))) press.preventDefault();
});
