// Reads an amount as a person types it. The console adds nothing up: every figure that it shows is the API's.

const TYPED = /^(?<before>[^\d\s.,-]*)\s*(?<digits>[\d.,][\d.,\s'’]*?)\s*(?<after>[^\d\s.,]*)$/;
const GROUPED = /^[1-9]\d{0,2}(?<mark>[.,])\d{3}(\k<mark>\d{3})*$/;
const TWO_READINGS = /^[1-9]\d{0,2}[.,]\d{3}$/;
const BROWSER_WRITES_COMMA = (1.5).toLocaleString().includes(",");

/** @param {string} amount As the API writes it. */
export const isZero = (amount) => amount === "0.00";

/**
 * An amount of the API, spelled so that it has one reading in a field.
 * @param {string} amount
 */
export const asTyped = (amount) => (TWO_READINGS.test(amount) ? `${amount}0` : amount);

/** @param {string} digits With marks, and no spaces. */
function withDecimalPoint(digits) {
  if (TWO_READINGS.test(digits) && (digits.includes(",") || BROWSER_WRITES_COMMA)) {
    const [whole, rest] = digits.split(/[.,]/);
    throw new Error(`Do you mean ${whole}${rest} or ${whole}.${rest}0? Enter that.`);
  }
  if (GROUPED.test(digits) && !TWO_READINGS.test(digits)) return digits.replace(/[.,]/g, "");

  const { whole = digits, mark, fraction } = digits.match(/^(?<whole>.*)(?<mark>[.,])(?<fraction>\d*)$/)?.groups ?? {};
  const isWellGrouped = /^\d*$/.test(whole) || (GROUPED.test(whole) && !whole.includes(mark));
  if (!isWellGrouped) throw new Error("Enter the amount in digits, such as 19.99 or 19,99.");
  return `${whole.replace(/[.,]/g, "") || "0"}.${fraction || "0"}`;
}

/**
 * @param {string} typed
 * @param {string} unit An asset or a currency.
 */
function isNameOf(typed, unit) {
  const [code] = unit.toUpperCase().split(":");
  if (typed.toUpperCase() === code) return true;
  if (!Intl.supportedValuesOf("currency").includes(code)) return false;
  const format = new Intl.NumberFormat("en", { style: "currency", currency: code, currencyDisplay: "narrowSymbol" });
  return format.formatToParts(0).some((part) => part.type === "currency" && part.value === typed);
}

/**
 * Takes `19,99`, `1 250.50`, `5 EUR` and `€5`, and throws what to say about anything else.
 * @param {string} text
 * @param {string[]} units Those that it may name. The first is meant if it names none.
 */
export function readAmount(text, units) {
  const { before, digits, after } = text.trim().match(TYPED)?.groups ?? {};
  if (!digits || (before && after)) throw new Error("Enter the amount in digits, such as 19.99 or 19,99.");
  const named = before || after;
  const unit = named ? units.find((candidate) => isNameOf(named, candidate)) : units[0];
  if (!unit) throw new Error(`Enter the amount in ${units.join(" or ")}.`);
  return { amount: withDecimalPoint(digits.replace(/[\s'’]/g, "")), unit };
}
