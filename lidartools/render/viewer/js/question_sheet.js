// The answers so far, which the browser keeps through a reload, and the CSV file that they make.

import { make } from "./dom.js";

/** An answer is a class's number, from 1, or one of these. */
export const OPEN = null;
export const SKIPPED = 0;

export class Sheet {
  /** The question that is being asked. One past the last is the end. */
  index = 0;
  /** Whether the last file that was saved holds every answer. */
  saved = true;
  /** Whether the browser is keeping the answers. */
  kept = true;

  #settings;
  #key;

  /** `onChange` is called when another tab with the same questions answers one. */
  constructor(settings, onChange) {
    this.#settings = settings;
    this.#key = `lidartools-answers-${settings.digest}`;
    this.answers = settings.questions.map(() => OPEN);
    this.#load();
    this.#keep();
    addEventListener("storage", ({ key, newValue }) => {
      if (key !== this.#key || !newValue) return;
      this.#load();
      onChange();
    });
  }

  get atEnd() {
    return this.index === this.answers.length;
  }

  /** What accepting would answer: the answer already given, or else the suggestion, if any. */
  get offered() {
    return this.answers[this.index] || this.#settings.questions[this.index]?.suggested || null;
  }

  get counts() {
    const count = (value) => this.answers.filter((answer) => answer === value).length;
    const [open, skipped] = [count(OPEN), count(SKIPPED)];
    return { open, skipped, answered: this.answers.length - open - skipped };
  }

  answer(value) {
    if (this.atEnd) return;
    this.saved &&= this.answers[this.index] === value;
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
    const { headings, questions, classes, skipped, file } = this.#settings;
    const cells = [skipped, ...classes.map(({ cell }) => cell)];
    const lines = questions.map(({ line }, index) => line + (cells[this.answers[index]] ?? ""));
    const text = new Blob([[headings, ...lines, ""].join("\n")], { type: "text/csv" });
    make("a", { href: URL.createObjectURL(text), download: file }).click();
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
