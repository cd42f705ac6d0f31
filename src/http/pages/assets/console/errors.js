// What to tell a person when a request has failed. The API's own words are for programmers.

import { Refused, Unreachable } from "./api.js";

/** @import { Field } from "./types.js" */

/** @type {Record<string, string>} */
const BY_CODE = {
  reference_already_settled: "Another payment for the same order has already been paid. Tick the box to go ahead.",
  database_unavailable: "The service cannot reach its database. Try again in a moment.",
  webhook_delivery_failed: "The endpoint did not take it. Details has its answer.",
  webhook_secret_unseen: "Show the secret first. Without it, your receiver cannot verify a ping.",
  other_destination: "That transfer went to another address. Tick the box to go ahead.",
  forbidden: "Your key may not do that.",
};

/** @param {string} text */
const capitalized = (text) => text.replace(/^[a-z]+ /, (word) => word.charAt(0).toUpperCase() + word.slice(1));

/**
 * @param {unknown} error
 * @param {Field[]} fields Of the form that was sent. Their labels replace their names.
 */
export function messageOf(error, fields = []) {
  if (error instanceof Unreachable) return "Cannot reach lumenhook, so this may or may not have been done.";
  if (!(error instanceof Refused)) return error instanceof Error ? error.message : String(error);
  if (error.code === "changed") return `${capitalized(error.message)}. Nothing was done. Close this, and look again.`;

  const labelOf = (/** @type {string} */ name) => fields.find((field) => field.name === name)?.label ?? name;
  const text = error.message.replace("send force", "tick the box").replace(/\b[a-z]+(_[a-z]+)+\b/g, labelOf);
  return BY_CODE[error.code] ?? capitalized(text);
}
