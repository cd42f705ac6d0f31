// Paying with a browser wallet, and all that can go wrong with it.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { TransactionBuilder } from "@stellar/stellar-sdk";
import { build } from "esbuild";
import { PHONE, openPage, press, sandbox, signedIn, until } from "./rig.mjs";
import { SANDBOX_NETWORK, installWallets } from "./stand-ins.mjs";

const decoded = (xdr) => TransactionBuilder.fromXDR(xdr, SANDBOX_NETWORK);
const isPaid = (page) => page.getByRole("heading", { name: "Paid" }).waitFor();
const says = (page, words) => page.getByText(words).first().waitFor();
const invitations = (page) => page.locator(":is(#wallet, .qr, [data-copy], .wallets button):visible").count();

/** Fills as the page makes them. */
function requestsTo(page, step) {
  const requests = [];
  page.on("request", (request) => new URL(request.url()).pathname.endsWith(step) && requests.push(request));
  return requests;
}

async function atCheckout(t, fields = { amount: "10" }, browser = PHONE) {
  const shop = await sandbox(t);
  const page = await openPage(t, browser);
  const wallets = await installWallets(page);
  const payment = await shop.api("payments", fields);
  await page.goto(payment.checkout_url);
  return { shop, page, wallets, payment };
}

async function payWith(page, name) {
  await press(page, `Pay with ${name}`);
  if (name === "Albedo") await press(page, "Approve in Albedo");
}

/** What the makers' client gets from the stand-in: a signed envelope, or null for an error. */
async function makersClient(page, url) {
  const { outputFiles } = await build({
    entryPoints: [join(import.meta.dirname, "makers.mjs")],
    bundle: true,
    write: false,
  });
  const blank = await page.context().newPage();
  await blank.route(`${url}/makers`, (route) => route.fulfill({ contentType: "text/html", body: "<p>A shop" }));
  await blank.goto(`${url}/makers`);
  await blank.addScriptTag({ content: outputFiles[0].text });
  const sign = ([name, xdr, network]) => globalThis.makers[name](xdr, network).catch(() => null);
  return (name, xdr) => blank.evaluate(sign, [name, xdr, SANDBOX_NETWORK]);
}

for (const name of ["Freighter", "LOBSTR", "xBull", "Albedo"]) {
  test(`${name} is asked just as its makers' client asks it, and one approval pays`, async (t) => {
    const { shop, page, wallets, payment } = await atCheckout(t, { amount: "12.5", asset: "USDC", ttl_secs: 200 });
    wallets.refuses = true;
    await payWith(page, name);
    await says(page, `refused in ${name}`);
    const [ours] = wallets.asked;

    const signAsMakers = await makersClient(page, shop.url);
    assert.equal(await signAsMakers(name, ours.xdr), null);
    wallets.refuses = false;
    const signed = decoded(await signAsMakers(name, ours.xdr));
    assert.deepEqual(wallets.asked.at(-1), ours);
    assert.ok(wallets.keys.verify(signed.hash(), signed.signatures[0].signature()));

    const [{ type, destination, asset, amount }, ...others] = signed.operations;
    assert.deepEqual(
      [signed.source, signed.sequence, String(signed.memo.value), type, destination, String(asset), amount, others],
      [
        wallets.account,
        "1",
        payment.memo,
        "payment",
        payment.destination_address,
        `USDC:${payment.asset_issuer}`,
        "12.5000000",
        [],
      ],
    );
    assert.equal(Number(signed.timeBounds.maxTime), Math.floor(Date.parse(payment.expires_at) / 1000));

    await page.bringToFront();
    await payWith(page, name);
    await isPaid(page);
    const { tx_hash } = await shop.api(`payments/${payment.id}`);
    assert.equal(tx_hash, signed.hash().toString("hex"));
  });
}

