// The values of one point.

import { coordinatesOf } from "./cloud.js";
import { make, swatch } from "./dom.js";

export function inspector(cloud, index, onClose) {
  const place = coordinatesOf(cloud, index).map((value, axis) => {
    return row("xyz"[axis], coordinate(value, cloud.axes[axis]));
  });
  const columns = [...cloud.columns.values()];
  const classesFirst = columns.sort((a, b) => b.holdsClasses - a.holdsClasses);
  const close = make("button.viewer-link", { onclick: onClose }, "close");
  return make(
    "div.viewer-inspector",
    { role: "status" },
    make("div.viewer-heading", {}, make("span.viewer-name", {}, "point"), close),
    ...place,
    ...classesFirst.flatMap((column) => rowsOf(cloud, column, index)),
  );
}

function rowsOf(cloud, { name, parts, holdsClasses }, index) {
  const values = parts.map((part) => part[index]);
  if (holdsClasses) {
    const found = cloud.classes[values[0]];
    return [row(name, swatch(found.color), found.name)];
  }
  if (name === "probability") {
    return values
      .map((share, rank) => ({ share, of: cloud.classes[cloud.likeliest[rank][index]].name }))
      .filter(({ share }) => share > 0)
      .map(({ share, of }) => row(`probability of ${of}`, share.toFixed(3)));
  }
  // A short float has about seven digits, and those after them are noise.
  const isShort = parts[0] instanceof Float32Array;
  return [row(name, values.map((v) => (isShort ? Number(v.toPrecision(7)) : v)).join(", "))];
}

/** With the decimals of the steps, or those of the value that they start from if it has more. */
function coordinate(value, { origin, decimals }) {
  const ofOrigin = String(Number(origin.toFixed(Math.max(decimals, 3)))).split(".")[1]?.length ?? 0;
  return value.toFixed(Math.max(decimals, ofOrigin));
}

function row(name, ...value) {
  const shown = make("span.viewer-value", {}, ...value);
  return make("div.viewer-field", {}, make("span.viewer-name", { title: name }, name), shown);
}
