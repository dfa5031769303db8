function sortBy(heading) {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";

  const numeric = heading.classList.contains("number");
  const compare = (first, second) => {
    const [a, b] = [first, second].map((row) => row.cells[heading.cellIndex]);
    if (!numeric) return sign * a.textContent.localeCompare(b.textContent, "en", { numeric: true });
    // Undefined values go last, whichever way the rest run.
    const unknown = !a.dataset.value - !b.dataset.value;
    return unknown || sign * (a.dataset.value - b.dataset.value) || 0;
  };
  const body = heading.closest("table").tBodies[0];
  body.append(...[...body.rows].sort(compare));
}

/** Unfolds a link's target, and whatever it lies in. */
function unfold(target) {
  for (let element = target; element; element = element.parentElement) {
    if (element.tagName === "DETAILS") element.open = true;
  }
}

for (const button of document.querySelectorAll("th button")) {
  button.addEventListener("click", () => sortBy(button.closest("th")));
}

for (const link of document.querySelectorAll("a[href^='#']")) {
  link.addEventListener("click", () => unfold(document.querySelector(link.hash)));
}

document.querySelector("#unfold").addEventListener("click", () => {
  document.querySelectorAll("details").forEach(unfold);
});