test("only the wallets that are installed are offered, and Albedo always", async (t) => {
  const shop = await sandbox(t);
  const page = await openPage(t);
  await installWallets(page, ["LOBSTR"]);
  await page.goto((await shop.api("payments", { amount: "10" })).checkout_url);
  await page.getByRole("button", { name: "Pay with LOBSTR" }).waitFor();
  const offered = await page.getByRole("button", { name: /^Pay with [A-Zx]/ }).allTextContents();
  assert.deepEqual(offered, ["Pay with Sandbox wallet", "Pay with LOBSTR", "Pay with Albedo"]);
});

test("each failure is told in the payer's language, and leaves them able to try again", async (t) => {
  const { shop, page, wallets } = await atCheckout(t, { amount: "10" }, { ...PHONE, locale: "es" });
  const { accounts } = await shop.api("../sandbox/wallet");
  const own = wallets.account;
  const failsWith = async (words) => {
    await press(page, "Pagar con Freighter");
    await page.getByRole("alert").getByText(words).waitFor();
  };

  wallets.network = "Test SDF Network ; September 2015";
  await failsWith("está en otra red");
  wallets.network = SANDBOX_NETWORK;
  wallets.account = accounts[3].account;
  await failsWith("no existe en Sandbox");
  wallets.account = accounts[2].account;
  await failsWith("como reserva");
  wallets.account = own;

  wallets.beforeSigning = () => shop.api("../sandbox/transfers", { from: own, to: accounts[0].account, amount: "1" });
  await failsWith("envió otra transacción");
  wallets.beforeSigning = () => {};
  const surge = (route) => route.fulfill({ status: 400, json: { code: "fee_too_low", error: "" } });
  await page.route("**/submit", surge, { times: 1 });
  await failsWith("acaban de subir");

  await press(page, "Pagar con Freighter");
  await page.getByRole("heading", { name: "Pagado" }).waitFor();
});

test("while the outcome is unknown, no tab and no reload invites a second payment", async (t) => {
  const { shop, page, wallets, payment } = await atCheckout(t);
  const otherTab = await page.context().newPage();
  await otherTab.goto(payment.checkout_url);
  wallets.beforeSigning = () => shop.api("../sandbox/horizon/down", {});
  await payWith(page, "xBull");
  await says(page, "We cannot tell yet");
  await says(otherTab, "We cannot tell yet");
  await page.reload();
  await says(page, "We cannot tell yet");
  assert.deepEqual([await invitations(page), await invitations(otherTab)], [0, 0]);

  // This refusal would end a first submission, but says nothing of the one before it.
  const surge = (route) => route.fulfill({ status: 400, json: { code: "fee_too_low", error: "" } });
  await otherTab.close();
  await page.route("**/submit", surge, { times: 1 });
  await page.waitForResponse("**/submit");
  await shop.api("../sandbox/horizon/up", {});
  assert.equal(await invitations(page), 0);
  await isPaid(page);
  assert.equal(wallets.asked.length, 1);
});

test("a signature that comes after the payer has cancelled is not sent", async (t) => {
  const { page, wallets } = await atCheckout(t);
  const submissions = requestsTo(page, "/submit");
  let approve;
  wallets.beforeSigning = () => new Promise((resolve) => (approve = resolve));
  await payWith(page, "Freighter");
  await until("the wallet to be asked", () => approve);
  await page.getByRole("button", { name: "Cancel" }).dispatchEvent("click", { detail: 2 });
  await press(page, "Cancel");
  approve();
  await says(page, "Your approval in Freighter came after");

  wallets.beforeSigning = () => {};
  await payWith(page, "xBull");
  await isPaid(page);
  assert.equal(submissions.length, 1);
});

test("an approval that comes after the payment has closed is not sent, and the page says so", async (t) => {
  const { shop, page, wallets, payment } = await atCheckout(t);
  wallets.beforeSigning = async () => {
    await shop.api(`payments/${payment.id}/cancel`, {});
    await page.getByRole("heading", { name: "Cancelled" }).waitFor();
  };
  await payWith(page, "xBull");
  await says(page, "so nothing was sent");
  assert.deepEqual((await shop.api("transfers")).transfers, []);
});

