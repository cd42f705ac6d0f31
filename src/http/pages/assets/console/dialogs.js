// Dialogs, toasts, and buttons that act.

import { h } from "../dom.js";

/** @import { Child } from "../dom.js" */
/** @import { Field } from "./types.js" */

/** @param {unknown} error */
export function messageOf(error) {
  const text = error instanceof Error ? error.message : String(error);
  return text.replace(/^[a-z]+ /, (word) => word.charAt(0).toUpperCase() + word.slice(1));
}

/** @param {string} text */
export function toast(text) {
  document.querySelector(".toast")?.remove();
  const note = h("div", { class: "toast", role: "status" }, text);
  document.body.append(note);
  setTimeout(() => note.remove(), 4000);
}

/** Draws the present page again. */
export function refresh() {
  dispatchEvent(new Event("refresh"));
}

/**
 * A button that waits for `act`. If that gives words, they are shown and the page is drawn again.
 * @param {string} label
 * @param {() => unknown} act
 * @param {string} style
 */
export function action(label, act, style = "small") {
  const button = h("button", { type: "button", class: style }, label);
  button.addEventListener("click", async () => {
    button.disabled = true;
    let outcome;
    try {
      outcome = await act();
    } catch (error) {
      outcome = messageOf(error);
    }
    button.disabled = false;

    if (typeof outcome === "string") {
      toast(outcome);
      refresh();
    }
  });
  return button;
}

/** @param {Field} field */
function control({ name, type, value, required, options }) {
  if (!options) return h("input", { name, type, value, required, autocomplete: "off", spellcheck: "false" });
  const choices = options.map(([option, text]) => h("option", { value: option, selected: option === value }, text));
  return h("select", { name }, choices);
}

/** @param {Field} field */
function labelledControl(field) {
  const { name, label, hint, checkbox } = field;
  if (checkbox) return h("label", { class: "check" }, h("input", { type: "checkbox", name }), label);
  return h("label", {}, label, control(field), hint && h("small", {}, hint));
}

/** @param {HTMLFormElement} form */
function filledValues(form) {
  /** @type {Record<string, string>} */
  const values = {};
  for (const [name, value] of new FormData(form)) {
    const text = String(value).trim();
    if (text) values[name] = text;
  }
  return values;
}

/**
 * @param {string} title
 * @param {Child[]} content
 * @param {HTMLElement[]} buttons
 */
function open(title, content, buttons) {
  const close = h("button", { type: "button", click: () => dialog.close() }, buttons.length ? "Cancel" : "Close");
  const form = h("form", {}, h("h2", {}, title), ...content, h("div", { class: "actions" }, close, buttons));
  /** @type {HTMLDialogElement} */
  const dialog = h("dialog", { "aria-label": title, close: () => dialog.remove() }, form);
  document.body.append(dialog);
  dialog.showModal();
  return { dialog, form };
}

/**
 * @param {string} title
 * @param {Child[]} content
 */
export function tell(title, ...content) {
  open(title, content, []);
}

/**
 * Asks for `fields`, and stays open with the API's own words if it refuses them.
 * @param {object} options
 * @param {string} options.title
 * @param {Child} [options.intro]
 * @param {Field[]} [options.fields]
 * @param {string} options.confirm
 * @param {(values: Record<string, string>, idempotencyKey: string) => Promise<string | void>} options.submit
 *   Gets the fields that were filled in, and an idempotency key. It may give words to show.
 */
export function ask({ title, intro, fields = [], confirm, submit }) {
  const problem = h("p", { class: "notice bad", role: "alert", hidden: true });
  const button = h("button", { class: "primary" }, confirm);
  const lead = typeof intro === "string" ? h("p", { class: "muted" }, intro) : intro;
  const { dialog, form } = open(title, [lead, fields.map(labelledControl), problem], [button]);

  const idempotencyKey = crypto.getRandomValues(new Uint32Array(4)).join("-");
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    button.disabled = true;
    try {
      const message = await submit(filledValues(form), idempotencyKey);
      dialog.close();
      if (message) toast(message);
      refresh();
    } catch (error) {
      problem.textContent = messageOf(error);
      problem.hidden = false;
      button.disabled = false;
    }
  });
  return form;
}
