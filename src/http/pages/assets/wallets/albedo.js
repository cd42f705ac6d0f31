// Albedo, a wallet in a window of its own. It needs no extension.

import { Failure, walletFailure } from "./failure.js";

/** @import { Wallet } from "./types.js" */

const ORIGIN = "https://albedo.link";
const PROTOCOL = 3;
const LOOK_EVERY_MS = 500;

/**
 * The window announces itself, takes one request, and answers it.
 * @param {object} request
 * @returns {Promise<any>}
 */
async function ask(request) {
  const popup = open(`${ORIGIN}/confirm`, "auth.albedo.link", "width=480,height=600");
  if (!popup) throw new Failure("popup_blocked");

  const id = crypto.getRandomValues(new Uint32Array(4)).join("");
  const listening = new AbortController();
  let watching = 0;
  const answer = new Promise((resolve, reject) => {
    const hear = (/** @type {MessageEvent} */ { source, origin, data }) => {
      if (source !== popup || origin !== ORIGIN) return;
      if (data?.albedo) popup.postMessage({ ...request, __reqid: id, __albedo_intent_version: PROTOCOL }, ORIGIN);
      const result = data?.albedoIntentResult;
      if (result?.__reqid !== id) return;
      if (result.error) reject(walletFailure(result.error));
      else resolve(result);
    };
    addEventListener("message", hear, { signal: listening.signal });
    watching = window.setInterval(() => popup.closed && reject(new Failure("refused")), LOOK_EVERY_MS);
  });
  try {
    return await answer;
  } finally {
    listening.abort();
    clearInterval(watching);
    popup.close();
  }
}

/** @type {Wallet} */
export const albedo = {
  name: "Albedo",
  needsClick: true,
  isInstalled: async () => true,
  async connect(expected) {
    if (expected) return expected;
    const token = crypto.getRandomValues(new Uint32Array(4)).join("");
    const { pubkey } = await ask({ intent: "public_key", token });
    return pubkey;
  },
  async sign({ transaction, network_passphrase }, signer) {
    const result = await ask({ intent: "tx", xdr: transaction, network: network_passphrase, pubkey: signer });
    return result.signed_envelope_xdr;
  },
};
