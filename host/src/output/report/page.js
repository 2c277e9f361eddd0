// Sorting and filtering. The page is whole without them.
"use strict";

/**
 * @param {HTMLTableCellElement} cell
 * @returns {number | string}
 */
function sortKey(cell) {
  const text = cell.dataset.rank ?? cell.textContent?.trim() ?? "";
  return cell.tagName === "TH" ? text : parseFloat(text.replace("–", "101"));
}

for (const table of document.querySelectorAll("table")) {
  const headings = [...table.rows[0].cells];
  for (const heading of headings) {
    heading.querySelector("button")?.addEventListener("click", () => {
      const sign = heading.ariaSort === "ascending" ? -1 : 1;
      for (const other of headings) other.removeAttribute("aria-sort");
      heading.ariaSort = sign > 0 ? "ascending" : "descending";
      const keyed = [...table.tBodies[0].rows].map((row) => ({ row, key: sortKey(row.cells[heading.cellIndex]) }));
      keyed.sort((one, other) => sign * (Number(one.key > other.key) - Number(one.key < other.key)));
      for (const { row } of keyed) table.tBodies[0].append(row);
    });
  }
}

const nameFilter = /** @type {HTMLInputElement} */ (document.querySelector("#name"));
const verdictFilter = /** @type {HTMLSelectElement} */ (document.querySelector("#verdict"));

function filter() {
  const rows = [.../** @type {HTMLTableElement} */ (document.querySelector("#grid")).tBodies[0].rows];
  for (const row of rows) {
    const [title, ...cells] = row.cells;
    const hasName = title.textContent?.toLowerCase().includes(nameFilter.value.toLowerCase());
    row.hidden = !hasName || !cells.some((cell) => cell.className.startsWith(verdictFilter.value));
  }
  /** @type {HTMLOutputElement} */ (document.querySelector("#shown")).value =
    `${rows.filter((row) => !row.hidden).length} of ${rows.length}`;
}

/** A link into a module's source opens that module. */
function reveal() {
  const target = document.getElementById(location.hash.slice(1));
  target?.closest("details")?.setAttribute("open", "");
  target?.scrollIntoView();
}

nameFilter.addEventListener("input", filter);
verdictFilter.addEventListener("input", filter);
addEventListener("hashchange", reveal);
filter();
reveal();
