// The platform's console, and payouts that are signed together.

import assert from "node:assert/strict";
import { test } from "node:test";
import { ADMIN } from "../sandbox/rig.mjs";
import { PHONE, SELLER_ACCOUNT, go, inDialog, openPage, press, receiver, sandbox, signIn, signedIn } from "./rig.mjs";

async function admin(shop, path, body) {
  const request = { method: "POST", headers: { "X-Admin-Secret": ADMIN }, body: JSON.stringify(body) };
  return (await fetch(`${shop.url}/v1/${path}`, request)).json();
}

test("a platform's key sees every merchant, opens one, and has endpoints of its own", async (t) => {
  const shop = await sandbox(t);
  await admin(shop, "merchants", { id: "tea", name: "<b>Tea</b> & Company", account: SELLER_ACCOUNT });
  const { api_key: key } = await admin(shop, "keys", { name: "head office" });
  const page = await openPage(t);
  await signIn(page, { url: shop.url, key });

  await go(page, "Endpoints");
  await press(page, "Add endpoint");
  await page
    .getByRole("dialog")
    .getByLabel("URL")
    .fill(await receiver(t, () => 200));
  await page.keyboard.press("Enter");
  await page.locator(".card", { hasText: "127.0.0.1" }).waitFor();
  await page.keyboard.press("Escape");
  assert.ok((await shop.api("endpoints")).endpoints.every(({ id }) => id === "default"));

  const payment = await shop.api("payments", { amount: "10", reference_id: "order-7" });
  await shop.send(payment, "10");
  await go(page, "Deliveries");
  await page.getByRole("link", { name: "order-7" }).click();
  await page.getByRole("heading", { name: /completed/ }).waitFor();

  await go(page, "All merchants");
  await page.getByRole("searchbox").fill("ORDER-7");
  await page.keyboard.press("Enter");
  await page.locator(".card", { hasText: "Found in the books of" }).getByRole("link", { name: "my-shop" }).waitFor();

  await go(page, "Merchants");
  await page.getByRole("link", { name: "<b>Tea</b> & Company" }).click();
  await go(page, "Payments");
  await press(page, "New payment");
  await page.getByRole("dialog").getByLabel("Amount").fill("3");
  await page.keyboard.press("Enter");
  await page.getByRole("dialog").getByText("/pay/").waitFor();
  const { payments } = await (
    await fetch(`${shop.url}/v1/payments`, { headers: { Authorization: `Bearer ${key}` } })
  ).json();
  assert.deepEqual(
    payments.map(({ merchant_id }) => merchant_id),
    ["tea", "my-shop"],
  );
});

test("payouts are made, picked and signed at once, after those that would fail are named", async (t) => {
  const { shop, page, open, dialog } = await signedIn(t, PHONE);
  const { accounts } = await shop.api("../sandbox/wallet");
  const missing = accounts.find(({ about }) => about === "Does not exist").account;
  const pay = (destination, amount, fields) => shop.api("payouts", { destination, amount, ...fields });
  await pay(missing, "2");
  await pay(SELLER_ACCOUNT, "3", { asset: "USDC" });
  await pay(SELLER_ACCOUNT, "4", { memo: 77 });
  await pay(SELLER_ACCOUNT, "900000000000", { reference_id: "fat finger" });

  await open("refunds");
  await press(page, "New payout");
  await dialog.getByLabel("Amount").fill("5,50");
  await dialog.getByLabel("Destination address").fill(SELLER_ACCOUNT.toLowerCase());
  await dialog.getByLabel("Customer id").fill("user-7");
  await dialog.getByText("A payout of 5.50 XLM waits for you").waitFor();
  await inDialog(page, "Create payout");
  await page.getByRole("cell", { name: "user-7" }).waitFor();

  await press(page, "Send together");
  await inDialog(page, "Tick all");
  await inDialog(page, "Check and continue");
  await dialog.getByText(`The destination ${missing} does not exist`).waitFor();
  await dialog.getByText("The account needs 900000000007.50 XLM").waitFor();
  await inDialog(page, "Untick it");
  await dialog.getByLabel("fat finger").uncheck();
  await dialog.getByLabel("needs the memo 77").check();
  await inDialog(page, "Check and continue");
  await dialog.getByText(/the payout of 4.00 XLM to .* needs "77" while the payout of 3.00 USDC/).waitFor();
  await dialog.getByLabel("needs the memo 77").uncheck();
  await inDialog(page, "Check and continue");

  await page.getByRole("heading", { name: "Send 2 payouts" }).waitFor();
  await inDialog(page, /Sign with .*[Ss]andbox/);
  await page.getByText("Send 5.50 XLM and 3.00 USDC?").waitFor();
  await press(page, "Approve");
  await page.getByText("All have left your account.").waitFor();
  const { payouts } = await shop.api("payouts?status=completed");
  assert.deepEqual(
    payouts.map(({ amount }) => amount),
    ["5.50", "3.00"],
  );
  assert.equal(payouts[0].tx_hash, payouts[1].tx_hash);
});
