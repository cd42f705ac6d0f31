// The fields that say where a refund or a payout goes.

/** @import { MemoType } from "#api" */
/** @import { ask } from "./dialogs.js" */
/** @import { Field } from "./types.js" */

/** @type {[value: MemoType | "", label: string][]} */
const MEMO_TYPES = [
  ["", "Choose, if there is a memo"],
  ["id", "ID (a number)"],
  ["text", "Text"],
  ["hash", "Hash"],
];

/** @type {Field} */
const HOW = {
  name: "how",
  label: "Where to",
  options: [
    ["claim", "Ask by a link"],
    ["address", "An address that I have"],
  ],
};

/** @type {Field[]} */
const WHERE_TO = [
  { name: "destination", label: "Destination address", hasNoEffect: true },
  {
    name: "memo",
    label: "Memo",
    hint: "An exchange needs its own. For a personal wallet, leave it blank.",
    hasNoEffect: true,
  },
  {
    name: "memo_type",
    label: "Memo type",
    options: MEMO_TYPES,
    hint: "An exchange credits only the type it names.",
    hasNoEffect: true,
  },
];

/** The outcome does not depend on the destination, so a dry run has this one, which needs no look at the network. */
const NOBODY = "MAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAB5IG";

/** @param {Record<string, string>} values */
function addressIn({ destination, memo, memo_type }) {
  const type = MEMO_TYPES.find(([value]) => value === memo_type)?.[0] || undefined;
  if (!destination) throw new Error("Enter the destination address.");
  if (memo && !type) throw new Error("Choose the memo's type.");
  return { destination: destination.toUpperCase(), memo, memo_type: memo ? type : undefined };
}

/** @param {"claim" | "address"} first The way that is offered first. */
export const destinationFields = (first) => [{ ...HOW, value: first }, ...WHERE_TO];

/**
 * Their part of a request.
 * @param {Record<string, string>} values
 * @param {boolean} isDryRun
 */
export function destinationIn(values, isDryRun) {
  if (values.how === "claim") return { claim: true };
  return isDryRun ? { destination: NOBODY } : addressIn(values);
}

/**
 * Shows the address's fields only while that way is chosen.
 * @param {Pick<ReturnType<typeof ask>, "field" | "reveal">} asking
 */
export function followChosenWay(asking) {
  const showAddress = () => {
    for (const { name } of WHERE_TO) asking.reveal(name, asking.field(HOW.name).value === "address");
  };
  asking.field(HOW.name).addEventListener("input", showAddress);
  showAddress();
}
