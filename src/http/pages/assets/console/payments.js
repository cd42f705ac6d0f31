// Payments: the list and its search, one payment's timeline, and the form for a new one.

import { h } from "../dom.js";
import { isPositive, isZero, minus } from "./amounts.js";
import { get, post } from "./api.js";
import { attemptEntry } from "./deliveries.js";
import { action, ask, tell } from "./dialogs.js";
import { exportButton } from "./periods.js";
import { PAYOUT_COLUMNS, askRefund, refundNotes, refundableOf } from "./refunds.js";
import { FORCE, memoOf } from "./unmatched.js";
import {
  address,
  badge,
  card,
  copyable,
  facts,
  heading,
  money,
  pagedTable,
  searchForm,
  table,
  tabs,
  timeline,
  toneOf,
  when,
  words,
} from "./widgets.js";

/** @import { Delivery, Field, Overview, Payment, PaymentEvent, PaymentOption, Place, Price, Transfer } from "./types.js" */
/** @import { Columns } from "./widgets.js" */

/** @type {[value: string, label: string][]} */
const TABS = [
  ["", "All"],
  ["pending", "Pending"],
  ["underpaid", "Underpaid"],
  ["completed", "Completed"],
  ["expired", "Expired"],
  ["cancelled", "Cancelled"],
];

const TX_HASH = /^[0-9a-f]{64}$/i;
const PAYMENT_ID = /^[0-9a-f-]{36}$/i;

/** @type {Columns<Payment>} */
export const PAYMENT_COLUMNS = [
  ["Amount", (payment) => h("a", { href: `#/payments/${payment.id}` }, money(payment.amount, payment.asset))],
  ["Price", (payment) => priceOf(payment.price)],
  ["Status", (payment) => badge(payment.state)],
  ["Description", (payment) => payment.description],
  ["Order", (payment) => payment.reference_id],
  ["Memo", (payment) => h("code", {}, payment.memo)],
  ["Created", (payment) => when(payment.created_at)],
];

/**
 * @param {Overview} overview
 * @returns {Field}
 */
export function unitField({ assets }) {
  const hint = `${assets.join(" or ")}; or a currency such as EUR, which the payer can pay in any of them.`;
  return { name: "unit", label: "Asset or currency", value: assets[0], hint, required: true };
}

/**
 * The fields of a request for `amount` of an asset or a currency. Without an amount, the payer chooses one.
 * @param {string | undefined} amount
 * @param {string | undefined} unit
 * @param {Overview} overview
 */
export function priced(amount, unit, { assets }) {
  const isAsset = assets.some((code) => code.toUpperCase() === unit?.toUpperCase());
  if (isAsset) return { amount, asset: unit };
  return amount ? { price: { amount, currency: unit } } : { currency: unit };
}

/** @param {Price | null} price */
export const priceOf = (price) => price && money(price.amount, price.currency);

/** @param {PaymentOption} option */
function optionLine({ amount, asset, rate }) {
  return h("div", {}, money(amount, asset), rate && ` at ${rate}`);
}

/** @param {Overview} overview */
function askNewPayment(overview) {
  ask({
    title: "New payment",
    fields: [
      { name: "amount", label: "Amount", required: true },
      unitField(overview),
      { name: "description", label: "Description", hint: "Optional. The payer sees it." },
      { name: "reference_id", label: "Order id", hint: "Optional. It comes back in each webhook." },
      {
        name: "ttl_secs",
        label: "Expires after",
        hint: "At most a day, where the rate comes from a market.",
        value: "86400",
        options: [
          ["900", "15 minutes"],
          ["3600", "1 hour"],
          ["86400", "1 day"],
          ["604800", "1 week"],
          ["5184000", "60 days"],
        ],
      },
    ],
    confirm: "Create payment",
    async submit({ amount, unit, ttl_secs, ...rest }, idempotencyKey) {
      const body = { ...rest, ...priced(amount, unit, overview), ttl_secs: Number(ttl_secs) };
      /** @type {Payment} */
      const payment = await post("payments", body, idempotencyKey);
      location.hash = `#/payments/${payment.id}`;
      const link = h("a", { href: payment.checkout_url, target: "_blank" }, "Open the checkout page");
      tell("Its checkout page", copyable(payment.checkout_url), link);
    },
  });
}

/** @param {Overview} overview */
export function newPaymentButton(overview) {
  return action("New payment", () => askNewPayment(overview), "primary");
}

/**
 * @param {string} field
 * @param {string} text
 * @returns {Promise<Payment[]>}
 */
async function findByField(field, text) {
  const { payments } = await get("payments", { [field]: text });
  return payments;
}

/**
 * @param {string} id
 * @returns {Promise<Payment[]>}
 */
async function findById(id) {
  try {
    return [await get(`payments/${id}`)];
  } catch {
    return [];
  }
}

/** @param {string} text A payment's id, a transaction's hash, or neither. */
async function idsNamedBy(text) {
  if (PAYMENT_ID.test(text)) return [text];
  if (!TX_HASH.test(text)) return [];
  /** @type {{ transfers: Transfer[] }} */
  const { transfers } = await get("transfers", { tx_hash: text });
  return transfers.map((transfer) => transfer.payment_id).filter((id) => id !== null);
}

/** @param {string} text */
async function search(text) {
  const byField = ["memo", "reference_id", "customer_id"].map((field) => findByField(field, text));
  const ids = await idsNamedBy(text);
  const results = await Promise.all([...byField, ...ids.map(findById)]);

  const distinct = new Map(results.flat().map((payment) => [payment.id, payment]));
  return [...distinct.values()];
}

