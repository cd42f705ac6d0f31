-- Bodies as they are sent, one table of totals, and one form for every row. A blank line ends a step, and each step
-- is logged.

-- Control characters stood for an event's id, its subject and its data.
UPDATE events SET data = replace(replace(data, chr(27), id), chr(28), subject)
    WHERE strpos(data, chr(27)) > 0 OR strpos(data, chr(28)) > 0;

UPDATE deliveries SET body = replace(body, chr(26), COALESCE((
        SELECT substr(data, 2) FROM events WHERE merchant = deliveries.merchant AND seq = event_seq), ''))
    WHERE strpos(body, chr(26)) > 0;
