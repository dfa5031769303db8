// The side of the page of questions: what to answer, and the classes with their keys.

import { ClassPicker } from "./class_picker.js";
import { fill, make, swatch } from "./dom.js";
import { cap } from "./keys.js";
import { twoLines } from "./stepper.js";

export class Panel {
  #classes;
  #accept;
  #back;
  #skip;

  /** `actions` has `accept()`, `answer(number)`, `skip()` and `back()`. */
  constructor(classes, actions) {
    this.#classes = classes;
    this.#accept = make("button.steps-accept", { onclick: actions.accept });
    this.#skip = make("button", { onclick: actions.skip }, cap("Space"), "Skip");
    this.#back = make("button", { onclick: actions.back }, cap("⌫"), "Back");
    this.picker = new ClassPicker(classes, "/  find a class", actions.answer);
    this.element = make(
      "div.steps-panel",
      {},
      this.#accept,
      make("div.steps-pair", {}, this.#back, this.#skip),
      ...this.picker.elements,
    );
  }

  /** `number` is the class that accepting would answer, if any. */
  update(sheet, number) {
    const offered = this.#classes[number - 1];
    if (sheet.atEnd) {
      fill(this.#accept, ...twoLines([cap("Enter"), "saves"], "your answers"));
    } else if (offered) {
      const what = sheet.given ? "keeps your answer" : "accepts the suggestion";
      fill(this.#accept, ...twoLines([cap("Enter"), what], swatch(offered.color), offered.name));
    } else {
      fill(this.#accept, ...twoLines(["No suggestion yet"], "Press a class's key"));
    }
    this.#accept.disabled = !sheet.atEnd && !offered;
    this.#back.disabled = sheet.index === 0;
    this.#skip.disabled = sheet.atEnd;
    this.picker.update(number, sheet.atEnd);
  }
}
