// The ways to colour a cloud. Each has a `name`, and `describe()` gives one of:
// - { kind: "groups", values, groups, holdsClasses }, with a name and colour for each value;
// - { kind: "ramp", values, low, high };
// - { kind: "ids", values }, for numbers that only tell things apart;
// - { kind: "rgb", parts, full }.

import { quantiles } from "./cloud.js";

const OUTCOMES = [
  { name: "unlabelled", color: [84, 84, 84] },
  { name: "right", color: [173, 194, 214] },
  { name: "wrong", color: [255, 64, 38] },
];
const MOST_GROUPS = 12;
const IDS = new Set(["instance", "predicted_instance", "voxel", "cell"]);

export function coloringsOf(cloud) {
  const found = new Map();
  const add = (name, describe) => {
    // A file may have a field of its own with the name of one of ours.
    const free = found.has(name) ? `${name} (column)` : name;
    let description = null;
    found.set(free, { name: free, describe: () => (description ??= describe()) });
  };
  const columns = [...cloud.columns.values()];
  const [label, prediction] = ["label", "prediction"].map((name) => cloud.columns.get(name));
  const probability = cloud.columns.get("probability");

  for (const { name, parts } of columns.filter((column) => column.holdsClasses)) {
    add(name, () => ({
      kind: "groups",
      values: parts[0],
      groups: cloud.classes,
      holdsClasses: true,
    }));
  }
  if (label && prediction) add("error", () => errors(label.parts[0], prediction.parts[0]));
  if (probability) add("probability", () => ramp(probability.parts[0], [0, 1]));
  add("height", () => ramp(cloud.xyz[2]));
  if (cloud.scan) add("range", () => ramp(ranges(cloud)));
  for (const column of columns.filter((other) => !other.holdsClasses && other !== probability)) {
    const { name, parts } = column;
    if (name === "rgb") add(name, () => photograph(parts));
    else if (IDS.has(name)) add(name, () => ({ kind: "ids", values: parts[0] }));
    else if (parts.length === 1) add(name, () => numbers(parts[0]));
    else parts.forEach((values, index) => add(`${name}[${index}]`, () => numbers(values)));
  }
  for (const number of probability ? [...new Set(cloud.likeliest[0])].sort((a, b) => a - b) : []) {
    const values = () => probabilityOf(number, cloud.likeliest, probability.parts);
    add(`probability of ${cloud.classes[number].name}`, () => ramp(values(), [0, 1]));
  }
  return found;
}

/** Hues a golden angle apart, so that neighbouring numbers differ. */
export function colorOfNumber(number) {
  const hue = (number * 0.381966 + 0.55) * 2 * Math.PI;
  return [0, 1, 2].map((third) => Math.round(160 + 95 * Math.cos(hue - (third * 2 * Math.PI) / 3)));
}

function errors(label, prediction) {
  const values = new Uint8Array(label.length);
  for (let i = 0; i < values.length; i++) {
    if (label[i]) values[i] = label[i] === prediction[i] ? 1 : 2;
  }
  return { kind: "groups", values, groups: OUTCOMES };
}

function ramp(values, ends = quantiles(values, [0.01, 0.99])) {
  const [low, high] = ends[0] < ends[1] ? ends : quantiles(values, [0, 1]);
  return { kind: "ramp", values, low, high };
}

/** A few whole numbers, such as return numbers, are groups. */
function numbers(values) {
  const seen = new Set();
  for (const value of values) {
    if (seen.add(value).size > MOST_GROUPS || !Number.isInteger(value)) return ramp(values);
  }
  const sorted = [...seen].sort((a, b) => a - b);
  const group = (value, rank) => [value, { name: String(value), color: colorOfNumber(rank) }];
  return { kind: "groups", values, groups: Object.fromEntries(sorted.map(group)) };
}

/** Zero where the class is not among a point's likeliest. */
function probabilityOf(number, likeliest, shares) {
  const values = new Float32Array(shares[0].length);
  likeliest.forEach((classes, rank) => {
    for (let i = 0; i < values.length; i++) {
      if (classes[i] === number) values[i] = shares[rank][i];
    }
  });
  return values;
}

function ranges({ xyz: [x, y, z], units }) {
  return x.map((_, i) => Math.hypot(x[i] * units[0], y[i] * units[1], z[i] * units[2]));
}

function photograph(parts) {
  const deep = parts.some((channel) => channel.some((value) => value > 255));
  return { kind: "rgb", parts, full: deep ? 65535 : 255 };
}
