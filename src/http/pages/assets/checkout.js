// Keeps a checkout, a deposit's page, an invoice or a claim current. The server renders every state; this fetches it
// again, and says so when it cannot.

import { copy, h } from "./dom.js";
import { payerPanel } from "./wallets/payer.js";

const POLL_MS = 1500;
/** Money can still come for a closed payment, or be refunded, but there is less hurry. So it is with a claim. */
const SLOW_POLL_MS = 5000;
const TIMEOUT_MS = 5000;
/** One lost request is no news. */
const FAILURES_TO_TELL = 2;
const LEAVE_AFTER_MS = 3000;
const MOST_ANNOUNCED = 3;
const CLOSED = ["paid", "refunding", "refunded", "expired", "cancelled", "closed"];
const UNHURRIED = [...CLOSED, "unclaimed", "pending", "completed"];
const RETURNED = `returned from ${location.pathname}`;
const DAYS = new Intl.NumberFormat(document.documentElement.lang, { style: "unit", unit: "day", unitDisplay: "long" });
const TIME = new Intl.DateTimeFormat(document.documentElement.lang, { dateStyle: "medium", timeStyle: "long" });

let main = /** @type {HTMLElement} */ (document.querySelector("main"));
let failures = 0;
let nextPoll = 0;
let leaving = 0;
/**
 * It outlives each redrawing of the page.
 * @type {ReturnType<typeof payerPanel> | undefined}
 */
let wallets;
/**
 * What has become of the deposits that came last, while the page was open.
 * @type {string[]}
 */
let newDeposits = [];
/** The server's word on the time left, and when it came by each of this device's two clocks. */
let countdown = { millisLeft: 0, stopwatch: 0, wallClock: 0 };

/** @param {number} millisLeft */
function setCountdown(millisLeft) {
  countdown = { millisLeft, stopwatch: performance.now(), wallClock: Date.now() };
}

/** The stopwatch stands still while the device sleeps, and the wall clock may be set back. The faster one is right. */
function secondsLeft() {
  const elapsed = Math.max(performance.now() - countdown.stopwatch, Date.now() - countdown.wallClock);
  return Math.max(0, Math.ceil((countdown.millisLeft - elapsed) / 1000));
}

function wayBack() {
  const link = main.querySelector("a#return[data-leaves]");
  return link instanceof HTMLAnchorElement && history.state !== RETURNED ? link.href : null;
}

/** Looks once more, since money may have come meanwhile. It leaves only once, so that Back stays here. */
async function returnToShop() {
  const shown = main;
  await poll();
  const url = wayBack();
  if (!url || main !== shown || failures > 0) return;
  history.replaceState(RETURNED, "");
  location.assign(url);
}

/** @param {HTMLTimeElement} element */
function showInOwnZone(element) {
  const time = TIME.format(new Date(element.dateTime));
  element.textContent = element.dataset.pattern?.replace(/{(time|deadline)}/, time) ?? time;
}

function placeWallets() {
  const slot = document.getElementById("sending");
  const isClosed = CLOSED.includes(main.dataset.phase ?? "");
  if (!slot && !isClosed && !wallets) return;
  wallets ??= payerPanel(slot?.dataset.phrases, tick);
  if (isClosed) wallets.forget();

  slot?.replaceChildren(wallets.progress);
  main.querySelector(".panel")?.prepend(wallets.tooLate);
  wallets.withdrawOffers();
  const buttons = document.getElementById("wallets");
  if (buttons) buttons.replaceChildren(wallets.controls);
  else wallets.giveUp();
}

/** Starts the parts of a freshly rendered `main` that need a script. */
function activate() {
  setCountdown(Number(main.dataset.millisLeft));
  for (const button of main.querySelectorAll("button")) {
    if (button.dataset.copy === undefined) continue;
    button.hidden = false;
    button.addEventListener("click", () => copy(button, button.dataset.copy ?? ""));
  }
  for (const time of main.querySelectorAll("time")) showInOwnZone(time);
  placeWallets();

  clearTimeout(leaving);
  if (wayBack()) leaving = window.setTimeout(returnToShop, LEAVE_AFTER_MS);
  tick();
}

/** @param {number} number */
function twoDigits(number) {
  return String(number).padStart(2, "0");
}

/** @param {number} totalSeconds */
function formatDuration(totalSeconds) {
  const hours = Math.floor(totalSeconds / 3600);
  const minutes = Math.floor(totalSeconds / 60) % 60;
  const seconds = totalSeconds % 60;
  if (hours >= 48) return DAYS.format(Math.floor(hours / 24));
  if (hours > 0) return `${hours}:${twoDigits(minutes)}:${twoDigits(seconds)}`;
  return `${minutes}:${twoDigits(seconds)}`;
}

/** @param {string[]} warnings */
function showNotices(warnings) {
  const notices = document.getElementById("notices");
  if (notices?.textContent === [...warnings, ...newDeposits].join("")) return;
  const lines = warnings.map((text) => h("p", { class: "notice warn" }, text));
  for (const text of newDeposits) lines.push(h("p", { class: "notice info" }, text));
  notices?.replaceChildren(...lines);
}

/**
 * @param {string} selector
 * @param {boolean} isHidden
 */
