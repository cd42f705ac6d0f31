-- A queue in which payments go first, smaller indexes, and what pruning goes by. A blank line ends a step, and each
-- step is logged.

ALTER TABLE deliveries ADD COLUMN can_wait BIGINT NOT NULL DEFAULT 0;
UPDATE deliveries SET can_wait = 1 WHERE status <> 'delivered' AND subject LIKE 'transfer %';
DROP INDEX deliveries_due;
CREATE INDEX deliveries_due ON deliveries (lane, can_wait, due_at, id) WHERE due_at IS NOT NULL;
