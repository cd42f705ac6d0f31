-- Prices, deposit addresses and links. A blank line ends a step, and each step is logged.

-- A price is an amount and a currency. Options are JSON.
ALTER TABLE intents ADD COLUMN price TEXT COLLATE "C";
ALTER TABLE intents ADD COLUMN options TEXT COLLATE "C";
ALTER TABLE intents ADD COLUMN link TEXT COLLATE "C";

CREATE INDEX intents_by_link ON intents (merchant, link, state, created_at) WHERE link IS NOT NULL;

CREATE TABLE addresses (
    id TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    merchant TEXT COLLATE "C" NOT NULL,
    account TEXT COLLATE "C" NOT NULL,
    memo TEXT COLLATE "C" NOT NULL,
    reference TEXT COLLATE "C" NOT NULL,
    status TEXT COLLATE "C" NOT NULL,
    sequence BIGINT NOT NULL,
    customer_id TEXT COLLATE "C",
    assets TEXT COLLATE "C",
    description TEXT COLLATE "C",
    metadata TEXT COLLATE "C",
    request_id TEXT COLLATE "C",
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
    id TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    merchant TEXT COLLATE "C" NOT NULL,
    status TEXT COLLATE "C" NOT NULL,
    single_use BIGINT NOT NULL,
    terms TEXT COLLATE "C" NOT NULL,
    expires_at BIGINT,
    request_id TEXT COLLATE "C",
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    CHECK (status = 'active' OR status = 'closed')
);
CREATE INDEX links_by_status ON links (merchant, status, created_at, id);

-- A deposit is credited without an intent.
ALTER TABLE transfers ADD COLUMN address TEXT COLLATE "C";
ALTER TABLE transfers
    DROP CONSTRAINT transfers_check,
    ADD CONSTRAINT transfers_status CHECK ((status = 'credited' AND (intent IS NOT NULL OR address IS NOT NULL) AND reason IS NULL AND direction = 'in')
        OR ((status = 'unmatched' OR status = 'dismissed' OR status = 'refunded') AND reason IS NOT NULL AND direction = 'in')
        OR (status = 'sent' AND direction = 'out')),
    ADD CONSTRAINT transfers_one_owner CHECK (intent IS NULL OR address IS NULL);

CREATE INDEX transfers_by_address ON transfers (merchant, address, closed_at) WHERE address IS NOT NULL;

-- As for the first tables: plan for the largest merchant.
ALTER TABLE addresses ALTER merchant SET (n_distinct = 1);
ALTER TABLE links ALTER merchant SET (n_distinct = 1);
