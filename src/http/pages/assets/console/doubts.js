// What makes the figures doubtful, shown on every page and in every dialog that is about money.

import { h } from "../dom.js";
import { counted, when } from "./widgets.js";

/** @import { Overview } from "#api" */

const UNSEEN = "Money that has come or gone since does not show yet. Nothing is lost or expires meanwhile. ";

/** @type {() => HTMLElement[]} */
let current = () => [];

/** @param {Overview} overview */
export const isWatcherBehind = (overview) => !overview.watcher_ready || overview.watcher_stopped !== null;

/** @param {Overview} overview */
function watcherNotice({ watcher_stopped }) {
  const title = h("strong", {}, watcher_stopped ? "Stopped: new payments are not being seen. " : "Behind. ");
  const cause = watcher_stopped && h("details", {}, h("summary", {}, "For the operator"), watcher_stopped);
  return h("div", { class: "notice bad" }, title, UNSEEN, cause || "If this lasts, tell the operator.");
}

/** @param {Overview} overview */
function disputesNotice({ disputes }) {
  const count = disputes >= 1000 ? "1,000 or more transactions" : counted(disputes, "transaction");
  const title = h("strong", {}, `The providers disagree on ${count}. `);
  return h("p", { class: "notice bad" }, title, h("a", { href: "#/disputes" }, "See what to do"), " before you ship.");
}

/**
 * For the pages that show a balance, or say that nothing is unexplained.
 * @param {Overview | null} overview
 */
export function balanceNotice(overview) {
  if (!overview?.balance_unreadable) return null;
  const last = overview.balance_compared_at;
  const age = last ? ["It was last compared with the books on ", when(last), "."] : "It has never been compared.";
  const title = h("strong", {}, "The account's balance cannot be read. ");
  return h("p", { class: "notice bad" }, title, "Money may be missing without showing here. ", age);
}

/** An element that always holds the present doubts. */
export const doubtsBox = () => h("div", { class: "doubts", role: "status" }, current());

/** @param {() => HTMLElement[]} notices */
function showDoubts(notices) {
  current = notices;
  for (const box of document.querySelectorAll(".doubts")) {
    const fresh = doubtsBox();
    if (box.textContent !== fresh.textContent) box.replaceChildren(...fresh.children);
  }
}

/** @param {Overview} overview */
export function doubtBy(overview) {
  showDoubts(() => [
    ...(isWatcherBehind(overview) ? [watcherNotice(overview)] : []),
    ...(overview.disputes > 0 ? [disputesNotice(overview)] : []),
  ]);
}

/** For a key that may not read the overview. This answer is about all merchants' accounts. */
export async function doubtByReadiness() {
  const isReady = await fetch("ready").then(
    (response) => response.status !== 503,
    () => false,
  );
  const notice = () => h("p", { class: "notice bad" }, h("strong", {}, "This may be behind. "), UNSEEN);
  showDoubts(() => (isReady ? [] : [notice()]));
}
