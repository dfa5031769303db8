// The controls above the points.

import { fill, make } from "./dom.js";

export class Toolbar {
  #viewer;
  #frames;
  #position = make("span.viewer-position");
  #colors;
  #size;
  #buttons;

  constructor(viewer, { stepping, controls }) {
    this.#viewer = viewer;
    const button = (text, title, onclick) => make("button", { title, onclick }, text);
    const toggle = (name) => () => viewer.set({ [name]: !viewer.settings[name] });
    this.#buttons = {
      previous: button("←", "Previous (←)", () => viewer.step(-1)),
      next: button("→", "Next (→)", () => viewer.step(1)),
      beside: button("Side by side", "Truth beside prediction (B)", toggle("beside")),
      highlight: button("Highlight", "Highlight the marked points (M)", toggle("highlight")),
    };
    this.#buttons.previous.ariaLabel = "Previous";
    this.#buttons.next.ariaLabel = "Next";

    const frames = viewer.records.map((record) => new Option(titleOf(record)));
    const onFrame = () => viewer.show(this.#frames.selectedIndex);
    this.#frames = make(
      "select.viewer-frames",
      { ariaLabel: "Frame", onchange: onFrame },
      ...frames,
    );
    const onColor = () => viewer.set({ color: this.#colors.value });
    this.#colors = make("select", { ariaLabel: "Colour by", onchange: onColor });
    this.#size = make("input", {
      type: "range",
      min: -1,
      max: 2,
      step: "any",
      ariaLabel: "Point size",
    });
    this.#size.oninput = () => viewer.set({ dotScale: 2 ** this.#size.valueAsNumber });

    const { previous, next, beside, highlight } = this.#buttons;
    const steps =
      viewer.records.length > 1
        ? [previous, this.#frames, next, this.#position]
        : [make("strong", {}, titleOf(viewer.records[0]))];
    this.element = make(
      "div.viewer-toolbar",
      {},
      make("span.viewer-steps", {}, ...(stepping ? steps : [])),
      make("label", {}, "Colour", this.#colors),
      beside,
      highlight,
      make("label", {}, "Size", this.#size),
      button("Top", "From above (T)", () => viewer.fromAbove()),
      button("Reset", "The first view again (R)", () => viewer.resetCamera()),
      button("Keys", "Keys and gestures (?)", () => viewer.toggleHelp()),
      ...controls,
    );
  }

  /** Shows the viewer's present state. */
  update(names, { color, beside }) {
    const { index, records, cloud, settings } = this.#viewer;
    this.#frames.selectedIndex = index;
    fill(this.#position, `${index + 1} of ${records.length}`);
    fill(this.#colors, ...names.map((name) => new Option(name, name, false, name === color)));
    this.#size.value = Math.log2(settings.dotScale);
    this.#buttons.previous.disabled = index === 0;
    this.#buttons.next.disabled = index === records.length - 1;
    this.#buttons.beside.hidden = !names.includes("label") || !names.includes("prediction");
    this.#buttons.beside.ariaPressed = String(beside);
    this.#buttons.highlight.hidden = !cloud.marked.length;
    this.#buttons.highlight.ariaPressed = String(settings.highlight);
  }
}

function titleOf({ title, scene, frame }) {
  return title ?? `${scene}/${frame}`;
}
