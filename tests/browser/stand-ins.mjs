// Stand-ins for the wallets: three extensions in the page, and Albedo's window. They sign with a real key. Each checks
// a request as its wallet would, and serves its makers' client and lumenhook's adapter alike.

/* global window, addEventListener, postMessage, location, opener */

import { Keypair, TransactionBuilder } from "@stellar/stellar-sdk";

export const SANDBOX_NETWORK = "Sandbox ; lumenhook";

/** Runs in the page. `walletDoes` is the test's side of each wallet. */
function installExtensions(installed) {
  const listen = (maker, answer) =>
    addEventListener("message", async ({ source, data }) => {
      if (source !== window || data?.source !== `${maker}_EXTERNAL_MSG_REQUEST`) return;
      const reply = await answer(data);
      postMessage({ source: `${maker}_EXTERNAL_MSG_RESPONSE`, messagedId: data.messageId, ...reply }, location.origin);
    });

  if (installed.includes("Freighter")) {
    let hasAccess = false;
    listen("FREIGHTER", async ({ type, transactionXdr, networkPassphrase, accountToSign }) => {
      if (type === "REQUEST_CONNECTION_STATUS") return { isConnected: true };
      const { account, network } = await window.walletDoes("tell");
      if (type === "REQUEST_ACCESS") {
        hasAccess = true;
        return { publicKey: account };
      }
      if (type === "REQUEST_NETWORK_DETAILS") return { networkDetails: { networkPassphrase: network } };
      if (type !== "SUBMIT_TRANSACTION" || !hasAccess) return { apiError: { code: -1, message: "Not connected" } };
      const signed = await window.walletDoes("sign", {
        xdr: transactionXdr,
        network: networkPassphrase,
        signer: accountToSign,
      });
      return signed ? { signedTransaction: signed } : { apiError: { code: -4, message: "The user said no." } };
    });
  }

  if (installed.includes("LOBSTR")) {
    listen("LOBSTR", async ({ type, version, connectionKey, signType, dataToSign }) => {
      if (version !== 1) return { error: "Unknown version" };
      if (type === "REQUEST_CONNECTION_STATUS") return { isConnected: true };
      if (type === "REQUEST_ACCESS")
        return { publicKey: (await window.walletDoes("tell")).account, connectionKey: "k" };
      if (type !== "SIGN" || signType !== "transaction" || connectionKey !== "k") return { error: "Not connected" };
      const signed = await window.walletDoes("sign", { xdr: dataToSign });
      return signed ? { signedData: signed } : { error: "User declined access" };
    });
  }

  if (installed.includes("xBull")) {
    window.xBullSDK = {
      getAddress: async () => ({ address: (await window.walletDoes("tell")).account }),
      async signTransaction({ xdr, opts }) {
        const signed = await window.walletDoes("sign", { xdr, network: opts.networkPassphrase, signer: opts.address });
        return signed ? { signedTxXdr: signed } : { error: { code: -1, message: "Transaction denied" } };
      },
    };
  }
}

/** Runs in Albedo's window. */
function beAlbedo() {
  const answer = async ({ intent, xdr, network, pubkey }) => {
    if (intent === "public_key") return { pubkey: (await window.walletDoes("tell")).account };
    const signed = intent === "tx" && (await window.walletDoes("sign", { xdr, network, signer: pubkey }));
    return signed ? { signed_envelope_xdr: signed } : { error: { code: -4, message: "The user said no." } };
  };
  const hear = async ({ data }) => {
    if (data.__albedo_intent_version !== 3) return;
    opener.postMessage({ albedoIntentResult: { ...(await answer(data)), __reqid: data.__reqid } }, "*");
  };
  addEventListener("message", hear, { once: true });
  opener.postMessage({ albedo: { protocol: 3 } }, "*");
}

/** Gives the wallets' state, which a test can change, and `asked`, which is what they were asked to sign. */
export async function installWallets(page, installed = ["Freighter", "LOBSTR", "xBull"]) {
  const keys = Keypair.random();
  const state = {
    keys,
    account: keys.publicKey(),
    network: SANDBOX_NETWORK,
    refuses: false,
    asked: [],
    beforeSigning() {},
  };
  const context = page.context();
  await context.exposeFunction("walletDoes", async (deed, request) => {
    if (deed === "tell") return { account: state.account, network: state.network };
    state.asked.push(request);
    await state.beforeSigning();
    if (state.refuses) return null;
    const transaction = TransactionBuilder.fromXDR(request.xdr, request.network ?? state.network);
    transaction.sign(keys);
    return transaction.toXDR();
  });
  await context.addInitScript(installExtensions, installed);
  const body = `<script>(${beAlbedo})()</script>`;
  await context.route("https://albedo.link/confirm", (route) => route.fulfill({ contentType: "text/html", body }));
  return state;
}
