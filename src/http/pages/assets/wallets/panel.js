// The buttons that pay with a wallet, and the words for each step. The checkout and the console share them.

import { h } from "../dom.js";
import { albedo } from "./albedo.js";
import { dispatcher } from "./dispatch.js";
import { freighter, lobstr, xBull } from "./extensions.js";
import { Failure, codeOf } from "./failure.js";

/** @import { Conversion } from "#api" */
/** @import { Child } from "../dom.js" */
/** @import { Subject, Wallet } from "./types.js" */

export const WALLETS = [freighter, xBull, lobstr, albedo];
const CURED_BY_CONVERSION = ["trustline_missing", "insufficient_funds"];

/** @param {string} text */
const ends = (text) => `${text.slice(0, 4)}…${text.slice(-4)}`;

/**
 * An asset that is not listed keeps the ends of its issuer, so that a counterfeit does not read as the real one.
 * @param {string} amount
 * @param {string} asset
 */
function money(amount, asset) {
  const [code, issuer] = asset.split(":");
  const mark = (1.5).toLocaleString(document.documentElement.lang)[1];
  return `${amount.replace(".", mark)} ${code}${issuer ? ` (${ends(issuer)})` : ""}`;
}

/**
 * @param {Subject} subject
 * @param {Wallet[]} wallets
 * @param {() => void} onChange Is called when `isSending` may have changed.
 */
export function walletPanel(subject, wallets, onChange) {
  const buttons = h("div", { class: "wallets" });
  const step = h("div", { class: "wallets", role: "status" });
  const controls = h("div", { class: "wallets" }, step, buttons);
  const progress = h("p", { role: "status" });
  /** Counts up when a try is given up, so that its late answers are dropped. */
  let tries = 0;

  /**
   * @param {string} key
   * @param {Record<string, string>} values
   */
  const say = (key, values = {}) => subject.phrase(key)?.replace(/{(\w+)}/g, (whole, name) => values[name] ?? whole);

  /**
   * @param {boolean} isBusy
   * @param {Child[]} content
   */
  function show(isBusy, ...content) {
    const giveUp = (/** @type {Event} */ event) => {
      // The second click of a double click lands here, where a wallet's button has just been.
      if (event instanceof MouseEvent && event.detail > 1) return;
      tries += 1;
      show(false);
    };
    const cancel = isBusy && h("button", { type: "button", click: giveUp }, say("cancel"));
    step.replaceChildren(...h("div", {}, ...content, cancel).children);
    buttons.hidden = isBusy;
    if (content.length > 0) step.scrollIntoView({ block: "nearest" });
  }

  /**
   * @param {unknown} error
   * @param {Record<string, string>} [values]
   */
  function complaint(error, values) {
    const detail = error instanceof Error ? error.message : "";
    const words = say(codeOf(error), { detail, ...values }) ?? subject.explain(error);
    return h("p", { class: "notice bad", role: "alert" }, words);
  }

  function showProgress() {
    const status = dispatch.status();
    controls.hidden = status !== null;
    progress.hidden = status === null;
    progress.className = `notice ${status === "unknown" ? "warn" : "info"}`;
    const words = (status && say(status)) ?? "";
    if (progress.textContent !== words) progress.textContent = words;
  }

  const dispatch = dispatcher(subject, (outcome) => {
    const isNews = progress.hidden;
    showProgress();
    onChange();
    if (outcome) {
      show(false, outcome.error ? complaint(outcome.error) : h("p", { class: "notice good" }, say("arrived")));
    } else if (isNews) {
      tries += 1;
      show(false);
      progress.scrollIntoView({ block: "center" });
    }
  });

  /**
   * The service may need two of its waits to read a transaction that the account has just sent.
   * @param {Parameters<Subject["write"]>[0]} request
   */
  const writeWhenRead = (request) =>
    subject.write(request).catch((error) => {
      if (codeOf(error) !== "catching_up") throw error;
      return subject.write(request);
    });

  /**
   * @param {Wallet} wallet
   * @param {string} account
   */
  async function offersFor(wallet, account) {
    const answer = await subject.conversions?.(account).catch(() => null);
    const offer = (/** @type {Conversion} */ conversion) => {
      const cost = say("convert", { money: money(conversion.send_amount, conversion.send_asset) });
      const most = say("convert_most", { money: money(conversion.send_max, conversion.send_asset) });
      const click = () => pay(wallet, account, conversion);
      return h("button", { type: "button", class: "primary wide", click }, cost, h("small", {}, most));
    };
    const offers = answer?.conversions.map(offer) ?? [];
    return offers.length > 0 ? [h("p", {}, say("convert_intro")), ...offers] : [];
  }

  /**
   * @param {Wallet} wallet
   * @param {string} [account] With `conversion`, where the payer has chosen one.
   * @param {Conversion} [conversion]
   */
  async function pay(wallet, account, conversion) {
    tries += 1;
    const thisTry = tries;
    const values = { wallet: wallet.name, account: ends(subject.account ?? "") };
    /**
     * Never ends if the try is given up meanwhile.
     * @template T
     * @param {Child} words
     * @param {Promise<T>} work
     * @returns {Promise<T>}
     */
    const during = async (words, work) => {
      show(true, words);
      await work.catch(() => {});
      return thisTry === tries ? work : new Promise(() => {});
    };
    const telling = (/** @type {string} */ key) => h("p", { class: "notice info" }, say(key, values));

    try {
      account ??= await during(telling("approve"), given(wallet.connect(subject.account)));
      const { send_asset, send_max } = conversion ?? {};
      const request = { account: subject.account ?? account, send_asset, send_max };
      const written = await during(telling("preparing"), writeWhenRead(request));
      if (account !== written.account && !written.needs_other_signers) throw new Failure("other_account");

      if (wallet.needsClick) {
        const button = h("button", { type: "button", class: "primary wide" }, say("continue", values));
        await during(button, new Promise((resolve) => button.addEventListener("click", resolve)));
      }
      const signed = await during(telling("approve"), given(wallet.sign(written, account)));
      await dispatch.send(signed, written.valid_secs);
    } catch (error) {
      const mayConvert = account && !conversion && CURED_BY_CONVERSION.includes(codeOf(error));
      const offers = mayConvert ? await during(telling("preparing"), offersFor(wallet, account ?? "")) : [];
      show(false, complaint(error, values), offers);
    }
  }

  for (const wallet of wallets) {
    const label = say("pay_with", { wallet: wallet.name });
    const click = () => pay(wallet);
    const button = h("button", { type: "button", class: "primary wide", hidden: true, click }, label);
    buttons.append(button);
    wallet.isInstalled().then((isInstalled) => button.toggleAttribute("hidden", !isInstalled));
  }
  showProgress();

  /** An approval that comes after this is not sent. */
  function stop() {
    tries += 1;
    dispatch.stop();
  }

  return { ...dispatch, stop, controls, progress, isSending: () => dispatch.status() !== null };
}

/**
 * Some versions of an extension answer a closed window with nothing, and no error.
 * @param {Promise<string>} answer
 */
async function given(answer) {
  const text = await answer.catch((error) => {
    throw error instanceof Failure ? error : new Failure("failed", String(error?.message ?? error));
  });
  if (!text) throw new Failure("refused");
  return text;
}
