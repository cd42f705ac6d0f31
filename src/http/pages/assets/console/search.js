// One search for whatever a customer has quoted.

import { h } from "../dom.js";
import { ADDRESS_COLUMNS } from "./addresses.js";
import { LINK_COLUMNS } from "./links.js";
import { pagesOf, table } from "./lists.js";
import { PAYMENT_COLUMNS } from "./payment-columns.js";
import { exportButton, zoned } from "./periods.js";
import { PAYOUT_COLUMNS } from "./refunds.js";
import { TRANSFER_COLUMNS } from "./unmatched.js";

/** @import { Columns } from "./lists.js" */
/** @import { Filter } from "./widgets.js" */

/** @type {[kind: "payments" | "transfers" | "payouts" | "addresses" | "links", title: string, columns: Columns<any>][]} */
const KINDS = [
  ["payments", "Payments", PAYMENT_COLUMNS],
  ["transfers", "Transfers", TRANSFER_COLUMNS],
  ["payouts", "Refunds and payouts", PAYOUT_COLUMNS],
  ["addresses", "Deposit addresses", ADDRESS_COLUMNS],
  ["links", "Links", LINK_COLUMNS],
];

/** @param {Filter} filter */
export async function searchResults(filter) {
  const { pages, more } = await pagesOf("search", zoned(filter));
  const sections = [];
  for (const [kind, title, columns] of KINDS) {
    // A payment comes again with each page that has one of its transfers.
    const distinct = new Map(pages.flatMap((page) => [...page[kind]]).map((item) => [item.id, item]));
    const header = h("header", {}, h("h2", {}, title), kind === "transfers" && exportButton(kind, filter));
    if (distinct.size > 0) sections.push(header, table(columns, [...distinct.values()], ""));
  }
  const within = filter.since || filter.until ? " in this period" : "";
  const nothing = `Nothing${within} has that order, customer, payer, memo, address, hash or link. Give the whole of it.`;
  return sections.length > 0 ? [...sections, more] : h("p", { class: "empty" }, nothing);
}
