// Exact arithmetic on the API's amounts, as stroops.

const DECIMALS = 7;

/** @param {string} amount */
function stroopsOf(amount) {
  const [whole, fraction = ""] = amount.split(".");
  return BigInt(whole + fraction.padEnd(DECIMALS, "0"));
}

/** @param {bigint} stroops */
function amountOf(stroops) {
  const sign = stroops < 0n ? "-" : "";
  const digits = String(stroops)
    .replace("-", "")
    .padStart(DECIMALS + 1, "0");
  // At least two decimals stay.
  const fraction = digits.slice(-DECIMALS).replace(/0{1,5}$/, "");
  return `${sign}${digits.slice(0, -DECIMALS)}.${fraction}`;
}

/** @param {string[]} amounts */
export const sum = (amounts) => amountOf(amounts.map(stroopsOf).reduce((total, more) => total + more, 0n));

/**
 * @param {string} amount
 * @param {string} less
 */
export const minus = (amount, less) => amountOf(stroopsOf(amount) - stroopsOf(less));

/** @param {string} amount */
export const isZero = (amount) => stroopsOf(amount) === 0n;

/** @param {string} amount */
export const isPositive = (amount) => stroopsOf(amount) > 0n;
