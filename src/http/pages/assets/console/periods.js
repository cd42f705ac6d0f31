// Periods, as an accountant picks them, and their exports. Days begin in the browser's time zone.

import { h } from "../dom.js";
import { request, session } from "./api.js";
import { action } from "./dialogs.js";
import { addressOf } from "./widgets.js";

/** @import { Query } from "./api.js" */
/** @import { Filter } from "./widgets.js" */
/** @typedef {{ since?: string, until?: string }} Period From `since`, up to but not including `until`. */

/**
 * A day of the calendar, which belongs to no zone. A day or month out of range runs on into the next.
 * @param {number} year
 * @param {number} month From 0.
 * @param {number} day
 */
const calendarDay = (year, month, day) => new Date(Date.UTC(year, month, day)).toISOString().slice(0, 10);

/** @param {Date} time */
export const dayOf = (time) => calendarDay(time.getFullYear(), time.getMonth(), time.getDate());

/**
 * @param {string} day
 * @param {number} days
 */
export function shifted(day, days) {
  const [year, month, date] = day.split("-").map(Number);
  return calendarDay(year, month - 1, date + days);
}

/** @param {string} day */
export const midnightOf = (day) => new Date(`${day}T00:00`);

/**
 * @param {number} monthsAgo
 * @returns {Period}
 */
function month(monthsAgo) {
  const now = new Date();
  const start = (/** @type {number} */ ago) => calendarDay(now.getFullYear(), now.getMonth() - ago, 1);
  return { since: start(monthsAgo), until: start(monthsAgo - 1) };
}

/** @param {Period} period */
const lastDayOf = ({ until }) => until && shifted(until, -1);

/**
 * @param {URLSearchParams} query
 * @returns {Period}
 */
export function periodIn(query) {
  const day = (/** @type {string} */ name) => query.get(name)?.match(/^\d{4}-\d\d-\d\d$/)?.[0];
  return { since: day("since"), until: day("until") };
}

/**
 * A filter that has days, as the API is to read it.
 * @param {Query} filter
 */
export const zoned = (filter) => ({ ...filter, tz: session.zone });

/**
 * Changes the period of a page's filter, and keeps the rest. People name a period by its first and last day.
 * @param {string} page
 * @param {Filter} filter
 */
export function periodPicker(page, filter) {
  /** @type {[label: string, period: Period][]} */
  const shortcuts = [
    ["All time", {}],
    ["This month", month(0)],
    ["Last month", month(1)],
  ];
  const links = shortcuts.map(([label, { since, until }]) => {
    const isCurrent = since === filter.since && until === filter.until;
    return h("a", { href: addressOf(page, { ...filter, since, until }), "aria-current": isCurrent && "true" }, label);
  });

  const first = h("input", { type: "date", value: filter.since, "aria-label": "First day" });
  const last = h("input", { type: "date", value: lastDayOf(filter), "aria-label": "Last day" });
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    location.hash = addressOf(page, { ...filter, since: first.value, until: last.value && shifted(last.value, 1) });
  };
  const form = h("form", { class: "period", submit }, first, "to", last, h("button", {}, "Show"));
  return h("div", { class: "filters" }, h("div", { class: "tabs" }, links), form);
}

/**
 * With a `q`, it is what that search finds.
 * @param {string} plural
 * @param {Query & Period} filter
 * @param {Period} days Of the file's name.
 */
export async function download(plural, filter, days = filter) {
  const response = filter.q
    ? await request("GET", "search", { query: { ...zoned(filter), export: plural } })
    : await request("GET", plural, { query: { ...zoned(filter), format: "csv" } });
  const href = URL.createObjectURL(await response.blob());
  const name = [plural, filter.q && "found", filter.status, days.since, lastDayOf(days)].filter(Boolean).join("-");
  h("a", { href, download: `${name}.csv` }).click();
  URL.revokeObjectURL(href);
}

/**
 * Downloads all that the filter on the screen selects.
 * @param {string} plural
 * @param {Filter} filter
 */
export const exportButton = (plural, filter) => action(`Export ${plural}`, () => download(plural, filter), "");
