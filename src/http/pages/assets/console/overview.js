// Volume by day, the watcher's lag, and what needs attention.

import { h, svg } from "../dom.js";
import { get } from "./api.js";
import { action } from "./dialogs.js";
import { balanceNotice, isWatcherBehind } from "./doubts.js";
import { troubleNotice } from "./endpoints.js";
import { newPaymentButton } from "./new-payment.js";
import { PAYMENT_COLUMNS } from "./payment-columns.js";
import { dayOf, download, midnightOf, shifted } from "./periods.js";
import { addRecipientButton, nobodyNotice } from "./recipients.js";
import { table } from "./lists.js";
import { badge, card, heading, money, tabs } from "./widgets.js";

/** @import { Overview } from "#api" */
/** @import { Place } from "./types.js" */

const DAYS = 30;
const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

/** Where the tallest bar ends, and where all bars start, in pixels from the top of the chart. */
const CHART_TOP = 24;
const CHART_BASE = 164;

/**
 * @param {number} index Of its day, from the left.
 * @param {number} share Of the tallest bar, from 0 to 1.
 * @param {string} tooltip
 */
function bar(index, share, tooltip) {
  const height = Math.max(2, share * (CHART_BASE - CHART_TOP));
  const attributes = {
    x: `${((index + 0.15) * 100) / DAYS}%`,
    width: `${70 / DAYS}%`,
    y: CHART_BASE - height,
    height,
    rx: 2,
    class: share === 0 && "zero",
  };
  return svg("rect", attributes, svg("title", {}, tooltip));
}

/**
 * Floats set only the height of the bars.
 * @param {Overview} overview
 * @param {string} asset
 */
function chart({ volume, volume_since }, asset) {
  const firstDay = dayOf(new Date(volume_since));
  const days = Array.from({ length: DAYS }, (_, index) => midnightOf(shifted(firstDay, index)));
  const entries = volume.filter((entry) => entry.asset === asset);
  const amountByDay = new Map(entries.map((entry) => [dayOf(new Date(entry.day)), entry.amount]));
  const amounts = days.map((day) => amountByDay.get(dayOf(day)) ?? "0.00");
  const most = Math.max(...amounts.map(Number));

  const bars = amounts.map((amount, index) => {
    const share = most > 0 ? Number(amount) / most : 0;
    return bar(index, share, `${DAY.format(days[index])}: ${amount} ${asset}`);
  });
  const gridLines = [CHART_TOP, (CHART_TOP + CHART_BASE) / 2].map((y) =>
    svg("line", { x1: 0, x2: "100%", y1: y, y2: y }),
  );
  const scale = most > 0 && svg("text", { x: 0, y: CHART_TOP - 8 }, `${most.toLocaleString("en")} ${asset}`);
  const dates = [
    svg("text", { x: 0, y: CHART_BASE + 20 }, DAY.format(days[0])),
    svg("text", { x: "50%", y: CHART_BASE + 20, "text-anchor": "middle" }, DAY.format(days[DAYS / 2])),
    svg("text", { x: "100%", y: CHART_BASE + 20, "text-anchor": "end" }, "Today"),
  ];
  const description = `${asset} credited on each of the last ${DAYS} days`;
  return svg("svg", { class: "chart", role: "img", "aria-label": description }, gridLines, scale, bars, dates);
}

/**
 * @param {string} label
 * @param {number} count
 * @param {string} href
 * @param {boolean} isDoubtful There may be more than have been counted.
 */
function attentionTile(label, count, href, isDoubtful = false) {
  const figure = h("span", { class: "figure" }, count >= 1000 ? "1,000+" : count);
  const ifNone = isDoubtful ? badge("not known", "warn") : badge("all clear");
  const verdict = count > 0 ? badge("needs attention", "warn") : ifNone;
  return h("a", { class: "card tile", href }, h("span", { class: "muted" }, label), figure, verdict);
}

