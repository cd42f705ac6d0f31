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
  const note = document.body.appendChild(h("div", { class: "toast", role: "status" }, text));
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
    const said = await Promise.resolve().then(act).catch(messageOf);
    button.disabled = false;
    if (typeof said !== "string") return;
    toast(said);
    refresh();
  });
  return button;
}

/** @param {Field} field */
function input({ name, label, hint, value, required, options, checkbox }) {
  if (checkbox) return h("label", { class: "check" }, h("input", { type: "checkbox", name }), label);
  const control = options
    ? h(
        "select",
        { name },
        options.map(([option, text]) => h("option", { value: option, selected: option === value }, text)),
      )
    : h("input", { name, value, required, autocomplete: "off", spellcheck: "false" });
  return h("label", {}, label, control, hint && h("small", {}, hint));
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
  const dialog = document.body.appendChild(h("dialog", { "aria-label": title, close: () => dialog.remove() }, form));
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
 * @param {(values: Record<string, string>, once: string) => Promise<string | void>} options.submit
 *   Gets the fields that were filled in, and an idempotency key. It may give words to show.
 */
export function ask({ title, intro, fields = [], confirm, submit }) {
  const [problem, button] = [
    h("p", { class: "notice bad", role: "alert", hidden: true }),
    h("button", { class: "primary" }, confirm),
  ];
  const lead = typeof intro === "string" ? h("p", { class: "muted" }, intro) : intro;
  const { dialog, form } = open(title, [lead, fields.map(input), problem], [button]);
  const once = crypto.getRandomValues(new Uint32Array(4)).join("-");
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    button.disabled = true;
    try {
      const filled = [...new FormData(form)]
        .map(([name, value]) => [name, String(value).trim()])
        .filter(([, value]) => value);
      const said = await submit(Object.fromEntries(filled), once);
      dialog.close();
      if (said) toast(said);
      refresh();
    } catch (error) {
      [problem.textContent, problem.hidden, button.disabled] = [messageOf(error), false, false];
    }
  });
  return form;
}
