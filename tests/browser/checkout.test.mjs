import assert from "node:assert/strict";
import { test } from "node:test";
import jsQR from "jsqr";
import { PNG } from "pngjs";
import { openPage, sandbox } from "./rig.mjs";

async function scan(page, name = "QR code") {
  const code = page.getByRole("img", { name });
  // Clear of the sandbox's bar.
  await code.evaluate((element) => element.scrollIntoView({ block: "center" }));
  const screenshot = await code.screenshot();
  const { data, width, height } = PNG.sync.read(screenshot);
  return jsQR(new Uint8ClampedArray(data), width, height)?.data;
}

test("a payment in two parts shows live, and ends at the shop", async (t) => {
  const shop = await sandbox(t);
  const page = await openPage(t, { deviceScaleFactor: 2, permissions: ["clipboard-read", "clipboard-write"] });
  const payment = await shop.api("payments", {
    amount: "10",
    asset: "USDC",
    description: "<script>alert(1)</script>",
    return_url: `${shop.url}/health`,
  });
  await page.goto(payment.checkout_url);
  await page.getByText("<script>alert(1)</script>").waitFor();
  await page.getByText(/\d\d:\d\d left/).waitFor();
  assert.equal(await scan(page), payment.payment_uri);

  await page.getByRole("button", { name: /Copy memo/ }).focus();
  await page.keyboard.press("Enter");
  await page.getByText("Copied").waitFor();
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), payment.memo);

  await page.getByRole("button", { name: "Pay short" }).click();
  await page.getByRole("heading", { name: "Still to pay 5.00 USDC" }).waitFor();
  const underpaid = await shop.api(`payments/${payment.id}`);
  assert.equal(await scan(page), underpaid.payment_uri);
  await page.getByRole("button", { name: "Pay exactly" }).click();
  await page.getByRole("heading", { name: "Paid" }).waitFor();
  await page.waitForURL(`${shop.url}/health`);
  await page.goBack();
  await page.getByRole("heading", { name: "Paid" }).waitFor();
  assert.match(await page.evaluate(() => globalThis.history.state), /^returned/);
});

test("while Horizon is down a passed deadline is only being checked", async (t) => {
  const shop = await sandbox(t);
  const page = await openPage(t);
  const payment = await shop.api("payments", { amount: "10" });
  await page.goto(payment.checkout_url);
  await page.getByRole("button", { name: "Take Horizon down" }).click();
  await page.getByText("Horizon is down.").waitFor();
  await page.reload();
  await page.getByText("Horizon is down.").waitFor();
  await page.getByRole("button", { name: "Pay late" }).click();
  await page.getByRole("heading", { name: "Checking" }).waitFor();
  shop.command("horizon", "up");
  await page.getByRole("heading", { name: "Expired" }).waitFor();
});

test("it works on a phone without JavaScript", async (t) => {
  const shop = await sandbox(t);
  const page = await openPage(t, { javaScriptEnabled: false, viewport: { width: 360, height: 740 } });
  const payment = await shop.api("payments", { amount: "922337203685.4775807" });
  await page.goto(payment.checkout_url);
  assert.equal(await page.getByRole("link", { name: "Open in wallet" }).getAttribute("href"), payment.payment_uri);
  assert.equal(PNG.sync.read(await page.screenshot({ fullPage: true })).width, 360);
  shop.command("pay", payment.id);
  await page.getByRole("heading", { name: "Paid" }).waitFor();
});

test("without JavaScript, a link leads to a checkout where the payer chooses the asset", async (t) => {
  const shop = await sandbox(t);
  const page = await openPage(t, { javaScriptEnabled: false, deviceScaleFactor: 2 });
  const link = await shop.api("links", { currency: "EUR", min_amount: "5" });
  await page.goto(link.url);
  await page.getByLabel("Amount in EUR").fill("2");
  await page.keyboard.press("Enter");
  await page.getByRole("alert").getByText("at least 5.00").waitFor();
  await page.getByLabel("Amount in EUR").fill("20,00");
  await page.keyboard.press("Enter");

  await page.getByRole("link", { name: "25.00 USDC" }).click();
  await page.getByText("1 USDC = 0.8 EUR").waitFor();
  const { payments } = await shop.api("payments");
  assert.equal(await scan(page, "Payment request"), payments[0].options[1].payment_uri);
  assert.equal(await scan(page, "Address only"), payments[0].destination_address);
});

