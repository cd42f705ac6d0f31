// Having a person told, with no programmer at hand.

import assert from "node:assert/strict";
import { test } from "node:test";
import { PHONE, go, inDialog, openPage, press, receiver, sandbox, signedIn, until } from "./rig.mjs";

const NOBODY = "No alert would reach anyone.";

test("one dialog adds a mail address, and the link in a mail leads to its payment", async (t) => {
  const { shop, page, dialog } = await signedIn(t, PHONE);
  await page.getByText(NOBODY).waitFor();
  await press(page, "Add mail or chat");
  const address = dialog.getByRole("textbox", { name: "Mail address" });
  await address.fill("owner");
  await inDialog(page, "Save and send a test");
  await dialog.getByText("Give a mail address").waitFor();
  await address.fill(" owner@Example.com ");
  await dialog.getByLabel("Each sale and deposit").check();
  await inDialog(page, "Save and send a test");
  await page.getByText("The mail server took a test message.").waitFor();
  await page.getByText(NOBODY).waitFor({ state: "detached" });

  const payment = await shop.api("payments", { amount: "10", reference_id: "order-7" });
  await shop.send(payment, "10");
  const sale =
    /✉ To owner@example.com\n {2}my-shop: A payment of 10.00 XLM for order order-7 is complete.\n.*\n {2}(.*)/;
  await until("the mail", () => sale.test(shop.output()));
  const reader = await openPage(t);
  await reader.goto(shop.output().match(sale)[1]);
  await reader.getByLabel("API key").fill(shop.key);
  await reader.keyboard.press("Enter");
  await reader.getByText(/Message.*payment.completed.*delivered/).waitFor();

  await go(page, "Endpoints");
  const card = page.locator(".card", { hasText: "owner@example.com" });
  await card.getByText("Alerts, and money that needs you; Each sale and deposit").waitFor();
  await press(card, "Pause");
  await page.getByText(NOBODY).waitFor();
});

test("a chat whose test fails is corrected in the same dialog, and its URL is never shown", async (t) => {
  const texts = [];
  const url = await receiver(t, ({ url: path }, body) => {
    if (path !== "/hooks/right-token") return 404;
    texts.push(JSON.parse(body).text);
    return 200;
  });
  const { shop, page, open, dialog } = await signedIn(t);
  await open("endpoints");
  await press(page, "Add mail or chat");
  await dialog.getByRole("textbox", { name: "chat's URL" }).fill(`${url}/hooks/wrong-token`);
  await inDialog(page, "Save and send a test");
  await dialog.getByText("its test message failed: HTTP 404").waitFor();
  await dialog.getByRole("textbox", { name: "chat's URL" }).fill(`${url}/hooks/right-token`);
  await inDialog(page, "Save and send a test");
  await page.getByText("The chat took a test message.").waitFor();

  const card = page.locator(".card", { hasText: "[secret]" });
  await press(card, "Edit");
  await dialog.getByLabel("Alerts, and money").uncheck();
  await inDialog(page, "Save and send a test");
  await dialog.getByText("Tick at least one").waitFor();
  await dialog.getByLabel("Each sale").check();
  const before = texts.length;
  await inDialog(page, "Save and send a test");
  await page.getByText(NOBODY).waitFor();
  assert.equal(texts.length, before + 1);
  assert.equal((await shop.api("endpoints")).endpoints.length, 2);
  assert.doesNotMatch(await page.content(), /-token/);
});

test("the sandbox shows an alert's mail, and its end", async (t) => {
  const shop = await sandbox(t);
  await shop.api("endpoints", { url: "mailto:owner@example.com" });
  let status = 500;
  const url = await receiver(t, () => status);
  const { id } = await shop.api("endpoints", { url, events: ["order.*"] });
  await shop.api("events", { type: "order.shipped", data: {} });
  await until("the mail", () =>
    shop.output().includes(`Webhooks to ${url} are not arriving: the last attempt gave HTTP 500.`),
  );
  status = 200;
  await shop.api("deliveries/redeliver", { endpoint_id: id });
  await until("the mail", () => shop.output().includes(`Webhooks to ${url} are no longer failing.`));
});
