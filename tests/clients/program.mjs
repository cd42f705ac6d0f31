// Pays a payment in a sandbox and reads the event feed, through the types that openapi-typescript has made.

import createClient from "openapi-fetch";

/** @typedef {import("./generated/api.js").paths} Paths */
/** @typedef {import("./generated/api.js").components["schemas"]} Schemas */

const [baseUrl, key] = process.argv.slice(2);
/** @type {import("openapi-fetch").Client<Paths>} */
const client = createClient({ baseUrl, headers: { Authorization: `Bearer ${key}` } });

/**
 * This passes the type check only if `event` narrows a webhook's body.
 * @param {Schemas["StellarGateWebhook"]} body
 * @returns {string | undefined}
 */
export function customerToCredit(body) {
  return body.event === "deposit.received" ? (body.customer_id ?? body.address_id) : undefined;
}

const { data: payment, error } = await client.POST("/v1/payments", {
  body: { amount: "10", metadata: { basket: 12 } },
});
if (!payment) throw new Error(error.code);
for (const way of ["exact", "no-memo"]) {
  await client.POST("/sandbox/pay/{id}/{way}", { params: { path: { id: payment.id, way } } });
}
await client.POST("/v1/events", { body: { type: "order.shipped", data: { basket: 12 } } });

const { data: feed } = await client.GET("/v1/events");
for (const event of feed?.events ?? []) {
  if (event.type === "payment.completed") {
    console.log(`paid ${event.data.paid_amount} for basket ${payment.metadata?.basket}`);
  } else if (event.type === "transfer.unmatched") {
    console.log(`unmatched: ${event.data.reason}`);
  } else {
    console.log(`own: ${event.type}`);
  }
}
