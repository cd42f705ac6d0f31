// Refunds and payouts, which the merchant sends from their own wallet.

import { h } from "../dom.js";
import { isZero } from "./amounts.js";
import { get } from "./api.js";
import { askBatch } from "./batches.js";
import { NOTE, change, tell } from "./dialogs.js";
import { doubtsBox } from "./doubts.js";
import { askWithDryRun } from "./dry-run.js";
import { pagedTable } from "./lists.js";
import { askNewPayout } from "./new-payout.js";
import { exportButton } from "./periods.js";
import { showHowToSend } from "./sending.js";
import { abbreviate, address, badge, buttonRow, hash, heading, money, moneyText, note, when } from "./widgets.js";

/** @import { Effects, Payout, Transfer } from "#api" */
/** @import { Columns } from "./lists.js" */
/** @import { Place } from "./types.js" */

/** @param {string} id */
async function askCancel(id) {
  const payout = await get(`payouts/${id}`);
  const validUntil = payout.transaction_valid_until;
  const consequence = payout.destination
    ? "Do not send it afterwards: it would count all the same."
    : "Its link then takes no address.";
  const warning =
    validUntil &&
    h(
      "p",
      { class: "notice warn" },
      "A transaction has been written for it, and cancelling does not stop that. Once signed, it can succeed until ",
      when(validUntil),
      ", unless your account sends another first.",
    );
  askWithDryRun({
    title: `Cancel this ${payout.kind} of ${moneyText(payout)}`,
    intro: [note(consequence), warning],
    fields: [
      { name: "warned", label: "I know that it may still leave", checkbox: true, hidden: !warning, hasNoEffect: true },
      NOTE,
    ],
    confirm: `Cancel ${payout.kind}`,
    request: ({ note }) => ({ path: `payouts/${id}/cancel`, body: { note } }),
    check({ warned }) {
      if (warning && !warned) throw new Error("Tick the box to cancel it all the same.");
    },
    done: () => "Cancelled",
  });
}

/**
 * What has lately left for no other payout, and anything older of the very amount.
 * @param {Payout} payout
 */
async function candidatesFor({ id, asset, unsent_amount }) {
  const lists = await Promise.all(
    [unsent_amount, null].map((amount) => get("transfers", { direction: "out", asset, amount, limit: 100 })),
  );
  const distinct = new Map(lists.flatMap((list) => list.transfers).map((transfer) => [transfer.id, transfer]));
  return [...distinct.values()].filter((transfer) => [null, id].includes(transfer.payout_id));
}

/** @param {Transfer} transfer */
function sentLabel(transfer) {
  return `${moneyText(transfer)} to ${abbreviate(transfer.to)}, ${when(transfer.closed_at).textContent}`;
}

/** @param {Effects} effects */
const isAnotherAmount = ({ payout }) => payout?.sent_amount !== payout?.amount;

/**
 * @param {Payout} payout
 * @param {Transfer[]} candidates
 * @param {Effects} effects
 */
function warningsOf({ kind, created_at }, candidates, effects) {
  const chosen = candidates.find(({ id }) => effects.transfers.some((transfer) => transfer.id === id));
  const isOlder = chosen && chosen.closed_at < created_at;
  return [
    isAnotherAmount(effects) && h("p", { class: "notice warn" }, `That is not this ${kind}'s amount.`),
    isOlder && h("p", { class: "notice warn" }, `That transfer left before this ${kind} was made.`),
  ];
}

/** @param {Payout} payout */
async function askMarkSent(payout) {
  const candidates = await candidatesFor(payout);
  const title = `Mark this ${payout.kind} of ${moneyText(payout)} as sent`;
  if (!candidates.length) {
    tell(
      title,
      doubtsBox(),
      note(`No ${payout.asset} has been seen leaving your account that is not another payout's.`),
    );
    return;
  }

  const fitting = candidates.filter((transfer) => transfer.amount === payout.unsent_amount && !transfer.payout_id);
  const likeliest = fitting.find((transfer) => transfer.to === payout.destination) ?? fitting[0];
  /** @type {[value: string, label: string][]} */
  const options = candidates.map((transfer) => [transfer.id, sentLabel(transfer)]);
  const asking = askWithDryRun({
    title,
    intro: "It completes with what that transfer sent. This cannot be undone.",
    fields: [
      { name: "transfer_id", label: "Transfer", options: [["", "Choose one"], ...options], value: likeliest?.id },
      { name: "differs", label: "Yes, I sent another amount for it", checkbox: true, hidden: true, hasNoEffect: true },
      NOTE,
    ],
    confirm: "Mark as sent",
    request({ transfer_id, force, note }) {
      if (!transfer_id) throw new Error("No transfer has just this amount. Choose the one that you sent for it.");
      return { path: `payouts/${payout.id}/complete`, body: { transfer_id, force: Boolean(force), note } };
    },
    explain(effects) {
      asking.reveal("differs", isAnotherAmount(effects));
      return warningsOf(payout, candidates, effects);
    },
    check({ differs }, effects) {
      if (isAnotherAmount(effects) && !differs) throw new Error("Tick the box if you did send another amount for it.");
    },
    done: () => "Marked as sent",
  });
  asking.field("transfer_id").addEventListener("input", () => {
    asking.field("differs").checked = false;
    asking.field("force").checked = false;
  });
}

/** @param {Payout} payout */
function actionsOn(payout) {
  const isPending = payout.status === "pending";
  if (!isPending && payout.status !== "unclaimed") return null;
  return buttonRow(
    change(isPending ? "Send" : "Claim link", () => showHowToSend(payout)),
    isPending && change("Mark sent", () => askMarkSent(payout)),
    change("Cancel", () => askCancel(payout.id)),
  );
}

/** @param {Payout} payout */
function amountCell(payout) {
  const kind = payout.kind === "refund" ? "Refund" : "Payout";
  const differs = !isZero(payout.sent_amount) && payout.sent_amount !== payout.amount;
  const sent = differs && h("small", {}, badge("mismatch", "warn"), " sent ", money(payout.sent_amount, payout.asset));
  return [money(payout.amount, payout.asset), h("small", {}, kind), sent];
}

/** @param {Payout} payout */
function orderCell({ reference_id, customer_id, payment_id }) {
  const payment = payment_id && h("small", {}, h("a", { href: `#/payments/${payment_id}` }, "View payment"));
  return [reference_id, customer_id && h("small", {}, customer_id), payment];
}

/** @type {Columns<Payout>} */
export const PAYOUT_COLUMNS = [
  ["Amount", amountCell],
  ["Status", (payout) => [badge(payout.status), h("small", {}, hash(payout.tx_hash))]],
  ["For", orderCell],
  [
    "To",
    (payout) => [address(payout.destination), payout.memo && h("small", {}, `${payout.memo_type} ${payout.memo}`)],
  ],
  ["Created", (payout) => when(payout.created_at)],
  ["", actionsOn],
];

/** @param {Place} place */
export async function refundsPage({ overview }) {
  const buttons = [
    exportButton("payouts", {}),
    Number(overview?.pending_payouts) > 1 && change("Send together", askBatch, ""),
    change("New payout", () => askNewPayout(overview?.assets ?? []), "primary"),
  ];
  return [
    heading(
      "Refunds and payouts",
      "An unclaimed one waits for its recipient. A pending one waits for your wallet.",
      buttons,
    ),
    await pagedTable("payouts", {}, PAYOUT_COLUMNS, "No refunds or payouts yet."),
  ];
}
