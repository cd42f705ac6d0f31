// The dialogs that pick pending refunds and payouts, and have them signed as one transaction.

import { h } from "../dom.js";
import { Refused, get, post } from "./api.js";
import { action, ask, tell } from "./dialogs.js";
import { doubtsBox } from "./doubts.js";
import { batchPanel } from "./signing.js";
import { abbreviate, address, counted, facts, money, note } from "./widgets.js";

/** @import { Payout, UnsignedBatch } from "#api" */

/** Stellar's limit on the payments of one transaction. */
const MOST = 100;
/** How many of the pending ones are loaded. */
const MOST_LOADED = 1000;
const POLL_MS = 2000;
/** Their messages name each destination or payout that stands in the way, and each asset that is lacking. */
const OBSTACLES = [
  "destination_not_found",
  "destination_cannot_receive",
  "insufficient_funds",
  "trustline_missing",
  "memo_required",
  "memos_differ",
  "wrong_account",
  "payout_not_pending",
  "refund_exceeds_received",
  "transfer_disputed",
];

/** The latest that a wallet can send, oldest first. */
async function pendingPayouts() {
  /** @type {Payout[]} */
  const payouts = [];
  /** @type {string | null} */
  let cursor = null;
  do {
    /** @type {{ payouts: Payout[], next_cursor: string | null }} */
    const page = await get("payouts", { status: "pending", limit: MOST, cursor });
    payouts.push(...page.payouts);
    cursor = page.next_cursor;
  } while (cursor && payouts.length < MOST_LOADED);
  return { payouts: payouts.filter((payout) => payout.payment_uri).reverse(), hasOlder: cursor !== null };
}

/**
 * The part that a muxed address shares with its account's address.
 * @param {string} destination
 */
const keyIn = (destination) => destination.slice(1, 52);

/** @param {Payout} payout */
function describe({ kind, unsent_amount, asset, destination }) {
  return `${kind} of ${money(unsent_amount, asset).textContent} to ${abbreviate(destination ?? "")}`;
}

/** @param {Payout} payout */
function choiceOf(payout) {
  const { id, unsent_amount, asset, destination, has_own_memo, memo, reference_id, customer_id } = payout;
  const box = h("input", { type: "checkbox", name: id });
  const whose = [reference_id, customer_id, has_own_memo && `needs the memo ${memo}`].filter(Boolean).join(" · ");
  const words = h(
    "span",
    {},
    money(unsent_amount, asset),
    " to ",
    h("code", {}, abbreviate(destination ?? "")),
    whose && h("small", {}, whose),
  );
  return { payout, box, label: h("label", { class: "check" }, box, words) };
}

/**
 * The service's objections in a list, with a button that unticks the payouts which they name.
 * @param {string} message
 * @param {ReturnType<typeof choiceOf>[]} ticked
 */
function obstaclesNotice(message, ticked) {
  let plain = message;
  const named = [];
  for (const choice of ticked) {
    const { id, destination } = choice.payout;
    if (message.includes(id) || (destination && message.includes(keyIn(destination)))) named.push(choice);
    plain = plain.replaceAll(`payout ${id}`, id).replaceAll(`the ${id}`, id);
    plain = plain.replaceAll(id, `the ${describe(choice.payout)}`);
  }
  const sentences = plain.split("; ").map((clause) => h("li", {}, `${clause[0].toUpperCase()}${clause.slice(1)}.`));
  return { named, list: h("ul", {}, sentences) };
}

