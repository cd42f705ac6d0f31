-- One schema for SQLite and PostgreSQL; `migrate.rs` applies the differences.
-- Times are milliseconds since 1970. Amounts are decimal text, since a sum may pass 64 bits.
-- Flags are 0 or 1. Checks are chains of OR because SQLite builds a table for every IN list.

CREATE TABLE merchants (
    id TEXT NOT NULL PRIMARY KEY,
    account TEXT NOT NULL,
    bind_customers BIGINT NOT NULL,
    from_settings BIGINT NOT NULL,
    event_count BIGINT NOT NULL,
    created_at BIGINT NOT NULL
) WITHOUT ROWID;

CREATE TABLE api_keys (
    hash TEXT NOT NULL PRIMARY KEY,
    id TEXT NOT NULL,
    merchant TEXT NOT NULL REFERENCES merchants (id),
    from_settings BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    revoked_at BIGINT
) WITHOUT ROWID;
CREATE INDEX api_keys_by_merchant ON api_keys (merchant, id);

CREATE TABLE accounts (
    id TEXT NOT NULL PRIMARY KEY,
    merchant TEXT NOT NULL REFERENCES merchants (id),
    since BIGINT NOT NULL,
    epoch BIGINT NOT NULL,
    retired_at BIGINT,
    reader TEXT
) WITHOUT ROWID;
CREATE INDEX accounts_by_reader ON accounts (reader);
CREATE INDEX accounts_retired ON accounts (retired_at) WHERE retired_at IS NOT NULL;

CREATE TABLE readers (
    scope TEXT NOT NULL PRIMARY KEY,
    cursor BIGINT NOT NULL,
    start_at BIGINT,
    through_ledger BIGINT,
    through_at BIGINT,
    fault TEXT,
    epoch BIGINT NOT NULL,
    version BIGINT NOT NULL
) WITHOUT ROWID;

CREATE TABLE leases (
    name TEXT NOT NULL PRIMARY KEY,
    holder TEXT NOT NULL,
    expires_at BIGINT NOT NULL
) WITHOUT ROWID;

CREATE TABLE endpoints (
    merchant TEXT NOT NULL REFERENCES merchants (id),
    id TEXT NOT NULL,
    url TEXT,
    profile TEXT NOT NULL,
    algorithm TEXT NOT NULL,
    filter TEXT NOT NULL,
    secret TEXT NOT NULL,
    old_secret TEXT,
    overlap_until BIGINT NOT NULL,
    secret_seen BIGINT NOT NULL,
    paused BIGINT NOT NULL,
    is_gone BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    PRIMARY KEY (merchant, id),
    CHECK (url IS NOT NULL OR id = 'default')
) WITHOUT ROWID;

CREATE TABLE intents (
    id TEXT NOT NULL PRIMARY KEY,
    merchant TEXT NOT NULL,
    account TEXT NOT NULL,
    asset TEXT NOT NULL,
    amount TEXT NOT NULL,
    tolerance TEXT NOT NULL,
    memo TEXT NOT NULL,
    reference TEXT NOT NULL,
    state TEXT NOT NULL,
    paid TEXT NOT NULL,
    refunded TEXT NOT NULL,
    sequence BIGINT NOT NULL,
    held BIGINT NOT NULL,
    tx_hash TEXT,
    payer TEXT,
    reference_id TEXT,
    customer_id TEXT,
    description TEXT,
    return_url TEXT,
    metadata TEXT,
    webhook_url TEXT,
    request_id TEXT,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    expiry_due BIGINT,
    CHECK (state = 'pending' OR state = 'completed' OR state = 'underpaid' OR state = 'overpaid'
        OR state = 'expired' OR state = 'cancelled'),
    CHECK ((state = 'pending') = (sequence = 0)),
    CHECK (paid <> '0.00' OR state = 'pending' OR state = 'expired' OR state = 'cancelled'),
    CHECK ((expiry_due IS NOT NULL) = ((state = 'pending' OR state = 'underpaid') AND held = 0)),
    CHECK (held >= 0)
);
CREATE UNIQUE INDEX intents_by_reference ON intents (reference, account);
CREATE INDEX intents_by_state ON intents (merchant, state, created_at);
CREATE INDEX intents_by_deadline ON intents (account, expiry_due) WHERE expiry_due IS NOT NULL;
CREATE INDEX intents_by_order ON intents (merchant, reference_id, created_at) WHERE reference_id IS NOT NULL;
CREATE INDEX intents_by_customer ON intents (merchant, customer_id, created_at) WHERE customer_id IS NOT NULL;

