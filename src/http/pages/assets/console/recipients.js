// People who are told by mail or in a chat: adding one, choosing what they hear of, and a test message.

import { h } from "../dom.js";
import { get, post, request } from "./api.js";
import { ask, change } from "./dialogs.js";

/** @import { Endpoint } from "#api" */
/** @import { EndpointsOverview, Field } from "./types.js" */

const TEST_MS = 12_000;
const LOOK_MS = 300;

/** The first is the API's default. */
const TOPICS = [
  {
    name: "attention",
    label: "Alerts, and money that needs you",
    events: ["alert.*", "transfer.sent", "transfer.unmatched", "binding.review", "payout.claimed", "payout.mismatched"],
  },
  {
    name: "sales",
    label: "Each sale and deposit",
    events: ["payment.completed", "payment.overpaid", "deposit.received"],
  },
  { name: "losses", label: "Payments that are short or expire", events: ["payment.underpaid", "payment.expired"] },
  { name: "refunds", label: "Refunds and payouts that have left", events: ["payout.completed"] },
];

/** @param {{ profile: string }} endpoint */
export const isForPeople = ({ profile }) => profile === "email" || profile === "slack";

/** @param {string} url */
export const withoutMailto = (url) => url.replace(/^mailto:/, "");

/** @param {Endpoint} [endpoint] */
function choiceOf(endpoint) {
  const events = endpoint?.events ?? TOPICS[0].events;
  const topics = TOPICS.filter((topic) => topic.events.every((event) => events.includes(event)));
  const others = events.filter((event) => !topics.some((topic) => topic.events.includes(event)));
  return { topics, others };
}

/** @param {Endpoint} endpoint */
export function topicsOf(endpoint) {
  const { topics, others } = choiceOf(endpoint);
  return [...topics.map((topic) => topic.label), ...others].join("; ");
}

/**
 * @param {boolean} canMail
 * @param {Endpoint} [endpoint]
 * @returns {Field[]}
 */
function fieldsOf(canMail, endpoint) {
  const { topics, others } = choiceOf(endpoint);
  const chat = "For Slack or Mattermost, paste an incoming webhook's URL. For Discord, add /slack to its end.";
  return [
    {
      name: "url",
      label: canMail ? "Mail address, or a chat's URL" : "A chat's URL",
      value: withoutMailto(endpoint?.url ?? ""),
      required: true,
      hint: canMail ? chat : `${chat} Mail works once the operator has named a mail server.`,
    },
    ...TOPICS.map((topic) => ({
      name: topic.name,
      label: topic.label,
      checkbox: true,
      value: topics.includes(topic) ? "on" : "",
    })),
    { name: "others", label: "Other events", value: others.join(", "), hint: "Optional. Such as payment.cancelled." },
  ];
}

/** @param {Record<string, string>} values */
function bodyOf(values) {
  const topics = TOPICS.filter((topic) => values[topic.name]);
  const others = values.others?.split(/[\s,]+/).filter(Boolean) ?? [];
  const events = [...topics.flatMap((topic) => topic.events), ...others];
  if (events.length === 0) throw new Error("Tick at least one thing to be told of.");

  const { url = "" } = values;
  const isChat = /^https?:/i.test(url);
  if (!isChat && !url.includes("@")) throw new Error("Give a mail address, or a URL that starts with https://.");
  const isDefault = others.length === 0 && topics.length === 1 && topics[0] === TOPICS[0];
  return { url, profile: isChat ? "slack" : "email", events: isDefault ? null : events };
}

/**
 * Waits for the first attempt, and throws if that has failed.
 * @param {Endpoint} endpoint
 */
export async function sendTestMessage({ id, profile, paused }) {
  const { event_id } = await post(`endpoints/${id}/ping`);
  if (paused) return "The test message waits until you resume the endpoint.";

  const deadline = Date.now() + TEST_MS;
  while (Date.now() < deadline) {
    await new Promise((resolve) => setTimeout(resolve, LOOK_MS));
    const { deliveries } = await get("deliveries", { endpoint_id: id });
    const test = deliveries.find((delivery) => delivery.event_id === event_id);
    if (test?.last_error) throw new Error(`The endpoint is saved, but its test message failed: ${test.last_error}`);
    if (test?.status === "delivered") {
      return profile === "email"
        ? "The mail server took a test message. Look in your inbox, and in the spam folder."
        : "The chat took a test message.";
    }
  }
  return "The test message is still on its way. See Deliveries for how it went.";
}

/**
 * If the test fails, the dialog stays open, and goes on to change the endpoint that it has made.
 * @param {EndpointsOverview | null} overview
 * @param {Endpoint} [endpoint] The one to change.
 */
export function askRecipient(overview, endpoint) {
  let id = endpoint?.id;
  ask({
    title: endpoint ? `Edit ${withoutMailto(endpoint.url ?? "")}` : "Tell someone by mail or in a chat",
    fields: fieldsOf(overview?.can_mail ?? false, endpoint),
    confirm: "Save and send a test",
    async submit(values, idempotencyKey) {
      const body = bodyOf(values);
      if (id) {
        await request("PATCH", `endpoints/${id}`, { body });
      } else {
        ({ id } = await post("endpoints", body, { idempotencyKey }));
      }
      return sendTestMessage(await get(`endpoints/${id}`));
    },
  });
}

/** @param {EndpointsOverview | null} overview */
export const addRecipientButton = (overview) => change("Add mail or chat", () => askRecipient(overview), "");

/**
 * @param {EndpointsOverview | null} overview
 * @param {HTMLElement | false} [button]
 */
export function nobodyNotice(overview, button) {
  if (overview?.alert_recipients !== 0) return null;
  const title = h("strong", {}, "No alert would reach anyone. ");
  const why = "No working endpoint takes alerts, so trouble shows only while this console is open.";
  return h("div", { class: "notice warn with-button" }, h("span", {}, title, why), button);
}
