-- Prices, deposit addresses and links. A blank line ends a step, and each step is logged.

-- A price is an amount and a currency. Options are JSON.
ALTER TABLE intents ADD COLUMN price TEXT;
ALTER TABLE intents ADD COLUMN options TEXT;
ALTER TABLE intents ADD COLUMN link TEXT;

CREATE INDEX intents_by_link ON intents (merchant, link, state, created_at) WHERE link IS NOT NULL;

CREATE TABLE addresses (
    id TEXT NOT NULL PRIMARY KEY,
    merchant TEXT NOT NULL,
    account TEXT NOT NULL,
    memo TEXT NOT NULL,
    reference TEXT NOT NULL,
    status TEXT NOT NULL,
    sequence BIGINT NOT NULL,
    customer_id TEXT,
    assets TEXT,
    description TEXT,
    metadata TEXT,
    request_id TEXT,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    CHECK (status = 'active' OR status = 'closed')
);
CREATE UNIQUE INDEX addresses_by_reference ON addresses (reference, account);
CREATE INDEX addresses_by_status ON addresses (merchant, status, created_at, id);
CREATE INDEX addresses_by_customer ON addresses (merchant, customer_id, created_at) WHERE customer_id IS NOT NULL;
CREATE UNIQUE INDEX addresses_one_for_a_customer ON addresses (merchant, customer_id, status)
    WHERE status = 'active' AND customer_id IS NOT NULL;

-- The terms are JSON: what the link's intents are made from.
CREATE TABLE links (
    id TEXT NOT NULL PRIMARY KEY,
    merchant TEXT NOT NULL,
    status TEXT NOT NULL,
    single_use BIGINT NOT NULL,
    terms TEXT NOT NULL,
    expires_at BIGINT,
    request_id TEXT,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    CHECK (status = 'active' OR status = 'closed')
);
CREATE INDEX links_by_status ON links (merchant, status, created_at, id);

-- A deposit is credited without an intent. SQLite cannot alter a CHECK, so the table is built again.
CREATE TABLE new_transfers (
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
    address TEXT,
    PRIMARY KEY (merchant, position, id),
    CHECK ((status = 'credited' AND (intent IS NOT NULL OR address IS NOT NULL) AND reason IS NULL AND direction = 'in')
        OR ((status = 'unmatched' OR status = 'dismissed' OR status = 'refunded') AND reason IS NOT NULL AND direction = 'in')
        OR (status = 'sent' AND direction = 'out')),
    CHECK (held = 0 OR status = 'unmatched'),
    CHECK (intent IS NULL OR address IS NULL)
);

INSERT INTO new_transfers SELECT *, NULL FROM transfers;

DROP TABLE transfers;
ALTER TABLE new_transfers RENAME TO transfers;

CREATE INDEX transfers_by_status ON transfers (merchant, status, closed_at, id);

CREATE INDEX transfers_by_reason ON transfers (merchant, reason, closed_at, id) WHERE reason IS NOT NULL;

CREATE INDEX transfers_by_intent ON transfers (merchant, intent, closed_at) WHERE intent IS NOT NULL;

CREATE INDEX transfers_by_sender ON transfers (merchant, sender, closed_at);

CREATE INDEX transfers_by_amount ON transfers (merchant, amount, closed_at);

CREATE INDEX transfers_by_tx ON transfers (merchant, tx_key);

CREATE INDEX transfers_by_inner_tx ON transfers (merchant, inner_tx_key) WHERE inner_tx_key IS NOT NULL;

CREATE INDEX transfers_held ON transfers (merchant, held, position) WHERE held = 1;

CREATE INDEX transfers_by_address ON transfers (merchant, address, closed_at) WHERE address IS NOT NULL;
