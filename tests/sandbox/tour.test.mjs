// Calls every route once, and receives a webhook in every profile. With RECORD=1 it saves what it saw as the examples
// of the OpenAPI description.

import assert from "node:assert/strict";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { withoutRepeats } from "./likeness.mjs";
import { OTHER_ACCOUNT, ROOT, SELLER_ACCOUNT, receiver, sandbox, until } from "./rig.mjs";
import { Tourist } from "./tourist.mjs";

const PROFILES = ["stellargate", "standard", "coinland", "comebackhere", "envelope", "btcpay"];
const ONE = { limit: 1 };
const NO_SUCH_ID = "01900000-0000-7000-8000-000000000000";
const LONG_AGO = "2026-01-01T00:00:00Z";

async function payAnOrder(tourist) {
  const body = { price: { amount: "19.99", currency: "EUR" }, reference_id: "order-1", customer_id: "user-7" };
  const payment = await tourist.call("create_payment", { body });
  const ids = [payment.id];
  await tourist.call("change_payment", { ids, body: { description: "Green tea", metadata: { basket: 12 } } });
  await tourist.call("sandbox_pay", { ids: [payment.id, "exact"] });
  await tourist.call("get_payment", { ids });
  await tourist.call("list_payments", { query: { reference_id: "order-1" } });
  await tourist.call("coinland_payment", { ids });
  await tourist.call("coinland_session", { ids });
  await tourist.call("search", { query: { q: "order-1" } });
  await tourist.call("list_events", { query: { payment_id: payment.id, type: "payment.completed" } });
  await tourist.isRefused("create_payment", "invalid_amount", { body: { amount: "-1" } });
  return payment;
}

async function redeliver(tourist, payment) {
  const { deliveries } = await tourist.call("list_payment_webhooks", { ids: [payment.id] });
  const { id } = deliveries[0];
  await tourist.call("get_delivery", { ids: [id] });
  await tourist.call("list_deliveries", { query: ONE });
  await tourist.call("redeliver", { ids: [id], body: { unless_outdated: true } });
  await tourist.call("redeliver_payment_webhook", { ids: [payment.id, id], body: { note: "The shop lost it." } });
  await tourist.call("redeliver_failed", { body: { since: LONG_AGO } });
  await tourist.call("dismiss_failed", { body: { endpoint_id: "default" } });
}

async function payOut(tourist, payment) {
  const body = { destination: OTHER_ACCOUNT, amount: "5" };
  const refund = await tourist.call("refund_payment", { ids: [payment.id], body });
  await tourist.call("sandbox_send_payout", { ids: [refund.id] });
  await tourist.call("get_payout", { ids: [refund.id] });

  const payout = await tourist.call("create_payout", { body: { destination: SELLER_ACCOUNT, amount: "20" } });
  const otherMemo = { from: payment.destination_address, to: SELLER_ACCOUNT, amount: "20", memo: "thanks" };
  await tourist.shop.api("../sandbox/transfers", otherMemo);
  const { transfers } = await tourist.shop.api("transfers?limit=1");
  await tourist.call("complete_payout", { ids: [payout.id], body: { transfer_id: transfers[0].id } });
  await tourist.call("list_payouts", { query: ONE });
}

async function mendAForgottenMemo(tourist) {
  const payment = await tourist.call("create_payment", { body: { amount: "10", reference_id: "order-2" } });
  const strayMoney = async (amount) => {
    await tourist.call("sandbox_transfer", { body: { to: payment.destination_address, amount } });
    const { transfers } = await tourist.call("list_transfers", { query: { status: "unmatched", ...ONE } });
    return [transfers[0].id];
  };
  const ids = await strayMoney("10");
  await tourist.call("get_transfer", { ids });
  await tourist.call("suggest_payments", { ids });
  await tourist.call("dismiss_transfer", { ids, body: { note: "Nobody has asked about it." } });
  await tourist.call("restore_transfer", { ids, body: { note: "The payer has written." } });
  await tourist.call("assign_transfer", { ids, body: { payment_id: payment.id } });
  await tourist.call("redact_payment", { ids: [payment.id], body: { note: "The payer has asked for it." } });

  const body = { destination: OTHER_ACCOUNT };
  const refund = await tourist.call("refund_transfer", { ids: await strayMoney("3"), body });
  await tourist.call("cancel_payout", { ids: [refund.id], body: { note: "That was the wrong address." } });
  await tourist.isRefused("sandbox_send_payout", "payout_not_pending", { ids: [refund.id] });
}

