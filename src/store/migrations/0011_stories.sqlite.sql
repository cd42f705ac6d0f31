-- Where the money is. A blank line ends a step, and each step is logged.

-- `subject` is the id of an intent, a link or an address. `fate` is `credited`, or the reason why not. What an intent
-- was credited is its own `paid`, and is not repeated in `arrived`.
CREATE TABLE tallies (
    subject TEXT NOT NULL,
    asset TEXT NOT NULL,
    fate TEXT NOT NULL,
    arrived TEXT NOT NULL,
    refunded TEXT NOT NULL,
    unsent TEXT NOT NULL,
    PRIMARY KEY (subject, asset, fate)
) WITHOUT ROWID;
CREATE TEMP TABLE moves AS
    SELECT intent, address, asset, COALESCE(reason, 'credited') AS fate, 'arrived' AS figure, 1 AS sign, amount
    FROM transfers WHERE status <> 'sent' AND amount <> '0.00' AND (address IS NOT NULL
        OR intent IS NOT NULL AND (reason IS NOT NULL OR intent IN (SELECT id FROM intents WHERE link IS NOT NULL)));

INSERT INTO moves
    SELECT intent, address, asset, COALESCE(reason, 'credited'), 'refunded', 1, refunded
    FROM transfers WHERE refunded <> '0.00';
INSERT INTO moves
    SELECT intent, NULL, asset, 'credited', 'refunded', 1, CASE WHEN status = 'pending' THEN amount ELSE sent END
    FROM payouts WHERE intent IS NOT NULL AND transfer IS NULL AND (status = 'pending' OR sent <> '0.00');
INSERT INTO moves
    SELECT COALESCE(transfers.intent, payouts.intent), address, payouts.asset, COALESCE(reason, 'credited'), 'unsent',
        sign, CASE WHEN sign = 1 THEN payouts.amount ELSE sent END
    FROM payouts
    LEFT JOIN (SELECT * FROM transfers WHERE refunded <> '0.00') AS transfers
        ON transfers.merchant = payouts.merchant AND transfers.id = transfer
    CROSS JOIN (SELECT 1 AS sign UNION ALL SELECT -1) AS signs
    WHERE payouts.status = 'pending';

CREATE TEMP TABLE moves_of_subjects AS
    SELECT COALESCE(intent, address) AS subject, asset, fate, figure, sign, amount FROM moves
    WHERE address IS NOT NULL OR intent IS NOT NULL AND (fate <> 'credited' OR figure <> 'arrived')
    UNION ALL
    SELECT link, moves.asset, fate, figure, sign, moves.amount FROM moves JOIN intents ON intents.id = intent
    WHERE link IS NOT NULL;

-- SQLite has no exact decimals, so whole units and stroops are summed apart. Each row borrows a unit as stroops, so
-- that their sum is not negative.
CREATE TEMP TABLE sums AS
    SELECT subject, asset, fate, figure,
        printf('%d.%07d', SUM(units) + SUM(stroops) / 10000000, SUM(stroops) % 10000000) AS amount
    FROM (SELECT subject, asset, fate, figure,
            sign * CAST(substr(amount, 1, instr(amount, '.') - 1) AS INTEGER) - 1 AS units,
            sign * CAST(substr(amount || '000000', instr(amount, '.') + 1, 7) AS INTEGER) + 10000000 AS stroops
        FROM moves_of_subjects)
    GROUP BY subject, asset, fate, figure;
INSERT INTO tallies
    SELECT subject, asset, fate,
        COALESCE(MAX(CASE WHEN figure = 'arrived' THEN amount END), '0.00'),
        COALESCE(MAX(CASE WHEN figure = 'refunded' THEN amount END), '0.00'),
        COALESCE(MAX(CASE WHEN figure = 'unsent' THEN amount END), '0.00')
    FROM sums GROUP BY subject, asset, fate;
DROP TABLE moves;
DROP TABLE moves_of_subjects;
DROP TABLE sums;

ALTER TABLE endpoints ADD COLUMN revision BIGINT NOT NULL DEFAULT 0;
ALTER TABLE endpoints ADD COLUMN repaired_revision BIGINT NOT NULL DEFAULT 0;
ALTER TABLE endpoints ADD COLUMN paused_at BIGINT NOT NULL DEFAULT 0;
CREATE INDEX endpoints_being_repaired ON endpoints (merchant) WHERE repaired_revision < revision;

-- Until when an attempt by hand may be in flight.
ALTER TABLE deliveries ADD COLUMN by_hand_until BIGINT NOT NULL DEFAULT 0;

-- A replay used to leave the failed delivery beside its own.
UPDATE deliveries SET status = 'dismissed' WHERE status = 'failed' AND EXISTS (SELECT 1 FROM deliveries AS replayed
    WHERE replayed.merchant = deliveries.merchant AND replayed.event_seq = deliveries.event_seq
    AND replayed.endpoint = deliveries.endpoint AND replayed.created_at > deliveries.created_at);

ALTER TABLE accounts ADD COLUMN is_balance_unreadable BIGINT NOT NULL DEFAULT 0;

-- These repeat what is in `terms`, for the search.
ALTER TABLE links ADD COLUMN reference_id TEXT;
ALTER TABLE links ADD COLUMN customer_id TEXT;
ALTER TABLE links ADD COLUMN description TEXT;
-- SQLite is built without JSON. So each text is cut out between its quotes, while two control characters stand in for
-- the escaped backslashes and quotes.
CREATE TEMP TABLE texts (link TEXT, name TEXT, text TEXT, PRIMARY KEY (link, name));
INSERT INTO texts
    SELECT id, name, substr(masked, instr(masked, '"' || name || '":') + length(name) + 3)
    FROM (SELECT id, replace(replace(terms, '\\', char(1)), '\"', char(2)) AS masked FROM links),
        (SELECT 'reference_id' AS name UNION ALL SELECT 'customer_id' UNION ALL SELECT 'description');
DELETE FROM texts WHERE substr(text, 1, 1) <> '"';
UPDATE texts SET text = substr(text, 2, instr(substr(text, 2), '"') - 1);
UPDATE texts SET text = replace(replace(replace(text, '\n', char(10)), '\r', char(13)), '\t', char(9));
UPDATE texts SET text = replace(replace(text, char(1), '\'), char(2), '"');
UPDATE links SET
    reference_id = (SELECT text FROM texts WHERE link = id AND name = 'reference_id'),
    customer_id = (SELECT text FROM texts WHERE link = id AND name = 'customer_id'),
    description = (SELECT substr(text, 1, 200) FROM texts WHERE link = id AND name = 'description');
DROP TABLE texts;
CREATE INDEX links_by_any_case_order ON links (merchant, lower(reference_id), created_at)
    WHERE lower(reference_id) IS NOT NULL;
CREATE INDEX links_by_any_case_customer ON links (merchant, lower(customer_id), created_at)
    WHERE lower(customer_id) IS NOT NULL;
CREATE INDEX links_by_any_case_description ON links (merchant, lower(description), created_at)
    WHERE lower(description) IS NOT NULL;
