// The list of payments, with the search.

import { h } from "../dom.js";
import { session } from "./api.js";
import { pagedTable } from "./lists.js";
import { newPaymentButton } from "./new-payment.js";
import { PAYMENT_COLUMNS } from "./payment-columns.js";
import { paymentPage } from "./payment.js";
import { exportButton, periodIn, periodPicker, zoned } from "./periods.js";
import { searchResults } from "./search.js";
import { heading, searchForm, tabs } from "./widgets.js";

/** @import { Place } from "./types.js" */

/** @type {[value: string, label: string][]} */
const TABS = [
  ["", "All"],
  ["pending", "Pending"],
  ["underpaid", "Underpaid"],
  ["completed", "Completed"],
  ["expired", "Expired"],
  ["cancelled", "Cancelled"],
];

/** @param {Place} place */
export async function paymentsPage({ id, query, overview }) {
  if (id) return paymentPage(id);

  const maySearch = session.role !== "create";
  const period = periodIn(query);
  const q = (maySearch && query.get("q")?.trim()) || "";
  const status = q ? "" : (query.get("status") ?? "");
  const filter = { q, status, ...period };

  const box =
    maySearch && searchForm("payments", { q, ...period }, "Order, customer, payer, memo, address, hash or link");
  const list = q
    ? await searchResults({ q, ...period })
    : await pagedTable("payments", zoned(filter), PAYMENT_COLUMNS, "No payments here.");
  return [
    heading("Payments", null, exportButton("payments", filter), newPaymentButton(overview)),
    h("div", { class: "filters" }, tabs("payments", { status, ...period }, "status", TABS), box),
    periodPicker("payments", filter),
    list,
  ];
}
