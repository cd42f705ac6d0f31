// One payment, and what can be done to it.

import { h } from "../dom.js";
import { isPositive, isZero, minus, sum } from "./amounts.js";
import { get, post, session } from "./api.js";
import { FORCE } from "./assign.js";
import { NOTE, ask, change } from "./dialogs.js";
import { disputeCardsOf } from "./disputes.js";
import { historyOf } from "./history.js";
import { table } from "./lists.js";
import { paymentName, priceOf, stateOf } from "./payment-columns.js";
import { PAYOUT_COLUMNS, askRefund, refundNotes, refundableOf } from "./refunds.js";

import {
  address,
  badge,
  card,
  copyable,
  counted,
  facts,
  heading,
  money,
  moneyText,
  note,
  when,
  words,
} from "./widgets.js";

/** @import { Acceptance, Payment, PaymentOption, Transfer } from "#api" */
/** @import { Field } from "./types.js" */

const DISPUTED = "A provider denies money that decides this payment. Do not ship before you have asked your operator.";

/** @param {PaymentOption} option */
function optionLine({ amount, asset, rate }) {
  return h("div", {}, money(amount, asset), rate && ` at ${rate}`);
}

/**
 * @param {Transfer} transfer
 * @returns {Field}
 */
function offerField(transfer) {
  const label = `Also credit the ${moneyText(transfer)} that was not counted (${words(transfer.reason ?? "")})`;
  return { name: transfer.id, label, checkbox: true };
}

/** @param {Payment} payment */
async function askAccept(payment) {
  const { paid_amount, asset, offered } = await get(`payments/${payment.id}/accept`);
  const chosen = () => offered.filter((transfer) => new FormData(form).has(transfer.id));
  const total = () => sum([paid_amount, ...chosen().map((transfer) => transfer.amount ?? "0.00")]);
  const outcome = note();
  const showOutcome = () => {
    const figure = money(total(), chosen()[0]?.asset ?? asset);
    outcome.replaceChildren("It settles with ", figure, ", and your webhook is told that it is paid.");
  };

  const form = ask({
    title: `Accept ${paymentName(payment)}`,
    intro: outcome,
    fields: [...offered.map(offerField), ...(payment.reference_id ? [FORCE] : []), NOTE],
    confirm: "Accept",
    async submit({ force, note }) {
      const transfer_ids = chosen().map((transfer) => transfer.id);
      const body = { force: Boolean(force), transfer_ids, expected_paid_amount: total(), note };
      const accepted = await post(`payments/${payment.id}/accept`, body);
      return `Accepted with ${accepted.paid_amount} ${accepted.asset}`;
    },
  });
  form.addEventListener("change", showOutcome);
  showOutcome();
}

/** @param {Payment} payment */
function askCancel(payment) {
  const kept = payment.paid_amount
    ? `The ${payment.paid_amount} ${payment.asset} that it has received is not refunded by this. `
    : "";
  ask({
    title: `Cancel ${paymentName(payment)}`,
    intro: `${kept}Money sent for it from now on will be unmatched.`,
    fields: [NOTE],
    confirm: "Cancel payment",
    async submit({ note }) {
      await post(`payments/${payment.id}/cancel`, { expected_paid_amount: payment.paid_amount ?? "0", note });
      return "Cancelled";
    },
  });
}

/** @param {string} customer */
function askErase(customer) {
  ask({
    title: `Erase the customer ${customer}`,
    intro:
      "Their id, descriptions, metadata and notes go from every payment, address, link and webhook. " +
      "Amounts and hashes stay. It cannot be undone.",
    confirm: "Erase",
    async submit() {
      const { payments } = await post(`customers/${encodeURIComponent(customer)}/redact`);
      return `Erased from ${counted(payments, "payment")}`;
    },
  });
}

