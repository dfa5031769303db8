// The classes to answer with, each with its key if it has one, and a search among them.

import { make, swatch } from "./dom.js";
import { cap } from "./keys.js";

export class ClassPicker {
  #names;
  #rows;
  #search;
  #found = [];

  /** `choose` gets a class's number, from 1. */
  constructor(classes, placeholder, choose) {
    this.#names = classes.map(({ name }) => name.toLowerCase());
    const keyless = () => classes.some(({ key }) => key) && make("span.steps-keyless");
    this.#rows = classes.map(({ name, color, key }, index) =>
      make(
        "button.viewer-row",
        { title: name, onclick: () => choose(index + 1) },
        key ? cap(key) : keyless(),
        swatch(color),
        make("span.viewer-name", {}, name),
      ),
    );
    this.#search = make("input.steps-search", {
      type: "text",
      placeholder,
      ariaLabel: "Find a class",
      oninput: () => this.#filter(),
      onkeydown: (event) => this.#steer(event, choose),
    });
    this.elements = [this.#search, make("div.steps-classes", {}, ...this.#rows)];
  }

  startSearch() {
    this.#search.focus();
  }

  /** Marks the class of this number, and ends any search. */
  update(number, disabled) {
    this.#rows.forEach((row, index) => {
      row.disabled = disabled;
      row.ariaCurrent = String(index + 1 === number);
    });
    Object.assign(this.#search, { value: "", disabled });
    this.#filter();
  }

  /** Leaves the classes whose names hold the text, and marks the one that Enter takes. */
  #filter() {
    const text = this.#search.value.trim().toLowerCase();
    const names = this.#names;
    const fit = (index) => (names[index] === text) + names[index].startsWith(text);
    const holding = [...names.keys()].filter((index) => names[index].includes(text));
    this.#found = text ? holding.toSorted((a, b) => fit(b) - fit(a)) : [];
    this.#rows.forEach((row, index) => {
      row.hidden = !holding.includes(index);
      row.classList.toggle("steps-found", index === this.#found[0]);
    });
  }

  #steer(event, choose) {
    if (event.key === "Enter" && this.#found.length) {
      this.#search.blur();
      choose(this.#found[0] + 1);
    } else if (event.key === "Escape") {
      this.#search.value = "";
      this.#filter();
      this.#search.blur();
    }
  }
}
