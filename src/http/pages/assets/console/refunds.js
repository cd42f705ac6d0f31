// Refunds and payouts, which the merchant sends from their own wallet.

import { h } from "../dom.js";
import { get, post } from "./api.js";
import { isPositive, isZero, minus } from "./amounts.js";
import { NOTE, ask, change, tell } from "./dialogs.js";
import { pagedTable } from "./lists.js";
import { address, badge, buttonRow, copyable, facts, hash, heading, money, note, when } from "./widgets.js";

/** @import { MemoType, Payout, Transfer } from "#api" */
/** @import { Field } from "./types.js" */
/** @import { Columns } from "./lists.js" */

/**
 * @typedef {object} Refundable
 * @property {`payments/${string}` | `transfers/${string}`} path
 * @property {string} label What money it is, and how much.
 * @property {string} amount What is offered.
 */

/** @type {[value: MemoType | "", label: string][]} */
const MEMO_TYPES = [
  ["", "Choose, if there is a memo"],
  ["id", "ID (a number)"],
  ["text", "Text"],
  ["hash", "Hash"],
];

/** @param {Payout} payout */
const outstanding = (payout) => minus(payout.amount, payout.sent_amount);

/** @param {Payout} payout */
function showHowToSend(payout) {
  if (payout.status !== "pending") return `This ${payout.kind} is now ${payout.status}. Do not send it.`;
  const contractAdvice = "Send it by a transfer on the asset's contract. It needs no memo.";
  tell(
    `Send ${outstanding(payout)} ${payout.asset} from your wallet`,
    note("Nothing has been sent by this. lumenhook holds no key, and waits to see the payment leave your account."),
    facts([
      ["Amount", money(outstanding(payout), payout.asset)],
      ["Already sent", !isZero(payout.sent_amount) && money(payout.sent_amount, payout.asset)],
      ["To", copyable(payout.destination)],
      ["Memo", payout.memo && copyable(payout.memo)],
      ["Memo type", payout.memo_type?.toUpperCase()],
    ]),
    payout.payment_uri
      ? h("a", { class: "button primary wide", href: payout.payment_uri }, "Open in wallet")
      : note(contractAdvice),
  );
}

/** @param {Transfer} transfer */
export const remainderOf = (transfer) => transfer.amount && minus(transfer.amount, transfer.refunded_amount);

/**
 * @param {Transfer} transfer
 * @param {string} [what]
 * @returns {Refundable[]} Empty if nothing of it is left.
 */
export function refundableOf(transfer, what = "of this transfer") {
  const amount = remainderOf(transfer);
  if (!amount || !isPositive(amount)) return [];
  return [{ path: `transfers/${transfer.id}`, label: `${amount} ${transfer.asset} ${what}`, amount }];
}

/** @param {Refundable[]} choices The likeliest comes first. */
export function askRefund(choices) {
  const [first] = choices;
  /** @type {Field} */
  const which = { name: "path", label: "Which money", options: choices.map(({ path, label }) => [path, label]) };
  const form = ask({
    title: choices.length === 1 ? `Refund up to ${first.label}` : "Refund",
    intro: "Ask the payer where it should go. The account that it came from may be an exchange's.",
    fields: [
      ...(choices.length > 1 ? [which] : []),
      { name: "destination", label: "Destination address", required: true },
      { name: "amount", label: "Amount", value: first.amount, required: true },
      { name: "memo", label: "Memo", hint: "An exchange needs its own. For a personal wallet, leave it blank." },
      {
        name: "memo_type",
        label: "Memo type",
        options: MEMO_TYPES,
        hint: "An exchange credits only the type it names.",
      },
      NOTE,
    ],
    confirm: "Create refund",
    async submit({ path, destination, amount, memo, memo_type, note }, idempotencyKey) {
      const type = MEMO_TYPES.find(([value]) => value === memo_type)?.[0] || undefined;
      if (memo && !type) throw new Error("Choose the memo's type.");
      const chosen = choices.find((choice) => choice.path === path) ?? first;
      const body = { destination, amount, memo, memo_type: memo ? type : undefined, note };
      showHowToSend(await post(`${chosen.path}/refunds`, body, idempotencyKey));
    },
  });
  form.querySelector("[name=path]")?.addEventListener("change", ({ target }) => {
    const { selectedIndex } = /** @type {HTMLSelectElement} */ (target);
    const amount = /** @type {HTMLInputElement} */ (form.elements.namedItem("amount"));
    amount.value = choices[selectedIndex].amount;
  });
}