/** @param {Payment} payment */
function askErasePayment(payment) {
  ask({
    title: `Erase the personal data of ${paymentName(payment)}`,
    intro:
      "Its description, metadata and notes go, and so do those of an invoice link that it came from. " +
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
 * @param {boolean} isOfInvoice
 */
function refundablesOf(payment, isOfInvoice) {
  const uncredited = payment.transfers.filter((transfer) => transfer.reason);
  const choices = uncredited.flatMap((it) => refundableOf(it, `that was not credited (${words(it.reason ?? "")})`));

  const left = minus(payment.paid_amount ?? "0.00", payment.refunded_amount);
  if (isPositive(left) && !["pending", "underpaid"].includes(payment.state)) {
    const excess = payment.status === "completed" ? minus(left, payment.amount) : left;
    const label = `${left} ${payment.asset} that was credited to this payment`;
    const isPartOfInvoice = isOfInvoice && payment.status !== "completed";
    const spare = isPositive(excess) ? excess : left;
    choices.push({
      path: `payments/${payment.id}`,
      label: isPartOfInvoice ? `${label}, and counts toward its invoice` : label,
      amount: isPartOfInvoice ? "" : spare,
    });
  }
  return choices;
}

/**
 * @param {Payment} payment
 * @param {boolean} isOfInvoice
 */
function actionsOn(payment, isOfInvoice) {
  const isOpen = ["pending", "underpaid"].includes(payment.state);
  const canAccept = payment.status !== "completed" && payment.transfers.length > 0 && isZero(payment.refunded_amount);
  const canErase = !isOpen && !payment.customer_id && Boolean(payment.description ?? payment.metadata);
  const refundables = refundablesOf(payment, isOfInvoice);
  return [
    canAccept && change("Accept", () => askAccept(payment), ""),
    refundables.length > 0 && change("Refund", () => askRefund(refundables), ""),
    isOpen && change("Cancel", () => askCancel(payment), ""),
    canErase && change("Erase", () => askErasePayment(payment), ""),
    h("a", { class: "button", href: payment.checkout_url, target: "_blank" }, "Checkout page"),
  ];
}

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

/** @param {Payment} payment */
function uncreditedOf({ transfers }) {
  const uncredited = transfers.filter((transfer) => transfer.reason);
  return (
    uncredited.length > 0 && uncredited.map((it) => h("div", {}, money(it.amount, it.asset), " ", badge(it.status)))
  );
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
    timelineCard: card(h("h2", {}, "Timeline"), ...(await historyOf(payment))),
    refundsCard: payouts.length > 0 && card(h("h2", {}, "Refunds"), table(PAYOUT_COLUMNS, payouts, "")),
  };
}

/** @param {string} id */
export async function paymentPage(id) {
  const payment = await get(`payments/${id}`);
  const details = facts([
    ["Price", priceOf(payment.price)],
    ["Options", (payment.price || payment.options.length > 1) && payment.options.map(optionLine)],
    ["Received", money(payment.paid_amount ?? "0.00", payment.asset)],
    ["Refunds", !isZero(payment.refunded_amount) && refundNotes(payment)],
    ["Order", payment.reference_id],
    ["Customer", customerOf(payment)],
    ["Not credited", uncreditedOf(payment)],
    ["Memo", h("code", {}, payment.memo)],
    ["Account", address(payment.destination_address)],
    ["Deadline", when(payment.expires_at)],
    ["Id", copyable(payment.id)],
  ]);
  const { disputeCards = [], timelineCard, refundsCard } = await recordsOf(payment);
  const link = payment.link_id ? await get(`links/${payment.link_id}`) : null;
  const actions = actionsOn(payment, Boolean(link?.single_use));
  const detailsCard = card(h("h2", {}, "Details"), details);
  return [
    h("a", { href: "#/payments" }, "← Payments"),
    heading([money(payment.amount, payment.asset), stateOf(payment)], payment.description, actions),
    payment.disputed && disputeCards.length === 0 && h("p", { class: "notice bad" }, DISPUTED),
    disputeCards,
    h("div", { class: "columns" }, timelineCard, detailsCard),
    refundsCard,
  ];
}
