// The console's only way to the service: the public API, with the key as a bearer token. There is
// no cookie, so another site has nothing to ride on.

const STORED_KEY = "lumenhook-api-key";

export const session = {
  key: () => sessionStorage.getItem(STORED_KEY),
  start: (/** @type {string} */ key) => sessionStorage.setItem(STORED_KEY, key),
  end: () => sessionStorage.removeItem(STORED_KEY),
};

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
  try {
    const { error } = await response.json();
    return new Error(error);
  } catch {
    return new Error(`the service answered ${response.status}`);
  }
}

/**
 * @param {string} method
 * @param {string} path
 * @param {{ query?: Query, body?: object, idempotencyKey?: string }} options
 */
export async function request(method, path, { query = {}, body, idempotencyKey } = {}) {
  /** @type {Record<string, string>} */
  const headers = { Authorization: `Bearer ${session.key()}` };
  if (idempotencyKey) headers["Idempotency-Key"] = idempotencyKey;

  const url = `v1/${path}?${searchParams(query)}`;
  const response = await fetch(url, { method, headers, body: body && JSON.stringify(body) });
  if (response.ok) return response;
  if (response.status === 401) session.end();
  throw await errorIn(response);
}

/**
 * @param {string} path
 * @param {Query} [query]
 */
export async function get(path, query) {
  const response = await request("GET", path, { query });
  return response.json();
}

/**
 * @param {string} path
 * @param {object} [body]
 * @param {string} [idempotencyKey]
 */
export async function post(path, body, idempotencyKey) {
  const response = await request("POST", path, { body, idempotencyKey });
  const text = await response.text();
  return text ? JSON.parse(text) : undefined;
}
