// The two sights of a question's point: a large one from the side, and a small one from above.

import { appearanceAfter, appearanceOf, APPEARANCES } from "./appearance.js";
import { unpack } from "./cloud.js";
import { make } from "./dom.js";
import { vantageOf } from "./question_vantage.js";
import { HIDDEN } from "./shaders.js";
import { Stage } from "./stage.js";

/** The mark is drawn over everything, so its nearest points show which surface it lies on. */
const BESIDE_THE_POINT = [255, 170, 225];
const WIDER_FROM_ABOVE = 2.5;
/** Metres above the point at which a roof or a crown is cut away. */
const HEADROOM = 0.5;

export class Sights {
  side = new Stage(() => {});
  above = new Stage(() => {});
  settings = { color: null, alone: false, cut: false };
  cloud = null;

  #wanted = null;

  constructor() {
    this.above.element.classList.add("questions-above");
    this.above.dotScale = 0.8;
    this.element = make("div.steps-sights", {}, this.side.element, this.above.element);
  }

  /**
   * `bearing` is the point's direction from its sensor.
   * Says whether it was shown, since of calls that overlap the last wins.
   */
  async show(record, bearing) {
    this.#wanted = record;
    const cloud = await unpack(record);
    if (record !== this.#wanted) return false;
    const vantage = vantageOf(cloud, bearing);
    this.cloud = { ...cloud, ...vantage, spacing: Math.min(cloud.spacing, vantage.reach / 60) };
    this.settings.cut = vantage.covered;
    this.#repaint();
    this.reset();
    return true;
  }

  get coloring() {
    return appearanceOf(this.cloud, this.settings.color);
  }

  /** Whether any point is from another frame than the question's. */
  get fused() {
    return Boolean(this.cloud?.columns.get("own").parts[0].includes(0));
  }

  nextColor() {
    this.set({ color: appearanceAfter(this.cloud, this.coloring) });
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
    const colors = APPEARANCES[this.coloring](cloud);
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
