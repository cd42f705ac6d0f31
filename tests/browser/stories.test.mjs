// Every page tells one story of the money.

import assert from "node:assert/strict";
import { test } from "node:test";
import { OTHER_ACCOUNT, go, inEuros, openPage, refund, sandbox, signedIn } from "./rig.mjs";

test("a checkout says what is still over, and then that it is refunded", async (t) => {
  const shop = await sandbox(t);
  const page = await openPage(t);
  const payment = await shop.api("payments", { amount: "100" });
  await shop.send(payment, "150");
  shop.command("send", (await refund(shop, payment, "10")).id);
  await page.goto(payment.checkout_url);
  await page.getByText("holds 40.00 XLM more than was asked").waitFor();
  await page.getByRole("listitem").filter({ hasText: "Refund sent" }).getByText("10.00 XLM").waitFor();

  const rest = await refund(shop, payment, "140");
  await page.getByRole("heading", { name: "Being refunded" }).waitFor();
  shop.command("send", rest.id);
  await page.getByRole("heading", { name: "Refunded", exact: true }).waitFor();
  assert.doesNotMatch(await page.locator("main").innerText(), /Thank you|more than was asked/);
});

test("a price that is paid in two assets has one instruction", async (t) => {
  const shop = await sandbox(t);
  const page = await openPage(t);
  const payment = await inEuros(shop, "20");
  await page.goto(payment.checkout_url);
  await shop.send(payment, "10", { asset: "USDC" });
  await page.getByRole("main").getByText("Send the rest").waitFor();
  await shop.send(payment, "48");
  await page.getByText("this payment is being made in another asset").waitFor();

  const words = await page.locator("main").innerText();
  assert.match(words, /contact My Shop before you pay again/);
  assert.doesNotMatch(words, /Send the rest|not taken here/);
});

test("a link shows what each buyer paid, and its totals", async (t) => {
  const { shop, page, open } = await signedIn(t);
  const link = await shop.api("links", { amount: "80", description: "A ticket" });
  for (let buyer = 0; buyer < 3; buyer += 1) await fetch(link.url, { method: "POST" });
  const [paid, short, returned] = (await shop.api("payments")).payments;
  await shop.send(paid, "80");
  await shop.send(short, "30");
  await shop.send(returned, "80");
  shop.command("send", (await refund(shop, returned, "80")).id);

  await open(`links/${link.id}`);
  const totals = page.locator(".card", { hasText: "Arrived" });
  await totals.getByText(/Arrived\s*190.00 XLM\s*Credited\s*110.00 XLM\s*Refunded\s*80.00 XLM/).waitFor();
  await page.getByRole("row", { name: /underpaid 30.00 XLM/i }).waitFor();
  await page
    .getByRole("row", { name: /refunded 80.00 XLM Refunded: 80.00 XLM/i })
    .getByRole("link")
    .click();
  await page.getByRole("link", { name: "A ticket" }).waitFor();

  const address = await shop.api("addresses", {});
  await shop.send(address, "7");
  await shop.send(address, "8");
  await go(page, "Addresses");
  await page.getByRole("row", { name: "15.00 XLM" }).waitFor();
});

test("an invoice's pages tell of its first part, and of what is over", async (t) => {
  const { shop, page, open } = await signedIn(t);
  const link = await shop.api("links", { amount: "100", single_use: true });
  const nextPayment = async () => {
    await fetch(link.url, { method: "POST" });
    return (await shop.api(`payments?link_id=${link.id}&state=pending`)).payments[0];
  };
  const first = await nextPayment();
  await shop.send(first, "40");
  await shop.api(`payments/${first.id}/cancel`, {});
  const second = await nextPayment();
  await shop.send(second, "110");
  await refund(shop, second, "10");

  await open(`payments/${first.id}`);
  await page.getByRole("link", { name: "its invoice" }).click();
  await page.getByText("Too much: 40.00 XLM").waitFor();
  await page.goto(first.checkout_url);
  await page.getByText("counts toward your invoice").waitFor();
  await page.getByRole("link", { name: "See the invoice" }).click();
  await page.getByText("holds 40.00 XLM more than was asked").waitFor();
});

