// One payment's timeline: its money, its events, their webhooks, and what people did by hand.

import { h } from "../dom.js";
import { get } from "./api.js";
import { attemptEntries, explanationOf } from "./deliveries.js";
import { REASONS } from "./totals.js";
import { memoOf } from "./unmatched.js";
import { address, hash, money, moneyText, note, timeline } from "./widgets.js";

/** @import { Child } from "../dom.js" */
/** @import { Action, Delivery, Event, Payment, Payout, Transfer } from "#api" */
/** @import { TimelineEntry } from "./widgets.js" */

const MOST_SHOWN = 100;
/** The most that the API gives with it. */
const TRANSFERS_OF_A_PAYMENT = 200;

/**
 * `what` is the amount of the transfer or refund that it was done to.
 * @type {Record<string, (what: string) => string>}
 */
const DEEDS = {
  "payment.accept": () => "Accepted",
  "payment.cancel": () => "Cancelled",
  "payment.update": () => "Changed",
  "payment.redact": () => "Personal data was erased",
  "binding.approve": () => "The customer's new account was approved",
  "binding.revoke": () => "The customer's binding was revoked",
  "transfer.assign": (what) => `${what} was assigned to it`,
  "transfer.dismiss": (what) => `${what} was dismissed`,
  "transfer.restore": (what) => `${what} was put back in the inbox`,
  "refund.create": (what) => `A refund of ${what} was created`,
  "payout.cancel": (what) => `The refund of ${what} was cancelled`,
  "payout.complete": (what) => `The refund of ${what} was marked as sent`,
};

/**
 * It says only that the money came. What became of it, then or later, has entries of its own.
 * @param {Transfer} transfer
 * @param {Payment} payment
 * @param {Event[]} events
 * @returns {TimelineEntry}
 */
function arrivalEntry(transfer, payment, events) {
  // A ledger's time is cut to the second, so what else happened in that second says where it belongs.
  const raised = events.find(({ data }) => "tx_hash" in data && data.tx_hash === transfer.tx_hash);
  const isInItsSecond = (/** @type {string} */ time) => time.slice(0, 19) === transfer.closed_at.slice(0, 19);
  const at = [raised?.timestamp ?? [], payment.created_at].flat().find(isInItsSecond) ?? transfer.closed_at;

  const isTold = events.some(({ data }) => "transfer_id" in data && data.transfer_id === transfer.id);
  const fate = !isTold && transfer.reason && `, and is not credited, because ${REASONS[transfer.reason]}`;
  const sender = transfer.from && h("span", {}, " from ", address(transfer.from));
  const transaction = transfer.tx_hash && h("span", {}, ", in transaction ", hash(transfer.tx_hash));
  return {
    at,
    tone: transfer.disputed ? "bad" : "info",
    title: [
      money(transfer.amount, transfer.asset),
      transfer.disputed ? " was reported, and is disputed" : " arrived",
      fate,
    ],
    detail: ["With memo ", memoOf(transfer), sender, transaction],
  };
}

/**
 * @param {Transfer} sent
 * @param {Payout[]} refunds
 * @returns {TimelineEntry}
 */
function departureEntry(sent, refunds) {
  const made = refunds.find(({ id }) => id === sent.payout_id)?.created_at;
  const at = made && Date.parse(made) > Date.parse(sent.closed_at) ? made : sent.closed_at;
  const detail = ["To ", address(sent.to), ", in transaction ", hash(sent.tx_hash)];
  return { at, tone: "info", title: [money(sent.amount, sent.asset), " was sent back"], detail };
}

/**
 * @param {Event} event
 * @param {(Transfer | Payout)[]} subjects
 * @returns {{ tone: string, title: Child }}
 */
