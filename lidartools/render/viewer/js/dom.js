// Making elements. Text only ever becomes a text node, so no name is read as markup.

/** `make("button.viewer-row", { title: "Hide" }, "car")`. A child that is null or false is left out. */
export function make(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes);
  fill(element, ...children);
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...children.filter((child) => child !== null && child !== false));
}

export function cssColor(color) {
  return `rgb(${color.join(" ")})`;
}

export function swatch(color) {
  const element = make("span.viewer-swatch");
  element.style.background = cssColor(color);
  return element;
}

export function counted(count) {
  return count.toLocaleString("en");
}

/** The `records` and `settings` that page.py wrote. */
export function pageData() {
  return JSON.parse(document.getElementById("viewer-data").textContent);
}
