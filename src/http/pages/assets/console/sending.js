// The dialog that says how to send a refund or a payout. It follows the payout, so that none is sent twice.

import { h } from "../dom.js";
import { isZero } from "./amounts.js";
import { get } from "./api.js";
import { tell } from "./dialogs.js";
import { doubtsBox } from "./doubts.js";
import { copyable, facts, hash, money, note } from "./widgets.js";

/** @import { Payout } from "#api" */

const POLL_MS = 1500;

/** @param {string} text */
const warning = (text) => h("p", { class: "notice warn" }, text);

/** @param {Payout} payout */
function instructions(payout) {
  const wallet = payout.payment_uri
    ? h("a", { class: "button primary wide", href: payout.payment_uri }, "Open in wallet")
    : note("Send it by a transfer on the asset's contract. It needs no memo.");
  return [
    note("lumenhook holds no key, and waits to see it leave your account. If you have sent it, do not send it again."),
    facts([
      ["Amount", money(payout.unsent_amount, payout.asset)],
      ["Already sent", !isZero(payout.sent_amount) && money(payout.sent_amount, payout.asset)],
      ["To", copyable(payout.destination)],
      ["Memo", payout.memo && copyable(payout.memo)],
      ["Memo type", payout.memo_type?.toUpperCase()],
    ]),
    wallet,
  ];
}

/** @param {Payout} payout */
function contentOf(payout) {
  if (payout.status === "pending") return instructions(payout);
  if (payout.status === "cancelled") return [warning(`This ${payout.kind} has been cancelled. Do not send it.`)];
  const sent = money(payout.sent_amount, payout.asset);
  return [
    h("p", { class: "notice good" }, sent, " has left your account. Do not send it again."),
    facts([["Transaction", hash(payout.tx_hash)]]),
  ];
}

/** @param {string} id */
async function freshContent(id) {
  try {
    const [payout, { disputes }] = await Promise.all([get(`payouts/${id}`), get("disputes", { limit: 100 })]);
    const dispute = disputes.find(({ payout_id }) => payout_id === id);
    return dispute ? [warning(dispute.advice)] : contentOf(payout);
  } catch {
    return [warning("Cannot reach lumenhook, so it is not known whether this has been sent. Do not send it now.")];
  }
}

/** @param {Pick<Payout, "id" | "kind">} payout */
export function showHowToSend({ id, kind }) {
  const box = h("div", { class: "finder" });
  const dialog = tell(`Send this ${kind} from your wallet`, doubtsBox(), box);
  let shown = "";
  const follow = async () => {
    const fresh = h("div", {}, await freshContent(id));
    if (fresh.innerHTML !== shown) {
      shown = fresh.innerHTML;
      box.replaceChildren(...fresh.children);
    }
    if (dialog.isConnected) setTimeout(follow, POLL_MS);
  };
  follow();
}
