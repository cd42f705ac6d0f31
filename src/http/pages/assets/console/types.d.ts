// The parts of the API's answers that the console reads. docs/openapi.json has them in full.

export interface Transfer {
  id: string;
  status: string;
  reason: string | null;
  payment_id: string | null;
  address_id: string | null;
  payout_id: string | null;
  amount: string | null;
  refunded_amount: string;
  refund_pending_amount: string;
  held: boolean;
  to: string;
  asset: string | null;
  from: string | null;
  memo: string | null;
  muxed_id: string | null;
  tx_hash: string | null;
  closed_at: string;
}

export interface Price {
  amount: string;
  currency: string;
}

export interface PaymentOption {
  asset: string;
  amount: string;
  rate?: string | null;
}

export interface Link {
  id: string;
  url: string;
  status: string;
  single_use: boolean;
  amount: string | null;
  asset: string | null;
  price: Price | null;
  options: PaymentOption[];
  currency: string | null;
  description: string | null;
  reference_id: string | null;
  created_at: string;
  expires_at: string | null;
}

export interface DepositAddress {
  id: string;
  status: string;
  customer_id: string | null;
  destination_address: string;
  memo: string;
  muxed_address: string | null;
  assets: string[];
  sequence: number;
  checkout_url: string;
  description: string | null;
  created_at: string;
}

export interface Payment {
  price: Price | null;
  options: PaymentOption[];
  id: string;
  state: string;
  status: string;
  amount: string;
  paid_amount: string | null;
  refund_pending_amount: string;
  refunded_amount: string;
  asset: string;
  memo: string;
  destination_address: string;
  checkout_url: string;
  description: string | null;
  reference_id: string | null;
  customer_id: string | null;
  created_at: string;
  expires_at: string;
  transfers: Transfer[];
}

export interface Acceptance {
  paid_amount: string;
  asset: string;
  offered: Transfer[];
}

export interface SearchResults {
  payments: Payment[];
  transfers: Transfer[];
  payouts: Payout[];
  addresses: DepositAddress[];
}

export interface Action {
  key_id: string;
  key_name: string | null;
  action: string;
  note: string | null;
  created_at: string;
}

export interface PaymentEvent {
  event_id: string;
  type: string;
  timestamp: string;
  data: { tx_hash?: string };
}

export interface Suggestion {
  why: string;
  payment: Payment;
}

export interface Payout {
  id: string;
  kind: string;
  status: string;
  destination: string;
  amount: string;
  asset: string;
  sent_amount: string;
  memo: string | null;
  memo_type: string | null;
  reference_id: string | null;
  payment_id: string | null;
  tx_hash: string | null;
  payment_uri: string | null;
  created_at: string;
}

export interface StatementLine {
  asset: string;
  opening: string | null;
  received: string;
  sent: string;
  fees: string;
  other: string;
  unexplained: string;
  closing: string | null;
}

export interface Statement {
  since: string | null;
  until: string | null;
  through: string | null;
  assets: StatementLine[];
}

export interface Adjustment {
  id: string;
  kind: string;
  amount: string;
  asset: string;
  tx_hash: string | null;
  closed_at: string;
}

export interface Discrepancy {
  id: string;
  amount: string;
  asset: string;
  first_ledger: number;
  last_ledger: number;
  closed_at: string;
}

export interface Binding {
  binding_id: string;
  held: { transfer_id: string; payment_id: string; amount: string; asset: string; creditable: boolean }[];
  customer_id: string;
  status: string;
  account: string | null;
  pending_account: string | null;
  updated_at: string;
}

export interface Endpoint {
  id: string;
  url: string | null;
  profile: string;
  events: string[] | null;
  header_names: string[];
  paused: boolean;
  gone: boolean;
}

export interface EndpointSecret {
  secret: string;
  previous_secret_expires_at: string | null;
  signs_from: string | null;
}

export interface EndpointTrouble {
  endpoint_id: string;
  kind: "gone" | "paused" | "failing";
  url: string | null;
  last_error: string | null;
  since: string | null;
}

export interface Attempt {
  at: string;
  status_code: number | null;
  duration_ms: number;
  url?: string;
  error: string | null;
}

export interface Delivery {
  endpoint_id: string;
  event_id: string;
  payment_id: string | null;
  reference_id: string | null;
  held_by: "endpoint_paused" | "earlier_event" | null;
  outdated: boolean;
  id: string;
  event: string;
  url: string;
  status: string;
  attempts: number;
  last_error: string | null;
  next_attempt_at: string | null;
  created_at: string;
  history: Attempt[];
  body?: string;
}

export interface Overview {
  merchant_id: string;
  merchant_name: string | null;
  disabled: boolean;
  read_only: boolean;
  key_name: string | null;
  key_role: string;
  watcher_stopped: string | null;
  endpoint_troubles: EndpointTrouble[];
  network: string;
  assets: string[];
  watcher_lag_secs: number | null;
  watcher_ready: boolean;
  unmatched_transfers: number;
  bindings_in_review: number;
  failed_deliveries: number;
  pending_deliveries: number;
  discrepancies: number;
  volume_since: string;
  volume: { day: string; asset: string; amount: string; transfers: number }[];
}

/** What a page is drawn from: the address after `#`, and the merchant at a glance. */
export interface Place {
  id: string | undefined;
  query: URLSearchParams;
  /** Null for a key that may not read it. */
  overview: Overview | null;
}

export interface Field {
  name: string;
  label: string;
  hint?: string;
  type?: string;
  value?: string;
  required?: boolean;
  options?: [value: string, label: string][];
  checkbox?: boolean;
}
