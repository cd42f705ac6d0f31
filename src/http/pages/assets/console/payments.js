// Payments: the list and its search, one payment's timeline, and the form for a payment link.

import { h } from "../dom.js";
import { get, post } from "./api.js";
import { attemptEntry } from "./deliveries.js";
import { action, ask, tell } from "./dialogs.js";
import { askRefund } from "./refunds.js";
import { FORCE, memoOf } from "./unmatched.js";
import {
  address,
  badge,
  copyable,
  facts,
  heading,
  money,
  pagedTable,
  table,
  tabs,
  timeline,
  toneOf,
  when,
  words,
} from "./widgets.js";

/** @import { Delivery, Overview, Payment, Place, Transfer } from "./types.js" */

/** @type {import("./widgets.js").Columns<Payment>} */
export const PAYMENT_COLUMNS = [
  ["Amount", (payment) => h("a", { href: `#/payments/${payment.id}` }, money(payment.amount, payment.asset))],
  ["Status", (payment) => badge(payment.state)],
  ["Description", (payment) => payment.description],
  ["Order", (payment) => payment.reference_id],
  ["Memo", (payment) => h("code", {}, payment.memo)],
  ["Created", (payment) => when(payment.created_at)],
];

/** @param {Overview} overview */
export function newLinkButton(overview) {
  const open = () =>
    ask({
      title: "New payment link",
      fields: [
        { name: "amount", label: "Amount", required: true },
        { name: "asset", label: "Asset", options: overview.assets.map((code) => [code, code]) },
        { name: "description", label: "Description", hint: "Optional. The payer sees it." },
        { name: "reference_id", label: "Order id", hint: "Optional. It comes back in each webhook." },
        {
          name: "ttl_secs",
          label: "Expires after",
          value: "86400",
          options: [
            ["900", "15 minutes"],
            ["3600", "1 hour"],
            ["86400", "1 day"],
            ["604800", "1 week"],
          ],
        },
      ],
      confirm: "Create link",
      async submit(values, once) {
        /** @type {Payment} */
        const payment = await post("payments", { ...values, ttl_secs: Number(values.ttl_secs) }, once);
        location.hash = `#/payments/${payment.id}`;
        tell(
          "Your payment link",
          copyable(payment.checkout_url),
          h("a", { href: payment.checkout_url, target: "_blank" }, "Open the checkout page"),
        );
      },
    });
  return action("New payment link", open, "primary");
}

/**
 * @param {string} text
 * @returns {Promise<Payment[]>}
 */
async function search(text) {
  const listed = ["memo", "reference_id", "customer_id"].map(
    async (name) => (await get("payments", { [name]: text })).payments,
  );
  /** @type {Transfer[]} */
  const transfers = /^[0-9a-f]{64}$/i.test(text) ? (await get("transfers", { tx_hash: text })).transfers : [];
  const ids = /^[0-9a-f-]{36}$/i.test(text) ? [text] : transfers.flatMap((transfer) => transfer.payment_id ?? []);
  const found = (await Promise.all([...listed, ...ids.map((id) => get(`payments/${id}`).catch(() => []))])).flat();
  return [...new Map(found.map((payment) => [payment.id, payment])).values()];
}

/** @param {Place} place */
export async function paymentsPage({ id, query, overview }) {
  if (id) return paymentPage(id);
  const [status, text] = [query.get("status") ?? "", query.get("q")?.trim()];
  const box = h("input", {
    type: "search",
    value: text,
    "aria-label": "Search payments",
    placeholder: "Id, memo, order, customer or hash",
  });
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    location.hash = `#/payments?${new URLSearchParams({ q: box.value })}`;
  };
  const statuses = tabs("payments", "status", status, [
    ["", "All"],
    ["pending", "Pending"],
    ["underpaid", "Underpaid"],
    ["completed", "Completed"],
    ["expired", "Expired"],
    ["cancelled", "Cancelled"],
  ]);
  return [
    heading("Payments", null, newLinkButton(overview)),
    h("div", { class: "filters" }, statuses, h("form", { submit }, box)),
    text
      ? table(PAYMENT_COLUMNS, await search(text), "No payment matches that exactly.")
      : await pagedTable("payments", { status }, PAYMENT_COLUMNS, "No payments here."),
  ];
}