test("going back to a link invites no second payment while the first may succeed", async (t) => {
  const shop = await sandbox(t);
  const page = await openPage(t, PHONE);
  const wallets = await installWallets(page);
  const link = await shop.api("links", { amount: "10" });
  const followLink = async () => {
    await page.goto(link.url);
    await press(page, "Continue to payment");
  };
  await followLink();
  wallets.beforeSigning = () => shop.api("../sandbox/horizon/down", {});
  await payWith(page, "xBull");
  await says(page, "We cannot tell yet");
  await page.getByRole("timer").waitFor();

  await followLink();
  await says(page, "You have just sent a payment through this link");
  assert.equal(await invitations(page), 0);
  await shop.api("../sandbox/horizon/up", {});
  await page.getByRole("link", { name: "See that payment" }).click();
  await isPaid(page);
  await followLink();
  await page.getByRole("button", { name: "Pay with xBull" }).waitFor();
});

test("an asset that the checkout takes is not converted, and offers go when what is due changes", async (t) => {
  const options = [
    { asset: "USDC", amount: "10" },
    { asset: "XLM", amount: "30" },
  ];
  const { shop, page, wallets, payment } = await atCheckout(t, { options });
  wallets.account = (await shop.api("../sandbox/wallet")).accounts[1].account;
  await payWith(page, "LOBSTR");
  await page.getByRole("link", { name: "Pay in XLM" }).waitFor();
  assert.equal(await page.getByText("Pay about").count(), 0);

  await shop.send(payment, "4");
  await says(page, "Still to pay");
  assert.equal(await page.getByText("another asset that you hold").count(), 0);
});

test("a payer who holds only lumens sees the cost in them, and pays dollars by a path", async (t) => {
  const { shop, page, wallets } = await atCheckout(t, { amount: "10", asset: "USDC" });
  wallets.account = (await shop.api("../sandbox/wallet")).accounts[1].account;
  await payWith(page, "LOBSTR");
  await says(page, "no trustline for this USDC");
  await press(page, "Pay about 32.00 XLM At most 32.32 XLM");
  await isPaid(page);
  const { type, sendAsset, sendMax, destAmount } = decoded(wallets.asked[0].xdr).operations[0];
  assert.deepEqual(
    [type, String(sendAsset), sendMax, destAmount],
    ["pathPaymentStrictReceive", "native", "32.3200000", "10.0000000"],
  );
});

test("a depositor types an amount, which the link has too, and pays with the sandbox's wallet", async (t) => {
  const shop = await sandbox(t);
  const page = await openPage(t, { ...PHONE, locale: "de" });
  await page.goto((await shop.api("addresses", {})).checkout_url);
  const enter = async (amount) => {
    await page.getByLabel("Betrag in XLM").fill(amount);
    await page.keyboard.press("Enter");
  };
  await enter("0,001");
  await says(page, "0,01 XLM");
  await enter("7,5");
  assert.match(await page.locator("#wallet").getAttribute("href"), /&amount=7\.50&/);

  await press(page, "Mit Sandbox wallet bezahlen");
  await press(page, "Has plenty of everything");
  await press(page, "Approve");
  await says(page, "Ihre Einzahlung wurde gesendet");
  await page.locator("#history").getByText("7,50 XLM").waitFor();
});

