// The platform's merchants, each of which it can open.

import { h } from "../dom.js";
import { atMerchant, get } from "./api.js";
import { pagesOf, table } from "./lists.js";
import { address, addressOf, badge, card, counted, heading, searchForm, when } from "./widgets.js";

/** @import { MerchantSummary } from "#api" */
/** @import { Columns } from "./lists.js" */
/** @import { Place } from "./types.js" */

/** The API counts no further. */
const MOST_COUNTED = 1000;

/** @param {MerchantSummary} merchant */
function nameCell({ id, name, disabled }) {
  const link = h("a", { href: atMerchant(id, "#/") }, name ?? id);
  return [link, disabled && " ", disabled && badge("disabled"), name && h("small", {}, id)];
}

/** @param {MerchantSummary} merchant */
function attentionCell({ id, alerts, unmatched_transfers, bindings_in_review, pending_payouts }) {
  /** @type {[count: number, noun: string, place: string][]} */
  const waiting = [
    [unmatched_transfers, "unmatched transfer", "#/unmatched"],
    [bindings_in_review, "review", "#/reviews"],
    [pending_payouts, "pending payout", "#/refunds"],
  ];
  const lines = [...new Set(alerts)].map((kind) => h("div", {}, badge(kind, "bad")));
  for (const [count, noun, place] of waiting) {
    const words = `${counted(count, noun)}${count >= MOST_COUNTED ? " or more" : ""}`;
    if (count > 0) lines.push(h("div", {}, h("a", { href: atMerchant(id, place) }, words)));
  }
  return lines;
}

/** @type {Columns<MerchantSummary>} */
const COLUMNS = [
  ["Merchant", nameCell],
  ["Account", (merchant) => address(merchant.account)],
  ["Needs attention", attentionCell],
  ["Added", (merchant) => when(merchant.created_at)],
];

/**
 * Leads from what a customer has quoted to the merchants that have it.
 * @param {string} q
 */
async function matchesCard(q) {
  const { payments, transfers, payouts, addresses, links, next_cursor } = await get("search", { q });
  const found = [...payments, ...transfers, ...payouts, ...addresses, ...links];
  const owners = [...new Set(found.map(({ merchant_id }) => merchant_id))];
  if (!owners.length) return null;
  const place = addressOf("payments", { q });
  const items = owners.map((id) => h("li", {}, h("a", { href: atMerchant(id, place) }, id)));
  const title = next_cursor ? "The latest matches are in the books of" : "Found in the books of";
  return card(h("h2", {}, title), h("ul", {}, items));
}

/** @param {Place} place */
export async function merchantsPage({ query }) {
  const q = query.get("q")?.trim() || undefined;
  const { pages, more } = await pagesOf("platform/merchants", { q });
  const merchants = pages.flatMap((page) => page.merchants);
  const ifEmpty = q ? "No merchant has that in its name, id or account." : "There are no merchants yet.";
  return [
    heading("Merchants", "Open one to see its console, and to act for it."),
    h("div", { class: "filters" }, searchForm("merchants", { q }, "Merchant, order, memo or hash")),
    q && (await matchesCard(q)),
    h("div", {}, table(COLUMNS, merchants, ifEmpty), more),
  ];
}
