-- Alerts, and messages to people.

CREATE TABLE quotas (
    merchant TEXT COLLATE "C" NOT NULL,
    endpoint TEXT COLLATE "C" NOT NULL,
    began_at BIGINT NOT NULL,
    used BIGINT NOT NULL,
    has_had_summary BIGINT NOT NULL,
    lines TEXT COLLATE "C" NOT NULL,
    summary_due BIGINT,
    PRIMARY KEY (merchant, endpoint)
);
CREATE INDEX quotas_by_summary ON quotas (summary_due) WHERE summary_due IS NOT NULL;
