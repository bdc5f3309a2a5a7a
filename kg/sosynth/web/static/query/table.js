// A result as a table, one page at a time.

import { element } from "../dom.js";
import { rounded, shortened } from "../format.js";

const PAGE_ROWS = 12;
const CELL_LENGTH = 42;

export function showTable(section, columns, first = 0) {
  const count = columns[0].cells.length;
  const last = Math.min(first + PAGE_ROWS, count);
  const alignment = (column) => (column.numeric ? "number" : "");
  const head = columns.map((column) => element("th", { class: alignment(column), scope: "col" }, column.name));
  const rows = Array.from({ length: last - first }, (_, index) =>
    element("tr", {}, ...columns.map((column) => cell(column.cells[first + index], column, alignment(column)))),
  );
  const table = element("table", {}, element("thead", {}, element("tr", {}, ...head)), element("tbody", {}, ...rows));
  section.querySelector(".scroll").replaceChildren(table);

  const pager = section.querySelector(".pager");
  pager.hidden = count <= PAGE_ROWS;
  const [from, to, all] = [first + 1, last, count].map((number) => number.toLocaleString("en"));
  pager.querySelector("small").textContent = `${from} to ${to} of ${all}`;
  for (const [name, start] of Object.entries({ previous: first - PAGE_ROWS, next: first + PAGE_ROWS })) {
    const button = pager.querySelector(`[name=${name}]`);
    button.disabled = start < 0 || start >= count;
    button.onclick = () => showTable(section, columns, start);
  }
}

// A value that is rounded or cut is shown in full under the pointer, and after a click or a tap.
function cell(exact, column, alignment) {
  const shown = column.numeric ? rounded(exact) : shortened(exact, CELL_LENGTH);
  const made = element("td", { class: alignment }, shown);
  if (shown !== exact) {
    made.title = exact;
    made.onclick = () => {
      made.textContent = exact;
      made.classList.add("whole");
      made.onclick = null;
    };
  }
  return made;
}
