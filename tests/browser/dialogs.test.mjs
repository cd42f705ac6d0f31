// Dialogs show what will happen, and do that or nothing.

import assert from "node:assert/strict";
import { test } from "node:test";
import { OTHER_ACCOUNT, PHONE, go, inDialog, inEuros, press, refund, signedIn, until } from "./rig.mjs";

/** Gives an order of 20 euros, whose customer is bound to another account than `OTHER_ACCOUNT`. */
async function orderOfBoundCustomer(shop) {
  await shop.send(await shop.api("payments", { amount: "1", customer_id: "ada" }), "1");
  return inEuros(shop, "20", { customer_id: "ada" });
}

test("a refund is typed in either unit, and shows the other", async (t) => {
  const { shop, page, open, dialog } = await signedIn(t);
  const payment = await inEuros(shop, "20");
  await shop.send(payment, "80");
  await open(`payments/${payment.id}`);
  await press(page, "Refund");
  await dialog.getByLabel("Amount in XLM").fill("5");
  await dialog.getByText("A refund of 5.00 XLM, worth 1.25 EUR").waitFor();
  await dialog.getByLabel("Amount in EUR").fill("25");
  await dialog.getByText("Only 80.00 XLM is left to refund").waitFor();
  await dialog.getByLabel("Amount in EUR").fill("5,00 EUR");
  await dialog.getByText("A refund of 20.00 XLM, worth 5.00 EUR").waitFor();
  assert.equal(await dialog.getByLabel("Amount in XLM").inputValue(), "20.00");

  await dialog.getByLabel("Where to").selectOption("address");
  await dialog.getByLabel("Destination address").fill(OTHER_ACCOUNT.toLowerCase());
  await inDialog(page, "Create refund");
  await dialog.getByRole("link", { name: "Open in wallet" }).waitFor();
  const { payouts } = await shop.api("payouts");
  assert.deepEqual(
    payouts.map(({ amount, destination }) => [amount, destination]),
    [["20.00", OTHER_ACCOUNT]],
  );
});

test("approving a review of two assets says which one is credited", async (t) => {
  const { shop, page, dialog } = await signedIn(t);
  const payment = await orderOfBoundCustomer(shop);
  await shop.send(payment, "25", { from: OTHER_ACCOUNT, asset: "USDC" });
  await shop.send(payment, "80", { from: OTHER_ACCOUNT });
  await go(page, "Reviews");
  await press(page, "Approve");
  await dialog.getByText("25.00 USDC is credited").waitFor();
  await dialog.getByText("80.00 XLM is not credited, because it is in another asset").waitFor();
});

test("revoking after a colleague has approved does nothing, and says why", async (t) => {
  const { shop, page, dialog } = await signedIn(t);
  await shop.send(await orderOfBoundCustomer(shop), "80", { from: OTHER_ACCOUNT });
  await go(page, "Reviews");
  await press(page, "Revoke");
  await dialog.getByText("80.00 XLM is not credited").waitFor();
  await shop.api("customers/ada/binding/approve", {});
  await dialog.getByLabel("Note").fill("Not theirs");
  await inDialog(page, "Revoke");
  await dialog.getByRole("alert").getByText("Nothing was done").waitFor();
  await dialog.getByText("Someone has approved this review meanwhile").waitFor();
  await inDialog(page, "Revoke");
  await dialog.getByLabel("I have read what will happen now").check();
  assert.equal((await shop.api("customers/ada/binding")).status, "active");
  await inDialog(page, "Revoke");
  await until("the revocation", async () => (await shop.api("customers/ada/binding")).status === "revoked");
});

test("assigning shows what is due in the transfer's asset, and what would be over", async (t) => {
  const { shop, page, dialog } = await signedIn(t);
  const payment = await inEuros(shop, "20", { reference_id: "order-5" });
  await shop.send(payment, "80", { asset: "USDC", memo: undefined });
  await go(page, "Unmatched");
  await press(page, "Assign");
  await press(dialog, "Find");
  await dialog.getByText("No unpaid payment or address matches").waitFor();
  await dialog.getByRole("searchbox").fill("order-5");
  await press(dialog, "Find");
  await inDialog(page, "25.00 USDC due for 20.00 EUR");
  await dialog.getByText("You then hold 55.00 USDC too much").waitFor();
});