CREATE TABLE transfers (
    merchant TEXT NOT NULL,
    position BIGINT NOT NULL,
    id TEXT NOT NULL,
    epoch BIGINT NOT NULL,
    status TEXT NOT NULL,
    reason TEXT,
    intent TEXT,
    refunded TEXT NOT NULL,
    held BIGINT NOT NULL,
    ordinal BIGINT NOT NULL,
    account TEXT NOT NULL,
    direction TEXT NOT NULL,
    method TEXT NOT NULL,
    sender TEXT,
    sender_muxed_id TEXT,
    recipient TEXT NOT NULL,
    muxed_id TEXT,
    asset TEXT NOT NULL,
    amount TEXT NOT NULL,
    memo TEXT,
    tx_hash TEXT,
    inner_tx_hash TEXT,
    -- The first bytes of each hash: an index on these is a tenth the size of one on the text.
    tx_key BIGINT,
    inner_tx_key BIGINT,
    closed_at BIGINT NOT NULL,
    raw TEXT,
    PRIMARY KEY (merchant, position, id),
    CHECK ((status = 'credited' AND intent IS NOT NULL AND reason IS NULL AND direction = 'in')
        OR ((status = 'unmatched' OR status = 'dismissed' OR status = 'refunded') AND reason IS NOT NULL AND direction = 'in')
        OR (status = 'sent' AND direction = 'out')),
    CHECK (held = 0 OR status = 'unmatched')
);
CREATE INDEX transfers_by_status ON transfers (merchant, status, closed_at, id);
CREATE INDEX transfers_by_reason ON transfers (merchant, reason, closed_at, id) WHERE reason IS NOT NULL;
CREATE INDEX transfers_by_intent ON transfers (merchant, intent, closed_at) WHERE intent IS NOT NULL;
CREATE INDEX transfers_by_sender ON transfers (merchant, sender, closed_at);
CREATE INDEX transfers_by_amount ON transfers (merchant, amount, closed_at);
CREATE INDEX transfers_by_tx ON transfers (merchant, tx_key);
CREATE INDEX transfers_by_inner_tx ON transfers (merchant, inner_tx_key) WHERE inner_tx_key IS NOT NULL;
CREATE INDEX transfers_held ON transfers (merchant, held, position) WHERE held = 1;

CREATE TABLE volumes (
    merchant TEXT NOT NULL,
    day BIGINT NOT NULL,
    asset TEXT NOT NULL,
    amount TEXT NOT NULL,
    transfers BIGINT NOT NULL,
    PRIMARY KEY (merchant, day, asset)
) WITHOUT ROWID;

CREATE TABLE payouts (
    id TEXT NOT NULL PRIMARY KEY,
    merchant TEXT NOT NULL,
    account TEXT NOT NULL,
    kind TEXT NOT NULL,
    status TEXT NOT NULL,
    destination TEXT NOT NULL,
    asset TEXT NOT NULL,
    amount TEXT NOT NULL,
    memo TEXT NOT NULL,
    reference_id TEXT,
    intent TEXT,
    transfer TEXT,
    sent_by TEXT,
    tx_hash TEXT,
    request_id TEXT,
    not_before BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    match_key TEXT,
    CHECK ((status = 'completed') = (sent_by IS NOT NULL)),
    CHECK ((kind = 'refund') = (intent IS NOT NULL OR transfer IS NOT NULL))
);
CREATE INDEX payouts_by_status ON payouts (merchant, status, created_at, id);
CREATE INDEX payouts_by_intent ON payouts (merchant, intent, created_at) WHERE intent IS NOT NULL;
CREATE INDEX payouts_awaited ON payouts (merchant, match_key) WHERE match_key IS NOT NULL;
CREATE UNIQUE INDEX payouts_by_sending ON payouts (merchant, sent_by) WHERE sent_by IS NOT NULL;

