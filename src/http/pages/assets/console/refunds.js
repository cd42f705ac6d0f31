// Refunds and payouts, which the merchant sends from their own wallet.

import { h } from "../dom.js";
import { post } from "./api.js";
import { action, ask, tell } from "./dialogs.js";
import { address, badge, buttonRow, copyable, facts, heading, money, note, pagedTable, when } from "./widgets.js";

/** @import { Payout } from "./types.js" */
/** @import { Columns } from "./widgets.js" */

/** @param {Payout} payout */
function showHowToSend(payout) {
  tell(
    "Send it from your wallet",
    note("lumenhook holds no key. It completes this when it sees the payment leave your account."),
    facts([
      ["Amount", money(payout.amount, payout.asset)],
      ["To", copyable(payout.destination)],
      ["Memo", copyable(payout.memo)],
    ]),
    h("a", { class: "button primary wide", href: payout.payment_uri }, "Open in wallet"),
  );
}

/**
 * @param {string} path Of a payment or a transfer.
 * @param {string} blankAmount What happens without an amount.
 */
export function askRefund(path, blankAmount) {
  ask({
    title: "Refund",
    intro: "Ask the payer where it should go. The account that it came from may be an exchange's.",
    fields: [
      { name: "destination", label: "Destination address", required: true },
      { name: "amount", label: "Amount", hint: blankAmount },
      { name: "memo", label: "Memo", hint: "An exchange needs its own. Blank generates one." },
    ],
    confirm: "Create refund",
    async submit(values, idempotencyKey) {
      showHowToSend(await post(`${path}/refunds`, values, idempotencyKey));
    },
  });
}

/** @param {Payout} payout */
async function cancel(payout) {
  await post(`payouts/${payout.id}/cancel`);
  return "Cancelled";
}

/** @param {Payout} payout */
function actionsOn(payout) {
  if (payout.status !== "pending") return null;
  return buttonRow(
    action("Send", () => showHowToSend(payout)),
    action("Cancel", () => cancel(payout)),
  );
}

/** @param {Payout} payout */
function amountCell(payout) {
  const kind = payout.kind === "refund" ? "Refund" : "Payout";
  return [money(payout.amount, payout.asset), h("small", {}, kind)];
}

/** @type {Columns<Payout>} */
const COLUMNS = [
  ["Amount", amountCell],
  ["Status", (payout) => badge(payout.status)],
  ["To", (payout) => address(payout.destination)],
  ["Memo", (payout) => h("code", {}, payout.memo)],
  ["Created", (payout) => when(payout.created_at)],
  ["", actionsOn],
];

export async function refundsPage() {
  return [
    heading("Refunds and payouts", "Each is pending until your own wallet has sent it."),
    await pagedTable("payouts", {}, COLUMNS, "No refunds or payouts yet."),
  ];
}
