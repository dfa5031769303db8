// Colourings that show what points look like, whatever their labels. Intensity and colour are bytes.

import { quantiles } from "./cloud.js";
import { paint } from "./painting.js";

/** The least span of heights, in metres, that the ramp is stretched over. */
const LEAST_SPAN = 3;
/** Colour changes fastest within this many metres of the ground, so that kerbs show. */
const LOW = 0.4;

/** By name, a function of a cloud whose `ground` is a height in metres. */
export const APPEARANCES = {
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

/** The `wanted` one if the cloud's points allow it, or else the most telling that they do. */
export function appearanceOf(cloud, wanted) {
  const names = allowedBy(cloud);
  return names.includes(wanted) ? wanted : names[0];
}

export function appearanceAfter(cloud, name) {
  const names = allowedBy(cloud);
  return names[(names.indexOf(name) + 1) % names.length];
}

function allowedBy(cloud) {
  const has = (name) => cloud?.columns.has(name);
  const names = [
    has("rgb") && "photograph",
    has("intensity") && "height and intensity",
    "height",
    has("intensity") && "intensity",
  ];
  return names.filter(Boolean);
}

function byHeight(cloud) {
  const values = cloud.xyz[2].map((z) => Math.asinh((z * cloud.units[2] - cloud.ground) / LOW));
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