export async function askBatch() {
  const { payouts, hasOlder } = await pendingPayouts();
  if (!payouts.length) {
    tell("Send together", note("No refund or payout waits for your wallet."));
    return;
  }
  const choices = payouts.map(choiceOf);
  const obstacles = h("div", { class: "outcome", role: "status", hidden: true });
  const tickAll = () => {
    const fitting = choices.filter(({ payout }) => !payout.has_own_memo).slice(0, MOST);
    for (const choice of choices) choice.box.checked = fitting.includes(choice);
    obstacles.hidden = true;
  };

  /**
   * @param {Refused} refusal
   * @param {typeof choices} ticked
   */
  function showObstacles(refusal, ticked) {
    const { named, list } = obstaclesNotice(refusal.message, ticked);
    const untick = () => {
      for (const { box } of named) box.checked = false;
      obstacles.dispatchEvent(new Event("input", { bubbles: true }));
    };
    const mayUntick = named.length > 0 && refusal.code !== "memos_differ";
    const button = mayUntick && action(`Untick ${named.length === 1 ? "it" : "them"}`, untick);
    obstacles.replaceChildren(h("div", {}, list, button));
    obstacles.hidden = false;
  }

  const { form } = ask({
    title: "Send together",
    intro: [
      doubtsBox(),
      note(`One approval sends up to ${MOST}. One that needs its own memo can go only with others that need the same.`),
      hasOlder && note(`These are the latest ${MOST_LOADED.toLocaleString("en")}. Older ones show once they are sent.`),
      action("Tick all that can go together", tickAll),
      h(
        "div",
        { class: "choices" },
        choices.map(({ label }) => label),
      ),
    ],
    outro: obstacles,
    confirm: "Check and continue",
    async submit() {
      const ticked = choices.filter(({ box }) => box.checked);
      if (ticked.length === 0 || ticked.length > MOST) throw new Error(`Tick between 1 and ${MOST}.`);
      const ids = ticked.map(({ payout }) => payout.id);
      try {
        showSigning(ids, await post("payouts/transaction", { payout_ids: ids }, { query: { dry_run: "true" } }));
      } catch (error) {
        if (!(error instanceof Refused && OBSTACLES.includes(error.code))) throw error;
        showObstacles(error, ticked);
        throw new Error("These cannot go together. If one payment fails, the whole transaction does.", {
          cause: error,
        });
      }
    },
  });
  form.addEventListener("input", () => {
    obstacles.hidden = true;
  });
}

/**
 * Adds to `ended` those of `ids` that are no longer pending.
 * @param {string[]} ids
 * @param {Map<string, Payout>} ended
 */
async function noteEnded(ids, ended) {
  const { payouts } = await pendingPayouts();
  const pending = new Set(payouts.map(({ id }) => id));
  for (const id of ids) {
    if (pending.has(id) || ended.get(id)?.status === "completed") continue;
    const payout = await get(`payouts/${id}`);
    if (payout.status !== "pending") ended.set(id, payout);
  }
}

/**
 * @param {number} count
 * @param {Map<string, Payout>} ended
 */
function outcomeOf(count, ended) {
  const sent = [...ended.values()].filter(({ status }) => status === "completed").length;
  if (sent === count) return h("p", { class: "notice good" }, "All have left your account. Do not send them again.");
  const cancelled = ended.size > sent && ` ${ended.size - sent} of them had been cancelled.`;
  const words = `${sent} of ${count} have been seen leaving your account.`;
  return h("p", { class: "notice warn" }, words, cancelled, " Close this, and look at the list before you send any.");
}

/**
 * It follows the payouts, so that none is sent twice.
 * @param {string[]} ids
 * @param {UnsignedBatch} tried
 */
function showSigning(ids, { account, totals }) {
  const sums = totals.map(({ amount, asset }) => h("div", {}, money(amount, asset)));
  const summary = facts([
    ["In all", sums],
    ["Sign with", address(account)],
  ]);
  const news = h("div", { role: "status" });
  const panel = batchPanel(ids, account);
  const signing = h("div", {}, panel.progress, panel.tooLate, panel.controls);
  const dialog = tell(`Send ${counted(ids.length, "payout")}`, doubtsBox(), summary, news, signing);

  /** @type {Map<string, Payout>} */
  const ended = new Map();
  const follow = async () => {
    let notice = null;
    try {
      await noteEnded(ids, ended);
      if (ended.size > 0) notice = outcomeOf(ids.length, ended);
    } catch {
      const words = "Cannot reach lumenhook, so it is not known whether these have been sent. Do not send them now.";
      notice = h("p", { class: "notice warn" }, words);
    }
    if (news.textContent !== (notice?.textContent ?? "")) news.replaceChildren(notice ?? "");
    signing.hidden = notice !== null;
    if (ended.size > 0) panel.forget();
    if (dialog.isConnected) setTimeout(follow, POLL_MS);
    else panel.stop();
  };
  dialog.addEventListener("close", panel.stop);
  follow();
}
