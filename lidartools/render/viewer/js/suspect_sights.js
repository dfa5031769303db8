// The two sights of a suspect, with one camera: its labels, and beside them how the points look.

import { appearanceAfter, appearanceOf, APPEARANCES } from "./appearance.js";
import { inMetres, quantiles, unpack } from "./cloud.js";
import { fill, make, swatch } from "./dom.js";
import { highlight, paint } from "./painting.js";
import { HIDDEN } from "./shaders.js";
import { Stage } from "./stage.js";

/** The first sight reaches at least this many metres from the centre, and so far past a suspect. */
const LEAST_SCAN_REACH = 3.2;
const LEAST_MAP_REACH = 9;
const ROOM_AROUND = 1.4;
/** Metres above the suspect at which a roof or a crown is cut away. */
const HEADROOM = 0.5;
/** The share of white in a suspect's colour, so that one of a dark class stands out too. */
const WHITENED = 0.3;

export class Sights {
  stage = new Stage(() => {});
  settings = { color: null, marking: true, cut: false };
  cloud = null;

  #wanted = null;
  #legend = make("div.suspects-legend");

  constructor() {
    this.element = make("div.steps-sights", {}, this.stage.element, this.#legend);
  }

  /** Says whether it was shown, since of calls that overlap the last wins. */
  async show(record) {
    this.#wanted = record;
    const cloud = await unpack(record);
    if (record !== this.#wanted) return false;
    const ground = quantiles(cloud.xyz[2], [0.02])[0] * cloud.units[2];
    this.cloud = { ...cloud, ground, ...measureMarked(cloud) };
    const entry = ({ name, color }) => make("span", {}, swatch(color), name);
    fill(this.#legend, ...Object.values(cloud.classes).map(entry));
    this.#repaint();
    this.stage.resetCamera();
    return true;
  }

  get coloring() {
    return appearanceOf(this.cloud, this.settings.color);
  }

  nextColor() {
    this.set({ color: appearanceAfter(this.cloud, this.coloring) });
  }

  set(changes) {
    Object.assign(this.settings, changes);
    if (this.cloud) this.#repaint();
  }

  #repaint() {
    const { cloud, settings } = this;
    const [values] = cloud.columns.get("label").parts;
    const labels = paint(cloud.count, { kind: "groups", values, groups: cloud.classes });
    if (settings.marking) whiten(labels, cloud.marked);
    const panes = [
      { title: "labels", colors: labels },
      { title: this.coloring, colors: APPEARANCES[this.coloring](cloud) },
    ];
    for (const { colors } of panes) {
      if (settings.marking) highlight(colors, cloud.marked);
      if (settings.cut) cutAbove(cloud, colors);
    }
    this.stage.show(cloud, panes);
  }
}

/** How far the camera must `reach` to show the marked points, and their `top`, in metres. */
function measureMarked(cloud) {
  if (!cloud.marked.length) return { top: Infinity };
  const centre = inMetres(cloud, cloud.centre);
  const offsets = Array.from(cloud.marked, (i) => cloud.positions.subarray(3 * i, 3 * i + 3));
  const distances = offsets.map((offset) => Math.hypot(...offset));
  const least = cloud.scan ? LEAST_SCAN_REACH : LEAST_MAP_REACH;
  return {
    reach: Math.max(least, ROOM_AROUND * quantiles(distances, [0.95])[0]),
    top: centre[2] + offsets.reduce((highest, [, , z]) => Math.max(highest, z), 0),
  };
}

function whiten(colors, marked) {
  for (const index of marked) {
    for (let at = 4 * index; at < 4 * index + 3; at++) colors[at] += WHITENED * (255 - colors[at]);
  }
}

function cutAbove(cloud, colors) {
  cloud.xyz[2].forEach((z, i) => {
    if (z * cloud.units[2] > cloud.top + HEADROOM) colors[4 * i + 3] = HIDDEN;
  });
}
