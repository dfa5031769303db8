// The page of `ask`: one question at a time, each answered with one key.

import { counted, fill, make, pageData } from "./dom.js";
import { cap } from "./keys.js";
import { Panel } from "./question_panel.js";
import { Sights } from "./question_sights.js";
import { OPEN, Sheet, SKIPPED } from "./sheet.js";
import { Stepper } from "./stepper.js";

const { records, settings } = pageData();
const { steps, keys } = settings;
const classes = settings.classes.map((entry, index) => ({ ...entry, key: keys[index] }));
const cells = [settings.skipped, ...classes.map(({ cell }) => cell)];
const sheet = new Sheet(settings, ({ line }, answer) => line + (cells[answer] ?? ""));
const stepper = new Stepper(sheet);
const sights = new Sights();

/** What accepting would answer: the answer already given, or else the suggestion, if any. */
const offered = () => sheet.given || sheet.step?.suggested || null;
const actions = {
  accept: stepper.action(() => (sheet.atEnd ? sheet.save() : offered() && sheet.answer(offered()))),
  answer: stepper.action((number) => sheet.answer(number)),
  skip: stepper.action(() => sheet.answer(SKIPPED)),
  back: stepper.back,
  color: stepper.action(() => sights.nextColor()),
  alone: stepper.action(() => sights.set({ alone: !sights.settings.alone })),
  cut: stepper.action(() => sights.set({ cut: !sights.settings.cut })),
  reset: () => sights.reset(),
};

const panel = new Panel(classes, actions);
const where = make("span.questions-where");
const tools = {
  color: make("button", { onclick: actions.color }),
  alone: make("button", { onclick: actions.alone }, cap("2"), "This frame alone"),
  cut: make("button", { onclick: actions.cut }, cap("3"), "Cut away above"),
  reset: make("button", { onclick: actions.reset }, cap("0"), "Reset"),
};
sights.element.append(where);

function update() {
  panel.update(sheet, offered());
  updateTools();
}

function updateTools() {
  fill(tools.color, cap("1"), `Colour: ${sights.coloring}`);
  tools.alone.hidden = !sights.fused;
  tools.alone.ariaPressed = String(sights.settings.alone);
  tools.cut.ariaPressed = String(sights.settings.cut);
}

async function show(index) {
  const [record, { bearing, range }] = [records[index], steps[index]];
  if (!(await sights.show(record, bearing))) return;
  const facts = [
    `${record.scene}/${record.frame}`,
    record.caption,
    record.scan && `${Math.round(range)} m from the sensor`,
    `${Math.abs(sights.cloud.ground).toFixed(1)} m above the lowest points near it`,
  ];
  fill(where, facts.filter(Boolean).join(" · "));
  updateTools();
}

/** It names the answer before, so that a slip of the finger is seen. */
function tally() {
  const { answered, skipped } = sheet.counts;
  const last = sheet.answers[sheet.index - 1] ?? OPEN;
  const before = last === OPEN ? "" : ` · before: ${classes[last - 1]?.name ?? "skipped"}`;
  return `${counted(answered)} answered, ${counted(skipped)} skipped${before}`;
}

stepper.start({
  sights: sights.element,
  stage: sights.side,
  panel: panel.element,
  tools: Object.values(tools),
  answering: [
    { keys: ["Enter"], run: actions.accept },
    { keys: [" "], run: actions.skip },
    { keys, run: (index) => actions.answer(index + 1) },
  ],
  looking: [
    { keys: ["/"], run: () => panel.picker.startSearch() },
    { keys: ["1"], run: actions.color },
    { keys: ["2"], run: actions.alone },
    { keys: ["3"], run: actions.cut },
    { keys: ["0"], run: actions.reset },
  ],
  show,
  update,
  tally,
  finished: "That was the last question.",
  afterSaving: "Give it to --answers, or send it back.",
});