test("a refund is claimed through its link, and signed in the console by the merchant's account", async (t) => {
  const { shop, page, open, dialog } = await signedIn(t, PHONE);
  const wallets = await installWallets(page);
  const payment = await shop.api("payments", { amount: "10" });
  await shop.send(payment, "14");
  await open(`payments/${payment.id}`);
  await page.reload();
  await press(page, "Refund");
  await says(dialog, "waits for its recipient to claim it");
  await press(dialog, "Create refund");

  const payer = await page.context().newPage();
  await payer.goto(await dialog.getByText(/\/claim\//).textContent());
  await payer.getByLabel("Your Stellar address").fill((await shop.api("../sandbox/wallet")).accounts[4].account);
  await press(payer, "Send it to this address");
  await says(payer, "That account needs a memo");
  await payer.getByLabel("Memo, if").fill("4711");
  await payer.getByLabel("Memo type").selectOption("id");
  await press(payer, "Send it to this address");
  await says(payer, "Waiting for My Shop");

  await page.bringToFront();
  await press(dialog, "Sign with Freighter");
  await says(dialog, `Switch it to ${payment.destination_address.slice(0, 4)}`);
  wallets.account = payment.destination_address;
  await press(dialog, "Sign with Freighter");
  await says(dialog, "has left your account");
  const { memo, operations } = decoded(wallets.asked[0].xdr);
  assert.deepEqual([memo.type, memo.value, operations[0].amount], ["id", "4711", "4.0000000"]);
  await says(payer, "My Shop has sent 4.00 XLM.");
});

test("an envelope is copied for several signers, and comes back signed", async (t) => {
  const { shop, page, open, dialog } = await signedIn(t, PHONE);
  const { accounts } = await shop.api("../sandbox/wallet");
  await shop.api("payouts", { destination: accounts[0].account, amount: "3" });
  await open("refunds");
  await press(page, "Send");
  await dialog.getByText("Several signers?").click();
  const transaction = await dialog.locator("details code").textContent();

  await dialog.getByLabel("Signed envelope").fill(transaction);
  await press(dialog, "Submit");
  await says(dialog, "is not signed");
  const writings = requestsTo(page, "/transaction");
  await dialog.getByText("Several signers?").click();
  await dialog.getByText("Several signers?").click();
  const signed = await shop.api("../sandbox/wallet/sign", { transaction });
  await dialog.getByLabel("Signed envelope").fill(` ${signed.transaction.replace(/.{64}/g, "$&\n")}`);
  await press(dialog, "Submit");
  await says(dialog, "has left your account");
  assert.deepEqual(writings, []);
});

test("closing the dialog drops an approval that comes afterwards", async (t) => {
  const { shop, page, open, dialog } = await signedIn(t, PHONE);
  const wallets = await installWallets(page);
  const { accounts } = await shop.api("../sandbox/wallet");
  wallets.account = (await shop.api("payouts", { destination: accounts[0].account, amount: "3" })).account;
  const submissions = requestsTo(page, "/submit");
  let approve;
  wallets.beforeSigning = () => new Promise((resolve) => (approve = resolve));
  await open("refunds");
  await page.reload();
  await press(page, "Send");
  await press(dialog, "Sign with Freighter");
  await until("the wallet to be asked", () => approve);
  await press(dialog, "Close");
  approve();

  wallets.beforeSigning = () => {};
  await press(page, "Send");
  await press(dialog, "Sign with xBull");
  await says(dialog, "has left your account");
  assert.equal(submissions.length, 1);
});

test("cancelling warns of a written transaction, and a refund that it has overtaken cannot be sent", async (t) => {
  const { shop, page, open, dialog } = await signedIn(t, PHONE);
  const payment = await shop.api("payments", { amount: "10" });
  await shop.send(payment, "10");
  const all = { destination: (await shop.api("../sandbox/wallet")).accounts[0].account, amount: "10" };
  const first = await shop.api(`payments/${payment.id}/refunds`, all);
  await shop.api(`payouts/${first.id}/transaction`, {});
  await open("");
  await page.reload();
  await page.getByRole("link", { name: /Refunds to send\s*1\s*needs attention/i }).click();

  await press(page, "Cancel");
  await says(dialog, "cancelling does not stop that");
  await says(dialog, "is then cancelled");
  await press(dialog, "Cancel refund");
  await says(dialog, "Tick the box");
  await dialog.getByLabel("I know that it may still leave").check();
  await press(dialog, "Cancel refund");
  await dialog.waitFor({ state: "detached" });

  await shop.api(`payments/${payment.id}/refunds`, all);
  await page.reload();
  await press(page, "Send");
  await says(dialog, "Sign with Albedo");
  const { account: from, destination: to, amount, memo } = first;
  await shop.api("../sandbox/transfers", { from, to, amount, memo });
  await says(dialog, "Another refund has already returned this money");
  assert.equal(await invitations(page), 0);
});
