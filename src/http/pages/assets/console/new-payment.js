// The form for a new payment, and the fields that a new link shares with it.

import { h } from "../dom.js";
import { readAmount } from "./amounts.js";
import { post } from "./api.js";
import { ask, creation, tell } from "./dialogs.js";
import { copyable } from "./widgets.js";

/** @import { Overview, Payment } from "#api" */
/** @import { Field } from "./types.js" */

/**
 * @param {Overview | null} overview
 * @returns {Field}
 */
export function unitField(overview) {
  const assets = overview?.assets ?? ["XLM", "another asset"];
  const hint = `${assets.join(" or ")}; or a currency such as EUR, which the payer can pay in any of them.`;
  return { name: "unit", label: "Asset or currency", value: assets[0], hint, required: true };
}

/**
 * The fields of a request for an amount of an asset or a currency. Without an amount, the payer chooses one.
 * @param {string | undefined} typed
 * @param {string} unit
 * @param {Overview | null} overview
 */
export function priced(typed, unit, overview) {
  const amount = typed && readAmount(typed, [unit]).amount;
  const code = unit.toUpperCase();
  const isListed = overview?.assets.some((asset) => asset.toUpperCase() === code);
  const isAsset = isListed ?? !Intl.supportedValuesOf("currency").includes(code);
  if (isAsset) return { amount, asset: unit };
  return amount ? { price: { amount, currency: unit } } : { currency: unit };
}

/** @param {Overview | null} overview */
function askNewPayment(overview) {
  ask({
    title: "New payment",
    fields: [
      { name: "amount", label: "Amount", required: true },
      unitField(overview),
      { name: "description", label: "Description", hint: "Optional. The payer sees it." },
      { name: "reference_id", label: "Order id", hint: "Optional. It comes back in each webhook." },
      {
        name: "ttl_secs",
        label: "Expires after",
        hint: "At most a day, where the rate comes from a market.",
        value: "86400",
        options: [
          ["900", "15 minutes"],
          ["3600", "1 hour"],
          ["86400", "1 day"],
          ["604800", "1 week"],
          ["5184000", "60 days"],
        ],
      },
    ],
    confirm: "Create payment",
    async submit({ amount, unit, ttl_secs, ...rest }, idempotencyKey) {
      const body = { ...rest, ...priced(amount, unit, overview), ttl_secs: Number(ttl_secs) };
      const payment = await post("payments", body, { idempotencyKey });
      location.hash = `#/payments/${payment.id}`;
      const link = h("a", { href: payment.checkout_url, target: "_blank" }, "Open the checkout page");
      tell("Its checkout page", copyable(payment.checkout_url), link);
    },
  });
}

/** @param {Overview | null} overview */
export function newPaymentButton(overview) {
  return creation("New payment", () => askNewPayment(overview), "primary");
}