async function closePayments(tourist) {
  const unwanted = await tourist.call("create_payment", { body: { amount: "10" } });
  await tourist.call("cancel_payment", { ids: [unwanted.id], body: { note: "It is out of stock." } });

  const late = await tourist.call("create_payment", { body: { amount: "10", ttl_secs: 600 } });
  await tourist.call("sandbox_advance", { body: { secs: 3600 } });
  await tourist.call("sandbox_pay", { ids: [late.id, "exact"] });
  await tourist.call("preview_acceptance", { ids: [late.id] });
  await tourist.call("accept_payment", { ids: [late.id], body: { note: "It was only a little late." } });
  await tourist.call("list_actions", { query: ONE });
}

async function reviewACustomer(tourist) {
  const ids = ["user-7"];
  const payFrom = async (from) => {
    const payment = await tourist.call("create_payment", { body: { amount: "10", customer_id: "user-7" } });
    await tourist.call("sandbox_pay", { ids: [payment.id, "exact"], query: { from } });
  };
  await payFrom(OTHER_ACCOUNT);
  await tourist.call("get_binding", { ids });
  await tourist.call("coinland_binding", { ids });
  await tourist.call("list_bindings");
  await tourist.call("approve_binding", { ids, body: { expected_account: OTHER_ACCOUNT } });
  await payFrom(SELLER_ACCOUNT);
  await tourist.call("revoke_binding", { ids, body: { note: "The customer does not know this account." } });
  await tourist.call("redact_customer", { ids, body: { note: "The customer has asked for it." } });
}

async function useAnAddressAndALink(tourist) {
  const address = await tourist.call("create_address", { body: { customer_id: "user-8" } });
  await tourist.call("sandbox_pay", { ids: [address.id, "exact"] });
  await tourist.call("get_address", { ids: [address.id] });
  await tourist.call("list_addresses", { query: { customer_id: "user-8" } });
  await tourist.call("close_address", { ids: [address.id], body: { note: "The customer has left." } });

  const link = await tourist.call("create_link", { body: { currency: "EUR", description: "Tip jar" } });
  await tourist.call("get_link", { ids: [link.id] });
  await tourist.call("list_links");
  await tourist.call("close_link", { ids: [link.id], body: { note: "The show is over." } });
}

async function payWithAWallet(tourist) {
  const { accounts } = await tourist.call("sandbox_wallet");
  const { account } = accounts[0];
  const send = async (kind, id, body) => {
    const { transaction } = await tourist.call(`write_${kind}`, { ids: [id], body });
    const signed = await tourist.call("sandbox_sign", { body: { transaction } });
    await tourist.call(`submit_${kind}`, { ids: [id], body: signed });
  };

  const payment = await tourist.call("create_payment", { body: { amount: "10", asset: "USDC" } });
  await tourist.call("convert_payment", { ids: [payment.id], body: { account } });
  await tourist.isRefused("write_payment", "trustline_missing", {
    ids: [payment.id],
    body: { account: accounts[1].account },
  });
  await send("payment", payment.id, { account });

  const address = await tourist.call("create_address", { body: {} });
  await tourist.call("convert_deposit", { ids: [address.id], body: { account, amount: "25" } });
  await send("deposit", address.id, { account, amount: "25", send_asset: "USDC" });

  const payout = await tourist.call("create_payout", { body: { amount: "5", claim: true } });
  await fetch(payout.claim_url, { method: "POST", body: new URLSearchParams({ destination: account }) });
  await send("payout", payout.id, {});

  const payout_ids = [];
  for (const amount of ["7", "8"]) {
    payout_ids.push((await tourist.call("create_payout", { body: { amount, destination: account } })).id);
  }
  const { transaction } = await tourist.call("write_batch", { body: { payout_ids } });
  const signed = await tourist.call("sandbox_sign", { body: { transaction } });
  await tourist.call("submit_batch", { body: { payout_ids, ...signed } });
}

