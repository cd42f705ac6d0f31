// Dialogs, toasts, and buttons that act.

import { h } from "../dom.js";
import { Abandoned, session } from "./api.js";
import { messageOf } from "./errors.js";

/** @import { Child } from "../dom.js" */
/** @import { Field } from "./types.js" */

const TOAST_MS = 8000;

/** @type {Field} */
export const NOTE = {
  name: "note",
  label: "Note",
  hint: "Optional. It is kept with your key's name.",
  hasNoEffect: true,
};

/** @param {Child[]} content */
export function toast(...content) {
  document.querySelector(".toast")?.remove();
  const note = h("div", { class: "toast", role: "status" }, ...content);
  document.body.append(note);
  setTimeout(() => note.remove(), TOAST_MS);
}

/** Draws the present page again. */
export function refresh() {
  dispatchEvent(new Event("refresh"));
}

/** Closes every dialog but those that were opened for the present page. */
export function closeStrayDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) {
    if (dialog.dataset.page !== location.hash) dialog.remove();
  }
}

/**
 * Runs `act` unless the button is still busy. A disabled button would lose the keyboard's focus.
 * @param {HTMLElement} button
 * @param {() => Promise<void>} act
 */
async function oneAtATime(button, act) {
  if (button.ariaDisabled) return;
  button.ariaDisabled = "true";
  await act();
  button.ariaDisabled = null;
}

/**
 * A button that waits for `act`. If that gives words, they are shown and the page is drawn again.
 * @param {string} label
 * @param {() => unknown} act
 * @param {string} style
 */
export function action(label, act, style = "small") {
  const run = async () => {
    let outcome;
    try {
      outcome = await act();
    } catch (error) {
      if (!(error instanceof Abandoned)) outcome = messageOf(error);
    }
    if (typeof outcome === "string") {
      toast(outcome);
      refresh();
    }
  };
  const button = h("button", { type: "button", class: style }, label);
  button.addEventListener("click", (event) => {
    // The second click of a double click may land on a row that has just moved up.
    if (event.detail <= 1) oneAtATime(button, run);
  });
  return button;
}

/**
 * An action that changes something, or shows a secret. Only a full key sees it.
 * @param {Parameters<typeof action>} button
 */
export const change = (...button) => session.role === "full" && action(...button);

/**
 * An action that makes a payment, a link or an address.
 * @param {Parameters<typeof action>} button
 */
export const creation = (...button) => session.role !== "read" && action(...button);

/** @param {Field} field */
function control({ name, type, value, required, options }) {
  if (type === "lines") return h("textarea", { name, rows: 2, spellcheck: "false" });
  if (!options) return h("input", { name, type, value, required, autocomplete: "off", spellcheck: "false" });
  const choices = options.map(([option, text]) => h("option", { value: option, selected: option === value }, text));
  return h("select", { name }, choices);
}

/** @param {Field} field */
function labelledControl(field) {
  const { name, label, hint, checkbox, value, hidden } = field;
  if (checkbox) {
    return h(
      "label",
      { class: "check", hidden },
      h("input", { type: "checkbox", name, checked: value === "on" }),
      label,
    );
  }
  return h("label", { hidden }, h("span", {}, label), control(field), hint && h("small", {}, hint));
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
  const dialog = h("dialog", { "aria-label": title, "data-page": location.hash, close: () => dialog.remove() }, form);
  document.body.append(dialog);
  dialog.showModal();
  return { dialog, form };
}

/**
 * @param {string} title
 * @param {Child[]} content
 */
export function tell(title, ...content) {
  return open(title, content, []).dialog;
}

/**
 * Asks for `fields`, and stays open with the reason if they are refused.
 * @param {object} options
 * @param {string} options.title
 * @param {Child} [options.intro]
 * @param {Field[]} [options.fields]
 * @param {Child} [options.outro] Goes below the fields.
 * @param {Field[]} [options.lastFields] Go below that.
 * @param {string} options.confirm
 * @param {(values: Record<string, string>, idempotencyKey: string) => Promise<string | void>} options.submit
 *   Gets the fields that were filled in, and an idempotency key. It may give words to show.
 */
export function ask({ title, intro, fields = [], outro, lastFields = [], confirm, submit }) {
  const problem = h("p", { class: "notice bad", role: "alert", hidden: true });
  const button = h("button", { class: "primary" }, confirm);
  const lead = typeof intro === "string" ? h("p", { class: "muted" }, intro) : intro;
  const content = [lead, fields.map(labelledControl), outro, lastFields.map(labelledControl), problem];
  const { dialog, form } = open(title, content, [button]);

  const idempotencyKey = crypto.getRandomValues(new Uint32Array(4)).join("-");
  const send = async () => {
    try {
      const message = await submit(filledValues(form), idempotencyKey);
      dialog.close();
      if (message) toast(message);
    } catch (error) {
      if (error instanceof Abandoned) return;
      problem.textContent = messageOf(error, [...fields, ...lastFields]);
      problem.hidden = false;
      button.scrollIntoView({ block: "nearest" });
    }
    refresh();
  };
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    oneAtATime(button, send);
  });
  form.addEventListener("input", () => {
    problem.hidden = true;
  });

  const field = (/** @type {string} */ name) => /** @type {HTMLInputElement} */ (form.elements.namedItem(name));
  return {
    form,
    field,
    values: () => filledValues(form),
    reveal(/** @type {string} */ name, isShown = true) {
      field(name).parentElement?.toggleAttribute("hidden", !isShown);
    },
    /** While it is busy, it cannot be confirmed. */
    setBusy(/** @type {boolean} */ isBusy) {
      button.ariaDisabled = isBusy ? "true" : null;
    },
  };
}
