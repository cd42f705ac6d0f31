-- Alerts, and messages to people.

CREATE TABLE quotas (
    merchant TEXT NOT NULL,
    endpoint TEXT NOT NULL,
    began_at BIGINT NOT NULL,
    used BIGINT NOT NULL,
    has_had_summary BIGINT NOT NULL,
    has_had_warning BIGINT NOT NULL,
    lines TEXT NOT NULL,
    summary_due BIGINT,
    PRIMARY KEY (merchant, endpoint)
);
CREATE INDEX quotas_by_summary ON quotas (summary_due) WHERE summary_due IS NOT NULL;

CREATE TABLE alerts (
    merchant TEXT NOT NULL,
    kind TEXT NOT NULL,
    subject TEXT NOT NULL,
    status TEXT NOT NULL CHECK (status IN ('waiting', 'open', 'cleared')),
    since BIGINT NOT NULL,
    calm_since BIGINT,
    times_raised BIGINT NOT NULL,
    message TEXT NOT NULL,
    all_clear TEXT NOT NULL,
    PRIMARY KEY (merchant, kind, subject)
);
CREATE INDEX alerts_open ON alerts (kind) WHERE status = 'open';

CREATE TABLE missing_rates (
    merchant TEXT NOT NULL,
    currency TEXT NOT NULL,
    asset TEXT NOT NULL,
    PRIMARY KEY (merchant, currency, asset)
);
CREATE INDEX missing_rates_by_pair ON missing_rates (currency, asset);

ALTER TABLE accounts ADD COLUMN obstacles TEXT;

-- These lead to the merchants that have a condition, past all who have none.
CREATE INDEX accounts_with_obstacles ON accounts (merchant) WHERE obstacles IS NOT NULL;
CREATE INDEX endpoints_gone ON endpoints (merchant) WHERE is_gone = 1;
CREATE INDEX deliveries_in_trouble ON deliveries (merchant)
    WHERE status = 'failed' OR (status = 'pending' AND attempts > 0);
