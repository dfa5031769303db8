// A person's answers so far, which the browser keeps through a reload, and the file that they make.

import { make } from "./dom.js";

/** An answer is a class's number, from 1, or one of these. A page may add negative ones. */
export const OPEN = null;
export const SKIPPED = 0;

export class Sheet {
  /** The step that is shown. One past the last is the end. */
  index = 0;
  /** Whether the last file that was saved holds every answer. */
  saved = true;
  /** Whether the browser is keeping the answers. */
  kept = true;
  /** Called when another tab with the same page gives an answer. */
  onChange = () => {};

  #settings;
  #lineOf;
  #key;

  /**
   * `settings` has the `steps`, their `digest`, and the `file`'s name and `headings`.
   * `lineOf(step, answer)` gives a line of the file.
   */
  constructor(settings, lineOf) {
    this.#settings = settings;
    this.#lineOf = lineOf;
    this.#key = `lidartools-answers-${settings.digest}`;
    this.answers = settings.steps.map(() => OPEN);
    this.#load();
    this.#keep();
    addEventListener("storage", ({ key, newValue }) => {
      if (key !== this.#key || !newValue) return;
      this.#load();
      this.onChange();
    });
  }

  get file() {
    return this.#settings.file;
  }

  get atEnd() {
    return this.index === this.answers.length;
  }

  /** The step that is shown, and its answer so far. Both are undefined at the end. */
  get step() {
    return this.#settings.steps[this.index];
  }

  get given() {
    return this.answers[this.index];
  }

  get counts() {
    const count = (value) => this.answers.filter((answer) => answer === value).length;
    const [open, skipped] = [count(OPEN), count(SKIPPED)];
    return { open, skipped, answered: this.answers.length - open - skipped };
  }

  answer(value) {
    if (this.atEnd) return;
    this.saved &&= this.given === value;
    this.answers[this.index] = value;
    this.go(this.index + 1);
  }

  go(index) {
    this.index = Math.max(0, Math.min(this.answers.length, index));
    this.#keep();
  }

  goToFirstOpen() {
    this.go(this.answers.includes(OPEN) ? this.answers.indexOf(OPEN) : Infinity);
  }

  save() {
    const { headings, steps } = this.#settings;
    const lines = steps.map((step, index) => this.#lineOf(step, this.answers[index]));
    const text = new Blob([[headings, ...lines, ""].join("\n")], { type: "text/csv" });
    make("a", { href: URL.createObjectURL(text), download: this.file }).click();
    this.saved = true;
    this.#keep();
  }

  #load() {
    try {
      const stored = JSON.parse(localStorage.getItem(this.#key));
      if (stored?.answers.length === this.answers.length) Object.assign(this, stored);
    } catch {
      this.kept = false;
    }
  }

  #keep() {
    const { answers, index, saved } = this;
    try {
      localStorage.setItem(this.#key, JSON.stringify({ answers, index, saved }));
      this.kept = true;
    } catch {
      this.kept = false;
    }
  }
}
