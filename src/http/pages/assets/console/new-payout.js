// The dialog that makes a payout.

import { readAmount } from "./amounts.js";
import { destinationFields, destinationIn, followChosenWay } from "./destination.js";
import { NOTE } from "./dialogs.js";
import { askWithDryRun } from "./dry-run.js";
import { showHowToSend } from "./sending.js";

/** @param {string[]} assets */
export function askNewPayout(assets) {
  const asking = askWithDryRun({
    title: "New payout",
    intro: "No money moves until you sign it, by itself or together with others.",
    fields: [
      { name: "amount", label: "Amount" },
      { name: "asset", label: "Asset", options: assets.map((asset) => [asset, asset]) },
      ...destinationFields("address"),
      { name: "customer_id", label: "Customer id", hint: "Optional.", hasNoEffect: true },
      { name: "reference_id", label: "Your reference", hint: "Optional.", hasNoEffect: true },
      NOTE,
    ],
    confirm: "Create payout",
    request(values, isDryRun) {
      const { asset, customer_id, reference_id, note } = values;
      if (!values.amount) throw new Error("Enter an amount.");
      const { amount } = readAmount(values.amount, [asset]);
      const body = { amount, asset, ...destinationIn(values, isDryRun), customer_id, reference_id, note };
      return { path: "payouts", body };
    },
    done: (payout) => (payout.status === "unclaimed" ? showHowToSend(payout) : "The payout waits for you to send it."),
  });
  followChosenWay(asking);
}
