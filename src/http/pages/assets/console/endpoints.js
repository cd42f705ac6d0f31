// Where webhooks go: secrets, rotation, pings and pauses.

import { h } from "../dom.js";
import { get, post, request } from "./api.js";
import { action, ask, tell } from "./dialogs.js";
import { badge, copyable, facts, heading, when } from "./widgets.js";

/** @import { Endpoint } from "./types.js" */

const PROFILES = ["standard", "stellargate", "coinland", "comebackhere", "envelope"];

/** @param {{ secret: string, previous_secret_expires_at: string | null }} answer */
function showSecret({ secret, previous_secret_expires_at: until }) {
  tell(
    "Signing secret",
    copyable(secret),
    until && h("p", { class: "muted" }, "The secret before it still signs until ", when(until), "."),
  );
}

function askNew() {
  ask({
    title: "Add an endpoint",
    fields: [
      { name: "url", label: "URL", required: true },
      {
        name: "profile",
        label: "Profile",
        options: PROFILES.map((name) => [name, name]),
        hint: "The body, the signature and the retry schedule.",
      },
      { name: "events", label: "Events", hint: "Such as payment.*, payout.completed. Blank sends all." },
    ],
    confirm: "Add endpoint",
    submit: (values, once) =>
      post("endpoints", { ...values, events: values.events?.split(/[\s,]+/).filter(Boolean) }, once).then(
        () => "Endpoint added",
      ),
  });
}

/** @param {Endpoint} endpoint */
function card(endpoint) {
  const path = `endpoints/${endpoint.id}`;
  const rotate = () =>
    ask({
      title: "Rotate the secret",
      fields: [
        {
          name: "overlap",
          label: "The old secret signs for",
          options: [
            ["", "The profile's default"],
            ["0", "No longer: it has leaked"],
            ["3600", "1 hour"],
            ["86400", "1 day"],
          ],
        },
      ],
      confirm: "Rotate",
      submit: ({ overlap }) =>
        post(`${path}/rotate-secret`, overlap ? { overlap_secs: Number(overlap) } : {}).then(showSecret),
    });
  const remove = () =>
    ask({
      title: "Delete the endpoint",
      intro: "Webhooks still waiting for it will fail.",
      confirm: "Delete",
      submit: () => request("DELETE", path).then(() => "Deleted"),
    });
  return h(
    "section",
    { class: "card" },
    h(
      "header",
      {},
      h("h2", {}, h("code", {}, endpoint.url ?? "Payments' own URLs")),
      badge(endpoint.paused ? "paused" : "active"),
    ),
    facts([
      ["Profile", endpoint.profile],
      ["Events", endpoint.events?.join(", ") ?? "All"],
      ["Id", h("code", {}, endpoint.id)],
    ]),
    h(
      "div",
      { class: "actions" },
      action("Show secret", () => get(`${path}/secret`).then(showSecret)),
      action("Rotate secret", rotate),
      action("Send ping", () => post(`${path}/ping`).then(() => "Ping queued. See Deliveries for how it went.")),
      endpoint.paused
        ? action("Resume", () => post(`${path}/resume`).then(() => "Resumed"))
        : action("Pause", () => post(`${path}/pause`).then(() => "Paused. Webhooks are held, not lost.")),
      endpoint.id !== "default" && action("Delete", remove),
    ),
  );
}

export async function endpointsPage() {
  /** @type {{ endpoints: Endpoint[] }} */
  const { endpoints } = await get("endpoints");
  return [
    heading(
      "Endpoints",
      "Each gets its own copy of every event, signed with its own secret.",
      action("Add endpoint", askNew, "primary"),
    ),
    endpoints.length
      ? endpoints.map(card)
      : h("p", { class: "empty" }, "No endpoints yet. Events are stored all the same."),
  ];
}
