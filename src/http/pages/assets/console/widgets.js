// The pieces that pages are made of.

import { copy, h } from "../dom.js";

/** @import { Child } from "../dom.js" */

/** @typedef {{ at: string, tone: string, title: Child, detail?: Child }} TimelineEntry */

const TONES = {
  good: ["completed", "overpaid", "credited", "delivered", "active"],
  warn: ["underpaid", "unmatched", "pending_review", "paused"],
  bad: ["disputed", "failed", "failing", "gone"],
  info: ["pending", "unclaimed"],
};
const TIME = new Intl.DateTimeFormat(undefined, {
  year: "numeric",
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
  hourCycle: "h23",
});

/** @param {string} name */
export const words = (name) => name.replaceAll("_", " ");

/** @param {string} status */
function toneOf(status) {
  for (const [tone, statuses] of Object.entries(TONES)) {
    if (statuses.includes(status)) return tone;
  }
  return "muted";
}

/**
 * @param {string} status
 * @param {string} [tone]
 */
export const badge = (status, tone = toneOf(status)) => h("span", { class: `badge ${tone}` }, words(status));

/** @param {Child[]} content */
export const note = (...content) => h("p", { class: "muted" }, ...content);

/** @param {Child[]} buttons */
export const buttonRow = (...buttons) => h("div", { class: "actions" }, ...buttons);

/** @param {Child[]} content */
export const card = (...content) => h("section", { class: "card" }, ...content);

/** @param {string} time */
export const when = (time) => h("time", { datetime: time, title: time }, TIME.format(new Date(time)));

/** @param {string} address */
export const abbreviate = (address) => `${address.slice(0, 5)}…${address.slice(-5)}`;

/** @param {string | null} full */
export function address(full) {
  if (!full) return null;
  /** @type {HTMLButtonElement} */
  const button = h(
    "button",
    { type: "button", class: "small quiet", "aria-label": `Copy ${full}`, click: () => copy(button, full) },
    "Copy",
  );
  // The whole of it is there to be selected, where there is no clipboard.
  return h(
    "span",
    { class: "nowrap" },
    h("code", { title: full }, abbreviate(full)),
    h("span", { class: "unseen", "aria-hidden": "true" }, full),
    button,
  );
}

/** @param {string | null} full Of a transaction. */
export const hash = address;

/**
 * An asset that is not listed keeps its issuer, so that a counterfeit never reads as the real one.
 * @param {string | null} amount
 * @param {string | null} asset
 */
export function money(amount, asset) {
  const [code, issuer] = (asset ?? "").split(":");
  const grouped = amount?.replace(/\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ",")) ?? "Unknown";
  const unit = issuer ? `${code}:${abbreviate(issuer)}` : code;
  return h("span", { class: "money", title: asset }, grouped, " ", h("span", {}, unit));
}

/**
 * The same as plain text, for a title or a toast.
 * @param {{ amount: string | null, asset: string | null }} subject
 */
export const moneyText = ({ amount, asset }) => money(amount, asset).textContent?.trim() ?? "";

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} text */
export function copyable(text) {
  /** @type {HTMLButtonElement} */
  const button = h("button", { type: "button", class: "small", click: () => copy(button, text) }, "Copy");
  return h("span", { class: "copyable" }, h("code", {}, text), button);
}

/**
 * @param {Child} title
 * @param {string | null} subtitle
 * @param {Child[]} actions
 */
export function heading(title, subtitle, ...actions) {
  const text = h("div", {}, h("h1", {}, title), subtitle && note(subtitle));
  return h("header", {}, text, buttonRow(...actions));
}

/** @param {[label: string, value: Child][]} pairs Those without a value are left out. */
export function facts(pairs) {
  const list = h("dl", { class: "facts" });
  for (const [label, value] of pairs) {
    if (value) list.append(h("dt", {}, label), h("dd", {}, value));
  }
  return list;
}

/** @typedef {Record<string, string | undefined>} Filter */

/**
 * @param {string} page
 * @param {Filter} filter
 */
export function addressOf(page, filter) {
  const given = Object.entries(filter).flatMap(([name, value]) => (value ? [[name, value]] : []));
  return `#/${page}?${new URLSearchParams(given)}`;
}

/**
 * Tabs that change one part of a page's filter, and keep the rest.
 * @param {string} page
 * @param {Filter} filter
 * @param {string} name
 * @param {[value: string, label: string][]} options
 */
export function tabs(page, filter, name, options) {
  const bar = h("div", { class: "tabs" });
  for (const [value, label] of options) {
    const href = addressOf(page, { ...filter, [name]: value });
    bar.append(h("a", { href, "aria-current": value === filter[name] && "true" }, label));
  }
  return bar;
}

/**
 * A box that changes the `q` of a page's filter, and keeps the rest.
 * @param {string} page
 * @param {Filter} filter
 * @param {string} placeholder
 */
export function searchForm(page, filter, placeholder) {
  const box = h("input", { type: "search", value: filter.q, "aria-label": `Search ${page}`, placeholder });
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    box.defaultValue = box.value;
    location.hash = addressOf(page, { ...filter, q: box.value.trim() });
  };
  return h("form", { submit }, box);
}

/** @param {TimelineEntry} entry */
function timelineItem({ at, tone, title, detail }) {
  const dot = h("span", { class: `dot ${tone}` });
  return h("li", {}, dot, h("strong", {}, title), when(at), detail && note(detail));
}

/** @param {TimelineEntry[]} entries */
export function timeline(entries) {
  return h("ol", { class: "timeline" }, entries.map(timelineItem));
}
