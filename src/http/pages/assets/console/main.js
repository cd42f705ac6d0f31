// The console's frame: signing in, navigation, and drawing the page that the address names.

import { brand, h } from "../dom.js";
import { Abandoned, Refused, Unreachable, get, session } from "./api.js";
import { addressesPage } from "./addresses.js";
import { bindingsPage } from "./bindings.js";
import { deliveriesPage } from "./deliveries.js";
import { closeStrayDialogs } from "./dialogs.js";
import { disputesPage } from "./disputes.js";
import { doubtBy, doubtByReadiness, doubtsBox } from "./doubts.js";
import { endpointsPage } from "./endpoints.js";
import { messageOf } from "./errors.js";
import { isInterrupting, rememberFocus } from "./focus.js";
import { linksPage } from "./links.js";
import { forgetGrownLists } from "./lists.js";
import { merchantsPage } from "./merchants.js";
import { overviewPage } from "./overview.js";
import { paymentsPage } from "./payments.js";
import { pluginsPage } from "./plugins.js";
import { refundsPage } from "./refunds.js";
import { statementPage } from "./statement.js";
import { unmatchedPage } from "./unmatched.js";
import { when } from "./widgets.js";

/** @import { Child } from "../dom.js" */
/** @import { Overview, PlatformOverview } from "#api" */
/** @import { Place } from "./types.js" */

/**
 * @template Of The overview that it is shown with.
 * @typedef {object} Page
 * @property {string} name Its part of the address.
 * @property {string} label
 * @property {(place: Place) => Promise<Child[]>} draw
 * @property {(overview: Of) => number} [waiting] How many things on it need attention.
 */

/** @typedef {Pick<Place, "overview" | "platform">} Glance */

/** @type {Page<Overview | PlatformOverview>[]} */
const WEBHOOK_PAGES = [
  {
    name: "endpoints",
    label: "Endpoints",
    draw: endpointsPage,
    waiting: (overview) => overview.endpoint_troubles.length,
  },
  { name: "deliveries", label: "Deliveries", draw: deliveriesPage, waiting: (overview) => overview.failed_deliveries },
];

/** @type {Page<PlatformOverview>[]} */
const PLATFORMS_PAGES = [{ name: "merchants", label: "Merchants", draw: merchantsPage }, ...WEBHOOK_PAGES];

/** @type {Page<Overview>[]} */
const PAGES = [
  { name: "", label: "Overview", draw: overviewPage },
  { name: "payments", label: "Payments", draw: paymentsPage },
  { name: "links", label: "Links", draw: linksPage },
  { name: "addresses", label: "Addresses", draw: addressesPage },
  { name: "unmatched", label: "Unmatched", draw: unmatchedPage, waiting: (overview) => overview.unmatched_transfers },
  { name: "disputes", label: "Disputes", draw: disputesPage, waiting: (overview) => overview.disputes },
  { name: "refunds", label: "Refunds", draw: refundsPage, waiting: (overview) => overview.pending_payouts },
  { name: "statement", label: "Statement", draw: statementPage, waiting: (overview) => overview.discrepancies },
  { name: "reviews", label: "Reviews", draw: bindingsPage, waiting: (overview) => overview.bindings_in_review },
  { name: "plugins", label: "Shop plugin", draw: pluginsPage },
  ...WEBHOOK_PAGES,
];

/** All that a `create` key may read. */
const SELLERS_PAGES = ["payments", "links", "addresses"];
const REFRESH_MS = 3000;

/** Counts drawings, so that a slow one cannot replace a later one. */
let drawings = 0;
let isDrawing = false;
/** What is on the screen: its address, its markup, and when it was last found to be true. */
let shown = { hash: "", markup: "", at: new Date() };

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
  // This also takes away any dialog, which may hold a secret.
  document.body.replaceChildren(h("main", { class: "gate" }, brand(), form));
  shown.markup = "";
  key.focus();
}

/** The next key may be another person's, who should not land on this one's page or see its search. */
function forgetPlace() {
  history.replaceState(null, "", location.pathname);
}

function endSession() {
  session.end();
  forgetGrownLists();
  forgetPlace();
}

function signOut() {
  endSession();
  draw();
}

