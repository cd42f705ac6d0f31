// The pieces that pages are made of.

import { copy, h } from "../dom.js";
import { get } from "./api.js";
import { action } from "./dialogs.js";

/** @import { Child } from "../dom.js" */
/** @import { Query } from "./api.js" */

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
export const toneOf = (status) =>
  Object.entries(TONES).find(([, statuses]) => statuses.includes(status))?.[0] ?? "muted";

/**
 * @param {string} status
 * @param {string} [tone]
 */
export const badge = (status, tone = toneOf(status)) => h("span", { class: `badge ${tone}` }, words(status));

/** @param {string} time */
export const when = (time) => h("time", { datetime: time, title: time }, TIME.format(new Date(time)));

/** @param {string} address */
export const abbreviate = (address) => `${address.slice(0, 5)}…${address.slice(-5)}`;

/** @param {string | null} full */
export const address = (full) => full && h("code", { class: "nowrap", title: full }, abbreviate(full));

/**
 * An asset that is not listed keeps its issuer, so that a counterfeit never reads as the real one.
 * @param {string | null} amount
 * @param {string | null} asset
 */
export function money(amount, asset) {
  const [code, issuer] = (asset ?? "").split(":");
  const grouped = amount?.replace(/\B(?=(\d{3})+\.)/g, ",") ?? "Unknown";
  return h(
    "span",
    { class: "money", title: asset },
    grouped,
    " ",
    h("span", {}, issuer ? `${code}:${abbreviate(issuer)}` : code),
  );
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
  return h(
    "header",
    {},
    h("div", {}, h("h1", {}, title), subtitle && h("p", { class: "muted" }, subtitle)),
    h("div", { class: "actions" }, ...actions),
  );
}

/** @param {[label: string, value: Child][]} pairs Those without a value are left out. */
export function facts(pairs) {
  return h(
    "dl",
    { class: "facts" },
    pairs.flatMap(([label, value]) => (value ? [h("dt", {}, label), h("dd", {}, value)] : [])),
  );
}

/**
 * @param {string} page
 * @param {string} name
 * @param {string} current
 * @param {[value: string, label: string][]} options
 */
export function tabs(page, name, current, options) {
  const link = (/** @type {[string, string]} */ [value, label]) =>
    h(
      "a",
      { href: `#/${page}?${new URLSearchParams({ [name]: value })}`, "aria-current": value === current && "true" },
      label,
    );
  return h("div", { class: "tabs" }, options.map(link));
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
  return items.map((item) =>
    h(
      "tr",
      {},
      columns.map(([label, cell]) => h("td", { "data-label": label }, cell(item))),
    ),
  );
}

/**
 * @template Item
 * @param {Columns<Item>} columns
 * @param {Item[]} items
 * @param {string} ifEmpty
 */
export function table(columns, items, ifEmpty) {
  if (!items.length) return h("p", { class: "empty" }, ifEmpty);
  return h(
    "table",
    {},
    h(
      "thead",
      {},
      h(
        "tr",
        {},
        columns.map(([label]) => h("th", {}, label)),
      ),
    ),
    h("tbody", {}, rows(columns, items)),
  );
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

/** @param {{ at: string, tone: string, title: Child, detail?: Child }[]} entries */
export function timeline(entries) {
  const item = (/** @type {typeof entries[number]} */ { at, tone, title, detail }) =>
    h(
      "li",
      {},
      h("span", { class: `dot ${tone}` }),
      h("strong", {}, title),
      when(at),
      detail && h("p", { class: "muted" }, detail),
    );
  return h("ol", { class: "timeline" }, entries.map(item));
}
