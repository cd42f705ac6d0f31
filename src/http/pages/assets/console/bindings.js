// Customers who paid from an account other than the one they are bound to.

import { h } from "../dom.js";
import { post } from "./api.js";
import { action, ask } from "./dialogs.js";
import { address, badge, buttonRow, heading, pagedTable, tabs, when } from "./widgets.js";

/** @import { Binding, Place } from "./types.js" */
/** @import { Columns } from "./widgets.js" */

/** @type {[value: string, label: string][]} */
const TABS = [
  ["pending_review", "In review"],
  ["active", "Active"],
  ["revoked", "Revoked"],
];

/** @param {Binding} binding */
function pathOf(binding) {
  return `customers/${encodeURIComponent(binding.customer_id)}/binding`;
}

/** @param {Binding} binding */
function askApprove(binding) {
  ask({
    title: "Approve the new account",
    intro: `${binding.customer_id} is bound to it, and the held money is credited.`,
    confirm: "Approve",
    async submit() {
      await post(`${pathOf(binding)}/approve`);
      return "Approved";
    },
  });
}

/** @param {Binding} binding */
function askRevoke(binding) {
  ask({
    title: "Revoke the binding",
    intro: "Any held money stays unmatched, and the customer's next payment binds afresh.",
    confirm: "Revoke",
    async submit() {
      await post(`${pathOf(binding)}/revoke`);
      return "Revoked";
    },
  });
}

/** @param {Binding} binding */
function actionsOn(binding) {
  return buttonRow(
    binding.status === "pending_review" && action("Approve", () => askApprove(binding)),
    binding.status !== "revoked" && action("Revoke", () => askRevoke(binding)),
  );
}

/** @type {Columns<Binding>} */
const COLUMNS = [
  ["Customer", (binding) => h("strong", {}, binding.customer_id)],
  ["Status", (binding) => badge(binding.status)],
  ["Bound to", (binding) => address(binding.account)],
  ["Now paid from", (binding) => address(binding.pending_account)],
  ["Since", (binding) => when(binding.updated_at)],
  ["", actionsOn],
];

/** @param {Place} place */
export async function bindingsPage({ query }) {
  const status = query.get("status") ?? "pending_review";
  const ifEmpty = status === "pending_review" ? "Nobody is waiting for a review." : "No bindings here.";
  return [
    heading("Reviews", "A customer who pays from a new account cannot pay again until you decide."),
    tabs("reviews", "status", status, TABS),
    await pagedTable("bindings", { status }, COLUMNS, ifEmpty),
  ];
}
