"use strict";
// Rows live in JSON and only a page of them is drawn, so that thousands stay quick.
const table = document.getElementById("features");
const search = document.getElementById("search");
const more = document.getElementById("more");
const headings = [...table.tHead.rows[0].cells];
const isText = headings.map((heading) => heading.classList.contains("text"));
const nameColumn = isText.indexOf(true);
const pageRows = Number(table.dataset.pageRows);
const printedRows = 300;
const ranked = JSON.parse(document.getElementById("rows").textContent);
const byName = new Intl.Collator("en", { numeric: true }).compare;
let sorted = ranked;
let limit = pageRows;

// An interval sorts by its lower end and then its upper end; ">99%" comes after "99%".
function numbersIn(cell) {
  const nudge = { "<": -0.5, ">": 0.5 }[cell[0]] ?? 0;
  const ends = cell.replace(/[,<>%]/g, "").replaceAll("inf", "Infinity").split(/–| to /);
  return [Number(ends[0]) + nudge, Number(ends.at(-1))];
}

function sortBy(column) {
  const descending = headings[column].getAttribute("aria-sort") === "ascending";
  headings.forEach((heading) => heading.removeAttribute("aria-sort"));
  headings[column].setAttribute("aria-sort", descending ? "descending" : "ascending");
  const key = isText[column] ? (cell) => cell : numbersIn;
  const compare = isText[column] ? byName : (a, b) => a[0] - b[0] || a[1] - b[1] || 0;
  const filled = ranked.filter((row) => row[column] !== "").map((row) => [key(row[column]), row]);
  filled.sort((a, b) => (descending ? -1 : 1) * compare(a[0], b[0]));
  sorted = filled.map((pair) => pair[1]).concat(ranked.filter((row) => row[column] === ""));
  show(pageRows);
}

function show(count) {
  limit = count;
  const wanted = search.value.trim().toLowerCase();
  const matches = sorted.filter((row) => row[nameColumn].toLowerCase().includes(wanted));
  const body = document.createElement("tbody");
  for (const row of matches.slice(0, limit)) {
    const line = body.insertRow();
    row.forEach((text, column) => {
      const cell = line.insertCell();
      cell.textContent = text;
      cell.classList.toggle("text", isText[column]);
    });
  }
  table.tBodies[0].replaceWith(body);
  const [shown, total] = [body.rows.length, matches.length].map((n) => n.toLocaleString("en"));
  document.getElementById("count").textContent = matches.length
    ? `Showing ${shown} of ${total}${wanted ? " matching" : ""}.`
    : "No feature in this table matches.";
  more.hidden = matches.length <= limit;
}

headings.forEach((heading, column) => heading.addEventListener("click", () => sortBy(column)));
search.addEventListener("input", () => show(pageRows));
more.addEventListener("click", () => show(limit * 4));
// Paper has no button for more rows.
let onScreen = limit;
addEventListener("beforeprint", () => {
  onScreen = limit;
  show(Math.max(limit, printedRows));
});
addEventListener("afterprint", () => show(onScreen));
headings[0].setAttribute("aria-sort", "ascending");
document.getElementById("controls").hidden = false;
show(pageRows);
