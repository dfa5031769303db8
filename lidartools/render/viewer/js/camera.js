// A camera that orbits a target with z up. Lengths are metres, and places on the screen are
// pixels to the right of, and above, the middle of a pane.

import { coordinatesOf, inMetres, quantiles } from "./cloud.js";

const DEGREE = Math.PI / 180;
const HALF_ANGLE = 22 * DEGREE;
const NORTH = 90 * DEGREE;
/** The share of a pane that a map fills at first. */
const FILLED = 0.95;

export class Camera {
  target = [0, 0, 0];
  distance = 1;
  /** Where it looks: anticlockwise from +x, and down from level. */
  heading = 0;
  tilt = 0;
  /** The width and height of a pane. */
  size = [1, 1];

  /** Pixels for a metre that is a metre away. */
  get focal() {
    return Math.min(...this.size) / 2 / Math.tan(HALF_ANGLE);
  }

  get metresPerPixel() {
    return this.distance / this.focal;
  }

  /** Unit vectors to the right, up and ahead. */
  get axes() {
    const [x, y] = [Math.cos(this.heading), Math.sin(this.heading)];
    const [level, down] = [Math.cos(this.tilt), Math.sin(this.tilt)];
    return [
      [y, -x, 0],
      [x * down, y * down, level],
      [x * level, y * level, -down],
    ];
  }

  /** Where a place is on the screen, or null if it is behind the camera. */
  project(place) {
    const [right, up, ahead] = this.#fromTarget(place);
    const depth = ahead + this.distance;
    return depth > 0 ? [(right * this.focal) / depth, (up * this.focal) / depth] : null;
  }

  /** By a drag of so many pixels. */
  orbit(right, up) {
    this.heading -= right * 0.3 * DEGREE;
    this.tilt = Math.max(-90 * DEGREE, Math.min(90 * DEGREE, this.tilt - up * 0.3 * DEGREE));
  }

  /** The points follow the drag. The target keeps its height, unless the view is nearly level. */
  pan(right, up) {
    const [across, upwards] = this.axes;
    const slope = Math.sin(this.tilt);
    const ahead = [Math.cos(this.heading) / slope, Math.sin(this.heading) / slope, 0];
    const along = Math.abs(slope) > 0.25 ? ahead : upwards;
    const scale = this.metresPerPixel;
    this.target = this.target.map(
      (value, i) => value - scale * (right * across[i] + up * along[i]),
    );
  }

  /** A factor below 1 goes nearer, towards a place on the screen. */
  zoom(factor, [right, up] = [0, 0]) {
    const distance = Math.max(1e-3, Math.min(1e8, this.distance * factor));
    const share = 1 - distance / this.distance;
    this.pan(-right * share, -up * share);
    this.distance = distance;
  }

  /** North is up in a map, and straight ahead in a scan. */
  fromAbove(cloud) {
    this.heading = cloud.scan ? 0 : NORTH;
    this.tilt = 90 * DEGREE;
  }

  /** The first view: of the cloud's centre, from behind a scan's sensor, or from south of a map. */
  frame(cloud) {
    const sight = cloud.centre ? ofCentre(cloud) : cloud.scan ? ofScan(cloud) : ofMap(cloud);
    this.target = sight.target;
    this.heading = sight.heading;
    this.tilt = sight.tilt;
    this.distance = ((cloud.reach ?? sight.radius) || 1) / Math.tan(HALF_ANGLE);
    if (sight.corners && !cloud.reach) this.#fit(sight.corners);
  }

  /** Goes as near as leaves all the places in the pane. */
  #fit(places) {
    const needed = places.map((place) => {
      const [right, up, ahead] = this.#fromTarget(place);
      const share = Math.max(Math.abs(right) / this.size[0], Math.abs(up) / this.size[1]);
      return (2 * share * this.focal) / FILLED - ahead;
    });
    this.distance = Math.max(...needed) || this.distance;
  }

  #fromTarget(place) {
    const offset = place.map((value, axis) => value - this.target[axis]);
    return this.axes.map((axis) => dot(axis, offset));
  }
}

function ofCentre(cloud) {
  const target = inMetres(cloud, cloud.centre);
  const distanceOf = (index) => {
    const place = inMetres(cloud, coordinatesOf(cloud, index));
    return Math.hypot(...place.map((value, axis) => value - target[axis]));
  };
  const [marked] = quantiles(Array.from(cloud.marked, distanceOf), [0.95]);
  const surroundings = Math.min(cloud.scan ? 6 : 15, ofMap(cloud).radius);
  return {
    target,
    radius: Math.max(1.4 * marked, surroundings),
    // From the sensor's side, where the surfaces that it saw face the camera.
    heading: cloud.scan ? Math.atan2(target[1], target[0]) : NORTH,
    tilt: (cloud.scan ? 35 : 50) * DEGREE,
  };
}

function ofScan(cloud) {
  const [x, y, z] = cloud.xyz.map((values, axis) => values.map((v) => v * cloud.units[axis]));
  const [range] = quantiles(
    x.map((value, i) => Math.hypot(value, y[i])),
    [0.85],
  );
  const [ground] = quantiles(z, [0.2]);
  return { target: [0, 0, ground], radius: range, heading: 0, tilt: 35 * DEGREE };
}

function ofMap(cloud) {
  const ends = cloud.xyz.map((values) => quantiles(values, [0.002, 0.998]));
  const middle = inMetres(
    cloud,
    ends.map(([low, high]) => (low + high) / 2),
  );
  const sides = inMetres(
    cloud,
    ends.map(([low, high]) => high - low),
  );
  const corners = ends[0].flatMap((x) => ends[1].flatMap((y) => ends[2].map((z) => [x, y, z])));
  const ground = quantiles(cloud.xyz[2], [0.3])[0] * cloud.units[2];
  return {
    target: [middle[0], middle[1], ground],
    radius: Math.hypot(...sides) / 2,
    corners: corners.map((corner) => inMetres(cloud, corner)),
    heading: NORTH,
    tilt: 50 * DEGREE,
  };
}

function dot(a, b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}
