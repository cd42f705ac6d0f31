// The dialog that credits unmatched money to a payment or a deposit address.

import { h } from "../dom.js";
import { minus } from "./amounts.js";
import { get, post } from "./api.js";
import { NOTE, action, ask } from "./dialogs.js";
import { paymentName } from "./payment-columns.js";
import { badge, money, moneyText, note, when } from "./widgets.js";

/** @import { Child } from "../dom.js" */
/** @import { DepositAddress, Payment, SearchResults, Suggestion, Transfer } from "#api" */
/** @import { Field } from "./types.js" */

/**
 * @typedef {object} Target
 * @property {{ payment_id: string, expected_paid_amount: string } | { address_id: string }} body
 * @property {string} name
 * @property {Child[]} label
 */

/** @type {Field} */
export const FORCE = { name: "force", label: "Even if another payment for the same order has settled", checkbox: true };

/** @param {(string | null)[]} parts */
const joined = (...parts) => parts.filter(Boolean).join(" · ");

/**
 * @param {Payment} payment
 * @param {string} [why]
 * @returns {Target}
 */
function paymentTarget(payment, why) {
  const { id, reference_id, customer_id, description, memo } = payment;
  const paid = payment.paid_amount ?? "0.00";
  const whose = joined(
    reference_id && `Order ${reference_id}`,
    customer_id && `Customer ${customer_id}`,
    `Memo ${memo}`,
  );
  const due = h(
    "span",
    {},
    money(minus(payment.amount, paid), payment.asset),
    " due",
    description && ` · ${description}`,
  );
  const details = h("small", {}, `${whose} · `, when(payment.created_at), ` · ${payment.state}`);
  const label = [due, why && badge(why, "info"), details];
  return { body: { payment_id: id, expected_paid_amount: paid }, name: paymentName(payment), label };
}

/**
 * @param {DepositAddress} entry
 * @returns {Target}
 */
function addressTarget({ id, customer_id, memo }) {
  const details = h("small", {}, joined(customer_id && `Customer ${customer_id}`, `Memo ${memo}`));
  return { body: { address_id: id }, name: `the address with memo ${memo}`, label: ["Deposit address", details] };
}

/** @param {string} text */
async function targetsFor(text) {
  const { payments, addresses } = await get("search", { q: text });
  const unsettled = payments.filter((payment) => payment.status !== "completed");
  return [...unsettled.map((payment) => paymentTarget(payment)), ...addresses.map(addressTarget)];
}

/** @param {Transfer} transfer */
export async function askAssign(transfer) {
  const { suggestions } = await get(`transfers/${transfer.id}/suggestions`);
  /** @type {Target | undefined} */
  let chosen;
  const choices = h("div", {});

  const choiceButton = (/** @type {Target} */ target) => {
    const choose = () => {
      chosen = target;
      for (const other of choices.querySelectorAll("button")) other.ariaPressed = String(other === button);
    };
    /** @type {HTMLButtonElement} */
    const button = h(
      "button",
      { type: "button", class: "suggestion", "aria-pressed": "false", click: choose },
      ...target.label,
    );
    return button;
  };
  const offer = (/** @type {Target[]} */ targets, /** @type {string} */ ifNone) => {
    chosen = undefined;
    choices.replaceChildren(note(targets.length > 0 ? "Choose one:" : ifNone), ...targets.map(choiceButton));
  };
  offer(
    suggestions.map(({ payment, why }) => paymentTarget(payment, why)),
    "No payment looks likely.",
  );

  const box = h("input", {
    type: "search",
    "aria-label": "Order, memo, customer or id",
    placeholder: "Order, memo, customer or id",
  });
  const find = action(
    "Find",
    async () => offer(await targetsFor(box.value), "No unpaid payment or address matches."),
    "",
  );
  box.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    find.click();
  });

  ask({
    title: `Assign ${moneyText(transfer)}`,
    intro: h("div", { class: "finder" }, h("div", { class: "copyable" }, box, find), choices),
    fields: [FORCE, NOTE],
    confirm: "Assign",
    async submit({ force, note }) {
      if (!chosen) throw new Error("Choose a payment or an address first.");
      await post(`transfers/${transfer.id}/assign`, { ...chosen.body, force: Boolean(force), note });
      if (!("payment_id" in chosen.body)) return `Credited to ${chosen.name}`;
      const { state } = await get(`payments/${chosen.body.payment_id}`);
      return `Credited to ${chosen.name}, which is now ${state}`;
    },
  });
}
