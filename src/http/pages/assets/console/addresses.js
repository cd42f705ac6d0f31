// Deposit addresses, and the money that has been sent to each.

import { h } from "../dom.js";
import { get, post, session } from "./api.js";
import { ask, change, creation } from "./dialogs.js";
import { pagedTable, table } from "./lists.js";
import { refundButton } from "./new-refund.js";
import { exportButton } from "./periods.js";
import { totalsCard, totalsCell } from "./totals.js";
import { amountCell } from "./unmatched.js";
import { address, badge, card, copyable, facts, heading, searchForm, when } from "./widgets.js";

/** @import { DepositAddress, Transfer } from "#api" */
/** @import { Place } from "./types.js" */
/** @import { Columns } from "./lists.js" */

/** @type {Columns<DepositAddress>} */
export const ADDRESS_COLUMNS = [
  ["Memo", (entry) => h("a", { href: `#/addresses/${entry.id}` }, h("code", {}, entry.memo))],
  ["Status", (entry) => badge(entry.status)],
  ["Customer", (entry) => entry.customer_id],
  ["Deposits", (entry) => entry.sequence],
  ["Arrived", totalsCell],
  ["Created", (entry) => when(entry.created_at)],
];

/** @type {Columns<Transfer>} */
const TRANSFER_COLUMNS = [
  ["Amount", amountCell],
  [
    "Status",
    (transfer) => [
      badge(transfer.disputed ? "disputed" : transfer.status),
      transfer.reason && badge(transfer.reason, "warn"),
    ],
  ],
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
      const created = await post("addresses", values, { idempotencyKey });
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
    ["Takes deposits since", entry.since && when(entry.since)],
    ["Id", copyable(entry.id)],
  ]);
  return [
    h("a", { href: "#/addresses" }, "← Addresses"),
    heading([entry.customer_id ?? entry.memo, badge(entry.status)], entry.description, close, visit),
    card(details),
    totalsCard(entry),
    session.role !== "create" &&
      (await pagedTable("transfers", { address_id: entry.id }, TRANSFER_COLUMNS, "No deposit has been seen.")),
  ];
}

/**
 * A `create` key may not search, and finds an address only by its exact customer.
 * @param {string} q
 */
async function addressesFor(q) {
  if (session.role === "create") {
    const ifEmpty = "Nothing was found. Your key finds an address only by its customer, in the very same letter case.";
    return pagedTable("addresses", { customer_id: q }, ADDRESS_COLUMNS, ifEmpty);
  }
  const { addresses } = await get("search", { q });
  return table(
    ADDRESS_COLUMNS,
    addresses,
    "No address has that customer, memo or muxed address. Give the whole of it.",
  );
}

/** @param {Place} place */
export async function addressesPage({ id, query }) {
  if (id) return addressPage(id);
  const q = query.get("q")?.trim();
  const create = creation("New address", askNewAddress, "primary");
  const findsBy = session.role === "create" ? "Customer" : "Customer, memo or muxed address";
  return [
    heading(
      "Addresses",
      "A lasting memo for each customer, which takes any amount.",
      exportButton("addresses", {}),
      create,
    ),
    h("div", { class: "filters" }, searchForm("addresses", { q }, findsBy)),
    q ? await addressesFor(q) : await pagedTable("addresses", {}, ADDRESS_COLUMNS, "No addresses yet."),
  ];
}
