// The dialog that has a refund or a payout claimed, and then sent. It follows the payout, so that none is sent twice.

import { h } from "../dom.js";
import { isZero } from "./amounts.js";
import { get } from "./api.js";
import { tell } from "./dialogs.js";
import { doubtsBox } from "./doubts.js";
import { payoutPanel } from "./signing.js";
import { address, copyable, facts, hash, money, note, when } from "./widgets.js";

/** @import { Payout } from "#api" */

const POLL_MS = 1500;
const UNCOVERED = "Another refund has already returned this money. Do not send this one: cancel it.";

/** @param {string} text */
const warning = (text) => h("p", { class: "notice warn" }, text);

/** @param {Payout} payout */
function howToClaim(payout) {
  return [
    note(
      "Send this link to the person who is to get the money, and to nobody else. There they say where it should go.",
    ),
    facts([
      ["Amount", money(payout.amount, payout.asset)],
      ["Link", payout.claim_url && copyable(payout.claim_url)],
    ]),
    note(
      `Once they have, you sign it here. If the link has reached someone else, cancel this ${payout.kind} and make another.`,
    ),
  ];
}

/** @param {Payout} payout */
function whatToSend(payout) {
  return [
    note("lumenhook holds no key, and waits to see it leave your account. If you have sent it, do not send it again."),
    facts([
      ["Amount", money(payout.unsent_amount, payout.asset)],
      ["Already sent", !isZero(payout.sent_amount) && money(payout.sent_amount, payout.asset)],
      ["To", payout.destination && copyable(payout.destination)],
      ["Claimed", payout.claimed_at && when(payout.claimed_at)],
      ["Memo", payout.memo && copyable(payout.memo)],
      ["Memo type", payout.memo_type?.toUpperCase()],
      ["Sign with", address(payout.account)],
    ]),
    payout.payment_uri
      ? h("a", { class: "button wide payable", href: payout.payment_uri }, "Open in wallet")
      : note("Send it by a transfer on the asset's contract. It needs no memo."),
  ];
}

/** @param {Payout} payout */
function contentOf(payout) {
  if (payout.status === "unclaimed") return howToClaim(payout);
  if (payout.status === "pending") return whatToSend(payout);
  if (payout.status === "cancelled") return [warning(`This ${payout.kind} has been cancelled. Do not send it.`)];
  const sent = money(payout.sent_amount, payout.asset);
  return [
    h("p", { class: "notice good" }, sent, " has left your account. Do not send it again."),
    facts([["Transaction", hash(payout.tx_hash)]]),
  ];
}

/**
 * `payout` is absent while it is in doubt.
 * @param {string} id
 * @returns {Promise<{ content: HTMLElement[], payout?: Payout }>}
 */
async function freshNews(id) {
  try {
    const [payout, { disputes }] = await Promise.all([get(`payouts/${id}`), get("disputes", { limit: 100 })]);
    const dispute = disputes.find(({ payout_id }) => payout_id === id);
    if (dispute) return { content: [warning(dispute.advice)] };
    if (!payout.covered && !isZero(payout.unsent_amount)) return { content: [warning(UNCOVERED)] };
    return { content: contentOf(payout), payout };
  } catch {
    const words = "Cannot reach lumenhook, so it is not known whether this has been sent. Do not send it now.";
    return { content: [warning(words)] };
  }
}

/** @param {Pick<Payout, "id" | "kind" | "account">} payout */
export function showHowToSend({ id, kind, account }) {
  const box = h("div", { class: "finder" });
  const hideInvitations = () => box.classList.toggle("sending", panel.isSending());
  const panel = payoutPanel({ id, account }, hideInvitations);
  const signing = h("div", { hidden: true }, panel.progress, panel.tooLate, panel.controls);
  const dialog = tell(`Send this ${kind}`, doubtsBox(), box, signing);
  hideInvitations();

  let shown = "";
  const follow = async () => {
    const { content, payout } = await freshNews(id);
    const fresh = h("div", {}, content);
    if (fresh.innerHTML !== shown) {
      shown = fresh.innerHTML;
      box.replaceChildren(...fresh.children);
    }
    signing.hidden = !payout?.payment_uri;
    if (payout && payout.status !== "pending") panel.forget();
    if (dialog.isConnected) setTimeout(follow, POLL_MS);
    else panel.stop();
  };
  dialog.addEventListener("close", panel.stop);
  follow();
}
