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

/** @param {Endpoint} endpoint */
export function askRotate(endpoint) {
  ask({
    title: `Rotate the secret of ${endpoint.url ?? "the default endpoint"}`,
    fields: [
      {
        name: "overlap",
        label: "The old secret signs for",
        options: [
          ["86400", "1 day"],
          ["3600", "1 hour"],
          ["0", "No longer: it has leaked"],
        ],
      },
    ],
    confirm: "Rotate",
    async submit({ overlap }) {
      await post(`endpoints/${endpoint.id}/rotate-secret`, { overlap_secs: Number(overlap) });
      await showSecret(endpoint);
    },
  });
}
