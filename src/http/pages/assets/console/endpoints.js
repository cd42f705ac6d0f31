// Where webhooks go: adding and changing endpoints, pings, pauses and replays.

import { h } from "../dom.js";
import { get, post, request } from "./api.js";
import { ask, change } from "./dialogs.js";
import { askRotate, showSecret } from "./secrets.js";
import { badge, buttonRow, counted, facts, heading, when } from "./widgets.js";

/** @import { Endpoint, EndpointTrouble } from "#api" */
/** @import { Field, Place } from "./types.js" */

/** The first is the API's default, and the one that the example receivers verify. */
const PROFILES = ["stellargate", "standard", "coinland", "comebackhere", "envelope"];

const TROUBLES = {
  gone: "answered 410 Gone, so its webhooks are held. Give it a new URL, or resume it.",
  paused: "is paused, and webhooks are waiting for it.",
  failing: "is not taking its webhooks. They are being retried.",
};

/** @param {Endpoint} endpoint */
const nameOf = (endpoint) => endpoint.url ?? "Payments' own URLs";

/** @param {EndpointTrouble} trouble */
export function troubleNotice({ endpoint_id, kind, url, last_error, since }) {
  const answer = last_error && h("span", { class: "stranger" }, ` The last attempt gave: ${last_error}.`);
  const age = since && h("span", {}, " The oldest has waited since ", when(since), ".");
  const link = h("a", { href: `#/deliveries?${new URLSearchParams({ status: "pending", endpoint_id })}` }, "See them");
  return h("p", { class: "notice bad" }, h("strong", {}, url), ` ${TROUBLES[kind]}`, answer, age, " ", link);
}

/**
 * @param {Endpoint} [endpoint]
 * @returns {Field[]}
 */
function fieldsOf(endpoint) {
  const keptHeaders = endpoint?.header_names.length ? ` Blank keeps ${endpoint.header_names.join(", ")}.` : "";
  return [
    { name: "url", label: "URL", value: endpoint?.url ?? "", required: true },
    {
      name: "profile",
      label: "Profile",
      value: endpoint?.profile,
      options: PROFILES.map((name) => [name, name]),
      hint: "The body, the signature and the retry schedule.",
    },
    {
      name: "events",
      label: "Events",
      value: endpoint?.events?.join(", "),
      hint: "Such as payment.*, payout.completed. Blank sends all.",
    },
    {
      name: "headers",
      label: "Headers",
      type: "lines",
      hint: `Optional. A line for each, as Name: value.${keptHeaders}`,
    },
    ...(keptHeaders ? [{ name: "drop_headers", label: "Remove the headers", checkbox: true }] : []),
  ];
}

/** @param {string} lines */
function headersIn(lines) {
  /** @type {Record<string, string>} */
  const headers = {};
  for (const line of lines.split(/\s*\n\s*/)) {
    const colon = line.indexOf(":");
    if (colon < 0) throw new Error("Write each header as Name: value.");
    headers[line.slice(0, colon)] = line.slice(colon + 1);
  }
  return headers;
}

/** @param {Record<string, string>} values */
function bodyOf({ url, profile, events, headers, drop_headers }) {
  const cleared = drop_headers ? null : undefined;
  const names = events?.split(/[\s,]+/).filter(Boolean) ?? null;
  return { url, profile, events: names, headers: headers ? headersIn(headers) : cleared };
}

function askNew() {
  ask({
    title: "Add an endpoint",
    fields: fieldsOf(),
    confirm: "Add endpoint",
    async submit(values, idempotencyKey) {
      await showSecret(await post("endpoints", bodyOf(values), idempotencyKey));
    },
  });
}

/** @param {Endpoint} endpoint */
function askEdit(endpoint) {
  ask({
    title: `Edit ${nameOf(endpoint)}`,
    intro: "Webhooks that are being retried go to the new URL at once. Redeliver failed ones from Deliveries.",
    fields: fieldsOf(endpoint),
    confirm: "Save",
    async submit(values) {
      await request("PATCH", `endpoints/${endpoint.id}`, { body: bodyOf(values) });
      return "Saved";
    },
  });
}

