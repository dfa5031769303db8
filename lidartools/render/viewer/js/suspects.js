// The page of `audit`: one suspect at a time, each accepted or rejected with one key.

import { counted, fill, make, pageData } from "./dom.js";
import { cap } from "./keys.js";
import { OPEN, Sheet, SKIPPED } from "./sheet.js";
import { Stepper } from "./stepper.js";
import { Panel, REJECTED, SPOILED } from "./suspect_panel.js";
import { Sights } from "./suspect_sights.js";

const { records, settings } = pageData();
const { steps, classes } = settings;
const sheet = new Sheet(settings, lineOf);
const stepper = new Stepper(sheet);
const sights = new Sights();

/** The suspect frames follow the suspects. */
const frames = steps.filter(({ isFrame }) => isFrame).length;

const actions = {
  accept: stepper.action(accept),
  reject: stepper.action(() => sheet.answer(REJECTED)),
  pick: stepper.action((number) => sheet.answer(number === sheet.step.label ? REJECTED : number)),
  // Passing over a suspect again takes no decision back.
  skip: stepper.action(() => sheet.answer(sheet.given ?? SKIPPED)),
  back: stepper.back,
  frames: stepper.action(() => frames && sheet.go(steps.length - frames)),
  color: stepper.action(() => sights.nextColor()),
  mark: stepper.action(() => sights.set({ marking: !sights.settings.marking })),
  cut: stepper.action(() => sights.set({ cut: !sights.settings.cut })),
  reset: () => sights.stage.resetCamera(),
};

const panel = new Panel(classes, actions);
const tools = {
  color: make("button", { onclick: actions.color }),
  mark: make("button", { onclick: actions.mark }, cap("2"), "Fade the rest"),
  cut: make("button", { onclick: actions.cut }, cap("3"), "Cut away above"),
  reset: make("button", { onclick: actions.reset }, cap("0"), "Reset"),
  frames: make(
    "button",
    { onclick: actions.frames },
    cap("F"),
    `Suspect frames (${counted(frames)})`,
  ),
};

function accept() {
  if (sheet.atEnd) sheet.save();
  else if (sheet.step.isFrame) sheet.answer(SPOILED);
  else if (sheet.step.suggested) sheet.answer(sheet.step.suggested);
  else panel.picker.startSearch();
}

/** The cells `decision` and `class` go between the two parts of a step's line. */
function lineOf({ before, after, suggested }, answer) {
  const words = { [OPEN]: "", [SKIPPED]: settings.skipped, [REJECTED]: settings.reject };
  const chosen = answer > 0 && answer !== suggested ? classes[answer - 1].cell : "";
  return `${before}${words[answer] ?? settings.accept},${chosen}${after}`;
}

function update() {
  panel.update(sheet);
  updateTools();
}

function updateTools() {
  fill(tools.color, cap("1"), `Colour: ${sights.coloring}`);
  tools.frames.hidden = !frames || sheet.step?.isFrame;
  tools.mark.hidden = tools.cut.hidden = !sights.cloud?.marked.length;
  tools.mark.ariaPressed = String(sights.settings.marking);
  tools.cut.ariaPressed = String(sights.settings.cut);
}

async function show(index) {
  if (await sights.show(records[index])) updateTools();
}

/** It names the decision before, so that a slip of the finger is seen. */
function tally() {
  const { answered, skipped } = sheet.counts;
  const rejected = sheet.answers.filter((answer) => answer === REJECTED).length;
  const last = sheet.answers[sheet.index - 1] ?? OPEN;
  const before = last === OPEN ? "" : ` · before: ${panel.describe(last)}`;
  const accepted = counted(answered - rejected);
  return `${accepted} accepted, ${counted(rejected)} rejected, ${counted(skipped)} skipped${before}`;
}

stepper.start({
  sights: sights.element,
  stage: sights.stage,
  panel: panel.element,
  tools: Object.values(tools),
  answering: [
    { keys: ["Enter", "y"], run: actions.accept },
    { keys: ["n"], run: actions.reject },
    { keys: [" "], run: actions.skip },
  ],
  looking: [
    { keys: ["/"], run: () => panel.picker.startSearch() },
    { keys: ["f"], run: actions.frames },
    { keys: ["1"], run: actions.color },
    { keys: ["2"], run: actions.mark },
    { keys: ["3"], run: actions.cut },
    { keys: ["0"], run: actions.reset },
  ],
  show,
  update,
  tally,
  finished: steps.length ? "That was the last suspect." : "The audit found no suspects.",
  afterSaving: "Give it to lidartools annotate --corrections.",
});
