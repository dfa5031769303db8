// The object that a page mounts and drives.

import { unpack } from "./cloud.js";
import { coloringsOf } from "./colorings.js";
import { counted, fill, make } from "./dom.js";
import { inspector } from "./inspector.js";
import { dispatch, helpCard, keepKeys, standardKeys } from "./keys.js";
import { groupLegend, rampLegend } from "./legend.js";
import { hide, highlight, paint } from "./painting.js";
import { Stage } from "./stage.js";
import { Toolbar } from "./toolbar.js";

const HINT = "Drag to orbit · Shift-drag to pan · scroll to zoom · click a point · ? for keys";

/** Sends the events `show`, once a record is drawn, and `pick`, when `selected` changes. */
export class Viewer extends EventTarget {
  index = 0;
  cloud = null;
  settings = { color: null, beside: false, highlight: true, shaded: true, dotScale: 1 };

  #colorings = new Map();
  /** The names that each legend hides. They stay hidden from record to record. */
  #hidden = new Map();
  #caption = make("div.viewer-caption");
  #status = make("span.viewer-status");
  #legends = make("div");
  #point = make("div");
  #bindings;
  #help;
  #toolbar;

  /**
   * Fills `parent`. A page may give the first `settings`, bindings of its own in `keys`, which go
   * before the standard ones (see keys.js), further `controls` for the toolbar, a `panel` to go
   * above the legend, and `stepping: false` if it alone calls `show`.
   */
  constructor(parent, records, options = {}) {
    super();
    const { settings = {}, keys = [], controls = [], panel = null, stepping = true } = options;
    this.records = records;
    Object.assign(this.settings, settings);
    this.stage = new Stage((index) => this.select(index));
    const standard = standardKeys(this).filter((key) => stepping || key.keys[0] !== "ArrowLeft");
    this.#bindings = [...keys, ...standard];
    this.#help = helpCard(this.#bindings);
    this.#toolbar = new Toolbar(this, { stepping, controls });
    this.stage.element.append(this.#help);
    this.element = make(
      "div.viewer",
      { tabIndex: -1 },
      this.#toolbar.element,
      this.#caption,
      this.stage.element,
      make("div.viewer-side", {}, panel, this.#legends, this.#point),
      make("div.viewer-footer", {}, this.#status, make("span", {}, HINT)),
    );
    keepKeys(this.element);
    fill(this.#status, "Reading the points…");
    parent.append(this.element);
  }

  /** Decodes and draws a record. Of calls that overlap, the last wins. */
  async show(index) {
    this.index = index;
    this.element.ariaBusy = "true";
    const cloud = await this.#decode(this.records[index]);
    if (index !== this.index) return;
    // Scans of one sensor keep the camera, so that stepping through them is like a film.
    const keepsCamera = [this.cloud, cloud].every((c) => c?.scan && !c.marked.length);
    const sameCentre = String(this.cloud?.centre) === String(cloud.centre);
    this.cloud = cloud;
    this.#colorings = coloringsOf(cloud);
    this.select(null);
    fill(this.#caption, cloud.caption || null);
    const thinned = cloud.thinnedFrom ? `, thinned from ${counted(cloud.thinnedFrom)}` : "";
    fill(this.#status, `${counted(cloud.count)} point${cloud.count === 1 ? "" : "s"}${thinned}`);
    this.#recolor();
    if (!keepsCamera || !sameCentre) this.resetCamera();
    this.element.ariaBusy = "false";
    this.dispatchEvent(new Event("show"));
  }

  step(by) {
    if (this.records[this.index + by]) this.show(this.index + by);
  }

  /** Changes some of the `settings`. */
  set(changes) {
    Object.assign(this.settings, changes);
    if (!this.cloud) return;
    if (["color", "beside", "highlight"].some((name) => name in changes)) this.#recolor();
    else this.#showSettings();
  }

  /** Shows the values of the point with this index, or of none. */
  select(index) {
    this.stage.selected = index;
    fill(
      this.#point,
      index === null ? null : inspector(this.cloud, index, () => this.select(null)),
    );
    this.#point.firstChild?.scrollIntoView({ block: "nearest" });
    this.stage.redraw();
    this.dispatchEvent(new Event("pick"));
  }

  get selected() {
    return this.stage.selected;
  }

  /** For a page to call with each keydown that it leaves to the viewer. */
  press(event) {
    if (!this.cloud) return;
    const before = JSON.stringify(this.stage.camera);
    dispatch(this.#bindings, event);
    if (JSON.stringify(this.stage.camera) !== before) this.stage.moved();
  }

  nextColor() {
    const names = [...this.#colorings.keys()];
    this.set({ color: names[(names.indexOf(this.#shown.at(-1).name) + 1) % names.length] });
  }

  scaleDots(factor) {
    this.set({ dotScale: Math.max(0.5, Math.min(4, this.settings.dotScale * factor)) });
  }

  fromAbove() {
    this.stage.camera.fromAbove(this.cloud);
    this.stage.redraw();
  }

  resetCamera() {
    this.stage.resetCamera();
  }

  toggleHelp() {
    this.#help.hidden = !this.#help.hidden;
  }

  async #decode(record) {
    try {
      return await unpack(record);
    } catch (error) {
      this.stage.say(`These points cannot be read (${error.message}). The file may be damaged.`);
      throw error;
    }
  }

  /** The colouring of each pane. Beside the truth goes the chosen one, or else the prediction. */
  get #shown() {
    const all = this.#colorings;
    const chosen = all.get(this.settings.color) ?? all.values().next().value;
    const [label, prediction] = [all.get("label"), all.get("prediction")];
    if (!this.settings.beside || !label || !prediction) return [chosen];
    return [label, chosen === label ? prediction : chosen];
  }

  /** The colouring whose classes can be hidden in a pane: its own, or else the cloud's first. */
  #classesFor(coloring) {
    return [coloring, this.#colorings.values().next().value].find(holdsClasses);
  }

  #hiddenIn(coloring) {
    const legend = holdsClasses(coloring) ? null : coloring.name;
    if (!this.#hidden.has(legend)) this.#hidden.set(legend, new Set());
    return this.#hidden.get(legend);
  }

  #recolor() {
    const shown = this.#shown;
    const rows = (colorings, options) => {
      return groupLegend(colorings, this.#hiddenIn(colorings[0]), () => this.#repaint(), options);
    };
    const legends = shown
      .filter((coloring) => !holdsClasses(coloring))
      .map((coloring) => {
        const { kind } = coloring.describe();
        return kind === "groups" ? rows([coloring]) : kind === "ramp" && rampLegend(coloring);
      });
    const classes = new Set(shown.map((coloring) => this.#classesFor(coloring)).filter(Boolean));
    if (classes.size) legends.push(rows([...classes], { colored: shown.some(holdsClasses) }));
    fill(this.#legends, ...legends);
    this.#repaint();
    this.#showSettings();
  }

  #repaint() {
    const { cloud, settings } = this;
    const panes = this.#shown.map((coloring) => {
      const colors = paint(cloud.count, coloring.describe());
      if (settings.highlight && cloud.marked.length) highlight(colors, cloud.marked);
      for (const legend of new Set([coloring, this.#classesFor(coloring)])) {
        if (legend?.describe().groups) hide(colors, legend.describe(), this.#hiddenIn(legend));
      }
      return { title: coloring.name === "label" ? "truth" : coloring.name, colors };
    });
    this.stage.show(cloud, panes);
  }

  #showSettings() {
    const [shown, { dotScale, shaded }] = [this.#shown, this.settings];
    const state = { color: shown.at(-1).name, beside: shown.length > 1 };
    this.#toolbar.update([...this.#colorings.keys()], state);
    Object.assign(this.stage, { dotScale, shaded }).redraw();
  }
}

function holdsClasses(coloring) {
  return Boolean(coloring.describe().holdsClasses);
}