CREATE TABLE bindings (
    merchant TEXT NOT NULL,
    customer_id TEXT NOT NULL,
    id TEXT NOT NULL,
    status TEXT NOT NULL,
    account TEXT,
    candidate TEXT,
    cause TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    PRIMARY KEY (merchant, customer_id),
    CHECK ((status = 'pending_review') = (candidate IS NOT NULL))
);
CREATE INDEX bindings_by_status ON bindings (merchant, status, created_at, id);
CREATE INDEX bindings_by_account ON bindings (merchant, account) WHERE account IS NOT NULL;

-- Contract events that have been seen, so that each is relayed once.
CREATE TABLE emissions (
    contract TEXT NOT NULL,
    id TEXT NOT NULL,
    subject TEXT NOT NULL,
    approvals BIGINT NOT NULL,
    raw TEXT,
    PRIMARY KEY (contract, id)
);
CREATE INDEX emissions_by_subject ON emissions (subject);

CREATE TABLE events (
    merchant TEXT NOT NULL,
    seq BIGINT NOT NULL,
    id TEXT NOT NULL,
    name TEXT NOT NULL,
    subject TEXT NOT NULL,
    data TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (merchant, seq)
);
CREATE INDEX events_by_subject ON events (subject, seq);

CREATE TABLE deliveries (
    id TEXT NOT NULL PRIMARY KEY,
    merchant TEXT NOT NULL,
    endpoint TEXT NOT NULL,
    lane TEXT NOT NULL,
    subject TEXT NOT NULL,
    event_seq BIGINT NOT NULL,
    event_id TEXT NOT NULL,
    event TEXT NOT NULL,
    is_state BIGINT NOT NULL,
    idempotency_key TEXT NOT NULL,
    request_id TEXT,
    profile TEXT NOT NULL,
    url TEXT NOT NULL,
    status TEXT NOT NULL,
    due_at BIGINT,
    retry_at BIGINT NOT NULL,
    leased_until BIGINT NOT NULL,
    tries BIGINT NOT NULL,
    attempts BIGINT NOT NULL,
    verdict TEXT,
    created_at BIGINT NOT NULL,
    history TEXT NOT NULL,
    body TEXT NOT NULL,
    CHECK (status = 'pending' OR ((status = 'delivered' OR status = 'failed') AND due_at IS NULL))
);
CREATE INDEX deliveries_due ON deliveries (lane, due_at, id) WHERE due_at IS NOT NULL;
CREATE INDEX deliveries_by_subject ON deliveries (subject, event_seq);
CREATE INDEX deliveries_waiting ON deliveries (subject, status, endpoint, event_seq) WHERE status = 'pending';
CREATE INDEX deliveries_by_status ON deliveries (merchant, status, created_at, id);
CREATE INDEX deliveries_by_endpoint ON deliveries (merchant, endpoint, status, created_at);

CREATE TABLE idempotency (
    merchant TEXT NOT NULL,
    route TEXT NOT NULL,
    key TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    object TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (merchant, route, key)
) WITHOUT ROWID;
CREATE INDEX idempotency_by_age ON idempotency (created_at);

-- Who did what: merchant actions, endpoint changes and reads of secrets.
CREATE TABLE actions (
    merchant TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    id TEXT NOT NULL,
    key_id TEXT NOT NULL,
    action TEXT NOT NULL,
    subject TEXT NOT NULL,
    PRIMARY KEY (merchant, created_at, id)
) WITHOUT ROWID;
