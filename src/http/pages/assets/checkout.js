// Keeps the checkout page current. The server renders every state; this only fetches it again.

import { copy } from "./dom.js";

const POLL_MS = 1500;
const CLOSED = ["paid", "expired", "cancelled"];

let main = /** @type {HTMLElement} */ (document.querySelector("main"));
/** On this device's own stopwatch, since its clock may be wrong. */
let deadline = 0;

function enliven() {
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

function tick() {
  const countdown = document.getElementById("countdown");
  if (!countdown) return;
  const seconds = Math.max(0, Math.ceil((deadline - performance.now()) / 1000));
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  const two = (/** @type {number} */ number) => String(number).padStart(2, "0");
  const clock = hours ? `${hours}:${two(minutes)}:${two(seconds % 60)}` : `${minutes}:${two(seconds % 60)}`;
  countdown.textContent = hours >= 48 ? `${Math.floor(hours / 24)} days left` : `${clock} left`;
}

async function refresh() {
  const status = await fetch(`${location.pathname}/status`, { signal: AbortSignal.timeout(10_000) });
  if (!status.ok || (await status.json()).version === main.dataset.version) return;
  const html = await (await fetch(location.pathname, { signal: AbortSignal.timeout(10_000) })).text();
  const fresh = new DOMParser().parseFromString(html, "text/html").querySelector("main");
  if (!fresh) return;
  main.replaceWith(fresh);
  main = fresh;
  enliven();
  document.getElementById("announcer")?.replaceChildren(main.querySelector("[data-announce]")?.textContent ?? "");
}

async function poll() {
  // A failed request is no news; the next one may get through.
  await refresh().catch(() => {});
  // A merchant can still settle a closed payment, but nobody is waiting for that.
  setTimeout(poll, CLOSED.includes(main.dataset.phase ?? "") ? POLL_MS * 10 : POLL_MS);
}

document.querySelector("form")?.addEventListener("submit", async (event) => {
  event.preventDefault();
  const { formAction } = /** @type {HTMLButtonElement} */ (event.submitter);
  const reply = await (await fetch(formAction, { method: "POST" })).json();
  document.querySelector("output")?.replaceChildren(reply.done ?? reply.error);
});

enliven();
setInterval(tick, 250);
setTimeout(poll, POLL_MS);
