// Repairing an endpoint is one step.

import assert from "node:assert/strict";
import { test } from "node:test";
import { SELLER_ACCOUNT, go, inDialog, openPage, press, receiver, sandbox, signIn, signedIn, until } from "./rig.mjs";

async function changeEndpoint(shop, id, fields) {
  const headers = { Authorization: `Bearer ${shop.key}` };
  const response = await fetch(`${shop.url}/v1/endpoints/${id}`, {
    method: "PATCH",
    headers,
    body: JSON.stringify(fields),
  });
  assert.ok(response.ok);
}

test("saving a corrected endpoint sends what it missed in order, and keeps its headers", async (t) => {
  const received = [];
  const url = await receiver(t, ({ url: path, headers }, body) => {
    if (path !== "/hook") return 404;
    received.push([JSON.parse(body).amount, headers.authorization, headers["x-team"]].join(" "));
    return 200;
  });
  const { shop, page, dialog } = await signedIn(t);
  const headers = { Authorization: "Bearer-1" };
  const endpoint = await shop.api("endpoints", { url: `${url}/hok`, profile: "envelope", headers });
  const address = await shop.api("addresses", {});
  await shop.send(address, "1");
  await go(page, "Endpoints");
  const card = page.locator(`[data-id="${endpoint.id}"]`);
  await card.locator(".badge.bad", { hasText: "failed" }).waitFor();

  await press(card, "Pause");
  await card.getByRole("button", { name: "Resume" }).waitFor();
  await shop.send(address, "2");
  await shop.send(address, "3");
  await press(card, "Edit");
  await dialog.getByRole("textbox", { name: "URL" }).fill(`${url}/hook`);
  await dialog.getByLabel("Profile").selectOption("stellargate");
  await dialog.getByRole("textbox", { name: "Headers" }).fill("X-Team: tea");
  await inDialog(page, "Save");
  await until("the deposits", () => received.length === 3);
  assert.deepEqual(received, ["1.00 Bearer-1 tea", "2.00 Bearer-1 tea", "3.00 Bearer-1 tea"]);
  await card.locator(".badge.good").waitFor();

  await press(card, "Rotate secret");
  await inDialog(page, /^Rotate$/);
  await dialog.getByText("whsec_").waitFor();
  assert.equal((await shop.api(`endpoints/${endpoint.id}/secret`)).signs_from, null);
});

test("dismissing keeps to the search, and says how many", async (t) => {
  const args = ["--profile", "envelope", "--forward-to", await receiver(t, () => 400)];
  const { shop, page, dialog } = await signedIn(t, { args });
  await shop.send(await shop.api("payments", { amount: "1" }), "1");
  await shop.send(await shop.api("addresses", { customer_id: "User-7" }), "1");
  const failed = async () => (await shop.api("overview")).failed_deliveries;
  await until("both failures", async () => (await failed()) === 2);

  await go(page, "Deliveries");
  await page.getByRole("searchbox", { name: "Search deliveries" }).fill("user-7");
  await page.keyboard.press("Enter");
  await page.getByRole("row", { name: "payment.completed" }).waitFor({ state: "detached" });
  await page.getByRole("row", { name: "deposit.received" }).waitFor();
  await press(page, "Dismiss failed");
  await dialog.getByText("This dismisses 1 failed webhook.").waitFor();
  await inDialog(page, "Dismiss");
  await page.getByText("1 webhook dismissed").waitFor();
  assert.equal(await failed(), 1);
});

test("a merchant with only payments' own URLs is shown the secret that signs for them", async (t) => {
  const shop = await sandbox(t);
  const page = await openPage(t);
  const { api_key } = await shop.api("merchants", { id: "seller", account: SELLER_ACCOUNT });
  await signIn(page, { ...shop, key: api_key });
  await go(page, "Endpoints");
  await press(page.locator(".card", { hasText: "Payments' own URLs" }), "Show secret");
  await page.getByRole("dialog").getByText("whsec_").waitFor();
});

test("saving an endpoint keeps what a colleague has changed meanwhile", async (t) => {
  const url = await receiver(t, () => 200);
  const { shop, page, dialog } = await signedIn(t);
  const { id } = await shop.api("endpoints", { url: `${url}/old`, events: ["payment.*"] });
  await go(page, "Endpoints");
  await press(page.locator(`[data-id="${id}"]`), "Edit");
  await dialog.getByRole("textbox", { name: "Headers" }).fill("X-Team: tea");
  await changeEndpoint(shop, id, { url: `${url}/fixed`, events: null });
  await inDialog(page, "Save");
  await page.getByText("Saved.").waitFor();
  const saved = await shop.api(`endpoints/${id}`);
  assert.deepEqual([saved.url, saved.events, saved.header_names], [`${url}/fixed`, null, ["x-team"]]);
});

test("dismissing does nothing if more have failed than it said", async (t) => {
  const args = ["--profile", "envelope", "--forward-to", await receiver(t, () => 400)];
  const { shop, page, dialog } = await signedIn(t, { args });
  const failed = async () => (await shop.api("overview")).failed_deliveries;
  const failUpTo = async (count) => {
    await shop.send(await shop.api("payments", { amount: "1" }), "1");
    await until("the failure", async () => (await failed()) === count);
  };
  await failUpTo(1);
  await go(page, "Deliveries");
  await press(page, "Dismiss failed");
  await dialog.getByText("This dismisses 1 failed webhook.").waitFor();
  await failUpTo(2);
  await inDialog(page, "Dismiss");
  await dialog.getByText("This dismisses 2 failed webhooks.").waitFor();
  assert.equal(await failed(), 2);
});

test("rotating does nothing if the profile has changed meanwhile", async (t) => {
  const { shop, page, dialog } = await signedIn(t);
  const { id } = await shop.api("endpoints", { url: await receiver(t, () => 200), profile: "standard" });
  const before = await shop.api(`endpoints/${id}/secret`);
  await go(page, "Endpoints");
  await press(page.locator(`[data-id="${id}"]`), "Rotate secret");
  await changeEndpoint(shop, id, { profile: "stellargate" });
  await inDialog(page, /^Rotate$/);
  await dialog.getByText("its profile has changed").waitFor();
  assert.equal((await shop.api(`endpoints/${id}/secret`)).secret, before.secret);
});