/** @param {Endpoint} endpoint */
function askReplay(endpoint) {
  const today = new Date().toISOString().slice(0, 10);
  ask({
    title: `Replay events to ${nameOf(endpoint)}`,
    intro: "It gets each stored event again, in order and with the same id, also those that it already has.",
    fields: [{ name: "since", label: "From midnight UTC on", type: "date", value: today, required: true }],
    confirm: "Replay",
    async submit({ since }) {
      const { queued } = await post(`endpoints/${endpoint.id}/replay`, { since });
      return `${counted(queued, "event")} queued`;
    },
  });
}

/** @param {Endpoint} endpoint */
function askDelete(endpoint) {
  ask({
    title: `Delete ${nameOf(endpoint)}`,
    intro: "Webhooks still waiting for it will fail, and cannot be redelivered. To correct its URL, use Edit.",
    confirm: "Delete",
    async submit() {
      await request("DELETE", `endpoints/${endpoint.id}`);
      return "Deleted";
    },
  });
}

/** @param {Endpoint} endpoint */
async function ping({ id, paused }) {
  await post(`endpoints/${id}/ping`);
  return paused
    ? "Ping queued. It waits until you resume the endpoint."
    : "Ping queued. See Deliveries for how it went.";
}

/** @param {Endpoint} endpoint */
async function togglePause({ id, paused }) {
  await post(`endpoints/${id}/${paused ? "resume" : "pause"}`);
  return paused ? "Resumed" : "Paused. Webhooks are held, not lost.";
}

/**
 * @param {Endpoint} endpoint
 * @param {boolean} isFixed
 */
function actionsOn(endpoint, isFixed) {
  return buttonRow(
    !isFixed && change("Edit", () => askEdit(endpoint)),
    change("Show secret", () => showSecret(endpoint)),
    !isFixed && change("Rotate secret", () => askRotate(endpoint)),
    change("Send ping", () => ping(endpoint)),
    change("Replay", () => askReplay(endpoint)),
    change(endpoint.paused ? "Resume" : "Pause", () => togglePause(endpoint)),
    endpoint.id !== "default" && change("Delete", () => askDelete(endpoint)),
  );
}

/**
 * @param {Endpoint} endpoint
 * @param {EndpointTrouble | undefined} trouble
 * @param {boolean} isReadOnlyMerchant
 */
function endpointCard(endpoint, trouble, isReadOnlyMerchant) {
  const isFixed = isReadOnlyMerchant && endpoint.id === "default";
  const title = h("h2", {}, h("code", {}, nameOf(endpoint)));
  const status = badge(trouble?.kind ?? (endpoint.paused ? "paused" : "active"));
  const details = facts([
    ["Profile", endpoint.profile],
    ["Events", endpoint.events?.join(", ") ?? "All"],
    ["Headers", endpoint.header_names.join(", ")],
    ["Id", h("code", {}, endpoint.id)],
    ["Changed by", isFixed ? "The operator, in the settings file" : ""],
  ]);
  const content = [
    h("header", {}, title, status),
    trouble && troubleNotice(trouble),
    details,
    actionsOn(endpoint, isFixed),
  ];
  return h("section", { class: "card", "data-id": endpoint.id, tabindex: -1 }, content);
}

/** @param {Place} place */
export async function endpointsPage({ overview }) {
  const { endpoints } = await get("endpoints");
  const troubles = new Map(overview?.endpoint_troubles.map((trouble) => [trouble.endpoint_id, trouble]));
  // The list leaves out a default endpoint that only signs for payments' own URLs.
  if (troubles.has("default") && endpoints[0]?.id !== "default") endpoints.unshift(await get("endpoints/default"));

  const cards = endpoints.map((endpoint) =>
    endpointCard(endpoint, troubles.get(endpoint.id), overview?.read_only ?? false),
  );
  const ifEmpty = h("p", { class: "empty" }, "No endpoints yet. Events are stored all the same.");
  return [
    heading(
      "Endpoints",
      "Each gets its own copy of every event, signed with its own secret.",
      change("Add endpoint", askNew, "primary"),
    ),
    cards.length > 0 ? cards : ifEmpty,
  ];
}
