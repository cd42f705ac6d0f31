// A browser, started by the test, and the steps that many tests take in it.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";
import { PATIENCE_MS } from "../sandbox/rig.mjs";

export { receiver, sandbox, until } from "../sandbox/rig.mjs";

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
  ];
  const browser = await chromium.launch({ executablePath, args, chromiumSandbox: false });
  const page = await browser.newPage(options);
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