async function manageAnEndpoint(tourist, url) {
  const endpoint = await tourist.call("create_endpoint", { body: { url, events: ["payment.*", "test.ping"] } });
  const ids = [endpoint.id];
  await tourist.call("update_endpoint", { ids, body: { profile: "standard" } });
  await tourist.call("get_endpoint", { ids });
  await tourist.call("list_endpoints", { query: ONE });
  await tourist.call("get_secret", { ids });
  await tourist.call("rotate_secret", { ids, body: { overlap_secs: 3600 } });
  await tourist.call("ping_endpoint", { ids });
  await tourist.call("replay_events", { ids, body: { since: LONG_AGO } });
  await tourist.call("pause_endpoint", { ids, body: { note: "We are moving servers." } });
  await tourist.call("resume_endpoint", { ids, body: { note: "The move is done." } });
  await tourist.call("delete_endpoint", { ids });
  await tourist.call("create_event", { body: { type: "order.shipped", data: { order: "order-1" } } });
}

/** A shop's server is down, and money leaves with no payout. */
async function haveTrouble(t, tourist, account) {
  const { shop } = tourist;
  await shop.api("../sandbox/transfers", { from: account, to: OTHER_ACCOUNT, amount: "1" });
  const url = await receiver(t, () => 500);
  const { id } = await shop.api("endpoints", { url, profile: "envelope", events: ["order.packed"] });
  await shop.api("events", { type: "order.packed", data: {} });
  await until("an alert", async () => (await shop.api("alerts")).alerts.length > 0);
  const alerts = await tourist.call("list_alerts");
  tourist.examples.list_alerts.response = JSON.parse(JSON.stringify(alerts).replace(url, "https://shop.example.com"));
  await tourist.call("delete_endpoint", { ids: [id] });
}

async function manageAMerchant(tourist) {
  const ids = ["seller-1"];
  await tourist.call("create_merchant", { body: { id: "seller-1", account: SELLER_ACCOUNT } });
  await tourist.call("update_merchant", { ids, body: { name: "Tea & Company" } });
  await tourist.call("get_merchant", { ids });
  await tourist.call("list_merchants", { query: ONE });
  const key = await tourist.call("create_key", { ids, body: { name: "accountant", role: "read" } });
  await tourist.call("revoke_key", { ids: ["seller-1", key.key_id] });
}

async function connectAPlugin(tourist) {
  const { key_id } = await tourist.call("create_plugin_key", { body: { name: "WooCommerce" } });
  await tourist.call("list_plugin_keys");
  await tourist.call("revoke_plugin_key", { ids: [key_id] });
}

async function runAPlatform(tourist) {
  const { key_id, api_key: key } = await tourist.call("create_platform_key", { body: { name: "marketplace" } });
  await tourist.call("list_platform_keys");
  await tourist.call("get_platform", { key });
  await tourist.call("list_platforms_merchants", { key, query: { q: "tea" } });
  await tourist.isRefused("get_overview", "merchant_required", { key });
  await tourist.call("revoke_platform_key", { ids: [key_id] });
}

async function lookAtTheBooks(tourist) {
  await until("a comparison", async () => (await tourist.shop.api("statement")).through);
  for (const id of ["get_statement", "list_discrepancies", "list_disputes", "get_overview", "health"]) {
    await tourist.call(id);
  }
  await tourist.call("list_adjustments", { query: ONE });
  await until("readiness", async () => (await fetch(`${tourist.shop.url}/ready`)).ok);
  await tourist.call("ready");
  await tourist.call("sandbox_horizon", { ids: ["up"] });
}

