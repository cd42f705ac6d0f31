// Customers who paid from an account other than the one they are bound to.

import { h } from "../dom.js";
import { get, post } from "./api.js";
import { NOTE, ask, change } from "./dialogs.js";
import { pagedTable, table } from "./lists.js";
import { TRANSFER_COLUMNS } from "./unmatched.js";
import { address, badge, buttonRow, card, facts, heading, money, moneyText, note, tabs, when } from "./widgets.js";

/** @import { Binding, Transfer } from "#api" */
/** @import { Place } from "./types.js" */
/** @import { Columns } from "./lists.js" */

/** @type {[value: string, label: string][]} */
const TABS = [
  ["pending_review", "In review"],
  ["active", "Active"],
  ["revoked", "Revoked"],
];

/**
 * @param {Binding} binding
 * @returns {`customers/${string}/binding`}
 */
function pathOf(binding) {
  return `customers/${encodeURIComponent(binding.customer_id)}/binding`;
}

/** @param {Binding["held"][number]} held */
function heldLine(held) {
  const fate =
    !held.creditable && h("small", {}, "Stays unmatched: its payment is closed, or it is from a third account.");
  return h("div", {}, h("a", { href: `#/payments/${held.payment_id}` }, money(held.amount, held.asset)), fate);
}

/** @param {Binding} binding */
function askApprove(binding) {
  const credits = binding.held.filter((held) => held.creditable);
  const outcome = credits.length > 0 ? `${credits.map(moneyText).join(" and ")} credited` : "nothing credited";
  ask({
    title: `Approve a new account for ${binding.customer_id}`,
    intro: facts([
      ["New account", h("code", {}, binding.pending_account)],
      ["Held", binding.held.map(heldLine)],
      ["Outcome", `Bound to it, with ${outcome}`],
    ]),
    fields: [NOTE],
    confirm: "Approve",
    async submit({ note }) {
      const expected_credits = credits.map((held) => held.transfer_id);
      await post(`${pathOf(binding)}/approve`, { expected_account: binding.pending_account, expected_credits, note });
      return `Approved, with ${outcome}`;
    },
  });
}

/** @param {Binding} binding */
function askRevoke(binding) {
  const held = binding.held.length > 0 ? `${binding.held.map(moneyText).join(" and ")} stays unmatched. ` : "";
  ask({
    title: `Revoke the binding of ${binding.customer_id}`,
    intro: `${held}The customer's next payment binds afresh.`,
    fields: [NOTE],
    confirm: "Revoke",
    async submit({ note }) {
      await post(`${pathOf(binding)}/revoke`, { expected_account: binding.pending_account ?? binding.account, note });
      return "Revoked";
    },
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
  ["Held", (binding) => binding.held.map(heldLine)],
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
