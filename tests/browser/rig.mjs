// A sandbox, a browser and other programs, each started by the test on a port of the system's choosing.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";

export const ROOT = resolve(import.meta.dirname, "../..");
export const SECRET = "whsec_bHVtZW5ob29rLXRlc3Qtc2VjcmV0LTAxMjM0NTY3";
const ADMIN = "an-admin-secret-for-the-browser-tests";
const BINARY = process.env.LUMENHOOK ?? resolve(ROOT, "target/debug/lumenhook");
const PATIENCE_MS = 60_000;
const LISTENING = /(?:Console +|listening on )(http:\/\/[\d.:]+)/;

export async function until(what, probe) {
  const deadline = Date.now() + PATIENCE_MS;
  while (Date.now() < deadline) {
    const found = await probe();
    if (found) return found;
    await sleep(50);
  }
  assert.fail(`still waiting for ${what}`);
}

/** Runs a server until the test ends. Gives the first URL that it prints, and all its output. */
export async function start(t, program, args, options = {}) {
  const child = spawn(program, args, { stdio: ["ignore", "pipe", "inherit"], ...options });
  t.after(() => child.kill());
  let output = "";
  child.stdout.on("data", (chunk) => {
    output += chunk;
  });
  const [, url] = await until(`${program} to listen`, () => output.match(LISTENING));
  return { url, output: () => output, stop: () => child.kill() };
}

export async function sandbox(t, ...args) {
  const flags = ["--listen", "127.0.0.1:0", "--secret", SECRET, "--admin-secret", ADMIN];
  const { url, output, stop } = await start(t, BINARY, ["sandbox", ...flags, ...args]);
  const [, key] = output().match(/API key +(\S+)/);
  const api = async (path, body) => {
    const method = body ? "POST" : "GET";
    const response = await fetch(`${url}/v1/${path}`, {
      method,
      headers: { Authorization: `Bearer ${key}`, "X-Admin-Secret": ADMIN },
      body: body && JSON.stringify(body),
    });
    assert.ok(response.ok, `${path}: ${response.status}`);
    return response.json();
  };
  const command = (...words) =>
    execFileSync(BINARY, ["sandbox", "--listen", new URL(url).host, ...words], { encoding: "utf8" });
  const send = (payment, amount, fields) =>
    api("../sandbox/transfers", { to: payment.destination_address, memo: payment.memo, amount, ...fields });
  return { url, key, api, command, send, stop };
}

/** An endpoint that answers each request with the status that `statusFor` gives. Gives its URL. */
export async function receiver(t, statusFor) {
  const server = createServer((request, response) => response.writeHead(statusFor(request)).end("<b>no thanks</b>"));
  server.listen(0, "127.0.0.1");
  t.after(() => server.close().closeAllConnections());
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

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
