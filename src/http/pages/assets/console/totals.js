// Where the money of a payment, a link, an address or a transfer is, as the API has divided it.

import { h } from "../dom.js";
import { isZero } from "./amounts.js";
import { card, facts, money, note } from "./widgets.js";

/** @import { Reason, Total } from "#api" */

/** @type {Record<Reason, string>} */
export const REASONS = {
  no_reference: "it has no memo",
  unknown_reference: "its memo names nothing",
  wrong_asset: "it is in another asset",
  after_expiry: "it came after the deadline",
  found_late: "it was seen after the payment had expired",
  already_settled: "the payment was already paid",
  cancelled: "the payment had been cancelled",
  payer_in_review: "it came from an unapproved account",
  unreadable: "its record cannot be read",
  address_closed: "the address was closed",
  before_address: "it came before the address moved in",
  dust: "it is too small to count",
};

/**
 * Those that are not zero.
 * @param {Total} total
 */
function partsOf({ credited, not_credited, refund_pending, refunded }) {
  const parts = [
    { label: "Credited", amount: credited, why: "" },
    ...not_credited.map(({ reason, amount }) => ({ label: "Not credited", amount, why: REASONS[reason] })),
    { label: "Being refunded", amount: refund_pending, why: "" },
    { label: "Refunded", amount: refunded, why: "" },
  ];
  return parts.filter((part) => !isZero(part.amount));
}

/**
 * What has become of the money, a line for each part.
 * @param {Total} total
 */
export function partLines(total) {
  return partsOf(total).map(({ label, amount }) => h("small", {}, `${label}: `, money(amount, total.asset)));
}

/**
 * For a row of a list.
 * @param {{ totals: Total[] }} subject
 */
export function totalsCell({ totals }) {
  const lines = totals.map((total) => {
    const isAllCredited = total.credited === total.received;
    return h("div", {}, money(total.received, total.asset), !isAllCredited && partLines(total));
  });
  return lines.length > 0 && h("div", {}, lines);
}

/** @param {Total} total */
function totalFacts(total) {
  const list = facts([["Arrived", money(total.received, total.asset)]]);
  for (const { label, amount, why } of partsOf(total)) {
    list.append(h("dt", {}, label), h("dd", {}, money(amount, total.asset), why && h("small", {}, `Because ${why}`)));
  }
  return list;
}

/** @param {{ totals: Total[] }} subject */
export function totalsCard({ totals }) {
  const lists = totals.length > 0 ? h("div", { class: "lines" }, totals.map(totalFacts)) : note("None has been seen.");
  return card(h("h2", {}, "Money"), lists);
}
