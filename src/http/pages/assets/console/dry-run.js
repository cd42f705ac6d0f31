// Dialogs that show what an action would do, by running it without keeping it, and then do just that or nothing.

import { h } from "../dom.js";
import { isZero } from "./amounts.js";
import { Refused, Unreachable, dryRun, post } from "./api.js";
import { ask } from "./dialogs.js";
import { doubtsBox } from "./doubts.js";
import { messageOf } from "./errors.js";
import { priceOf, stateOf } from "./payment-columns.js";
import { REASONS } from "./totals.js";
import { money, note } from "./widgets.js";

/** @import { Child } from "../dom.js" */
/** @import { Effects } from "#api" */
/** @import { Answer, Body, Field } from "./types.js" */

const TYPING_PAUSE_MS = 150;
/** @type {Field} */
const FORCE = { name: "force", label: "Go ahead all the same", checkbox: true, hidden: true };
/** @type {Field} */
const REREAD = { name: "reread", label: "I have read what will happen now", checkbox: true, hidden: true };
const CHANGED = "Nothing was done, because this has changed since you looked. Read what will happen, and tick the box.";
/** @type {Record<string, string>} */
const WAITS = { unclaimed: " waits for its recipient to claim it.", pending: " waits for you to send it." };
const FORCEABLE = ["reference_already_settled", "invoice_short", "other_destination"];

/** @param {Effects["payments"][number]} payment */
function paymentLine(payment) {
  const { reference_id, memo, state, asset, amount, credited, lacking_amount, excess, not_credited, duplicate_of } =
    payment;
  const name = reference_id ? `Order ${reference_id}` : `The payment with memo ${memo}`;
  const isOpen = state === "pending" || state === "underpaid";
  const short = isOpen && lacking_amount && h("span", {}, " ", money(lacking_amount, asset), " is still due.");
  const over = !isZero(excess) && h("strong", {}, " You then hold ", money(excess, asset), " too much.");
  const figures = [money(credited, asset), " credited of ", money(amount, asset), "."];
  const twice =
    duplicate_of && h("strong", {}, " Another payment has already completed that order, so ship it only once.");
  const beside = not_credited.map((it) =>
    h("span", {}, " It has ", money(it.amount, it.asset), " that is not credited."),
  );
  return h("li", {}, `${name} is then `, stateOf(payment), ", with ", figures, short, over, twice, beside);
}

/** @param {Effects["transfers"][number]} transfer */
function transferLine({ status, reason, amount, asset, remaining }) {
  if (status === "sent") return null;
  if (isZero(remaining)) return h("li", {}, "Nothing of the transfer is then left to refund.");
  if (remaining !== amount) return h("li", {}, money(remaining, asset), " of the transfer then has no refund.");
  return h("li", {}, money(amount, asset), reason ? ` is not credited, because ${REASONS[reason]}.` : " is credited.");
}

/** @param {NonNullable<Effects["payout"]>} payout */
function payoutLine({ kind, status, amount, sent_amount, asset, price }) {
  const worth = price && h("span", {}, ", worth ", priceOf(price), ",");
  const sent = [", with ", money(sent_amount, asset), " sent."];
  const fate = WAITS[status] ?? [` is then ${status}`, ...sent];
  return h("li", {}, `A ${kind} of `, money(amount, asset), worth, fate);
}

/** @param {Effects} effects */
function effectList({ payout, transfers, payments, closed_link_id, events }) {
  const closed = closed_link_id && h("li", {}, "Its invoice then counts as paid, and its link closes for good.");
  const told = events.length > 0 && h("li", { class: "muted" }, `Webhook events: ${events.join(", ")}`);
  return h(
    "ul",
    {},
    payout && payoutLine(payout),
    transfers.map(transferLine),
    payments.map(paymentLine),
    closed,
    told,
  );
}

/**
 * @param {unknown} error
 * @param {Field[]} fields
 */
function whyNot(error, fields) {
  if (error instanceof Refused) return h("p", { class: "notice bad" }, messageOf(error, fields));
  const isOutage = error instanceof Unreachable;
  return note(isOutage ? "Cannot reach lumenhook, so the outcome is not known." : messageOf(error));
}

/**
 * @template {string} Path
 * @param {object} options
 * @param {string} options.title
 * @param {Child} [options.intro]
 * @param {Field[]} [options.fields]
 * @param {string} options.confirm
 * @param {(values: Record<string, string>, isDryRun: boolean) => { path: Path, body: Body<Path> }} options.request
 *   It may throw what is still to be filled in.
 * @param {(effects: Effects) => Child | void} [options.explain] Is told of each outcome, and may give words to go before it.
 * @param {(values: Record<string, string>, effects: Effects) => void} [options.check] It may throw a last objection.
 * @param {(answer: Answer<"post", Path>) => string | void} options.done It may give words to show.
 */
export function askWithDryRun({ intro, fields = [], request, explain, check, done, ...dialog }) {
  const outcome = h("div", { class: "outcome", role: "status" });
  /** @type {Effects | null} */
  let shown = null;
  let runs = 0;
  let mustReread = false;

  const showOutcome = async () => {
    runs += 1;
    const run = runs;
    const tryIt = async () => {
      const { path, body } = request(asking.values(), true);
      return dryRun(path, body);
    };
    const result = await tryIt().then(
      (effects) => ({ effects, error: null }),
      (error) => ({ effects: null, error }),
    );
    if (run !== runs) return;

    shown = result.effects;
    const content = shown ? [explain?.(shown) ?? null, effectList(shown)].flat() : [whyNot(result.error, fields)];
    outcome.replaceChildren(h("div", {}, h("h3", {}, "What will happen"), content));
    if (FORCEABLE.includes(result.error?.code)) asking.reveal(FORCE.name);
    asking.setBusy(false);
  };

  /** A second click must not confirm an outcome that only the first has brought up. */
  const showChangedOutcome = async () => {
    const before = shown?.digest;
    await showOutcome();
    if (!shown) throw new Error("Nothing was done.");
    if (shown.digest === before) return;
    mustReread = true;
    asking.field(REREAD.name).checked = false;
    asking.reveal(REREAD.name);
    throw new Error(CHANGED);
  };

  /** @type {Parameters<typeof ask>[0]["submit"]} */
  const submit = async (values, idempotencyKey) => {
    if (!shown) return showChangedOutcome();
    if (mustReread && !values[REREAD.name]) throw new Error(CHANGED);
    check?.(values, shown);
    const { path, body } = request(values, false);
    try {
      return done(await post(path, body, { idempotencyKey, query: { expect: shown.digest } }));
    } catch (error) {
      if (error instanceof Refused) await showChangedOutcome();
      throw error;
    }
  };

  const lead = [doubtsBox(), typeof intro === "string" ? note(intro) : intro].flat();
  // On a phone, the outcome is in view only if it stands right below the fields that decide it.
  const deciding = fields.filter((field) => !field.hasNoEffect);
  const lastFields = [FORCE, REREAD, ...fields.filter((field) => field.hasNoEffect)];
  const asking = ask({ ...dialog, intro: lead, fields: deciding, outro: outcome, lastFields, submit });

  let pause = 0;
  const update = () => {
    runs += 1;
    asking.setBusy(true);
    clearTimeout(pause);
    pause = window.setTimeout(showOutcome, TYPING_PAUSE_MS);
  };
  asking.form.addEventListener("input", ({ target }) => {
    const { name } = /** @type {HTMLInputElement} */ (target);
    if (name === FORCE.name || deciding.some((field) => field.name === name)) update();
  });
  asking.setBusy(true);
  showOutcome();
  return { ...asking, update };
}
