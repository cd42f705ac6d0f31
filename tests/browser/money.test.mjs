import assert from "node:assert/strict";
import { test } from "node:test";
import { downloaded, go, inDialog, openPage, sandbox, signIn, until } from "./rig.mjs";

test("the statement shows a period, and its exports hold what it counts", async (t) => {
  const shop = await sandbox(t);
  await until("the first comparison", async () => (await shop.api("statement")).through);
  const payment = await shop.api("payments", { amount: "12.5", reference_id: "order-9" });
  shop.command("pay", payment.id);
  await until("the next", async () => (await shop.api("statement")).assets[0].received === "12.50");
  const page = await openPage(t);
  await signIn(page, shop);
  await page.getByText(/Credited since .+, before refunds/).waitFor();
  assert.match(await downloaded(page, () => page.getByRole("button", { name: "Export these" }).click()), /order-9/);

  await go(page, "Statement");
  await page.getByText("1,000,012.50").waitFor();
  const transfers = await downloaded(page, () => page.getByRole("button", { name: "Transfers" }).click());
  assert.match(transfers, /"12.50".+order-9/);
  await page.getByRole("link", { name: "Last month" }).click();
  await page.getByText("Not known").first().waitFor();
});

test("a duplicate is offered for refund first, with a memo of the type that is chosen", async (t) => {
  const shop = await sandbox(t);
  const payment = await shop.api("payments", { amount: "100", reference_id: "order-3" });
  shop.command("pay", payment.id, "twice");
  await until("both", async () => (await shop.api("overview")).unmatched_transfers === 1);
  const { transfers } = await shop.api("transfers");
  const page = await openPage(t);
  await signIn(page, shop);
  await page.getByRole("link", { name: "100.00 XLM" }).click();
  await page.getByRole("button", { name: "Refund" }).click();

  await page.getByLabel("Where to").selectOption("address");
  await page.getByLabel("Destination address").fill(transfers[0].from);
  await page.getByLabel("Amount in XLM").fill("60");
  await page.getByRole("textbox", { name: "Memo" }).fill("123456789");
  await inDialog(page, "Create refund");
  await page.getByText("Choose the memo's type").waitFor();
  await page.getByLabel("Memo type").selectOption("id");
  await inDialog(page, "Create refund");
  assert.match(await page.getByRole("link", { name: "Open in wallet" }).getAttribute("href"), /MEMO_ID/);
  await inDialog(page, "Close");
  assert.equal((await shop.api(`payments/${payment.id}`)).refunded_amount, "0.00");

  await go(page, "Unmatched");
  await page.getByRole("row", { name: /100.00 XLM Not credited: 40.00 XLM Being refunded: 60.00 XLM/ }).waitFor();
  await page.getByRole("button", { name: "Assign" }).click();
  await page.getByText("Part of it is refunded").waitFor();
  await inDialog(page, "Close");

  await go(page, "Refunds");
  const row = page.getByRole("row", { name: "order-3" });
  await row.getByRole("button", { name: "Send", exact: true }).waitFor();
  const { payouts } = await shop.api("payouts");
  await shop.api(`payouts/${payouts[0].id}/cancel`, {});
  await row.getByText("cancelled").waitFor();
});

test("no amount is proposed for the refund of money that an invoice counts on", async (t) => {
  const shop = await sandbox(t);
  const link = await shop.api("links", { amount: "400", single_use: true });
  await fetch(link.url, { method: "POST" });
  const { payments } = await shop.api(`payments?link_id=${link.id}`);
  await shop.send(payments[0], "300");
  await shop.api(`payments/${payments[0].id}/cancel`, {});
  const page = await openPage(t);
  await signIn(page, shop);
  await page.goto(`${shop.url}/console#/payments/${payments[0].id}`);
  await page.getByRole("button", { name: "Refund" }).click();

  await page.getByRole("heading", { name: "counts toward its invoice" }).waitFor();
  assert.equal(await page.getByLabel("Amount in XLM").inputValue(), "");
});