function hide(selector, isHidden) {
  for (const element of main.querySelectorAll(selector)) element.toggleAttribute("hidden", isHidden);
}

function tick() {
  const timer = document.getElementById("countdown");
  const isOverdue = timer !== null && secondsLeft() === 0;
  timer?.replaceChildren(timer.dataset.pattern?.replace("{time}", formatDuration(secondsLeft())) ?? "");
  wallets?.showProgress();
  const isSending = Boolean(wallets?.isSending());
  hide(".timely", isOverdue);
  hide(".payable", isOverdue || isSending);
  hide(".invitation", isSending || failures >= FAILURES_TO_TELL);

  const notices = [];
  if (isOverdue) notices.push(main.dataset.timeUp ?? "");
  if (failures >= FAILURES_TO_TELL) notices.push(main.dataset.offline ?? "");
  showNotices(notices);
}

/** @param {string} url */
async function load(url) {
  const response = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (!response.ok) throw new Error(`${url} answered ${response.status}`);
  return response;
}

/** The lines of a deposit page's history, newest first. */
function deposits() {
  return [...main.querySelectorAll("#history li")].map((line) => ({
    words: [...line.children].map((part) => part.textContent).join(" · "),
    isGood: line.querySelector(".good") !== null,
  }));
}

/**
 * Credited ones come first, so that a stranger's dust does not hide them.
 * @param {string | undefined} latestKnown
 */
function depositsSince(latestKnown) {
  const all = deposits();
  const count = latestKnown ? all.findIndex(({ words }) => words === latestKnown) : all.length;
  const fresh = all.slice(0, Math.max(count, 1));
  fresh.sort((one, other) => Number(other.isGood) - Number(one.isGood));
  return fresh.slice(0, MOST_ANNOUNCED).map(({ words }) => words);
}

/**
 * Carries what the payer has typed or picked over to a fresh page.
 * @param {HTMLElement} fresh
 */
function keepEntries(fresh) {
  for (const entry of main.querySelectorAll("[name]:not([type=hidden])")) {
    const { name, type, value, checked } = /** @type {HTMLInputElement} */ (entry);
    const selector = type === "radio" ? `[name=${name}][value=${value}]` : `[name=${name}]`;
    const twin = fresh.querySelector(selector);
    if (twin) Object.assign(twin, type === "radio" ? { checked } : { value });
  }
}

async function redraw() {
  const response = await load(location.pathname + location.search);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const fresh = page.querySelector("main");
  if (!fresh) throw new Error("the answer is not this page");

  for (const open of main.querySelectorAll("details[open]")) {
    page.getElementById(open.id)?.setAttribute("open", "");
  }
  keepEntries(fresh);

  const before = { phase: main.dataset.phase, latest: main.dataset.latest, words: deposits()[0]?.words };
  main.replaceWith(fresh);
  main = fresh;
  activate();
  if (main.dataset.latest !== before.latest) {
    newDeposits = depositsSince(before.words);
    wallets?.askNow();
  } else {
    newDeposits = newDeposits.filter((announced) => deposits().some(({ words }) => words === announced));
  }
  // The payer may stand far down, among instructions that are gone.
  if (main.dataset.phase !== before.phase) scrollTo(0, 0);

  const news = main.querySelector("[data-announce]")?.textContent ?? "";
  document.getElementById("announcer")?.replaceChildren(news);
}

async function poll() {
  try {
    const response = await load(`${location.pathname}/status`);
    const status = await response.json();
    setCountdown(status.millis_left);
    if (status.version !== main.dataset.version) await redraw();
    failures = 0;
  } catch {
    failures += 1;
  }
  const isUnhurried = UNHURRIED.includes(main.dataset.phase ?? "");
  clearTimeout(nextPoll);
  nextPoll = window.setTimeout(poll, isUnhurried ? SLOW_POLL_MS : POLL_MS);
}

/** @param {SubmitEvent} event */
async function pressSandboxButton(event) {
  event.preventDefault();
  const { formAction } = /** @type {HTMLButtonElement} */ (event.submitter);
  const bar = /** @type {HTMLFormElement} */ (event.target);
  if (bar.ariaBusy === "true") return;
  bar.ariaBusy = "true";
  try {
    const response = await fetch(formAction, { method: "POST" });
    const reply = await response.json();
    bar.querySelector("output")?.replaceChildren(reply.done ?? reply.error);
  } catch {
    bar.querySelector("output")?.replaceChildren("The sandbox does not answer.");
  }
  bar.ariaBusy = "false";
}

/** @param {MouseEvent} event */
function ignoreDoubleClick(event) {
  if (event.detail > 1) event.preventDefault();
}

const sandboxBar = /** @type {HTMLFormElement | null} */ (document.querySelector("form.sandbox"));
sandboxBar?.addEventListener("click", ignoreDoubleClick);
sandboxBar?.addEventListener("submit", pressSandboxButton);
activate();
setInterval(tick, 250);
nextPoll = window.setTimeout(poll, POLL_MS);
// A payer who comes back from their wallet should not wait for a timer that the browser has slowed.
document.addEventListener("visibilitychange", () => {
  if (!document.hidden) poll();
});
