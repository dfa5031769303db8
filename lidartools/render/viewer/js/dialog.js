// For a page of text: a click on an element with data-excerpt="N" opens record N over it.

import { make, pageData } from "./dom.js";
import { Viewer } from "./viewer.js";

const dialog = make("dialog.viewer-dialog", { ariaLabel: "3D view" });
let viewer = null;

function mount() {
  const close = make("button", { title: "Close (Esc)", onclick: () => dialog.close() }, "Close");
  const { records, settings } = pageData();
  document.body.append(dialog);
  return new Viewer(dialog, records, { settings, controls: [close] });
}

document.addEventListener("click", (event) => {
  const opener = event.target.closest("[data-excerpt]");
  if (!opener) return;
  event.preventDefault();
  viewer ??= mount();
  dialog.showModal();
  viewer.element.focus();
  viewer.show(Number(opener.dataset.excerpt));
});
document.addEventListener("keydown", (event) => dialog.open && viewer.press(event));
