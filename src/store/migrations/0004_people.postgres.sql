-- Roles, brands, notes, search and dismissed deliveries. A blank line ends a step, and each step is logged.

ALTER TABLE merchants ADD COLUMN disabled BIGINT NOT NULL DEFAULT 0;
ALTER TABLE api_keys ADD COLUMN name TEXT COLLATE "C";
ALTER TABLE api_keys ADD COLUMN role TEXT COLLATE "C" NOT NULL DEFAULT 'full';
ALTER TABLE actions ADD COLUMN key_name TEXT COLLATE "C";
ALTER TABLE actions ADD COLUMN note TEXT COLLATE "C";
CREATE INDEX actions_by_subject ON actions (merchant, subject, created_at);

-- Both are JSON, and secret.
ALTER TABLE endpoints ADD COLUMN headers TEXT COLLATE "C" NOT NULL DEFAULT '{}';
ALTER TABLE endpoints ADD COLUMN earlier_secrets TEXT COLLATE "C" NOT NULL DEFAULT '[]';
CREATE INDEX endpoints_paused ON endpoints (is_gone) WHERE paused = 1;

-- `logo` is the digest of the image, which `logos` holds in base64.
CREATE TABLE brands (
    merchant TEXT COLLATE "C" NOT NULL PRIMARY KEY REFERENCES merchants (id),
    name TEXT COLLATE "C",
    support_url TEXT COLLATE "C",
    color TEXT COLLATE "C",
    logo TEXT COLLATE "C"
);
CREATE TABLE logos (
    merchant TEXT COLLATE "C" NOT NULL PRIMARY KEY REFERENCES merchants (id),
    image TEXT COLLATE "C" NOT NULL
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

ALTER TABLE deliveries DROP CONSTRAINT deliveries_check;
ALTER TABLE deliveries ADD CONSTRAINT deliveries_check
    CHECK (status = 'pending'
        OR ((status = 'delivered' OR status = 'failed' OR status = 'dismissed') AND due_at IS NULL));
