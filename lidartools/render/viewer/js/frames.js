// The page of `view`: one viewer that fills the window.

import { make, pageData } from "./dom.js";
import { Viewer } from "./viewer.js";

const { records, settings } = pageData();
const notes = make("div.viewer-notes", {}, ...settings.notes.map((note) => make("div", {}, note)));
for (const record of records) record.reach = settings.reach;
const shown = settings.tiles?.map((tile) => ({ ...tile, whole: records[0] })) ?? records;
const viewer = new Viewer(document.body, shown, {
  settings: { color: settings.color },
  panel: notes,
});
document.addEventListener("keydown", (event) => viewer.press(event));
viewer.show(settings.first);
