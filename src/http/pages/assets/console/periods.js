// Periods, as an accountant picks them, and their exports. All are in UTC.

import { h } from "../dom.js";
import { request } from "./api.js";
import { action, ask } from "./dialogs.js";

/** @import { Query } from "./api.js" */
/** @typedef {{ since?: string, until?: string }} Period From `since`, up to but not including `until`. */

const DAY_MS = 86_400_000;

/** @param {Date} date */
const dayOf = (date) => date.toISOString().slice(0, 10);

/**
 * @param {string} day
 * @param {number} days
 */
const shifted = (day, days) => dayOf(new Date(Date.parse(day) + days * DAY_MS));

/**
 * @param {number} monthsAgo
 * @returns {Period}
 */
export function month(monthsAgo) {
  const now = new Date();
  const start = (/** @type {number} */ ago) => dayOf(new Date(Date.UTC(now.getUTCFullYear(), now.getUTCMonth() - ago)));
  return { since: start(monthsAgo), until: start(monthsAgo - 1) };
}

/**
 * People name a period by its first and last day.
 * @param {string | undefined} first
 * @param {string | undefined} last
 * @returns {Period}
 */
function periodOf(first, last) {
  return { since: first || undefined, until: last ? shifted(last, 1) : undefined };
}

/** @param {Period} period */
const lastDayOf = ({ until }) => until && shifted(until, -1);

/**
 * @param {string} page
 * @param {Period} period
 */
function addressOf(page, { since = "", until = "" }) {
  return `#/${page}?${new URLSearchParams({ since, until })}`;
}

/**
 * @param {URLSearchParams} query
 * @returns {Period}
 */
export function periodIn(query) {
  const day = (/** @type {string} */ name) => query.get(name)?.match(/^\d{4}-\d\d-\d\d$/)?.[0];
  return { since: day("since"), until: day("until") };
}

/**
 * @param {string} page
 * @param {Period} current
 */
export function periodPicker(page, current) {
  /** @type {[label: string, period: Period][]} */
  const shortcuts = [
    ["All", {}],
    ["This month", month(0)],
    ["Last month", month(1)],
  ];
  const links = shortcuts.map(([label, period]) => {
    const isCurrent = period.since === current.since && period.until === current.until;
    return h("a", { href: addressOf(page, period), "aria-current": isCurrent && "true" }, label);
  });

  const first = h("input", { type: "date", value: current.since, "aria-label": "First day" });
  const last = h("input", { type: "date", value: lastDayOf(current), "aria-label": "Last day" });
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    location.hash = addressOf(page, periodOf(first.value, last.value));
  };
  const form = h("form", { class: "period", submit }, first, "to", last, h("button", {}, "Show"));
  return h("div", { class: "filters" }, h("div", { class: "tabs" }, links), form);
}

/**
 * @param {string} plural
 * @param {Query & Period} query
 */
export async function download(plural, query) {
  const response = await request("GET", plural, { query: { ...query, format: "csv" } });
  const href = URL.createObjectURL(await response.blob());
  const name = [plural, query.status, query.since?.slice(0, 10), lastDayOf(query)].filter(Boolean).join("-");
  h("a", { href, download: `${name}.csv` }).click();
  URL.revokeObjectURL(href);
}

/**
 * @param {string} plural
 * @param {string} what In words.
 * @param {Query} filter
 */
export function exportButton(plural, what, filter) {
  const period = month(0);
  const askPeriod = () =>
    ask({
      title: `Export ${what}`,
      intro: "Days start at midnight UTC. A blank day leaves that end open.",
      fields: [
        { name: "first", label: "First day", type: "date", value: period.since },
        { name: "last", label: "Last day", type: "date", value: lastDayOf(period) },
      ],
      confirm: "Download CSV",
      submit: ({ first, last }) => download(plural, { ...filter, ...periodOf(first, last) }),
    });
  return action("Export", askPeriod, "");
}
