// The console when things go wrong: with webhooks, with the source, with the service, and under a hasty hand.

import assert from "node:assert/strict";
import { test } from "node:test";
import { go, inDialog, openPage, press, receiver, sandbox, signIn, signedIn, until } from "./rig.mjs";

test("a mistyped endpoint needs attention until it is edited", async (t) => {
  const url = await receiver(t, (request) => (request.url === "/hook" ? 200 : 500));
  const { shop, page } = await signedIn(t);
  await go(page, "Endpoints");
  await press(page, "Add endpoint");
  await page.getByLabel("URL").fill(`${url}/hok`);
  await inDialog(page, "Add endpoint");
  await page.getByRole("dialog").getByText("in the stellargate profile").waitFor();
  await page.getByRole("dialog").getByText("whsec_").waitFor();

  await page.goBack();
  await page.getByRole("dialog").waitFor({ state: "detached" });
  await shop.send(await shop.api("payments", { amount: "1", reference_id: "order-1" }), "1");
  await page.getByText("The last attempt gave: HTTP 500").waitFor();
  await page.getByRole("link", { name: "needs attention" }).click();
  await press(page.locator(".card", { hasText: "/hok" }), "Edit");
  await page.getByRole("textbox", { name: "URL" }).fill(`${url}/hook`);
  await inDialog(page, "Save");

  await go(page, "Deliveries");
  const row = page.getByRole("row").filter({ hasText: "/hook" }).filter({ hasText: "order-1" });
  await row.getByText("delivered").waitFor();
  await press(row, "Details");
  await page
    .getByRole("dialog")
    .getByText(/HTTP 500.*\/hok$/)
    .first()
    .waitFor();
});

test("an older state is sent by hand only after a warning, and a rotation says when its secret starts", async (t) => {
  const { shop, page } = await signedIn(t);
  const payment = await shop.api("payments", { amount: "10" });
  await shop.send(payment, "4");
  await shop.send(payment, "6");
  await go(page, "Deliveries");
  await page.getByRole("row", { name: /payment.completed.*delivered/i }).waitFor();
  await press(page.getByRole("row", { name: "payment.underpaid" }), "Redeliver");
  await page.getByText("A newer state has already gone").waitFor();
  await inDialog(page, "Cancel");

  await shop.api("endpoints", { url: await receiver(t, () => 200) });
  await go(page, "Endpoints");
  await page.getByText("The operator, in the settings file").waitFor();
  await press(page, "Rotate secret");
  await page.getByLabel("The new secret starts to sign").selectOption("In 1 day");
  await inDialog(page, /^Rotate$/);
  await page.getByText("This secret starts to sign at").waitFor();
});

test("an open overview tells of a source that is down, and then of a service that is", async (t) => {
  const { shop, page } = await signedIn(t);
  shop.command("horizon", "down");
  await page.getByText("Stopped: new payments are not being seen").waitFor();
  shop.stop();
  await page.getByText("Cannot reach lumenhook. What you see is from").waitFor();
  await go(page, "Payments");
  await page.getByText("This page keeps trying").waitFor();
  await press(page, "Sign out");
  await page.getByLabel("API key").waitFor();
  assert.equal(await page.evaluate(() => sessionStorage.length), 0);
});

test("a secret that arrives after signing out is not shown", async (t) => {
  const { page } = await signedIn(t);
  await go(page, "Endpoints");
  const slowed = new Promise((resolve) => page.route("**/secret?", resolve));
  await press(page, "Show secret");
  const route = await slowed;
  await press(page, "Sign out");
  await Promise.all([page.waitForEvent("requestfinished"), route.continue()]);
  await page.getByLabel("API key").fill("still free to type");
  assert.equal(await page.getByRole("dialog").count(), 0);
});