/**
 * What has been refunded of a payment or a transfer, and what only promised.
 * @param {{ refunded_amount: string, refund_pending_amount: string, asset: string | null }} subject
 */
export function refundNotes({ refunded_amount, refund_pending_amount, asset }) {
  const sent = minus(refunded_amount, refund_pending_amount);
  return [
    !isZero(sent) && h("small", {}, "Refunded: ", money(sent, asset)),
    !isZero(refund_pending_amount) &&
      h("small", {}, h("a", { href: "#/refunds" }, "Refund pending"), ": ", money(refund_pending_amount, asset)),
  ];
}

/** @param {Payout} payout */
function askCancel(payout) {
  const kept = isZero(payout.sent_amount) ? "" : ` The ${payout.sent_amount} that has left stays refunded.`;
  ask({
    title: `Cancel this ${payout.kind} of ${payout.amount} ${payout.asset}`,
    intro: `Do not send it afterwards: it would count all the same.${kept}`,
    confirm: `Cancel ${payout.kind}`,
    async submit() {
      await post(`payouts/${payout.id}/cancel`);
      return "Cancelled";
    },
  });
}

/** @param {Payout} payout */
async function askMarkSent(payout) {
  const { transfers } = await get("transfers", { direction: "out", asset: payout.asset, limit: 100 });
  const candidates = transfers.filter((transfer) => [null, payout.id].includes(transfer.payout_id));
  candidates.sort((a, b) => Number(b.to === payout.destination) - Number(a.to === payout.destination));
  const title = `Mark this ${payout.kind} of ${payout.amount} ${payout.asset} as sent`;
  if (!candidates.length) {
    tell(title, note(`No ${payout.asset} has been seen leaving your account that is not another payout's.`));
    return;
  }

  const label = (/** @type {Transfer} */ { amount, asset, to, closed_at }) =>
    `${amount} ${asset} to ${to.slice(0, 5)}…${to.slice(-5)}, ${new Date(closed_at).toLocaleString()}`;
  ask({
    title,
    intro: "It completes with what that transfer sent, even if that is less or more.",
    fields: [
      { name: "transfer_id", label: "Transfer", options: candidates.map((transfer) => [transfer.id, label(transfer)]) },
      { name: "force", label: "Even if it went to another address", checkbox: true },
    ],
    confirm: "Mark as sent",
    async submit({ transfer_id, force }) {
      await post(`payouts/${payout.id}/complete`, { transfer_id, force: Boolean(force) });
      return "Marked as sent";
    },
  });
}

/** @param {Payout} payout */
function actionsOn(payout) {
  if (payout.status !== "pending") return null;
  return buttonRow(
    change("Send", async () => showHowToSend(await get(`payouts/${payout.id}`))),
    change("Mark sent", () => askMarkSent(payout)),
    change("Cancel", () => askCancel(payout)),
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
function orderCell({ reference_id, payment_id }) {
  return [reference_id, payment_id && h("small", {}, h("a", { href: `#/payments/${payment_id}` }, "View payment"))];
}

/** @type {Columns<Payout>} */
export const PAYOUT_COLUMNS = [
  ["Amount", amountCell],
  ["Status", (payout) => [badge(payout.status), h("small", {}, hash(payout.tx_hash))]],
  ["Order", orderCell],
  [
    "To",
    (payout) => [address(payout.destination), payout.memo && h("small", {}, `${payout.memo_type} ${payout.memo}`)],
  ],
  ["Created", (payout) => when(payout.created_at)],
  ["", actionsOn],
];

export async function refundsPage() {
  return [
    heading("Refunds and payouts", "Each is pending until your own wallet has sent it."),
    await pagedTable("payouts", {}, PAYOUT_COLUMNS, "No refunds or payouts yet."),
  ];
}
