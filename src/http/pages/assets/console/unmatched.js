// The inbox of money that no payment has claimed.

import { h } from "../dom.js";
import { get, post, request } from "./api.js";
import { action, ask } from "./dialogs.js";
import { askRefund } from "./refunds.js";
import { address, badge, heading, money, pagedTable, tabs, when, words } from "./widgets.js";

/** @import { Field, Payment, Place, Transfer } from "./types.js" */

/** @type {Field} */
export const FORCE = { name: "force", label: "Even if another payment for the same order has settled", checkbox: true };

/** @param {Transfer} transfer */
export function memoOf(transfer) {
  const reference = transfer.muxed_id ?? transfer.memo;
  return reference ? h("code", { class: "stranger" }, reference) : h("span", { class: "muted" }, "None");
}

/** @param {Transfer} transfer */
async function askAssign(transfer) {
  /** @type {{ suggestions: { why: string, payment: Payment }[] }} */
  const { suggestions } = await get(`transfers/${transfer.id}/suggestions`);
  const choose = (/** @type {string} */ id) => {
    const field = /** @type {HTMLInputElement} */ (form.elements.namedItem("payment_id"));
    field.value = id;
    field.focus();
  };
  const choices = suggestions.map(({ why, payment }) =>
    h(
      "button",
      { type: "button", class: "suggestion", click: () => choose(payment.id) },
      h(
        "span",
        {},
        money(payment.amount, payment.asset),
        " · ",
        payment.description ?? payment.reference_id ?? payment.memo,
      ),
      badge(why, "info"),
    ),
  );
  const form = ask({
    title: "Assign to a payment",
    intro: h(
      "div",
      {},
      h(
        "p",
        { class: "muted" },
        money(transfer.amount, transfer.asset),
        " is credited to it. ",
        choices.length ? "These look likely:" : "No payment looks likely.",
      ),
      choices,
    ),
    fields: [{ name: "payment_id", label: "Payment id", required: true }, FORCE],
    confirm: "Assign",
    submit: ({ payment_id, force }) =>
      post(`transfers/${transfer.id}/assign`, { payment_id, force: Boolean(force) }).then(() => "Assigned"),
  });
}

/** @param {Transfer} transfer */
function actionsOn(transfer) {
  const path = `transfers/${transfer.id}`;
  const isUsable = transfer.amount !== null && transfer.status !== "refunded";
  return h(
    "div",
    { class: "actions" },
    isUsable && transfer.refunded_amount === "0.00" && action("Assign", () => askAssign(transfer)),
    isUsable && action("Refund", () => askRefund(path, "Blank refunds all that remains.")),
    transfer.status === "unmatched" && action("Dismiss", () => post(`${path}/dismiss`).then(() => "Dismissed")),
  );
}

async function exportAll() {
  const href = URL.createObjectURL(await (await request("GET", "transfers", { query: { format: "csv" } })).blob());
  h("a", { href, download: "transfers.csv" }).click();
  URL.revokeObjectURL(href);
}

/** @type {import("./widgets.js").Columns<Transfer>} */
const COLUMNS = [
  ["Amount", (transfer) => money(transfer.amount, transfer.asset)],
  [
    "Reason",
    ({ reason, payment_id }) => [
      badge(words(reason ?? ""), "warn"),
      payment_id && h("small", {}, h("a", { href: `#/payments/${payment_id}` }, "View payment")),
    ],
  ],
  ["Memo", memoOf],
  ["From", (transfer) => address(transfer.from)],
  ["Received", (transfer) => when(transfer.closed_at)],
  ["", actionsOn],
];

/** @param {Place} place */
export async function unmatchedPage({ query }) {
  const status = query.get("status") ?? "unmatched";
  return [
    heading(
      "Unmatched",
      "Money that arrived, and that no payment could take.",
      action("Export all transfers", exportAll, ""),
    ),
    tabs("unmatched", "status", status, [
      ["unmatched", "Inbox"],
      ["dismissed", "Dismissed"],
      ["refunded", "Refunded"],
    ]),
    await pagedTable(
      "transfers",
      { status },
      COLUMNS,
      status === "unmatched" ? "Every stroop is accounted for." : "Nothing here.",
    ),
  ];
}
