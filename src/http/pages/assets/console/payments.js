// The list of payments, with the search.

import { h } from "../dom.js";
import { session } from "./api.js";
import { pagedTable } from "./lists.js";
import { newPaymentButton } from "./new-payment.js";
import { PAYMENT_COLUMNS } from "./payment-columns.js";
import { paymentPage } from "./payment.js";
import { exportButton } from "./periods.js";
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

  const status = query.get("status") ?? "";
  const text = query.get("q")?.trim();
  const box = session.role !== "create" && searchForm("payments", "Id, order, customer, memo, address or hash", text);
  const filters = h("div", { class: "filters" }, tabs("payments", { status }, "status", TABS), box);
  const list = text
    ? await searchResults(text)
    : await pagedTable("payments", { status }, PAYMENT_COLUMNS, "No payments here.");
  const exportThese = exportButton("payments", `${status} payments`, { status });
  return [heading("Payments", null, exportThese, newPaymentButton(overview)), filters, list];
}
