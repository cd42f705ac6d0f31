// The shop's side of lumenhook: the calls to its API, and the check of a webhook's signature.

import { createHmac, timingSafeEqual } from "node:crypto";

const MAX_AGE_SECS = 300;
const CALL_TIME_MS = 30_000;

/** @typedef {{ id: string, checkout_url: string }} Payment */
/** @typedef {{ id: string, amount: string, asset: string, payment_uri: string }} Refund */
/**
 * The fields of a `stellargate` webhook that this shop reads.
 * @typedef {object} Event
 * @property {string} event
 * @property {string} event_id
 * @property {string | null} [reference_id]
 * @property {string} [payment_id]
 * @property {string} [payout_id]
 */

/** An error that lumenhook has answered with. */
export class Refusal extends Error {}

export class Gateway {
  /** @param {{ url: string, apiKey: string, webhookSecret: string }} settings */
  constructor(settings) {
    this.settings = settings;
  }

  /**
   * @param {string} orderId
   * @param {{ euros: string, description: string, returnUrl: string }} terms
   * @returns {Promise<Payment>}
   */
  createPayment(orderId, { euros, description, returnUrl }) {
    const price = { amount: euros, currency: "EUR" };
    const body = { price, description, reference_id: orderId, return_url: returnUrl };
    return this.#call("payments", { idempotencyKey: orderId, body });
  }

  /**
   * Asks to give back all that was paid. No money moves until the shop's own wallet sends it.
   * @param {string} orderId
   * @param {{ paymentId: string, destination: string, earlierRefundId?: string }} terms
   * @returns {Promise<Refund>}
   */
  async createRefund(orderId, { paymentId, destination, earlierRefundId }) {
    // Someone may have cancelled it in the console, for example because of a wrong destination.
    const earlier = earlierRefundId && (await this.#call(`payouts/${earlierRefundId}`));
    if (earlier && earlier.status !== "cancelled") return earlier;

    const payment = await this.#call(`payments/${paymentId}`);
    const body = { amount: payment.paid_amount, destination };
    return this.#call(`payments/${paymentId}/refunds`, { idempotencyKey: earlierRefundId ?? orderId, body });
  }

  /**
   * Gives the event, or nothing if lumenhook did not sign it just now.
   * @param {import("node:http").IncomingHttpHeaders} headers
   * @param {Buffer} body The bytes as they came: parsing and printing them again would change them.
   * @returns {Event | undefined}
   */
  verify(headers, body) {
    const timestamp = String(headers["x-stellargate-timestamp"]);
    const isFresh = Math.abs(Date.now() / 1000 - Number(timestamp)) <= MAX_AGE_SECS;
    const hmac = createHmac("sha256", this.settings.webhookSecret);
    const wanted = hmac.update(`${timestamp}.`).update(body).digest();
    const given = Buffer.from(String(headers["x-stellargate-signature"]), "hex");
    const isSigned = given.length === wanted.length && timingSafeEqual(given, wanted);
    return isFresh && isSigned ? JSON.parse(body.toString()) : undefined;
  }

  /**
   * @param {string} path
   * @param {{ idempotencyKey: string, body: object }} [creation] A repeat with the same key makes no second object.
   */
  async #call(path, creation) {
    const headers = new Headers({ Authorization: `Bearer ${this.settings.apiKey}` });
    if (creation) headers.set("Idempotency-Key", creation.idempotencyKey);
    const response = await fetch(`${this.settings.url}/v1/${path}`, {
      method: creation ? "POST" : "GET",
      headers,
      body: JSON.stringify(creation?.body),
      signal: AbortSignal.timeout(CALL_TIME_MS),
    });
    const answer = await response.json();
    if (!response.ok) throw new Refusal(`${answer.code}: ${answer.error}`);
    return answer;
  }
}
