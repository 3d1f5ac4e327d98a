// The page reads without this. It only makes the ranking's headers sort its rows.
for (const header of document.querySelectorAll("thead th")) {
  const button = document.createElement("button");
  button.append(...header.childNodes);
  header.append(button);
  button.addEventListener("click", () => sortBy(header));
}

function sortBy(header) {
  const isNumeric = "numeric" in header.dataset;
  const before = header.getAttribute("aria-sort");
  const falls = before ? before === "ascending" : isNumeric;
  for (const other of header.parentNode.children) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", falls ? "descending" : "ascending");
  const compare = (first, second) => {
    const [a, b] = [first, second].map((row) => row.cells[header.cellIndex]);
    if (isNumeric) return a.dataset.value - b.dataset.value;
    return a.textContent.localeCompare(b.textContent, undefined, { numeric: true });
  };
  const body = header.closest("table").tBodies[0];
  body.append(...[...body.rows].sort((a, b) => (falls ? compare(b, a) : compare(a, b))));
}