test("marking a refund as sent offers its own amount, and another needs saying twice", async (t) => {
  const { shop, page, dialog } = await signedIn(t);
  const payment = await shop.api("payments", { amount: "10" });
  await shop.send(payment, "10");
  const { id } = await refund(shop, payment, "2");
  for (const amount of ["2", "500"]) {
    const sent = { from: payment.destination_address, to: OTHER_ACCOUNT, amount, memo: "typed by hand" };
    await shop.api("../sandbox/transfers", sent);
  }
  await go(page, "Refunds");
  await press(page, "Mark sent");
  await dialog.getByText("with 2.00 XLM sent").waitFor();

  const { transfers } = await shop.api("transfers?amount=500");
  await dialog.getByRole("combobox").selectOption(transfers[0].id);
  await dialog.getByText("with 500.00 XLM sent").waitFor();
  await inDialog(page, "Mark as sent");
  await dialog.getByRole("alert").getByText("Tick the box").waitFor();
  assert.equal((await shop.api(`payouts/${id}`)).status, "pending");
  await dialog.getByLabel("Yes, I sent another amount").check();
  await inDialog(page, "Mark as sent");
  await until("the payout", async () => (await shop.api(`payouts/${id}`)).sent_amount === "500.00");
});

test("accepting a part says that the invoice closes, and a full refund says what the pages will", async (t) => {
  const { shop, page, open, dialog } = await signedIn(t);
  const link = await shop.api("links", { amount: "100", single_use: true });
  await fetch(link.url, { method: "POST" });
  const { payments } = await shop.api("payments");
  await shop.send(payments[0], "60");
  await open(`payments/${payments[0].id}`);
  await press(page, "Accept");
  await dialog.getByText("its link closes for good").waitFor();
  await inDialog(page, "Accept");
  await press(page, "Refund");
  await dialog.getByText("is then being refunded").waitFor();
});

test("on a phone, a dialog's outcome and its refusal are on the screen", async (t) => {
  const { shop, page, open, dialog } = await signedIn(t, PHONE);
  const isOnScreen = async (locator) => {
    await locator.waitFor();
    const { y, height } = await locator.boundingBox();
    return y >= 0 && y + height <= PHONE.viewport.height;
  };
  const payment = await inEuros(shop, "20");
  await shop.send(payment, "80");
  await open(`payments/${payment.id}`);
  await press(page, "Refund");
  await dialog.getByLabel("Where to").selectOption("address");
  await dialog.getByLabel("Amount in EUR").fill("5");
  assert.ok(await isOnScreen(dialog.getByText("A refund of 20.00 XLM")));
  await dialog.getByLabel("Destination address").fill("GNOPE");
  await page.keyboard.press("Enter");
  assert.ok(await isOnScreen(dialog.getByRole("alert")));
});

test("marking a refund as sent warns of a transfer that is older than it", async (t) => {
  const { shop, page, dialog } = await signedIn(t);
  const payment = await shop.api("payments", { amount: "10" });
  await shop.send(payment, "10");
  await shop.api("../sandbox/transfers", { from: payment.destination_address, to: OTHER_ACCOUNT, amount: "2" });
  shop.command("advance", "1800");
  await refund(shop, payment, "2");
  await go(page, "Refunds");
  await press(page, "Mark sent");
  await dialog.getByText("That transfer left before this refund was made").waitFor();
});

test("approving says that an order is then paid twice, and cancelling names the money that is not credited", async (t) => {
  const { shop, page, open, dialog } = await signedIn(t);
  const order = { amount: "10", reference_id: "order-1", customer_id: "ada" };
  await shop.send(await shop.api("payments", order), "10");
  const again = await shop.api("payments", order);
  await shop.send(again, "12", { from: OTHER_ACCOUNT });
  await go(page, "Reviews");
  await press(page, "Approve");
  await dialog.getByText("Another payment has already completed that order").waitFor();

  const { transfers } = await shop.api(`transfers?payment_id=${again.id}`);
  await shop.api(`transfers/${transfers[0].id}/refunds`, { destination: OTHER_ACCOUNT, amount: "1" });
  await inDialog(page, "Approve");
  await dialog.getByText("No money is credited").waitFor();
  await open(`payments/${again.id}`);
  await press(page.locator("main > header"), "Cancel");
  await dialog.getByText("It has 11.00 XLM that is not credited").waitFor();
});
