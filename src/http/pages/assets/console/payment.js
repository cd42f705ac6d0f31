// One payment, and what can be done to it.

import { h } from "../dom.js";
import { isZero } from "./amounts.js";
import { get, post, session } from "./api.js";
import { NOTE, ask, change } from "./dialogs.js";
import { disputeCardsOf } from "./disputes.js";
import { askWithDryRun } from "./dry-run.js";
import { historyOf } from "./history.js";
import { linkName } from "./links.js";
import { table } from "./lists.js";
import { askRefund, refundableOf } from "./new-refund.js";
import { PAYMENT_COLUMNS, paymentName, priceOf, stateOf } from "./payment-columns.js";
import { PAYOUT_COLUMNS } from "./refunds.js";
import { REASONS, totalsCard } from "./totals.js";
import { address, card, copyable, counted, facts, heading, money, moneyText, when } from "./widgets.js";

/** @import { Link, Payment, PaymentOption, Transfer } from "#api" */
/** @import { Field } from "./types.js" */

const DISPUTED = "A provider denies money that decides this payment. Do not ship before you have asked your operator.";

/** @param {PaymentOption} option */
function optionLine({ amount, asset, rate }) {
  return h("div", {}, money(amount, asset), rate && ` at ${rate}`);
}

/** @param {Transfer} transfer */
const whyNotCredited = ({ reason }) => (reason ? `that was not credited (${REASONS[reason]})` : "");

/**
 * @param {Transfer} transfer
 * @returns {Field}
 */
function offerField(transfer) {
  const label = `Also credit the ${moneyText(transfer)} ${whyNotCredited(transfer)}`;
  return { name: transfer.id, label, checkbox: true };
}

/** @param {Payment} payment */
async function askAccept(payment) {
  const { offered } = await get(`payments/${payment.id}/accept`);
  askWithDryRun({
    title: `Accept ${paymentName(payment)}`,
    intro: "It then counts as paid, whatever it has.",
    fields: [...offered.map(offerField), NOTE],
    confirm: "Accept",
    request(values) {
      const transfer_ids = offered.map((transfer) => transfer.id).filter((id) => values[id]);
      const body = { force: Boolean(values.force), transfer_ids, note: values.note };
      return { path: `payments/${payment.id}/accept`, body };
    },
    done: ({ paid_amount, asset }) => `Accepted with ${moneyText({ amount: paid_amount, asset })}`,
  });
}

/** @param {Payment} payment */
function askCancel(payment) {
  askWithDryRun({
    title: `Cancel ${paymentName(payment)}`,
    intro: "This refunds nothing. Money sent for it from now on will be unmatched.",
    fields: [NOTE],
    confirm: "Cancel payment",
    request: ({ note }) => ({ path: `payments/${payment.id}/cancel`, body: { note } }),
    done: () => "Cancelled",
  });
}

/** @param {string} customer */
function askErase(customer) {
  ask({
    title: `Erase the customer ${customer}`,
    intro:
      "Their id, details, descriptions, metadata and notes go from every payment, address, link and webhook. " +
      "Their deposit addresses close, so money that is sent to one afterwards is not credited. " +
      "Amounts and hashes stay. It cannot be undone.",
    confirm: "Erase",
    async submit() {
      const { payments, addresses } = await post(`customers/${encodeURIComponent(customer)}/redact`);
      const closed = addresses > 0 ? ". Their deposit addresses are closed." : "";
      return `Erased from ${counted(payments, "payment")}${closed}`;
    },
  });
}

/** @param {Payment} payment */
function askErasePayment(payment) {
  ask({
    title: `Erase the personal data of ${paymentName(payment)}`,
    intro:
      "Its payer's details, description, metadata and notes go, and so do those of an invoice link that it came from. " +
      "Amounts and hashes stay. It cannot be undone.",
    confirm: "Erase",
    async submit() {
      const { payments } = await post(`payments/${payment.id}/redact`);
      return `Erased from ${counted(payments, "payment")}`;
    },
  });
}

/**
 * Money that was not credited comes first: it is what a payer most often wants back.
 * @param {Payment} payment
 */
function refundablesOf(payment) {
  const uncredited = payment.transfers.filter((transfer) => transfer.reason);
  const choices = uncredited.flatMap((transfer) => refundableOf(transfer, whyNotCredited(transfer)));

  const { asset, excess, counts_toward_invoice } = payment;
  const credited = payment.totals.find((total) => total.asset === asset)?.credited;
  if (credited && !isZero(credited) && !["pending", "underpaid"].includes(payment.state)) {
    const label = `${moneyText({ amount: credited, asset })} that was credited to this payment`;
    const unlessOver = counts_toward_invoice ? "" : credited;
    choices.push({
      path: `payments/${payment.id}`,
      label: counts_toward_invoice ? `${label}, and counts toward its invoice` : label,
      asset,
      amount: isZero(excess) ? unlessOver : excess,
    });
  }
  return choices;
}

