// Deposit addresses, and the money that has been sent to each.

import { h } from "../dom.js";
import { get, post, session } from "./api.js";
import { ask, change, creation } from "./dialogs.js";
import { askRefund, refundNotes, refundableOf } from "./refunds.js";
import { pagedTable } from "./lists.js";
import { address, badge, card, copyable, facts, heading, money, searchForm, when } from "./widgets.js";

/** @import { DepositAddress, Transfer } from "#api" */
/** @import { Place } from "./types.js" */
/** @import { Columns } from "./lists.js" */

/** @type {Columns<DepositAddress>} */
export const ADDRESS_COLUMNS = [
  ["Memo", (entry) => h("a", { href: `#/addresses/${entry.id}` }, h("code", {}, entry.memo))],
  ["Status", (entry) => badge(entry.status)],
  ["Customer", (entry) => entry.customer_id],
  ["Deposits", (entry) => entry.sequence],
  ["Created", (entry) => when(entry.created_at)],
];

/** @param {Transfer} transfer */
function refundButton(transfer) {
  const refundable = refundableOf(transfer);
  return refundable.length > 0 && change("Refund", () => askRefund(refundable));
}

/** @type {Columns<Transfer>} */
const TRANSFER_COLUMNS = [
  ["Amount", (transfer) => money(transfer.amount, transfer.asset)],
  [
    "Status",
    (transfer) => [
      badge(transfer.disputed ? "disputed" : transfer.status),
      transfer.reason && badge(transfer.reason, "warn"),
    ],
  ],
  ["Refunds", refundNotes],
  ["From", (transfer) => address(transfer.from)],
  ["Received", (transfer) => when(transfer.closed_at)],
  ["", refundButton],
];

function askNewAddress() {
  ask({
    title: "New deposit address",
    fields: [
      { name: "customer_id", label: "Customer id", hint: "Optional. A customer who has an address gets that one." },
      { name: "description", label: "Description", hint: "Optional. The payer sees it." },
    ],
    confirm: "Create address",
    async submit(values, idempotencyKey) {
      const created = await post("addresses", values, idempotencyKey);
      location.hash = `#/addresses/${created.id}`;
    },
  });
}

/** @param {DepositAddress} entry */
function askClose(entry) {
  ask({
    title: `Close the address with memo ${entry.memo}${entry.customer_id ? `, of ${entry.customer_id}` : ""}`,
    intro: "Money sent to it from now on will be unmatched. It cannot be opened again.",
    confirm: "Close address",
    async submit() {
      await post(`addresses/${entry.id}/close`);
      return "Closed";
    },
  });
}

/** @param {string} id */
async function addressPage(id) {
  const entry = await get(`addresses/${id}`);
  const close = entry.status === "active" && change("Close", () => askClose(entry), "");
  const visit = h("a", { class: "button", href: entry.checkout_url, target: "_blank" }, "Deposit page");
  const details = facts([
    ["Account", copyable(entry.destination_address)],
    ["Memo", copyable(entry.memo)],
    ["Muxed address", entry.muxed_address && copyable(entry.muxed_address)],
    ["Assets", entry.assets.join(", ")],
    ["Id", copyable(entry.id)],
  ]);
  return [
    h("a", { href: "#/addresses" }, "← Addresses"),
    heading([entry.customer_id ?? entry.memo, badge(entry.status)], entry.description, close, visit),
    card(details),
    session.role !== "create" &&
      (await pagedTable("transfers", { address_id: entry.id }, TRANSFER_COLUMNS, "No deposit has been seen.")),
  ];
}

/** @param {Place} place */
export async function addressesPage({ id, query }) {
  if (id) return addressPage(id);
  const customer = query.get("q")?.trim();
  const create = creation("New address", askNewAddress, "primary");
  const ifEmpty = customer ? "That customer has no address." : "No addresses yet.";
  return [
    heading("Addresses", "A lasting memo for each customer, which takes any amount.", create),
    h("div", { class: "filters" }, searchForm("addresses", "Customer id", customer)),
    await pagedTable("addresses", { customer_id: customer }, ADDRESS_COLUMNS, ifEmpty),
  ];
}
