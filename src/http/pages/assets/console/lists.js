// Tables, and lists that grow by a page at a time.

import { h } from "../dom.js";
import { get } from "./api.js";
import { action, refresh } from "./dialogs.js";

/** @import { Child } from "../dom.js" */
/** @import { Query } from "./api.js" */
/** @import { Answer, ItemOf, Plural } from "./types.js" */

/**
 * @template Item
 * @typedef {[label: string, cell: (item: Item) => Child][]} Columns
 */

/**
 * How many pages of each list have been asked for, so that drawing it again keeps them.
 * @type {Map<string, number>}
 */
const pagesWanted = new Map();

export function forgetGrownLists() {
  pagesWanted.clear();
}

/**
 * @template {{ id?: string, binding_id?: string, key_id?: string }} Item
 * @param {Columns<Item>} columns
 * @param {Item[]} items
 * @param {string} ifEmpty
 */
export function table(columns, items, ifEmpty) {
  if (!items.length) return h("p", { class: "empty" }, ifEmpty);
  const labels = columns.map(([label]) => h("th", {}, label));
  const rows = items.map((item) => {
    const cells = columns.map(([label, cell]) => h("td", { "data-label": label }, cell(item)));
    return h("tr", { "data-id": item.id ?? item.binding_id ?? item.key_id, tabindex: -1 }, cells);
  });
  return h("table", {}, h("thead", {}, h("tr", {}, labels)), h("tbody", {}, rows));
}

/**
 * The pages of one of the API's lists that are to be shown, and a button for one more if there is one.
 * @template {string} Path
 * @param {Path} path
 * @param {Query} query
 * @returns {Promise<{ pages: Answer<"get", Path>[], more: HTMLElement | null }>}
 */
export async function pagesOf(path, query) {
  const list = JSON.stringify([path, query]);
  const wanted = pagesWanted.get(list) ?? 1;
  const pages = [];
  /** @type {string | null} */
  let cursor = null;
  do {
    /** @type {any} */
    const page = await get(path, { ...query, cursor });
    pages.push(page);
    cursor = page.next_cursor;
  } while (cursor && pages.length < wanted);

  const showMore = () => {
    pagesWanted.set(list, wanted + 1);
    refresh();
  };
  return { pages, more: cursor ? action("Show more", showMore, "more") : null };
}

/**
 * @template {Plural} Name
 * @param {Name} plural
 * @param {Query} query
 * @param {Columns<ItemOf<Name>>} columns
 * @param {string} ifEmpty
 */
export async function pagedTable(plural, query, columns, ifEmpty) {
  const { pages, more } = await pagesOf(plural, query);
  const items = pages.flatMap((/** @type {any} */ page) => page[plural]);
  return h("div", {}, table(columns, items, ifEmpty), more);
}
