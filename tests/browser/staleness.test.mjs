// No page is silently out of date.

import assert from "node:assert/strict";
import { test } from "node:test";
import { PHONE, go, openPage, press, refund, sandbox, signedIn, until } from "./rig.mjs";

async function inSight(page, text) {
  await until(`${text} to be on the screen`, async () => {
    const box = await page.getByText(text).first().boundingBox();
    return box && box.y >= 0 && box.y + box.height <= PHONE.viewport.height;
  });
}

test("a selection pauses the overview and says so, and a stopped watcher shows all the same", async (t) => {
  const { shop, page } = await signedIn(t);
  await page.getByText("Unmatched transfers").selectText();
  shop.command("horizon", "down");
  await page.getByText("Stopped: new payments are not being seen").waitFor();
  await page.getByText("Paused while you select or type").waitFor();
  assert.equal(await page.evaluate(() => globalThis.getSelection().toString()), "Unmatched transfers");

  await press(page, "Update");
  await page.getByRole("link", { name: "Unmatched transfers 0 not known" }).waitFor();
  for (const name of ["Payments", "Unmatched", "Statement"]) {
    await go(page, name);
    await page.getByRole("heading", { name, exact: true }).waitFor();
    assert.ok(await page.getByText("Stopped: new payments are not being seen").isVisible(), name);
  }
  await page.getByText("The account's balance cannot be read").waitFor();
});

test("the Send dialog follows the refund, and offers no wallet once that has left or cannot be told", async (t) => {
  const { shop, page, dialog } = await signedIn(t);
  const payment = await shop.api("payments", { amount: "10" });
  await shop.send(payment, "10");
  const { id } = await refund(shop, payment, "2");
  const wallet = dialog.getByRole("link", { name: "Open in wallet" });
  await go(page, "Refunds");
  await press(page, "Send");
  await wallet.waitFor();

  await page.route("**/v1/payouts/*", (route) => route.abort());
  await dialog.getByText("it is not known whether this has been sent").waitFor();
  await page.unrouteAll();
  await wallet.waitFor();
  shop.command("send", id);
  await dialog.getByText("2.00 XLM has left your account").waitFor();
  assert.equal(await wallet.count(), 0);
});

test("a checkout looks once more before it leaves, and an unpaid one never leaves", async (t) => {
  const shop = await sandbox(t);
  const page = await openPage(t);
  const create = () => shop.api("payments", { amount: "10", return_url: `${shop.url}/health` });
  const [twice, unpaid] = [await create(), await create()];
  await shop.send(twice, "10");
  await page.clock.install();
  await page.clock.pauseAt(Date.now() + 60_000);
  await page.goto(twice.checkout_url);
  await shop.send(twice, "10");
  await page.clock.runFor(4000);
  await page.getByText("Not credited: this was already paid").waitFor();
  await page.clock.runFor(20_000);
  assert.equal(page.url(), twice.checkout_url);

  await shop.api(`payments/${unpaid.id}/cancel`, {});
  await page.goto(unpaid.checkout_url);
  await page.getByText("If you already have, contact My Shop").waitFor();
  assert.equal(await page.locator("#return").getAttribute("data-leaves"), null);
});

test("on a phone, what matters is where the payer stands", async (t) => {
  const shop = await sandbox(t);
  const page = await openPage(t, PHONE);
  const description = "A long tale. ".repeat(40);
  const payment = await shop.api("payments", { amount: "10", description });
  const address = await shop.api("addresses", { description });
  const standAtTheEnd = () => page.getByText("Paid, but forgot the memo?").scrollIntoViewIfNeeded();

  await page.goto(address.checkout_url);
  await standAtTheEnd();
  await shop.send(address, "7");
  await inSight(page, "7.00 XLM · Credited");
  const top = async (locator) => (await locator.boundingBox()).y;
  assert.ok((await top(page.getByText("Latest deposits"))) > (await top(page.locator(".memo"))));
  await shop.api(`addresses/${address.id}/close`, {});
  await inSight(page, "This address is closed");

  await page.goto(payment.checkout_url);
  await standAtTheEnd();
  await shop.send(payment, "4");
  await inSight(page, "4.00 of 10.00 XLM received");
  shop.command("horizon", "down");
  await inSight(page, "do not pay again: it will show here");
  assert.equal(await page.getByRole("main").getByText("Send the rest").count(), 0);
});

test("on a phone, the console opens a page at its top, and keeps a warning in sight", async (t) => {
  const { shop, page } = await signedIn(t, PHONE);
  for (let count = 0; count < 10; count += 1) await shop.api("payments", { amount: "10" });
  await go(page, "Payments");
  const lastRow = page.getByRole("row").nth(9);
  await lastRow.getByRole("link").click();
  await page.getByRole("heading", { name: "Details" }).waitFor();
  assert.equal(await page.evaluate(() => globalThis.scrollY), 0);

  await go(page, "Payments");
  const { x, width } = await page.getByRole("link", { name: "Cancelled" }).boundingBox();
  assert.ok(x + width <= PHONE.viewport.width);
  await lastRow.scrollIntoViewIfNeeded();
  shop.command("horizon", "down");
  await inSight(page, "Stopped: new payments are not being seen");
  shop.stop();
  await inSight(page, "Cannot reach lumenhook");
});
