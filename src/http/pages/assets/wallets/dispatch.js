// Submits a signed transaction, and follows it until it has succeeded or never can. It is remembered meanwhile, so
// that neither a reload nor another tab invites a second payment.

import { codeOf } from "./failure.js";

/** @import { Subject } from "./types.js" */

/**
 * @typedef {object} Sent
 * @property {string} transaction
 * @property {number} lapsesAt By this device's clock.
 * @property {"pending" | "unknown" | "succeeded"} status
 */

/** Each asking spends requests to a provider, and the page usually learns of the money sooner by itself. */
const WAITS_MS = [6000, 10_000, 20_000, 30_000];
/** For the last ledger that could have it to be read. */
const MARGIN_MS = 60_000;
/** These may come after the service has passed the transaction on. */
const UNCERTAIN = ["", "timeout", "internal_server_error"];
/** These say that it can never succeed. Any other refusal says nothing of an earlier submission. */
const FINAL = [
  "stale_sequence",
  "transaction_expired",
  "transaction_failed",
  "insufficient_funds",
  "trustline_missing",
  "destination_cannot_receive",
  "price_moved",
];
/** One server does not take it now, though another may still hold it. */
const TURNED_AWAY = ["fee_too_low", "fee_unaffordable", "bad_signature", "transaction_refused"];
/** The service no longer passes it on, so only its time bound can end it. */
const OUTDATED = ["invalid_transaction", "payment_closed", "payment_on_hold", "merchant_disabled", "address_closed"];

/**
 * @param {string} code
 * @param {Sent} sent
 * @param {Subject} subject
 */
function endsIt(code, { lapsesAt }, { account }) {
  // A payout has one account, and so one sequence number: signing it again cannot send it twice.
  const cannotBeDoubled = Boolean(account) && [...TURNED_AWAY, "invalid_transaction"].includes(code);
  return FINAL.includes(code) || cannotBeDoubled || (OUTDATED.includes(code) && Date.now() > lapsesAt);
}

/**
 * @param {string} key
 * @param {object | null} value
 */
function remember(key, value) {
  try {
    if (value) localStorage.setItem(key, JSON.stringify(value));
    else localStorage.removeItem(key);
  } catch {
    // Where storage is forbidden, only this page remembers.
  }
}

/** @param {string} key */
function remembered(key) {
  try {
    return JSON.parse(localStorage.getItem(key) ?? "null");
  } catch {
    return null;
  }
}

/**
 * @param {Subject} subject
 * @param {(outcome?: { error?: unknown }) => void} onChange Gets an outcome when the following ends.
 */
export function dispatcher(subject, onChange) {
  const key = `lumenhook-sent-${subject.id}`;
  const linkKey = subject.link && `lumenhook-sent-through-${subject.link}`;
  /** @type {Sent | null} */
  let sent = null;
  /**
   * The payment of the same link that was last sent from this browser.
   * @type {{ id: string, lapsesAt: number } | null}
   */
  let throughLink = null;
  let nextAsking = 0;
  const listening = new AbortController();

  /** @param {Sent | null} news */
  function note(news) {
    sent = news;
    remember(key, news);
    if (linkKey && (news || throughLink?.id === subject.id)) {
      throughLink = news && { id: subject.id, lapsesAt: news.lapsesAt };
      remember(linkKey, throughLink);
    }
  }

  /** @param {number} turn Zero for the first submission. */
  async function submit(turn) {
    const asked = sent;
    if (!asked) return;
    /** @type {{ status: Sent["status"], error?: unknown }} */
    const { status, error } = await subject.submit(asked.transaction).catch((error) => ({ status: "unknown", error }));
    if (sent?.transaction !== asked.transaction || listening.signal.aborted) return;

    const code = codeOf(error);
    const hasFailed = turn === 0 ? !UNCERTAIN.includes(code) : endsIt(code, asked, subject);
    if (hasFailed || (status === "succeeded" && subject.isRepeatable)) {
      note(null);
      onChange({ error });
      return;
    }
    note({ ...asked, status: asked.status === "succeeded" ? asked.status : status });
    onChange();
    askLater(turn + 1);
  }

  /** @param {number} turn */
  function askLater(turn) {
    clearTimeout(nextAsking);
    if (!sent) return;
    const wait = sent.status === "succeeded" ? WAITS_MS.length : Math.min(turn, WAITS_MS.length);
    nextAsking = window.setTimeout(submit, WAITS_MS[wait - 1], turn);
  }

  function recall() {
    sent = remembered(key);
    throughLink = linkKey ? remembered(linkKey) : null;
    askLater(1);
  }

  const hearOtherTab = (/** @type {StorageEvent} */ event) => {
    if (event.key !== key && event.key !== linkKey) return;
    recall();
    onChange();
  };
  addEventListener("storage", hearOtherTab, { signal: listening.signal });
  recall();

  return {
    /** Null unless a transaction may be on its way, or has arrived. */
    status: () => sent?.status ?? null,
    /** The id of another payment of the same link, while its transaction may still succeed. */
    earlier: () => (!sent && throughLink && Date.now() < throughLink.lapsesAt ? throughLink.id : null),
    /** For when the page has news that may be of this transaction. */
    askNow: () => submit(1),
    /**
     * @param {string} transaction
     * @param {number} validSecs
     */
    send(transaction, validSecs) {
      note({ transaction, lapsesAt: Date.now() + validSecs * 1000 + MARGIN_MS, status: "pending" });
      onChange();
      return submit(0);
    },
    forget: () => note(null),
    stop() {
      listening.abort();
      clearTimeout(nextAsking);
    },
  };
}
