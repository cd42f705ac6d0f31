// The statement of a period, what is unexplained, and the adjustments.

import { h } from "../dom.js";
import { get, post, session } from "./api.js";
import { action, ask, change } from "./dialogs.js";
import { balanceNotice } from "./doubts.js";
import { download, periodIn, periodPicker, zoned } from "./periods.js";
import { pagedTable, table } from "./lists.js";
import { badge, buttonRow, card, hash, heading, money, note, when } from "./widgets.js";

/** @import { Adjustment, Discrepancy, Statement, StatementLine } from "#api" */
/** @import { Place } from "./types.js" */
/** @import { Period } from "./periods.js" */
/** @import { Columns } from "./lists.js" */

/** @type {[label: string, figure: Exclude<keyof StatementLine, "asset">][]} */
const FIGURES = [
  ["Opening", "opening"],
  ["+ Received", "received"],
  ["− Sent", "sent"],
  ["− Fees", "fees"],
  ["+ Trades and other", "other"],
  ["+ Unexplained", "unexplained"],
  ["= Closing", "closing"],
];

/** @param {StatementLine} line */
function lineCard(line) {
  const list = h("dl", { class: "facts sums" });
  for (const [label, figure] of FIGURES) {
    const amount = line[figure];
    list.append(h("dt", {}, label), h("dd", {}, amount === null ? "Not known" : money(amount, "")));
  }
  return card(h("h2", {}, line.asset), list);
}

/** @param {Statement} statement */
function scope({ since, until, through, assets }) {
  if (!through || !until) return note("The books have not been compared with the chain yet, so no balance is known.");
  const hasUnknown = assets.some((line) => line.opening === null || line.closing === null);
  return note(
    since ? ["From ", when(since), " up to "] : "Up to ",
    when(until),
    `, in the time zone ${session.zone}. The books have been compared with the chain up to `,
    when(through),
    ". ",
    hasUnknown && "A balance is not known for any time before the first comparison, or for an asset that you issue.",
  );
}

/** @param {Discrepancy} discrepancy */
function askWriteOff({ id, amount, asset }) {
  ask({
    title: `Write off ${amount} ${asset}`,
    intro: "It becomes an adjustment, and lumenhook stops looking for its cause. No payment is credited.",
    confirm: "Write off",
    async submit() {
      await post(`discrepancies/${id}/write-off`, { amount });
      return "Written off";
    },
  });
}

/** @type {Columns<Discrepancy>} */
const DISCREPANCY_COLUMNS = [
  ["Amount", (entry) => money(entry.amount, entry.asset)],
  ["Ledgers", (entry) => `${entry.first_ledger} to ${entry.last_ledger}`],
  ["Noticed", (entry) => when(entry.closed_at)],
  ["", (entry) => buttonRow(change("Write off", () => askWriteOff(entry)))],
];

async function unexplainedCard() {
  const advice =
    "The account holds this much more, or less, than the books explain. A provider may have left a payment out. " +
    "lumenhook keeps looking; ask its operator to add another provider if this stays.";
  const { discrepancies } = await get("discrepancies", { limit: 100 });
  return card(h("h2", {}, "Unexplained"), note(advice), table(DISCREPANCY_COLUMNS, discrepancies, "Nothing any more."));
}

/** @type {Columns<Adjustment>} */
const ADJUSTMENT_COLUMNS = [
  ["Amount", (entry) => money(entry.amount, entry.asset)],
  ["Kind", (entry) => badge(entry.kind)],
  ["Transaction", (entry) => hash(entry.tx_hash)],
  ["When", (entry) => when(entry.closed_at)],
];

/**
 * The lists cover the very time that the statement does, so that their sums are its figures.
 * @param {Period} asked
 * @param {Statement} statement
 */
const coveredBy = (asked, { since, until }) => ({ since: since ?? asked.since, until: until ?? asked.until });

/**
 * @param {Period} asked
 * @param {Period} covered
 */
function exportsCard(asked, covered) {
  const button = (/** @type {string} */ label) =>
    action(label, () => download(label.toLowerCase(), covered, asked), "");
  const buttons = buttonRow(["Statement", "Transfers", "Payments", "Adjustments"].map(button));
  return card(h("h2", {}, "Download this period as CSV"), buttons);
}

/** @param {Place} place */
export async function statementPage({ query, overview }) {
  const period = periodIn(query);
  const statement = await get("statement", zoned(period));
  const covered = coveredBy(period, statement);
  const adjustments = await pagedTable(
    "adjustments",
    zoned(covered),
    ADJUSTMENT_COLUMNS,
    "No fees or trades in this period.",
  );
  return [
    heading("Statement", "What became of each balance, to the stroop."),
    balanceNotice(overview),
    periodPicker("statement", period),
    scope(statement),
    Boolean(overview?.discrepancies) && (await unexplainedCard()),
    h("div", { class: "lines" }, statement.assets.map(lineCard)),
    exportsCard(period, covered),
    card(h("h2", {}, "Adjustments"), adjustments),
  ];
}
