// The sandbox's own wallet: a dialog, with accounts that fail in the usual ways.

import { h } from "../dom.js";
import { Failure } from "./failure.js";

/** @import { Unsigned, Wallet } from "./types.js" */

const ROUTE = new URL("../../sandbox/wallet", import.meta.url).href;

/**
 * Closing the dialog refuses.
 * @param {string} question
 * @param {[value: string, label: string][]} answers
 * @returns {Promise<string>}
 */
function ask(question, answers) {
  const buttons = [...answers, ["", "Refuse"]].map(([value, label]) => h("button", { value }, label));
  const form = h("form", { method: "dialog" }, h("h2", {}, "Sandbox wallet"), h("p", {}, question), buttons);
  const dialog = h("dialog", { class: "sandbox-wallet", lang: "en", "aria-label": "Sandbox wallet" }, form);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve, reject) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      if (dialog.returnValue) resolve(dialog.returnValue);
      else reject(new Failure("refused"));
    });
  });
}

/** @param {Unsigned} written */
function whatLeaves(written) {
  if ("totals" in written) return written.totals.map(({ amount, asset }) => `${amount} ${asset}`).join(" and ");
  const { amount, asset, conversion } = written;
  const cost = conversion ? `, for at most ${conversion.send_max} ${conversion.send_asset}` : "";
  return `${amount} ${asset}${cost}`;
}

/** @type {Wallet} */
export const sandboxWallet = {
  name: "Sandbox wallet",
  isInstalled: () =>
    fetch(ROUTE).then(
      (response) => response.ok,
      () => false,
    ),
  async connect(expected) {
    if (expected) return expected;
    /** @type {{ accounts: { account: string, about: string }[] }} */
    const { accounts } = await (await fetch(ROUTE)).json();
    return ask(
      "Pay from an account that:",
      accounts.map(({ account, about }) => [account, about]),
    );
  },
  async sign(written) {
    const { transaction } = written;
    await ask(`Send ${whatLeaves(written)}?`, [["yes", "Approve"]]);
    const response = await fetch(`${ROUTE}/sign`, { method: "POST", body: JSON.stringify({ transaction }) });
    return (await response.json()).transaction;
  },
};
