// What the pages of questions and of suspects share: progress, going back, saving and the keys.

import { counted, fill, make } from "./dom.js";
import { cap, dispatch, keepKeys } from "./keys.js";
import { OPEN } from "./sheet.js";

const STEP_PIXELS = 50;
const NOT_KEPT = "This browser does not keep answers through a reload, so save them often.";

export class Stepper {
  back = this.action(() => this.#sheet.go(this.#sheet.index - 1));
  save = this.action(() => this.#sheet.save());
  resume = this.action(() => this.#sheet.goToFirstOpen());

  #sheet;
  #page;
  #element;
  #shown = null;
  #position = make("strong.steps-position");
  #progress = make("progress", { ariaLabel: "Progress" });
  #tally = make("span.steps-tally", { role: "status" });
  #warning = make("div.viewer-caption.steps-warning", { role: "alert" });
  #ending = make("div.viewer-message.steps-end");
  #resume = make("button", { onclick: this.resume }, cap("End"), "First unanswered");
  #save = make("button.steps-save", { onclick: this.save, title: "Ctrl-S" });

  constructor(sheet) {
    this.#sheet = sheet;
    sheet.onChange = () => this.#update();
  }

  /** An action changes the sheet or the sights, and the page then follows. */
  action(change) {
    return (...values) => {
      change(...values);
      this.#update();
    };
  }

  /**
   * `page` has:
   * - the elements `sights`, `panel` and `tools`, and the `stage` that the arrow keys turn;
   * - the bindings `answering` and `looking`;
   * - `show(index)`, which draws a step's points, and `update()`, which does the rest;
   * - the words `tally()`, `finished` and `afterSaving`.
   */
  start(page) {
    this.#page = page;
    const status = [this.#position, this.#progress, this.#tally, this.#resume, this.#save];
    const hint = make("span", {}, "Drag or arrows to turn · scroll or + − to zoom");
    this.#element = make(
      "div.viewer.steps",
      { tabIndex: -1 },
      make("div.viewer-toolbar", {}, ...status),
      this.#warning,
      page.sights,
      page.panel,
      make("div.viewer-footer", {}, make("span.steps-tools", {}, ...page.tools), hint),
    );
    page.sights.append(this.#ending);
    this.#listen();
    keepKeys(this.#element);
    document.body.append(this.#element);
    this.#update();
  }

  #listen() {
    const looking = [
      { keys: ["Backspace"], run: this.back },
      { keys: ["End"], run: this.resume },
      ...this.#page.looking,
      ...cameraKeys(this.#page.stage),
    ];
    document.addEventListener("keydown", (event) => {
      if ((event.ctrlKey || event.metaKey) && event.key.toLowerCase() === "s") {
        event.preventDefault();
        this.save();
      } else {
        // A key that is held down must not answer what nobody has seen.
        dispatch(event.repeat ? looking : [...this.#page.answering, ...looking], event);
      }
    });
    addEventListener("beforeunload", (event) => {
      if (!this.#sheet.kept && !this.#sheet.saved) event.preventDefault();
    });
  }

  #update() {
    const sheet = this.#sheet;
    const { answered, skipped, open } = sheet.counts;
    const place = sheet.atEnd ? "End" : counted(sheet.index + 1);
    fill(this.#position, `${place} of ${counted(sheet.answers.length)}`);
    Object.assign(this.#progress, { max: sheet.answers.length || 1, value: answered + skipped });
    fill(this.#tally, this.#page.tally());
    fill(this.#warning, sheet.kept ? null : NOT_KEPT);
    this.#resume.hidden = sheet.atEnd ? !open : sheet.given === OPEN;
    fill(this.#save, `${sheet.saved && answered ? "Saved" : "Save"} ${sheet.file}`);
    this.#save.classList.toggle("steps-due", !sheet.saved);
    fill(this.#ending, ...(sheet.atEnd ? this.#lastWords() : []));
    this.#page.update();
    if (!sheet.atEnd && this.#shown !== sheet.index) this.#show(sheet.index);
    this.#element.ariaBusy ??= "false";
  }

  async #show(index) {
    this.#shown = index;
    this.#element.ariaBusy = "true";
    try {
      await this.#page.show(index);
    } catch (error) {
      const message = `These points cannot be read (${error.message}). The file may be damaged.`;
      this.#page.stage.say(message);
      throw error;
    }
    if (index === this.#shown) this.#element.ariaBusy = "false";
  }

  #lastWords() {
    const { saved, file, answers } = this.#sheet;
    const next = saved
      ? `${file} is among your downloads. ${this.#page.afterSaving}`
      : `Press Enter to save ${file}.`;
    const heading = make("div.steps-large", {}, this.#page.finished);
    return answers.length ? [heading, make("div", {}, next)] : [heading];
  }
}

/** The two lines of a large button. */
export function twoLines(small, ...large) {
  return [make("span.steps-small", {}, ...small), make("span.steps-large", {}, ...large)];
}

function cameraKeys(stage) {
  const { camera } = stage;
  const move = (change) => (which) => {
    change(which ? 1 : -1);
    stage.moved();
  };
  return [
    { keys: ["ArrowRight", "ArrowLeft"], run: move((sign) => camera.orbit(sign * STEP_PIXELS, 0)) },
    { keys: ["ArrowUp", "ArrowDown"], run: move((sign) => camera.orbit(0, sign * STEP_PIXELS)) },
    { keys: ["+", "-"], run: move((sign) => camera.zoom(1.3 ** sign)) },
  ];
}