test("a double click dismisses one transfer, which can be undone, and a grown list stays grown", async (t) => {
  const { shop, page } = await signedIn(t);
  const { account } = await shop.api("overview");
  for (let amount = 1; amount <= 53; amount += 1) await shop.send({ destination_address: account }, String(amount));
  const unmatched = async () => (await shop.api("overview")).unmatched_transfers;
  await until("the transfers", async () => (await unmatched()) === 53);
  await go(page, "Unmatched");
  await press(page, "Show more");
  const rows = page.locator("tbody tr");
  await rows.nth(52).waitFor();

  await rows.nth(51).getByRole("button", { name: "Dismiss" }).dblclick({ delay: 300 });
  await rows.nth(52).waitFor({ state: "detached" });
  assert.deepEqual([await rows.count(), await unmatched()], [52, 52]);
  assert.equal(await page.locator("tr:focus, tr:focus-within").count(), 1);
  await press(page, "Undo");
  await rows.nth(52).waitFor();
});

test("money after a cancel is offered when accepting, and the timeline says who did it", async (t) => {
  const { shop, page } = await signedIn(t);
  const payment = await shop.api("payments", { amount: "10", reference_id: "ORD-1001" });
  await shop.send(payment, "1");
  await until("the part", async () => (await shop.api(`payments/${payment.id}`)).paid_amount);
  await shop.api(`payments/${payment.id}/cancel`, {});
  await shop.send(payment, "9");
  await go(page, "Payments");
  await page.getByRole("searchbox").fill("ord-1001");
  await page.keyboard.press("Enter");
  await page.getByRole("link", { name: "10.00 XLM" }).click();
  await page.getByText("9.00 XLM was not credited, because the payment had been cancelled").waitFor();

  await press(page, "Accept");
  await page.getByText("with 1.00 XLM credited of 10.00 XLM").waitFor();
  await page.getByLabel("Also credit the 9.00 XLM").check();
  await page.getByText("with 10.00 XLM credited of 10.00 XLM").waitFor();
  await page.getByLabel("Note").fill("They rang");
  await inDialog(page, "Accept");
  await page.getByRole("listitem").filter({ hasText: "Accepted by" }).getByText("They rang").waitFor();
});

test("a review shows its money, and is refused once its payment has been cancelled", async (t) => {
  const { shop, page } = await signedIn(t);
  const [first, second] = await Promise.all(
    [1, 2].map(() => shop.api("payments", { amount: "10", customer_id: "ada" })),
  );
  const from = "GAAZI4TCR3TY5OJHCTJC2A4QSY6CJWJH5IAJTGKIN2ER7LBNVKOCCWN7";
  await shop.send(first, "10");
  await shop.send(second, "5", { from });
  await shop.send(second, "5", { from });
  await go(page, "Reviews");
  await press(page.getByRole("row", { name: "5.00 XLM" }), "Approve");
  await page.getByText("with 10.00 XLM credited of 10.00 XLM").waitFor();
  await shop.api(`payments/${second.id}/cancel`, {});
  await inDialog(page, "Approve");
  await page.getByRole("alert").getByText("Nothing was done").waitFor();
  await inDialog(page, "Cancel");
  await page.getByText("Stays unmatched").first().waitFor();
});

test("a key sees only what it may do", async (t) => {
  const shop = await sandbox(t);
  const page = await openPage(t);
  const payment = await shop.api("payments", { amount: "10" });
  const keyFor = async (role) => (await shop.api("merchants/my-shop/keys", { role, name: "the till" })).api_key;

  await signIn(page, { ...shop, key: await keyFor("read") });
  await go(page, "Endpoints");
  await page.getByText("Profile").waitFor();
  assert.equal(await page.getByRole("main").getByRole("button").count(), 0);
  await press(page, "Sign out");

  await signIn(page, { ...shop, key: await keyFor("create") });
  assert.deepEqual(await page.getByRole("navigation").getByRole("link").allInnerTexts(), [
    "Payments",
    "Links",
    "Addresses",
    "API reference",
  ]);
  await page.getByRole("button", { name: "New payment" }).waitFor();
  await page.getByRole("link", { name: "10.00 XLM" }).click();
  await page.getByText(payment.id).waitFor();
  assert.equal(await page.getByRole("button", { name: "Cancel" }).count(), 0);
});
