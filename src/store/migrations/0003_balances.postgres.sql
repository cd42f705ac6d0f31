-- What was sent for each payout, and books that equal the balance. A blank line ends a step, and each step is logged.

-- `about` is the intent that a refund concerns, also when it is made through a transfer.
ALTER TABLE payouts ADD COLUMN sent TEXT COLLATE "C" NOT NULL DEFAULT '0.00';
ALTER TABLE payouts ADD COLUMN about TEXT COLLATE "C";
ALTER TABLE payouts ADD COLUMN has_generated_memo BIGINT NOT NULL DEFAULT 0;
ALTER TABLE payouts ADD COLUMN generated_memo TEXT COLLATE "C";
ALTER TABLE transfers ADD COLUMN payout TEXT COLLATE "C";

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

-- A transfer whose memo names no intent or address is found by this.
ALTER TABLE transfers ADD COLUMN memo_key TEXT COLLATE "C";
UPDATE transfers SET memo_key = lower(ltrim(trim(COALESCE(substr(memo, strpos(memo, ':') + 1), muxed_id)), '0'))
    WHERE (memo IS NOT NULL OR muxed_id IS NOT NULL) AND NOT EXISTS (SELECT 1 FROM intents
        WHERE intents.id = transfers.intent AND intents.memo = transfers.memo AND transfers.direction = 'in');
CREATE INDEX transfers_by_memo ON transfers (merchant, memo_key, closed_at) WHERE memo_key IS NOT NULL;

CREATE TABLE balances (
    account TEXT COLLATE "C" NOT NULL,
    asset TEXT COLLATE "C" NOT NULL,
    merchant TEXT COLLATE "C" NOT NULL,
    amount TEXT COLLATE "C" NOT NULL,
    epoch BIGINT NOT NULL,
    ledger BIGINT NOT NULL,
    at BIGINT NOT NULL,
    first_epoch BIGINT NOT NULL,
    first_ledger BIGINT NOT NULL,
    first_at BIGINT NOT NULL,
    PRIMARY KEY (account, asset)
);
CREATE INDEX accounts_by_merchant ON accounts (merchant);
CREATE TABLE discrepancies (
    merchant TEXT COLLATE "C" NOT NULL,
    id TEXT COLLATE "C" NOT NULL,
    account TEXT COLLATE "C" NOT NULL,
    asset TEXT COLLATE "C" NOT NULL,
    epoch BIGINT NOT NULL,
    after_ledger BIGINT NOT NULL,
    ledger BIGINT NOT NULL,
    closed_at BIGINT NOT NULL,
    amount TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (merchant, id)
);
CREATE TABLE adjustments (
    id TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    merchant TEXT COLLATE "C" NOT NULL,
    account TEXT COLLATE "C" NOT NULL,
    epoch BIGINT NOT NULL,
    kind TEXT COLLATE "C" NOT NULL,
    asset TEXT COLLATE "C" NOT NULL,
    amount TEXT COLLATE "C" NOT NULL,
    tx_hash TEXT COLLATE "C",
    ledger BIGINT NOT NULL,
    closed_at BIGINT NOT NULL
);
CREATE INDEX adjustments_by_kind ON adjustments (merchant, kind, closed_at, id);
-- The sums of an account's transfers and adjustments in each hour.
CREATE TABLE totals (
    account TEXT COLLATE "C" NOT NULL,
    hour BIGINT NOT NULL,
    asset TEXT COLLATE "C" NOT NULL,
    received TEXT COLLATE "C" NOT NULL,
    sent TEXT COLLATE "C" NOT NULL,
    fees TEXT COLLATE "C" NOT NULL,
    other TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (account, hour, asset)
);

INSERT INTO totals
    SELECT account, closed_at - closed_at % 3600000 AS hour, asset,
        CAST(SUM(CASE WHEN direction = 'in' THEN CAST(amount AS NUMERIC) ELSE 0 END) AS TEXT),
        CAST(SUM(CASE WHEN direction = 'out' THEN CAST(amount AS NUMERIC) ELSE 0 END) AS TEXT), '0.00', '0.00'
    FROM transfers GROUP BY account, hour, asset;

ALTER TABLE adjustments ALTER merchant SET (n_distinct = 1);
