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
 * @param {(failure?: unknown) => void} onChange Is called when `isSending` may have changed.
 */
export function walletPanel(subject, wallets, onChange) {
  const buttons = h("div", { class: "wallets abreast" });
  const step = h("div", { class: "wallets", role: "status", tabindex: -1 });
  const controls = h("div", { class: "wallets" }, step, buttons);
  const progress = h("p", { role: "status" });
  const tooLate = h("p", { class: "notice info", role: "status", hidden: true });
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
    const click = (/** @type {Event} */ event) => {
      // The second click of a double click lands here, where a wallet's button has just been.
      if (event instanceof MouseEvent && event.detail > 1) return;
      giveUp();
    };
    const cancel = isBusy && h("button", { type: "button", click }, say("cancel"));
    const hasFocus = step.contains(document.activeElement) || buttons.contains(document.activeElement);
    step.replaceChildren(...h("div", {}, ...content, cancel).children);
    buttons.hidden = isBusy;
    if (content.length > 0) step.scrollIntoView({ block: "nearest" });
    const nextToRead = content.length > 0 ? step : [...buttons.querySelectorAll("button")].find((it) => !it.hidden);
    if (hasFocus) nextToRead?.focus({ preventScroll: true });
  }

  /** An approval that comes after this is not sent. */
  function giveUp() {
    tries += 1;
    show(false);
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

  const isSending = () => dispatch.status() !== null || dispatch.earlier() !== null;

  function showProgress() {
    const earlier = dispatch.earlier();
    const status = earlier ? "earlier" : dispatch.status();
    controls.hidden = status !== null;
    progress.hidden = status === null;
    if (!status || progress.dataset.status === status) return;
    progress.dataset.status = status;
    progress.className = `notice ${status === "pending" || status === "succeeded" ? "info" : "warn"}`;
    progress.replaceChildren(say(status) ?? "");
    if (earlier) progress.append(" ", h("a", { href: earlier }, say("see_earlier")));
  }

  const dispatch = dispatcher(subject, (outcome) => {
    const wasSending = !progress.hidden;
    showProgress();
    onChange(outcome?.error);
    if (outcome) {
      show(false, outcome.error ? complaint(outcome.error) : h("p", { class: "notice good" }, say("arrived")));
    } else if (isSending() && !wasSending) {
      giveUp();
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
      const page = subject.pageFor?.(conversion.send_asset);
      if (page) {
        return h("a", { class: "button primary wide", href: page }, say("pay_in", { code: conversion.send_asset }));
      }
      const cost = say("convert", { money: money(conversion.send_amount, conversion.send_asset) });
      const most = say("convert_most", { money: money(conversion.send_max, conversion.send_asset) });
      const click = () => pay(wallet, account, conversion);
      return h("button", { type: "button", class: "primary wide", click }, cost, h("small", {}, most));
    };
    const offers = answer?.conversions.map(offer) ?? [];
    return offers.length > 0 ? h("div", { class: "wallets offers" }, h("p", {}, say("convert_intro")), offers) : null;
  }

  /**
   * Whoever has approved takes it that they have paid. A later try speaks for itself.
   * @param {Record<string, string>} values
   */
  function tellOfLateApproval(values) {
    if (buttons.hidden || isSending()) return;
    tooLate.textContent = say("too_late", values) ?? "";
    tooLate.hidden = false;
  }

  /**
   * @param {Wallet} wallet
   * @param {string} [account] With `conversion`, where the payer has chosen one.
   * @param {Conversion} [conversion]
   */
  async function pay(wallet, account, conversion) {
    tries += 1;
    tooLate.hidden = true;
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
      const signing = given(wallet.sign(written, account)).then((signed) => {
        if (thisTry !== tries) tellOfLateApproval(values);
        return signed;
      });
      const signed = await during(telling("approve"), signing);
      await dispatch.send(signed, written.valid_secs);
    } catch (error) {
      const mayConvert = account && !conversion && CURED_BY_CONVERSION.includes(codeOf(error));
      const offers = mayConvert ? await during(telling("preparing"), offersFor(wallet, account ?? "")) : null;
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

  return {
    controls,
    progress,
    tooLate,
    isSending,
    showProgress,
    giveUp,
    send: dispatch.send,
    askNow: dispatch.askNow,
    /** Their prices are for what was due. */
    withdrawOffers: () => step.querySelector(".offers")?.remove(),
    /** For when there is nothing left to pay. */
    forget: dispatch.forget,
    stop() {
      giveUp();
      dispatch.stop();
    },
  };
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
