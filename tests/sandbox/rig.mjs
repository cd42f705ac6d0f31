// A sandbox and other programs, each started by the test on a port of the system's choosing.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { resolve } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

export const ROOT = resolve(import.meta.dirname, "../..");
export const SECRET = "whsec_bHVtZW5ob29rLXRlc3Qtc2VjcmV0LTAxMjM0NTY3";
export const ADMIN = "an-admin-secret-for-the-sandbox-tests";
export const SELLER_ACCOUNT = "GBNGZ2566RXRFD43RJVOGUKYUBDZMVZ3A5P33T73XU47ZVLEBXN4UAZH";
export const OTHER_ACCOUNT = "GDIRUQ2AGGM36EUB7MJG247LBXWPY5GQI35UAKSGM3JCITF473QMHFWJ";
export const BINARY = process.env.LUMENHOOK ?? resolve(ROOT, "target/debug/lumenhook");
export const PATIENCE_MS = 60_000;
const LISTENING = /(?:Console +http:\/\/|listening on http:\/\/|"listening","address":")([\d.:]+)/;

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
  const [, address] = await until(`${program} to listen`, () => output.match(LISTENING));
  return { url: `http://${address}`, output: () => output, stop: () => child.kill() };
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
  return { url, key, api, command, send, output, stop };
}

/** An endpoint that answers each request with the status that `statusFor` gives. Gives its URL. */
export async function receiver(t, statusFor) {
  const server = createServer(async (request, response) => {
    const body = await text(request);
    response.writeHead(statusFor(request, body)).end("<b>no thanks</b>");
  });
  server.listen(0, "127.0.0.1");
  t.after(() => server.close().closeAllConnections());
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}`;
}