/** These examples are written here: two answers are too long, and the sandbox never has anything to write off. */
async function addWrittenExamples(tourist, payment) {
  tourist.keep("metrics", { url: "/metrics", response: "lumenhook_ready 1\n…" });
  tourist.keep("openapi", { url: "/openapi.json", response: { openapi: "3.1.0", paths: "…" } });

  const request = { note: "A trade that no provider still has." };
  const response = {
    id: NO_SUCH_ID,
    merchant_id: payment.merchant_id,
    account: payment.destination_address,
    kind: "other",
    amount: "-0.50",
    asset: "XLM",
    asset_issuer: null,
    ledger: 1200,
    closed_at: payment.created_at,
    tx_hash: null,
  };
  tourist.check("write_off", tourist.operations.get("write_off").responses[200], response);
  tourist.keep("write_off", { url: `/v1/discrepancies/${NO_SUCH_ID}/write-off`, request, response });
}

async function askForWhatIsNotThere(tourist) {
  const ids = [NO_SUCH_ID];
  for (const kind of ["payment", "transfer", "payout", "address", "link", "delivery", "endpoint", "merchant"]) {
    await tourist.isRefused(`get_${kind}`, `${kind}_not_found`, { ids });
  }
  await tourist.isRefused("write_off", "discrepancy_not_found", { ids, body: {} });
}

async function checkEveryEvent(tourist, webhooks) {
  const { events } = await tourist.call("list_events", { query: { limit: 100 } });
  assert.ok(new Set(events.map((event) => event.type)).size >= 10);

  await until("every webhook", async () => {
    const { deliveries } = await tourist.shop.api("deliveries?status=pending");
    return deliveries.length === 0;
  });
  for (const { profile, body } of webhooks) {
    const id = `${profile}_webhook`;
    tourist.check(id, tourist.operations.get(id).requestBody, body);
    if (/payment\.completed|InvoiceSettled/.test(JSON.stringify(body))) tourist.keep(id, { request: body });
  }
}

test("every route and webhook does what its description says, and has an example", async (t) => {
  const webhooks = [];
  const url = await receiver(t, (request, body) => {
    const profile = request.url.slice(1);
    if (PROFILES.includes(profile)) webhooks.push({ profile, body: JSON.parse(body) });
    return 200;
  });
  const shop = await sandbox(t);
  for (const profile of PROFILES) {
    await shop.api("endpoints", { url: `${url}/${profile}`, profile, events: ["*", "alert.*", "transfer.sent"] });
  }

  const tourist = await Tourist.of(shop);
  const payment = await payAnOrder(tourist);
  await redeliver(tourist, payment);
  await payOut(tourist, payment);
  await mendAForgottenMemo(tourist);
  await closePayments(tourist);
  await reviewACustomer(tourist);
  await useAnAddressAndALink(tourist);
  await payWithAWallet(tourist);
  await manageAnEndpoint(tourist, `${url}/webhooks`);
  await manageAMerchant(tourist);
  await connectAPlugin(tourist);
  await runAPlatform(tourist);
  await lookAtTheBooks(tourist);
  await addWrittenExamples(tourist, payment);
  await askForWhatIsNotThere(tourist);
  await haveTrouble(t, tourist, payment.destination_address);
  await checkEveryEvent(tourist, webhooks);
  assert.deepEqual(Object.keys(tourist.examples).sort(), [...tourist.operations.keys()].sort());

  if (process.env.RECORD) {
    const examples = JSON.stringify(withoutRepeats(tourist.examples), null, 2);
    const shown = examples.replaceAll(url, "https://shop.example.com");
    await writeFile(join(ROOT, "src/http/api/openapi/examples.json"), `${shown}\n`);
    return;
  }
  for (const [id, operation] of tourist.operations) {
    const payloads = [operation.requestBody, ...Object.values(operation.responses)];
    const shown = payloads.filter((payload) => payload?.content?.["application/json"]?.example);
    assert.ok(operation["x-example-url"] || shown.length > 0, `${id} has no example; run this test with RECORD=1`);
    for (const payload of shown) {
      tourist.check(`the example of ${id}`, payload, payload.content["application/json"].example);
    }
  }
});
