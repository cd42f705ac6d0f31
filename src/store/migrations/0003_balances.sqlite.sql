-- What was sent for each payout, and books that equal the balance. A blank line ends a step, and each step is logged.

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

-- A transfer whose memo names no intent or address is found by this.
ALTER TABLE transfers ADD COLUMN memo_key TEXT;
UPDATE transfers SET memo_key = lower(ltrim(trim(COALESCE(substr(memo, instr(memo, ':') + 1), muxed_id)), '0'))
    WHERE (memo IS NOT NULL OR muxed_id IS NOT NULL) AND NOT EXISTS (SELECT 1 FROM intents
        WHERE intents.id = transfers.intent AND intents.memo = transfers.memo AND transfers.direction = 'in');
CREATE INDEX transfers_by_memo ON transfers (merchant, memo_key, closed_at) WHERE memo_key IS NOT NULL;

CREATE TABLE balances (
    account TEXT NOT NULL,
    asset TEXT NOT NULL,
    merchant TEXT NOT NULL,
    amount TEXT NOT NULL,
    epoch BIGINT NOT NULL,
    ledger BIGINT NOT NULL,
    at BIGINT NOT NULL,
    first_epoch BIGINT NOT NULL,
    first_ledger BIGINT NOT NULL,
    first_at BIGINT NOT NULL,
    PRIMARY KEY (account, asset)
) WITHOUT ROWID;
CREATE INDEX accounts_by_merchant ON accounts (merchant);
CREATE TABLE discrepancies (
    merchant TEXT NOT NULL,
    id TEXT NOT NULL,
    account TEXT NOT NULL,
    asset TEXT NOT NULL,
    epoch BIGINT NOT NULL,
    after_ledger BIGINT NOT NULL,
    ledger BIGINT NOT NULL,
    closed_at BIGINT NOT NULL,
    amount TEXT NOT NULL,
    PRIMARY KEY (merchant, id)
) WITHOUT ROWID;
CREATE TABLE adjustments (
    id TEXT NOT NULL PRIMARY KEY,
    merchant TEXT NOT NULL,
    account TEXT NOT NULL,
    epoch BIGINT NOT NULL,
    kind TEXT NOT NULL,
    asset TEXT NOT NULL,
    amount TEXT NOT NULL,
    tx_hash TEXT,
    ledger BIGINT NOT NULL,
    closed_at BIGINT NOT NULL
);
CREATE INDEX adjustments_by_kind ON adjustments (merchant, kind, closed_at, id);
-- The sums of an account's transfers and adjustments in each hour.
CREATE TABLE totals (
    account TEXT NOT NULL,
    hour BIGINT NOT NULL,
    asset TEXT NOT NULL,
    received TEXT NOT NULL,
    sent TEXT NOT NULL,
    fees TEXT NOT NULL,
    other TEXT NOT NULL,
    PRIMARY KEY (account, hour, asset)
) WITHOUT ROWID;

-- SQLite has no exact decimals, so whole units and stroops are summed apart.
INSERT INTO totals
    SELECT account, hour, asset,
        printf('%d.%07d', SUM(is_in * units) + SUM(is_in * stroops) / 10000000, SUM(is_in * stroops) % 10000000),
        printf('%d.%07d', SUM(is_out * units) + SUM(is_out * stroops) / 10000000, SUM(is_out * stroops) % 10000000),
        '0.00', '0.00'
    FROM (SELECT account, closed_at - closed_at % 3600000 AS hour, asset,
            direction = 'in' AS is_in, direction = 'out' AS is_out,
            CAST(substr(amount, 1, instr(amount, '.') - 1) AS INTEGER) AS units,
            CAST(substr(amount || '000000', instr(amount, '.') + 1, 7) AS INTEGER) AS stroops
        FROM transfers)
    GROUP BY account, hour, asset;
