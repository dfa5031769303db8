// The side of the page of suspects: what is doubted and why, and the ways to decide.

import { ClassPicker } from "./class_picker.js";
import { fill, make, swatch } from "./dom.js";
import { cap } from "./keys.js";
import { twoLines } from "./stepper.js";

/** Besides the answers of every sheet: the labels are right, and a whole frame's are wrong. */
export const REJECTED = -1;
export const SPOILED = -2;

export class Panel {
  #classes;
  #about = make("div.suspects-about", { ariaLive: "polite" });
  #accept;
  #reject;
  #back;
  #skip;

  /** `actions` has `accept()`, `reject()`, `pick(number)`, `skip()` and `back()`. */
  constructor(classes, actions) {
    this.#classes = classes;
    this.#accept = make("button.steps-accept", { onclick: actions.accept });
    this.#reject = make("button.steps-accept.suspects-reject", { onclick: actions.reject });
    this.#skip = make("button", { onclick: actions.skip }, cap("Space"), "Skip");
    this.#back = make("button", { onclick: actions.back }, cap("⌫"), "Back");
    this.picker = new ClassPicker(classes, "/  another class", actions.pick);
    this.element = make(
      "div.steps-panel",
      {},
      this.#accept,
      this.#reject,
      make("div.steps-pair", {}, this.#back, this.#skip),
      this.#about,
      ...this.picker.elements,
    );
  }

  update({ step, given, index, atEnd }) {
    if (atEnd) this.#offerSaving();
    else this.#offer(step, given);
    this.#reject.hidden = this.#about.hidden = this.#skip.disabled = atEnd;
    this.#back.disabled = index === 0;
    this.picker.update(given, atEnd || step.isFrame);
    for (const element of this.picker.elements) element.hidden = atEnd || step.isFrame;
  }

  /** An answer in words. */
  describe(answer) {
    if (answer > 0) return `changed to ${this.#classes[answer - 1].name}`;
    return { [REJECTED]: "rejected", [SPOILED]: "accepted" }[answer] ?? "skipped";
  }

  #named(number) {
    const { name, color } = this.#classes[number - 1];
    return [swatch(color), name];
  }

  #offerSaving() {
    fill(this.#accept, ...twoLines([cap("Enter"), "saves"], "your decisions"));
  }

  #offer(step, given) {
    const accepts = [cap("Enter"), "accepts:"];
    const rejects = [cap("N"), "rejects:"];
    if (step.isFrame) {
      fill(this.#accept, ...twoLines([...accepts, " the labels are"], "wrong"));
      fill(this.#reject, ...twoLines([...rejects, " the labels are"], "right"));
    } else {
      const change = step.suggested
        ? twoLines([...accepts, " change it to"], ...this.#named(step.suggested))
        : twoLines([cap("Enter"), "has no suggestion, so"], "choose a class");
      fill(this.#accept, ...change);
      fill(this.#reject, ...twoLines([...rejects, " keep its label"], ...this.#named(step.label)));
    }
    fill(
      this.#about,
      given ? make("strong.suspects-given", {}, `Your decision: ${this.describe(given)}`) : null,
      make("strong", {}, step.title),
      make("span.suspects-evidence", {}, step.evidence),
      make("span.suspects-facts", {}, step.facts),
    );
  }
}
