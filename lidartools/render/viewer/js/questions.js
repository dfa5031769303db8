// The page of `ask`: one question at a time, each answered with one key.

import { counted, fill, make, pageData } from "./dom.js";
import { dispatch, keepKeys } from "./keys.js";
import { cap, Panel } from "./question_panel.js";
import { OPEN, Sheet, SKIPPED } from "./question_sheet.js";
import { Sights } from "./question_sights.js";

const STEP_PIXELS = 50;
const NOT_KEPT = "This browser does not keep answers through a reload, so save them often.";

const { records, settings } = pageData();
const { questions, classes } = settings;
const sheet = new Sheet(settings, update);
const sights = new Sights();

/** An action changes the sheet or the sights, and the page then follows. */
const action =
  (change) =>
  (...values) => {
    change(...values);
    update();
  };
const actions = {
  accept: action(() => (sheet.atEnd ? sheet.save() : sheet.offered && sheet.answer(sheet.offered))),
  answer: action((number) => sheet.answer(number)),
  skip: action(() => sheet.answer(SKIPPED)),
  back: action(() => sheet.go(sheet.index - 1)),
  resume: action(() => sheet.goToFirstOpen()),
  save: action(() => sheet.save()),
  color: action(() => sights.nextColor()),
  alone: action(() => sights.set({ alone: !sights.settings.alone })),
  cut: action(() => sights.set({ cut: !sights.settings.cut })),
  reset: () => sights.reset(),
};

const panel = new Panel(classes, actions);
const position = make("strong.questions-position");
const progress = make("progress", { max: questions.length, ariaLabel: "Progress" });
const tally = make("span.questions-tally", { role: "status" });
const where = make("span.questions-where");
const warning = make("div.viewer-caption.questions-warning", { role: "alert" });
const ending = make("div.viewer-message.questions-end");
const buttons = {
  resume: make("button", { onclick: actions.resume }, cap("End"), "First unanswered"),
  color: make("button", { onclick: actions.color }),
  alone: make("button", { onclick: actions.alone }, cap("2"), "This frame alone"),
  cut: make("button", { onclick: actions.cut }, cap("3"), "Cut away above"),
  reset: make("button", { onclick: actions.reset }, cap("0"), "Reset"),
  save: make("button.questions-save", { onclick: actions.save, title: "Ctrl-S" }),
};
const page = make(
  "div.viewer.questions",
  { tabIndex: -1 },
  make("div.viewer-toolbar", {}, position, progress, tally, buttons.resume, buttons.save),
  warning,
  sights.element,
  panel.element,
  make(
    "div.viewer-footer",
    {},
    make("span.questions-tools", {}, buttons.color, buttons.alone, buttons.cut, buttons.reset),
    make("span", {}, "Drag or arrows to turn · scroll or + − to zoom"),
  ),
);
sights.element.append(where, ending);

const { camera } = sights.side;
const move = (change) => (which) => {
  change(which ? 1 : -1);
  sights.side.moved();
};
const answering = [
  { keys: ["Enter"], run: actions.accept },
  { keys: [" "], run: actions.skip },
  { keys: classes.map(({ key }) => key), run: (index) => actions.answer(index + 1) },
];
const looking = [
  { keys: ["Backspace"], run: actions.back },
  { keys: ["End"], run: actions.resume },
  { keys: ["/"], run: () => panel.startSearch() },
  { keys: ["1"], run: actions.color },
  { keys: ["2"], run: actions.alone },
  { keys: ["3"], run: actions.cut },
  { keys: ["0"], run: actions.reset },
  { keys: ["ArrowRight", "ArrowLeft"], run: move((sign) => camera.orbit(sign * STEP_PIXELS, 0)) },
  { keys: ["ArrowUp", "ArrowDown"], run: move((sign) => camera.orbit(0, sign * STEP_PIXELS)) },
  { keys: ["+", "-"], run: move((sign) => camera.zoom(1.3 ** sign)) },
];

let shown = null;

function update() {
  const { answered, skipped, open } = sheet.counts;
  const total = counted(questions.length);
  fill(position, sheet.atEnd ? `End of ${total}` : `${counted(sheet.index + 1)} of ${total}`);
  progress.value = answered + skipped;
  fill(tally, `${counted(answered)} answered, ${counted(skipped)} skipped${lastAnswer()}`);
  fill(warning, sheet.kept ? null : NOT_KEPT);
  buttons.resume.hidden = sheet.atEnd ? !open : sheet.answers[sheet.index] === OPEN;
  fill(buttons.save, sheet.saved && answered ? `Saved ${settings.file}` : `Save ${settings.file}`);
  buttons.save.classList.toggle("questions-due", !sheet.saved);
  panel.update(sheet);
  fill(ending, ...(sheet.atEnd ? lastWords() : []));
  updateTools();
  if (!sheet.atEnd && shown !== sheet.index) show(sheet.index);
}

function updateTools() {
  fill(buttons.color, cap("1"), `Colour: ${sights.coloring}`);
  buttons.alone.hidden = !sights.fused;
  buttons.alone.ariaPressed = String(sights.settings.alone);
  buttons.cut.ariaPressed = String(sights.settings.cut);
}

async function show(index) {
  shown = index;
  page.ariaBusy = "true";
  const [record, { bearing, range }] = [records[index], questions[index]];
  try {
    await sights.show(record, bearing);
  } catch (error) {
    sights.side.say(`These points cannot be read (${error.message}). The file may be damaged.`);
    throw error;
  }
  if (index !== shown) return;
  const facts = [
    `${record.scene}/${record.frame}`,
    record.caption,
    record.scan && `${Math.round(range)} m from the sensor`,
    `${Math.abs(sights.cloud.ground).toFixed(1)} m above the lowest points near it`,
  ];
  fill(where, facts.filter(Boolean).join(" · "));
  updateTools();
  page.ariaBusy = "false";
}

/** So that a slip of the finger is seen. */
function lastAnswer() {
  const answer = sheet.answers[sheet.index - 1] ?? OPEN;
  return answer === OPEN ? "" : ` · before: ${classes[answer - 1]?.name ?? "skipped"}`;
}

function lastWords() {
  const next = sheet.saved
    ? `${settings.file} is among your downloads. Give it to --answers, or send it back.`
    : `Press Enter to save ${settings.file}.`;
  return [make("div.questions-large", {}, "That was the last question."), make("div", {}, next)];
}

document.addEventListener("keydown", (event) => {
  if ((event.ctrlKey || event.metaKey) && event.key.toLowerCase() === "s") {
    event.preventDefault();
    actions.save();
  } else {
    // A key that is held down must not answer questions that nobody has seen.
    dispatch(event.repeat ? looking : [...answering, ...looking], event);
  }
});
addEventListener("beforeunload", (event) => !sheet.kept && !sheet.saved && event.preventDefault());
keepKeys(page);
document.body.append(page);
update();
