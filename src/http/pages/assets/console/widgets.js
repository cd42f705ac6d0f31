// The pieces that pages are made of.

import { copy, h } from "../dom.js";
import { get } from "./api.js";
import { action } from "./dialogs.js";

/** @import { Child } from "../dom.js" */
/** @import { Query } from "./api.js" */
/** @typedef {{ at: string, tone: string, title: Child, detail?: Child }} TimelineEntry */

const TONES = {
  good: ["completed", "overpaid", "credited", "delivered", "active"],
  warn: ["underpaid", "unmatched", "pending_review", "paused"],
  bad: ["failed"],
  info: ["pending"],
};
const TIME = new Intl.DateTimeFormat(undefined, {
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
export function toneOf(status) {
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

/** @param {string} time */
export const utc = (time) => `${time.slice(0, 10)} ${time.slice(11, 19)} UTC`;

/** @param {string} address */
export const abbreviate = (address) => `${address.slice(0, 5)}…${address.slice(-5)}`;

/** @param {string | null} full */
export const address = (full) => full && h("code", { class: "nowrap", title: full }, abbreviate(full));

/** @param {string | null} full Of a transaction. */
export const hash = address;

/**
 * An asset that is not listed keeps its issuer, so that a counterfeit never reads as the real one.
 * @param {string | null} amount
 * @param {string | null} asset
 */
export function money(amount, asset) {
  const [code, issuer] = (asset ?? "").split(":");
  const grouped = amount?.replace(/\B(?=(\d{3})+\.)/g, ",") ?? "Unknown";
  const unit = issuer ? `${code}:${abbreviate(issuer)}` : code;
  return h("span", { class: "money", title: asset }, grouped, " ", h("span", {}, unit));
}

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

/**
 * @param {string} page
 * @param {string} name
 * @param {string} current
 * @param {[value: string, label: string][]} options
 */
export function tabs(page, name, current, options) {
  const bar = h("div", { class: "tabs" });
  for (const [value, label] of options) {
    const href = `#/${page}?${new URLSearchParams({ [name]: value })}`;
    bar.append(h("a", { href, "aria-current": value === current && "true" }, label));
  }
  return bar;
}

/**
 * @param {string} page
 * @param {string} placeholder
 * @param {string | undefined} text
 */
export function searchForm(page, placeholder, text) {
  const box = h("input", { type: "search", value: text, "aria-label": `Search ${page}`, placeholder });
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    location.hash = `#/${page}?${new URLSearchParams({ q: box.value })}`;
  };
  return h("form", { submit }, box);
}

/**
 * @template Item
 * @typedef {[label: string, cell: (item: Item) => Child][]} Columns
 */

/**
 * @template Item
 * @param {Columns<Item>} columns
 * @param {Item[]} items
 */
function rows(columns, items) {
  return items.map((item) => {
    const cells = columns.map(([label, cell]) => h("td", { "data-label": label }, cell(item)));
    return h("tr", {}, cells);
  });
}

/**
 * @template Item
 * @param {Columns<Item>} columns
 * @param {Item[]} items
 * @param {string} ifEmpty
 */
export function table(columns, items, ifEmpty) {
  if (!items.length) return h("p", { class: "empty" }, ifEmpty);
  const labels = columns.map(([label]) => h("th", {}, label));
  const head = h("thead", {}, h("tr", {}, labels));
  return h("table", {}, head, h("tbody", {}, rows(columns, items)));
}

/**
 * A table of one of the API's lists, which grows by a page at a time.
 * @template Item
 * @param {string} plural
 * @param {Query} query
 * @param {Columns<Item>} columns
 * @param {string} ifEmpty
 */
export async function pagedTable(plural, query, columns, ifEmpty) {
  let page = await get(plural, query);
  const shown = table(columns, page[plural], ifEmpty);
  const showMore = async () => {
    page = await get(plural, { ...query, cursor: page.next_cursor });
    shown.querySelector("tbody")?.append(...rows(columns, page[plural]));
    more.hidden = !page.next_cursor;
  };
  const more = action("Show more", showMore, "more");
  more.hidden = !page.next_cursor;
  return h("div", {}, shown, more);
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
