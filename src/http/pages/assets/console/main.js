// The console's frame: signing in, navigation, and drawing the page that the address names.

import { brand, h } from "../dom.js";
import { get, session } from "./api.js";
import { bindingsPage } from "./bindings.js";
import { deliveriesPage } from "./deliveries.js";
import { messageOf } from "./dialogs.js";
import { endpointsPage } from "./endpoints.js";
import { overviewPage } from "./overview.js";
import { paymentsPage } from "./payments.js";
import { refundsPage } from "./refunds.js";
import { unmatchedPage } from "./unmatched.js";

/** @import { Child } from "../dom.js" */
/** @import { Overview, Place } from "./types.js" */

/** @type {[name: string, label: string, draw: (place: Place) => Promise<Child[]>, count?: (overview: Overview) => number][]} */
const PAGES = [
  ["", "Overview", overviewPage],
  ["payments", "Payments", paymentsPage],
  ["unmatched", "Unmatched", unmatchedPage, (overview) => overview.unmatched_transfers],
  ["refunds", "Refunds", refundsPage],
  ["reviews", "Reviews", bindingsPage, (overview) => overview.bindings_in_review],
  ["endpoints", "Endpoints", endpointsPage],
  ["deliveries", "Deliveries", deliveriesPage, (overview) => overview.failed_deliveries],
];

/** Counts drawings, so that a slow one cannot replace a later one. */
let drawings = 0;

/** @param {string} [problem] */
function signIn(problem) {
  const key = h("input", {
    type: "password",
    name: "key",
    required: true,
    autocomplete: "current-password",
    pattern: "[ -~]+",
  });
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    session.start(key.value.trim());
    draw();
  };
  const form = h(
    "form",
    { class: "card", submit },
    h("h1", {}, "Sign in"),
    h("label", {}, "API key", key, h("small", {}, "It is forgotten when you close this tab.")),
    problem && h("p", { class: "notice bad", role: "alert" }, problem),
    h("button", { class: "primary wide" }, "Sign in"),
  );
  document.body.replaceChildren(h("main", { class: "gate" }, brand(), form));
  key.focus();
}

/**
 * @param {string} current
 * @param {Overview} overview
 */
function sidebar(current, overview) {
  const links = PAGES.map(([name, label, , count]) => {
    const waiting = count?.(overview);
    return h(
      "a",
      { href: `#/${name}`, "aria-current": name === current && "page" },
      label,
      Boolean(waiting) && h("span", { class: "badge warn" }, waiting),
    );
  });
  const signOut = () => {
    session.end();
    draw();
  };
  const who = h("span", {}, h("strong", {}, overview.merchant_id), h("small", {}, overview.network.split(";")[0]));
  return h(
    "aside",
    {},
    brand(),
    h("nav", {}, links, h("a", { href: "docs" }, "API reference")),
    h("div", { class: "who" }, who, h("button", { class: "small", click: signOut }, "Sign out")),
  );
}

async function draw() {
  const drawing = ++drawings;
  if (!session.key()) return signIn();
  const [path = "", search] = location.hash.slice(2).split("?");
  const [name = "", id] = path.split("/");
  try {
    /** @type {Overview} */
    const overview = await get("overview");
    const page = PAGES.find(([known]) => known === name)?.[2] ?? overviewPage;
    const place = { id: id && encodeURIComponent(id), query: new URLSearchParams(search), overview };
    const content = await page(place).catch((error) => [
      h("p", { class: "notice bad", role: "alert" }, messageOf(error)),
    ]);
    if (drawing !== drawings) return;
    const main = h("main", { tabindex: -1 }, ...content);
    document.querySelectorAll("body > main, .shell").forEach((old) => old.remove());
    document.body.prepend(h("div", { class: "shell" }, sidebar(name, overview), main));
    if (!document.querySelector("dialog[open]")) main.focus({ preventScroll: true });
  } catch (error) {
    signIn(session.key() ? messageOf(error) : "That is not a valid API key.");
  }
}

addEventListener("hashchange", draw);
addEventListener("refresh", draw);
draw();
