// Shop plugins: the three values that connect one, their keys, and the shops that get webhooks.

import { h } from "../dom.js";
import { get, post, request } from "./api.js";
import { allEndpoints } from "./deliveries.js";
import { ask, change, tell } from "./dialogs.js";
import { isAPlugins, statusOf, troubleNotice, troublesOf } from "./endpoints.js";
import { table } from "./lists.js";
import { addressOf, card, copyable, facts, heading, note, when } from "./widgets.js";

/** @import { Endpoint, Key, PluginKeys } from "#api" */
/** @import { Child } from "../dom.js" */
/** @import { Place } from "./types.js" */
/** @import { Columns } from "./lists.js" */

/**
 * @param {PluginKeys} store
 * @param {Child} key
 */
const connection = ({ server_url, store_id }, key) =>
  facts([
    ["Server URL", copyable(server_url)],
    ["Store ID", copyable(store_id)],
    ["API key", key],
  ]);

/** @param {PluginKeys} store */
function askNewKey(store) {
  ask({
    title: "New plugin key",
    intro:
      "It can make, read, cancel and accept payments, get webhooks about them, and prepare refunds and payouts for you to sign.",
    fields: [{ name: "name", label: "Which shop is it for?", required: true }],
    confirm: "Make key",
    async submit({ name }, idempotencyKey) {
      const { api_key } = await post("plugin-keys", { name }, { idempotencyKey });
      if (!api_key) return "The key was made, but its answer was lost. Revoke it, and make another.";
      const advice = note("Paste these into the plugin's settings. The key is shown this once.");
      tell(`The key for ${name}`, advice, connection(store, copyable(api_key)));
    },
  });
}

/** @param {Key} key */
const nameOf = (key) => key.name ?? `The one whose id ends in ${key.key_id.slice(-6)}`;

/** @param {Key} key */
function askRevoke(key) {
  ask({
    title: `Revoke this key: ${nameOf(key)}`,
    intro:
      "A shop that uses it can take no new payments. Its webhook stays, and is still sent your payments. " +
      "If the key has leaked or the shop is gone, also delete that under Endpoints.",
    confirm: "Revoke",
    async submit() {
      await request("DELETE", `plugin-keys/${key.key_id}`);
      return "Revoked";
    },
  });
}

/** @type {Columns<Key>} */
const KEY_COLUMNS = [
  ["Name", nameOf],
  ["Made", (key) => when(key.created_at)],
  ["", (key) => change("Revoke", () => askRevoke(key))],
];

/** @param {Endpoint} endpoint */
const deliveriesLink = ({ id }) => h("a", { href: addressOf("deliveries", { endpoint_id: id }) }, "Deliveries");

/**
 * A plugin tells its buyer only that the checkout failed, so the likeliest cause is named here.
 * @param {PluginKeys} store
 */
function ratesNotice({ currencies }) {
  if (!currencies) return null;
  const limit = currencies.length > 0 ? `only in ${currencies.join(" or ")}` : "in no currency";
  const advice = "To get them, turn on the sources under [rates] in lumenhook's settings file.";
  return h("p", { class: "notice warn" }, `A shop can charge ${limit}, for want of exchange rates. ${advice}`);
}

/** @param {Place} place */
export async function pluginsPage({ overview }) {
  const [store, endpoints] = await Promise.all([get("plugin-keys"), allEndpoints()]);
  const shops = endpoints.filter(isAPlugins);
  const troubles = shops.flatMap((shop) => troublesOf(shop, overview));
  /** @type {Columns<Endpoint>} */
  const shopColumns = [
    ["URL", (shop) => h("code", {}, shop.url)],
    ["Status", (shop) => statusOf(shop, overview)],
    ["", deliveriesLink],
  ];
  const purpose = "A shop's plugin for BTCPay Server also works with lumenhook, and then takes Stellar payments.";
  const steps = note("Give the plugin the server URL and press its set-up button, or paste all three values into it.");
  return [
    heading(
      "Shop plugin",
      purpose,
      change("New key", () => askNewKey(store), "primary"),
    ),
    troubles.map(troubleNotice),
    troubles.length > 0 && note("If a shop says that validation failed, press its set-up button again."),
    ratesNotice(store),
    card(steps, connection(store, "Each is shown once, when it is made.")),
    h("h2", {}, "Keys"),
    table(KEY_COLUMNS, store.keys, "No shop has a key yet."),
    h("h2", {}, "Shops that are told of payments"),
    table(shopColumns, shops, "None yet. A plugin adds itself here when it is connected."),
  ];
}
