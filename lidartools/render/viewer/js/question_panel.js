// The side of the page: what to answer, the classes with their keys, and a search among them.

import { fill, make, swatch } from "./dom.js";

export function cap(key) {
  return make("kbd", {}, key);
}

export class Panel {
  #classes;
  #accept;
  #rows;
  #search = make("input.questions-search", {
    type: "text",
    placeholder: "/  find a class",
    ariaLabel: "Find a class",
  });
  #found = [];
  #back;
  #skip;

  /** `actions` has `accept()`, `answer(number)`, `skip()` and `back()`. */
  constructor(classes, actions) {
    this.#classes = classes;
    this.#accept = make("button.questions-accept", { onclick: actions.accept });
    this.#skip = make("button", { onclick: actions.skip }, cap("Space"), "Skip");
    this.#back = make("button", { onclick: actions.back }, cap("⌫"), "Back");
    this.#rows = classes.map(({ name, color, key }, index) =>
      make(
        "button.viewer-row",
        { title: name, onclick: () => actions.answer(index + 1) },
        key ? cap(key.toUpperCase()) : make("span.questions-keyless"),
        swatch(color),
        make("span.viewer-name", {}, name),
      ),
    );
    this.#search.oninput = () => this.#filter();
    this.#search.onkeydown = (event) => this.#steerSearch(event, actions);
    this.element = make(
      "div.questions-panel",
      {},
      this.#accept,
      make("div.questions-pair", {}, this.#back, this.#skip),
      this.#search,
      make("div.questions-classes", {}, ...this.#rows),
    );
  }

  startSearch() {
    this.#search.focus();
  }

  update(sheet) {
    const offered = this.#classes[sheet.offered - 1];
    const answer = sheet.answers[sheet.index];
    const lines = (small, ...large) => [
      make("span.questions-small", {}, ...small),
      make("span.questions-large", {}, ...large),
    ];
    if (sheet.atEnd) {
      fill(this.#accept, ...lines([cap("Enter"), "saves"], "your answers"));
    } else if (offered) {
      const what = answer ? "keeps your answer" : "accepts the suggestion";
      fill(this.#accept, ...lines([cap("Enter"), what], swatch(offered.color), offered.name));
    } else {
      fill(this.#accept, ...lines(["No suggestion yet"], "Press a class's key"));
    }
    this.#accept.disabled = !sheet.atEnd && !offered;
    this.#back.disabled = sheet.index === 0;
    this.#skip.disabled = sheet.atEnd;
    this.#rows.forEach((row, index) => {
      row.disabled = sheet.atEnd;
      row.ariaCurrent = String(index + 1 === sheet.offered);
    });
    this.#search.value = "";
    this.#filter();
  }

  /** Leaves the classes whose names hold the text, and marks the one that Enter takes. */
  #filter() {
    const text = this.#search.value.trim().toLowerCase();
    const names = this.#classes.map(({ name }) => name.toLowerCase());
    const fit = (index) => (names[index] === text) + names[index].startsWith(text);
    const holding = [...names.keys()].filter((index) => names[index].includes(text));
    this.#found = text ? holding.toSorted((a, b) => fit(b) - fit(a)) : [];
    this.#rows.forEach((row, index) => {
      row.hidden = !holding.includes(index);
      row.classList.toggle("questions-found", index === this.#found[0]);
    });
  }

  #steerSearch(event, actions) {
    if (event.key === "Enter" && this.#found.length) {
      this.#search.blur();
      actions.answer(this.#found[0] + 1);
    } else if (event.key === "Escape") {
      this.#search.value = "";
      this.#filter();
      this.#search.blur();
    }
  }
}
