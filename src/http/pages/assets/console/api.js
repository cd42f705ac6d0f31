// The console's only way to the service: the public API, with the key as a bearer token. There is
// no cookie, so another site has nothing to ride on.

/** @import { Effects } from "#api" */
/** @import { Answer, Body } from "./types.js" */

const STORED_KEY = "lumenhook-api-key";
const STORED_START = "lumenhook-signed-in-at";
/** A change may wait for a webhook's attempt, and a download for a year of rows, so only plain reads are timed. */
const READ_TIMEOUT_MS = 10_000;

export const session = {
  key: () => sessionStorage.getItem(STORED_KEY),
  /** Tells one signing in from another. */
  startedAt: () => sessionStorage.getItem(STORED_START),
  start(/** @type {string} */ key) {
    sessionStorage.setItem(STORED_KEY, key);
    sessionStorage.setItem(STORED_START, String(Date.now()));
  },
  end() {
    sessionStorage.removeItem(STORED_KEY);
    sessionStorage.removeItem(STORED_START);
    session.isPlatform = false;
    session.role = "read";
  },
  /** The one that a platform's key has opened. It is in the address, so that each tab and each link has its own. */
  merchant: () => new URLSearchParams(location.search).get("merchant"),
  /** The key is a platform's, and has opened no merchant. */
  isPlatform: false,
  /** Of the key, once the service has said. */
  role: "read",
  /** In which days and months begin. */
  zone: Intl.DateTimeFormat().resolvedOptions().timeZone,
};

/** The service answered, and said no. */
export class Refused extends Error {
  /** @param {{ error: string, code: string }} answer */
  constructor({ error, code }) {
    super(error);
    this.code = code;
  }
}

/** No answer came, or one from something in between. */
export class Unreachable extends Error {}

/** The answer came after its asker had left the page or signed out. Nothing is to be shown. */
export class Abandoned extends Error {}

/** @typedef {Record<string, string | number | null | undefined>} Query */

/** @param {Query} query Empty values are left out. */
function searchParams(query) {
  const params = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) {
    if (value) params.set(name, String(value));
  }
  return params;
}

/** @param {Response} response */
async function errorIn(response) {
  const answer = await response.json().catch(() => null);
  return answer?.code ? new Refused(answer) : new Unreachable();
}

/**
 * @param {string} method
 * @param {string} path
 * @param {{ query?: Query, body?: unknown, idempotencyKey?: string, signal?: AbortSignal }} options
 */
export async function request(method, path, { query = {}, body, idempotencyKey, signal } = {}) {
  /** @type {Record<string, string>} */
  const headers = { Authorization: `Bearer ${session.key()}` };
  const merchant = session.merchant();
  if (merchant) headers["Lumenhook-Merchant"] = merchant;
  if (idempotencyKey) headers["Idempotency-Key"] = idempotencyKey;

  const url = `v1/${path}?${searchParams(query)}`;
  const response = await fetch(url, { method, headers, signal, body: JSON.stringify(body) }).catch(() => {
    throw new Unreachable();
  });
  if (!response.ok) throw await errorIn(response);
  return response;
}

/**
 * @template {string} Path
 * @param {Path} path
 * @param {Query} [query]
 * @returns {Promise<Answer<"get", Path>>}
 */
export async function get(path, query) {
  const [key, page] = [session.key(), location.hash];
  const response = await request("GET", path, { query, signal: AbortSignal.timeout(READ_TIMEOUT_MS) });
  const answer = await response.json();
  if (key !== session.key() || page !== location.hash) throw new Abandoned();
  return answer;
}

/**
 * @template {string} Path
 * @param {Path} path
 * @param {Body<Path>} [body]
 * @param {{ idempotencyKey?: string, query?: Query }} options
 * @returns {Promise<Answer<"post", Path>>}
 */
export async function post(path, body, options = {}) {
  const key = session.key();
  const response = await request("POST", path, { body, ...options });
  const text = await response.text();
  if (key !== session.key()) throw new Abandoned();
  return JSON.parse(text || "null");
}

/**
 * What an action would do now.
 * @template {string} Path
 * @param {Path} path
 * @param {Body<Path>} body
 * @returns {Promise<Effects>}
 */
export async function dryRun(path, body) {
  const query = { dry_run: "true", effects: "true" };
  const response = await request("POST", path, { query, body, signal: AbortSignal.timeout(READ_TIMEOUT_MS) });
  return (await response.json()).effects;
}

/**
 * The address of a page of one merchant's console, which the platform has to open first.
 * @param {string} merchant
 * @param {string} place Such as `#/payments`.
 */
export const atMerchant = (merchant, place) =>
  session.isPlatform ? `?${new URLSearchParams({ merchant })}${place}` : place;
