// The console's only way to the service: the public API, with the key as a bearer token. There is
// no cookie, so another site has nothing to ride on.

const STORED_KEY = "lumenhook-api-key";

export const session = {
  key: () => sessionStorage.getItem(STORED_KEY),
  start: (/** @type {string} */ key) => sessionStorage.setItem(STORED_KEY, key),
  end: () => sessionStorage.removeItem(STORED_KEY),
};

/** @typedef {Record<string, string | number | null | undefined>} Query */

/**
 * @param {string} method
 * @param {string} path
 * @param {{ query?: Query, body?: object, once?: string }} options `once` is an idempotency key.
 */
export async function request(method, path, { query = {}, body, once } = {}) {
  const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  const response = await fetch(`v1/${path}?${new URLSearchParams(given)}`, {
    method,
    headers: { Authorization: `Bearer ${session.key()}`, ...(once && { "Idempotency-Key": once }) },
    body: body && JSON.stringify(body),
  });
  if (response.ok) return response;
  if (response.status === 401) session.end();
  const { error } = await response.json().catch(() => ({ error: `the service answered ${response.status}` }));
  throw new Error(error);
}

/**
 * @param {string} path
 * @param {Query} [query]
 */
export async function get(path, query) {
  return (await request("GET", path, { query })).json();
}

/**
 * @param {string} path
 * @param {object} [body]
 * @param {string} [once]
 */
export async function post(path, body, once) {
  const text = await (await request("POST", path, { body, once })).text();
  return text && JSON.parse(text);
}
