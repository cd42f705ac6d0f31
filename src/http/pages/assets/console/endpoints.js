// Where webhooks go: adding and changing endpoints, pings, pauses and replays.

import { h } from "../dom.js";
import { get, post, request } from "./api.js";
import { allEndpoints } from "./deliveries.js";
import { ask, change } from "./dialogs.js";
import { dayOf, midnightOf } from "./periods.js";
import {
  addRecipientButton,
  askRecipient,
  isForPeople,
  nobodyNotice,
  sendTestMessage,
  topicsOf,
  withoutMailto,
} from "./recipients.js";
import { askRotate, showSecret } from "./secrets.js";
import { addressOf, badge, buttonRow, counted, facts, heading, note, when } from "./widgets.js";

/** @import { Endpoint, EndpointTrouble } from "#api" */
/** @import { EndpointsOverview, Field, Place } from "./types.js" */

/** The first is the API's default, and the one that the example receivers verify. */
const PROFILES = ["stellargate", "standard", "coinland", "comebackhere", "envelope", "btcpay"];

const TROUBLES = {
  gone: "answered 410 Gone, so its webhooks are held. Give it a new URL, or resume it.",
  paused: "is paused, and webhooks are waiting for it.",
  failing: "is not taking its webhooks. They are being retried.",
  failed: "did not take its latest webhook, which is no longer retried. Edit it, or redeliver.",
};

/** @param {Endpoint} endpoint */
const nameOf = (endpoint) => withoutMailto(endpoint.url ?? "Payments' own URLs");

/** @param {Endpoint} endpoint */
export const isAPlugins = (endpoint) => endpoint.profile === "btcpay";

/** @param {Endpoint} endpoint */
function eventsOf(endpoint) {
  if (isForPeople(endpoint)) return topicsOf(endpoint);
  const byDefault = isAPlugins(endpoint) ? "Those that change an order" : "All but alerts and transfer.sent";
  return endpoint.events?.join(", ") ?? byDefault;
}

/** @param {EndpointTrouble} trouble */
export function troubleNotice({ endpoint_id, kind, url, last_error, since }) {
  const answer = last_error && h("span", { class: "stranger" }, ` The last attempt gave: ${last_error}.`);
  const age = since && h("span", {}, " The oldest has waited since ", when(since), ".");
  const what = url?.startsWith("mailto:") ? TROUBLES[kind].replace("webhook", "mail") : TROUBLES[kind];
  const status = kind === "failed" ? "failed" : "pending";
  const link = h("a", { href: addressOf("deliveries", { status, endpoint_id }) }, "See them");
  return h("p", { class: "notice bad" }, h("strong", {}, withoutMailto(url ?? "")), ` ${what}`, answer, age, " ", link);
}

/**
 * @param {Endpoint} [endpoint]
 * @returns {Field[]}
 */
function fieldsOf(endpoint) {
  const stored = endpoint?.header_names ?? [];
  const kept = stored.length > 0 ? ` These stay unless you give them again: ${stored.join(", ")}.` : "";
  const removal = (/** @type {string} */ name) => ({
    name: `drop ${name}`,
    label: `Remove the header ${name}`,
    checkbox: true,
  });
  return [
    { name: "url", label: "URL", value: endpoint?.url ?? "", required: endpoint?.url !== null },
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
      hint: "Such as payment.*, payout.completed. Blank sends all but alert.* and transfer.sent.",
    },
    {
      name: "headers",
      label: "Headers",
      type: "lines",
      hint: `Optional. A line for each, as Name: value.${kept}`,
    },
    ...stored.map(removal),
  ];
}

/** @param {string} lines */
function headersIn(lines) {
  /** @type {Record<string, string>} */
  const headers = {};
  for (const line of lines.split(/\s*\n\s*/)) {
    const colon = line.indexOf(":");
    if (colon < 0) throw new Error("Write each header as Name: value.");
    headers[line.slice(0, colon).trim().toLowerCase()] = line.slice(colon + 1);
  }
  return headers;
}

/** @param {Record<string, string>} values */
function bodyOf(values) {
  const { url, profile, events, headers } = values;
  const dropped = Object.keys(values).filter((name) => name.startsWith("drop "));
  const removals = Object.fromEntries(dropped.map((name) => [name.slice("drop ".length), null]));
  const header_changes = { ...removals, ...(headers ? headersIn(headers) : {}) };
  return { url, profile, events: events?.split(/[\s,]+/).filter(Boolean) ?? null, header_changes };
}

function askNew() {
  ask({
    title: "Add an endpoint",
    fields: fieldsOf(),
    confirm: "Add endpoint",
    async submit(values, idempotencyKey) {
      await showSecret(await post("endpoints", bodyOf(values), { idempotencyKey }));
    },
  });
}

/**
 * A field that was left alone takes the value that it has now, which a colleague may have changed.
 * @param {Endpoint} shown
 * @param {Record<string, string>} values
 */
