// When to draw, and how many of the points, so that a slow computer still follows the pointer.

const SLOW_MILLISECONDS = 100;
const REST_MILLISECONDS = 400;
const FEWEST_POINTS = 50000;
/** WebGL steps over at most 255 bytes, and a position has 12. */
const LONGEST_STRIDE = 21;

export class Pace {
  #drawn = { sight: null, stride: 1 };
  #wholeMilliseconds = 0;
  #moving = false;
  #timer = null;

  /** The camera has moved. `atRest` is called once it has been still for a moment. */
  move(atRest) {
    this.#moving = true;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      this.#moving = false;
      atRest();
    }, REST_MILLISECONDS);
  }

  /** The points or their colours have changed, and are drawn whole. */
  forget() {
    this.#drawn.sight = null;
    this.#moving = false;
  }

  /** Calls `draw(stride)`, unless the `sight`, a string, is on the canvas in as much detail. */
  drawIfNeeded(sight, count, draw) {
    const slowness = Math.ceil(this.#wholeMilliseconds / SLOW_MILLISECONDS);
    const coarse = Math.min(slowness, LONGEST_STRIDE, Math.floor(count / FEWEST_POINTS));
    const stride = this.#moving ? Math.max(coarse, 1) : 1;
    if (sight === this.#drawn.sight && stride >= this.#drawn.stride) return;
    this.#drawn = { sight, stride };
    const start = performance.now();
    draw(stride);
    if (stride === 1) {
      requestAnimationFrame(() => (this.#wholeMilliseconds = performance.now() - start));
    }
  }
}
