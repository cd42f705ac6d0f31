// Webhook deliveries: why each failed, and sending them again.

import { h } from "../dom.js";
import { get, post } from "./api.js";
import { action, ask, tell } from "./dialogs.js";
import { badge, buttonRow, facts, heading, pagedTable, tabs, timeline, when } from "./widgets.js";

/** @import { Attempt, Delivery, Place } from "./types.js" */
/** @import { Columns } from "./widgets.js" */

/** @type {[value: string, label: string][]} */
const TABS = [
  ["", "All"],
  ["failed", "Failed"],
  ["pending", "Pending"],
  ["delivered", "Delivered"],
];

const DAY_MS = 86_400_000;

/** @param {Delivery} delivery */
function hostOf(delivery) {
  return new URL(delivery.url).host;
}

/**
 * @param {Delivery} delivery
 * @param {Attempt} attempt
 */
export function attemptEntry(delivery, attempt) {
  const answer = attempt.error ?? `HTTP ${attempt.status_code}`;
  return {
    at: attempt.at,
    tone: attempt.error ? "bad" : "good",
    title: ["Webhook ", h("code", {}, delivery.event), attempt.error ? " failed" : " delivered"],
    detail: h("span", { class: "stranger" }, `${answer} · ${attempt.duration_ms} ms · ${hostOf(delivery)}`),
  };
}

/** @param {string} id */
async function showDetails(id) {
  /** @type {Delivery} */
  const delivery = await get(`deliveries/${id}`);
  const summary = facts([
    ["Status", badge(delivery.status)],
    ["URL", h("code", {}, delivery.url)],
    ["Next attempt", delivery.next_attempt_at && when(delivery.next_attempt_at)],
  ]);
  const attempts = delivery.history.map((attempt) => attemptEntry(delivery, attempt));
  tell(delivery.event, summary, timeline(attempts.reverse()), h("pre", {}, delivery.body));
}

/** @param {string} id */
async function redeliver(id) {
  await post(`deliveries/${id}/redeliver`);
  return "Delivered";
}

function askRedeliver() {
  ask({
    title: "Redeliver failed webhooks",
    intro: "They are queued afresh, in order, to each endpoint's current URL.",
    fields: [
      {
        name: "days",
        label: "From the last",
        value: "7",
        options: [
          ["1", "Day"],
          ["7", "Week"],
          ["30", "Month"],
          ["", "All time"],
        ],
      },
    ],
    confirm: "Redeliver",
    async submit({ days }) {
      const since = days ? new Date(Date.now() - Number(days) * DAY_MS) : undefined;
      const { queued, skipped } = await post("deliveries/redeliver", { since });
      return skipped ? `${queued} queued, and ${skipped} skipped as out of date` : `${queued} queued`;
    },
  });
}

/** @param {Delivery} delivery */
function actionsOn({ id }) {
  return buttonRow(
    action("Details", () => showDetails(id)),
    action("Redeliver", () => redeliver(id)),
  );
}

/** @type {Columns<Delivery>} */
const COLUMNS = [
  ["Event", (delivery) => [h("code", { class: "nowrap" }, delivery.event), h("small", {}, hostOf(delivery))]],
  ["Status", (delivery) => badge(delivery.status)],
  ["Attempts", (delivery) => delivery.attempts],
  ["Last error", (delivery) => delivery.last_error && h("span", { class: "stranger" }, delivery.last_error)],
  ["Created", (delivery) => when(delivery.created_at)],
  ["", actionsOn],
];

/** @param {Place} place */
export async function deliveriesPage({ query }) {
  const status = query.get("status") ?? "";
  return [
    heading("Deliveries", null, action("Redeliver failed", askRedeliver, "")),
    tabs("deliveries", "status", status, TABS),
    await pagedTable("deliveries", { status }, COLUMNS, "No deliveries here."),
  ];
}
