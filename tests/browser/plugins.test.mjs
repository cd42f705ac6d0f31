// Connecting a shop's plugin, by its set-up button and in the console.

import assert from "node:assert/strict";
import { test } from "node:test";
import { PHONE, go, inDialog, openPage, press, receiver, sandbox, signedIn, until } from "./rig.mjs";

const asPlugin = (shop, key, path, body) =>
  fetch(`${shop.url}/api/v1/${path}`, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `token ${key}` },
    body: JSON.stringify(body),
  });

test("the owner approves a plugin, and its shop gets a key that sells", async (t) => {
  const shop = await sandbox(t);
  const posts = [];
  const site = await receiver(t, (request, body) => {
    if (request.method === "POST") posts.push({ url: request.url, body });
    return 200;
  });
  const query = new URLSearchParams({
    applicationName: "<b>Mugs</b>",
    permissions: "btcpay.store.cancreateinvoice",
    redirect: `${site}/?callback`,
  });
  const page = await openPage(t, PHONE);
  await page.goto(`${shop.url}/api-keys/authorize?${query}`);
  await page.getByText(new URL(site).host, { exact: true }).waitFor();
  assert.ok(await page.evaluate("document.documentElement.scrollWidth <= innerWidth"));

  await page.getByLabel("Your API key").fill("a guess");
  await press(page, "Approve");
  await page.getByRole("alert").getByText("not a valid API key").waitFor();
  await page.getByLabel("Your API key").fill(shop.key);
  await press(page, "Approve");
  await page.waitForURL(`${site}/?callback`);

  const form = new URLSearchParams(posts[0].body);
  assert.deepEqual([...form.keys()], ["apiKey", "permissions[]"]);
  assert.equal(form.get("permissions[]"), "btcpay.store.cancreateinvoice:my-shop");
  const order = { amount: "20.00", currency: "EUR", checkout: { redirectURL: `${site}/thanks` } };
  const invoice = await (await asPlugin(shop, form.get("apiKey"), "stores/my-shop/invoices", order)).json();
  await page.goto(`${shop.url}/i/${invoice.id}`);
  shop.command("pay", invoice.id);
  await page.waitForURL(`${site}/thanks`);
});

test("the console makes a plugin's key, shows its shop, and revokes the key", async (t) => {
  const { shop, page, dialog } = await signedIn(t);
  await go(page, "Shop plugin");
  await page.getByText("only in EUR or USD").waitFor();
  await press(page, "New key");
  await dialog.getByLabel("Which shop is it for?").fill("<i>Mugs</i>");
  await inDialog(page, "Make key");
  await dialog.getByText("shown this once").waitFor();
  const [url, store, key] = await dialog.locator("code").allInnerTexts();
  assert.deepEqual([url, store], [shop.url, "my-shop"]);
  await inDialog(page, "Close");

  const site = await receiver(t, () => 200);
  await asPlugin(shop, key, `stores/${store}/webhooks`, { url: `${site}/wc-api` });
  await page.getByRole("row", { name: /wc-api/ }).waitFor();

  const asShop = await openPage(t);
  await asShop.goto(`${shop.url}/console`);
  await asShop.getByLabel("API key").fill(key);
  await asShop.keyboard.press("Enter");
  await asShop.getByRole("alert").getByText("this key is for a shop's plugin").waitFor();

  await press(page.getByRole("row", { name: "<i>Mugs</i>" }), "Revoke");
  await inDialog(page, "Revoke");
  await page.getByText("No shop has a key yet.").waitFor();
  await until("a refusal", async () => (await asPlugin(shop, key, "stores")).status === 401);
});
