// Builds elements. Strings only ever become text nodes, so nothing that a stranger wrote is markup.

/** @typedef {Node | string | number | null | undefined | false} Leaf */
/** @typedef {Leaf | Leaf[]} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: Event) => unknown)>} Attributes */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes A function is a listener for the event of that name.
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      element.addEventListener(name, value);
    } else if (value === true) {
      element.setAttribute(name, "");
    } else if (typeof value === "string" || typeof value === "number") {
      element.setAttribute(name, String(value));
    }
  }
  for (const child of children.flat()) {
    if (child instanceof Node) {
      element.append(child);
    } else if (child || child === 0) {
      element.append(String(child));
    }
  }
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function brand() {
  const icon = h("img", { src: "assets/icon.svg", alt: "", width: 26, height: 26 });
  return h("span", { class: "brand" }, icon, "lumenhook");
}

/**
 * Without HTTPS there is no clipboard, so the text beside the button is selected instead.
 * @param {HTMLButtonElement} button
 * @param {string} text
 */
export async function copy(button, text) {
  try {
    await navigator.clipboard.writeText(text);
    const label = (button.dataset.label ??= button.textContent ?? "");
    button.textContent = button.dataset.copied ?? "Copied";
    setTimeout(() => {
      button.textContent = label;
    }, 1500);
  } catch {
    getSelection()?.selectAllChildren(button.previousElementSibling ?? button);
  }
}
