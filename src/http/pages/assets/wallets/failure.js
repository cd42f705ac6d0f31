// What stops a payment, by a code that the page has words for.

export class Failure extends Error {
  /**
   * @param {string} code
   * @param {string} [detail] In the wallet's or the service's own words.
   */
  constructor(code, detail = "") {
    super(detail);
    this.code = code;
  }
}

/** Freighter's and Albedo's code for it. The others have only words. */
const REFUSED = -4;
const WORDS_OF_REFUSAL = /declin|reject|denied|cancel/i;

/** @param {string | { code?: number, message?: string }} error As a wallet reports it. */
export function walletFailure(error) {
  const { code, message = "" } = typeof error === "string" ? { code: undefined, message: error } : error;
  const isRefusal = code === REFUSED || WORDS_OF_REFUSAL.test(message);
  return new Failure(isRefusal ? "refused" : "failed", message);
}

/**
 * Empty unless the service or a wallet has named it.
 * @param {any} error
 * @returns {string}
 */
export const codeOf = (error) => (typeof error?.code === "string" ? error.code : "");
