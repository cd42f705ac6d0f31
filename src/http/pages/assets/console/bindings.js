// Customers who paid from an account other than the one they are bound to.

import { h } from "../dom.js";
import { get } from "./api.js";
import { NOTE, change } from "./dialogs.js";
import { askWithDryRun } from "./dry-run.js";
import { pagedTable, table } from "./lists.js";
import { TRANSFER_COLUMNS } from "./unmatched.js";
import { address, badge, buttonRow, card, heading, money, note, tabs, when } from "./widgets.js";

/** @import { Binding, Effects } from "#api" */
/** @import { Place } from "./types.js" */
/** @import { Columns } from "./lists.js" */

/** @type {[value: string, label: string][]} */
const TABS = [
  ["pending_review", "In review"],
  ["active", "Active"],
  ["revoked", "Revoked"],
];
const NOTHING_HELD =
  "No money is credited, since none waits for this review any more. What is left is under Unmatched.";

/**
 * @param {Binding} binding
 * @returns {`customers/${string}/binding`}
 */
function pathOf(binding) {
  return `customers/${encodeURIComponent(binding.customer_id)}/binding`;
}

/** @param {Binding["held"][number]} held */
function heldLine(held) {
  const fate = !held.creditable && h("small", {}, "Stays unmatched, also if you approve.");
  return h("div", {}, h("a", { href: `#/payments/${held.payment_id}` }, money(held.amount, held.asset)), fate);
}

/** @param {Binding} binding */
function askApprove(binding) {
  askWithDryRun({
    title: `Approve a new account for ${binding.customer_id}`,
    fields: [NOTE],
    confirm: "Approve",
    request: ({ note }) => ({ path: `${pathOf(binding)}/approve`, body: { note } }),
    explain: ({ binding_before, transfers }) => [
      h("p", {}, "They are bound to ", h("code", {}, binding_before?.pending_account)),
      transfers.length === 0 && h("p", {}, NOTHING_HELD),
    ],
    done: () => "Approved",
  });
}

/**
 * @param {Binding} listed
 * @param {Effects} effects
 */
function revocation(listed, { binding_before: before }) {
  const isDecided = listed.status === "pending_review" && before?.status === "active";
  const warning = "Someone has approved this review meanwhile. Revoking now would undo that.";
  const unbound = before?.account && h("span", {}, "They are no longer bound to ", address(before.account), ". ");
  return [
    isDecided && h("p", { class: "notice warn" }, warning),
    h("p", {}, unbound, "Their next payment binds them afresh."),
  ];
}

/** @param {Binding} binding */
function askRevoke(binding) {
  askWithDryRun({
    title: `Revoke the binding of ${binding.customer_id}`,
    fields: [NOTE],
    confirm: "Revoke",
    request: ({ note }) => ({ path: `${pathOf(binding)}/revoke`, body: { note } }),
    explain: (effects) => revocation(binding, effects),
    done: () => "Revoked",
  });
}

/** @param {Binding} binding */
function actionsOn(binding) {
  return buttonRow(
    binding.status === "pending_review" && change("Approve", () => askApprove(binding)),
    binding.status !== "revoked" && change("Revoke", () => askRevoke(binding)),
  );
}

/** @type {Columns<Binding>} */
const COLUMNS = [
  ["Customer", (binding) => h("strong", {}, binding.customer_id)],
  ["Status", (binding) => badge(binding.status)],
  ["Bound to", (binding) => address(binding.account)],
  ["Now paid from", (binding) => address(binding.pending_account)],
  ["Held", (binding) => binding.held.length > 0 && h("div", {}, binding.held.map(heldLine))],
  ["Since", (binding) => when(binding.updated_at)],
  ["", actionsOn],
];

async function partPaymentsCard() {
  const { transfers } = await get("transfers", { status: "unmatched", reason: "payer_in_review", limit: 100 });
  const unheld = transfers.filter((transfer) => !transfer.held);
  const advice =
    "A review starts once one account has sent enough to settle a payment. You can assign or refund these now.";
  return (
    unheld.length > 0 &&
    card(h("h2", {}, "Other money from unapproved accounts"), note(advice), table(TRANSFER_COLUMNS, unheld, ""))
  );
}

/** @param {Place} place */
export async function bindingsPage({ query }) {
  const status = query.get("status") ?? "pending_review";
  const ifEmpty = status === "pending_review" ? "Nobody is waiting for a review." : "No bindings here.";
  return [
    heading("Reviews", "A customer who pays from a new account cannot pay again until you decide."),
    tabs("reviews", { status }, "status", TABS),
    await pagedTable("bindings", { status }, COLUMNS, ifEmpty),
    status === "pending_review" && (await partPaymentsCard()),
  ];
}
