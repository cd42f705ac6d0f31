// Signing a refund or a payout: with a wallet in this browser, or elsewhere, for an account with several signers.

import { h } from "../dom.js";
import { WALLETS, walletPanel } from "../wallets/panel.js";
import { sandboxWallet } from "../wallets/sandbox.js";
import { Unreachable, post } from "./api.js";
import { messageOf } from "./errors.js";
import { copyable, note, when } from "./widgets.js";

/** @import { Payout, UnsignedTransaction } from "#api" */

/** @type {Record<string, string>} */
const PHRASES = {
  pay_with: "Sign with {wallet}",
  approve: "Approve the request in {wallet}.",
  preparing: "Preparing the transaction…",
  continue: "Approve in {wallet}",
  cancel: "Stop",
  pending: "It is on its way. Do not send it again.",
  unknown: "It is not yet known whether it went through. Do not send it again. This dialog keeps checking.",
  succeeded: "The network has it, and lumenhook has yet to confirm that. Do not send it again.",
  refused: "The request was refused in {wallet}, so nothing was sent.",
  failed: "{wallet} could not do this, and nothing was sent. It says: {detail}",
  popup_blocked: "Your browser has blocked {wallet}'s window. Allow pop-ups for this page, and try again.",
  wrong_network: "{wallet} is on another network than this service. Switch it, and try again.",
  other_account: "{wallet} is on another account. Switch it to {account}, and try again.",
  bad_signature:
    "The network did not accept the signatures, so nothing was sent. Check your wallet's network. " +
    "If the account needs several signers, sign it elsewhere, as below.",
  stale_sequence: "Your account has sent another transaction meanwhile, so this one cannot go through. Sign it again.",
  fee_too_low: "The network's fees have just risen. Sign it again, and the fee will be set anew.",
  transaction_expired: "The transaction ran out of time, and nothing was sent. Sign it again.",
};

/** @param {unknown} error */
const explain = (error) =>
  error instanceof Unreachable ? "Cannot reach lumenhook, and nothing was sent." : messageOf(error);

/**
 * @param {() => Promise<UnsignedTransaction>} write
 * @param {ReturnType<typeof walletPanel>} panel
 */
function signingElsewhere(write, panel) {
  const box = h("div", { class: "finder" });
  const details = h("details", {}, h("summary", {}, "Several signers? Sign it elsewhere"), box);
  details.addEventListener("toggle", async () => {
    if (!details.open) return;
    box.replaceChildren(note(PHRASES.preparing));
    try {
      const { transaction, valid_until, valid_secs } = await write();
      const signed = h("textarea", { rows: 3, spellcheck: "false" });
      const submit = () => signed.value.trim() && panel.send(signed.value.replace(/\s/g, ""), valid_secs);
      const lasts = [" It holds until ", when(valid_until), ", unless the account sends another transaction first."];
      box.replaceChildren(
        note("Have each signer sign this envelope. Then submit it here, or from their wallet.", lasts),
        copyable(transaction),
        h("label", {}, "Signed envelope", signed),
        h("button", { type: "button", click: submit }, "Submit"),
      );
    } catch (error) {
      box.replaceChildren(h("p", { class: "notice bad" }, explain(error)));
    }
  });
  return details;
}

/**
 * @param {Pick<Payout, "id" | "account">} payout
 * @param {() => void} onChange
 */
export function payoutPanel({ id, account }, onChange) {
  const write = () => post(`payouts/${id}/transaction`);
  const submit = (/** @type {string} */ transaction) => post(`payouts/${id}/submit`, { transaction });
  const subject = { id, account, write, submit, explain, phrase: (/** @type {string} */ key) => PHRASES[key] };
  const panel = walletPanel(subject, [sandboxWallet, ...WALLETS], onChange);
  panel.controls.append(signingElsewhere(write, panel));
  return panel;
}