/** @typedef {Omit<Page<never>, "waiting"> & { waiting: number }} CountedPage */

/**
 * @param {Glance} glance
 * @returns {CountedPage[]}
 */
function visiblePages({ overview, platform }) {
  if (platform) return PLATFORMS_PAGES.map((page) => ({ ...page, waiting: page.waiting?.(platform) ?? 0 }));
  if (overview) return PAGES.map((page) => ({ ...page, waiting: page.waiting?.(overview) ?? 0 }));
  return PAGES.filter((page) => SELLERS_PAGES.includes(page.name)).map((page) => ({ ...page, waiting: 0 }));
}

/**
 * @param {CountedPage} page
 * @param {CountedPage} current
 */
function navLink(page, current) {
  const count = page.waiting > 0 && h("span", { class: "badge warn" }, page.waiting);
  return h("a", { href: `#/${page.name}`, "aria-current": page === current && "page" }, page.label, count);
}

/** @param {Glance} glance */
function whoIsSignedIn({ overview, platform }) {
  const known = overview ?? platform;
  if (!known) return h("span", {}, h("small", {}, "A key that creates"));
  const [networkName] = known.network.split(";");
  const key = [known.key_name, known.key_role === "read" && "read only"].filter(Boolean).join(", ");
  const whose = h("strong", {}, overview ? (overview.merchant_name ?? overview.merchant_id) : "Platform");
  return h("span", {}, whose, h("small", {}, networkName), key && h("small", {}, key));
}

function signOutButton() {
  return h("button", { class: "small", click: signOut }, "Sign out");
}

const wayToAllMerchants = () => session.merchant() && h("a", { href: location.pathname }, "← All merchants");

/**
 * @param {HTMLElement[]} links
 * @param {Glance} glance
 */
function sidebar(links, glance) {
  return h(
    "aside",
    {},
    brand(),
    h("nav", {}, wayToAllMerchants(), links, h("a", { href: "docs" }, "API reference")),
    h("div", { class: "who" }, whoIsSignedIn(glance), signOutButton()),
  );
}

/** @param {string} hash */
const pathIn = (hash) => hash.split("?")[0];

/** Reads an address of the form `#/name/id?query`. */
function readAddress() {
  const [path = "", search] = location.hash.slice("#/".length).split("?");
  const [name = "", id] = path.split("/");
  return { name, id: id && encodeURIComponent(id), query: new URLSearchParams(search) };
}

/**
 * Also learns the key's role, and whether the service knows the browser's time zone. A `create` key is refused
 * the overview, and only the platform's is asked to name a merchant.
 * @returns {Promise<Glance>}
 */
async function loadOverview() {
  if (session.isPlatform) {
    const platform = await get("platform");
    session.role = platform.key_role;
    await doubtByReadiness();
    return { overview: null, platform };
  }
  try {
    const overview = await get("overview", { tz: session.zone });
    session.role = overview.key_role;
    doubtBy(overview);
    return { overview, platform: null };
  } catch (error) {
    if (error instanceof Refused && error.code === "merchant_required") {
      session.isPlatform = true;
      return loadOverview();
    }
    if (error instanceof Refused && error.code === "invalid_query" && session.zone !== "UTC") {
      session.zone = "UTC";
      return loadOverview();
    }
    if (!(error instanceof Refused && error.code === "forbidden")) throw error;
    // A plugin's key is refused this too.
    if (session.role !== "create") await get("links", { limit: 1 });
    session.role = "create";
    await doubtByReadiness();
    return { overview: null, platform: null };
  }
}

/**
 * @param {CountedPage} page
 * @param {Place} place
 */
async function contentOf(page, place) {
  try {
    return await page.draw(place);
  } catch (error) {
    const isAboutThisPage = error instanceof Refused && /not_found|invalid|forbidden/.test(error.code);
    if (!isAboutThisPage) throw error;
    return [errorNotice(messageOf(error))];
  }
}

