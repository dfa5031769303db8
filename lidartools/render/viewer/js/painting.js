// From a colouring to four bytes for each point.

import { colorOfNumber } from "./colorings.js";
import { BACKGROUND } from "./renderer.js";
import { HIDDEN, IN_FRONT, PLAIN } from "./shaders.js";

/** From dark to light, and all lighter than the background. */
export const RAMP = [
  [84, 56, 168],
  [44, 116, 214],
  [24, 176, 178],
  [116, 212, 92],
  [252, 234, 70],
];
const NO_VALUE = [107, 107, 107];
const FADED = 0.45;
const LEVELS = Array.from({ length: 256 }, (_, level) => onRamp(level / 255));

export function paint(count, description) {
  const colorOf = PAINTERS[description.kind](description);
  const colors = new Uint8Array(4 * count).fill(PLAIN);
  for (let i = 0; i < count; i++) {
    const color = colorOf(i);
    for (let channel = 0; channel < 3; channel++) colors[4 * i + channel] = color[channel];
  }
  return colors;
}

/** Brings the marked points to the front. Unless there is just one, the others fade. */
export function highlight(colors, marked) {
  const before = colors.slice();
  if (marked.length > 1) {
    for (let i = 0; i < colors.length; i++) {
      if (i % 4 < 3) colors[i] = FADED * colors[i] + (1 - FADED) * BACKGROUND[i % 4];
    }
  }
  for (const index of marked) {
    colors.set(before.subarray(4 * index, 4 * index + 3), 4 * index);
    colors[4 * index + 3] = IN_FRONT;
  }
}

/** Hides the points of the groups with these names. */
export function hide(colors, { values, groups }, names) {
  const isHidden = ([, group]) => names.has(group.name);
  const hidden = new Set(
    Object.entries(groups)
      .filter(isHidden)
      .map(([value]) => Number(value)),
  );
  if (!hidden.size) return;
  for (let i = 0; i < values.length; i++) {
    if (hidden.has(values[i])) colors[4 * i + 3] = HIDDEN;
  }
}

/** For each kind of colouring, a function from a point's index to its colour. */
const PAINTERS = {
  groups:
    ({ values, groups }) =>
    (i) =>
      groups[values[i]].color,
  ids:
    ({ values }) =>
    (i) =>
      values[i] > 0 ? colorOfNumber(values[i]) : NO_VALUE,
  rgb:
    ({ parts, full }) =>
    (i) =>
      parts.map((channel) => (channel[i] * 255) / full),
  ramp:
    ({ values, low, high }) =>
    (i) => {
      const share = (Number(values[i]) - low) / (high - low || 1);
      return LEVELS[Math.round(255 * Math.max(0, Math.min(1, share)))] ?? NO_VALUE;
    },
};

function onRamp(share) {
  const position = share * (RAMP.length - 1);
  const below = Math.min(Math.floor(position), RAMP.length - 2);
  return RAMP[below].map((value, i) => value + (position - below) * (RAMP[below + 1][i] - value));
}
