// What to tell a person when a request has failed. The API's own words are for programmers.

import { Refused, Unreachable } from "./api.js";

/** @import { Field } from "./types.js" */

/** @type {Record<string, string>} */
const BY_CODE = {
  already_settled: "The payment has already been paid.",
  binding_revoked: "Someone has already revoked this binding.",
  changed: "This has changed since you looked, so nothing was done. Close this, and look again.",
  customer_in_review: "That customer has a review open. Decide it under Reviews first.",
  database_unavailable: "The service cannot reach its database. Try again in a moment.",
  forbidden: "Your key may not do that.",
  has_customer: "The payment has a customer. Erase the customer instead.",
  idempotency_key_reused: "Your earlier try went through after all. Close this, and look at what it made.",
  internal_server_error: "The service has failed. Its operator can find the cause in the log.",
  invalid_query: "That search or period cannot be used. Check the text, and that the first day is not after the last.",
  invalid_ttl: "That is too long. Where the rate comes from a market, a payment lasts a day at most.",
  invoice_short: "This would close its invoice, though a part of that has been refunded.",
  no_mail_server: "lumenhook cannot send mail until the operator has named a mail server in the settings.",
  not_in_review: "Someone has already decided this review.",
  nothing_received: "Nothing is credited to the payment yet. Tick the money that it should get, if any is offered.",
  nothing_to_refund: "Nothing is left to refund.",
  other_destination: "That transfer went to another address.",
  payment_open: "The payment is still open. Cancel it first.",
  rate_limited: "Too much is being asked of the service. Try again in a moment.",
  rate_unavailable: "There is no exchange rate just now. Try again in a minute.",
  read_only: "Only the operator can change this, in the settings file.",
  reference_already_settled: "Another payment for the same order or invoice has already been paid.",
  transfer_already_linked: "That transfer belongs to another refund or payout.",
  transfer_disputed: "A provider denies this money, so it may not exist. See Disputes.",
  transfer_not_unmatched: "Someone has already credited, refunded or dismissed that money.",
  unreadable: "The amount of this transfer is not known yet. Ask the operator to read it again.",
  unsupported_currency: "There is no exchange rate for that currency. Check its code, or ask the operator to add one.",
  webhook_delivery_failed: "The endpoint did not take it. Details has its answer.",
  webhook_secret_unseen: "Show the secret first. Without it, your receiver cannot verify a ping.",
};

/** @type {Record<string, string>} */
const FIELDS_IN_WORDS = {
  amount: "the amount",
  "price.amount": "the amount",
  price_amount: "the amount",
  "price.currency": "the currency",
  destination: "the destination",
  memo_type: "memo type",
  q: "the search",
  url: "the URL",
};
const FIELD_NAME = /^[a-z_.]+(?=:? )|\b[a-z]+(_[a-z]+)+\b/g;
/** A name in code or in the settings, or a route. */
const FOR_PROGRAMMERS = /[`[]|[a-z]_[a-z]|\/v1\/|Idempotency-Key/;
/** What the person has typed comes back in double quotes. */
const QUOTED = /"[^"]*"/g;

/**
 * @param {string} message
 * @param {Field[]} fields
 */
function inPlainWords(message, fields) {
  const wordsFor = (/** @type {string} */ name) =>
    FIELDS_IN_WORDS[name] ?? fields.find((field) => field.name === name)?.label ?? name;
  const clauses = message.split("; ").map((clause) => clause.replace(FIELD_NAME, wordsFor));
  const text = clauses.filter((clause) => !FOR_PROGRAMMERS.test(clause.replace(QUOTED, ""))).join("; ");
  return text ? `${text[0].toUpperCase()}${text.slice(1)}.` : "The service cannot take that. Check what you entered.";
}

/**
 * @param {unknown} error
 * @param {Field[]} fields Of the form that was sent. Their labels replace their names.
 */
export function messageOf(error, fields = []) {
  if (error instanceof Unreachable) return "Cannot reach lumenhook, so this may or may not have been done.";
  if (!(error instanceof Refused)) return error instanceof Error ? error.message : String(error);
  return BY_CODE[error.code] ?? inPlainWords(error.message, fields);
}
