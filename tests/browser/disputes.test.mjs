// What a merchant and a payer see when the providers disagree. The sandbox has one provider, so these are stand-ins.

import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { BINARY, OTHER_ACCOUNT, SECRET, SELLER_ACCOUNT, start } from "../sandbox/rig.mjs";
import { go, openPage, signIn, until } from "./rig.mjs";

const KEY = "a-key-for-the-dispute-tests-0123456789";

// A ledger closes each second, and its number is that second's.
const latestLedger = () => Math.floor(Date.now() / 1000);
const closeOf = (ledger) => new Date(ledger * 1000).toISOString();
const ledgerOf = (sequence) => ({ sequence, closed_at: closeOf(sequence) });

function answer({ pathname, searchParams }, records) {
  const latest = latestLedger();
  if (pathname === "/") {
    return {
      network_passphrase: "Test SDF Network ; September 2015",
      history_latest_ledger: latest,
      history_latest_ledger_closed_at: closeOf(latest),
      history_elder_ledger: latest - 1000,
    };
  }
  const [, one] = pathname.match(/^\/ledgers\/(\d+)$/) ?? [];
  if (one) return ledgerOf(Number(one));

  const cursor = BigInt(searchParams.get("cursor") ?? 0);
  if (pathname === "/ledgers") {
    const first = Number(cursor >> 32n) + 1;
    const ledgers = Array.from({ length: Math.min(latest - first + 1, 200) }, (_, index) => ledgerOf(first + index));
    return { _embedded: { records: ledgers } };
  }
  if (!pathname.endsWith("/payments")) return null;
  const isDue = ({ id, transaction }) => BigInt(id) > cursor && transaction.ledger <= latest;
  return { _embedded: { records: records.filter(isDue) } };
}

/** A Horizon with no stream and no balances, which lists these payments. Gives its URL. */
async function horizon(t, records) {
  const server = createServer((request, response) => {
    const isStream = request.headers.accept === "text/event-stream";
    const reply = isStream ? null : answer(new URL(request.url, "http://horizon"), records);
    response.writeHead(reply ? 200 : 404).end(JSON.stringify(reply));
  });
  server.listen(0, "127.0.0.1");
  t.after(() => server.close().closeAllConnections());
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

/** In the next ledger. */
function recordOf({ memo, memo_type }, amount) {
  const ledger = latestLedger() + 1;
  const id = String((BigInt(ledger) << 32n) + 4097n);
  return {
    id,
    paging_token: id,
    type: "payment",
    created_at: closeOf(ledger),
    transaction_hash: String(ledger).padStart(64, "a"),
    transaction_successful: true,
    from: OTHER_ACCOUNT,
    to: SELLER_ACCOUNT,
    asset_type: "native",
    amount,
    transaction: { ledger, memo, memo_type },
  };
}

/** A service whose first provider lists what `invented` holds, and whose second lists `confirmed`. */
async function shopWithTwoProviders(t) {
  const [invented, confirmed] = [[], []];
  const folder = mkdtempSync(join(tmpdir(), "lumenhook-"));
  t.after(() => rmSync(folder, { recursive: true, force: true }));
  const settings = `listen = "127.0.0.1:0"
    [stellar]
    horizon_urls = ["${await horizon(t, invented)}", "${await horizon(t, confirmed)}"]
    poll_interval_secs = 1
    expiry_margin_secs = 1
    [[merchants]]
    id = "shop"
    account = "${SELLER_ACCOUNT}"
    api_key = "${KEY}"
    webhook_secret = "${SECRET}"`;
  writeFileSync(join(folder, "config.toml"), settings);
  const { url } = await start(t, "sh", ["-c", 'exec "$0" serve --log-format json 2>&1', BINARY], { cwd: folder });
  await until("the watcher", async () => (await fetch(`${url}/ready`)).ok);

  const create = async (path, body) => {
    const request = { method: "POST", headers: { Authorization: `Bearer ${KEY}` }, body: JSON.stringify(body) };
    return (await fetch(`${url}/v1/${path}`, request)).json();
  };
  return { url, key: KEY, create, invented, confirmed };
}

const fitsItsWidth = (page) => page.evaluate("document.documentElement.scrollWidth <= innerWidth");

test("an open checkout says that a disputed payment is being checked, and then that it is paid", async (t) => {
  const shop = await shopWithTwoProviders(t);
  const payment = await shop.create("payments", { amount: "10" });
  const page = await openPage(t, { viewport: { width: 375, height: 667 } });
  await page.goto(payment.checkout_url);
  shop.invented.push(recordOf(payment, "10"));
  await page.getByRole("main").getByText("it is being checked. Do not pay again").waitFor();
  assert.equal(await page.locator('a[href^="web+stellar:"]').count(), 0);

  shop.confirmed.push(...shop.invented);
  await page.getByText("Thank you").first().waitFor();
});

test("the console leads from the overview to what each provider says, on a phone too", async (t) => {
  const shop = await shopWithTwoProviders(t);
  const payment = await shop.create("payments", { amount: "10", memo: "<b>order 7</b>" });
  shop.invented.push(recordOf(payment, "1000"));
  const page = await openPage(t);
  await signIn(page, shop);
  await page.getByText("The providers disagree on 1 transaction").waitFor();
  await go(page, "Payments");
  await page.getByRole("row").getByText("disputed").waitFor();
  await go(page, "Overview");

  await page.setViewportSize({ width: 375, height: 667 });
  await page.getByRole("link", { name: "See what to do" }).click();
  await page.getByText('with the memo "<b>order 7</b>"').waitFor();
  await page.getByText("has no such transaction").waitFor();
  assert.ok(await fitsItsWidth(page));
  await page.getByRole("link", { name: "Money for a payment" }).click();
  await page.getByText("Timeline").waitFor();
  await page.getByText("Do not ship").waitFor();
});
