// Webhook deliveries: why each failed, and sending them again.

import { h } from "../dom.js";
import { get, post } from "./api.js";
import { action, ask, tell } from "./dialogs.js";
import { badge, facts, heading, pagedTable, tabs, timeline, when } from "./widgets.js";

/** @import { Attempt, Delivery, Place } from "./types.js" */

/**
 * @param {Delivery} delivery
 * @param {Attempt} attempt
 */
export function attemptEntry(delivery, attempt) {
  return {
    at: attempt.at,
    tone: attempt.error ? "bad" : "good",
    title: ["Webhook ", h("code", {}, delivery.event), attempt.error ? " failed" : " delivered"],
    detail: h(
      "span",
      { class: "stranger" },
      `${attempt.error ?? `HTTP ${attempt.status_code}`} · ${attempt.duration_ms} ms · ${new URL(delivery.url).host}`,
    ),
  };
}

/** @param {string} id */
async function showDetails(id) {
  /** @type {Delivery} */
  const delivery = await get(`deliveries/${id}`);
  tell(
    delivery.event,
    facts([
      ["Status", badge(delivery.status)],
      ["URL", h("code", {}, delivery.url)],
      ["Next attempt", delivery.next_attempt_at && when(delivery.next_attempt_at)],
    ]),
    timeline(delivery.history.map((attempt) => attemptEntry(delivery, attempt)).reverse()),
    h("pre", {}, delivery.body),
  );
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
      const { queued, skipped } = await post(
        "deliveries/redeliver",
        days ? { since: new Date(Date.now() - Number(days) * 86_400_000) } : {},
      );
      return `${queued} queued${skipped ? `, and ${skipped} skipped as out of date` : ""}`;
    },
  });
}

/** @type {import("./widgets.js").Columns<Delivery>} */
const COLUMNS = [
  ["Event", (delivery) => [h("code", { class: "nowrap" }, delivery.event), h("small", {}, new URL(delivery.url).host)]],
  ["Status", (delivery) => badge(delivery.status)],
  ["Attempts", (delivery) => delivery.attempts],
  ["Last error", (delivery) => delivery.last_error && h("span", { class: "stranger" }, delivery.last_error)],
  ["Created", (delivery) => when(delivery.created_at)],
  [
    "",
    ({ id }) =>
      h(
        "div",
        { class: "actions" },
        action("Details", () => showDetails(id)),
        action("Redeliver", () => post(`deliveries/${id}/redeliver`).then(() => "Delivered")),
      ),
  ],
];

/** @param {Place} place */
export async function deliveriesPage({ query }) {
  const status = query.get("status") ?? "";
  return [
    heading("Deliveries", null, action("Redeliver failed", askRedeliver, "")),
    tabs("deliveries", "status", status, [
      ["", "All"],
      ["failed", "Failed"],
      ["pending", "Pending"],
      ["delivered", "Delivered"],
    ]),
    await pagedTable("deliveries", { status }, COLUMNS, "No deliveries here."),
  ];
}
