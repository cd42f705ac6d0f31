// Webhook deliveries: why each failed or waits, and sending them again.

import { h } from "../dom.js";
import { Refused, atMerchant, get, post, session } from "./api.js";
import { action, ask, change, tell } from "./dialogs.js";
import { pagedTable } from "./lists.js";
import { isForPeople } from "./recipients.js";
import { badge, buttonRow, counted, facts, heading, note, searchForm, tabs, timeline, when } from "./widgets.js";

/** @import { Delivery, Endpoint } from "#api" */
/** @import { Field, Place } from "./types.js" */
/** @import { Columns } from "./lists.js" */

/** @typedef {{ endpoint: Endpoint | undefined, q: string | undefined }} Scope What the screen is narrowed to. */

/** @type {[value: string, label: string][]} */
const STATUSES = [
  ["", "All"],
  ["failed", "Failed"],
  ["pending", "Pending"],
  ["delivered", "Delivered"],
  ["dismissed", "Dismissed"],
];
const DAY_MS = 86_400_000;

/** @type {Field} */
const PERIOD = {
  name: "days",
  label: "From the last",
  options: [
    ["", "All time"],
    ["1", "Day"],
    ["7", "Week"],
    ["30", "Month"],
  ],
};

/** @param {string} url */
function placeOf(url) {
  const { host, pathname } = new URL(url);
  return host + pathname;
}

/**
 * Why it waits, or failed with no attempt of its own to blame.
 * @param {Delivery} delivery
 */
export function explanationOf({ held_by, last_error, history, url }) {
  const whose = `The webhook to ${placeOf(url)}`;
  if (held_by === "endpoint_paused") return `${whose} is held, because its endpoint is paused.`;
  if (held_by === "earlier_event") return `${whose} is held until an earlier event about the same thing has gone.`;
  if (!last_error || last_error === history.at(-1)?.error) return null;
  if (last_error.startsWith("superseded")) return `${whose} was ${last_error}, a newer state that arrived first.`;
  if (last_error.startsWith("withheld")) return `${whose} was ${last_error}.`;
  if (last_error.includes("summed up")) return `${whose} was not sent by itself, because ${last_error}.`;
  return `${whose} failed, because ${last_error}.`;
}

/** @param {Delivery} delivery */
export function attemptEntries(delivery) {
  return delivery.history.map((attempt) => {
    const answer = attempt.error ?? `${delivery.profile === "email" ? "SMTP" : "HTTP"} ${attempt.status_code}`;
    const place = placeOf(attempt.url ?? delivery.url);
    return {
      at: attempt.at,
      tone: attempt.error ? "bad" : "good",
      title: [
        isForPeople(delivery) ? "Message " : "Webhook ",
        h("code", {}, delivery.event),
        attempt.error ? " failed" : " delivered",
      ],
      detail: h("span", { class: "stranger" }, `${answer} · ${attempt.duration_ms} ms · ${place}`),
    };
  });
}

/** @param {string} id */
async function showDetails(id) {
  const delivery = await get(`deliveries/${id}`);
  const summary = facts([
    ["Status", badge(delivery.status)],
    ["Why", explanationOf(delivery)],
    ["Order", delivery.reference_id],
    ["URL", h("code", {}, delivery.url)],
    ["Endpoint", h("code", {}, delivery.endpoint_id)],
    ["Next attempt", !delivery.held_by && delivery.next_attempt_at && when(delivery.next_attempt_at)],
  ]);
  tell(delivery.event, summary, timeline(attemptEntries(delivery).reverse()), h("pre", {}, delivery.body));
}

/** @param {Delivery} delivery */
function askSendOutdated({ id, event, url, reference_id }) {
  ask({
    title: `Send an out-of-date ${event}${reference_id ? ` for order ${reference_id}` : ""}?`,
    intro: `A newer state has already gone to ${placeOf(url)}. A receiver that trusts the last webhook would go back to this one.`,
    confirm: "Send it anyway",
    async submit() {
      await post(`deliveries/${id}/redeliver`);
      return "Delivered";
    },
  });
}

/** @param {Delivery} delivery */
async function redeliver(delivery) {
  try {
    await post(`deliveries/${delivery.id}/redeliver`, { unless_outdated: true });
    return "Delivered";
  } catch (error) {
    if (!(error instanceof Refused && error.code === "outdated")) throw error;
    return askSendOutdated(delivery);
  }
}

/** @param {string | undefined} days */
const startOf = (days) => (days ? new Date(Date.now() - Number(days) * DAY_MS).toISOString() : undefined);

/** @param {{ queued: number, retried: number, skipped: number, without_endpoint: number }} counts */
function outcomeOf({ queued, retried, skipped, without_endpoint }) {
  const outdated = skipped - without_endpoint;
  const sentences = [
    queued > 0 && `${queued} queued afresh.`,
    retried > 0 && `${retried} retried now.`,
    outdated > 0 && `${outdated} skipped, since a newer state has gone.`,
    without_endpoint > 0 && `${without_endpoint} skipped, since the endpoint is deleted. Use Replay on another.`,
  ];
  return sentences.filter(Boolean).join(" ") || "Nothing had failed, or was waiting for a retry at an active endpoint.";
}