function newsOf({ type, data }, subjects) {
  const told = /** @type {any} */ (data);
  const subject = subjects.find(({ id }) => id === (told.payout_id ?? told.transfer_id));
  const asset = subject?.asset ?? null;
  const paid = money(told.paid_amount ?? "0.00", told.asset);
  const twice = told.duplicate_of && [
    ". Its order was already paid by ",
    h("a", { href: `#/payments/${told.duplicate_of}` }, "another payment"),
  ];
  switch (type) {
    case "payment.underpaid":
      return { tone: "warn", title: [paid, " credited, and ", money(told.delta, told.asset), " still due"] };
    case "payment.completed":
      return { tone: twice ? "warn" : "good", title: ["Paid, with ", paid, " credited", twice].flat() };
    case "payment.overpaid":
      return {
        tone: "warn",
        title: ["Paid, with ", paid, " credited, ", money(told.delta, told.asset), " too much", twice].flat(),
      };
    case "payment.expired":
      return { tone: "muted", title: ["Expired, with ", paid, " credited"] };
    case "payment.cancelled":
      return { tone: "muted", title: ["Closed as cancelled, with ", paid, " credited"] };
    case "transfer.unmatched": {
      const why = REASONS[/** @type {keyof REASONS} */ (told.reason)];
      const hasLeft = !subject && told.amount && subjects.length < TRANSFERS_OF_A_PAYMENT;
      const since = hasLeft && ". It has since been assigned elsewhere";
      return { tone: "warn", title: [money(told.amount, told.asset), ` was not credited, because ${why}`, since] };
    }
    case "payout.claimed":
      return { tone: "info", title: ["The refund of ", money(told.amount, asset), " was claimed"] };
    case "payout.completed":
      return { tone: "good", title: ["The refund of ", money(told.amount, asset), " is complete"] };
    case "payout.mismatched":
      return {
        tone: "warn",
        title: [money(told.sent_amount, asset), " has left for the refund of ", money(told.amount, asset)],
      };
    default:
      return { tone: "info", title: type };
  }
}

/**
 * @param {Event} event
 * @param {Delivery[]} deliveries
 * @param {(Transfer | Payout)[]} subjects
 * @returns {TimelineEntry}
 */
function eventEntry(event, deliveries, subjects) {
  const own = deliveries.filter((delivery) => delivery.event_id === event.event_id);
  const noWebhook = "No webhook went: no endpoint took this event at the time. An endpoint's Replay sends it now.";
  const detail = own.length === 0 ? noWebhook : own.map(explanationOf).filter(Boolean).join(" ");
  return { at: event.timestamp, ...newsOf(event, subjects), detail };
}

/**
 * @param {Action} action
 * @param {(Transfer | Payout)[]} subjects
 * @returns {TimelineEntry}
 */
function actionEntry({ action, subject, key_id, key_name, note, created_at }, subjects) {
  const touched = subjects.find(({ id }) => id === subject);
  const deed = DEEDS[action]?.(touched ? moneyText(touched) : "some money") ?? "Changed";
  const title = `${deed} by ${key_name ?? `the key ending in ${key_id.slice(-6)}`}`;
  return { at: created_at, tone: "muted", title, detail: note && h("span", { class: "stranger" }, note) };
}

/**
 * Of the customer's reviews, only the decisions that first followed money for this payment concern it.
 * @param {Action[]} actions Newest first.
 * @param {Event[]} events
 */
function withoutOtherReviews(actions, events) {
  const decisions = actions.filter(({ action }) => action.startsWith("binding."));
  const turnedAway = events.filter(({ data }) => "reason" in data && data.reason === "payer_in_review");
  const own = turnedAway.map(({ timestamp }) =>
    decisions.findLast(({ created_at }) => Date.parse(created_at) >= Date.parse(timestamp)),
  );
  return actions.filter((action) => !decisions.includes(action) || own.includes(action));
}

/**
 * Who made a refund is forgotten after a time, and the refund is not.
 * @param {Payout} refund
 * @returns {TimelineEntry}
 */
const refundEntry = (refund) => ({
  at: refund.created_at,
  tone: "muted",
  title: DEEDS["refund.create"](moneyText(refund)),
});

/**
 * @param {Payment} payment
 * @param {Payout[]} refunds
 */
export async function historyOf(payment, refunds) {
  const query = { payment_id: payment.id, limit: MOST_SHOWN };
  const [{ events, next_cursor }, { deliveries }, { actions }, { transfers: sent }] = await Promise.all([
    get("events", query),
    get(`payments/${payment.id}/webhooks`),
    get("actions", query),
    get("transfers", { ...query, direction: "out" }),
  ]);
  const subjects = [...payment.transfers, ...refunds];
  const isRecorded = (/** @type {Payout} */ { id }) =>
    actions.some((it) => it.subject === id && it.action === "refund.create");

  // Of those that share a time, a cause comes before what follows from it.
  const entries = [
    { at: payment.created_at, tone: "muted", title: "Payment created" },
    ...payment.transfers.map((transfer) => arrivalEntry(transfer, payment, events)),
    ...withoutOtherReviews(actions, events)
      .toReversed()
      .map((action) => actionEntry(action, subjects)),
    ...refunds.filter((refund) => !isRecorded(refund)).map(refundEntry),
    ...sent.toReversed().map((transfer) => departureEntry(transfer, refunds)),
    ...events.map((event) => eventEntry(event, deliveries, subjects)),
    ...deliveries.flatMap(attemptEntries),
  ];
  entries.sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
  return [next_cursor && note(`Only its first ${MOST_SHOWN} events are shown.`), timeline(entries.reverse())];
}
