// The inbox of money that no payment has claimed.

import { h } from "../dom.js";
import { isZero } from "./amounts.js";
import { post } from "./api.js";
import { askAssign } from "./assign.js";
import { change, refresh, tell, toast } from "./dialogs.js";
import { pagedTable } from "./lists.js";
import { refundButton, refundableOf } from "./new-refund.js";
import { exportButton, periodIn, periodPicker, zoned } from "./periods.js";
import { partLines } from "./totals.js";
import { address, badge, buttonRow, heading, money, moneyText, note, tabs, when } from "./widgets.js";

/** @import { Transfer } from "#api" */
/** @import { Place } from "./types.js" */
/** @import { Columns } from "./lists.js" */

/** @type {[value: string, label: string][]} */
const TABS = [
  ["unmatched", "Inbox"],
  ["dismissed", "Dismissed"],
  ["refunded", "Refunded or pending"],
];

/** @param {Transfer} transfer */
export function memoOf(transfer) {
  const reference = transfer.muxed_id ?? transfer.memo;
  return reference ? h("code", { class: "stranger" }, reference) : h("span", { class: "muted" }, "None");
}

/** @param {Transfer} transfer */
const whatIsLeftOf = ({ total, amount, asset }) => moneyText({ amount: total?.refundable ?? amount, asset });

/** @param {Transfer} transfer */
async function restore(transfer) {
  await post(`transfers/${transfer.id}/restore`);
  return `${whatIsLeftOf(transfer)} is back in the inbox`;
}

/** @param {Transfer} transfer */
async function dismiss(transfer) {
  await post(`transfers/${transfer.id}/dismiss`);
  toast(
    `Dismissed ${whatIsLeftOf(transfer)}`,
    change("Undo", () => restore(transfer)),
  );
  refresh();
}

/** @param {Transfer} transfer */
function actionsOn(transfer) {
  if (!transfer.reason) return null;
  const refundable = refundableOf(transfer);
  const hasRefund = !isZero(transfer.refunded_amount);
  const explain = () => tell("It cannot be assigned", note("Part of it is refunded. Refund the rest, or dismiss it."));
  return buttonRow(
    refundable.length > 0 && change("Assign", hasRefund ? explain : () => askAssign(transfer)),
    refundButton(transfer),
    transfer.status === "unmatched" && change("Dismiss", () => dismiss(transfer)),
    transfer.status === "dismissed" && change("Restore", () => restore(transfer)),
  );
}

/** @param {Transfer} transfer */
function reasonBadge({ status, reason, held, disputed }) {
  if (disputed) return badge("disputed");
  if (reason === "payer_in_review") {
    return held ? h("a", { href: "#/reviews" }, badge(reason, "warn")) : badge("from an unapproved account", "warn");
  }
  return reason ? badge(reason, "warn") : badge(status);
}

/** @param {Transfer} transfer */
function reasonCell(transfer) {
  const { payment_id, address_id } = transfer;
  const payment = payment_id && h("small", {}, h("a", { href: `#/payments/${payment_id}` }, "View payment"));
  const deposits = address_id && h("small", {}, h("a", { href: `#/addresses/${address_id}` }, "View address"));
  return [reasonBadge(transfer), payment, deposits];
}

/** @param {Transfer} transfer */
export function amountCell({ amount, asset, total }) {
  const hasRefund = total && total.refundable !== total.received;
  return [money(amount, asset), ...(hasRefund ? partLines(total) : [])];
}

/** @type {Columns<Transfer>} */
export const TRANSFER_COLUMNS = [
  ["Amount", amountCell],
  ["Reason", reasonCell],
  ["Memo", memoOf],
  ["From", (transfer) => address(transfer.from)],
  ["Received", (transfer) => when(transfer.closed_at)],
  ["", actionsOn],
];

/** @param {Place} place */
export async function unmatchedPage({ query }) {
  const status = query.get("status") ?? "unmatched";
  const filter = { status, ...periodIn(query) };
  const ifEmpty =
    status === "unmatched" && !filter.since && !filter.until
      ? "No unmatched money is known to be waiting for you."
      : "Nothing here.";
  return [
    heading("Unmatched", "Money that arrived, and that no payment could take.", exportButton("transfers", filter)),
    tabs("unmatched", filter, "status", TABS),
    periodPicker("unmatched", filter),
    await pagedTable("transfers", zoned(filter), TRANSFER_COLUMNS, ifEmpty),
  ];
}
