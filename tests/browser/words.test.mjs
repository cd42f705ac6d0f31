// The merchant's and the payer's own words, time and files.

import assert from "node:assert/strict";
import { test } from "node:test";
import { readAmount } from "../../src/http/pages/assets/console/amounts.js";
import { downloaded, go, inDialog, inEuros, openPage, press, sandbox, signIn, signedIn, until } from "./rig.mjs";

const ordersIn = (sheet) => sheet.match(/order-\d/g)?.sort();

test("an amount is read as people type it, or refused with the reason", () => {
  const cases = [
    ["19,99", "19.99 XLM"],
    [" 1 250.5 ", "1250.5 XLM"],
    ["1.250,50 eur", "1250.50 EUR"],
    ["1,250,000", "1250000 XLM"],
    ["€5", "5.0 EUR"],
    ["0,125", "0.125 XLM"],
    ["1,250", "Do you mean 1250 or 1.2500? Enter that."],
    ["5 USD", "Enter the amount in XLM or EUR."],
    ["1,2,3", "Enter the amount in digits, such as 19.99 or 19,99."],
    ["-5", "Enter the amount in digits, such as 19.99 or 19,99."],
  ];
  const read = (typed) => {
    try {
      return Object.values(readAmount(typed, ["XLM", "EUR"])).join(" ");
    } catch (error) {
      return error.message;
    }
  };
  for (const [typed, expected] of cases) assert.equal(read(typed), expected, typed);
});

test("a day is the merchant's own, and an export has what is on the screen", async (t) => {
  const { shop, page } = await signedIn(t, { timezoneId: "Pacific/Kiritimati" });
  // Noon in UTC is two in the morning of the next day there.
  const noon = new Date(Date.now() + 86_400_000).setUTCHours(12, 0, 0, 0);
  const nextDay = new Date(noon + 86_400_000).toISOString().slice(0, 10);
  await shop.api("payments", { amount: "1", reference_id: "order-1" });
  shop.command("advance", String(Math.round((noon - Date.now()) / 1000)));
  await shop.api("payments", { amount: "2", reference_id: "order-2" });
  await shop.api("payments", { amount: "3", reference_id: "order-3" });

  await go(page, "Payments");
  await page.getByLabel("First day").fill(nextDay);
  await press(page, "Show");
  await page.getByRole("row", { name: "order-1" }).waitFor({ state: "detached" });
  const exported = () => downloaded(page, () => press(page, "Export payments"));
  assert.deepEqual(ordersIn(await exported()), ["order-2", "order-3"]);

  await page.getByRole("searchbox").fill("ORDER-3");
  await page.keyboard.press("Enter");
  await page.getByRole("row", { name: "order-2" }).waitFor({ state: "detached" });
  assert.deepEqual(ordersIn(await exported()), ["order-3"]);
});

test("a payer reads numbers and times in their own way, and copies what a wallet needs", async (t) => {
  const shop = await sandbox(t);
  const page = await openPage(t, { locale: "de-DE", timezoneId: "Europe/Berlin" });
  await page.goto((await shop.api("payments", { amount: "1.125" })).checkout_url);
  assert.equal(await page.locator("#amount").innerText(), "1,125");
  assert.equal(await page.getByRole("button", { name: /betrag/i }).getAttribute("data-copy"), "1.125");

  await page.goto((await inEuros(shop, "20")).checkout_url);
  await page.getByText(/Dieser Kurs gilt bis \d\d\.\d\d\.\d{4}, [\d:]+ MES?Z/).waitFor();
});

test("a refusal names no field, route or header", async (t) => {
  const { page, dialog } = await signedIn(t);
  await press(page, "New payment");
  const cases = [
    ["0", "EUR", "The amount must be more than zero."],
    ["5", "CHF", "There is no exchange rate for that currency"],
    ["0.00000001", "XLM", "The amount has more than seven decimals."],
  ];
  for (const [amount, unit, words] of cases) {
    await dialog.getByLabel("Amount").fill(amount);
    await dialog.getByLabel("Asset or currency").fill(unit);
    await inDialog(page, "Create payment");
    await dialog.getByRole("alert").getByText(words).waitFor();
    assert.doesNotMatch(await dialog.getByRole("alert").innerText(), /price\.|[_`]/);
  }

  await inDialog(page, "Cancel");
  await go(page, "Endpoints");
  await press(page, "Add endpoint");
  await dialog.getByRole("textbox", { name: "URL" }).fill("http://127.0.0.1:9/hook");
  await dialog.getByLabel("Events").fill("payment.foo_bar");
  await inDialog(page, "Add endpoint");
  await dialog.getByRole("alert").getByText('Unknown event "payment.foo_bar"').waitFor();
});

test("a search finds links and addresses, and signing out forgets it", async (t) => {
  const { shop, page } = await signedIn(t);
  await shop.api("links", { amount: "5", description: "Tip jar" });
  await shop.api("addresses", { customer_id: "User-7" });
  await shop.api("addresses", { customer_id: "User-8" });
  const { api_key } = await shop.api("merchants/my-shop/keys", { role: "create" });
  const search = async (place, text) => {
    await go(page, place);
    await page.getByRole("searchbox", { name: `Search ${place}` }).fill(text);
    await page.keyboard.press("Enter");
  };

  await search("Addresses", "user-7");
  await page.getByRole("row", { name: "User-8" }).waitFor({ state: "detached" });
  await page.getByRole("row", { name: "User-7" }).waitFor();
  await search("Payments", "tip jar");
  await page.getByRole("row", { name: "Tip jar" }).waitFor();
  const searched = page.url();
  await press(page, "Sign out");
  await until("the address to be forgotten", () => page.url() === `${shop.url}/console`);

  await signIn(page, { ...shop, key: api_key });
  await page.goto(searched);
  await page.getByText("No payments here").waitFor();
});

test("going back after signing out does not bring back the search", async (t) => {
  const { page, open } = await signedIn(t);
  await open("payments?q=order-1");
  await page.getByRole("searchbox").waitFor();
  await go(page, "Links");
  await page.getByRole("heading", { name: "Links" }).waitFor();
  await press(page, "Sign out");
  await page.goBack();
  await until("the plain address", () => !page.url().includes("order-1"));
  assert.equal(new URL(page.url()).hash, "");
});