/** @param {Payment} payment */
async function history(payment) {
  /** @type {[{ events: { type: string, timestamp: string, data: { tx_hash?: string } }[] }, { deliveries: Delivery[] }]} */
  const [{ events }, { deliveries }] = await Promise.all([
    get("events", { payment_id: payment.id, limit: 100 }),
    get(`payments/${payment.id}/webhooks`),
  ]);
  const transfers = payment.transfers.map((transfer) => ({
    // A ledger's time is whole seconds, so a transfer is placed by the event that it raised.
    at: events.find((event) => event.data.tx_hash === transfer.tx_hash)?.timestamp ?? transfer.closed_at,
    tone: toneOf(transfer.status),
    title: [
      money(transfer.amount, transfer.asset),
      ` ${transfer.status}`,
      transfer.reason && `: ${words(transfer.reason)}`,
    ],
    detail: [transfer.from && "From ", address(transfer.from), " with memo ", memoOf(transfer)],
  }));
  const entries = [
    { at: payment.created_at, tone: "muted", title: "Payment created" },
    ...transfers,
    ...events.map((event) => ({ at: event.timestamp, tone: "info", title: ["Event ", h("code", {}, event.type)] })),
    ...deliveries.flatMap((delivery) => delivery.history.map((attempt) => attemptEntry(delivery, attempt))),
  ];
  return timeline(entries.sort((a, b) => Date.parse(a.at) - Date.parse(b.at)).reverse());
}

/** @param {Payment} payment */
function actionsOn(payment) {
  const [path, isOpen] = [`payments/${payment.id}`, ["pending", "underpaid"].includes(payment.state)];
  const accept = () =>
    ask({
      title: "Accept this payment",
      intro: "It settles with what it has received, late transfers included, and your webhook is told that it is paid.",
      fields: payment.reference_id ? [FORCE] : [],
      confirm: "Accept",
      submit: ({ force }) => post(`${path}/accept`, { force: Boolean(force) }).then(() => "Accepted"),
    });
  const cancel = () =>
    ask({
      title: "Cancel this payment",
      intro: "Money sent for it from now on will be unmatched.",
      confirm: "Cancel payment",
      submit: () => post(`${path}/cancel`).then(() => "Cancelled"),
    });
  return [
    payment.status !== "completed" && payment.transfers.length > 0 && action("Accept", accept, ""),
    !isOpen &&
      payment.paid_amount &&
      action(
        "Refund",
        () => askRefund(path, "Blank refunds the excess, or everything if the payment did not settle."),
        "",
      ),
    isOpen && action("Cancel", cancel, ""),
    h("a", { class: "button", href: payment.checkout_url, target: "_blank" }, "Checkout page"),
  ];
}

/** @param {string} id */
async function paymentPage(id) {
  /** @type {Payment} */
  const payment = await get(`payments/${id}`);
  const details = facts([
    ["Received", money(payment.paid_amount ?? "0.00", payment.asset)],
    ["Refunded", payment.refunded_amount !== "0.00" && money(payment.refunded_amount, payment.asset)],
    ["Order", payment.reference_id],
    ["Customer", payment.customer_id],
    ["Memo", h("code", {}, payment.memo)],
    ["Account", address(payment.destination_address)],
    ["Deadline", when(payment.expires_at)],
    ["Id", copyable(payment.id)],
  ]);
  return [
    h("a", { href: "#/payments" }, "← Payments"),
    heading([money(payment.amount, payment.asset), badge(payment.state)], payment.description, actionsOn(payment)),
    h(
      "div",
      { class: "columns" },
      h("section", { class: "card" }, h("h2", {}, "Timeline"), await history(payment)),
      h("section", { class: "card" }, h("h2", {}, "Details"), details),
    ),
  ];
}
