// The wallets on a checkout or a deposit's page.

import { Failure } from "./failure.js";
import { WALLETS, walletPanel } from "./panel.js";
import { sandboxWallet } from "./sandbox.js";

/** Longer than the service takes to give up. */
const TIMEOUT_MS = 40_000;

/**
 * The errors that share a phrase.
 * @type {Record<string, string>}
 */
const ALIKE = {
  fee_unaffordable: "insufficient_funds",
  no_path: "price_moved",
  payment_closed: "closed",
  payment_on_hold: "closed",
  address_closed: "closed",
  merchant_disabled: "closed",
  invalid_transaction: "outdated",
  unsupported_asset: "outdated",
  transaction_refused: "transaction_failed",
};

/**
 * @param {string} step
 * @param {object} body
 */
async function post(step, body) {
  const request = { method: "POST", body: JSON.stringify(body), signal: AbortSignal.timeout(TIMEOUT_MS) };
  const response = await fetch(`${location.pathname}/${step}`, request);
  const answer = await response.json();
  if (!response.ok) throw new Failure(answer.code ?? "", answer.error);
  return answer;
}

/**
 * @param {string | undefined} wording The phrases, as JSON. A page that has closed needs none.
 * @param {() => void} onChange
 */
export function payerPanel(wording, onChange) {
  const phrases = JSON.parse(wording ?? "{}");
  const phrase = (/** @type {string} */ key) => phrases[ALIKE[key] ?? key];
  // The page's asset can change under it, when money fixes another.
  const wish = () => {
    const { asset, amount } = document.getElementById("wallets")?.dataset ?? {};
    return { asset, amount };
  };
  const [kind, id] = location.pathname.toLowerCase().split("/").slice(-2);
  const subject = {
    id,
    link: document.querySelector("main")?.dataset.link,
    pageFor: (/** @type {string} */ asset) =>
      [...document.querySelectorAll("a")].find((choice) => choice.dataset.asset === asset)?.href,
    isRepeatable: kind === "deposit",
    write: (/** @type {object} */ request) => post("transaction", { ...wish(), ...request }),
    conversions: (/** @type {string} */ account) => post("conversions", { ...wish(), account }),
    submit: (/** @type {string} */ transaction) => post("submit", { transaction }),
    phrase,
    explain: () => phrase("busy"),
  };
  const isSandbox = document.querySelector("form.sandbox") !== null;
  return walletPanel(subject, isSandbox ? [sandboxWallet, ...WALLETS] : WALLETS, onChange);
}