test("a deposit shows live, and both of the address's codes can be scanned", async (t) => {
  const shop = await sandbox(t);
  const page = await openPage(t, { deviceScaleFactor: 2 });
  const address = await shop.api("addresses", { customer_id: "user-7" });
  await page.goto(address.checkout_url);
  await page.getByRole("link", { name: "USDC" }).click();
  await page.getByRole("heading", { name: "Deposit USDC" }).waitFor();
  assert.equal(await scan(page), address.muxed_address);
  await page.getByLabel("Amount in USDC").fill("1,250.5");
  await page.keyboard.press("Enter");
  await page.getByText("Change the amount").waitFor();
  assert.match(await scan(page), new RegExp(`amount=1250.50&asset_code=USDC.*memo=${address.memo}`));

  await page.getByRole("button", { name: "Deposit 10" }).click();
  await page.getByRole("listitem").getByText("10.00 USDC").waitFor();
  await page.getByRole("heading", { name: "Deposit USDC" }).waitFor();
});

test("on a phone the amount stays in view, the memo is exact, and the densest code can be scanned", async (t) => {
  const shop = await sandbox(t);
  const page = await openPage(t, { deviceScaleFactor: 3, viewport: { width: 360, height: 640 }, colorScheme: "dark" });
  const spaced = await shop.api("payments", {
    amount: "10",
    memo: "Order  77  A",
    description: "A long tale. ".repeat(73),
  });
  await page.goto(spaced.checkout_url);
  assert.equal(await page.locator(".memo code").innerText(), "Order  77  A");
  assert.ok((await page.locator("#amount").boundingBox()).y < 200);

  const densest = await shop.api("payments", { amount: "922337203685.4775807", asset: "USDC", memo: "é".repeat(14) });
  await page.goto(densest.checkout_url);
  assert.equal(await scan(page), densest.payment_uri);
});

test("an excess is named, and its payer is not sent away", async (t) => {
  const shop = await sandbox(t);
  const page = await openPage(t, { locale: "de-AT" });
  const payment = await shop.api("payments", { amount: "10", return_url: `${shop.url}/health` });
  await page.goto(payment.checkout_url);
  await page.getByText(/noch \d/).waitFor();
  await shop.send(payment, "100");
  await page.getByText("90,00 XLM mehr als verlangt").waitFor();
  assert.equal(await page.getByRole("link", { name: "Zurück zu My Shop" }).getAttribute("data-leaves"), null);
});

test("a device that wakes past the deadline, with the service out of reach, offers no way to pay", async (t) => {
  const shop = await sandbox(t);
  const page = await openPage(t);
  const payment = await shop.api("payments", { amount: "10", ttl_secs: 600 });
  await page.clock.install();
  await page.goto(payment.checkout_url);
  await page.getByText(/\d:\d\d left/).waitFor();
  shop.stop();
  await page.getByText("cannot reach the payment service").waitFor();
  assert.ok(await page.getByRole("link", { name: "Open in wallet" }).isVisible());

  await page.clock.setSystemTime(Date.now() + 601_000);
  await page.getByText("The time is up").waitFor();
  assert.equal(await page.getByRole("img", { name: /QR code/ }).count(), 0);
  assert.equal(await page.getByRole("link", { name: "Open in wallet" }).count(), 0);
});

test("a payer picks the code that their wallet reads, and it stays picked", async (t) => {
  const shop = await sandbox(t);
  const page = await openPage(t);
  const payment = await shop.api("payments", { amount: "10" });
  await page.goto(payment.checkout_url);
  await page.getByText("Address only").click();
  assert.equal(await scan(page), payment.destination_address);
  await page.getByText(`Enter the memo ${payment.memo} yourself`).waitFor();
  await page.getByText("Address with memo").click();
  await shop.send(payment, "4");
  await page.getByText("Still to pay").waitFor();
  assert.equal(await scan(page), payment.muxed_address);

  const hash = "ab".repeat(32);
  await page.goto((await shop.api("payments", { amount: "10", memo: hash, memo_type: "hash" })).checkout_url);
  await page.getByText("For Albedo").click();
  assert.equal(new URL(await scan(page)).searchParams.get("memo"), hash);
});

test("the longest receipt prints on one sheet", async (t) => {
  const shop = await sandbox(t);
  const page = await openPage(t, { locale: "de" });
  const terms = { price: { amount: "2000000", currency: "EUR" }, reference_id: "9".repeat(255) };
  const payment = await shop.api("payments", { ...terms, description: "Green tea\n".repeat(100) });
  await shop.send(payment, payment.amount);
  for (let count = 0; count < 22; count += 1) {
    await shop.send(payment, "1234.5678901", { asset: count % 2 ? "USDC" : "XLM" });
    await shop.api(`payments/${payment.id}/refunds`, { claim: true, amount: "1234.5678901" });
  }
  await page.goto(payment.checkout_url);
  await page.getByRole("link", { name: "Quittung" }).click();
  await page.getByRole("button", { name: "Drucken" }).waitFor();
  for (const format of ["A4", "Letter"]) {
    const document = await page.pdf({ format });
    assert.equal(document.toString("latin1").match(/\/Type \/Page\b/g).length, 1, format);
  }
});
