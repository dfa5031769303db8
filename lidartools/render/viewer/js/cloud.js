// The points of one record of packing.py.

const TYPES = {
  int8: Int8Array,
  uint8: Uint8Array,
  int16: Int16Array,
  uint16: Uint16Array,
  int32: Int32Array,
  uint32: Uint32Array,
  int64: BigInt64Array,
  uint64: BigUint64Array,
  float32: Float32Array,
  float64: Float64Array,
};
const LIKELIEST_CLASSES = "probability/class";

/** The tiles of one map are stretches of one record, which is decoded once. */
let latest = { record: null, cloud: null };

/**
 * The record, with these decoded:
 * - `xyz`, an array of doubles for each axis, in the frame's own coordinates;
 * - `columns`, by name, each with an array in `parts` for each of its components;
 * - `likeliest`, if there are probabilities: for each rank, the class that they are of;
 * - `marked`, the indices of the marked points.
 *
 * A record with a `whole` is its `count` points from `start`, with the columns in `columnNames`.
 */
export async function unpack(record) {
  const whole = record.whole ?? record;
  if (latest.record !== whole) latest = { record: whole, cloud: decode(whole) };
  const cloud = await latest.cloud;
  return placed(record.whole ? stretchOf(cloud, record) : cloud);
}

async function decode(record) {
  const [xyz, columns, mask] = await Promise.all([
    Promise.all(record.axes.map(unpackAxis)),
    Promise.all(record.columns.map((column) => unpackColumn(column, record.count))),
    record.marked ? unpackArray(record.marked) : [],
  ]);
  const marked = [];
  mask.forEach((isMarked, index) => isMarked && marked.push(index));
  const named = new Map(columns.map((column) => [column.name, column]));
  const likeliest = named.get(LIKELIEST_CLASSES)?.parts;
  named.delete(LIKELIEST_CLASSES);
  return { ...record, xyz, columns: named, likeliest, marked: Uint32Array.from(marked) };
}

function stretchOf(cloud, stretch) {
  const cut = (values) => values.subarray(stretch.start, stretch.start + stretch.count);
  const columns = [...cloud.columns]
    .filter(([name]) => stretch.columnNames.includes(name))
    .map(([name, column]) => [name, { ...column, parts: column.parts.map(cut) }]);
  const [xyz, likeliest] = [cloud.xyz.map(cut), cloud.likeliest?.map(cut)];
  return { ...cloud, ...stretch, xyz, likeliest, columns: new Map(columns) };
}

/** Adds `positions` in metres from `anchor`: a GPU's floats are too short for map coordinates. */
function placed(cloud) {
  const middle = cloud.centre ?? cloud.xyz.map((values) => quantiles(values, [0.5])[0]);
  const anchor = inMetres(cloud, middle);
  const positions = new Float32Array(3 * cloud.count);
  cloud.xyz.forEach((values, axis) => {
    const unit = cloud.units[axis];
    for (let i = 0; i < cloud.count; i++) positions[3 * i + axis] = values[i] * unit - anchor[axis];
  });
  return { ...cloud, anchor, positions };
}

export function inMetres(cloud, place) {
  return place.map((value, axis) => value * cloud.units[axis]);
}

export function coordinatesOf(cloud, index) {
  return cloud.xyz.map((values) => values[index]);
}

/** Of a sample of the finite values. Zero if there are none. */
export function quantiles(values, shares) {
  const stride = Math.ceil(values.length / 20000);
  const sample = [];
  for (let i = 0; i < values.length; i += stride) sample.push(Number(values[i]));
  const sorted = Float64Array.from(sample.filter(Number.isFinite)).sort();
  return shares.map((share) => sorted[Math.round(share * (sorted.length - 1))] ?? 0);
}

async function unpackAxis(axis) {
  const differences = await unpackArray(axis);
  const values = new Float64Array(differences.length);
  const stepsPerUnit = 10 ** axis.decimals;
  let steps = 0;
  for (let i = 0; i < values.length; i++) {
    steps += differences[i] % 2 ? -(differences[i] + 1) / 2 : differences[i] / 2;
    values[i] = axis.origin + steps / stepsPerUnit;
  }
  return values;
}

async function unpackColumn(column, count) {
  let values = await unpackArray(column);
  if (column.table) {
    const [table, numbers] = [await unpackArray(column.table), values];
    values = new table.constructor(numbers.length);
    for (let i = 0; i < values.length; i++) values[i] = table[numbers[i]];
  }
  const part = (_, index) => values.subarray(index * count, (index + 1) * count);
  const parts = Array.from({ length: column.width }, part);
  return { name: column.name, holdsClasses: column.holdsClasses, parts };
}

async function unpackArray({ type, data }) {
  const planes = await inflate(data);
  const size = TYPES[type].BYTES_PER_ELEMENT;
  const count = planes.length / size;
  const bytes = new Uint8Array(planes.length);
  for (let byte = 0; byte < size; byte++) {
    for (let i = 0; i < count; i++) bytes[i * size + byte] = planes[byte * count + i];
  }
  return new TYPES[type](bytes.buffer);
}

async function inflate(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}