test("a timeline tells what happened, in order", async (t) => {
  const { shop, page, open } = await signedIn(t);
  const order = { amount: "10", reference_id: "order-1", customer_id: "ada" };
  await shop.send(await shop.api("payments", order), "10");
  const reviewed = await shop.api("payments", order);
  await shop.send(reviewed, "10", { from: OTHER_ACCOUNT });
  await shop.api("customers/ada/binding/approve", {});
  await refund(shop, reviewed, "4");
  const late = await shop.api("payments", { amount: "6" });
  shop.command("pay", late.id, "late");
  await shop.api(`payments/${late.id}/accept`, {});

  const storyOf = async (payment) => {
    await open(`payments/${payment.id}`);
    await page.getByText(payment.id).waitFor();
    const lines = await page.locator(".timeline li > strong").allInnerTexts();
    return lines
      .filter((line) => !/^Webhook|^Expired/.test(line))
      .reverse()
      .map((line) => line.replace(/ by the key.*/, ""));
  };
  assert.deepEqual(await storyOf(reviewed), [
    "Payment created",
    "10.00 XLM arrived",
    "10.00 XLM was not credited, because it came from an unapproved account",
    "The customer's new account was approved",
    "Paid, with 10.00 XLM credited. Its order was already paid by another payment",
    "A refund of 4.00 XLM was created",
  ]);
  await page.getByText("This order has been paid more than once").waitFor();
  assert.deepEqual(await storyOf(late), [
    "Payment created",
    "6.00 XLM arrived",
    "6.00 XLM was not credited, because it came after the deadline",
    "Accepted",
    "Paid, with 6.00 XLM credited",
  ]);
});

test("a deposit's page announces each deposit, and takes no refund for one", async (t) => {
  const shop = await sandbox(t);
  const page = await openPage(t);
  const address = await shop.api("addresses", {});
  await page.goto(address.checkout_url);
  await shop.send(address, "10");
  await page.getByRole("alert").getByText("10.00 XLM · Credited").waitFor();

  const { transfers } = await shop.api(`transfers?address_id=${address.id}`);
  await shop.api(`transfers/${transfers[0].id}/refunds`, { destination: OTHER_ACCOUNT, amount: "3" });
  await page.getByRole("listitem").getByText("7.00 XLM").waitFor();
  await page.locator("#notices:empty").waitFor({ state: "attached" });
});

test("an invoice whose money is in review says so, and invites no more", async (t) => {
  const shop = await sandbox(t);
  const page = await openPage(t);
  await shop.send(await shop.api("payments", { amount: "1", customer_id: "ada" }), "1");
  const link = await shop.api("links", { amount: "100", single_use: true, customer_id: "ada" });
  await page.goto(link.url);
  await fetch(link.url, { method: "POST" });
  const { payments } = await shop.api(`payments?link_id=${link.id}`);
  await shop.send(payments[0], "100", { from: OTHER_ACCOUNT });
  await page.getByRole("heading", { name: "In review" }).waitFor();
  assert.equal(await page.getByRole("button", { name: "Continue" }).count(), 0);
  await shop.api("customers/ada/binding/approve", {});
  await page.getByRole("heading", { name: "Paid" }).waitFor();
});

test("dust does not hide the deposit that came just before it", async (t) => {
  const shop = await sandbox(t);
  const page = await openPage(t);
  const address = await shop.api("addresses", {});
  await page.clock.install();
  await page.clock.pauseAt(Date.now() + 60_000);
  await page.goto(address.checkout_url);
  await shop.send(address, "10");
  await shop.send(address, "0.0000001");
  await page.clock.resume();
  await page.getByRole("alert").getByText("10.00 XLM · Credited").waitFor();
  await page.getByRole("alert").getByText("too small to count").waitFor();
});