/** @param {Scope} scope */
function nameOf({ endpoint, q }) {
  const place = endpoint ? (endpoint.url ?? "payments' own URLs") : "all endpoints";
  return `webhooks ${q ? `for “${q}” ` : ""}to ${place}`;
}

/**
 * @param {Scope} scope
 * @param {string | undefined} days
 */
const selection = ({ endpoint, q }, days) => ({ since: startOf(days), endpoint_id: endpoint?.id, q });

/** @param {Scope} scope */
function askRedeliver(scope) {
  ask({
    title: `Redeliver ${nameOf(scope)}`,
    intro: "Failed ones are queued afresh, in order, and those that wait for a retry go now. A pause still holds them.",
    fields: [PERIOD],
    confirm: "Redeliver",
    submit: async ({ days }) => outcomeOf(await post("deliveries/redeliver", selection(scope, days))),
  });
}

/** @param {Scope} scope */
async function askDismiss(scope) {
  const count = h("p", { class: "outcome", role: "status" });
  const showCount = async (/** @type {string | undefined} */ days) => {
    const { dismissed } = await post("deliveries/dismiss", selection(scope, days), { query: { dry_run: "true" } });
    count.textContent = `This dismisses ${counted(dismissed, "failed webhook")}.`;
  };
  const requireSameCount = async (/** @type {string | undefined} */ days) => {
    const before = count.textContent;
    await showCount(days);
    if (count.textContent !== before)
      throw new Error("Nothing was done, because their number has changed. Read it again.");
  };
  await showCount(undefined);

  const asking = ask({
    title: `Dismiss the failed ${nameOf(scope)}`,
    intro: "They stop asking for attention, and are not sent. Each can still be redelivered from the Dismissed tab.",
    fields: [PERIOD],
    outro: count,
    confirm: "Dismiss",
    async submit({ days }) {
      await requireSameCount(days);
      const { dismissed } = await post("deliveries/dismiss", selection(scope, days));
      return `${counted(dismissed, "webhook")} dismissed`;
    },
  });
  asking.form.addEventListener("input", () => {
    showCount(asking.values().days).catch(() => count.replaceChildren("Their number cannot be told just now."));
  });
}

/** @param {Delivery} delivery */
function actionsOn(delivery) {
  return buttonRow(
    action("Details", () => showDetails(delivery.id)),
    delivery.held_by !== "endpoint_paused" && change("Redeliver", () => redeliver(delivery)),
  );
}

/** @param {Delivery} delivery */
function orderCell({ merchant_id, payment_id, reference_id, address_id }) {
  if (address_id) return h("a", { href: atMerchant(merchant_id, `#/addresses/${address_id}`) }, "View address");
  return (
    payment_id && h("a", { href: atMerchant(merchant_id, `#/payments/${payment_id}`) }, reference_id ?? "View payment")
  );
}

/** @param {Delivery} delivery */
const merchantOf = ({ merchant_id }) => session.isPlatform && merchant_id !== "*" && h("small", {}, merchant_id);

/** @type {Columns<Delivery>} */
const COLUMNS = [
  ["Event", (delivery) => [h("code", { class: "nowrap" }, delivery.event), h("small", {}, placeOf(delivery.url))]],
  ["Status", (delivery) => [badge(delivery.status), delivery.held_by && h("small", {}, "Held")]],
  ["Order", (delivery) => [orderCell(delivery), merchantOf(delivery)]],
  ["Attempts", (delivery) => delivery.attempts],
  ["Last error", (delivery) => delivery.last_error && h("span", { class: "stranger" }, delivery.last_error)],
  ["Created", (delivery) => when(delivery.created_at)],
  ["", actionsOn],
];

/** The list leaves out a default endpoint that only signs for payments' own URLs. */
export async function allEndpoints() {
  const { endpoints } = await get("endpoints");
  const isWhole = session.isPlatform || endpoints[0]?.id === "default";
  return isWhole ? endpoints : [...endpoints, await get("endpoints/default")];
}

/** @param {Place} place */
export async function deliveriesPage({ query }) {
  const q = query.get("q")?.trim() || undefined;
  const filter = { status: query.get("status") ?? "", endpoint_id: query.get("endpoint_id") ?? "", q };
  const endpoints = await allEndpoints();
  const scope = { endpoint: endpoints.find(({ id }) => id === filter.endpoint_id), q };
  if (!scope.endpoint) filter.endpoint_id = "";
  /** @type {[value: string, label: string][]} */
  const places = endpoints.map(({ id, url }) => [id, url ? placeOf(url) : "Payments' own URLs"]);

  const buttons = [
    change("Dismiss failed", () => askDismiss(scope), ""),
    change("Redeliver failed", () => askRedeliver(scope), ""),
  ];
  const box = searchForm("deliveries", filter, "Order, customer, memo or hash");
  return [
    heading("Deliveries", null, buttons),
    h("div", { class: "filters" }, tabs("deliveries", filter, "status", STATUSES), box),
    places.length > 1 && tabs("deliveries", filter, "endpoint_id", [["", "Every endpoint"], ...places]),
    q && note("A search shows the webhooks of its latest 20 payments, addresses, transfers and refunds."),
    await pagedTable("deliveries", filter, COLUMNS, "No deliveries here."),
  ];
}
