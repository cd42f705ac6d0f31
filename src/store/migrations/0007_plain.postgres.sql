-- Bodies as they are sent, one table of totals, and one form for every row. A blank line ends a step, and each step
-- is logged.

-- Control characters stood for an event's id, its subject and its data.
UPDATE events SET data = replace(replace(data, chr(27), id), chr(28), subject)
    WHERE strpos(data, chr(27)) > 0 OR strpos(data, chr(28)) > 0;

UPDATE deliveries SET body = replace(body, chr(26), COALESCE((
        SELECT substr(data, 2) FROM events WHERE merchant = deliveries.merchant AND seq = event_seq), ''))
    WHERE strpos(body, chr(26)) > 0;

-- A contract's event was queued as a state. Its subject starts with the contract's address.
UPDATE deliveries SET is_state = 0 WHERE is_state = 1 AND subject LIKE 'C% %';

-- An attempt was a JSON object, and becomes an array.
UPDATE deliveries SET history = (
        SELECT '[' || string_agg(format('[%s,%s,%s,%s,null]',
            CAST(EXTRACT(EPOCH FROM CAST(attempt ->> 'at' AS TIMESTAMPTZ)) * 1000 AS BIGINT),
            attempt -> 'status_code', attempt -> 'duration_ms', attempt -> 'error'), ',' ORDER BY place) || ']'
        FROM json_array_elements(CAST(history AS JSON)) WITH ORDINALITY AS attempts (attempt, place))
    WHERE history LIKE '[{%';

-- A payout was completed only by its exact amount, and its event named no amount.
UPDATE events SET data = left(data, -1) || COALESCE((
        SELECT ',"amount":"' || amount || '","sent_amount":"' || amount || '"' FROM payouts
        WHERE id = substr(data, strpos(data, '"payout_id":"') + 13, 36)), '') || '}'
    WHERE name = 'payout.completed' AND strpos(data, '"sent_amount":') = 0;

ALTER TABLE deliveries ADD COLUMN is_superseded BIGINT NOT NULL DEFAULT 0;
UPDATE deliveries SET is_superseded = 1 WHERE verdict LIKE 'superseded by %';

-- What was credited is summed by the hour, beside the other totals.
ALTER TABLE totals ADD COLUMN credited TEXT COLLATE "C" NOT NULL DEFAULT '0.00';
ALTER TABLE totals ADD COLUMN credits BIGINT NOT NULL DEFAULT 0;
UPDATE totals SET credited = sums.credited, credits = sums.credits
    FROM (SELECT account, closed_at - closed_at % 3600000 AS hour, asset, COUNT(*) AS credits,
            CAST(SUM(CAST(amount AS NUMERIC)) AS TEXT) AS credited
        FROM transfers WHERE status = 'credited' GROUP BY account, hour, asset) AS sums
    WHERE sums.account = totals.account AND sums.hour = totals.hour AND sums.asset = totals.asset;
DROP TABLE volumes;

-- Each of these indexes now holds every column that its queries compare.
DROP INDEX events_by_subject;
CREATE INDEX events_by_subject ON events (subject, merchant, seq);
ALTER TABLE events ALTER merchant SET (n_distinct = 1);

DROP INDEX deliveries_waiting;
CREATE INDEX deliveries_waiting ON deliveries (subject, status, merchant, endpoint, event_seq)
    WHERE status = 'pending';

DROP INDEX intents_by_deadline;
CREATE INDEX intents_by_deadline ON intents (account, expiry_due) WHERE expiry_due IS NOT NULL;