async function buildShell() {
  const { name, id, query } = readAddress();
  const glance = await loadOverview();
  const pages = visiblePages(glance);
  const named = pages.find((candidate) => candidate.name === name);
  const page = named ?? pages[0];
  const part = named ? { id, query } : { id: "", query: new URLSearchParams() };
  const content = await contentOf(page, { ...part, ...glance });
  const links = pages.map((each) => navLink(each, page));
  const disabled =
    glance.overview?.disabled &&
    h("p", { class: "notice warn" }, "This merchant is disabled. It can make no payments, links or addresses.");
  return h(
    "div",
    { class: "shell" },
    sidebar(links, glance),
    h("main", { tabindex: -1 }, doubtsBox(), disabled, ...content),
  );
}

/**
 * Replaces the page, and leaves any dialog or toast where it is.
 * @param {HTMLElement} shell
 */
function show(shell) {
  const isSamePage = shown.hash === location.hash && shown.markup !== "";
  const isOtherPlace = pathIn(shown.hash) !== pathIn(location.hash);
  const restoreFocus = rememberFocus();
  document.querySelector("body > main, .shell")?.remove();
  document.body.prepend(shell);
  shown = { hash: location.hash, markup: shell.outerHTML, at: new Date() };
  history.replaceState(session.startedAt(), "");

  if (isOtherPlace) scrollTo(0, 0);
  if (isSamePage) {
    restoreFocus();
  } else if (!document.querySelector("dialog[open]")) {
    shell.querySelector("main")?.focus({ preventScroll: true });
  }
}

/** What a person has selected or typed stays, so the page says that it is behind. Its doubts are still kept current. */
function showPause() {
  if (document.getElementById("pause")) return;
  const update = h("button", { class: "small", click: () => draw() }, "Update");
  const words = h(
    "span",
    {},
    "Paused while you select or type. Something has changed since ",
    when(shown.at.toISOString()),
    ".",
  );
  document
    .querySelector(".shell > main")
    ?.append(h("p", { id: "pause", class: "notice warn", role: "status" }, words, update));
}

/** @param {unknown} error */
function showOutage(error) {
  const why = error instanceof Unreachable ? "Cannot reach lumenhook." : messageOf(error);
  const main = document.querySelector(".shell > main");
  if (!main || shown.hash !== location.hash) {
    const notice = errorNotice(`${why} This page keeps trying.`);
    document.body.replaceChildren(h("main", { class: "gate" }, brand(), notice, wayToAllMerchants(), signOutButton()));
    shown.markup = "";
    return;
  }
  if (document.getElementById("outage")) return;
  const asOf = when(shown.at.toISOString());
  main.prepend(h("p", { id: "outage", class: "notice bad", role: "alert" }, `${why} What you see is from `, asOf, "."));
}

/** @param {{ isRoutine?: boolean }} options A routine drawing gives way to whatever a person is doing. */
async function draw({ isRoutine = false } = {}) {
  drawings += 1;
  const drawing = drawings;
  const isBackInEarlierSession = history.state !== null && history.state !== session.startedAt();
  if (isBackInEarlierSession) forgetPlace();
  if (!session.key()) {
    signIn();
    return;
  }

  isDrawing = true;
  const outcome = await buildShell().catch((error) => ({ error }));
  if (drawing !== drawings) return;
  isDrawing = false;

  if (outcome instanceof HTMLElement) {
    document.getElementById("outage")?.remove();
    if (shown.hash === location.hash && outcome.outerHTML === shown.markup) {
      shown.at = new Date();
      document.getElementById("pause")?.remove();
    } else if (isRoutine && isInterrupting()) {
      showPause();
    } else {
      show(outcome);
    }
  } else if (outcome.error instanceof Refused && outcome.error.code === "unauthorized") {
    const wasSignedIn = shown.markup !== "";
    if (wasSignedIn) endSession();
    session.end();
    signIn("That is not a valid API key.");
  } else if (outcome.error instanceof Refused && outcome.error.code === "forbidden") {
    session.end();
    signIn(`The console cannot use it: ${outcome.error.message}.`);
  } else if (!(outcome.error instanceof Abandoned)) {
    showOutage(outcome.error);
  }
}

function keepCurrent() {
  if (session.key() && !isDrawing && !document.hidden) draw({ isRoutine: true });
}

addEventListener("hashchange", () => {
  closeStrayDialogs();
  forgetGrownLists();
  draw();
});
addEventListener("refresh", () => draw());
document.addEventListener("visibilitychange", keepCurrent);
setInterval(keepCurrent, REFRESH_MS);
draw();
