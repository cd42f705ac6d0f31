// An endpoint's signing secret.

import { get, post } from "./api.js";
import { ask, tell } from "./dialogs.js";
import { copyable, note, when } from "./widgets.js";

/** @import { Endpoint, EndpointSecret } from "#api" */

/** @param {EndpointSecret} secret */
function overlapNote({ signs_from, previous_secret_expires_at: until }) {
  if (signs_from) {
    const advice = ". Until then only the old one signs, so have your receiver accept both.";
    return note("This profile sends one signature. This secret starts to sign at ", when(signs_from), advice);
  }
  return until && note("It signs from now on. The old one signs beside it until ", when(until), ".");
}

/** @param {Endpoint} endpoint */
export async function showSecret(endpoint) {
  const answer = await get(`endpoints/${endpoint.id}/secret`);
  const whose = note(`For ${endpoint.url ?? "payments' own URLs"}, in the ${endpoint.profile} profile.`);
  tell("Signing secret", whose, copyable(answer.secret), overlapNote(answer));
}

/** @type {[value: string, label: string][]} */
const WITH_BOTH = [
  ["86400", "1 day"],
  ["3600", "1 hour"],
  ["0", "No longer: it has leaked"],
];
/** @type {[value: string, label: string][]} */
const WITH_ONE = [
  ["0", "At once"],
  ["3600", "In 1 hour"],
  ["86400", "In 1 day"],
];

/** @param {Endpoint} endpoint */
export function askRotate(endpoint) {
  const both = { name: "overlap", label: "The old secret signs beside the new one for", options: WITH_BOTH };
  const hint =
    "This profile has room for one signature. Give your receiver the new secret right away, and redeliver what it " +
    "refuses meanwhile. Choose a later start only if it can accept both secrets.";
  const one = { name: "overlap", label: "The new secret starts to sign", options: WITH_ONE, hint };
  ask({
    title: `Rotate the secret of ${endpoint.url ?? "payments' own URLs"}`,
    fields: [endpoint.signs_with_both_secrets ? both : one],
    confirm: "Rotate",
    async submit({ overlap }) {
      const { profile } = await get(`endpoints/${endpoint.id}`);
      if (profile !== endpoint.profile)
        throw new Error("Nothing was done, because its profile has changed. Look again.");
      await post(`endpoints/${endpoint.id}/rotate-secret`, { overlap_secs: Number(overlap) });
      await showSecret(endpoint);
    },
  });
}