async function withPresentValues(shown, values) {
  const merged = { ...values };
  const before = fieldsOf(shown);
  for (const { name, value } of fieldsOf(await get(`endpoints/${shown.id}`))) {
    const wasShown = before.find((field) => field.name === name)?.value ?? "";
    if ((values[name] ?? "") !== wasShown) continue;
    if (value) {
      merged[name] = value;
    } else {
      delete merged[name];
    }
  }
  return merged;
}

/** @param {Endpoint} endpoint */
function askEdit(endpoint) {
  const resumption = { name: "resume", label: "End its pause", checkbox: true, value: "on" };
  ask({
    title: `Edit ${nameOf(endpoint)}`,
    intro: "When you save, it is sent every webhook that has failed or waits for it, in order.",
    fields: [...fieldsOf(endpoint), ...(endpoint.paused ? [resumption] : [])],
    confirm: "Save",
    async submit(values) {
      const body = bodyOf(await withPresentValues(endpoint, values));
      await request("PATCH", `endpoints/${endpoint.id}`, { body });
      if (values.resume) await post(`endpoints/${endpoint.id}/resume`);
      const { paused } = await get(`endpoints/${endpoint.id}`);
      return paused ? "Saved. What it missed goes when you resume it." : "Saved. Whatever it missed is on its way.";
    },
  });
}

/** @param {Endpoint} endpoint */
function askReplay(endpoint) {
  ask({
    title: `Replay events to ${nameOf(endpoint)}`,
    intro: "It gets each stored event again, in order and with the same id, also those that it already has.",
    fields: [{ name: "since", label: "From this day on", type: "date", value: dayOf(new Date()), required: true }],
    confirm: "Replay",
    async submit({ since }) {
      const { queued } = await post(`endpoints/${endpoint.id}/replay`, { since: midnightOf(since).toISOString() });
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
 * @param {EndpointsOverview | null} overview
 */
function actionsOnRecipient(endpoint, overview) {
  return [
    change("Edit", () => askRecipient(overview, endpoint)),
    change("Send a test", () => sendTestMessage(endpoint)),
  ];
}

/**
 * @param {Endpoint} endpoint
 * @param {boolean} isFixed
 */
function actionsOnWebhook(endpoint, isFixed) {
  return [
    !isFixed && change("Edit", () => askEdit(endpoint)),
    change("Show secret", () => showSecret(endpoint)),
    !isFixed && change("Rotate secret", () => askRotate(endpoint)),
    endpoint.url && !isAPlugins(endpoint) && change("Send ping", () => ping(endpoint)),
  ];
}

/**
 * @param {Endpoint} endpoint
 * @param {EndpointsOverview | null} overview
 */
export const troublesOf = (endpoint, overview) =>
  overview?.endpoint_troubles.filter(({ endpoint_id }) => endpoint_id === endpoint.id) ?? [];

/**
 * @param {Endpoint} endpoint
 * @param {EndpointsOverview | null} overview
 */
export const statusOf = (endpoint, overview) =>
  badge(troublesOf(endpoint, overview)[0]?.kind ?? (endpoint.paused ? "paused" : "active"));

/**
 * @param {Endpoint} endpoint
 * @param {EndpointsOverview | null} overview
 */
function endpointCard(endpoint, overview) {
  const isFixed = overview?.read_only === true && endpoint.id === "default";
  const title = h("h2", {}, h("code", {}, nameOf(endpoint)));
  const details = facts([
    ["Profile", endpoint.profile],
    ["Events", eventsOf(endpoint)],
    ["Headers", endpoint.header_names.join(", ")],
    ["Id", h("code", {}, endpoint.id)],
    ["Changed by", isFixed ? "The operator, in the settings file" : ""],
  ]);
  const content = [
    h("header", {}, title, statusOf(endpoint, overview)),
    ...troublesOf(endpoint, overview).map(troubleNotice),
    !endpoint.url && note("A payment that brings a webhook URL of its own is signed with this secret and profile."),
    details,
    buttonRow(
      ...(isForPeople(endpoint) ? actionsOnRecipient(endpoint, overview) : actionsOnWebhook(endpoint, isFixed)),
      endpoint.url && change("Replay", () => askReplay(endpoint)),
      change(endpoint.paused ? "Resume" : "Pause", () => togglePause(endpoint)),
      endpoint.id !== "default" && change("Delete", () => askDelete(endpoint)),
    ),
  ];
  return h("section", { class: "card", "data-id": endpoint.id, tabindex: -1 }, content);
}

/** @param {Place} place */
export async function endpointsPage(place) {
  const overview = place.overview ?? place.platform;
  const purpose = place.platform
    ? "These get every merchant's events, and no merchant can see them."
    : "A program gets signed webhooks, and a person gets mail or chat messages.";
  const endpoints = await allEndpoints();
  const buttons = [addRecipientButton(overview), change("Add endpoint", askNew, "primary")];
  return [
    heading("Endpoints", purpose, buttons),
    nobodyNotice(overview),
    endpoints.map((endpoint) => endpointCard(endpoint, overview)),
  ];
}
