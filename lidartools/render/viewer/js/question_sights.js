// The two sights of a question's point: a large one from the side, and a small one from above.

import { quantiles, unpack } from "./cloud.js";
import { make } from "./dom.js";
import { paint } from "./painting.js";
import { vantageOf } from "./question_vantage.js";
import { HIDDEN } from "./shaders.js";
import { Stage } from "./stage.js";

/** The mark is drawn over everything, so its nearest points show which surface it lies on. */
const BESIDE_THE_POINT = [255, 170, 225];
const WIDER_FROM_ABOVE = 2.5;
/** Metres above the point at which a roof or a crown is cut away. */
const HEADROOM = 0.5;
/** The least span of heights, in metres, that the ramp is stretched over. */
const LEAST_SPAN = 3;
/** Colour changes fastest within this many metres of the ground, so that kerbs show. */
const LOW = 0.4;

export class Sights {
  side = new Stage(() => {});
  above = new Stage(() => {});
  settings = { color: null, alone: false, cut: false };
  cloud = null;

  #wanted = null;

  constructor() {
    this.above.element.classList.add("questions-above");
    this.above.dotScale = 0.8;
    this.element = make("div.questions-sights", {}, this.side.element, this.above.element);
  }

  /** `bearing` is the point's direction from its sensor. Of calls that overlap, the last wins. */
  async show(record, bearing) {
    this.#wanted = record;
    const cloud = await unpack(record);
    if (record !== this.#wanted) return;
    const vantage = vantageOf(cloud, bearing);
    this.cloud = { ...cloud, ...vantage, spacing: Math.min(cloud.spacing, vantage.reach / 60) };
    this.settings.cut = vantage.covered;
    this.#repaint();
    this.reset();
  }

  /** The colourings that this question's points allow, the most telling first. */
  get colorings() {
    const has = (name) => this.cloud?.columns.has(name);
    const names = [
      has("rgb") && "photograph",
      has("intensity") && "height and intensity",
      "height",
      has("intensity") && "intensity",
    ];
    return names.filter(Boolean);
  }

  get coloring() {
    return this.colorings.find((name) => name === this.settings.color) ?? this.colorings[0];
  }

  /** Whether any point is from another frame than the question's. */
  get fused() {
    return Boolean(this.cloud?.columns.get("own").parts[0].includes(0));
  }

  nextColor() {
    const names = this.colorings;
    this.set({ color: names[(names.indexOf(this.coloring) + 1) % names.length] });
  }

  set(changes) {
    Object.assign(this.settings, changes);
    if (this.cloud) this.#repaint();
  }

  reset() {
    const { cloud, side, above } = this;
    if (!cloud) return;
    const { heading, tilt } = cloud;
    side.resetCamera();
    Object.assign(side.camera, { heading, tilt });
    above.resetCamera();
    Object.assign(above.camera, { heading, tilt: Math.PI / 2 });
    above.camera.zoom(WIDER_FROM_ABOVE);
  }

  #repaint() {
    const { cloud, settings } = this;
    const colors = COLORINGS[this.coloring](cloud);
    const [own] = cloud.columns.get("own").parts;
    const [x, y, z] = cloud.xyz;
    for (let i = 0; i < own.length; i++) {
      if (Math.hypot(x[i], y[i], z[i]) < cloud.reach / 18) colors.set(BESIDE_THE_POINT, 4 * i);
      if (settings.alone && !own[i]) colors[4 * i + 3] = HIDDEN;
      if (settings.cut && z[i] > HEADROOM) colors[4 * i + 3] = HIDDEN;
    }
    for (const stage of [this.side, this.above]) stage.show(cloud, [{ colors }]);
  }
}

const COLORINGS = {
  height: byHeight,
  "height and intensity": (cloud) => litByIntensity(byHeight(cloud), cloud),
  intensity: (cloud) => {
    const grey = cloud.columns.get("intensity").parts[0].map((value) => 65 + 0.75 * value);
    return paint(cloud.count, { kind: "rgb", parts: [grey, grey, grey], full: 255 });
  },
  photograph: (cloud) => {
    const { parts } = cloud.columns.get("rgb");
    return paint(cloud.count, { kind: "rgb", parts, full: 255 });
  },
};

function byHeight(cloud) {
  const values = cloud.xyz[2].map((z) => Math.asinh((z - cloud.ground) / LOW));
  const high = Math.max(quantiles(values, [0.98])[0], Math.asinh(LEAST_SPAN / LOW));
  // The ground starts a little way up the ramp, whose first colour is too dark to show markings.
  return paint(cloud.count, { kind: "ramp", values, low: -high / 4, high });
}

function litByIntensity(colors, cloud) {
  cloud.columns.get("intensity").parts[0].forEach((intensity, i) => {
    const factor = 0.55 + (0.9 * intensity) / 255;
    for (let at = 4 * i; at < 4 * i + 3; at++) colors[at] = Math.min(255, colors[at] * factor);
  });
  return colors;
}
