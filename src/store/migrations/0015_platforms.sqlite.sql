-- Platforms, imports and batches. A blank line ends a step, and each step is logged.

ALTER TABLE events ADD COLUMN origin TEXT;
CREATE INDEX events_by_origin ON events (origin, seq) WHERE origin IS NOT NULL;

-- With what is sought before the merchant, one index serves a merchant's search and the platform's.
DROP INDEX intents_by_order;
CREATE INDEX intents_by_order ON intents (reference_id, merchant, created_at) WHERE reference_id IS NOT NULL;

DROP INDEX intents_by_customer;
CREATE INDEX intents_by_customer ON intents (customer_id, merchant, created_at) WHERE customer_id IS NOT NULL;

DROP INDEX intents_by_any_case_order;
CREATE INDEX intents_by_any_case_order ON intents (lower(reference_id), merchant, created_at)
    WHERE lower(reference_id) IS NOT NULL;

DROP INDEX intents_by_any_case_customer;
CREATE INDEX intents_by_any_case_customer ON intents (lower(customer_id), merchant, created_at)
    WHERE lower(customer_id) IS NOT NULL;

DROP INDEX intents_by_any_case_email;
CREATE INDEX intents_by_any_case_email ON intents (lower(payer_email), merchant, created_at)
    WHERE lower(payer_email) IS NOT NULL;
DROP INDEX intents_by_any_case_name;
CREATE INDEX intents_by_any_case_name ON intents (lower(payer_name), merchant, created_at)
    WHERE lower(payer_name) IS NOT NULL;
DROP INDEX intents_by_any_case_note;
CREATE INDEX intents_by_any_case_note ON intents (lower(payer_note), merchant, created_at)
    WHERE lower(payer_note) IS NOT NULL;

DROP INDEX transfers_by_amount;
CREATE INDEX transfers_by_amount ON transfers (amount, merchant, closed_at);

DROP INDEX transfers_by_sender;
CREATE INDEX transfers_by_sender ON transfers (substr(sender, 49), merchant, closed_at);

DROP INDEX transfers_by_tx;
CREATE INDEX transfers_by_tx ON transfers (tx_key, merchant);

DROP INDEX transfers_by_inner_tx;
CREATE INDEX transfers_by_inner_tx ON transfers (inner_tx_key, merchant) WHERE inner_tx_key IS NOT NULL;
DROP INDEX transfers_by_memo;
CREATE INDEX transfers_by_memo ON transfers (memo_key, merchant, closed_at) WHERE memo_key IS NOT NULL;

DROP INDEX payouts_by_transfer;
CREATE INDEX payouts_by_transfer ON payouts (transfer, merchant, created_at) WHERE transfer IS NOT NULL;
DROP INDEX payouts_by_intent;
CREATE INDEX payouts_by_intent ON payouts (about, merchant, created_at) WHERE about IS NOT NULL;
DROP INDEX payouts_by_destination;
CREATE INDEX payouts_by_destination ON payouts (destination, merchant, created_at);
DROP INDEX payouts_by_any_case_memo;
CREATE INDEX payouts_by_any_case_memo ON payouts (lower(memo), merchant, created_at);
DROP INDEX payouts_by_any_case_order;
CREATE INDEX payouts_by_any_case_order ON payouts (lower(reference_id), merchant, created_at)
    WHERE lower(reference_id) IS NOT NULL;

DROP INDEX addresses_by_customer;
CREATE INDEX addresses_by_customer ON addresses (customer_id, merchant, created_at, id) WHERE customer_id IS NOT NULL;
DROP INDEX addresses_by_any_case_customer;
CREATE INDEX addresses_by_any_case_customer ON addresses (lower(customer_id), merchant, created_at)
    WHERE lower(customer_id) IS NOT NULL;
DROP INDEX links_by_any_case_order;
CREATE INDEX links_by_any_case_order ON links (lower(reference_id), merchant, created_at)
    WHERE lower(reference_id) IS NOT NULL;
DROP INDEX links_by_any_case_customer;
CREATE INDEX links_by_any_case_customer ON links (lower(customer_id), merchant, created_at)
    WHERE lower(customer_id) IS NOT NULL;
DROP INDEX links_by_any_case_description;
CREATE INDEX links_by_any_case_description ON links (lower(description), merchant, created_at)
    WHERE lower(description) IS NOT NULL;

-- For lists of all merchants' rows. The condition holds for every row, and only those lists state it. So no
-- planner can take one of these for a single merchant's list, and read through the rows of all the others.
CREATE INDEX intents_of_all ON intents (state, created_at) WHERE length(merchant) > 0;

CREATE INDEX transfers_of_all ON transfers (status, closed_at) WHERE length(merchant) > 0;
CREATE INDEX transfers_of_all_by_reason ON transfers (reason, closed_at)
    WHERE reason IS NOT NULL AND length(merchant) > 0;
CREATE INDEX transfers_of_all_by_position ON transfers (position) WHERE length(merchant) > 0;

CREATE INDEX payouts_of_all ON payouts (status, created_at, id) WHERE length(merchant) > 0;
CREATE INDEX addresses_of_all ON addresses (status, created_at, id) WHERE length(merchant) > 0;
CREATE INDEX links_of_all ON links (status, created_at, id) WHERE length(merchant) > 0;
CREATE INDEX bindings_of_all ON bindings (status, created_at, id) WHERE length(merchant) > 0;
CREATE INDEX adjustments_of_all ON adjustments (kind, closed_at, id) WHERE length(merchant) > 0;

-- The admin's idempotency keys join the platform's.
UPDATE idempotency SET merchant = '*' WHERE merchant = '';

ALTER TABLE addresses ADD COLUMN since BIGINT;
DROP INDEX addresses_one_for_a_customer;
CREATE INDEX transfers_unknown ON transfers (merchant, (COALESCE(muxed_id, memo_key)))
    WHERE reason = 'unknown_reference' AND status = 'unmatched';

ALTER TABLE payouts ADD COLUMN customer_id TEXT;
UPDATE payouts SET customer_id = (SELECT customer_id FROM intents WHERE id = payouts.about) WHERE about IS NOT NULL;
UPDATE payouts SET customer_id = addresses.customer_id
    FROM transfers JOIN addresses ON addresses.id = transfers.address
    WHERE transfers.merchant = payouts.merchant AND transfers.id = payouts.transfer
    AND transfers.address IS NOT NULL AND payouts.about IS NULL;
CREATE INDEX payouts_by_any_case_customer ON payouts (lower(customer_id), merchant, created_at)
    WHERE lower(customer_id) IS NOT NULL;
