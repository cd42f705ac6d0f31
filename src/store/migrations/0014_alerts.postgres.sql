-- Alerts, and messages to people.

CREATE TABLE quotas (
    merchant TEXT COLLATE "C" NOT NULL,
    endpoint TEXT COLLATE "C" NOT NULL,
    began_at BIGINT NOT NULL,
    used BIGINT NOT NULL,
    has_had_summary BIGINT NOT NULL,
    has_had_warning BIGINT NOT NULL,
    lines TEXT COLLATE "C" NOT NULL,
    summary_due BIGINT,
    PRIMARY KEY (merchant, endpoint)
);
CREATE INDEX quotas_by_summary ON quotas (summary_due) WHERE summary_due IS NOT NULL;

CREATE TABLE alerts (
    merchant TEXT COLLATE "C" NOT NULL,
    kind TEXT COLLATE "C" NOT NULL,
    subject TEXT COLLATE "C" NOT NULL,
    status TEXT COLLATE "C" NOT NULL CHECK (status IN ('waiting', 'open', 'cleared')),
    since BIGINT NOT NULL,
    calm_since BIGINT,
    times_raised BIGINT NOT NULL,
    message TEXT COLLATE "C" NOT NULL,
    all_clear TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (merchant, kind, subject)
);
CREATE INDEX alerts_open ON alerts (kind) WHERE status = 'open';

CREATE TABLE missing_rates (
    merchant TEXT COLLATE "C" NOT NULL,
    currency TEXT COLLATE "C" NOT NULL,
    asset TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (merchant, currency, asset)
);
CREATE INDEX missing_rates_by_pair ON missing_rates (currency, asset);

ALTER TABLE accounts ADD COLUMN obstacles TEXT COLLATE "C";

-- These lead to the merchants that have a condition, past all who have none.
CREATE INDEX accounts_with_obstacles ON accounts (merchant) WHERE obstacles IS NOT NULL;
CREATE INDEX endpoints_gone ON endpoints (merchant) WHERE is_gone = 1;
CREATE INDEX deliveries_in_trouble ON deliveries (merchant)
    WHERE status = 'failed' OR (status = 'pending' AND attempts > 0);
