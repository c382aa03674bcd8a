// Restructure or mark each table, formula and code block that is wider than the page.

// A table with more columns holds measurements, which are compared in a grid.
const MAX_STACKED_COLUMNS = 4;
// A longer word of inline code may break after punctuation, since it may not fit on a phone.
const MAX_UNBROKEN_LENGTH = 30;

const isClipped = (element) => element.scrollWidth > element.clientWidth + 1;

function stackIfClipped(table) {
  table.classList.remove("is-stacked");
  if (!isClipped(table) || table.rows[0].cells.length > MAX_STACKED_COLUMNS) return;
  for (const cell of table.querySelectorAll("td")) {
    const heading = table.tHead?.rows[0].cells[cell.cellIndex].innerText;
    if (heading) cell.dataset.heading = heading;
  }
  table.classList.add("is-stacked");
}

function updateLayout(root) {
  root.querySelectorAll("table").forEach(stackIfClipped);
  const elements = [...root.querySelectorAll("table, pre, .katex-display")];
  // All widths are read before any class changes, so that layout runs once.
  elements.map(isClipped).forEach((clipped, index) => {
    elements[index].classList.toggle("is-scrollable", clipped);
  });
}

// Return a box for one word of inline code, so that a flag does not break at its hyphens.
function createWordBox(word) {
  const box = document.createElement("span");
  box.className = "code-word";
  const parts = word.length > MAX_UNBROKEN_LENGTH ? word.split(/(?<=[./(=])/) : [word];
  box.append(...parts.flatMap((part) => [part, document.createElement("wbr")]));
  return box;
}

const main = document.querySelector("main");
for (const code of main.querySelectorAll(":not(pre) > code")) {
  const tokens = code.textContent.split(/(\s+)/);
  code.replaceChildren(...tokens.map((token) => (token.trim() ? createWordBox(token) : token)));
}
addEventListener("load", () => document.fonts.ready.then(() => updateLayout(main)));
addEventListener("resize", () => updateLayout(main));
// Folded code has no width until it is opened.
addEventListener("toggle", (event) => updateLayout(event.target), { capture: true });
