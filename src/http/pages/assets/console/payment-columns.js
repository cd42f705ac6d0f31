// How a payment is shown in a list.

import { h } from "../dom.js";
import { badge, money, moneyText, when } from "./widgets.js";

/** @import { Payment, Price } from "#api" */
/** @import { Columns } from "./lists.js" */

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
  return `the payment of ${moneyText(payment)} ${which}`;
}

/** @param {Payment} payment */
export const stateOf = (payment) => (payment.disputed ? badge("disputed") : badge(payment.state));

/** @type {Columns<Payment>} */
export const PAYMENT_COLUMNS = [
  ["Amount", (payment) => h("a", { href: `#/payments/${payment.id}` }, money(payment.amount, payment.asset))],
  ["Price", (payment) => priceOf(payment.price)],
  ["Status", stateOf],
  ["Description", (payment) => payment.description],
  ["Order", (payment) => payment.reference_id],
  ["Memo", (payment) => h("code", {}, payment.memo)],
  ["Created", (payment) => when(payment.created_at)],
];
