-- What was sent for each payout. A blank line ends a step, and each step is logged.

-- `about` is the intent that a refund concerns, also when it is made through a transfer.
ALTER TABLE payouts ADD COLUMN sent TEXT NOT NULL DEFAULT '0.00';
ALTER TABLE payouts ADD COLUMN about TEXT;
ALTER TABLE payouts ADD COLUMN has_generated_memo BIGINT NOT NULL DEFAULT 0;
ALTER TABLE payouts ADD COLUMN generated_memo TEXT;
ALTER TABLE transfers ADD COLUMN payout TEXT;

-- Only a generated memo was allowed to match at any time.
UPDATE payouts SET has_generated_memo = 1, generated_memo = memo WHERE not_before = 0;
UPDATE payouts SET sent = amount WHERE status = 'completed';
UPDATE payouts SET about = intent;
CREATE INDEX payouts_by_transfer ON payouts (merchant, transfer, created_at) WHERE transfer IS NOT NULL;
UPDATE payouts SET about = named.intent FROM transfers AS named
    WHERE named.merchant = payouts.merchant AND named.id = payouts.transfer;
DROP INDEX payouts_by_intent;
CREATE INDEX payouts_by_intent ON payouts (merchant, about, created_at) WHERE about IS NOT NULL;
CREATE INDEX payouts_by_memo ON payouts (merchant, generated_memo) WHERE generated_memo IS NOT NULL;

UPDATE transfers SET payout = payouts.id, intent = payouts.about FROM payouts
    WHERE payouts.merchant = transfers.merchant AND payouts.sent_by = transfers.id;
