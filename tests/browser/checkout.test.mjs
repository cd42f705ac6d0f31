import assert from "node:assert/strict";
import { test } from "node:test";
import jsQR from "jsqr";
import { PNG } from "pngjs";
import { openPage, sandbox } from "./rig.mjs";

async function scan(page) {
  const screenshot = await page.getByRole("img", { name: /QR code/ }).screenshot();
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
});

test("while Horizon is down a passed deadline is only being checked", async (t) => {
  const shop = await sandbox(t);
  const page = await openPage(t);
  const payment = await shop.api("payments", { amount: "10" });
  await page.goto(payment.checkout_url);
  await page.getByRole("button", { name: "Take Horizon down" }).click();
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