/** @param {Place} place */
export async function paymentsPage({ id, query, overview }) {
  if (id) return paymentPage(id);

  const status = query.get("status") ?? "";
  const text = query.get("q")?.trim();
  const box = searchForm("payments", "Id, memo, order, customer or hash", text);
  const filters = h("div", { class: "filters" }, tabs("payments", "status", status, TABS), box);
  const list = text
    ? table(PAYMENT_COLUMNS, await search(text), "No payment matches that exactly.")
    : await pagedTable("payments", { status }, PAYMENT_COLUMNS, "No payments here.");
  const exportThese = exportButton("payments", `${status} payments`, { status });
  return [heading("Payments", null, exportThese, newPaymentButton(overview)), filters, list];
}

/**
 * @param {Transfer} transfer
 * @param {PaymentEvent[]} events
 */
function transferEntry(transfer, events) {
  // A ledger's time is whole seconds, so a transfer is placed by the event that it raised.
  const raised = events.find((event) => event.data.tx_hash === transfer.tx_hash);
  const reason = transfer.reason && `: ${words(transfer.reason)}`;
  return {
    at: raised?.timestamp ?? transfer.closed_at,
    tone: toneOf(transfer.status),
    title: [money(transfer.amount, transfer.asset), ` ${transfer.status}`, reason],
    detail: [transfer.from && "From ", address(transfer.from), " with memo ", memoOf(transfer)],
  };
}

/** @param {PaymentEvent} event */
function eventEntry(event) {
  return { at: event.timestamp, tone: "info", title: ["Event ", h("code", {}, event.type)] };
}

/** @param {Payment} payment */
async function history(payment) {
  /** @type {[{ events: PaymentEvent[] }, { deliveries: Delivery[] }]} */
  const [{ events }, { deliveries }] = await Promise.all([
    get("events", { payment_id: payment.id, limit: 100 }),
    get(`payments/${payment.id}/webhooks`),
  ]);
  const entries = [
    { at: payment.created_at, tone: "muted", title: "Payment created" },
    ...payment.transfers.map((transfer) => transferEntry(transfer, events)),
    ...events.map(eventEntry),
    ...deliveries.flatMap((delivery) => delivery.history.map((attempt) => attemptEntry(delivery, attempt))),
  ];
  entries.sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
  return timeline(entries.reverse());
}

/** @param {Payment} payment */
function askAccept(payment) {
  ask({
    title: "Accept this payment",
    intro: "It settles with what it has received, late transfers included, and your webhook is told that it is paid.",
    fields: payment.reference_id ? [FORCE] : [],
    confirm: "Accept",
    async submit({ force }) {
      await post(`payments/${payment.id}/accept`, { force: Boolean(force) });
      return "Accepted";
    },
  });
}

/** @param {Payment} payment */
function askCancel(payment) {
  ask({
    title: "Cancel this payment",
    intro: "Money sent for it from now on will be unmatched.",
    confirm: "Cancel payment",
    async submit() {
      await post(`payments/${payment.id}/cancel`);
      return "Cancelled";
    },
  });
}

/**
 * Money that was not credited comes first: it is what a payer most often wants back.
 * @param {Payment} payment
 */
function refundablesOf(payment) {
  const uncredited = payment.transfers.filter((transfer) => transfer.reason);
  const choices = uncredited.flatMap((it) => refundableOf(it, `that was not credited (${words(it.reason ?? "")})`));

  const left = minus(payment.paid_amount ?? "0.00", payment.refunded_amount);
  if (isPositive(left) && !["pending", "underpaid"].includes(payment.state)) {
    const excess = payment.status === "completed" ? minus(left, payment.amount) : left;
    const label = `${left} ${payment.asset} that was credited to this payment`;
    choices.push({ path: `payments/${payment.id}`, label, amount: isPositive(excess) ? excess : left });
  }
  return choices;
}

/** @param {Payment} payment */
function actionsOn(payment) {
  const isOpen = ["pending", "underpaid"].includes(payment.state);
  const canAccept = payment.status !== "completed" && payment.transfers.length > 0;
  const refundables = refundablesOf(payment);
  return [
    canAccept && action("Accept", () => askAccept(payment), ""),
    refundables.length > 0 && action("Refund", () => askRefund(refundables), ""),
    isOpen && action("Cancel", () => askCancel(payment), ""),
    h("a", { class: "button", href: payment.checkout_url, target: "_blank" }, "Checkout page"),
  ];
}

/** @param {string} id */
async function paymentPage(id) {
  /** @type {Payment} */
  const payment = await get(`payments/${id}`);
  const details = facts([
    ["Price", priceOf(payment.price)],
    ["Options", (payment.price || payment.options.length > 1) && payment.options.map(optionLine)],
    ["Received", money(payment.paid_amount ?? "0.00", payment.asset)],
    ["Refunds", !isZero(payment.refunded_amount) && refundNotes(payment)],
    ["Order", payment.reference_id],
    ["Customer", payment.customer_id],
    ["Memo", h("code", {}, payment.memo)],
    ["Account", address(payment.destination_address)],
    ["Deadline", when(payment.expires_at)],
    ["Id", copyable(payment.id)],
  ]);
  const { payouts } = await get("payouts", { payment_id: payment.id, limit: 100 });
  const timelineCard = card(h("h2", {}, "Timeline"), await history(payment));
  const detailsCard = card(h("h2", {}, "Details"), details);
  return [
    h("a", { href: "#/payments" }, "← Payments"),
    heading([money(payment.amount, payment.asset), badge(payment.state)], payment.description, actionsOn(payment)),
    h("div", { class: "columns" }, timelineCard, detailsCard),
    payouts.length > 0 && card(h("h2", {}, "Refunds"), table(PAYOUT_COLUMNS, payouts, "")),
  ];
}
