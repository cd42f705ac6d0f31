// Signing refunds and payouts: with a wallet in this browser, or elsewhere, for an account with several signers.

import { h } from "../dom.js";
import { codeOf } from "../wallets/failure.js";
import { WALLETS, walletPanel } from "../wallets/panel.js";
import { sandboxWallet } from "../wallets/sandbox.js";
import { Unreachable, post } from "./api.js";
import { messageOf } from "./errors.js";
import { copyable, note, when } from "./widgets.js";

/** @import { Payout } from "#api" */
/** @import { Subject, Unsigned } from "../wallets/types.js" */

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
  too_late: "The approval in {wallet} came after you had stopped, so nothing was sent.",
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

/** These are faults of what was pasted, or of the moment. */
const LEAVE_ENVELOPE_GOOD = ["invalid_transaction", "bad_signature", "network_busy", "network_unavailable"];

/** @param {unknown} error */
const explain = (error) =>
  error instanceof Unreachable ? "Cannot reach lumenhook, and nothing was sent." : messageOf(error);

/**
 * @param {() => Promise<Unsigned>} write
 * @param {(transaction: string, validSecs: number) => void} send
 */
function signingElsewhere(write, send) {
  const box = h("div", { class: "finder" });
  const details = h("details", {}, h("summary", {}, "Several signers? Sign it elsewhere"), box);
  /** Signatures are for one envelope, so it stays until it can no longer succeed. */
  let isWritten = false;

  /** @param {Unsigned} written */
  function form({ transaction, valid_until, valid_secs }) {
    const signed = h("textarea", { rows: 3, spellcheck: "false", required: true });
    const submit = () => signed.reportValidity() && send(signed.value.replace(/\s/g, ""), valid_secs);
    const lasts = [" It holds until ", when(valid_until), ", unless the account sends another transaction first."];
    return [
      note("Have each signer sign this envelope. Then submit it here, or from their wallet.", lasts),
      copyable(transaction),
      h("label", {}, "Signed envelope", h("small", {}, "One that was written for this earlier will do too."), signed),
      h("button", { type: "button", click: submit }, "Submit"),
    ];
  }

  details.addEventListener("toggle", async () => {
    if (!details.open || isWritten) return;
    box.replaceChildren(note(PHRASES.preparing));
    try {
      box.replaceChildren(...form(await write()));
      isWritten = true;
    } catch (error) {
      box.replaceChildren(h("p", { class: "notice bad" }, explain(error)));
    }
  });

  function discard() {
    isWritten = false;
    details.open = false;
  }

  return { details, discard };
}

/**
 * @param {Pick<Subject, "id" | "account" | "submit"> & { write: () => Promise<Unsigned> }} payable
 * @param {() => void} [onChange]
 */
function panelFor(payable, onChange) {
  const subject = { ...payable, explain, phrase: (/** @type {string} */ key) => PHRASES[key] };
  const panel = walletPanel(subject, [sandboxWallet, ...WALLETS], (failure) => {
    if (failure && !LEAVE_ENVELOPE_GOOD.includes(codeOf(failure))) elsewhere.discard();
    onChange?.();
  });
  const elsewhere = signingElsewhere(payable.write, panel.send);
  panel.controls.append(elsewhere.details);
  return panel;
}

/**
 * @param {Pick<Payout, "id" | "account">} payout
 * @param {() => void} onChange
 */
export function payoutPanel({ id, account }, onChange) {
  const write = () => post(`payouts/${id}/transaction`);
  const submit = (/** @type {string} */ transaction) => post(`payouts/${id}/submit`, { transaction });
  return panelFor({ id, account, write, submit }, onChange);
}

/**
 * @param {string[]} payout_ids
 * @param {string} account
 */
export function batchPanel(payout_ids, account) {
  const write = async () => {
    const written = await post("payouts/transaction", { payout_ids });
    // Only a dry run has no envelope.
    return { ...written, transaction: written.transaction ?? "" };
  };
  const submit = (/** @type {string} */ transaction) => post("payouts/submit", { payout_ids, transaction });
  return panelFor({ id: `batch ${payout_ids}`, account, write, submit });
}
