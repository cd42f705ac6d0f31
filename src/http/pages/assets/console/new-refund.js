// The dialog that makes a refund, of a payment's credited money or of one transfer.

import { asTyped, isZero, readAmount } from "./amounts.js";
import { get } from "./api.js";
import { destinationFields, destinationIn, followChosenWay } from "./destination.js";
import { NOTE, change } from "./dialogs.js";
import { askWithDryRun } from "./dry-run.js";
import { showHowToSend } from "./sending.js";
import { moneyText } from "./widgets.js";

/** @import { Payment, Transfer } from "#api" */
/** @import { Field } from "./types.js" */

/**
 * @typedef {object} Refundable
 * @property {`payments/${string}` | `transfers/${string}`} path
 * @property {string} label What money it is, and how much.
 * @property {string} asset
 * @property {string} amount What is offered.
 */

/**
 * @param {Transfer} transfer
 * @param {string} [what]
 * @returns {Refundable[]} Empty if nothing of it is left.
 */
export function refundableOf({ id, total }, what = "of this transfer") {
  if (!total || isZero(total.refundable)) return [];
  const { refundable: amount, asset } = total;
  return [{ path: `transfers/${id}`, label: `${moneyText({ amount, asset })} ${what}`, asset, amount }];
}

/** @param {Transfer} transfer */
export function refundButton(transfer) {
  const choices = refundableOf(transfer);
  const open = async () =>
    askRefund(choices, transfer.payment_id ? await get(`payments/${transfer.payment_id}`) : null);
  return choices.length > 0 && change("Refund", open);
}

/**
 * Its amount is typed in the asset or in the payment's currency, and the other field shows what that comes to.
 * @param {Refundable[]} choices The likeliest comes first.
 * @param {Payment | null} payment The one that the money names.
 */
export function askRefund(choices, payment) {
  let [chosen] = choices;
  /** @type {"amount" | "price_amount"} */
  let typedIn = "amount";
  const currency = () => payment?.options.some(({ asset }) => asset === chosen.asset) && payment.price?.currency;

  const howMuch = (/** @type {Record<string, string>} */ values) => {
    if (!values[typedIn]) throw new Error("Enter an amount.");
    const units = [chosen.asset, currency() || []].flat();
    const { amount, unit } = readAmount(values[typedIn], typedIn === "amount" ? units : units.toReversed());
    return unit === chosen.asset ? { amount } : { price_amount: amount };
  };

  /** @type {Field} */
  const which = {
    name: "path",
    label: "Which money",
    options: choices.map(({ path, label }) => [path, label]),
    hidden: choices.length === 1,
  };
  /** @type {Field[]} */
  const amounts = [
    { name: "price_amount", label: `Amount in ${payment?.price?.currency}` },
    { name: "amount", label: "Amount", value: asTyped(chosen.amount) },
  ];
  const asking = askWithDryRun({
    title: choices.length === 1 ? `Refund up to ${chosen.label}` : "Refund",
    intro: "Only the payer knows where it should go. The account that it came from may be an exchange's.",
    fields: [which, ...amounts, ...destinationFields("claim"), NOTE],
    confirm: "Create refund",
    request(values, isDryRun) {
      const to = destinationIn(values, isDryRun);
      return { path: `${chosen.path}/refunds`, body: { ...howMuch(values), ...to, note: values.note } };
    },
    explain({ payout }) {
      if (typedIn === "amount") {
        asking.field("price_amount").value = asTyped(payout?.price?.amount ?? "");
      } else {
        asking.field("amount").value = asTyped(payout?.amount ?? "");
      }
    },
    done: showHowToSend,
  });

  const showUnits = () => {
    asking.field("amount").previousElementSibling?.replaceChildren(`Amount in ${chosen.asset.split(":")[0]}`);
    asking.reveal("price_amount", Boolean(currency()));
  };
  asking.field("path").addEventListener("input", () => {
    chosen = choices.find(({ path }) => path === asking.field("path").value) ?? chosen;
    typedIn = "amount";
    asking.field("amount").value = asTyped(chosen.amount);
    showUnits();
  });
  asking.field("amount").addEventListener("input", () => {
    typedIn = "amount";
    asking.field("price_amount").value = "";
  });
  asking.field("price_amount").addEventListener("input", () => {
    typedIn = "price_amount";
    asking.field("amount").value = "";
  });
  showUnits();
  followChosenWay(asking);
}
