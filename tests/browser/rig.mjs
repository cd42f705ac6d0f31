// A browser, started by the test, and the steps that many tests take in it.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFile } from "node:fs/promises";
import { chromium } from "playwright-core";
import { OTHER_ACCOUNT, PATIENCE_MS, sandbox } from "../sandbox/rig.mjs";

export { OTHER_ACCOUNT, SELLER_ACCOUNT, receiver, sandbox, until } from "../sandbox/rig.mjs";

/** Any script error, dialog or breach of the content security policy fails the test. */
export async function openPage(t, options = {}) {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  const args = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
  ];
  const browser = await chromium.launch({ executablePath, args, chromiumSandbox: false });
  const context = await browser.newContext(options);
  const page = await context.newPage();
  page.setDefaultTimeout(PATIENCE_MS);

  const problems = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("dialog", (dialog) => problems.push(`a dialog: ${dialog.message()}`));
  page.on("console", (message) => {
    if (/Content Security Policy|Trusted/.test(message.text())) problems.push(message.text());
  });
  t.after(async () => {
    await browser.close();
    assert.deepEqual(problems, []);
  });
  return page;
}

export async function signIn(page, { url, key }) {
  await page.goto(`${url}/console`);
  await page.getByLabel("API key").fill(key);
  await page.keyboard.press("Enter");
  await page.getByRole("navigation").waitFor();
}

export const go = (page, name) => page.getByRole("navigation").getByRole("link", { name }).click();
export const inDialog = (page, name) => page.getByRole("dialog").getByRole("button", { name }).click();
export const press = (scope, name) => scope.getByRole("button", { name, exact: true }).click();

export const PHONE = { viewport: { width: 360, height: 640 } };

/** A sandbox, and its console open in a browser. */
export async function signedIn(t, { args = [], ...browser } = {}) {
  const shop = await sandbox(t, ...args);
  const page = await openPage(t, browser);
  await signIn(page, shop);
  const open = (place) => page.goto(`${shop.url}/console#/${place}`);
  return { shop, page, open, dialog: page.getByRole("dialog") };
}

export async function downloaded(page, click) {
  const [download] = await Promise.all([page.waitForEvent("download"), click()]);
  return readFile(await download.path(), "utf8");
}

export const inEuros = (shop, amount, fields) =>
  shop.api("payments", { price: { amount, currency: "EUR" }, ...fields });
export const refund = (shop, payment, amount) =>
  shop.api(`payments/${payment.id}/refunds`, { destination: OTHER_ACCOUNT, amount });
