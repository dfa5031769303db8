// The canvas with its camera, and what is drawn over it: pane titles, rings, a compass and a scale.

import { Camera } from "./camera.js";
import { coordinatesOf, inMetres } from "./cloud.js";
import { counted, fill, make } from "./dom.js";
import { Pace } from "./pace.js";
import { pick } from "./picking.js";
import { followPointer } from "./pointer.js";
import { Renderer } from "./renderer.js";

const NO_WEBGL =
  "This 3D view needs WebGL 2, which is off or missing in this browser. Turn on graphics " +
  "acceleration in its settings, or open the file in another browser. " +
  "“lidartools view -o picture.png” draws a picture without it.";
const LOST_WEBGL = "The browser took the graphics card away. If this stays, reload the page.";
const LONGEST_SCALE_PIXELS = 120;

export class Stage {
  camera = new Camera();
  dotScale = 1;
  shaded = true;
  /** The index of the point that was clicked. */
  selected = null;

  #canvas = make("canvas", { role: "img", ariaLabel: "The points, in 3D" });
  #overlay = make("div.viewer-panes");
  #message = make("div.viewer-message", { role: "alert" });
  #needle = make("span.viewer-needle", {}, "↑");
  #bearing = make("span");
  #scale = make("span.viewer-scale");
  #renderer = null;
  #cloud = null;
  #panes = [];
  #pace = new Pace();
  #drawing = false;

  /** `onPick` gets the index of a point that is clicked, or null for a click on nothing. */
  constructor(onPick) {
    const guides = make("div.viewer-guides", {}, this.#needle, this.#bearing, this.#scale);
    this.element = make("div.viewer-stage", {}, this.#canvas, this.#overlay, guides, this.#message);
    this.#startGraphics();
    this.#canvas.addEventListener("webglcontextrestored", () => this.#startGraphics());
    this.#canvas.addEventListener("webglcontextlost", (event) => {
      // Only then does the browser give it back.
      event.preventDefault();
      this.#renderer = null;
      this.say(LOST_WEBGL);
    });
    new ResizeObserver(() => this.redraw()).observe(this.element);
    followPointer(this.#canvas, this.camera, {
      locate: (event) => this.#locate(event).place,
      moved: () => this.moved(),
      clicked: (event) => onPick(this.#pick(event)),
      doubleClicked: (event) => this.#turnAbout(this.#pick(event)),
    });
  }

  /** Each pane has a `title` and `colors`. */
  show(cloud, panes) {
    if (cloud !== this.#cloud) this.#renderer?.setPositions(cloud.positions);
    this.#renderer?.setColors(panes.map((pane) => pane.colors));
    this.#cloud = cloud;
    this.#panes = panes;
    this.#pace.forget();
    this.redraw();
  }

  /** For whoever moves the camera step by step. */
  moved() {
    this.#pace.move(() => this.redraw());
    this.redraw();
  }

  resetCamera() {
    this.#measure();
    this.camera.frame(this.#cloud);
    this.redraw();
  }

  say(message) {
    fill(this.#message, message);
  }

  /** Draws once before the next repaint, however often it is called. */
  redraw() {
    if (this.#drawing) return;
    this.#drawing = true;
    requestAnimationFrame(() => {
      this.#drawing = false;
      if (this.#cloud && this.#renderer && this.element.clientHeight) this.#draw();
    });
  }

  #startGraphics() {
    // The drawing buffer is kept, so that the browser can save or print the picture.
    const options = { alpha: false, antialias: false, depth: false, preserveDrawingBuffer: true };
    const gl = this.#canvas.getContext("webgl2", options);
    this.say(gl ? null : NO_WEBGL);
    if (!gl) return;
    this.#renderer = new Renderer(gl);
    if (!this.#cloud) return;
    this.#renderer.setPositions(this.#cloud.positions);
    this.show(this.#cloud, this.#panes);
  }

  #measure() {
    const { clientWidth, clientHeight } = this.element;
    if (clientHeight) this.camera.size = [clientWidth / this.#panes.length, clientHeight];
  }

  #draw() {
    const { clientWidth, clientHeight } = this.element;
    const [width, height] = [clientWidth, clientHeight].map((side) =>
      Math.ceil(side * devicePixelRatio),
    );
    if (this.#canvas.width !== width || this.#canvas.height !== height) {
      Object.assign(this.#canvas, { width, height });
    }
    this.#measure();
    const sight = JSON.stringify([this.camera, this.dotScale, this.shaded, width, height]);
    this.#pace.drawIfNeeded(sight, this.#cloud.count, (stride) => {
      this.#renderer.draw(this.#cloud, this.camera, this.#diameter, this.shaded, stride);
    });
    fill(this.#overlay, ...this.#panes.map((pane) => this.#paneOverlay(pane)));
    this.#drawGuides();
  }

  /** Dots are as wide as the points are apart, so that surfaces look closed, within limits. */
  get #diameter() {
    return [1.3 * this.#cloud.spacing * this.camera.focal, 2, 9].map(
      (size) => size * this.dotScale,
    );
  }

  #paneOverlay(pane) {
    const title = this.#panes.length > 1 && make("span.viewer-pane-title", {}, pane.title);
    const selected = this.selected === null ? null : coordinatesOf(this.#cloud, this.selected);
    const rings = [this.#ring("centre", this.#cloud.centre), this.#ring("selected", selected)];
    return make("div.viewer-pane", {}, title, ...rings);
  }

  #ring(kind, place) {
    const seen = place && this.camera.project(inMetres(this.#cloud, place));
    if (!seen) return null;
    const ring = make(`span.viewer-ring.viewer-${kind}`);
    ring.style.translate = `${seen[0]}px ${-seen[1]}px`;
    return ring;
  }

  #drawGuides() {
    const { heading, metresPerPixel } = this.camera;
    this.#needle.style.rotate = `${this.#cloud.scan ? heading : heading - Math.PI / 2}rad`;
    fill(this.#bearing, this.#cloud.scan ? "x" : "N");
    const longest = LONGEST_SCALE_PIXELS * metresPerPixel;
    const power = 10 ** Math.floor(Math.log10(longest));
    const metres = power * ([5, 2].find((factor) => factor * power <= longest) ?? 1);
    this.#scale.style.width = `${metres / metresPerPixel}px`;
    fill(this.#scale, metres < 1 ? `${counted(metres * 1000)} mm` : `${counted(metres)} m`);
  }

  #locate(event) {
    const box = this.#canvas.getBoundingClientRect();
    const [width, height] = this.camera.size;
    const x = event.clientX - box.left;
    const pane = Math.max(0, Math.min(this.#panes.length - 1, Math.floor(x / width)));
    return { pane, place: [x - (pane + 0.5) * width, height / 2 - (event.clientY - box.top)] };
  }

  #pick(event) {
    if (!this.#cloud || !this.#renderer) return null;
    const { pane, place } = this.#locate(event);
    return pick(this.#cloud, this.#panes[pane].colors, this.camera, this.#diameter, place);
  }

  #turnAbout(index) {
    if (index === null) return;
    this.camera.target = inMetres(this.#cloud, coordinatesOf(this.#cloud, index));
    this.camera.zoom(0.5);
    this.redraw();
  }
}
