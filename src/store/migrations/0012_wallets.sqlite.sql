-- Claims, and who is paying. A blank line ends a step, and each step is logged.

ALTER TABLE payouts ALTER COLUMN destination DROP NOT NULL;
ALTER TABLE payouts ADD COLUMN claim_token TEXT
    CHECK (destination IS NOT NULL OR (claim_token IS NOT NULL AND status IN ('unclaimed', 'cancelled')));
ALTER TABLE payouts ADD COLUMN claimed_at BIGINT;
CREATE UNIQUE INDEX payouts_by_claim ON payouts (claim_token) WHERE claim_token IS NOT NULL;

ALTER TABLE intents ADD COLUMN payer_email TEXT;
ALTER TABLE intents ADD COLUMN payer_name TEXT;
ALTER TABLE intents ADD COLUMN payer_note TEXT;
CREATE INDEX intents_by_any_case_email ON intents (merchant, lower(payer_email), created_at)
    WHERE lower(payer_email) IS NOT NULL;
CREATE INDEX intents_by_any_case_name ON intents (merchant, lower(payer_name), created_at)
    WHERE lower(payer_name) IS NOT NULL;
CREATE INDEX intents_by_any_case_note ON intents (merchant, lower(payer_note), created_at)
    WHERE lower(payer_note) IS NOT NULL;
