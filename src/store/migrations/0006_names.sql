-- Tables and columns take the words that the code and the manual use.

ALTER TABLE readers RENAME TO checkpoints;
ALTER TABLE accounts RENAME COLUMN reader TO checkpoint;
DROP INDEX accounts_by_reader;
CREATE INDEX accounts_by_checkpoint ON accounts (checkpoint);

ALTER TABLE deliveries RENAME COLUMN lane TO destination;

ALTER TABLE emissions RENAME TO contract_events;
DROP INDEX emissions_by_subject;
CREATE INDEX contract_events_by_subject ON contract_events (subject);
DROP INDEX emissions_by_age;
CREATE INDEX contract_events_by_age ON contract_events (quiet_since);
