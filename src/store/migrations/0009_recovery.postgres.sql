-- Restores, and work that a stranger cannot multiply. A blank line ends a step, and each step is logged.

-- Earlier cursors of the feed are bare numbers. Every later event comes after them, also if this is an old backup.
UPDATE merchants SET event_count = event_count + 1000000000;

-- These addresses' deposits have been announced under ids that hold the address's own.
ALTER TABLE addresses ADD COLUMN event_salt TEXT COLLATE "C";
UPDATE addresses SET event_salt = id;

-- A quiet account's cursor stays at most 600 ledgers behind the last one read.
UPDATE checkpoints SET cursor = (through_ledger - 599) * 4294967296 - 1
    WHERE cursor / 4294967296 < through_ledger - 600 AND start_at IS NULL AND fault IS NULL
    AND through_ledger < 2147483648;

-- An adjustment's operation, by which a trade is known when its hash is not.
ALTER TABLE adjustments ADD COLUMN position BIGINT;
CREATE INDEX adjustments_by_position ON adjustments (position) WHERE position IS NOT NULL;
