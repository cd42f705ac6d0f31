// A receiver for the `stellargate` profile that verifies, deduplicates and answers fast.
//
//   WEBHOOK_SECRET=whsec_… node examples/receiver.mjs [PORT]
//
// Each event becomes a file in ./inbox, which stands in for a table with a unique event_id.

import { createHmac, randomUUID, timingSafeEqual } from "node:crypto";
import { link, mkdir, rm, writeFile } from "node:fs/promises";
import { createServer } from "node:http";

const MAX_AGE_SECS = 300;
const MAX_BODY_BYTES = 1 << 20;
const secret = process.env.WEBHOOK_SECRET ?? "";
if (!secret) throw new Error("set WEBHOOK_SECRET");

/**
 * @param {import("node:http").IncomingHttpHeaders} headers
 * @param {Buffer} body The bytes as they came: parsing and printing them again would change them.
 */
function isGenuine(headers, body) {
  const timestamp = String(headers["x-stellargate-timestamp"]);
  const wanted = createHmac("sha256", secret).update(`${timestamp}.`).update(body).digest();
  const given = Buffer.from(String(headers["x-stellargate-signature"]), "hex");
  const isFresh = Math.abs(Date.now() / 1000 - Number(timestamp)) <= MAX_AGE_SECS;
  return isFresh && given.length === wanted.length && timingSafeEqual(given, wanted);
}

/**
 * Stores the event whole or not at all, and says whether it is new.
 * @param {string} eventId
 * @param {Buffer} body
 */
async function keep(eventId, body) {
  const draft = `inbox/.${randomUUID()}`;
  await writeFile(draft, body, { flush: true });
  try {
    await link(draft, `inbox/${encodeURIComponent(eventId)}.json`);
    return true;
  } catch (error) {
    if (/** @type {NodeJS.ErrnoException} */ (error).code === "EEXIST") return false;
    throw error;
  } finally {
    await rm(draft);
  }
}

/**
 * @param {import("node:http").IncomingMessage} request
 * @param {import("node:http").ServerResponse} response
 */
async function receive(request, response) {
  // A missing length is not a number, and so does not fit either.
  const fits = Number(request.headers["content-length"]) <= MAX_BODY_BYTES;
  if (!fits) {
    response.writeHead(413).end();
    return;
  }
  const body = Buffer.concat(await request.toArray());
  if (!isGenuine(request.headers, body)) {
    response.writeHead(401).end();
    return;
  }

  const event = JSON.parse(body.toString());
  const isNew = await keep(event.event_id, body);
  response.writeHead(204).end();

  // Slow work comes after the answer. Events that you do not know are no error.
  if (isNew && ["payment.completed", "payment.overpaid"].includes(event.event)) {
    console.log(`ship ${event.reference_id ?? event.payment_id}: ${event.paid_amount} ${event.asset}`);
  }
}

await mkdir("inbox", { recursive: true });
const server = createServer(async (request, response) => {
  try {
    await receive(request, response);
  } catch {
    response.writeHead(500).end();
  }
});
server.listen(Number(process.argv[2] ?? 4000), "127.0.0.1", () => {
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  console.log(`listening on http://127.0.0.1:${port}`);
});
