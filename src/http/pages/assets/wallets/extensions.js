// Freighter, LOBSTR and xBull, which are browser extensions.

import { Failure, walletFailure } from "./failure.js";

/** @import { Wallet } from "./types.js" */

/** An extension that has not spoken by then is not installed. */
const SILENCE_MS = 2000;

const silence = () => new Promise((resolve) => setTimeout(resolve, SILENCE_MS, null));

/**
 * Freighter and LOBSTR both listen to the page's own messages.
 * @param {string} maker
 * @param {object} request
 * @returns {Promise<any>}
 */
function exchange(maker, request) {
  const messageId = Date.now() + Math.random();
  return new Promise((resolve, reject) => {
    const hear = (/** @type {MessageEvent} */ { source, data }) => {
      // `messagedId` is their spelling.
      if (source !== window || data?.source !== `${maker}_EXTERNAL_MSG_RESPONSE` || data.messagedId !== messageId)
        return;
      removeEventListener("message", hear);
      const error = data.apiError || data.error;
      if (error) reject(walletFailure(error));
      else resolve(data);
    };
    addEventListener("message", hear);
    postMessage({ source: `${maker}_EXTERNAL_MSG_REQUEST`, messageId, ...request }, location.origin);
  });
}

/** @param {(request: object) => Promise<any>} ask */
async function isListening(ask) {
  const reply = await Promise.race([ask({ type: "REQUEST_CONNECTION_STATUS" }), silence()]).catch(() => null);
  return Boolean(reply?.isConnected);
}

const askFreighter = (/** @type {object} */ request) => exchange("FREIGHTER", request);

/** @type {Wallet} */
export const freighter = {
  name: "Freighter",
  isInstalled: () => isListening(askFreighter),
  async connect() {
    const { publicKey } = await askFreighter({ type: "REQUEST_ACCESS" });
    return publicKey;
  },
  async sign({ transaction, network_passphrase }, signer) {
    const { networkDetails } = await askFreighter({ type: "REQUEST_NETWORK_DETAILS" });
    if (networkDetails?.networkPassphrase !== network_passphrase) throw new Failure("wrong_network");
    const { signedTransaction } = await askFreighter({
      type: "SUBMIT_TRANSACTION",
      transactionXdr: transaction,
      networkPassphrase: network_passphrase,
      accountToSign: signer,
    });
    return signedTransaction;
  },
};

const askLobstr = (/** @type {object} */ request) => exchange("LOBSTR", { ...request, version: 1 });
let connectionKey = "";

/**
 * It is told no network, so only a signature that the network refuses shows that it is on another.
 * @type {Wallet}
 */
export const lobstr = {
  name: "LOBSTR",
  isInstalled: () => isListening(askLobstr),
  async connect() {
    const access = await askLobstr({ type: "REQUEST_ACCESS" });
    connectionKey = access.connectionKey;
    return access.publicKey;
  },
  async sign({ transaction }) {
    const request = { type: "SIGN", signType: "transaction", dataToSign: transaction, connectionKey };
    const { signedData } = await askLobstr(request);
    return signedData;
  },
};

/** @returns {any} */
const xBullSdk = () => Reflect.get(window, "xBullSDK");

/** @param {any} result A failure is a result too. */
function unlessFailed(result) {
  if (result.error) throw walletFailure(result.error);
  return result;
}

/**
 * It signs for whichever network it is told.
 * @type {Wallet}
 */
export const xBull = {
  name: "xBull",
  async isInstalled() {
    // It may add itself after the page has started.
    if (!xBullSdk()) await silence();
    return Boolean(xBullSdk());
  },
  async connect() {
    return unlessFailed(await xBullSdk().getAddress()).address;
  },
  async sign({ transaction, network_passphrase }, signer) {
    const opts = { networkPassphrase: network_passphrase, address: signer };
    return unlessFailed(await xBullSdk().signTransaction({ xdr: transaction, opts })).signedTxXdr;
  },
};
