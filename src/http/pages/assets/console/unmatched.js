// The inbox of money that no payment has claimed.

import { h } from "../dom.js";
import { isZero } from "./amounts.js";
import { get, post } from "./api.js";
import { action, ask, tell } from "./dialogs.js";
import { exportButton } from "./periods.js";
import { askRefund, refundNotes, refundableOf, remainderOf } from "./refunds.js";
import { address, badge, buttonRow, heading, money, note, pagedTable, tabs, when, words } from "./widgets.js";

/** @import { Field, Place, Suggestion, Transfer } from "./types.js" */
/** @import { Columns } from "./widgets.js" */

/** @type {[value: string, label: string][]} */
const TABS = [
  ["unmatched", "Inbox"],
  ["dismissed", "Dismissed"],
  ["refunded", "Refunded or pending"],
];

/** @type {Field} */
export const FORCE = { name: "force", label: "Even if another payment for the same order has settled", checkbox: true };

/** @param {Transfer} transfer */
export function memoOf(transfer) {
  const reference = transfer.muxed_id ?? transfer.memo;
  return reference ? h("code", { class: "stranger" }, reference) : h("span", { class: "muted" }, "None");
}

/**
 * @param {Suggestion} suggestion
 * @param {(paymentId: string) => void} choose
 */
function suggestionButton({ why, payment }, choose) {
  const name = payment.description ?? payment.reference_id ?? payment.memo;
  const label = h("span", {}, money(payment.amount, payment.asset), " · ", name);
  return h(
    "button",
    { type: "button", class: "suggestion", click: () => choose(payment.id) },
    label,
    badge(why, "info"),
  );
}

/** @param {Transfer} transfer */
async function askAssign(transfer) {
  /** @type {{ suggestions: Suggestion[] }} */
  const { suggestions } = await get(`transfers/${transfer.id}/suggestions`);
  const choose = (/** @type {string} */ id) => {
    const field = /** @type {HTMLInputElement} */ (form.elements.namedItem("payment_id"));
    field.value = id;
    field.focus();
  };
  const choices = suggestions.map((suggestion) => suggestionButton(suggestion, choose));
  const verdict = choices.length > 0 ? "These look likely:" : "No payment looks likely.";
  const lead = note(money(transfer.amount, transfer.asset), " is credited to it. ", verdict);

  const form = ask({
    title: "Assign to a payment or an address",
    intro: h("div", {}, lead, choices),
    fields: [
      { name: "payment_id", label: "Payment id" },
      { name: "address_id", label: "Or a deposit address's id" },
      FORCE,
    ],
    confirm: "Assign",
    async submit({ payment_id, address_id, force }) {
      await post(`transfers/${transfer.id}/assign`, { payment_id, address_id, force: Boolean(force) });
      return "Assigned";
    },
  });
}

/** @param {Transfer} transfer */
async function dismiss(transfer) {
  await post(`transfers/${transfer.id}/dismiss`);
  return "Dismissed";
}

/** @param {Transfer} transfer */
function actionsOn(transfer) {
  const refundable = refundableOf(transfer);
  const hasRefund = !isZero(transfer.refunded_amount);
  const explain = () => tell("It cannot be assigned", note("Part of it is refunded. Refund the rest, or dismiss it."));
  return buttonRow(
    refundable.length > 0 && action("Assign", hasRefund ? explain : () => askAssign(transfer)),
    refundable.length > 0 && action("Refund", () => askRefund(refundable)),
    transfer.status === "unmatched" && action("Dismiss", () => dismiss(transfer)),
  );
}

/** @param {Transfer} transfer */
function reasonCell({ reason, payment_id, address_id }) {
  const payment = payment_id && h("small", {}, h("a", { href: `#/payments/${payment_id}` }, "View payment"));
  const deposits = address_id && h("small", {}, h("a", { href: `#/addresses/${address_id}` }, "View address"));
  return [badge(words(reason ?? ""), "warn"), payment, deposits];
}

/** @param {Transfer} transfer */
function amountCell(transfer) {
  const remainder = remainderOf(transfer);
  const isPartly = remainder && transfer.status !== "refunded" && !isZero(transfer.refunded_amount);
  if (!isPartly) return [money(transfer.amount, transfer.asset), ...refundNotes(transfer)];
  const whole = h("small", {}, "remain of ", money(transfer.amount, transfer.asset));
  return [money(remainder, transfer.asset), whole, ...refundNotes(transfer)];
}

/** @type {Columns<Transfer>} */
const COLUMNS = [
  ["Amount", amountCell],
  ["Reason", reasonCell],
  ["Memo", memoOf],
  ["From", (transfer) => address(transfer.from)],
  ["Received", (transfer) => when(transfer.closed_at)],
  ["", actionsOn],
];

/** @param {Place} place */
export async function unmatchedPage({ query }) {
  const status = query.get("status") ?? "unmatched";
  const exportThese = exportButton("transfers", `${status} transfers`, { status });
  const ifEmpty = status === "unmatched" ? "Every stroop is accounted for." : "Nothing here.";
  return [
    heading("Unmatched", "Money that arrived, and that no payment could take.", exportThese),
    tabs("unmatched", "status", status, TABS),
    await pagedTable("transfers", { status }, COLUMNS, ifEmpty),
  ];
}