/** @param {Payment} payment */
function actionsOn(payment) {
  const isOpen = ["pending", "underpaid"].includes(payment.state);
  const hasMoney = payment.totals.some((total) => !isZero(total.refundable));
  const canAccept = payment.status !== "completed" && hasMoney && isZero(payment.refunded_amount);
  const canErase = !isOpen && !payment.customer_id && Boolean(payment.description ?? payment.metadata ?? payment.payer);
  const refundables = refundablesOf(payment);
  return [
    canAccept && change("Accept", () => askAccept(payment), ""),
    refundables.length > 0 && change("Refund", () => askRefund(refundables, payment), ""),
    isOpen && change("Cancel", () => askCancel(payment), ""),
    canErase && change("Erase", () => askErasePayment(payment), ""),
    h("a", { class: "button", href: payment.checkout_url, target: "_blank" }, "Checkout page"),
    payment.receipt_url && h("a", { class: "button", href: payment.receipt_url, target: "_blank" }, "Receipt"),
  ];
}

/** @param {string | null | undefined} text A payer's own, which nobody has checked. */
const typed = (text) => text && h("bdi", { class: "stranger" }, text);

/** @param {Payment} payment */
function customerOf({ customer_id }) {
  return (
    customer_id &&
    h(
      "span",
      { class: "copyable" },
      customer_id,
      change("Erase", () => askErase(customer_id)),
    )
  );
}

/**
 * The order of a link that many use names what it sells, and each buyer has their own.
 * @param {Payment} payment
 * @param {Link | null} link
 */
async function othersForItsOrder({ id, reference_id }, link) {
  if (!reference_id || link?.single_use === false) return [];
  const { payments } = await get("payments", { reference_id, limit: 20 });
  return payments.filter((other) => other.id !== id);
}

/**
 * @param {Payment} payment
 * @param {Payment[]} others For the same order.
 */
function notices(payment, others) {
  const isKept = (/** @type {Payment} */ it) => it.status === "completed" && it.refund_status !== "full";
  const twin = isKept(payment) && others.find(isKept);
  const isOfSameInvoice = twin && twin.link_id !== null && twin.link_id === payment.link_id;
  const twice = isOfSameInvoice
    ? "Two payments of its invoice have completed."
    : "This order has been paid more than once.";
  const over = [money(payment.excess, payment.asset), " more than was asked has no refund."];
  const invoice = h("a", { href: `#/links/${payment.link_id}` }, "its invoice");
  return [
    payment.counts_toward_invoice && h("p", { class: "notice info" }, "Its money counts toward ", invoice, "."),
    twin && h("p", { class: "notice warn" }, `${twice} Ship it only once.`),
    !isZero(payment.excess) && h("p", { class: "notice warn" }, over),
  ];
}

/**
 * A `create` key may read the payment, and none of this.
 * @param {Payment} payment
 */
async function recordsOf(payment) {
  if (session.role === "create") return {};
  const { payouts } = await get("payouts", { payment_id: payment.id, limit: 100 });
  return {
    disputeCards: await disputeCardsOf(payment.id),
    timelineCard: card(h("h2", {}, "Timeline"), ...(await historyOf(payment, payouts))),
    refundsCard: payouts.length > 0 && card(h("h2", {}, "Refunds"), table(PAYOUT_COLUMNS, payouts, "")),
  };
}

/** @param {string} id */
export async function paymentPage(id) {
  const payment = await get(`payments/${id}`);
  const link = payment.link_id ? await get(`links/${payment.link_id}`) : null;
  const others = await othersForItsOrder(payment, link);
  const details = facts([
    ["Price", priceOf(payment.price)],
    ["Options", (payment.price || payment.options.length > 1) && payment.options.map(optionLine)],
    ["Order", payment.reference_id],
    ["Customer", customerOf(payment)],
    ["Payer", typed(payment.payer?.name)],
    ["Email", typed(payment.payer?.email)],
    ["Payer's note", typed(payment.payer?.note)],
    ["Link", link && h("a", { href: `#/links/${link.id}` }, linkName(link))],
    ["Memo", h("code", {}, payment.memo)],
    ["Account", address(payment.destination_address)],
    ["Deadline", when(payment.expires_at)],
    ["Id", copyable(payment.id)],
  ]);
  const { disputeCards = [], timelineCard, refundsCard } = await recordsOf(payment);
  const actions = actionsOn(payment);
  const detailsCard = card(h("h2", {}, "Details"), details);
  return [
    h("a", { href: "#/payments" }, "← Payments"),
    heading([money(payment.amount, payment.asset), ...stateOf(payment)], payment.description, actions),
    payment.disputed && disputeCards.length === 0 && h("p", { class: "notice bad" }, DISPUTED),
    disputeCards,
    notices(payment, others),
    totalsCard(payment),
    h("div", { class: "columns" }, timelineCard, detailsCard),
    refundsCard,
    others.length > 0 && card(h("h2", {}, "Other payments for this order"), table(PAYMENT_COLUMNS, others, "")),
  ];
}
