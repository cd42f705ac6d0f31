// The console's frame: signing in, navigation, and drawing the page that the address names.

import { brand, h } from "../dom.js";
import { get, session } from "./api.js";
import { addressesPage } from "./addresses.js";
import { bindingsPage } from "./bindings.js";
import { deliveriesPage } from "./deliveries.js";
import { messageOf } from "./dialogs.js";
import { endpointsPage } from "./endpoints.js";
import { linksPage } from "./links.js";
import { overviewPage } from "./overview.js";
import { paymentsPage } from "./payments.js";
import { refundsPage } from "./refunds.js";
import { statementPage } from "./statement.js";
import { unmatchedPage } from "./unmatched.js";

/** @import { Child } from "../dom.js" */
/** @import { Overview, Place } from "./types.js" */

/**
 * @typedef {object} Page
 * @property {string} name Its part of the address.
 * @property {string} label
 * @property {(place: Place) => Promise<Child[]>} draw
 * @property {(overview: Overview) => number} [waiting] How many things on it need attention.
 */

/** @type {Page[]} */
const PAGES = [
  { name: "", label: "Overview", draw: overviewPage },
  { name: "payments", label: "Payments", draw: paymentsPage },
  { name: "links", label: "Links", draw: linksPage },
  { name: "addresses", label: "Addresses", draw: addressesPage },
  { name: "unmatched", label: "Unmatched", draw: unmatchedPage, waiting: (overview) => overview.unmatched_transfers },
  { name: "refunds", label: "Refunds", draw: refundsPage },
  { name: "statement", label: "Statement", draw: statementPage, waiting: (overview) => overview.discrepancies },
  { name: "reviews", label: "Reviews", draw: bindingsPage, waiting: (overview) => overview.bindings_in_review },
  { name: "endpoints", label: "Endpoints", draw: endpointsPage },
  { name: "deliveries", label: "Deliveries", draw: deliveriesPage, waiting: (overview) => overview.failed_deliveries },
];

/** Counts drawings, so that a slow one cannot replace a later one. */
let drawings = 0;

/** @param {string} message */
function errorNotice(message) {
  return h("p", { class: "notice bad", role: "alert" }, message);
}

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
    problem && errorNotice(problem),
    h("button", { class: "primary wide" }, "Sign in"),
  );
  document.body.replaceChildren(h("main", { class: "gate" }, brand(), form));
  key.focus();
}

function signOut() {
  session.end();
  draw();
}

/**
 * @param {Page} page
 * @param {string} current
 * @param {Overview} overview
 */
function navLink(page, current, overview) {
  const waiting = page.waiting?.(overview) ?? 0;
  const count = waiting > 0 && h("span", { class: "badge warn" }, waiting);
  return h("a", { href: `#/${page.name}`, "aria-current": page.name === current && "page" }, page.label, count);
}

/**
 * @param {string} current
 * @param {Overview} overview
 */
function sidebar(current, overview) {
  const links = PAGES.map((page) => navLink(page, current, overview));
  const [networkName] = overview.network.split(";");
  const who = h("span", {}, h("strong", {}, overview.merchant_id), h("small", {}, networkName));
  return h(
    "aside",
    {},
    brand(),
    h("nav", {}, links, h("a", { href: "docs" }, "API reference")),
    h("div", { class: "who" }, who, h("button", { class: "small", click: signOut }, "Sign out")),
  );
}

/** Reads an address of the form `#/name/id?query`. */
function readAddress() {
  const [path = "", search] = location.hash.slice("#/".length).split("?");
  const [name = "", id] = path.split("/");
  return { name, id: id && encodeURIComponent(id), query: new URLSearchParams(search) };
}

/**
 * @param {string} name
 * @param {Place} place
 */
async function contentOf(name, place) {
  const drawPage = PAGES.find((page) => page.name === name)?.draw ?? overviewPage;
  try {
    return await drawPage(place);
  } catch (error) {
    return [errorNotice(messageOf(error))];
  }
}

/**
 * Replaces the page, and leaves any dialog or toast where it is.
 * @param {HTMLElement} aside
 * @param {Child[]} content
 */
function show(aside, content) {
  for (const old of document.querySelectorAll("body > main, .shell")) {
    old.remove();
  }
  const main = h("main", { tabindex: -1 }, ...content);
  document.body.prepend(h("div", { class: "shell" }, aside, main));
  if (!document.querySelector("dialog[open]")) main.focus({ preventScroll: true });
}

async function draw() {
  drawings += 1;
  const drawing = drawings;
  if (!session.key()) {
    signIn();
    return;
  }

  const { name, id, query } = readAddress();
  try {
    /** @type {Overview} */
    const overview = await get("overview");
    const content = await contentOf(name, { id, query, overview });
    if (drawing === drawings) show(sidebar(name, overview), content);
  } catch (error) {
    signIn(session.key() ? messageOf(error) : "That is not a valid API key.");
  }
}

addEventListener("hashchange", draw);
addEventListener("refresh", draw);
// A refund's row changes when the wallet has sent it.
setInterval(() => {
  if (location.hash.startsWith("#/refunds") && session.key()) draw();
}, 3000);
draw();
