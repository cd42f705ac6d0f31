// How a payment is shown in a list.

import { h } from "../dom.js";
import { isZero } from "./amounts.js";
import { totalsCell } from "./totals.js";
import { badge, money, moneyText, when } from "./widgets.js";

/** @import { Payment, Price } from "#api" */
/** @import { Columns } from "./lists.js" */

const REFUNDS = { partial: "part refund", pending: "being refunded", full: "refunded" };

/**
 * With its currency's own decimals, and more only where they are not zero.
 * @param {Price | null} price
 */
export function priceOf(price) {
  if (!price) return null;
  const format = new Intl.NumberFormat("en", { style: "currency", currency: price.currency });
  const [whole, fraction = ""] = price.amount.split(".");
  const decimals = fraction.replace(/0+$/, "").padEnd(format.resolvedOptions().minimumFractionDigits ?? 2, "0");
  return money(decimals ? `${whole}.${decimals}` : whole, price.currency);
}

/**
 * Enough to tell it from another of the same amount, for a dialog's title.
 * @param {Payment} payment
 */
export function paymentName(payment) {
  const which = payment.reference_id ? `for order ${payment.reference_id}` : `with memo ${payment.memo}`;
  return `the payment of ${priceOf(payment.price)?.textContent ?? moneyText(payment)} ${which}`;
}

/** @param {Pick<Payment, "state" | "refund_status" | "excess"> & { disputed?: boolean }} payment */
export function stateOf({ disputed, state, refund_status, excess }) {
  if (disputed) return [badge("disputed")];
  const own = isZero(excess) ? badge(state) : badge(state, "warn");
  if (!refund_status) return [own];
  const isUndone = ["completed", "overpaid"].includes(state) && refund_status !== "partial";
  return isUndone ? [badge(REFUNDS[refund_status])] : [own, " ", badge(REFUNDS[refund_status])];
}

/** @param {Payment} payment */
function askedCell(payment) {
  const link = h("a", { href: `#/payments/${payment.id}` }, money(payment.amount, payment.asset));
  return [link, payment.price && h("small", {}, priceOf(payment.price))];
}

/** @param {Payment} payment */
function arrivedCell(payment) {
  const over = !isZero(payment.excess) && h("small", {}, "Too much: ", money(payment.excess, payment.asset));
  const part = payment.counts_toward_invoice && h("small", {}, "Counts toward its invoice");
  return payment.totals.length > 0 && h("div", {}, totalsCell(payment), over, part);
}

/** @param {Payment} payment */
function descriptionCell({ description, payer }) {
  const who = payer?.name ?? payer?.email;
  return who ? [description, h("small", {}, h("bdi", {}, who))] : description;
}

/** @type {Columns<Payment>} */
export const PAYMENT_COLUMNS = [
  ["Asked", askedCell],
  ["Status", stateOf],
  ["Arrived", arrivedCell],
  ["Description", descriptionCell],
  ["Order", (payment) => payment.reference_id],
  ["Memo", (payment) => h("code", {}, payment.memo)],
  ["Created", (payment) => when(payment.created_at)],
];
