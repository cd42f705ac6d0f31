import assert from "node:assert/strict";

import { test } from "node:test";
import { go, inDialog, openPage, receiver, sandbox, signIn, until } from "./rig.mjs";

test("a wrong key is turned away, and a payment is made and found again", async (t) => {
  const shop = await sandbox(t);
  const page = await openPage(t);
  await page.goto(`${shop.url}/console`);
  await page.getByLabel("API key").fill("wrong");
  await page.keyboard.press("Enter");
  await page.getByText("not a valid API key").waitFor();
  await signIn(page, shop);

  await page.getByRole("button", { name: "New payment" }).click();
  await page.getByLabel("Amount").fill("1,500");
  await inDialog(page, "Create payment");
  await page.getByRole("alert").getByText("Do you mean 1500 or 1.5000?").waitFor();
  await page.getByLabel("Amount").fill("1,5");
  await page.getByLabel("Order id").fill("order-7");
  await inDialog(page, "Create payment");
  await page.getByRole("dialog").getByText(`${shop.url}/pay/`).waitFor();
  await inDialog(page, "Close");

  await go(page, "Payments");
  await page.getByRole("searchbox").fill("order-7");
  await page.keyboard.press("Enter");
  await page.getByRole("link", { name: "1.50 XLM" }).click();
  await page.getByText("Payment created").waitFor();
});

test("a stranger's memo stays text, and unmatched money is assigned and refunded", async (t) => {
  const shop = await sandbox(t);
  const page = await openPage(t);
  const memo = "<script>alert(1)</script>";
  const paidTwice = await shop.api("payments", { amount: "3", memo });
  const forgotten = await shop.api("payments", { amount: "8", description: "Tea" });
  shop.command("pay", paidTwice.id, "twice");
  shop.command("pay", forgotten.id, "no-memo");
  await until("both", async () => (await shop.api("overview")).unmatched_transfers === 2);
  await signIn(page, shop);
  await go(page, "Unmatched");

  await page.getByRole("row", { name: "no reference" }).getByRole("button", { name: "Assign" }).click();
  await inDialog(page, "Tea");
  await inDialog(page, /^Assign$/);
  await page.getByRole("row", { name: "no reference" }).waitFor({ state: "detached" });
  assert.equal((await shop.api(`payments/${forgotten.id}`)).status, "completed");

  await page.getByRole("row").filter({ hasText: memo }).getByRole("button", { name: "Refund" }).click();
  const { transfers } = await shop.api("transfers");
  await page.getByLabel("Where to").selectOption("address");
  await page.getByLabel("Destination address").fill(transfers[0].from);
  await inDialog(page, "Create refund");
  const walletLink = await page.getByRole("link", { name: "Open in wallet" }).getAttribute("href");
  assert.match(walletLink, /^web\+stellar:pay\?.*amount=3\.00/);
  assert.equal(await page.locator("main script").count(), 0);
});

test("a failed webhook shows why, and is redelivered", async (t) => {
  let status = 400;
  const receiverUrl = await receiver(t, () => status);
  const shop = await sandbox(t, "--profile", "envelope", "--forward-to", receiverUrl);
  const page = await openPage(t);
  await signIn(page, shop);
  await go(page, "Endpoints");
  await page.getByRole("button", { name: "Send ping" }).click();
  await until("the failure", async () => (await shop.api("overview")).failed_deliveries === 1);

  await go(page, "Deliveries");
  const row = page.getByRole("row").filter({ hasText: "test.ping" });
  await row.getByText("HTTP 400: <b>no thanks</b>").waitFor();
  status = 200;
  await row.getByRole("button", { name: "Redeliver" }).click();
  await row.getByText("delivered").waitFor();
});

test("the API reference lists routes and webhooks", async (t) => {
  const shop = await sandbox(t);
  const page = await openPage(t);
  await page.goto(`${shop.url}/docs`);
  await page.getByText("Create a payment", { exact: true }).click();
  await page.getByText("From 1 second to 366 days").waitFor();
  await page.getByText("A webhook in the standard profile").waitFor();
  await page.getByText("payment.underpaid").locator("visible=true").first().waitFor();
});

test("a link into the API reference opens that route, with its example and its errors", async (t) => {
  const shop = await sandbox(t);
  const page = await openPage(t);
  await page.goto(`${shop.url}/docs#refund_payment`);
  const route = page.locator("#refund_payment");
  await route.getByText("curl ").waitFor();
  await route.getByText("payment_not_found").first().waitFor();
  await page.getByText("moves no money").first().waitFor();
});

test("a price, a link and an address are made, listed and closed", async (t) => {
  const shop = await sandbox(t);
  const page = await openPage(t);
  await signIn(page, shop);
  await page.getByRole("button", { name: "New payment" }).click();
  await page.getByLabel("Amount").fill("20");
  await page.getByLabel("Asset or currency").fill("eur");
  await inDialog(page, "Create payment");
  await inDialog(page, "Close");
  await page.getByText("20.00 EUR").waitFor();

  await go(page, "Links");
  await page.getByRole("button", { name: "New link" }).click();
  await inDialog(page, "Create link");
  await page.getByText(`${shop.url}/l/`).waitFor();
  await page.getByRole("button", { name: "Close", exact: true }).click();
  await inDialog(page, "Close link");
  await go(page, "Links");
  await page.getByRole("row", { name: "Any amount of XLM closed" }).waitFor();

  await go(page, "Addresses");
  await page.getByRole("button", { name: "New address" }).click();
  await page.getByRole("dialog").getByLabel("Customer id").fill("user-7");
  await inDialog(page, "Create address");
  await page.getByText("No deposit has been seen").waitFor();
  const { addresses } = await shop.api("addresses");
  shop.command("pay", addresses[0].id);
  await until("the deposit", async () => (await shop.api("transfers")).transfers.length > 0);
  await page.getByRole("button", { name: "Close", exact: true }).click();
  await inDialog(page, "Close address");
  await page.getByRole("row", { name: "10.00 XLM credited" }).waitFor();
});
