-- Roles, brands, notes, search and dismissed deliveries. A blank line ends a step, and each step is logged.

ALTER TABLE merchants ADD COLUMN disabled BIGINT NOT NULL DEFAULT 0;
ALTER TABLE api_keys ADD COLUMN name TEXT;
ALTER TABLE api_keys ADD COLUMN role TEXT NOT NULL DEFAULT 'full';
ALTER TABLE actions ADD COLUMN key_name TEXT;
ALTER TABLE actions ADD COLUMN note TEXT;
CREATE INDEX actions_by_subject ON actions (merchant, subject, created_at);

-- Both are JSON, and secret.
ALTER TABLE endpoints ADD COLUMN headers TEXT NOT NULL DEFAULT '{}';
ALTER TABLE endpoints ADD COLUMN earlier_secrets TEXT NOT NULL DEFAULT '[]';
CREATE INDEX endpoints_paused ON endpoints (is_gone) WHERE paused = 1;

-- `logo` is the digest of the image, which `logos` holds in base64.
CREATE TABLE brands (
    merchant TEXT NOT NULL PRIMARY KEY REFERENCES merchants (id),
    name TEXT,
    support_url TEXT,
    color TEXT,
    logo TEXT
);
CREATE TABLE logos (
    merchant TEXT NOT NULL PRIMARY KEY REFERENCES merchants (id),
    image TEXT NOT NULL
);

CREATE INDEX intents_by_any_case_order ON intents (merchant, lower(reference_id), created_at)
    WHERE lower(reference_id) IS NOT NULL;
CREATE INDEX intents_by_any_case_customer ON intents (merchant, lower(customer_id), created_at)
    WHERE lower(customer_id) IS NOT NULL;
CREATE INDEX addresses_by_any_case_customer ON addresses (merchant, lower(customer_id), created_at)
    WHERE lower(customer_id) IS NOT NULL;
CREATE INDEX payouts_by_any_case_order ON payouts (merchant, lower(reference_id), created_at)
    WHERE lower(reference_id) IS NOT NULL;
CREATE INDEX payouts_by_any_case_memo ON payouts (merchant, lower(memo), created_at);
CREATE INDEX payouts_by_destination ON payouts (merchant, destination, created_at);

CREATE INDEX events_by_name ON events (merchant, name, seq);

-- SQLite cannot alter a CHECK, so the table is built again.
CREATE TABLE new_deliveries (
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
    CHECK (status = 'pending'
        OR ((status = 'delivered' OR status = 'failed' OR status = 'dismissed') AND due_at IS NULL))
);
INSERT INTO new_deliveries SELECT * FROM deliveries;
DROP TABLE deliveries;
ALTER TABLE new_deliveries RENAME TO deliveries;

CREATE INDEX deliveries_due ON deliveries (lane, due_at, id) WHERE due_at IS NOT NULL;
CREATE INDEX deliveries_by_subject ON deliveries (subject, event_seq);
CREATE INDEX deliveries_waiting ON deliveries (subject, status, endpoint, event_seq) WHERE status = 'pending';
CREATE INDEX deliveries_by_status ON deliveries (merchant, status, created_at, id);
CREATE INDEX deliveries_by_endpoint ON deliveries (merchant, endpoint, status, created_at);
