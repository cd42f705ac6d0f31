// Customers who paid from an account other than the one they are bound to.

import { h } from "../dom.js";
import { post } from "./api.js";
import { action, ask } from "./dialogs.js";
import { address, badge, heading, pagedTable, tabs, when } from "./widgets.js";

/** @import { Binding, Place } from "./types.js" */

/** @param {Binding} binding */
function actionsOn(binding) {
  const path = `customers/${encodeURIComponent(binding.customer_id)}/binding`;
  const approve = () =>
    ask({
      title: "Approve the new account",
      intro: `${binding.customer_id} is bound to it, and the held money is credited.`,
      confirm: "Approve",
      submit: () => post(`${path}/approve`).then(() => "Approved"),
    });
  const revoke = () =>
    ask({
      title: "Revoke the binding",
      intro: "Any held money stays unmatched, and the customer's next payment binds afresh.",
      confirm: "Revoke",
      submit: () => post(`${path}/revoke`).then(() => "Revoked"),
    });
  return h(
    "div",
    { class: "actions" },
    binding.status === "pending_review" && action("Approve", approve),
    binding.status !== "revoked" && action("Revoke", revoke),
  );
}

/** @type {import("./widgets.js").Columns<Binding>} */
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
  return [
    heading("Reviews", "A customer who pays from a new account cannot pay again until you decide."),
    tabs("reviews", "status", status, [
      ["pending_review", "In review"],
      ["active", "Active"],
      ["revoked", "Revoked"],
    ]),
    await pagedTable(
      "bindings",
      { status },
      COLUMNS,
      status === "pending_review" ? "Nobody is waiting for a review." : "No bindings here.",
    ),
  ];
}
