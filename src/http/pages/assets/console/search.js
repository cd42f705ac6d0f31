// One search for whatever a customer has quoted.

import { h } from "../dom.js";
import { ADDRESS_COLUMNS } from "./addresses.js";
import { pagesOf, table } from "./lists.js";
import { PAYMENT_COLUMNS } from "./payment-columns.js";
import { PAYOUT_COLUMNS } from "./refunds.js";
import { TRANSFER_COLUMNS } from "./unmatched.js";

/** @import { Columns } from "./lists.js" */

/** @type {[kind: "payments" | "transfers" | "payouts" | "addresses", title: string, columns: Columns<any>][]} */
const KINDS = [
  ["payments", "Payments", PAYMENT_COLUMNS],
  ["transfers", "Transfers", TRANSFER_COLUMNS],
  ["payouts", "Refunds and payouts", PAYOUT_COLUMNS],
  ["addresses", "Deposit addresses", ADDRESS_COLUMNS],
];

/** @param {string} text */
export async function searchResults(text) {
  const { pages, more } = await pagesOf("search", { q: text });
  const sections = [];
  for (const [kind, title, columns] of KINDS) {
    // A payment comes again with each page that has one of its transfers.
    const distinct = new Map(pages.flatMap((page) => [...page[kind]]).map((item) => [item.id, item]));
    if (distinct.size > 0) sections.push(h("h2", {}, title), table(columns, [...distinct.values()], ""));
  }
  const nothing =
    "Nothing has that id, order, customer, memo, address or hash. Give the whole of it, in any letter case.";
  return sections.length > 0 ? [...sections, more] : h("p", { class: "empty" }, nothing);
}
