// What a test suite can make the sandbox do. Its routes answer once the service has seen the effect, so nothing polls.

import assert from "node:assert/strict";
import { test } from "node:test";
import { OTHER_ACCOUNT, SELLER_ACCOUNT, receiver, sandbox, until } from "./rig.mjs";

const control = (shop, path, body = {}) => shop.api(`../sandbox/${path}`, body);
const reload = (shop, payment) => shop.api(`payments/${payment.id}`);

test("any amount can be sent, in any asset", async (t) => {
  const shop = await sandbox(t);
  const payment = await shop.api("payments", { amount: "10", tolerance: "0.1" });
  await shop.send(payment, "10", { asset: "USDC" });
  const { transfers } = await shop.api("transfers?status=unmatched");
  assert.equal(transfers[0].reason, "wrong_asset");

  shop.command("transfer", "--to", payment.muxed_address, "--amount", "9.95");
  assert.equal((await reload(shop, payment)).state, "completed");
});

test("two customers can pay from their own accounts, or from one if binding is off", async (t) => {
  for (const { flags, from } of [
    { flags: [], from: OTHER_ACCOUNT },
    { flags: ["--no-bind-customers"], from: undefined },
  ]) {
    const shop = await sandbox(t, ...flags);
    const first = await shop.api("payments", { amount: "1", customer_id: "first" });
    const second = await shop.api("payments", { amount: "1", customer_id: "second" });
    await shop.send(first, "1");
    await shop.send(second, "1", { from });
    assert.equal((await reload(shop, second)).state, "completed");
  }
});

test("a seller who is added later is paid", async (t) => {
  const shop = await sandbox(t);
  const seller = await shop.api("merchants", { id: "seller", account: SELLER_ACCOUNT });
  const headers = { Authorization: `Bearer ${seller.api_key}` };
  const created = await fetch(`${shop.url}/v1/payments`, { method: "POST", headers, body: '{"amount": "3"}' });
  const { id } = await created.json();
  shop.command("pay", id);
  const paid = await fetch(`${shop.url}/v1/payments/${id}`, { headers });
  assert.equal((await paid.json()).state, "completed");
});

test("advancing expires a payment, and its webhook is signed with the real time", async (t) => {
  const signedAt = [];
  const url = await receiver(t, (request) => {
    signedAt.push(Number(request.headers["x-stellargate-timestamp"]));
    return 200;
  });
  const shop = await sandbox(t, "--forward-to", url);
  const soon = await shop.api("payments", { amount: "1", ttl_secs: 86_400 });
  const later = await shop.api("payments", { amount: "1", ttl_secs: 10 * 86_400 });

  shop.command("advance", String(2 * 86_400));
  assert.equal((await reload(shop, soon)).state, "expired");
  await until("the webhook", () => signedAt.length > 0);
  assert.ok(Math.abs(signedAt[0] - Date.now() / 1000) < 3600);

  shop.command("pay", later.id);
  assert.equal((await reload(shop, later)).state, "completed");
});

test("paying short twice at once still leaves something due", async (t) => {
  const shop = await sandbox(t);
  const payment = await shop.api("payments", { amount: "8" });
  const payShort = () => control(shop, `pay/${payment.id}/short`);
  await Promise.all([payShort(), payShort()]);
  assert.equal((await reload(shop, payment)).paid_amount, "6.00");
});

test("paying late never sets the deadline before the creation", async (t) => {
  const shop = await sandbox(t);
  const payment = await shop.api("payments", { amount: "8" });
  await control(shop, `pay/${payment.id}/late`);
  const late = await reload(shop, payment);
  assert.equal(late.state, "expired");
  assert.ok(Date.parse(late.expires_at) >= Date.parse(late.created_at));
  const { transfers } = await shop.api("transfers?status=unmatched");
  assert.equal(transfers[0].reason, "after_expiry");
});

test("a wrong way is answered with the ways that there are", async (t) => {
  const shop = await sandbox(t);
  const payment = await shop.api("payments", { amount: "8" });
  const response = await fetch(`${shop.url}/sandbox/pay/${payment.id}/half`, { method: "POST" });
  assert.equal(response.status, 400);
  assert.match((await response.json()).error, /exact.*short.*no-memo/);
});

test("what was paid during an outage has been seen when Horizon is up again", async (t) => {
  const shop = await sandbox(t);
  const payment = await shop.api("payments", { amount: "8" });
  await control(shop, "horizon/down");
  await until("the outage to show", async () => !(await fetch(`${shop.url}/ready`)).ok);
  await control(shop, `pay/${payment.id}/exact`);
  await control(shop, "horizon/up");
  assert.equal((await reload(shop, payment)).state, "completed");
});

test("an asset is taken from the query or the body, and a slip is named", async (t) => {
  const shop = await sandbox(t);
  const payment = await shop.api("payments", { price: { amount: "8", currency: "EUR" } });
  const path = `pay/${payment.id}/short`;
  assert.equal((await control(shop, `${path}?asset=USDC`)).done, "Paid 5.00 USDC (short).");
  assert.equal((await control(shop, path, { asset: "usdc" })).done, "Paid 2.50 USDC (short).");

  await assert.rejects(control(shop, `${path}?assett=USDC`), /400/);
  await assert.rejects(control(shop, path, { from: payment.destination_address }), /400/);
  assert.throws(() => shop.command("pay", payment.checkout_url), /payment not found/);
});

test("a contract pays the muxed address", async (t) => {
  const shop = await sandbox(t);
  const from = "CAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAABSC4";
  const payment = await shop.api("payments", { amount: "10" });
  shop.command("pay", payment.id, "exact", "--from", from);
  const { state, transfers } = await reload(shop, payment);
  assert.deepEqual([state, transfers[0].from], ["completed", from]);

  const byText = await shop.api("payments", { amount: "10", memo: "order-1" });
  await assert.rejects(control(shop, `pay/${byText.id}/exact`, { from }), /400/);
});

test("after a part payment, another asset is sent as it was quoted", async (t) => {
  const shop = await sandbox(t);
  const payment = await shop.api("payments", { price: { amount: "8", currency: "EUR" } });
  assert.equal((await control(shop, `pay/${payment.id}/short`, { asset: "XLM" })).done, "Paid 16.00 XLM (short).");
  assert.equal((await control(shop, `pay/${payment.id}/exact`, { asset: "USDC" })).done, "Paid 10.00 USDC (exact).");
  const { transfers } = await shop.api("transfers?status=unmatched");
  assert.equal(transfers[0].reason, "wrong_asset");
});
