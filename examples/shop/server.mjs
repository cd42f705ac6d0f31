// A shop that sells one tea for euros, and is paid through lumenhook. docs/tutorial.md runs it.
//
//   API_KEY=… WEBHOOK_SECRET=… node examples/shop/server.mjs
//
// PORT and LUMENHOOK_URL change the addresses. Refunds need STAFF_KEY. Orders are kept in ./orders.

import { createHash, randomUUID, timingSafeEqual } from "node:crypto";
import { createServer } from "node:http";
import { Gateway, Refusal } from "./gateway.mjs";
import { Orders } from "./orders.mjs";

/** @typedef {import("node:http").IncomingMessage} Request */
/** @typedef {{ status: number, headers?: Record<string, string>, body?: string }} Reply */

const TEA = { euros: "19.99", description: "Green tea, 250 g" };
const MAX_BODY_BYTES = 1 << 20;

/** @param {string} name */
function required(name) {
  const value = process.env[name];
  if (!value) throw new Error(`set ${name}`);
  return value;
}

const gateway = new Gateway({
  url: process.env.LUMENHOOK_URL ?? "http://127.0.0.1:3000",
  apiKey: required("API_KEY"),
  webhookSecret: required("WEBHOOK_SECRET"),
});
const orders = new Orders("orders");

/**
 * @param {number} status
 * @param {object} value
 * @returns {Reply}
 */
function json(status, value) {
  return { status, headers: { "Content-Type": "application/json" }, body: `${JSON.stringify(value)}\n` };
}

/** @returns {Reply} */
function showFront() {
  const body = `<!doctype html><html lang="en"><title>Tea shop</title><h1>${TEA.description}</h1>
    <form method="post" action="/orders"><button>Buy for ${TEA.euros} EUR</button></form>`;
  return { status: 200, headers: { "Content-Type": "text/html" }, body };
}

/** @returns {Promise<Reply>} */
async function placeOrder() {
  const id = randomUUID();
  const payment = await gateway.createPayment(id, { ...TEA, returnUrl: `${ownUrl()}/orders/${id}` });
  orders.save({ id, status: "unpaid", paymentId: payment.id, eventIds: [] });

  // A browser follows the redirect, and a script reads the body.
  const reply = json(303, { order_id: id, payment_id: payment.id, checkout_url: payment.checkout_url });
  return { ...reply, headers: { ...reply.headers, Location: payment.checkout_url } };
}

/**
 * The payer comes back here. That visit proves nothing, so it only shows what the webhooks have said.
 * @param {string} id
 */
function showOrder(id) {
  const order = orders.find(id);
  return order ? json(200, { order_id: id, status: order.status }) : json(404, { error: "no such order" });
}

/**
 * @param {Request} request
 * @param {Buffer} body
 * @returns {Reply}
 */
function receiveWebhook(request, body) {
  const event = gateway.verify(request.headers, body);
  if (!event) return json(401, { error: "wrong signature" });

  // A real shop would add its warehouse's job in the same transaction that saves the order.
  const moved = orders.apply(event);
  if (moved) console.log(`order ${moved.id}: ${moved.status}`);

  // A repeat, or an event that the shop has no use for, is a success too. Otherwise lumenhook would send it again.
  return { status: 204 };
}

/** @param {Request} request */
function isStaff(request) {
  const key = process.env.STAFF_KEY;
  if (!key) return false;
  const digest = (/** @type {string} */ text) => createHash("sha256").update(text).digest();
  return timingSafeEqual(digest(request.headers.authorization ?? ""), digest(`Bearer ${key}`));
}

/**
 * @param {string} id
 * @param {Request} request
 * @param {Buffer} body A form with the `destination` that the customer has named.
 */
async function refundOrder(id, request, body) {
  if (!isStaff(request)) return json(401, { error: "only staff can refund" });
  const order = orders.find(id);
  if (!order) return json(404, { error: "no such order" });

  const destination = new URLSearchParams(body.toString()).get("destination") ?? "";
  const terms = { paymentId: order.paymentId, destination, earlierRefundId: order.refundId };
  const refund = await gateway.createRefund(id, terms);

  // A webhook may have changed the order during that call.
  const latest = orders.find(id) ?? order;
  if (latest.refundId !== refund.id) orders.save({ ...latest, status: "refunding", refundId: refund.id });
  return json(200, { refund_id: refund.id, amount: refund.amount, asset: refund.asset, send: refund.payment_uri });
}

/**
 * @param {Request} request
 * @returns {Promise<Reply>}
 */
async function answer(request) {
  const { "content-length": length = 0, "transfer-encoding": isChunked } = request.headers;
  if (isChunked || Number(length) > MAX_BODY_BYTES) return json(413, { error: "a body has a length of up to 1 MiB" });
  const body = Buffer.concat(await request.toArray());

  const { pathname } = new URL(request.url ?? "/", ownUrl());
  const id = pathname.split("/")[2];
  switch (`${request.method} ${pathname}`) {
    case "GET /":
      return showFront();
    case "POST /orders":
      return placeOrder();
    case `GET /orders/${id}`:
      return showOrder(id);
    case `POST /orders/${id}/refund`:
      return refundOrder(id, request, body);
    case "POST /webhooks":
      return receiveWebhook(request, body);
    default:
      return json(404, { error: "no such page" });
  }
}

/** @param {unknown} error */
function failure(error) {
  if (error instanceof Refusal) return json(409, { error: error.message });
  console.error(error);
  return json(500, { error: "try again later" });
}

const server = createServer(async (request, response) => {
  const reply = await answer(request).catch(failure);
  response.writeHead(reply.status, reply.headers).end(reply.body);
});

function ownUrl() {
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  return `http://127.0.0.1:${port}`;
}

server.listen(Number(process.env.PORT ?? 4000), "127.0.0.1", () => console.log(`listening on ${ownUrl()}`));
