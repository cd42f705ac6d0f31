import type { UnsignedBatch, UnsignedTransaction } from "#api";

/** For one payment, or for a batch of payouts. */
export type Unsigned = UnsignedTransaction | (UnsignedBatch & { transaction: string });

/** A wallet only ever signs. The service submits, so a signature that comes too late sends nothing. */
export interface Wallet {
  name: string;
  isInstalled(): Promise<boolean>;
  /** It opens a window for each step, which a browser allows only in a click. */
  needsClick?: boolean;
  /** Gives the account that it would sign with. `expected` is the one that must sign, where that is known. */
  connect(expected?: string): Promise<string>;
  /** Gives the signed envelope. */
  sign(written: Unsigned, signer: string): Promise<string>;
}

/** What is being paid, and how to speak of it. */
export interface Subject {
  /** Under this, a transaction that may be on its way is remembered. */
  id: string;
  /** The account that must sign, for a payout. */
  account?: string;
  /** Stands for the link that made it, which makes another payment for whoever goes back to it. */
  link?: string;
  /** The page that takes an asset as it is, with no conversion. */
  pageFor?(asset: string): string | undefined;
  /** It can rightly be paid again, as a deposit can. */
  isRepeatable?: boolean;
  write(request: { account?: string; send_asset?: string; send_max?: string }): Promise<Unsigned>;
  conversions?(account: string): Promise<import("#api").Conversions>;
  submit(transaction: string): Promise<import("#api").Submission>;
  /** The pattern of a step's words, or of an error's by its code. */
  phrase(key: string): string | undefined;
  /** For an error that has no phrase. */
  explain(error: unknown): string;
}