/** @param {number | null} seconds */
function formatLag(seconds) {
  if (seconds === null) return "–";
  // A figure that changed every second would have the page drawn again as often.
  if (seconds < 30) return "< 30 s";
  if (seconds < 120) return `${seconds - (seconds % 10)} s`;
  return `${Math.round(seconds / 60)} min`;
}

/** @param {Overview} overview */
function lagTile(overview) {
  const figure = h("span", { class: "figure" }, formatLag(overview.watcher_lag_secs));
  const reading = overview.watcher_ready ? badge("up to date", "good") : badge("behind", "bad");
  const verdict = overview.watcher_stopped ? badge("stopped", "bad") : reading;
  return h("div", { class: "card tile" }, h("span", { class: "muted" }, "Watcher lag"), figure, verdict);
}

/** @param {Overview} overview */
function webhooksTile({ failed_deliveries, endpoint_troubles }) {
  if (failed_deliveries === 0 && endpoint_troubles.length > 0) {
    return attentionTile("Endpoints not receiving", endpoint_troubles.length, "#/endpoints");
  }
  return attentionTile("Failed webhooks", failed_deliveries, "#/deliveries?status=failed");
}

/**
 * For the conditions that have no notice or tile of their own.
 * @param {Overview} overview
 */
function conditionNotices({ conditions, watcher_ready }) {
  const kinds = ["rates_unavailable", "trustline_missing"];
  // Then it is a contract's watcher that is behind.
  if (watcher_ready) kinds.push("watcher_stalled");
  const shown = conditions.filter(({ kind }) => kinds.includes(kind));
  return shown.map(({ message, advice }) => h("p", { class: "notice bad" }, h("strong", {}, message), ` ${advice}`));
}

/** @param {Overview} overview */
function tiles(overview) {
  const isBehind = isWatcherBehind(overview);
  const isBalanceUnknown = isBehind || overview.balance_unreadable || !overview.balance_compared_at;
  return h(
    "div",
    { class: "tiles" },
    attentionTile("Unmatched transfers", overview.unmatched_transfers, "#/unmatched", isBehind),
    attentionTile("Refunds to send", overview.pending_payouts, "#/refunds"),
    webhooksTile(overview),
    attentionTile("Customers in review", overview.bindings_in_review, "#/reviews", isBehind),
    attentionTile("Unexplained differences", overview.discrepancies, "#/statement", isBalanceUnknown),
    lagTile(overview),
  );
}

/**
 * @param {Overview} overview
 * @param {string} asset
 */
function volumeCard(overview, asset) {
  const total = overview.volume_totals.find((sum) => sum.asset === asset)?.amount ?? "0.00";
  const since = overview.volume_since;
  const label = h("span", { class: "muted" }, `Credited since ${DAY.format(new Date(since))}, before refunds`);
  const exportThese = () =>
    download("transfers", { status: "credited", asset, since }, { since: dayOf(new Date(since)) });
  const exportButton = action("Export these", exportThese);
  const figure = h("div", { class: "figure" }, money(total, asset));
  /** @type {[value: string, label: string][]} */
  const assets = overview.assets.map((code) => [code, code]);
  const header = h("header", {}, h("div", {}, label, figure), tabs("", { asset }, "asset", assets), exportButton);
  return card(header, chart(overview, asset));
}

async function latestPaymentsCard() {
  const { payments } = await get("payments", { limit: 6 });
  const header = h("header", {}, h("h2", {}, "Latest payments"), h("a", { href: "#/payments" }, "View all"));
  return card(header, table(PAYMENT_COLUMNS, payments, "No payments yet. Make a payment or a link to take the first."));
}

/** @param {Place} place */
export async function overviewPage({ query, overview }) {
  if (!overview) return [];
  const asset = query.get("asset") ?? overview.assets[0] ?? "";
  return [
    heading("Overview", null, newPaymentButton(overview)),
    balanceNotice(overview),
    overview.endpoint_troubles.map(troubleNotice),
    conditionNotices(overview),
    nobodyNotice(overview, addRecipientButton(overview)),
    tiles(overview),
    volumeCard(overview, asset),
    await latestPaymentsCard(),
  ];
}
