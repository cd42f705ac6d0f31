-- A second provider's word. A blank line ends a step, and each step is logged.

ALTER TABLE transfers ADD COLUMN confirmations BIGINT NOT NULL DEFAULT 1;
ALTER TABLE transfers ADD COLUMN disputed BIGINT NOT NULL DEFAULT 0;
CREATE INDEX transfers_disputed ON transfers (merchant, intent, disputed) WHERE disputed = 1;

ALTER TABLE checkpoints ADD COLUMN reviewed BIGINT;
ALTER TABLE checkpoints ADD COLUMN furthest_at BIGINT;
UPDATE checkpoints SET furthest_at = through_at;

-- `subject` is an account or a contract. `words` and `taken` are JSON.
CREATE TABLE doubts (
    subject TEXT COLLATE "C" NOT NULL,
    position BIGINT NOT NULL,
    epoch BIGINT NOT NULL,
    id TEXT COLLATE "C" NOT NULL,
    merchant TEXT COLLATE "C" NOT NULL,
    status TEXT COLLATE "C" NOT NULL CHECK (status IN ('unconfirmed', 'disputed', 'decided')),
    words TEXT COLLATE "C" NOT NULL,
    taken TEXT COLLATE "C",
    closed_at BIGINT NOT NULL,
    weight BIGINT NOT NULL,
    PRIMARY KEY (subject, position, epoch),
    CHECK (status <> 'unconfirmed' OR taken IS NOT NULL)
);
CREATE INDEX doubts_by_status ON doubts (status, merchant, closed_at, id);
CREATE INDEX doubts_disputed ON doubts (id) WHERE status = 'disputed';
CREATE INDEX doubts_by_weight ON doubts (subject, weight) WHERE weight > 0;

-- An intent with one of these references does not expire. `dispute` is empty for those that found no room, and
-- `position` is then the last of theirs.
CREATE TABLE disputed_references (
    account TEXT COLLATE "C" NOT NULL,
    reference TEXT COLLATE "C" NOT NULL,
    dispute TEXT COLLATE "C" NOT NULL,
    position BIGINT NOT NULL,
    PRIMARY KEY (account, reference, dispute)
);
CREATE INDEX disputed_references_by_dispute ON disputed_references (dispute);
