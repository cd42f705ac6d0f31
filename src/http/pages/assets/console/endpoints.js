// Where webhooks go: secrets, rotation, pings and pauses.

import { h } from "../dom.js";
import { get, post, request } from "./api.js";
import { action, ask, tell } from "./dialogs.js";
import { badge, buttonRow, card, copyable, facts, heading, note, when } from "./widgets.js";

/** @import { Endpoint } from "./types.js" */

const PROFILES = ["standard", "stellargate", "coinland", "comebackhere", "envelope"];

/** @param {{ secret: string, previous_secret_expires_at: string | null }} answer */
function showSecret({ secret, previous_secret_expires_at: until }) {
  const overlap = until && note("The secret before it still signs until ", when(until), ".");
  tell("Signing secret", copyable(secret), overlap);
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
    async submit(values, idempotencyKey) {
      const events = values.events?.split(/[\s,]+/).filter(Boolean);
      await post("endpoints", { ...values, events }, idempotencyKey);
      return "Endpoint added";
    },
  });
}

/** @param {string} path */
function askRotate(path) {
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
    async submit({ overlap }) {
      const body = overlap ? { overlap_secs: Number(overlap) } : {};
      showSecret(await post(`${path}/rotate-secret`, body));
    },
  });
}

/** @param {string} path */
function askDelete(path) {
  ask({
    title: "Delete the endpoint",
    intro: "Webhooks still waiting for it will fail.",
    confirm: "Delete",
    async submit() {
      await request("DELETE", path);
      return "Deleted";
    },
  });
}

/** @param {string} path */
async function revealSecret(path) {
  showSecret(await get(`${path}/secret`));
}

/** @param {string} path */
async function ping(path) {
  await post(`${path}/ping`);
  return "Ping queued. See Deliveries for how it went.";
}

/** @param {string} path */
async function pause(path) {
  await post(`${path}/pause`);
  return "Paused. Webhooks are held, not lost.";
}

/** @param {string} path */
async function resume(path) {
  await post(`${path}/resume`);
  return "Resumed";
}

/** @param {Endpoint} endpoint */
function actionsOn(endpoint) {
  const path = `endpoints/${endpoint.id}`;
  return buttonRow(
    action("Show secret", () => revealSecret(path)),
    action("Rotate secret", () => askRotate(path)),
    action("Send ping", () => ping(path)),
    endpoint.paused ? action("Resume", () => resume(path)) : action("Pause", () => pause(path)),
    endpoint.id !== "default" && action("Delete", () => askDelete(path)),
  );
}

/** @param {Endpoint} endpoint */
function endpointCard(endpoint) {
  const title = h("h2", {}, h("code", {}, endpoint.url ?? "Payments' own URLs"));
  const status = badge(endpoint.paused ? "paused" : "active");
  const details = facts([
    ["Profile", endpoint.profile],
    ["Events", endpoint.events?.join(", ") ?? "All"],
    ["Id", h("code", {}, endpoint.id)],
  ]);
  return card(h("header", {}, title, status), details, actionsOn(endpoint));
}

export async function endpointsPage() {
  /** @type {{ endpoints: Endpoint[] }} */
  const { endpoints } = await get("endpoints");
  const addButton = action("Add endpoint", askNew, "primary");
  const ifEmpty = h("p", { class: "empty" }, "No endpoints yet. Events are stored all the same.");
  return [
    heading("Endpoints", "Each gets its own copy of every event, signed with its own secret.", addButton),
    endpoints.length > 0 ? endpoints.map(endpointCard) : ifEmpty,
  ];
}
