// Where to look at a question's point from. The point is at the origin, and lengths are metres.

import { quantiles } from "./cloud.js";

const DEGREE = Math.PI / 180;
/** The first sight is wide enough for so many points, within limits. */
const POINTS_IN_SIGHT = 2500;
const SCAN_REACH = [4.2, 8];
const MAP_REACH = [1.5, 40];
/** Turns from the usual heading, in the order in which they are tried. */
const TURNS = [0, 30, -30, 60, -60, 90, -90, 135, -135, 180].map((turn) => turn * DEGREE);
/** More points than this on the line of sight make the mark seem to lie on them. */
const MOST_IN_THE_WAY = 3;

/**
 * The camera's `reach`, `heading` and `tilt`; whether the point is `covered` from every side; and
 * the height of the `ground` near it. `bearing` is its direction from its sensor.
 */
export function vantageOf(cloud, bearing) {
  const [x, y, z] = cloud.xyz;
  const distances = x.map((_, i) => Math.hypot(x[i], y[i], z[i]));
  const [enough] = quantiles(distances, [Math.min(0.5, POINTS_IN_SIGHT / cloud.count)]);
  const [least, most] = cloud.scan ? SCAN_REACH : MAP_REACH;
  const reach = Math.max(least, Math.min(most, 1.8 * enough));
  const near = z.filter((_, i) => Math.hypot(x[i], y[i]) < reach / 2);
  const ground = Math.min(0, quantiles(near, [0.02])[0]);

  // Usually from the sensor's side, whose surfaces were seen, or from south of a map.
  const [usual, tilt] = cloud.scan ? [bearing, 24 * DEGREE] : [90 * DEGREE, 38 * DEGREE];
  const turn = TURNS.find((by) => inTheWay(cloud, usual + by, tilt, reach) <= MOST_IN_THE_WAY);
  return { reach, ground, tilt, heading: usual + (turn ?? 0), covered: turn === undefined };
}

/** How many points are close to the line from the point to a camera, and well in front of it. */
function inTheWay({ xyz: [x, y, z], count }, heading, tilt, reach) {
  const level = Math.cos(tilt);
  const back = [-Math.cos(heading) * level, -Math.sin(heading) * level, Math.sin(tilt)];
  let found = 0;
  for (let i = 0; i < count; i++) {
    const along = x[i] * back[0] + y[i] * back[1] + z[i] * back[2];
    const aside = x[i] ** 2 + y[i] ** 2 + z[i] ** 2 - along ** 2;
    if (along > reach / 6 && aside < (reach / 22) ** 2) found++;
  }
  return found;
}
