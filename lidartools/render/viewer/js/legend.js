// What the colours mean, with counts. A click on a row hides its points.

import { counted, cssColor, make, swatch } from "./dom.js";
import { RAMP } from "./painting.js";

/**
 * A row for each group, and a column of counts for each of the `colorings`, which share their
 * groups. `hidden` is a set of names, which clicks change before they call `changed`.
 */
export function groupLegend(colorings, hidden, changed, { colored = true } = {}) {
  const counts = colorings.map((coloring) => countsOf(coloring.describe()));
  const entries = Object.entries(colorings[0].describe().groups)
    .map(([value, group]) => ({ ...group, counts: counts.map((of) => of.get(Number(value)) ?? 0) }))
    .filter((entry) => entry.counts.some(Boolean));

  const showAll = make(
    "button.viewer-link",
    { onclick: () => update(() => hidden.clear()) },
    "show all",
  );
  const rows = entries.map((entry) => {
    const onclick = (event) => update(() => (event.shiftKey ? showOnly(entry) : toggle(entry)));
    return make(
      "button.viewer-row",
      { onclick, title: `${entry.name}: click to hide or show, Shift-click to show alone` },
      colored && swatch(entry.color),
      make("span.viewer-name", {}, entry.name),
      ...entry.counts.map((count) => make("span.viewer-count", {}, counted(count))),
    );
  });

  function toggle({ name }) {
    if (!hidden.delete(name)) hidden.add(name);
  }

  function showOnly({ name }) {
    for (const other of entries) hidden.add(other.name);
    hidden.delete(name);
  }

  function update(change) {
    change();
    mark();
    changed();
  }

  function mark() {
    rows.forEach((row, index) => (row.ariaPressed = String(!hidden.has(entries[index].name))));
    showAll.hidden = !hidden.size;
  }

  mark();
  const titles = colorings.map(({ name }) => make("span.viewer-count", {}, name));
  const heading =
    colorings.length > 1
      ? [make("span.viewer-name", {}, showAll), ...titles]
      : [make("span.viewer-name", {}, colorings[0].name), showAll];
  return make("div.viewer-legend", {}, make("div.viewer-heading", {}, ...heading), ...rows);
}

export function rampLegend(coloring) {
  const { low, high } = coloring.describe();
  const bar = make("div.viewer-ramp");
  bar.style.background = `linear-gradient(to right, ${RAMP.map(cssColor).join(", ")})`;
  const decimals = Math.max(0, Math.min(10, 2 - Math.floor(Math.log10(high - low || 1))));
  const tick = (value) => make("span", {}, String(Number(value.toFixed(decimals))));
  const ticks = make("div.viewer-ticks", {}, tick(low), tick(high));
  return make("div.viewer-legend", {}, make("div.viewer-heading", {}, coloring.name), bar, ticks);
}

function countsOf({ values }) {
  const counts = new Map();
  for (let i = 0; i < values.length; i++) counts.set(values[i], (counts.get(values[i]) ?? 0) + 1);
  return counts;
}
