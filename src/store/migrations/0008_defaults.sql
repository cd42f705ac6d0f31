-- What an invoice has been paid, and the idempotency keys that an erasure must reach.

-- Anyone can make unpaid intents through a link, so those with money have an index of their own.
CREATE INDEX intents_with_money ON intents (link) WHERE link IS NOT NULL AND paid <> '0.00';

CREATE INDEX idempotency_by_object ON idempotency (object);
