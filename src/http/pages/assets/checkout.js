// Keeps a checkout or deposit page current. The server renders every state; this only fetches it again.

import { copy } from "./dom.js";

const POLL_MS = 1500;
/** A merchant can still settle a closed payment, but nobody is waiting for that. */
const CLOSED_POLL_MS = 15_000;
const TIMEOUT_MS = 10_000;
const CLOSED = ["paid", "expired", "cancelled", "closed"];

let main = /** @type {HTMLElement} */ (document.querySelector("main"));
/** On this device's own stopwatch, since its clock may be wrong. */
let deadline = 0;

/** Starts the parts of a freshly rendered `main` that need a script. */
function activate() {
  deadline = performance.now() + Number(main.dataset.millisLeft);
  for (const button of main.querySelectorAll("button")) {
    button.hidden = false;
    button.addEventListener("click", () => copy(button, button.dataset.copy ?? ""));
  }
  const back = main.querySelector("a#return");
  if (back instanceof HTMLAnchorElement) {
    setTimeout(() => location.replace(back.href), Number(back.dataset.after) * 1000);
  }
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
  if (hours >= 48) return `${Math.floor(hours / 24)} days`;
  if (hours > 0) return `${hours}:${twoDigits(minutes)}:${twoDigits(seconds)}`;
  return `${minutes}:${twoDigits(seconds)}`;
}

function tick() {
  const countdown = document.getElementById("countdown");
  if (!countdown) return;
  const seconds = Math.max(0, Math.ceil((deadline - performance.now()) / 1000));
  countdown.textContent = `${formatDuration(seconds)} left`;
}

async function hasChanged() {
  const response = await fetch(`${location.pathname}/status`, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (!response.ok) return false;
  const status = await response.json();
  return status.version !== main.dataset.version;
}

async function redraw() {
  const response = await fetch(location.pathname + location.search, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const fresh = page.querySelector("main");
  if (!fresh) return;

  main.replaceWith(fresh);
  main = fresh;
  activate();

  const news = main.querySelector("[data-announce]")?.textContent ?? "";
  document.getElementById("announcer")?.replaceChildren(news);
}

async function poll() {
  try {
    if (await hasChanged()) await redraw();
  } catch {
    // A failed request is no news; the next one may get through.
  }
  const isClosed = CLOSED.includes(main.dataset.phase ?? "");
  setTimeout(poll, isClosed ? CLOSED_POLL_MS : POLL_MS);
}

/** @param {SubmitEvent} event */
async function pressSandboxButton(event) {
  event.preventDefault();
  const { formAction } = /** @type {HTMLButtonElement} */ (event.submitter);
  const response = await fetch(formAction, { method: "POST" });
  const reply = await response.json();
  document.querySelector("output")?.replaceChildren(reply.done ?? reply.error);
}

document.querySelector("form")?.addEventListener("submit", pressSandboxButton);
activate();
setInterval(tick, 250);
setTimeout(poll, POLL_MS);
