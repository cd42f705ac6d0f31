// Transactions that the providers disagree on.

import { h } from "../dom.js";
import { get } from "./api.js";
import { pagesOf } from "./lists.js";
import { badge, card, facts, hash, heading, note, when } from "./widgets.js";

/** @import { Dispute } from "#api" */

/** @param {Dispute} dispute */
function titleOf({ contract_id, payment_id, address_id, payout_id }) {
  if (contract_id) return "An event of your contract";
  if (payout_id) return h("a", { href: "#/refunds" }, "A refund or payout");
  if (payment_id) return h("a", { href: `#/payments/${payment_id}` }, "Money for a payment");
  if (address_id) return h("a", { href: `#/addresses/${address_id}` }, "A deposit");
  return "A transfer that names no payment";
}

/**
 * @param {Dispute["providers"][number]} version
 * @param {Dispute} dispute
 */
function versionLine({ provider, says, tx_hash }, dispute) {
  const ownHash = tx_hash !== dispute.tx_hash && tx_hash && [" Its transaction is ", hash(tx_hash)];
  return h("p", { class: "version" }, h("strong", {}, provider ?? "Your record"), ` ${says}.`, ownHash);
}

/** @param {Dispute} dispute */
function disputeCard(dispute) {
  const state = dispute.booked ? badge("booked, then denied", "bad") : badge("not booked", "warn");
  const versions = dispute.booked ? [dispute.booked, ...dispute.providers] : dispute.providers;
  return card(
    h("header", {}, h("h2", {}, titleOf(dispute)), state),
    h("p", { class: `notice ${dispute.booked ? "bad" : "warn"}` }, dispute.advice),
    versions.map((version) => versionLine(version, dispute)),
    facts([
      ["Transaction", hash(dispute.tx_hash)],
      ["Ledger", [`${dispute.ledger}, at `, when(dispute.closed_at)]],
      ["For your operator", h("code", {}, `lumenhook dispute show ${dispute.id}`)],
    ]),
  );
}

/**
 * For a payment's own page.
 * @param {string} payment_id
 */
export async function disputeCardsOf(payment_id) {
  const { disputes } = await get("disputes", { payment_id, limit: 5 });
  return disputes.map(disputeCard);
}

export async function disputesPage() {
  const { pages, more } = await pagesOf("disputes", {});
  const disputes = pages.flatMap((page) => page.disputes);
  return [
    heading("Disputes", "Transactions that the servers we read the Stellar network from disagree on."),
    disputes.length === 0 && card(note("There are none.")),
    disputes.map(disputeCard),
    more,
  ];
}
