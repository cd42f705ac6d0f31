// Volume by day, the watcher's lag, and what needs attention.

import { h, svg } from "../dom.js";
import { get } from "./api.js";
import { PAYMENT_COLUMNS, newLinkButton } from "./payments.js";
import { badge, heading, money, table, tabs } from "./widgets.js";

/** @import { Overview, Place } from "./types.js" */

const DAYS = 30;
const DAY_MS = 86_400_000;
const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", timeZone: "UTC" });

/** @param {string[]} amounts Added exactly, as stroops. */
function sum(amounts) {
  const stroops = amounts
    .map((amount) => amount.split("."))
    .map(([whole, part = ""]) => BigInt(whole + part.padEnd(7, "0")));
  const digits = String(stroops.reduce((total, one) => total + one, 0n)).padStart(8, "0");
  return `${digits.slice(0, -7)}.${digits.slice(-7).replace(/0{1,5}$/, "")}`;
}

/**
 * Floats set only the height of the bars.
 * @param {Overview["volume"]} volume
 * @param {string} asset
 */
function chart(volume, asset) {
  const [top, base] = [24, 164];
  const today = Math.floor(Date.now() / DAY_MS) * DAY_MS;
  const days = Array.from({ length: DAYS }, (_, place) => today - (DAYS - 1 - place) * DAY_MS);
  const amounts = days.map((day) => volume.find((entry) => Date.parse(entry.day) === day)?.amount ?? "0.00");
  const most = Math.max(...amounts.map(Number));
  const bars = amounts.map((amount, place) => {
    const height = Math.max(2, (Number(amount) / (most || 1)) * (base - top));
    const box = { x: `${((place + 0.15) * 100) / DAYS}%`, width: `${70 / DAYS}%`, y: base - height, height, rx: 2 };
    return svg(
      "rect",
      { ...box, class: Number(amount) === 0 && "zero" },
      svg("title", {}, `${DAY.format(days[place])}: ${amount} ${asset}`),
    );
  });
  return svg(
    "svg",
    { class: "chart", role: "img", "aria-label": `${asset} received on each of the last ${DAYS} days` },
    [top, (top + base) / 2].map((y) => svg("line", { x1: 0, x2: "100%", y1: y, y2: y })),
    most > 0 && svg("text", { x: 0, y: top - 8 }, `${most.toLocaleString()} ${asset}`),
    bars,
    svg("text", { x: 0, y: base + 20 }, DAY.format(days[0])),
    svg("text", { x: "50%", y: base + 20, "text-anchor": "middle" }, DAY.format(days[DAYS / 2])),
    svg("text", { x: "100%", y: base + 20, "text-anchor": "end" }, "Today"),
  );
}

/**
 * @param {string} label
 * @param {number} count
 * @param {string} href
 */
function attention(label, count, href) {
  const figure = h("span", { class: "figure" }, count >= 1000 ? "1,000+" : count);
  return h(
    "a",
    { class: "card tile", href },
    h("span", { class: "muted" }, label),
    figure,
    count ? badge("needs attention", "warn") : badge("all clear"),
  );
}

/** @param {Place} place */
export async function overviewPage({ query, overview }) {
  const asset = query.get("asset") ?? overview.assets[0] ?? "";
  const volume = overview.volume.filter((entry) => entry.asset === asset);
  const [lag, { payments }] = [overview.watcher_lag_secs, await get("payments", { limit: 6 })];
  const total = h("div", { class: "figure" }, money(sum(volume.map((entry) => entry.amount)), asset));
  return [
    heading("Overview", null, newLinkButton(overview)),
    h(
      "div",
      { class: "tiles" },
      attention("Unmatched transfers", overview.unmatched_transfers, "#/unmatched"),
      attention("Failed webhooks", overview.failed_deliveries, "#/deliveries?status=failed"),
      attention("Customers in review", overview.bindings_in_review, "#/reviews"),
      h(
        "div",
        { class: "card tile" },
        h("span", { class: "muted" }, "Watcher lag"),
        h("span", { class: "figure" }, lag === null ? "–" : lag < 120 ? `${lag} s` : `${Math.round(lag / 60)} min`),
        overview.watcher_ready ? badge("up to date", "good") : badge("behind", "bad"),
      ),
    ),
    h(
      "section",
      { class: "card" },
      h(
        "header",
        {},
        h("div", {}, h("span", { class: "muted" }, `Credited in the last ${DAYS} days`), total),
        tabs(
          "",
          "asset",
          asset,
          overview.assets.map((code) => [code, code]),
        ),
      ),
      chart(volume, asset),
    ),
    h(
      "section",
      { class: "card" },
      h("header", {}, h("h2", {}, "Latest payments"), h("a", { href: "#/payments" }, "View all")),
      table(PAYMENT_COLUMNS, payments, "No payments yet. Make a payment link to take the first."),
    ),
  ];
}
