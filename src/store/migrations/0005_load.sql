-- A queue in which payments go first, smaller indexes, and what pruning goes by. A blank line ends a step, and each
-- step is logged.

ALTER TABLE deliveries ADD COLUMN can_wait BIGINT NOT NULL DEFAULT 0;
UPDATE deliveries SET can_wait = 1 WHERE status <> 'delivered' AND subject LIKE 'transfer %';
DROP INDEX deliveries_due;
CREATE INDEX deliveries_due ON deliveries (lane, can_wait, due_at, id) WHERE due_at IS NOT NULL;

-- Events are numbered as they come, so this index grows at its end, where one by subject is written all over.
DROP INDEX deliveries_by_subject;
CREATE INDEX deliveries_by_event ON deliveries (merchant, event_seq);

DROP INDEX deliveries_by_status;
CREATE INDEX deliveries_by_status ON deliveries (merchant, status, created_at);

DROP INDEX transfers_by_status;
CREATE INDEX transfers_by_status ON transfers (merchant, status, closed_at);

-- The end of an address, which holds its checksum, tells it from others in a fraction of the space.
DROP INDEX intents_by_reference;
CREATE UNIQUE INDEX intents_by_reference ON intents (reference, substr(account, 41));

DROP INDEX intents_by_deadline;
CREATE INDEX intents_by_deadline ON intents (substr(account, 45), expiry_due) WHERE expiry_due IS NOT NULL;

DROP INDEX transfers_by_sender;
CREATE INDEX transfers_by_sender ON transfers (merchant, substr(sender, 49), closed_at);

-- Housekeeping fills in when it first saw a subject's events at rest.
ALTER TABLE emissions ADD COLUMN quiet_since BIGINT;
CREATE INDEX emissions_by_age ON emissions (quiet_since);
CREATE INDEX actions_by_age ON actions (created_at);
