// The shop's orders, and what each webhook does to one. A file for each order stands in for a database's row.

import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** @typedef {"unpaid" | "partly paid" | "abandoned" | "shipped" | "refunding" | "refunded"} Status */
/**
 * @typedef {object} Order
 * @property {string} id
 * @property {Status} status
 * @property {string} paymentId
 * @property {string} [refundId]
 * @property {string[]} eventIds The webhooks that have been handled.
 */

/**
 * The moves that an order can make. A webhook that comes late or out of order fits none, and changes nothing.
 * @type {{ on: string[], from: Status[], to: Status }[]}
 */
const MOVES = [
  { on: ["payment.underpaid"], from: ["unpaid"], to: "partly paid" },
  { on: ["payment.expired", "payment.cancelled"], from: ["unpaid", "partly paid"], to: "abandoned" },
  // An abandoned order is paid after all if someone accepts late money in the console.
  { on: ["payment.completed", "payment.overpaid"], from: ["unpaid", "partly paid", "abandoned"], to: "shipped" },
  { on: ["payout.completed"], from: ["refunding"], to: "refunded" },
];

const ORDER_ID = /^[0-9a-f-]{36}$/;

/** Each method is synchronous, so that no other request comes between reading an order and saving it. */
export class Orders {
  /** @param {string} folder */
  constructor(folder) {
    mkdirSync(folder, { recursive: true });
    this.folder = folder;
  }

  /**
   * @param {string} id
   * @returns {Order | undefined}
   */
  find(id) {
    const path = this.#pathOf(id);
    if (!ORDER_ID.test(id) || !existsSync(path)) return undefined;
    return JSON.parse(readFileSync(path, "utf8"));
  }

  /**
   * Stores the order whole or not at all.
   * @param {Order} order
   */
  save(order) {
    const path = this.#pathOf(order.id);
    writeFileSync(`${path}.draft`, JSON.stringify(order), { flush: true });
    renameSync(`${path}.draft`, path);
  }

  /**
   * Gives the order if the event has moved it. The event's id is saved with its effect, so a repeat has none.
   * @param {import("./gateway.mjs").Event} event
   */
  apply(event) {
    const order = this.find(event.reference_id ?? "");
    if (!order || order.eventIds.includes(event.event_id)) return undefined;

    // Someone may make another payment or refund for this order in the console. That one is theirs to follow up.
    const isOurs = event.payout_id ? event.payout_id === order.refundId : event.payment_id === order.paymentId;
    const move = MOVES.find(({ on, from }) => on.includes(event.event) && from.includes(order.status));
    if (!isOurs || !move) return undefined;

    order.status = move.to;
    order.eventIds.push(event.event_id);
    this.save(order);
    return order;
  }

  /** @param {string} id */
  #pathOf(id) {
    return join(this.folder, `${id}.json`);
  }
}
