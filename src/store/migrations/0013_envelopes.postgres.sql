-- Transactions that may yet get into a ledger.

-- `subject` is an intent or a payout.
CREATE TABLE envelopes (
    subject TEXT COLLATE "C" NOT NULL,
    tx_hash TEXT COLLATE "C" NOT NULL,
    valid_until BIGINT NOT NULL,
    PRIMARY KEY (subject, tx_hash)
);
CREATE INDEX envelopes_by_age ON envelopes (valid_until);
