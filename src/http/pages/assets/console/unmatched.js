// The inbox of money that no payment has claimed.

import { h } from "../dom.js";
import { isZero } from "./amounts.js";
import { post } from "./api.js";
import { askAssign } from "./assign.js";
import { change, refresh, tell, toast } from "./dialogs.js";
import { exportButton } from "./periods.js";
import { askRefund, refundNotes, refundableOf, remainderOf } from "./refunds.js";
import { pagedTable } from "./lists.js";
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
async function restore(transfer) {
  await post(`transfers/${transfer.id}/restore`);
  return `${moneyText(transfer)} is back in the inbox`;
}

/** @param {Transfer} transfer */
async function dismiss(transfer) {
  await post(`transfers/${transfer.id}/dismiss`);
  toast(
    `Dismissed ${moneyText(transfer)}`,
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
    refundable.length > 0 && change("Refund", () => askRefund(refundable)),
    transfer.status === "unmatched" && change("Dismiss", () => dismiss(transfer)),
    transfer.status === "dismissed" && change("Restore", () => restore(transfer)),
  );
}

/** @param {Transfer} transfer */
function reasonBadge({ status, reason, held }) {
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
function amountCell(transfer) {
  const remainder = remainderOf(transfer);
  const isPartly = remainder && transfer.status !== "refunded" && !isZero(transfer.refunded_amount);
  if (!isPartly) return [money(transfer.amount, transfer.asset), ...refundNotes(transfer)];
  const whole = h("small", {}, "remain of ", money(transfer.amount, transfer.asset));
  return [money(remainder, transfer.asset), whole, ...refundNotes(transfer)];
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
  const exportThese = exportButton("transfers", `${status} transfers`, { status });
  const ifEmpty = status === "unmatched" ? "No unmatched money has been seen." : "Nothing here.";
  return [
    heading("Unmatched", "Money that arrived, and that no payment could take.", exportThese),
    tabs("unmatched", { status }, "status", TABS),
    await pagedTable("transfers", { status }, TRANSFER_COLUMNS, ifEmpty),
  ];
}
