// The shop against a real sandbox. After `cargo build`, run `node --test examples/shop/shop.test.mjs`.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, before, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

const BINARY = process.env.LUMENHOOK ?? join(import.meta.dirname, "../../target/debug/lumenhook");
const API_KEY = "an-api-key-for-the-tests-of-the-shop";
const WEBHOOK_SECRET = "a-webhook-secret-for-the-tests-of-the-shop";
const STAFF_KEY = "a-staff-key-for-the-tests-of-the-shop";
const CUSTOMER = "GDCPXHW7R2JXRW4VMBUSSVSWN35BXM7DZSFSOD4YHQMJ67BLKGY3VZXG";
const PATIENCE_MS = 60_000;

/** @typedef {{ url: string, lines: string[], stop: () => Promise<unknown> }} Server */
/** @typedef {{ order_id: string, payment_id: string }} Order */

const folder = await mkdtemp(join(tmpdir(), "shop-"));
/** @type {Server} */
let sandbox;
/** @type {Server} */
let shop;
let endpointId = "";

/**
 * @template T
 * @param {() => T | Promise<T>} probe
 */
async function until(probe) {
  const deadline = Date.now() + PATIENCE_MS;
  while (Date.now() < deadline) {
    const found = await probe();
    if (found) return found;
    await sleep(50);
  }
  assert.fail(`still waiting for ${probe}`);
}

/**
 * Runs a program, and waits for the first URL that it prints.
 * @param {string[]} command
 * @param {Record<string, string>} settings
 * @returns {Promise<Server>}
 */
async function start([program, ...args], settings = {}) {
  const env = { ...process.env, ...settings };
  const child = spawn(program, args, { cwd: folder, env, stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(child, "exit");
  /** @type {string[]} */
  const lines = [];
  createInterface(child.stdout).on("line", (line) => lines.push(line));
  const [url] = await until(() => lines.join().match(/http:\/\/[\d.:]+/));
  const stop = () => {
    child.kill();
    return exited;
  };
  return { url, lines, stop };
}

/**
 * @param {string} path
 * @param {object} [body]
 * @param {string} method
 */
async function lumenhook(path, body, method = body ? "POST" : "GET") {
  const headers = { Authorization: `Bearer ${API_KEY}` };
  const response = await fetch(sandbox.url + path, { method, headers, body: JSON.stringify(body) });
  const text = await response.text();
  assert.ok(response.ok, `${path}: ${text}`);
  return text && JSON.parse(text);
}

function startShop() {
  const settings = { API_KEY, WEBHOOK_SECRET, STAFF_KEY, PORT: "0", LUMENHOOK_URL: sandbox.url };
  return start([process.execPath, join(import.meta.dirname, "server.mjs")], settings);
}

before(async () => {
  sandbox = await start([BINARY, "sandbox", "--listen", "127.0.0.1:0", "--api-key", API_KEY]);
  shop = await startShop();
  const endpoint = await lumenhook("/v1/endpoints", { url: `${shop.url}/webhooks`, secret: WEBHOOK_SECRET });
  endpointId = endpoint.id;
});

after(async () => {
  await shop?.stop();
  await sandbox?.stop();
  await rm(folder, { recursive: true });
});

/** @returns {Promise<Order>} */
async function buy() {
  const response = await fetch(`${shop.url}/orders`, { method: "POST", redirect: "manual" });
  assert.equal(response.status, 303);
  return response.json();
}

/**
 * @param {Order} order
 * @param {string} way
 */
const pay = (order, way) => lumenhook(`/sandbox/pay/${order.payment_id}/${way}`, {});

/** @param {Order} order */
async function statusOf(order) {
  const response = await fetch(`${shop.url}/orders/${order.order_id}`);
  return (await response.json()).status;
}

/**
 * @param {Order} order
 * @param {string} status
 */
const becomes = (order, status) => until(async () => (await statusOf(order)) === status);

/**
 * Sends the order's webhooks to the shop again, newest first.
 * @param {Order} order
 */
async function repeatWebhooks(order) {
  /** @type {{ deliveries: { id: string, payment_id: string }[] }} */
  const { deliveries } = await lumenhook(`/v1/deliveries?endpoint_id=${endpointId}`);
  const own = deliveries.filter((delivery) => delivery.payment_id === order.payment_id);
  assert.notEqual(own.length, 0);
  for (const { id } of own) {
    await lumenhook(`/v1/deliveries/${id}/redeliver`, {});
  }
}

/**
 * @param {Order} order
 * @param {string} key
 */
function refund(order, key = STAFF_KEY) {
  const headers = { Authorization: `Bearer ${key}` };
  const body = new URLSearchParams({ destination: CUSTOMER });
  return fetch(`${shop.url}/orders/${order.order_id}/refund`, { method: "POST", headers, body });
}

test("an order is priced in euros, and ships once all of it has come", async () => {
  const order = await buy();
  const payment = await lumenhook(`/v1/payments/${order.payment_id}`);
  assert.deepEqual(payment.price, { amount: "19.99", currency: "EUR" });

  await pay(order, "short?asset=USDC");
  await becomes(order, "partly paid");
  await pay(order, "exact");
  await becomes(order, "shipped");
});

test("repeated webhooks ship nothing again, even after a restart", async () => {
  const order = await buy();
  await pay(order, "short");
  await pay(order, "over");
  await becomes(order, "shipped");

  await shop.stop();
  shop = await startShop();
  await lumenhook(`/v1/endpoints/${endpointId}`, { url: `${shop.url}/webhooks` }, "PATCH");
  await repeatWebhooks(order);

  // Once a later order is in the log, anything that the repeats had printed is there too.
  const later = await buy();
  await pay(later, "exact");
  await until(() => shop.lines.includes(`order ${later.order_id}: shipped`));
  assert.ok(!shop.lines.some((line) => line.includes(order.order_id)));
  assert.equal(await statusOf(order), "shipped");
});

test("a webhook without the right signature ships nothing", async () => {
  const order = await buy();
  const event = { event: "payment.completed", event_id: "1", reference_id: order.order_id, ...order };
  const now = String(Math.floor(Date.now() / 1000));
  const headers = { "X-StellarGate-Timestamp": now, "X-StellarGate-Signature": "00".repeat(32) };
  const response = await fetch(`${shop.url}/webhooks`, { method: "POST", headers, body: JSON.stringify(event) });
  assert.equal(response.status, 401);
  assert.equal(await statusOf(order), "unpaid");
});

test("a refund is made once, by staff, and is done only when the wallet has sent it", async () => {
  const order = await buy();
  assert.equal((await refund(order)).status, 409);
  await pay(order, "exact");
  await becomes(order, "shipped");
  assert.equal((await refund(order, "a guess")).status, 401);

  const first = await (await refund(order)).json();
  const second = await (await refund(order)).json();
  assert.equal(second.refund_id, first.refund_id);
  assert.equal(await statusOf(order), "refunding");

  await lumenhook(`/v1/payouts/${first.refund_id}/cancel`, {});
  const afresh = await (await refund(order)).json();
  await lumenhook(`/sandbox/payouts/${afresh.refund_id}/send`, {});
  await becomes(order, "refunded");
});

test("an order is abandoned at its deadline, and ships if late money is accepted", async () => {
  const order = await buy();
  await lumenhook("/sandbox/advance", { secs: 86_400 });
  await becomes(order, "abandoned");

  await pay(order, "exact");
  await lumenhook(`/v1/payments/${order.payment_id}/accept`, {});
  await becomes(order, "shipped");
});
