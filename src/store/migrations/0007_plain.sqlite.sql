-- Bodies as they are sent, one table of totals, and one form for every row. A blank line ends a step, and each step
-- is logged.

-- Control characters stood for an event's id, its subject and its data. The tables are built again, because SQLite
-- would hold every page that an UPDATE changes in memory.
CREATE TABLE new_events (
    merchant TEXT NOT NULL,
    seq BIGINT NOT NULL,
    id TEXT NOT NULL,
    name TEXT NOT NULL,
    subject TEXT NOT NULL,
    data TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (merchant, seq)
);
INSERT INTO new_events
    SELECT merchant, seq, id, name, subject, replace(replace(data, char(27), id), char(28), subject), created_at
    FROM events;
DROP TABLE events;
ALTER TABLE new_events RENAME TO events;

CREATE INDEX events_by_subject ON events (subject, merchant, seq);
CREATE INDEX events_by_name ON events (merchant, name, seq);

CREATE TABLE new_deliveries (
    id TEXT NOT NULL PRIMARY KEY,
    merchant TEXT NOT NULL,
    endpoint TEXT NOT NULL,
    destination TEXT NOT NULL,
    subject TEXT NOT NULL,
    event_seq BIGINT NOT NULL,
    event_id TEXT NOT NULL,
    event TEXT NOT NULL,
    is_state BIGINT NOT NULL,
    idempotency_key TEXT NOT NULL,
    request_id TEXT,
    profile TEXT NOT NULL,
    url TEXT NOT NULL,
    status TEXT NOT NULL,
    due_at BIGINT,
    retry_at BIGINT NOT NULL,
    leased_until BIGINT NOT NULL,
    tries BIGINT NOT NULL,
    attempts BIGINT NOT NULL,
    verdict TEXT,
    created_at BIGINT NOT NULL,
    history TEXT NOT NULL,
    body TEXT NOT NULL,
    can_wait BIGINT NOT NULL DEFAULT 0,
    is_superseded BIGINT NOT NULL DEFAULT 0,
    CHECK (status = 'pending'
        OR ((status = 'delivered' OR status = 'failed' OR status = 'dismissed') AND due_at IS NULL))
);
INSERT INTO new_deliveries
    SELECT id, merchant, endpoint, destination, subject, event_seq, event_id, event,
        -- A contract's event was queued as a state. Its subject starts with the contract's address.
        is_state AND subject NOT GLOB 'C* *',
        idempotency_key, request_id, profile, url, status, due_at, retry_at, leased_until, tries, attempts, verdict,
        created_at,
        -- An attempt was a JSON object, and becomes an array. This build of SQLite has no JSON functions.
        CASE WHEN history NOT GLOB '[[]{*' THEN history ELSE (
            WITH RECURSIVE split (attempt, rest) AS (
                SELECT NULL, substr(history, 9, length(history) - 10) || '},{"at":"'
                UNION ALL
                SELECT substr(rest, 1, instr(rest, '},{"at":"') - 1), substr(rest, instr(rest, '},{"at":"') + 9)
                FROM split WHERE rest <> '')
            SELECT '[' || group_concat(printf('[%d%s,null]',
                round(unixepoch(substr(attempt, 1, instr(attempt, '"') - 1), 'subsec') * 1000),
                replace(replace(replace(substr(attempt, instr(attempt, '"') + 1),
                    ',"status_code":', ','), ',"duration_ms":', ','), ',"error":', ','))) || ']'
            FROM split WHERE attempt IS NOT NULL) END,
        replace(body, char(26), COALESCE((
            SELECT substr(data, 2) FROM events WHERE merchant = deliveries.merchant AND seq = event_seq), '')),
        can_wait, COALESCE(verdict, '') LIKE 'superseded by %'
    FROM deliveries;
DROP TABLE deliveries;
ALTER TABLE new_deliveries RENAME TO deliveries;

CREATE INDEX deliveries_due ON deliveries (destination, can_wait, due_at, id) WHERE due_at IS NOT NULL;
CREATE INDEX deliveries_waiting ON deliveries (subject, status, merchant, endpoint, event_seq)
    WHERE status = 'pending';
CREATE INDEX deliveries_by_event ON deliveries (merchant, event_seq);
CREATE INDEX deliveries_by_status ON deliveries (merchant, status, created_at);
CREATE INDEX deliveries_by_endpoint ON deliveries (merchant, endpoint, status, created_at);

-- A payout was completed only by its exact amount, and its event named no amount.
UPDATE events SET data = substr(data, 1, length(data) - 1) || COALESCE((
        SELECT ',"amount":"' || amount || '","sent_amount":"' || amount || '"' FROM payouts
        WHERE id = substr(data, instr(data, '"payout_id":"') + 13, 36)), '') || '}'
    WHERE name = 'payout.completed' AND instr(data, '"sent_amount":') = 0;

-- What was credited is summed by the hour, beside the other totals.
ALTER TABLE totals ADD COLUMN credited TEXT NOT NULL DEFAULT '0.00';
ALTER TABLE totals ADD COLUMN credits BIGINT NOT NULL DEFAULT 0;
-- SQLite has no exact decimals, so whole units and stroops are summed apart.
UPDATE totals SET credited = printf('%d.%07d', units + stroops / 10000000, stroops % 10000000), credits = sums.credits
    FROM (SELECT account, closed_at - closed_at % 3600000 AS hour, asset, COUNT(*) AS credits,
            SUM(CAST(substr(amount, 1, instr(amount, '.') - 1) AS INTEGER)) AS units,
            SUM(CAST(substr(amount || '000000', instr(amount, '.') + 1, 7) AS INTEGER)) AS stroops
        FROM transfers WHERE status = 'credited' GROUP BY account, hour, asset) AS sums
    WHERE sums.account = totals.account AND sums.hour = totals.hour AND sums.asset = totals.asset;
DROP TABLE volumes;

DROP INDEX intents_by_deadline;
CREATE INDEX intents_by_deadline ON intents (account, expiry_due) WHERE expiry_due IS NOT NULL;
