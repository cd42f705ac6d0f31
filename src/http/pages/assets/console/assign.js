// The dialog that credits unmatched money to a payment or a deposit address.

import { h } from "../dom.js";
import { get } from "./api.js";
import { NOTE, action } from "./dialogs.js";
import { askWithDryRun } from "./dry-run.js";
import { paymentName, priceOf } from "./payment-columns.js";
import { badge, money, moneyText, note, when } from "./widgets.js";

/** @import { Child } from "../dom.js" */
/** @import { DepositAddress, Payment, Transfer } from "#api" */

/**
 * @typedef {object} Target
 * @property {{ payment_id: string } | { address_id: string }} body
 * @property {string} name
 * @property {Child[]} label
 */

/** @param {(string | null)[]} parts */
const joined = (...parts) => parts.filter(Boolean).join(" · ");

/**
 * @param {Payment} payment
 * @param {Transfer} transfer
 * @param {string} [why]
 * @returns {Target}
 */
function paymentTarget(payment, transfer, why) {
  const { id, reference_id, customer_id, description, memo } = payment;
  const whose = joined(
    reference_id && `Order ${reference_id}`,
    customer_id && `Customer ${customer_id}`,
    `Memo ${memo}`,
  );
  const ways = payment.options.filter((option) => option.lacking_amount);
  const way = ways.find((option) => option.asset === transfer.asset) ?? ways[0];
  const price = payment.price && h("span", {}, " for ", priceOf(payment.price));
  const due = h("span", {}, money(way.lacking_amount, way.asset), " due", price, description && ` · ${description}`);
  const details = h("small", {}, `${whose} · `, when(payment.created_at), ` · ${payment.state}`);
  const label = [due, why && badge(why, "info"), details];
  return { body: { payment_id: id }, name: paymentName(payment), label };
}

/**
 * @param {DepositAddress} entry
 * @param {string} [why]
 * @returns {Target}
 */
function addressTarget({ id, customer_id, memo }, why) {
  const details = h("small", {}, joined(customer_id && `Customer ${customer_id}`, `Memo ${memo}`));
  const label = [h("span", {}, "Deposit address"), why && badge(why, "info"), details];
  return { body: { address_id: id }, name: `the address with memo ${memo}`, label };
}

/**
 * @param {string} text
 * @param {Transfer} transfer
 */
async function targetsFor(text, transfer) {
  if (!text.trim()) return [];
  const { payments, addresses } = await get("search", { q: text });
  const unsettled = payments.filter((payment) => payment.status !== "completed");
  return [
    ...unsettled.map((payment) => paymentTarget(payment, transfer)),
    ...addresses.map((entry) => addressTarget(entry)),
  ];
}

/** @param {Transfer} transfer */
export async function askAssign(transfer) {
  const { suggestions, addresses } = await get(`transfers/${transfer.id}/suggestions`);
  /** @type {Target | undefined} */
  let chosen;
  const choices = h("div", {});

  const choose = (/** @type {Target | undefined} */ target) => {
    chosen = target;
    asking.field("force").checked = false;
    asking.reveal("force", false);
    asking.update();
  };
  const choiceButton = (/** @type {Target} */ target) => {
    const press = () => {
      choose(target);
      for (const other of choices.querySelectorAll("button")) other.ariaPressed = String(other === button);
    };
    /** @type {HTMLButtonElement} */
    const button = h(
      "button",
      { type: "button", class: "suggestion", "aria-pressed": "false", click: press },
      ...target.label,
    );
    return button;
  };
  const offer = (/** @type {Target[]} */ targets, /** @type {string} */ ifNone) => {
    if (chosen) choose(undefined);
    choices.replaceChildren(note(targets.length > 0 ? "Choose one:" : ifNone), ...targets.map(choiceButton));
  };
  const likelyAddresses = addresses.map(({ address, why }) => addressTarget(address, why));
  const likelyPayments = suggestions.map(({ payment, why }) => paymentTarget(payment, transfer, why));
  offer([...likelyPayments, ...likelyAddresses], "No payment or address looks likely.");

  const box = h("input", {
    type: "search",
    "aria-label": "Order, memo, customer or id",
    placeholder: "Order, memo, customer or id",
  });
  const find = action(
    "Find",
    async () => offer(await targetsFor(box.value, transfer), "No unpaid payment or address matches."),
    "",
  );
  box.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    find.click();
  });

  const asking = askWithDryRun({
    title: `Assign ${moneyText(transfer)}`,
    intro: h("div", { class: "finder" }, h("div", { class: "copyable" }, box, find), choices),
    fields: [NOTE],
    confirm: "Assign",
    request({ force, note }) {
      if (!chosen) throw new Error("Choose a payment or an address first.");
      return { path: `transfers/${transfer.id}/assign`, body: { ...chosen.body, force: Boolean(force), note } };
    },
    done: () => `Credited to ${chosen?.name}`,
  });
}
