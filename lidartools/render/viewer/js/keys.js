// The keyboard, and the card that lists it. A binding has `keys`, as KeyboardEvent.key names them
// with letters in lower case, the words `does`, and `run(position)`, which learns which key it was.

import { make } from "./dom.js";

const STEP_PIXELS = 40;
const SYMBOLS = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓", " ": "Space" };
/** Keys that are on the same button as another, and so need no line of their own. */
const ALIASES = { "=": "+", _: "-", PageUp: "ArrowLeft", PageDown: "ArrowRight" };
const GESTURES = [
  ["drag", "orbit"],
  ["Shift-drag, right-drag", "pan"],
  ["scroll, pinch", "zoom"],
  ["click", "a point's values"],
  ["double-click", "go to a point"],
];

export function standardKeys(viewer) {
  const { camera } = viewer.stage;
  const directions = [
    [0, -1],
    [1, 0],
    [0, 1],
    [-1, 0],
  ].map((d) => d.map((v) => v * STEP_PIXELS));
  const bind = (keys, does, run) => ({ keys, does, run });
  return [
    bind(["ArrowLeft", "ArrowRight"], "previous, next", (i) => viewer.step(i ? 1 : -1)),
    bind(["w", "a", "s", "d"], "pan", (i) => camera.pan(...directions[i])),
    bind(["q", "e"], "orbit", (i) => camera.orbit(i ? STEP_PIXELS : -STEP_PIXELS, 0)),
    bind(["ArrowUp", "ArrowDown"], "tilt", (i) => camera.orbit(0, i ? STEP_PIXELS : -STEP_PIXELS)),
    bind(["+", "-"], "zoom", (i) => camera.zoom(i ? 1.25 : 0.8)),
    bind(["t"], "from above", () => viewer.fromAbove()),
    bind(["r"], "first view again", () => viewer.resetCamera()),
    bind(["c"], "next colouring", () => viewer.nextColor()),
    bind(["b"], "truth beside prediction", () => viewer.set({ beside: !viewer.settings.beside })),
    bind(["m"], "highlight marked points", () =>
      viewer.set({ highlight: !viewer.settings.highlight }),
    ),
    bind(["[", "]"], "point size", (i) => viewer.scaleDots(i ? 1.25 : 0.8)),
    bind(["l"], "depth shading", () => viewer.set({ shaded: !viewer.settings.shaded })),
    bind(["?"], "this list", () => viewer.toggleHelp()),
  ];
}

/** Runs the first binding that has the event's key. */
export function dispatch(bindings, event) {
  // Some layouts need AltGr, which Windows reports as Ctrl and Alt, for brackets.
  const modified = event.ctrlKey || event.metaKey || event.altKey;
  if ((modified && !event.getModifierState("AltGraph")) || belongsToControl(event)) return;
  const key = ALIASES[event.key] ?? (event.key.length === 1 ? event.key.toLowerCase() : event.key);
  const binding = bindings.find(({ keys }) => keys.includes(key));
  if (!binding) return;
  event.preventDefault();
  binding.run(binding.keys.indexOf(key));
}

/** Takes the focus back from a control that the mouse has used, as it would keep the arrow keys. */
export function keepKeys(element) {
  let byMouse = false;
  element.addEventListener("pointerdown", () => (byMouse = true));
  element.addEventListener("keydown", () => (byMouse = false));
  element.addEventListener("change", () => byMouse && element.focus());
  element.addEventListener("click", ({ target }) => {
    if (byMouse && target.closest("button")) element.focus();
  });
}

/** A key as it is shown. */
export function cap(key) {
  return make("kbd", {}, SYMBOLS[key] ?? (key.length === 1 ? key.toUpperCase() : key));
}

export function helpCard(bindings) {
  const line = (how, does) =>
    make("div.viewer-field", {}, make("span", {}, ...how), make("span", {}, does));
  const isFirstWith = (binding) => (key) =>
    bindings.find(({ keys }) => keys.includes(key)) === binding;
  const reachable = bindings.filter((binding) => binding.keys.every(isFirstWith(binding)));
  return make(
    "div.viewer-help",
    { hidden: true },
    ...GESTURES.map(([how, does]) => line([how], does)),
    ...reachable.map(({ keys, does }) => line(keys.map(cap), does)),
  );
}

function belongsToControl({ target, key }) {
  if (target.matches("textarea, input:not([type=range], [type=checkbox])")) return true;
  if (key === "Enter" || key === " ") return target.matches("button, select, input, a");
  return target.matches("select, input") && key.startsWith("Arrow");
}
