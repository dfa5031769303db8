// Which point is under the pointer.

import { HIDDEN, IN_FRONT } from "./shaders.js";

const REACH_PIXELS = 12;

/** The foremost dot that covers the place, or else the nearest within reach, or else null. */
export function pick(cloud, colors, camera, diameter, [x, y]) {
  const { positions } = cloud;
  const { focal, distance } = camera;
  const [right, up, ahead] = camera.axes;
  const target = camera.target.map((value, axis) => value - cloud.anchor[axis]);
  const covering = { index: null, order: Infinity };
  const nearest = { index: null, pixels: REACH_PIXELS };

  for (let i = 0; i < cloud.count; i++) {
    const state = colors[4 * i + 3];
    if (state === HIDDEN) continue;
    const dx = positions[3 * i] - target[0];
    const dy = positions[3 * i + 1] - target[1];
    const dz = positions[3 * i + 2] - target[2];
    const depth = dx * ahead[0] + dy * ahead[1] + dz * ahead[2] + distance;
    if (depth <= 0) continue;
    const across = ((dx * right[0] + dy * right[1]) * focal) / depth - x;
    const above = ((dx * up[0] + dy * up[1] + dz * up[2]) * focal) / depth - y;
    const pixels = Math.sqrt(across * across + above * above);
    if (pixels < nearest.pixels) Object.assign(nearest, { index: i, pixels });
    const radius = Math.max(diameter[1], Math.min(diameter[2], diameter[0] / depth)) / 2;
    const order = state === IN_FRONT ? -1 / depth : depth;
    if (pixels <= radius && order < covering.order) Object.assign(covering, { index: i, order });
  }
  return covering.index ?? nearest.index;
}
