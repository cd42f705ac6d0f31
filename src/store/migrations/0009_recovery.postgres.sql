-- Restores, and work that a stranger cannot multiply. A blank line ends a step, and each step is logged.

-- Earlier cursors of the feed are bare numbers. Every later event comes after them, also if this is an old backup.
UPDATE merchants SET event_count = event_count + 1000000000;

-- These addresses' deposits have been announced under ids that hold the address's own.
ALTER TABLE addresses ADD COLUMN in_event_ids_until BIGINT;
UPDATE addresses SET in_event_ids_until = CAST(extract(epoch FROM now()) * 1000 AS BIGINT);

-- A quiet account's cursor stays at most 600 ledgers behind the last one read.
UPDATE checkpoints SET cursor = (through_ledger - 599) * 4294967296 - 1
    WHERE cursor / 4294967296 < through_ledger - 600 AND start_at IS NULL AND fault IS NULL
    AND through_ledger < 2147483648;

-- An adjustment's operation, by which a trade is known when its hash is not.
ALTER TABLE adjustments ADD COLUMN position BIGINT;
CREATE INDEX adjustments_by_position ON adjustments (position) WHERE position IS NOT NULL;

-- Anyone can send any number of transfers to a reference. Each question about them has an index with its whole order.
DROP INDEX transfers_by_intent;
CREATE INDEX transfers_by_intent ON transfers (merchant, intent, status, closed_at, id) WHERE intent IS NOT NULL;

DROP INDEX transfers_by_address;
CREATE INDEX transfers_by_address ON transfers (merchant, address, status, closed_at, id) WHERE address IS NOT NULL;

CREATE INDEX transfers_uncredited ON transfers (merchant, intent, reason, status, closed_at, id)
    WHERE intent IS NOT NULL AND reason IS NOT NULL;

CREATE INDEX transfers_in_parts ON transfers (merchant, intent, (COALESCE(sender, '')), asset, closed_at, id)
    WHERE reason = 'payer_in_review' AND status = 'unmatched' AND held = 0 AND refunded = '0.00';

DROP INDEX transfers_held;
CREATE INDEX transfers_held ON transfers (merchant, intent, held, position) WHERE held = 1;
CREATE INDEX intents_held ON intents (merchant, customer_id, held) WHERE held > 0;

CREATE INDEX deliveries_following ON deliveries (subject, merchant, endpoint, retry_at)
    WHERE status = 'pending' AND due_at IS NULL;

-- What each account has paid of an intent that has yet to settle. `payer` is empty for a claimed balance.
CREATE TABLE shares (
    intent TEXT COLLATE "C" NOT NULL,
    payer TEXT COLLATE "C" NOT NULL,
    amount TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (intent, payer)
);
INSERT INTO shares
    SELECT intent,
        CASE WHEN sender IS NOT NULL THEN sender WHEN method = 'claim' OR strpos(transfers.asset, ':') = 0 THEN ''
            ELSE right(transfers.asset, 56) END,
        CAST(SUM(CAST(transfers.amount AS NUMERIC)) AS TEXT)
    FROM intents JOIN transfers ON transfers.merchant = intents.merchant AND intent = intents.id
    WHERE state NOT IN ('completed', 'overpaid') AND paid <> '0.00' AND status = 'credited'
    GROUP BY 1, 2;
-- An intent's payer was whoever paid last, and is now whoever has paid most.
UPDATE intents SET payer = (SELECT NULLIF(shares.payer, '') FROM shares WHERE intent = intents.id
        ORDER BY CAST(shares.amount AS NUMERIC) DESC LIMIT 1)
    WHERE id IN (SELECT intent FROM shares);

-- An erasure closes its customer's addresses. These are the ones that an earlier erasure has left a mark on.
UPDATE addresses SET status = 'closed' WHERE id IN (SELECT object FROM idempotency WHERE fingerprint = '');
