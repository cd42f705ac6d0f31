// One payment's timeline: its money, its events, their webhooks, and what people did by hand.

import { h } from "../dom.js";
import { get } from "./api.js";
import { attemptEntries, explanationOf } from "./deliveries.js";
import { memoOf } from "./unmatched.js";
import { address, hash, money, note, timeline, toneOf, when, words } from "./widgets.js";

/** @import { Action, Delivery, Payment, Event, Transfer } from "#api" */

const MOST_SHOWN = 100;

/** @type {Record<string, string>} */
const DEEDS = {
  "payment.accept": "Accepted",
  "payment.cancel": "Cancelled",
  "payment.update": "Changed",
  "transfer.assign": "A transfer was assigned",
  "transfer.dismiss": "A transfer was dismissed",
  "transfer.restore": "A transfer was put back in the inbox",
  "refund.create": "A refund was made",
  "payout.cancel": "A refund was cancelled",
  "payout.complete": "A refund was marked as sent",
};

/**
 * @param {Transfer} transfer
 * @param {Event[]} events
 */
function transferEntry(transfer, events) {
  // A ledger's time is whole seconds, so a transfer is placed by the event that it raised.
  const raised = events.find((event) => "tx_hash" in event.data && event.data.tx_hash === transfer.tx_hash);
  const reason = transfer.reason && `: ${words(transfer.reason)}`;
  const sender = transfer.from && h("span", {}, " from ", address(transfer.from));
  const transaction = transfer.tx_hash && h("span", {}, ", in transaction ", hash(transfer.tx_hash));
  return {
    at: raised?.timestamp ?? transfer.closed_at,
    tone: toneOf(transfer.status),
    title: [money(transfer.amount, transfer.asset), ` ${transfer.status}`, reason],
    detail: ["Arrived ", when(transfer.closed_at), sender, " with memo ", memoOf(transfer), transaction],
  };
}

/**
 * @param {Event} event
 * @param {Delivery[]} deliveries
 */
function eventEntry(event, deliveries) {
  const own = deliveries.filter((delivery) => delivery.event_id === event.event_id);
  const noWebhook = "No webhook went: no endpoint took this event at the time. An endpoint's Replay sends it now.";
  const detail = own.length === 0 ? noWebhook : own.map(explanationOf).filter(Boolean).join(" ");
  return { at: event.timestamp, tone: "info", title: ["Event ", h("code", {}, event.type)], detail };
}

/** @param {Action} action */
function actionEntry({ action, key_id, key_name, note, created_at }) {
  const title = `${DEEDS[action] ?? action} by ${key_name ?? `the key ending in ${key_id.slice(-6)}`}`;
  return { at: created_at, tone: "muted", title, detail: note && h("span", { class: "stranger" }, note) };
}

/** @param {Payment} payment */
export async function historyOf(payment) {
  const query = { payment_id: payment.id, limit: MOST_SHOWN };
  const [{ events, next_cursor }, { deliveries }, { actions }] = await Promise.all([
    get("events", query),
    get(`payments/${payment.id}/webhooks`),
    get("actions", query),
  ]);
  const entries = [
    { at: payment.created_at, tone: "muted", title: "Payment created" },
    ...actions.map(actionEntry),
    ...payment.transfers.map((transfer) => transferEntry(transfer, events)),
    ...events.map((event) => eventEntry(event, deliveries)),
    ...deliveries.flatMap(attemptEntries),
  ];
  entries.sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
  return [next_cursor && note(`Only its first ${MOST_SHOWN} events are shown.`), timeline(entries.reverse())];
}
