// Payment links: lasting URLs, and the payments that were made through each.

import { h } from "../dom.js";
import { get, post } from "./api.js";
import { ask, change, creation } from "./dialogs.js";
import { priced, unitField } from "./new-payment.js";
import { PAYMENT_COLUMNS, priceOf } from "./payment-columns.js";
import { pagedTable } from "./lists.js";
import { totalsCard, totalsCell } from "./totals.js";
import { badge, card, copyable, facts, heading, money, when } from "./widgets.js";

/** @import { Detail, Link, Overview } from "#api" */
/** @import { Place } from "./types.js" */
/** @import { Columns } from "./lists.js" */

/** @type {[name: Detail, words: string][]} */
const DETAILS = [
  ["email", "an email address"],
  ["name", "a name"],
  ["note", "a note"],
];

/** @param {Link} link */
function totalOf(link) {
  if (link.price) return priceOf(link.price);
  if (link.amount) return money(link.amount, link.asset);
  if (link.options.length > 0) return link.options.map(({ amount, asset }) => `${amount} ${asset}`).join(" or ");
  return `Any amount of ${link.currency ?? link.asset}`;
}

/** @param {Link} link */
function paidOf({ paid_amount: amount, price, currency, asset, options }) {
  if (!amount) return null;
  const unit = price?.currency ?? currency;
  return unit ? priceOf({ amount, currency: unit }) : money(amount, asset ?? options[0]?.asset ?? null);
}

/** @type {Columns<Link>} */
export const LINK_COLUMNS = [
  ["Amount", (link) => h("a", { href: `#/links/${link.id}` }, totalOf(link))],
  ["Status", (link) => badge(link.status)],
  ["Arrived", totalsCell],
  ["Description", (link) => link.description],
  ["Use", (link) => (link.single_use ? "Once" : "Many times")],
  ["Created", (link) => when(link.created_at)],
];

/** @param {Overview | null} overview */
function askNewLink(overview) {
  ask({
    title: "New link",
    fields: [
      { name: "amount", label: "Amount", hint: "Blank lets the payer choose." },
      unitField(overview),
      { name: "description", label: "Description", hint: "Optional. The payer sees it." },
      { name: "reference_id", label: "Order id", hint: "Optional. It comes back in each webhook." },
      { name: "single_use", label: "Close it once it is paid, like an invoice", checkbox: true },
      ...DETAILS.map(([name, words]) => ({ name, label: `Ask the payer for ${words}`, checkbox: true })),
    ],
    confirm: "Create link",
    async submit({ amount, unit, description, reference_id, single_use, ...ticked }, idempotencyKey) {
      const collect = DETAILS.map(([name]) => name).filter((name) => ticked[name]);
      const terms = priced(amount, unit, overview);
      const body = { ...terms, description, reference_id, single_use: Boolean(single_use), collect };
      const link = await post("links", body, { idempotencyKey });
      location.hash = `#/links/${link.id}`;
    },
  });
}

/** @param {Link} link */
export const linkName = (link) => link.description ?? link.reference_id ?? `The one ending in ${link.id.slice(-6)}`;

/** @param {Link} link */
function askClose(link) {
  ask({
    title: `Close this link: ${linkName(link)}`,
    intro: "It makes no more payments, and cannot be opened again. Those that it has made stay open.",
    confirm: "Close link",
    async submit() {
      await post(`links/${link.id}/close`);
      return "Closed";
    },
  });
}

/** @param {string} id */
async function linkPage(id) {
  const link = await get(`links/${id}`);
  const close = link.status === "active" && change("Close", () => askClose(link), "");
  const visit = h("a", { class: "button", href: link.url, target: "_blank" }, "Link page");
  const details = facts([
    ["URL", copyable(link.url)],
    ["Order", link.reference_id],
    ["Asks for", link.collect.join(", ")],
    ["Counts as paid", paidOf(link)],
    ["Closes", link.expires_at && when(link.expires_at)],
  ]);
  return [
    h("a", { href: "#/links" }, "← Links"),
    heading([totalOf(link), badge(link.status)], link.description, close, visit),
    card(details),
    totalsCard(link),
    await pagedTable("payments", { link_id: link.id }, PAYMENT_COLUMNS, "No payment has been started through it."),
  ];
}

/** @param {Place} place */
export async function linksPage({ id, overview }) {
  if (id) return linkPage(id);
  const create = creation("New link", () => askNewLink(overview), "primary");
  return [
    heading("Links", "A lasting URL for a product, a tip jar or an invoice.", create),
    await pagedTable("links", {}, LINK_COLUMNS, "No links yet."),
  ];
}
