// The two sights of a question's point: a large one from the side, and a small one from above.

import { quantiles, unpack } from "./cloud.js";
import { make } from "./dom.js";
import { paint } from "./painting.js";
import { HIDDEN, IN_FRONT } from "./shaders.js";
import { Stage } from "./stage.js";

const DEGREE = Math.PI / 180;
const MARK = [255, 40, 200, IN_FRONT];
/** The first sight is wide enough for so many points, within limits in metres. */
const POINTS_IN_SIGHT = 2500;
const SCAN_REACH = [3.5, 8];
const MAP_REACH = [1.5, 40];
const WIDER_FROM_ABOVE = 2.5;
/** Metres above the point at which a roof or a crown is cut away. */
const HEADROOM = 0.5;
/** The least span of heights, in metres, that the ramp is stretched over. */
const LEAST_SPAN = 3;

export class Sights {
  side = new Stage(() => {});
  above = new Stage(() => {});
  settings = { color: null, alone: false, cut: false };
  cloud = null;

  #wanted = null;
  #bearing = 0;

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
    this.cloud = withItsCentre(cloud);
    this.#bearing = bearing;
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

  /** From the sensor's side, where nothing hid the point, or from south of a map. */
  reset() {
    const { cloud, side, above } = this;
    if (!cloud) return;
    const heading = cloud.scan ? this.#bearing : 90 * DEGREE;
    side.resetCamera();
    Object.assign(side.camera, { heading, tilt: (cloud.scan ? 24 : 38) * DEGREE });
    above.resetCamera();
    Object.assign(above.camera, { heading, tilt: 90 * DEGREE });
    above.camera.zoom(WIDER_FROM_ABOVE);
  }

  #repaint() {
    const { cloud, settings } = this;
    const colors = COLORINGS[this.coloring](cloud);
    const [own, heights] = [cloud.columns.get("own").parts[0], cloud.xyz[2]];
    for (let i = 0; i < own.length; i++) {
      const hidden = (settings.alone && !own[i]) || (settings.cut && heights[i] > HEADROOM);
      if (hidden) colors[4 * i + 3] = HIDDEN;
    }
    colors.set(MARK, 4 * own.length);
    for (const stage of [this.side, this.above]) stage.show(cloud, [{ colors }]);
  }
}

/** Adds the question's point, at the origin, and how near to it the camera starts. */
function withItsCentre(cloud) {
  const [x, y, z] = cloud.xyz;
  const distances = x.map((_, i) => Math.hypot(x[i], y[i], z[i]));
  const [enough] = quantiles(distances, [Math.min(0.5, POINTS_IN_SIGHT / cloud.count)]);
  const [least, most] = cloud.scan ? SCAN_REACH : MAP_REACH;
  const reach = Math.max(least, Math.min(most, 1.5 * enough));
  const longer = (values, by) => {
    const result = new values.constructor(values.length + by);
    result.set(values);
    return result;
  };
  return {
    ...cloud,
    reach,
    spacing: Math.min(cloud.spacing, reach / 60),
    count: cloud.count + 1,
    xyz: cloud.xyz.map((values) => longer(values, 1)),
    positions: longer(cloud.positions, 3),
  };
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
  const values = cloud.xyz[2];
  const [ground, top] = quantiles(values, [0.03, 0.98]);
  const span = Math.max(top - ground, LEAST_SPAN);
  // The ground starts a little way up the ramp, whose first colour is too dark to show markings.
  return paint(cloud.count, { kind: "ramp", values, low: ground - span / 4, high: ground + span });
}

function litByIntensity(colors, cloud) {
  cloud.columns.get("intensity").parts[0].forEach((intensity, i) => {
    const factor = 0.5 + (0.9 * intensity) / 255;
    for (let at = 4 * i; at < 4 * i + 3; at++) colors[at] = Math.min(255, colors[at] * factor);
  });
  return colors;
}
