// Paper does not scroll, so a table that is too wide is printed in parts, each with its names.
"use strict";

function inParts(table, room) {
  const header = [...table.rows[0].cells];
  const names = header.filter((cell) => !cell.classList.contains("number"));
  const widthOf = (cells) => cells.reduce((sum, cell) => sum + cell.offsetWidth, 0);
  const parts = [[...names]];
  for (const cell of header.slice(names.length)) {
    const last = parts.at(-1);
    if (last.length > names.length && widthOf([...last, cell]) > room + 2) parts.push([...names]);
    parts.at(-1).push(cell);
  }
  return parts.map((kept) => {
    const part = table.cloneNode(true);
    for (const row of part.rows) row.replaceChildren(...kept.map((cell) => row.cells[cell.cellIndex]));
    return part;
  });
}

addEventListener("beforeprint", () => {
  for (const table of document.querySelectorAll(".scroll > table")) {
    const sheet = html("div", { class: "sheet" }, table.cloneNode(true));
    table.parentNode.before(sheet);
    sheet.replaceChildren(...inParts(sheet.firstChild, sheet.clientWidth));
  }
});
addEventListener("afterprint", () => document.querySelectorAll(".sheet").forEach((sheet) => sheet.remove()));
