-- A dump of the database that `lumenhook serve` at commit 2231ea3 wrote, on a simulated network.
-- That commit's `copy-to-postgres` brought it here.
-- The receiver's URL has been replaced, and control characters are spelled out.
CREATE TABLE public.accounts (
    id text NOT NULL COLLATE pg_catalog."C",
    merchant text NOT NULL COLLATE pg_catalog."C",
    since bigint NOT NULL,
    epoch bigint NOT NULL,
    retired_at bigint,
    reader text COLLATE pg_catalog."C"
);
CREATE TABLE public.actions (
    merchant text NOT NULL COLLATE pg_catalog."C",
    created_at bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    key_id text NOT NULL COLLATE pg_catalog."C",
    action text NOT NULL COLLATE pg_catalog."C",
    subject text NOT NULL COLLATE pg_catalog."C",
    key_name text COLLATE pg_catalog."C",
    note text COLLATE pg_catalog."C"
);
CREATE TABLE public.addresses (
    id text NOT NULL COLLATE pg_catalog."C",
    merchant text NOT NULL COLLATE pg_catalog."C",
    account text NOT NULL COLLATE pg_catalog."C",
    memo text NOT NULL COLLATE pg_catalog."C",
    reference text NOT NULL COLLATE pg_catalog."C",
    status text NOT NULL COLLATE pg_catalog."C",
    sequence bigint NOT NULL,
    customer_id text COLLATE pg_catalog."C",
    assets text COLLATE pg_catalog."C",
    description text COLLATE pg_catalog."C",
    metadata text COLLATE pg_catalog."C",
    request_id text COLLATE pg_catalog."C",
    created_at bigint NOT NULL,
    updated_at bigint NOT NULL,
    CONSTRAINT addresses_status_check CHECK (((status = 'active'::text) OR (status = 'closed'::text)))
);
ALTER TABLE ONLY public.addresses ALTER COLUMN merchant SET (n_distinct=1);
CREATE TABLE public.adjustments (
    id text NOT NULL COLLATE pg_catalog."C",
    merchant text NOT NULL COLLATE pg_catalog."C",
    account text NOT NULL COLLATE pg_catalog."C",
    epoch bigint NOT NULL,
    kind text NOT NULL COLLATE pg_catalog."C",
    asset text NOT NULL COLLATE pg_catalog."C",
    amount text NOT NULL COLLATE pg_catalog."C",
    tx_hash text COLLATE pg_catalog."C",
    ledger bigint NOT NULL,
    closed_at bigint NOT NULL
);
ALTER TABLE ONLY public.adjustments ALTER COLUMN merchant SET (n_distinct=1);
CREATE TABLE public.api_keys (
    hash text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    merchant text NOT NULL COLLATE pg_catalog."C",
    from_settings bigint NOT NULL,
    created_at bigint NOT NULL,
    revoked_at bigint,
    name text COLLATE pg_catalog."C",
    role text DEFAULT 'full'::text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.balances (
    account text NOT NULL COLLATE pg_catalog."C",
    asset text NOT NULL COLLATE pg_catalog."C",
    merchant text NOT NULL COLLATE pg_catalog."C",
    amount text NOT NULL COLLATE pg_catalog."C",
    epoch bigint NOT NULL,
    ledger bigint NOT NULL,
    at bigint NOT NULL,
    first_epoch bigint NOT NULL,
    first_ledger bigint NOT NULL,
    first_at bigint NOT NULL
);
CREATE TABLE public.bindings (
    merchant text NOT NULL COLLATE pg_catalog."C",
    customer_id text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    status text NOT NULL COLLATE pg_catalog."C",
    account text COLLATE pg_catalog."C",
    candidate text COLLATE pg_catalog."C",
    cause text NOT NULL COLLATE pg_catalog."C",
    created_at bigint NOT NULL,
    updated_at bigint NOT NULL,
    CONSTRAINT bindings_check CHECK (((status = 'pending_review'::text) = (candidate IS NOT NULL)))
);
ALTER TABLE ONLY public.bindings ALTER COLUMN merchant SET (n_distinct=1);
CREATE TABLE public.brands (
    merchant text NOT NULL COLLATE pg_catalog."C",
    name text COLLATE pg_catalog."C",
    support_url text COLLATE pg_catalog."C",
    color text COLLATE pg_catalog."C",
    logo text COLLATE pg_catalog."C"
);
CREATE TABLE public.deliveries (
    id text NOT NULL COLLATE pg_catalog."C",
    merchant text NOT NULL COLLATE pg_catalog."C",
    endpoint text NOT NULL COLLATE pg_catalog."C",
    lane text NOT NULL COLLATE pg_catalog."C",
    subject text NOT NULL COLLATE pg_catalog."C",
    event_seq bigint NOT NULL,
    event_id text NOT NULL COLLATE pg_catalog."C",
    event text NOT NULL COLLATE pg_catalog."C",
    is_state bigint NOT NULL,
    idempotency_key text NOT NULL COLLATE pg_catalog."C",
    request_id text COLLATE pg_catalog."C",
    profile text NOT NULL COLLATE pg_catalog."C",
    url text NOT NULL COLLATE pg_catalog."C",
    status text NOT NULL COLLATE pg_catalog."C",
    due_at bigint,
    retry_at bigint NOT NULL,
    leased_until bigint NOT NULL,
    tries bigint NOT NULL,
    attempts bigint NOT NULL,
    verdict text COLLATE pg_catalog."C",
    created_at bigint NOT NULL,
    history text NOT NULL COLLATE pg_catalog."C",
    body text NOT NULL COLLATE pg_catalog."C",
    can_wait bigint DEFAULT 0 NOT NULL,
    CONSTRAINT deliveries_check CHECK (((status = 'pending'::text) OR (((status = 'delivered'::text) OR (status = 'failed'::text) OR (status = 'dismissed'::text)) AND (due_at IS NULL))))
);
ALTER TABLE ONLY public.deliveries ALTER COLUMN merchant SET (n_distinct=1);
CREATE TABLE public.discrepancies (
    merchant text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    account text NOT NULL COLLATE pg_catalog."C",
    asset text NOT NULL COLLATE pg_catalog."C",
    epoch bigint NOT NULL,
    after_ledger bigint NOT NULL,
    ledger bigint NOT NULL,
    closed_at bigint NOT NULL,
    amount text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.emissions (
    contract text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    subject text NOT NULL COLLATE pg_catalog."C",
    approvals bigint NOT NULL,
    raw text COLLATE pg_catalog."C",
    quiet_since bigint
);
CREATE TABLE public.endpoints (
    merchant text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    url text COLLATE pg_catalog."C",
    profile text NOT NULL COLLATE pg_catalog."C",
    algorithm text NOT NULL COLLATE pg_catalog."C",
    filter text NOT NULL COLLATE pg_catalog."C",
    secret text NOT NULL COLLATE pg_catalog."C",
    old_secret text COLLATE pg_catalog."C",
    overlap_until bigint NOT NULL,
    secret_seen bigint NOT NULL,
    paused bigint NOT NULL,
    is_gone bigint NOT NULL,
    created_at bigint NOT NULL,
    updated_at bigint NOT NULL,
    headers text DEFAULT '{}'::text NOT NULL COLLATE pg_catalog."C",
    earlier_secrets text DEFAULT '[]'::text NOT NULL COLLATE pg_catalog."C",
    CONSTRAINT endpoints_check CHECK (((url IS NOT NULL) OR (id = 'default'::text)))
);
CREATE TABLE public.events (
    merchant text NOT NULL COLLATE pg_catalog."C",
    seq bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    subject text NOT NULL COLLATE pg_catalog."C",
    data text NOT NULL COLLATE pg_catalog."C",
    created_at bigint NOT NULL
);
CREATE TABLE public.idempotency (
    merchant text NOT NULL COLLATE pg_catalog."C",
    route text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    fingerprint text NOT NULL COLLATE pg_catalog."C",
    object text NOT NULL COLLATE pg_catalog."C",
    created_at bigint NOT NULL
);
CREATE TABLE public.intents (
    id text NOT NULL COLLATE pg_catalog."C",
    merchant text NOT NULL COLLATE pg_catalog."C",
    account text NOT NULL COLLATE pg_catalog."C",
    asset text NOT NULL COLLATE pg_catalog."C",
    amount text NOT NULL COLLATE pg_catalog."C",
    tolerance text NOT NULL COLLATE pg_catalog."C",
    memo text NOT NULL COLLATE pg_catalog."C",
    reference text NOT NULL COLLATE pg_catalog."C",
    state text NOT NULL COLLATE pg_catalog."C",
    paid text NOT NULL COLLATE pg_catalog."C",
    refunded text NOT NULL COLLATE pg_catalog."C",
    sequence bigint NOT NULL,
    held bigint NOT NULL,
    tx_hash text COLLATE pg_catalog."C",
    payer text COLLATE pg_catalog."C",
    reference_id text COLLATE pg_catalog."C",
    customer_id text COLLATE pg_catalog."C",
    description text COLLATE pg_catalog."C",
    return_url text COLLATE pg_catalog."C",
    metadata text COLLATE pg_catalog."C",
    webhook_url text COLLATE pg_catalog."C",
    request_id text COLLATE pg_catalog."C",
    created_at bigint NOT NULL,
    updated_at bigint NOT NULL,
    expires_at bigint NOT NULL,
    expiry_due bigint,
    price text COLLATE pg_catalog."C",
    options text COLLATE pg_catalog."C",
    link text COLLATE pg_catalog."C",
    CONSTRAINT intents_check CHECK (((state = 'pending'::text) = (sequence = 0))),
    CONSTRAINT intents_check1 CHECK (((paid <> '0.00'::text) OR (state = 'pending'::text) OR (state = 'expired'::text) OR (state = 'cancelled'::text))),
    CONSTRAINT intents_check2 CHECK (((expiry_due IS NOT NULL) = (((state = 'pending'::text) OR (state = 'underpaid'::text)) AND (held = 0)))),
    CONSTRAINT intents_held_check CHECK ((held >= 0)),
    CONSTRAINT intents_state_check CHECK (((state = 'pending'::text) OR (state = 'completed'::text) OR (state = 'underpaid'::text) OR (state = 'overpaid'::text) OR (state = 'expired'::text) OR (state = 'cancelled'::text)))
);
ALTER TABLE ONLY public.intents ALTER COLUMN merchant SET (n_distinct=1);
CREATE TABLE public.leases (
    name text NOT NULL COLLATE pg_catalog."C",
    holder text NOT NULL COLLATE pg_catalog."C",
    expires_at bigint NOT NULL
);
CREATE TABLE public.links (
    id text NOT NULL COLLATE pg_catalog."C",
    merchant text NOT NULL COLLATE pg_catalog."C",
    status text NOT NULL COLLATE pg_catalog."C",
    single_use bigint NOT NULL,
    terms text NOT NULL COLLATE pg_catalog."C",
    expires_at bigint,
    request_id text COLLATE pg_catalog."C",
    created_at bigint NOT NULL,
    updated_at bigint NOT NULL,
    CONSTRAINT links_status_check CHECK (((status = 'active'::text) OR (status = 'closed'::text)))
);
ALTER TABLE ONLY public.links ALTER COLUMN merchant SET (n_distinct=1);
CREATE TABLE public.logos (
    merchant text NOT NULL COLLATE pg_catalog."C",
    image text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.merchants (
    id text NOT NULL COLLATE pg_catalog."C",
    account text NOT NULL COLLATE pg_catalog."C",
    bind_customers bigint NOT NULL,
    from_settings bigint NOT NULL,
    event_count bigint NOT NULL,
    created_at bigint NOT NULL,
    disabled bigint DEFAULT 0 NOT NULL
);
CREATE TABLE public.meta (
    name text NOT NULL,
    value text NOT NULL
);
CREATE TABLE public.payouts (
    id text NOT NULL COLLATE pg_catalog."C",
    merchant text NOT NULL COLLATE pg_catalog."C",
    account text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    status text NOT NULL COLLATE pg_catalog."C",
    destination text NOT NULL COLLATE pg_catalog."C",
    asset text NOT NULL COLLATE pg_catalog."C",
    amount text NOT NULL COLLATE pg_catalog."C",
    memo text NOT NULL COLLATE pg_catalog."C",
    reference_id text COLLATE pg_catalog."C",
    intent text COLLATE pg_catalog."C",
    transfer text COLLATE pg_catalog."C",
    sent_by text COLLATE pg_catalog."C",
    tx_hash text COLLATE pg_catalog."C",
    request_id text COLLATE pg_catalog."C",
    not_before bigint NOT NULL,
    created_at bigint NOT NULL,
    updated_at bigint NOT NULL,
    match_key text COLLATE pg_catalog."C",
    sent text DEFAULT '0.00'::text NOT NULL COLLATE pg_catalog."C",
    about text COLLATE pg_catalog."C",
    has_generated_memo bigint DEFAULT 0 NOT NULL,
    generated_memo text COLLATE pg_catalog."C",
    CONSTRAINT payouts_check CHECK (((status = 'completed'::text) = (sent_by IS NOT NULL))),
    CONSTRAINT payouts_check1 CHECK (((kind = 'refund'::text) = ((intent IS NOT NULL) OR (transfer IS NOT NULL))))
);
ALTER TABLE ONLY public.payouts ALTER COLUMN merchant SET (n_distinct=1);
CREATE TABLE public.readers (
    scope text NOT NULL COLLATE pg_catalog."C",
    cursor bigint NOT NULL,
    start_at bigint,
    through_ledger bigint,
    through_at bigint,
    fault text COLLATE pg_catalog."C",
    epoch bigint NOT NULL,
    version bigint NOT NULL
);
CREATE TABLE public.totals (
    account text NOT NULL COLLATE pg_catalog."C",
    hour bigint NOT NULL,
    asset text NOT NULL COLLATE pg_catalog."C",
    received text NOT NULL COLLATE pg_catalog."C",
    sent text NOT NULL COLLATE pg_catalog."C",
    fees text NOT NULL COLLATE pg_catalog."C",
    other text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.transfers (
    merchant text NOT NULL COLLATE pg_catalog."C",
    "position" bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    epoch bigint NOT NULL,
    status text NOT NULL COLLATE pg_catalog."C",
    reason text COLLATE pg_catalog."C",
    intent text COLLATE pg_catalog."C",
    refunded text NOT NULL COLLATE pg_catalog."C",
    held bigint NOT NULL,
    ordinal bigint NOT NULL,
    account text NOT NULL COLLATE pg_catalog."C",
    direction text NOT NULL COLLATE pg_catalog."C",
    method text NOT NULL COLLATE pg_catalog."C",
    sender text COLLATE pg_catalog."C",
    sender_muxed_id text COLLATE pg_catalog."C",
    recipient text NOT NULL COLLATE pg_catalog."C",
    muxed_id text COLLATE pg_catalog."C",
    asset text NOT NULL COLLATE pg_catalog."C",
    amount text NOT NULL COLLATE pg_catalog."C",
    memo text COLLATE pg_catalog."C",
    tx_hash text COLLATE pg_catalog."C",
    inner_tx_hash text COLLATE pg_catalog."C",
    tx_key bigint,
    inner_tx_key bigint,
    closed_at bigint NOT NULL,
    raw text COLLATE pg_catalog."C",
    address text COLLATE pg_catalog."C",
    payout text COLLATE pg_catalog."C",
    memo_key text COLLATE pg_catalog."C",
    CONSTRAINT transfers_check1 CHECK (((held = 0) OR (status = 'unmatched'::text))),
    CONSTRAINT transfers_one_owner CHECK (((intent IS NULL) OR (address IS NULL))),
    CONSTRAINT transfers_status CHECK ((((status = 'credited'::text) AND ((intent IS NOT NULL) OR (address IS NOT NULL)) AND (reason IS NULL) AND (direction = 'in'::text)) OR (((status = 'unmatched'::text) OR (status = 'dismissed'::text) OR (status = 'refunded'::text)) AND (reason IS NOT NULL) AND (direction = 'in'::text)) OR ((status = 'sent'::text) AND (direction = 'out'::text))))
);
ALTER TABLE ONLY public.transfers ALTER COLUMN merchant SET (n_distinct=1);
CREATE TABLE public.volumes (
    merchant text NOT NULL COLLATE pg_catalog."C",
    day bigint NOT NULL,
    asset text NOT NULL COLLATE pg_catalog."C",
    amount text NOT NULL COLLATE pg_catalog."C",
    transfers bigint NOT NULL
);
INSERT INTO public.accounts VALUES ('GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'shop', 1798576393465, 0, NULL, 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH');
INSERT INTO public.actions VALUES ('shop', 1798576455825, '01a2c382-c091-7002-8317-1da71c1cbc3e', '01a2c382-b759-7001-b3c0-a75621646f75', 'endpoint.create', '01a2c382-c091-7001-b8f4-00b51b979d35', NULL, NULL);
INSERT INTO public.actions VALUES ('shop', 1798576455827, '01a2c382-c093-7002-9e02-a88f1515b8e5', '01a2c382-b759-7001-b3c0-a75621646f75', 'endpoint.create', '01a2c382-c093-7001-9bc8-307c27e12b32', NULL, NULL);
INSERT INTO public.actions VALUES ('shop', 1798576455829, '01a2c382-c095-7002-9dce-90032b6fcdb8', '01a2c382-b759-7001-b3c0-a75621646f75', 'endpoint.create', '01a2c382-c095-7001-86a2-37bb45c12219', NULL, NULL);
INSERT INTO public.actions VALUES ('shop', 1798576455830, '01a2c382-c096-7002-b38a-00e7c85ae5ff', '01a2c382-b759-7001-b3c0-a75621646f75', 'endpoint.create', '01a2c382-c096-7001-8c7a-3863264a76b7', NULL, NULL);
INSERT INTO public.actions VALUES ('shop', 1798576455838, '01a2c382-c09e-7001-abaa-21eeb22fa40c', '01a2c382-b759-7001-b3c0-a75621646f75', 'payment.cancel', '01a2c382-c09d-7001-88ea-9a5b326a51a8', NULL, NULL);
INSERT INTO public.actions VALUES ('shop', 1798576457899, '01a2c382-c8ab-7001-87f2-daf7c582b25b', '01a2c382-b759-7001-b3c0-a75621646f75', 'delivery.redeliver', '01a2c382-c4a9-7001-8d0e-63785cdfe458', NULL, NULL);
INSERT INTO public.actions VALUES ('shop', 1798576457902, '01a2c382-c8ae-7001-b757-727b86ac8367', '01a2c382-b759-7001-b3c0-a75621646f75', 'transfer.dismiss', '21474862249840641', NULL, 'Nobody has asked');
INSERT INTO public.actions VALUES ('shop', 1798576457903, '01a2c382-c8af-7003-b9ef-5a2e894b8fe3', '01a2c382-b759-7001-b3c0-a75621646f75', 'refund.create', '01a2c382-c8af-7001-8262-36e539f00eb4', NULL, NULL);
INSERT INTO public.actions VALUES ('shop', 1798576458930, '01a2c382-ccb2-7001-b5e9-346d4ea954e5', '01a2c382-b759-7001-b3c0-a75621646f75', 'customer.redact', 'redacted', NULL, NULL);
INSERT INTO public.actions VALUES ('shop', 1798576459937, '01a2c382-d0a1-7001-9371-c0537d2cf68f', '01a2c382-b759-7001-b3c0-a75621646f75', 'endpoint.delete', '01a2c382-c093-7001-9bc8-307c27e12b32', NULL, NULL);
INSERT INTO public.addresses VALUES ('01a2c382-c0a0-7001-b95c-6448115ec033', 'shop', 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'id:644095703018', 'id:644095703018', 'active', 1, NULL, NULL, NULL, NULL, NULL, 1798576455840, 1798576455850);
INSERT INTO public.addresses VALUES ('01a2c382-c0a1-7001-a7f5-07ea4fd3a1d0', 'shop', 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'id:742935486806', 'id:742935486806', 'active', 1, 'bo', NULL, NULL, NULL, NULL, 1798576455841, 1798576455850);
INSERT INTO public.adjustments VALUES ('aae47593-077a-8c49-81be-fa1841716a62', 'shop', 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 0, 'fee', 'XLM', '-0.00001', 'd3acac01bc82523d4e2d18d04978b1f4b37b146ae4ed6ae16d0a6913373e2250', 5000012, 1798576457000);
INSERT INTO public.api_keys VALUES ('37f58688d85be70658da5698fb7f282682b0b73897f132317bc7fff9a68fb7c3', '01a2c382-b759-7001-b3c0-a75621646f75', 'shop', 1, 1798576453465, NULL, NULL, 'full');
INSERT INTO public.balances VALUES ('GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'USDC:GBBD47IF6LWK7P7MDEVSCWR7DPUWV3NY3DTQEVFL4NAT4AQH3ZLLFLA5', 'shop', '1000015.75', 0, 5000016, 1798576457000, 0, 5000000, 1798576453000);
INSERT INTO public.balances VALUES ('GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'XLM', 'shop', '1000027.74999', 0, 5000016, 1798576457000, 0, 5000000, 1798576453000);
INSERT INTO public.bindings VALUES ('shop', 'ada', 'abe793ba-e411-8146-baa4-6b0705655fca', 'active', 'GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V', NULL, '21474862249807873', 1798576455848, 1798576455848);
INSERT INTO public.brands VALUES ('shop', NULL, NULL, NULL, NULL);
INSERT INTO public.deliveries VALUES ('01a2c382-b77d-7001-80c9-a38e5b246978', 'shop', 'default', 'shop default 0 ', '01a2c382-b77b-7001-8f28-6549af56bc56', 1, 'de631435-b294-8738-acee-63bad9202ed0', 'payment.completed', 1, '', NULL, 'stellargate', 'https://shop.example/hook', 'delivered', NULL, 1798576453501, 0, 0, 1, NULL, 1798576453501, '[[1798576453503,200,0,null,null]]', '{"event":"payment.completed",' || chr(26) || '', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-c09e-7002-8b96-89c8e3ae0f93', 'shop', 'default', 'shop default 0 ', '01a2c382-c09d-7001-88ea-9a5b326a51a8', 2, '563ac22f-a19d-833e-ab46-9487ee572ad3', 'payment.cancelled', 1, '', NULL, 'stellargate', 'https://shop.example/hook', 'delivered', NULL, 1798576455838, 0, 0, 1, NULL, 1798576455838, '[[1798576455839,200,0,null,null]]', '{"event":"payment.cancelled",' || chr(26) || '', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-c0a8-7001-a057-e9e9c9a708d3', 'shop', 'default', 'shop default 0 ', '01a2c382-c099-7001-9f47-122b48b60ce7', 3, '4a85b47e-75bf-89f6-a333-1e5340d208fe', 'payment.completed', 1, '', NULL, 'stellargate', 'https://shop.example/hook', 'delivered', NULL, 1798576455848, 0, 0, 1, NULL, 1798576455848, '[[1798576455852,200,2,null,null]]', '{"event":"payment.completed",' || chr(26) || '', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-c0a8-7002-97dc-96c827923f40', 'shop', '01a2c382-c091-7001-b8f4-00b51b979d35', 'shop 01a2c382-c091-7001-b8f4-00b51b979d35 0 ', '01a2c382-c099-7001-9f47-122b48b60ce7', 3, '4a85b47e-75bf-89f6-a333-1e5340d208fe', 'payment.completed', 1, '', NULL, 'standard', 'https://shop.example/standard', 'delivered', NULL, 1798576455848, 0, 0, 1, NULL, 1798576455848, '[[1798576455853,200,2,null,null]]', '{"type":"payment.completed","timestamp":"2026-12-29T20:34:15.848Z","data":{' || chr(26) || '}', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-c0a8-7003-9c26-5d1dc7de0375', 'shop', '01a2c382-c093-7001-9bc8-307c27e12b32', 'shop 01a2c382-c093-7001-9bc8-307c27e12b32 0 ', '01a2c382-c099-7001-9f47-122b48b60ce7', 3, '4a85b47e-75bf-89f6-a333-1e5340d208fe', 'payment.completed', 1, '', NULL, 'coinland', 'https://shop.example/coinland', 'delivered', NULL, 1798576455848, 0, 0, 1, NULL, 1798576455848, '[[1798576455853,200,2,null,null]]', '{"event_id":"4a85b47e-75bf-89f6-a333-1e5340d208fe","type":"payment.completed","payment_id":"01a2c382-c099-7001-9f47-122b48b60ce7","reference_id":"order-1","session_id":"01a2c382-c099-7001-9f47-122b48b60ce7","status":"completed"}', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-c0a8-7004-b5e1-740246d989ff', 'shop', '01a2c382-c095-7001-86a2-37bb45c12219', 'shop 01a2c382-c095-7001-86a2-37bb45c12219 0 ', '01a2c382-c099-7001-9f47-122b48b60ce7', 3, '4a85b47e-75bf-89f6-a333-1e5340d208fe', 'invoice_paid', 1, 'invoice_paid:795230364284', NULL, 'comebackhere', 'https://shop.example/comebackhere', 'delivered', NULL, 1798576455848, 0, 0, 1, NULL, 1798576455848, '[[1798576455853,200,1,null,null]]', '{"event_type":"invoice_paid","idempotency_key":"invoice_paid:795230364284","timestamp":"2026-12-29T20:34:15.848Z","invoice_id":"795230364284","settlement_id":null,"data":{"invoice_id":"795230364284","payer_address":"GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V","amount_usdc":"125000000","tx_hash":"ed8ef57b8ed21d73caf531a90f17a6669964d699df4f36e08af0f91b25b2d047"}}', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-c0a8-7005-8170-c152d5ce885a', 'shop', '01a2c382-c096-7001-8c7a-3863264a76b7', 'shop 01a2c382-c096-7001-8c7a-3863264a76b7 0 ', '01a2c382-c099-7001-9f47-122b48b60ce7', 3, '4a85b47e-75bf-89f6-a333-1e5340d208fe', 'payment.completed', 1, '', NULL, 'envelope', 'https://shop.example/envelope', 'delivered', NULL, 1798576455848, 0, 0, 1, NULL, 1798576455848, '[[1798576455853,200,3,null,null]]', '{"eventId":"4a85b47e-75bf-89f6-a333-1e5340d208fe","data":{"id":"4a85b47e-75bf-89f6-a333-1e5340d208fe","type":"payment.completed","timestamp":"2026-12-29T20:34:15.848Z","data":{' || chr(26) || ',"metadata":{"requestId":null}}}', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-c0a8-7006-935b-a1d914911843', 'shop', 'default', 'shop default 0 ', 'abe793ba-e411-8146-baa4-6b0705655fca', 4, '81d49ec0-efae-87f7-a801-fd2a820fc60f', 'binding.completed', 1, '', NULL, 'stellargate', 'https://shop.example/hook', 'delivered', NULL, 1798576455848, 0, 0, 1, NULL, 1798576455848, '[[1798576455852,200,2,null,null]]', '{"event":"binding.completed",' || chr(26) || '', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-c0a8-7007-85cb-f3bdef11eb4b', 'shop', '01a2c382-c091-7001-b8f4-00b51b979d35', 'shop 01a2c382-c091-7001-b8f4-00b51b979d35 0 ', 'abe793ba-e411-8146-baa4-6b0705655fca', 4, '81d49ec0-efae-87f7-a801-fd2a820fc60f', 'binding.completed', 1, '', NULL, 'standard', 'https://shop.example/standard', 'delivered', NULL, 1798576455848, 0, 0, 1, NULL, 1798576455848, '[[1798576455851,200,4,null,null]]', '{"type":"binding.completed","timestamp":"2026-12-29T20:34:15.848Z","data":{' || chr(26) || '}', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-c0a8-7008-9f09-673d3742aa10', 'shop', '01a2c382-c093-7001-9bc8-307c27e12b32', 'shop 01a2c382-c093-7001-9bc8-307c27e12b32 0 ', 'abe793ba-e411-8146-baa4-6b0705655fca', 4, '81d49ec0-efae-87f7-a801-fd2a820fc60f', 'binding.completed', 1, '', NULL, 'coinland', 'https://shop.example/coinland', 'delivered', NULL, 1798576455848, 0, 0, 1, NULL, 1798576455848, '[[1798576455853,200,1,null,null]]', '{"event_id":"81d49ec0-efae-87f7-a801-fd2a820fc60f","type":"binding.completed","binding_id":"abe793ba-e411-8146-baa4-6b0705655fca","customer_id":"ada","status":"active"}', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-c0a8-7009-97e8-9bda94cd1341', 'shop', '01a2c382-c095-7001-86a2-37bb45c12219', 'shop 01a2c382-c095-7001-86a2-37bb45c12219 0 ', 'abe793ba-e411-8146-baa4-6b0705655fca', 4, '81d49ec0-efae-87f7-a801-fd2a820fc60f', 'binding.completed', 1, 'binding.completed:81d49ec0-efae-87f7-a801-fd2a820fc60f', NULL, 'comebackhere', 'https://shop.example/comebackhere', 'delivered', NULL, 1798576455848, 0, 0, 1, NULL, 1798576455848, '[[1798576455852,200,2,null,null]]', '{"event_type":"binding.completed","idempotency_key":"binding.completed:81d49ec0-efae-87f7-a801-fd2a820fc60f","timestamp":"2026-12-29T20:34:15.848Z","invoice_id":null,"settlement_id":null,"data":{' || chr(26) || '}', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-c0a8-700a-bc03-316a068007b4', 'shop', '01a2c382-c096-7001-8c7a-3863264a76b7', 'shop 01a2c382-c096-7001-8c7a-3863264a76b7 0 ', 'abe793ba-e411-8146-baa4-6b0705655fca', 4, '81d49ec0-efae-87f7-a801-fd2a820fc60f', 'binding.completed', 1, '', NULL, 'envelope', 'https://shop.example/envelope', 'delivered', NULL, 1798576455848, 0, 0, 1, NULL, 1798576455848, '[[1798576455852,200,2,null,null]]', '{"eventId":"81d49ec0-efae-87f7-a801-fd2a820fc60f","data":{"id":"81d49ec0-efae-87f7-a801-fd2a820fc60f","type":"binding.completed","timestamp":"2026-12-29T20:34:15.848Z","data":{' || chr(26) || ',"metadata":{"requestId":null}}}', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-c0a8-700b-bf3b-47433ae75370', 'shop', 'default', 'shop default 0 ', '01a2c382-c09a-7001-8782-08b47326adac', 5, '12c4e473-0212-8275-8702-36cf3781cdbb', 'payment.overpaid', 1, '', NULL, 'stellargate', 'https://shop.example/hook', 'delivered', NULL, 1798576455848, 0, 0, 1, NULL, 1798576455848, '[[1798576455853,200,2,null,null]]', '{"event":"payment.overpaid",' || chr(26) || '', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-c0a8-700c-8dbe-0f78a80dded5', 'shop', '01a2c382-c093-7001-9bc8-307c27e12b32', 'shop 01a2c382-c093-7001-9bc8-307c27e12b32 0 ', '01a2c382-c09a-7001-8782-08b47326adac', 5, '12c4e473-0212-8275-8702-36cf3781cdbb', 'payment.completed', 1, '', NULL, 'coinland', 'https://shop.example/coinland', 'delivered', NULL, 1798576455848, 0, 0, 1, NULL, 1798576455848, '[[1798576455851,200,3,null,null]]', '{"event_id":"12c4e473-0212-8275-8702-36cf3781cdbb","type":"payment.completed","payment_id":"01a2c382-c09a-7001-8782-08b47326adac","reference_id":"order-2","session_id":"01a2c382-c09a-7001-8782-08b47326adac","status":"completed"}', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-c0a8-700d-9d68-8d4e19b7d131', 'shop', 'default', 'shop default 0 ', '01a2c382-c09b-7001-b9f2-bd5e385c0558', 6, 'cab113e1-6a3a-8ed8-8b2b-d0db1a3526ab', 'payment.underpaid', 1, '', NULL, 'stellargate', 'https://shop.example/hook', 'delivered', NULL, 1798576455848, 0, 0, 1, NULL, 1798576455848, '[[1798576455850,200,3,null,null]]', '{"event":"payment.underpaid",' || chr(26) || '', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-c0aa-7001-9594-768bc420694d', 'shop', 'default', 'shop default 0 ', '01a2c382-c09c-7001-beaa-6202923002cc', 7, 'a50bf214-c371-8d08-81a0-63e0245887b9', 'payment.underpaid', 1, '', NULL, 'stellargate', 'https://shop.example/hook', 'failed', NULL, 1798580379598, 0, 1, 2, 'superseded by payment.completed', 1798576455850, '[[1798576455858,500,1,"HTTP 500",null],[1798576456875,500,0,"HTTP 500",null]]', '{"event":"payment.underpaid",' || chr(26) || '', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-c0aa-7002-b3dc-690ac23da632', 'shop', 'default', 'shop default 0 ', '01a2c382-c0a4-7001-b0a5-43a577db3bfa', 8, 'df47e29f-0377-8ad2-a54c-713d4003d711', 'payment.completed', 1, '', NULL, 'stellargate', 'https://shop.example/hook', 'delivered', NULL, 1798576455850, 0, 0, 1, NULL, 1798576455850, '[[1798576455858,200,0,null,null]]', '{"event":"payment.completed",' || chr(26) || '', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-c0aa-7003-b0d3-0af44397e66e', 'shop', '01a2c382-c091-7001-b8f4-00b51b979d35', 'shop 01a2c382-c091-7001-b8f4-00b51b979d35 0 ', '01a2c382-c0a4-7001-b0a5-43a577db3bfa', 8, 'df47e29f-0377-8ad2-a54c-713d4003d711', 'payment.completed', 1, '', NULL, 'standard', 'https://shop.example/standard', 'delivered', NULL, 1798576455850, 0, 0, 1, NULL, 1798576455850, '[[1798576455858,200,0,null,null]]', '{"type":"payment.completed","timestamp":"2026-12-29T20:34:15.850Z","data":{' || chr(26) || '}', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-c0aa-7004-884b-eb70ec7d8882', 'shop', '01a2c382-c093-7001-9bc8-307c27e12b32', 'shop 01a2c382-c093-7001-9bc8-307c27e12b32 0 ', '01a2c382-c0a4-7001-b0a5-43a577db3bfa', 8, 'df47e29f-0377-8ad2-a54c-713d4003d711', 'payment.completed', 1, '', NULL, 'coinland', 'https://shop.example/coinland', 'delivered', NULL, 1798576455850, 0, 0, 1, NULL, 1798576455850, '[[1798576455858,200,1,null,null]]', '{"event_id":"df47e29f-0377-8ad2-a54c-713d4003d711","type":"payment.completed","payment_id":"01a2c382-c0a4-7001-b0a5-43a577db3bfa","reference_id":null,"session_id":"01a2c382-c0a4-7001-b0a5-43a577db3bfa","status":"completed"}', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-c0aa-7005-ab3f-030aecc99f68', 'shop', '01a2c382-c095-7001-86a2-37bb45c12219', 'shop 01a2c382-c095-7001-86a2-37bb45c12219 0 ', '01a2c382-c0a4-7001-b0a5-43a577db3bfa', 8, 'df47e29f-0377-8ad2-a54c-713d4003d711', 'payment.completed', 1, 'payment.completed:df47e29f-0377-8ad2-a54c-713d4003d711', NULL, 'comebackhere', 'https://shop.example/comebackhere', 'delivered', NULL, 1798576455850, 0, 0, 1, NULL, 1798576455850, '[[1798576455859,200,0,null,null]]', '{"event_type":"payment.completed","idempotency_key":"payment.completed:df47e29f-0377-8ad2-a54c-713d4003d711","timestamp":"2026-12-29T20:34:15.850Z","invoice_id":null,"settlement_id":null,"data":{' || chr(26) || '}', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-c0aa-7006-b530-efee7bf611f9', 'shop', '01a2c382-c096-7001-8c7a-3863264a76b7', 'shop 01a2c382-c096-7001-8c7a-3863264a76b7 0 ', '01a2c382-c0a4-7001-b0a5-43a577db3bfa', 8, 'df47e29f-0377-8ad2-a54c-713d4003d711', 'payment.completed', 1, '', NULL, 'envelope', 'https://shop.example/envelope', 'delivered', NULL, 1798576455850, 0, 0, 1, NULL, 1798576455850, '[[1798576455858,200,1,null,null]]', '{"eventId":"df47e29f-0377-8ad2-a54c-713d4003d711","data":{"id":"df47e29f-0377-8ad2-a54c-713d4003d711","type":"payment.completed","timestamp":"2026-12-29T20:34:15.850Z","data":{' || chr(26) || ',"metadata":{"requestId":null}}}', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-c0aa-7007-bb68-e077df128782', 'shop', 'default', 'shop default 0 ', '01a2c382-c0a0-7001-b95c-6448115ec033', 9, '6c957a0d-cb63-847a-8771-ea659df2feb6', 'deposit.received', 0, '', NULL, 'stellargate', 'https://shop.example/hook', 'delivered', NULL, 1798576455850, 0, 0, 1, NULL, 1798576455850, '[[1798576455858,200,1,null,null]]', '{"event":"deposit.received","event_id":"6c957a0d-cb63-847a-8771-ea659df2feb6","address_id":"01a2c382-c0a0-7001-b95c-6448115ec033","customer_id":null,"merchant_id":"shop","sequence":1,"transfer_id":"21474862249828353","amount":"3.25","asset":"USDC","asset_issuer":"GBBD47IF6LWK7P7MDEVSCWR7DPUWV3NY3DTQEVFL4NAT4AQH3ZLLFLA5","from":"GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V","tx_hash":"d06f3159a60aec664f32761bcdce0ecc56a5e4418283c833ce4a7a1c592df487"}', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-c0aa-7008-bd0b-57a569e42451', 'shop', '01a2c382-c091-7001-b8f4-00b51b979d35', 'shop 01a2c382-c091-7001-b8f4-00b51b979d35 0 ', '01a2c382-c0a0-7001-b95c-6448115ec033', 9, '6c957a0d-cb63-847a-8771-ea659df2feb6', 'deposit.received', 0, '', NULL, 'standard', 'https://shop.example/standard', 'delivered', NULL, 1798576455850, 0, 0, 1, NULL, 1798576455850, '[[1798576455858,200,0,null,null]]', '{"type":"deposit.received","timestamp":"2026-12-29T20:34:15.850Z","data":{"event_id":"6c957a0d-cb63-847a-8771-ea659df2feb6","address_id":"01a2c382-c0a0-7001-b95c-6448115ec033","customer_id":null,"merchant_id":"shop","sequence":1,"transfer_id":"21474862249828353","amount":"3.25","asset":"USDC","asset_issuer":"GBBD47IF6LWK7P7MDEVSCWR7DPUWV3NY3DTQEVFL4NAT4AQH3ZLLFLA5","from":"GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V","tx_hash":"d06f3159a60aec664f32761bcdce0ecc56a5e4418283c833ce4a7a1c592df487"}}', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-c0aa-7009-ad0c-2cba511b251d', 'shop', '01a2c382-c093-7001-9bc8-307c27e12b32', 'shop 01a2c382-c093-7001-9bc8-307c27e12b32 0 ', '01a2c382-c0a0-7001-b95c-6448115ec033', 9, '6c957a0d-cb63-847a-8771-ea659df2feb6', 'deposit.received', 0, '', NULL, 'coinland', 'https://shop.example/coinland', 'delivered', NULL, 1798576455850, 0, 0, 1, NULL, 1798576455850, '[[1798576455858,200,1,null,null]]', '{"event_id":"6c957a0d-cb63-847a-8771-ea659df2feb6","type":"deposit.received","address_id":"01a2c382-c0a0-7001-b95c-6448115ec033","customer_id":null,"sequence":1,"transfer_id":"21474862249828353"}', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-c0aa-700a-ae01-3285602201eb', 'shop', '01a2c382-c095-7001-86a2-37bb45c12219', 'shop 01a2c382-c095-7001-86a2-37bb45c12219 0 ', '01a2c382-c0a0-7001-b95c-6448115ec033', 9, '6c957a0d-cb63-847a-8771-ea659df2feb6', 'deposit.received', 0, 'deposit.received:6c957a0d-cb63-847a-8771-ea659df2feb6', NULL, 'comebackhere', 'https://shop.example/comebackhere', 'delivered', NULL, 1798576455850, 0, 0, 1, NULL, 1798576455850, '[[1798576455859,200,1,null,null]]', '{"event_type":"deposit.received","idempotency_key":"deposit.received:6c957a0d-cb63-847a-8771-ea659df2feb6","timestamp":"2026-12-29T20:34:15.850Z","invoice_id":null,"settlement_id":null,"data":{"event_id":"6c957a0d-cb63-847a-8771-ea659df2feb6","address_id":"01a2c382-c0a0-7001-b95c-6448115ec033","customer_id":null,"merchant_id":"shop","sequence":1,"transfer_id":"21474862249828353","amount":"3.25","asset":"USDC","asset_issuer":"GBBD47IF6LWK7P7MDEVSCWR7DPUWV3NY3DTQEVFL4NAT4AQH3ZLLFLA5","from":"GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V","tx_hash":"d06f3159a60aec664f32761bcdce0ecc56a5e4418283c833ce4a7a1c592df487"}}', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-c0aa-700b-a7a9-c846c8af14b6', 'shop', '01a2c382-c096-7001-8c7a-3863264a76b7', 'shop 01a2c382-c096-7001-8c7a-3863264a76b7 0 ', '01a2c382-c0a0-7001-b95c-6448115ec033', 9, '6c957a0d-cb63-847a-8771-ea659df2feb6', 'deposit.received', 0, '', NULL, 'envelope', 'https://shop.example/envelope', 'delivered', NULL, 1798576455850, 0, 0, 1, NULL, 1798576455850, '[[1798576455858,200,1,null,null]]', '{"eventId":"6c957a0d-cb63-847a-8771-ea659df2feb6","data":{"id":"6c957a0d-cb63-847a-8771-ea659df2feb6","type":"deposit.received","timestamp":"2026-12-29T20:34:15.850Z","data":{"event_id":"6c957a0d-cb63-847a-8771-ea659df2feb6","address_id":"01a2c382-c0a0-7001-b95c-6448115ec033","customer_id":null,"merchant_id":"shop","sequence":1,"transfer_id":"21474862249828353","amount":"3.25","asset":"USDC","asset_issuer":"GBBD47IF6LWK7P7MDEVSCWR7DPUWV3NY3DTQEVFL4NAT4AQH3ZLLFLA5","from":"GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V","tx_hash":"d06f3159a60aec664f32761bcdce0ecc56a5e4418283c833ce4a7a1c592df487"},"metadata":{"requestId":null}}}', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-c0aa-700c-86f9-eda769b92261', 'shop', 'default', 'shop default 0 ', '01a2c382-c0a1-7001-a7f5-07ea4fd3a1d0', 10, 'f4981a3c-f8be-8a9c-95bf-1e1308fe4d59', 'deposit.received', 0, '', NULL, 'stellargate', 'https://shop.example/hook', 'delivered', NULL, 1798576455850, 0, 0, 1, NULL, 1798576455850, '[[1798576455858,200,1,null,null]]', '{"event":"deposit.received",' || chr(26) || '', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-c0aa-700d-bdd0-3db9d97f1bc2', 'shop', '01a2c382-c091-7001-b8f4-00b51b979d35', 'shop 01a2c382-c091-7001-b8f4-00b51b979d35 0 ', '01a2c382-c0a1-7001-a7f5-07ea4fd3a1d0', 10, 'f4981a3c-f8be-8a9c-95bf-1e1308fe4d59', 'deposit.received', 0, '', NULL, 'standard', 'https://shop.example/standard', 'delivered', NULL, 1798576455850, 0, 0, 1, NULL, 1798576455850, '[[1798576455857,200,1,null,null]]', '{"type":"deposit.received","timestamp":"2026-12-29T20:34:15.850Z","data":{' || chr(26) || '}', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-c0aa-700e-9227-39d5885c3b6e', 'shop', '01a2c382-c093-7001-9bc8-307c27e12b32', 'shop 01a2c382-c093-7001-9bc8-307c27e12b32 0 ', '01a2c382-c0a1-7001-a7f5-07ea4fd3a1d0', 10, 'f4981a3c-f8be-8a9c-95bf-1e1308fe4d59', 'deposit.received', 0, '', NULL, 'coinland', 'https://shop.example/coinland', 'delivered', NULL, 1798576455850, 0, 0, 1, NULL, 1798576455850, '[[1798576455857,200,1,null,null]]', '{"event_id":"f4981a3c-f8be-8a9c-95bf-1e1308fe4d59","type":"deposit.received","address_id":"01a2c382-c0a1-7001-a7f5-07ea4fd3a1d0","customer_id":"bo","sequence":1,"transfer_id":"21474862249832449"}', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-c0aa-700f-b7b9-8b745d2a8b09', 'shop', '01a2c382-c095-7001-86a2-37bb45c12219', 'shop 01a2c382-c095-7001-86a2-37bb45c12219 0 ', '01a2c382-c0a1-7001-a7f5-07ea4fd3a1d0', 10, 'f4981a3c-f8be-8a9c-95bf-1e1308fe4d59', 'deposit.received', 0, 'deposit.received:f4981a3c-f8be-8a9c-95bf-1e1308fe4d59', NULL, 'comebackhere', 'https://shop.example/comebackhere', 'delivered', NULL, 1798576455850, 0, 0, 1, NULL, 1798576455850, '[[1798576455858,200,1,null,null]]', '{"event_type":"deposit.received","idempotency_key":"deposit.received:f4981a3c-f8be-8a9c-95bf-1e1308fe4d59","timestamp":"2026-12-29T20:34:15.850Z","invoice_id":null,"settlement_id":null,"data":{' || chr(26) || '}', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-c0aa-7010-9e64-5bcbb7485bd4', 'shop', '01a2c382-c096-7001-8c7a-3863264a76b7', 'shop 01a2c382-c096-7001-8c7a-3863264a76b7 0 ', '01a2c382-c0a1-7001-a7f5-07ea4fd3a1d0', 10, 'f4981a3c-f8be-8a9c-95bf-1e1308fe4d59', 'deposit.received', 0, '', NULL, 'envelope', 'https://shop.example/envelope', 'delivered', NULL, 1798576455850, 0, 0, 1, NULL, 1798576455850, '[[1798576455857,200,2,null,null]]', '{"eventId":"f4981a3c-f8be-8a9c-95bf-1e1308fe4d59","data":{"id":"f4981a3c-f8be-8a9c-95bf-1e1308fe4d59","type":"deposit.received","timestamp":"2026-12-29T20:34:15.850Z","data":{' || chr(26) || ',"metadata":{"requestId":null}}}', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-c0aa-7011-8e49-e3a45bede566', 'shop', 'default', 'shop default 0 ', 'transfer 21474862249836545', 11, '88add828-d32a-8637-8ff8-10f933b9f403', 'transfer.unmatched', 0, '', NULL, 'stellargate', 'https://shop.example/hook', 'delivered', NULL, 1798576455850, 0, 0, 1, NULL, 1798576455850, '[[1798576455858,200,0,null,null]]', '{"event":"transfer.unmatched",' || chr(26) || '', 1);
INSERT INTO public.deliveries VALUES ('01a2c382-c0aa-7012-b6d6-b54f045c44e2', 'shop', 'default', 'shop default 0 ', 'transfer 21474862249840641', 12, 'ccb48fc7-4f26-8225-8063-b8b0b30115b2', 'transfer.unmatched', 0, '', NULL, 'stellargate', 'https://shop.example/hook', 'delivered', NULL, 1798576455850, 0, 0, 1, NULL, 1798576455850, '[[1798576455857,200,1,null,null]]', '{"event":"transfer.unmatched",' || chr(26) || '', 1);
INSERT INTO public.deliveries VALUES ('01a2c382-c4a9-7001-8d0e-63785cdfe458', 'shop', 'default', 'shop default 0 ', '01a2c382-c09c-7001-beaa-6202923002cc', 13, '908f54c7-bbba-80f0-bf22-433e073043ed', 'payment.completed', 1, '', NULL, 'stellargate', 'https://shop.example/hook', 'delivered', NULL, 1798577056873, 0, 0, 1, NULL, 1798576456873, '[[1798576457900,200,0,null,null]]', '{"event":"payment.completed",' || chr(26) || '', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-c4a9-7002-ac75-522ed2fb3ddf', 'shop', '01a2c382-c091-7001-b8f4-00b51b979d35', 'shop 01a2c382-c091-7001-b8f4-00b51b979d35 0 ', '01a2c382-c09c-7001-beaa-6202923002cc', 13, '908f54c7-bbba-80f0-bf22-433e073043ed', 'payment.completed', 1, '', NULL, 'standard', 'https://shop.example/standard', 'delivered', NULL, 1798576456873, 0, 0, 1, NULL, 1798576456873, '[[1798576456876,200,0,null,null]]', '{"type":"payment.completed","timestamp":"2026-12-29T20:34:16.873Z","data":{' || chr(26) || '}', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-c4a9-7003-860a-a0ae51fb7f3e', 'shop', '01a2c382-c093-7001-9bc8-307c27e12b32', 'shop 01a2c382-c093-7001-9bc8-307c27e12b32 0 ', '01a2c382-c09c-7001-beaa-6202923002cc', 13, '908f54c7-bbba-80f0-bf22-433e073043ed', 'payment.completed', 1, '', NULL, 'coinland', 'https://shop.example/coinland', 'delivered', NULL, 1798576456873, 0, 0, 1, NULL, 1798576456873, '[[1798576456876,200,0,null,null]]', '{"event_id":"908f54c7-bbba-80f0-bf22-433e073043ed","type":"payment.completed","payment_id":"01a2c382-c09c-7001-beaa-6202923002cc","reference_id":"order-3","session_id":"01a2c382-c09c-7001-beaa-6202923002cc","status":"completed"}', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-c4a9-7004-89e8-0e41c013d88c', 'shop', '01a2c382-c095-7001-86a2-37bb45c12219', 'shop 01a2c382-c095-7001-86a2-37bb45c12219 0 ', '01a2c382-c09c-7001-beaa-6202923002cc', 13, '908f54c7-bbba-80f0-bf22-433e073043ed', 'payment.completed', 1, 'payment.completed:908f54c7-bbba-80f0-bf22-433e073043ed', NULL, 'comebackhere', 'https://shop.example/comebackhere', 'delivered', NULL, 1798576456873, 0, 0, 1, NULL, 1798576456873, '[[1798576456875,200,0,null,null]]', '{"event_type":"payment.completed","idempotency_key":"payment.completed:908f54c7-bbba-80f0-bf22-433e073043ed","timestamp":"2026-12-29T20:34:16.873Z","invoice_id":null,"settlement_id":null,"data":{' || chr(26) || '}', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-c4a9-7005-8088-ffa5d47e3be4', 'shop', '01a2c382-c096-7001-8c7a-3863264a76b7', 'shop 01a2c382-c096-7001-8c7a-3863264a76b7 0 ', '01a2c382-c09c-7001-beaa-6202923002cc', 13, '908f54c7-bbba-80f0-bf22-433e073043ed', 'payment.completed', 1, '', NULL, 'envelope', 'https://shop.example/envelope', 'delivered', NULL, 1798576456873, 0, 0, 1, NULL, 1798576456873, '[[1798576456875,200,0,null,null]]', '{"eventId":"908f54c7-bbba-80f0-bf22-433e073043ed","data":{"id":"908f54c7-bbba-80f0-bf22-433e073043ed","type":"payment.completed","timestamp":"2026-12-29T20:34:16.873Z","data":{' || chr(26) || ',"metadata":{"requestId":null}}}', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-c8b2-7001-a817-1dc454742b79', 'shop', 'default', 'shop default 0 ', '01a2c382-c09a-7001-8782-08b47326adac', 14, 'f10038a6-0289-833a-a03f-2a6cde546afe', 'payout.completed', 0, '', NULL, 'stellargate', 'https://shop.example/hook', 'delivered', NULL, 1798576457906, 0, 0, 1, NULL, 1798576457906, '[[1798576457908,200,0,null,null]]', '{"event":"payout.completed",' || chr(26) || '', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-c8b2-7002-ae82-f2ce9b4f4843', 'shop', '01a2c382-c091-7001-b8f4-00b51b979d35', 'shop 01a2c382-c091-7001-b8f4-00b51b979d35 0 ', '01a2c382-c09a-7001-8782-08b47326adac', 14, 'f10038a6-0289-833a-a03f-2a6cde546afe', 'payout.completed', 0, '', NULL, 'standard', 'https://shop.example/standard', 'delivered', NULL, 1798576457906, 0, 0, 1, NULL, 1798576457906, '[[1798576457908,200,0,null,null]]', '{"type":"payout.completed","timestamp":"2026-12-29T20:34:17.906Z","data":{' || chr(26) || '}', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-c8b2-7003-bf55-8618aeac31f7', 'shop', '01a2c382-c093-7001-9bc8-307c27e12b32', 'shop 01a2c382-c093-7001-9bc8-307c27e12b32 0 ', '01a2c382-c09a-7001-8782-08b47326adac', 14, 'f10038a6-0289-833a-a03f-2a6cde546afe', 'payout.completed', 0, '', NULL, 'coinland', 'https://shop.example/coinland', 'delivered', NULL, 1798576457906, 0, 0, 1, NULL, 1798576457906, '[[1798576457908,200,0,null,null]]', '{"event_id":"f10038a6-0289-833a-a03f-2a6cde546afe","type":"payout.completed","kind":"refund","payout_id":"01a2c382-c8af-7001-8262-36e539f00eb4","reference_id":"order-2","status":"completed"}', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-c8b2-7004-b3ad-9bd523b3a030', 'shop', '01a2c382-c095-7001-86a2-37bb45c12219', 'shop 01a2c382-c095-7001-86a2-37bb45c12219 0 ', '01a2c382-c09a-7001-8782-08b47326adac', 14, 'f10038a6-0289-833a-a03f-2a6cde546afe', 'payout.completed', 0, 'payout.completed:f10038a6-0289-833a-a03f-2a6cde546afe', NULL, 'comebackhere', 'https://shop.example/comebackhere', 'delivered', NULL, 1798576457906, 0, 0, 1, NULL, 1798576457906, '[[1798576457908,200,0,null,null]]', '{"event_type":"payout.completed","idempotency_key":"payout.completed:f10038a6-0289-833a-a03f-2a6cde546afe","timestamp":"2026-12-29T20:34:17.906Z","invoice_id":null,"settlement_id":null,"data":{' || chr(26) || '}', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-c8b2-7005-ab1f-28a949b1a6de', 'shop', '01a2c382-c096-7001-8c7a-3863264a76b7', 'shop 01a2c382-c096-7001-8c7a-3863264a76b7 0 ', '01a2c382-c09a-7001-8782-08b47326adac', 14, 'f10038a6-0289-833a-a03f-2a6cde546afe', 'payout.completed', 0, '', NULL, 'envelope', 'https://shop.example/envelope', 'delivered', NULL, 1798576457906, 0, 0, 1, NULL, 1798576457906, '[[1798576457908,200,0,null,null]]', '{"eventId":"f10038a6-0289-833a-a03f-2a6cde546afe","data":{"id":"f10038a6-0289-833a-a03f-2a6cde546afe","type":"payout.completed","timestamp":"2026-12-29T20:34:17.906Z","data":{' || chr(26) || ',"metadata":{"requestId":null}}}', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-c8c7-7002-b7f0-9cf5e8baaffd', 'shop', 'default', 'shop default 0 ', '01a2c382-c8c7-7001-8842-914e2e89182f', 15, 'd094205b-6709-821e-a834-ac33d8e3c470', 'deposit.received', 0, '', NULL, 'stellargate', 'https://shop.example/hook', 'delivered', NULL, 1798576457927, 0, 0, 1, NULL, 1798576457927, '[[1798576457929,200,0,null,null]]', '{"event":"deposit.received","event_id":"d094205b-6709-821e-a834-ac33d8e3c470","data":{' || chr(26) || '}', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-c8c7-7003-8669-01fadcf4e3bd', 'shop', '01a2c382-c091-7001-b8f4-00b51b979d35', 'shop 01a2c382-c091-7001-b8f4-00b51b979d35 0 ', '01a2c382-c8c7-7001-8842-914e2e89182f', 15, 'd094205b-6709-821e-a834-ac33d8e3c470', 'deposit.received', 0, '', NULL, 'standard', 'https://shop.example/standard', 'delivered', NULL, 1798576457927, 0, 0, 1, NULL, 1798576457927, '[[1798576457929,200,0,null,null]]', '{"type":"deposit.received","timestamp":"2026-12-29T20:34:17.927Z","data":{' || chr(26) || '}', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-c8c7-7004-89bc-df4354fc8bf0', 'shop', '01a2c382-c093-7001-9bc8-307c27e12b32', 'shop 01a2c382-c093-7001-9bc8-307c27e12b32 0 ', '01a2c382-c8c7-7001-8842-914e2e89182f', 15, 'd094205b-6709-821e-a834-ac33d8e3c470', 'deposit.received', 0, '', NULL, 'coinland', 'https://shop.example/coinland', 'delivered', NULL, 1798576457927, 0, 0, 1, NULL, 1798576457927, '[[1798576457929,200,0,null,null]]', '{"event_id":"d094205b-6709-821e-a834-ac33d8e3c470","type":"deposit.received","data":{' || chr(26) || '}', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-c8c7-7005-85f3-09b754538dba', 'shop', '01a2c382-c095-7001-86a2-37bb45c12219', 'shop 01a2c382-c095-7001-86a2-37bb45c12219 0 ', '01a2c382-c8c7-7001-8842-914e2e89182f', 15, 'd094205b-6709-821e-a834-ac33d8e3c470', 'deposit.received', 0, 'deposit.received:d094205b-6709-821e-a834-ac33d8e3c470', NULL, 'comebackhere', 'https://shop.example/comebackhere', 'delivered', NULL, 1798576457927, 0, 0, 1, NULL, 1798576457927, '[[1798576457929,200,0,null,null]]', '{"event_type":"deposit.received","idempotency_key":"deposit.received:d094205b-6709-821e-a834-ac33d8e3c470","timestamp":"2026-12-29T20:34:17.927Z","invoice_id":null,"settlement_id":null,"data":{' || chr(26) || '}', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-c8c7-7006-ab93-8a79beb91537', 'shop', '01a2c382-c096-7001-8c7a-3863264a76b7', 'shop 01a2c382-c096-7001-8c7a-3863264a76b7 0 ', '01a2c382-c8c7-7001-8842-914e2e89182f', 15, 'd094205b-6709-821e-a834-ac33d8e3c470', 'deposit.received', 0, '', NULL, 'envelope', 'https://shop.example/envelope', 'delivered', NULL, 1798576457927, 0, 0, 1, NULL, 1798576457927, '[[1798576457929,200,0,null,null]]', '{"eventId":"d094205b-6709-821e-a834-ac33d8e3c470","data":{"id":"d094205b-6709-821e-a834-ac33d8e3c470","type":"deposit.received","timestamp":"2026-12-29T20:34:17.927Z","data":{' || chr(26) || ',"metadata":{"requestId":null}}}', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-ccb5-7002-87fa-60325d6f09c3', 'shop', 'default', 'shop default 0 ', '01a2c382-ccb5-7001-a6cf-5aede9c4576d', 16, '9f9d54cb-9989-80df-8f0b-823377139698', 'order.shipped', 0, '', NULL, 'stellargate', 'https://shop.example/hook', 'pending', 1798580285881, 1798580285881, 0, 1, 1, NULL, 1798576458933, '[[1798576458935,500,1,"HTTP 500",null]]', '{"event":"order.shipped","event_id":"9f9d54cb-9989-80df-8f0b-823377139698","data":{' || chr(26) || '}', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-ccb5-7003-92b3-bf04876722bb', 'shop', '01a2c382-c091-7001-b8f4-00b51b979d35', 'shop 01a2c382-c091-7001-b8f4-00b51b979d35 0 ', '01a2c382-ccb5-7001-a6cf-5aede9c4576d', 16, '9f9d54cb-9989-80df-8f0b-823377139698', 'order.shipped', 0, '', NULL, 'standard', 'https://shop.example/standard', 'pending', 1798580401863, 1798580401863, 0, 1, 1, NULL, 1798576458933, '[[1798576458935,500,0,"HTTP 500",null]]', '{"type":"order.shipped","timestamp":"2026-12-29T20:34:18.933Z","data":{' || chr(26) || '}', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-ccb5-7004-8a07-209c8ca451f4', 'shop', '01a2c382-c093-7001-9bc8-307c27e12b32', 'shop 01a2c382-c093-7001-9bc8-307c27e12b32 0 ', '01a2c382-ccb5-7001-a6cf-5aede9c4576d', 16, '9f9d54cb-9989-80df-8f0b-823377139698', 'order.shipped', 0, '', NULL, 'coinland', 'https://shop.example/coinland', 'failed', NULL, 1798580390978, 0, 1, 1, 'the endpoint was deleted', 1798576458933, '[[1798576458935,500,0,"HTTP 500",null]]', '{"event_id":"9f9d54cb-9989-80df-8f0b-823377139698","type":"order.shipped","data":{' || chr(26) || '}', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-ccb5-7005-abe4-332063350dad', 'shop', '01a2c382-c095-7001-86a2-37bb45c12219', 'shop 01a2c382-c095-7001-86a2-37bb45c12219 0 ', '01a2c382-ccb5-7001-a6cf-5aede9c4576d', 16, '9f9d54cb-9989-80df-8f0b-823377139698', 'order.shipped', 0, 'order.shipped:9f9d54cb-9989-80df-8f0b-823377139698', NULL, 'comebackhere', 'https://shop.example/comebackhere', 'pending', 1798580373688, 1798580373688, 0, 1, 1, NULL, 1798576458933, '[[1798576458935,500,0,"HTTP 500",null]]', '{"event_type":"order.shipped","idempotency_key":"order.shipped:9f9d54cb-9989-80df-8f0b-823377139698","timestamp":"2026-12-29T20:34:18.933Z","invoice_id":null,"settlement_id":null,"data":{' || chr(26) || '}', 0);
INSERT INTO public.deliveries VALUES ('01a2c382-ccb5-7006-9eb5-fef25e93bf62', 'shop', '01a2c382-c096-7001-8c7a-3863264a76b7', 'shop 01a2c382-c096-7001-8c7a-3863264a76b7 0 ', '01a2c382-ccb5-7001-a6cf-5aede9c4576d', 16, '9f9d54cb-9989-80df-8f0b-823377139698', 'order.shipped', 0, '', NULL, 'envelope', 'https://shop.example/envelope', 'pending', 1798580383734, 1798580383734, 0, 1, 1, NULL, 1798576458933, '[[1798576458935,500,0,"HTTP 500",null]]', '{"eventId":"9f9d54cb-9989-80df-8f0b-823377139698","data":{"id":"9f9d54cb-9989-80df-8f0b-823377139698","type":"order.shipped","timestamp":"2026-12-29T20:34:18.933Z","data":{' || chr(26) || ',"metadata":{"requestId":null}}}', 0);
INSERT INTO public.endpoints VALUES ('shop', '01a2c382-c091-7001-b8f4-00b51b979d35', 'https://shop.example/standard', 'standard', 'sha256', 'payment.completed deposit.received binding.* order.shipped payout.*', 'whsec_bHVtZW5ob29rLXRlc3Qtc2VjcmV0LTAxMjM0NTY3', NULL, 0, 1, 0, 0, 1798576455825, 1798576455825, '{}', '[]');
INSERT INTO public.endpoints VALUES ('shop', '01a2c382-c095-7001-86a2-37bb45c12219', 'https://shop.example/comebackhere', 'comebackhere', 'sha256', 'payment.completed deposit.received binding.* order.shipped payout.*', 'whsec_bHVtZW5ob29rLXRlc3Qtc2VjcmV0LTAxMjM0NTY3', NULL, 0, 1, 0, 0, 1798576455829, 1798576455829, '{}', '[]');
INSERT INTO public.endpoints VALUES ('shop', '01a2c382-c096-7001-8c7a-3863264a76b7', 'https://shop.example/envelope', 'envelope', 'sha256', 'payment.completed deposit.received binding.* order.shipped payout.*', 'whsec_bHVtZW5ob29rLXRlc3Qtc2VjcmV0LTAxMjM0NTY3', NULL, 0, 1, 0, 0, 1798576455830, 1798576455830, '{}', '[]');
INSERT INTO public.endpoints VALUES ('shop', 'default', 'https://shop.example/hook', 'stellargate', 'sha256', '', 'whsec_bHVtZW5ob29rLXRlc3Qtc2VjcmV0LTAxMjM0NTY3', NULL, 0, 1, 0, 0, 1798576453465, 1798576453465, '{}', '[]');
INSERT INTO public.events VALUES ('shop', 1, 'de631435-b294-8738-acee-63bad9202ed0', 'payment.completed', '01a2c382-b77b-7001-8f28-6549af56bc56', '{"event_id":"' || chr(27) || '","payment_id":"' || chr(28) || '","merchant_id":"shop","sequence":1,"reference_id":null,"tx_hash":"6f6a47a180c5dc2d2fff382fcc32e55cb358db3d17a15ef1fbdd934c329d9a53","amount":"1.00","paid_amount":"1.00","asset":"XLM","asset_issuer":null,"status":"completed"}', 1798576453501);
INSERT INTO public.events VALUES ('shop', 2, '563ac22f-a19d-833e-ab46-9487ee572ad3', 'payment.cancelled', '01a2c382-c09d-7001-88ea-9a5b326a51a8', '{"event_id":"' || chr(27) || '","payment_id":"' || chr(28) || '","merchant_id":"shop","sequence":1,"reference_id":null,"tx_hash":null,"amount":"3.00","paid_amount":null,"asset":"XLM","asset_issuer":null,"status":"cancelled"}', 1798576455838);
INSERT INTO public.events VALUES ('shop', 3, '4a85b47e-75bf-89f6-a333-1e5340d208fe', 'payment.completed', '01a2c382-c099-7001-9f47-122b48b60ce7', '{"event_id":"' || chr(27) || '","payment_id":"' || chr(28) || '","merchant_id":"shop","sequence":1,"reference_id":"order-1","tx_hash":"ed8ef57b8ed21d73caf531a90f17a6669964d699df4f36e08af0f91b25b2d047","amount":"12.50","paid_amount":"12.50","asset":"USDC","asset_issuer":"GBBD47IF6LWK7P7MDEVSCWR7DPUWV3NY3DTQEVFL4NAT4AQH3ZLLFLA5","status":"completed"}', 1798576455848);
INSERT INTO public.events VALUES ('shop', 4, '81d49ec0-efae-87f7-a801-fd2a820fc60f', 'binding.completed', 'abe793ba-e411-8146-baa4-6b0705655fca', '{"event_id":"' || chr(27) || '","binding_id":"' || chr(28) || '","customer_id":"ada","status":"active"}', 1798576455848);
INSERT INTO public.events VALUES ('shop', 5, '12c4e473-0212-8275-8702-36cf3781cdbb', 'payment.overpaid', '01a2c382-c09a-7001-8782-08b47326adac', '{"event_id":"' || chr(27) || '","payment_id":"' || chr(28) || '","merchant_id":"shop","sequence":1,"reference_id":"order-2","tx_hash":"24c835b098298bc54d3b5d52bb15a75fe93795e81d255ab13bf2c4469ec7d825","amount":"5.00","paid_amount":"7.00","asset":"XLM","asset_issuer":null,"status":"completed","delta":"2.00"}', 1798576455848);
INSERT INTO public.events VALUES ('shop', 6, 'cab113e1-6a3a-8ed8-8b2b-d0db1a3526ab', 'payment.underpaid', '01a2c382-c09b-7001-b9f2-bd5e385c0558', '{"event_id":"' || chr(27) || '","payment_id":"' || chr(28) || '","merchant_id":"shop","sequence":1,"reference_id":null,"tx_hash":"7b898595f25583e0fb69131fc0eabdb5b6ee8fd02cdb274aa99bd25b212d1934","amount":"9.50","paid_amount":"4.00","asset":"XLM","asset_issuer":null,"status":"underpaid","delta":"5.50"}', 1798576455848);
INSERT INTO public.events VALUES ('shop', 7, 'a50bf214-c371-8d08-81a0-63e0245887b9', 'payment.underpaid', '01a2c382-c09c-7001-beaa-6202923002cc', '{"event_id":"' || chr(27) || '","payment_id":"' || chr(28) || '","merchant_id":"shop","sequence":1,"reference_id":"order-3","tx_hash":"1aee074428afd21ac0268d12a9d407da2828c016b9bc0d40219f9c29fb196983","amount":"2.00","paid_amount":"0.9999999","asset":"XLM","asset_issuer":null,"status":"underpaid","delta":"1.0000001"}', 1798576455850);
INSERT INTO public.events VALUES ('shop', 8, 'df47e29f-0377-8ad2-a54c-713d4003d711', 'payment.completed', '01a2c382-c0a4-7001-b0a5-43a577db3bfa', '{"event_id":"' || chr(27) || '","payment_id":"' || chr(28) || '","merchant_id":"shop","sequence":1,"reference_id":null,"tx_hash":"0461af8f241bcc37a933fb3902bafe845217b16020dafc5838873354f8f1890a","amount":"7.00","paid_amount":"7.00","asset":"XLM","asset_issuer":null,"status":"completed","link_id":"01a2c382-c0a2-7003-979b-6a8da4709789"}', 1798576455850);
INSERT INTO public.events VALUES ('shop', 9, '6c957a0d-cb63-847a-8771-ea659df2feb6', 'deposit.received', '01a2c382-c0a0-7001-b95c-6448115ec033', '{"event_id":"6c957a0d-cb63-847a-8771-ea659df2feb6","address_id":"01a2c382-c0a0-7001-b95c-6448115ec033","customer_id":null,"merchant_id":"shop","sequence":1,"transfer_id":"21474862249828353","amount":"3.25","asset":"USDC","asset_issuer":"GBBD47IF6LWK7P7MDEVSCWR7DPUWV3NY3DTQEVFL4NAT4AQH3ZLLFLA5","from":"GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V","tx_hash":"d06f3159a60aec664f32761bcdce0ecc56a5e4418283c833ce4a7a1c592df487"}', 1798576455850);
INSERT INTO public.events VALUES ('shop', 10, 'f4981a3c-f8be-8a9c-95bf-1e1308fe4d59', 'deposit.received', '01a2c382-c0a1-7001-a7f5-07ea4fd3a1d0', '{"event_id":"' || chr(27) || '","address_id":"' || chr(28) || '","customer_id":"bo","merchant_id":"shop","sequence":1,"transfer_id":"21474862249832449","amount":"1.75","asset":"XLM","asset_issuer":null,"from":"GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V","tx_hash":"0b31d70132663532bb3177a125cbb26426f95d250f84512b67dd348c30b06e08"}', 1798576455850);
INSERT INTO public.events VALUES ('shop', 11, '88add828-d32a-8637-8ff8-10f933b9f403', 'transfer.unmatched', 'transfer 21474862249836545', '{"event_id":"' || chr(27) || '","transfer_id":"21474862249836545","merchant_id":"shop","reason":"no_reference","amount":"3.00","asset":"XLM","asset_issuer":null,"from":"GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V","memo":null,"tx_hash":"afff1f57668426b1b5c33e7b2bc3bac8860bab570edb413e5710c50dda7437d5","payment_id":null,"muxed_id":null,"reference_id":null}', 1798576455850);
INSERT INTO public.events VALUES ('shop', 12, 'ccb48fc7-4f26-8225-8063-b8b0b30115b2', 'transfer.unmatched', 'transfer 21474862249840641', '{"event_id":"' || chr(27) || '","transfer_id":"21474862249840641","merchant_id":"shop","reason":"unknown_reference","amount":"4.00","asset":"XLM","asset_issuer":null,"from":"GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V","memo":"nobody","tx_hash":"1569f77647a31fdb8709d9b4a275bad4a705f0134ceaaefc451abd250ac7730b","payment_id":null,"muxed_id":null,"reference_id":null}', 1798576455850);
INSERT INTO public.events VALUES ('shop', 13, '908f54c7-bbba-80f0-bf22-433e073043ed', 'payment.completed', '01a2c382-c09c-7001-beaa-6202923002cc', '{"event_id":"' || chr(27) || '","payment_id":"' || chr(28) || '","merchant_id":"shop","sequence":2,"reference_id":"order-3","tx_hash":"71a773b6c6270f7b434840a84fd7b41770dc35e4531f1c425bc55eab88a7e5f8","amount":"2.00","paid_amount":"2.00","asset":"XLM","asset_issuer":null,"status":"completed"}', 1798576456873);
INSERT INTO public.events VALUES ('shop', 14, 'f10038a6-0289-833a-a03f-2a6cde546afe', 'payout.completed', '01a2c382-c09a-7001-8782-08b47326adac', '{"event_id":"' || chr(27) || '","payout_id":"01a2c382-c8af-7001-8262-36e539f00eb4","reference_id":"order-2","kind":"refund","status":"completed","payment_id":"' || chr(28) || '","tx_hash":"d3acac01bc82523d4e2d18d04978b1f4b37b146ae4ed6ae16d0a6913373e2250","amount":"2.00","sent_amount":"2.00"}', 1798576457906);
INSERT INTO public.events VALUES ('shop', 15, 'd094205b-6709-821e-a834-ac33d8e3c470', 'deposit.received', '01a2c382-c8c7-7001-8842-914e2e89182f', '{"mine": true}', 1798576457927);
INSERT INTO public.events VALUES ('shop', 16, '9f9d54cb-9989-80df-8f0b-823377139698', 'order.shipped', '01a2c382-ccb5-7001-a6cf-5aede9c4576d', '{"note": "it''s \"50%\" \\ done\u001a \u00e9", "nested": {"a": []}}', 1798576458933);
INSERT INTO public.idempotency VALUES ('shop', '/payments', 'order-7001', 'f713096d7cf7eee939a2109dcc263ff36e43223dbd4b327ccde146dcfe6328bd', '01a2c382-c097-7001-ab2a-93facfa47c35', 1798576455831);
INSERT INTO public.intents VALUES ('01a2c382-b77b-7001-8f28-6549af56bc56', 'shop', 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'XLM', '1.00', '0.00', 'id:272132366710', 'id:272132366710', 'completed', '1.00', '0.00', 1, 0, '6f6a47a180c5dc2d2fff382fcc32e55cb358db3d17a15ef1fbdd934c329d9a53', 'GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798576453499, 1798576453501, 1798580053499, NULL, NULL, NULL, NULL);
INSERT INTO public.intents VALUES ('01a2c382-c097-7001-ab2a-93facfa47c35', 'shop', 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'XLM', '10.00', '0.00', 'id:7001', 'id:7001', 'pending', '0.00', '0.00', 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798576455831, 1798576455831, 1798580055831, 1798580055831, NULL, NULL, NULL);
INSERT INTO public.intents VALUES ('01a2c382-c099-7001-9f47-122b48b60ce7', 'shop', 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'USDC:GBBD47IF6LWK7P7MDEVSCWR7DPUWV3NY3DTQEVFL4NAT4AQH3ZLLFLA5', '12.50', '0.00', 'id:795230364284', 'id:795230364284', 'completed', '12.50', '0.00', 1, 0, 'ed8ef57b8ed21d73caf531a90f17a6669964d699df4f36e08af0f91b25b2d047', 'GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V', 'order-1', 'ada', 'A lamp', NULL, NULL, NULL, NULL, 1798576455833, 1798576455848, 1798580055833, NULL, NULL, NULL, NULL);
INSERT INTO public.intents VALUES ('01a2c382-c09a-7001-8782-08b47326adac', 'shop', 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'XLM', '5.00', '0.00', 'id:257051058387', 'id:257051058387', 'overpaid', '7.00', '2.00', 1, 0, '24c835b098298bc54d3b5d52bb15a75fe93795e81d255ab13bf2c4469ec7d825', 'GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V', 'order-2', NULL, NULL, NULL, NULL, NULL, NULL, 1798576455834, 1798576457903, 1798580055834, NULL, NULL, NULL, NULL);
INSERT INTO public.intents VALUES ('01a2c382-c09b-7001-b9f2-bd5e385c0558', 'shop', 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'XLM', '9.50', '0.00', 'text:short', 'text:short', 'underpaid', '4.00', '0.00', 1, 0, '7b898595f25583e0fb69131fc0eabdb5b6ee8fd02cdb274aa99bd25b212d1934', 'GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798576455835, 1798576455848, 1798580055835, 1798580055835, NULL, NULL, NULL);
INSERT INTO public.intents VALUES ('01a2c382-c09c-7001-beaa-6202923002cc', 'shop', 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'XLM', '2.00', '0.00', 'id:493183599689', 'id:493183599689', 'completed', '2.00', '0.00', 2, 0, '71a773b6c6270f7b434840a84fd7b41770dc35e4531f1c425bc55eab88a7e5f8', 'GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V', 'order-3', NULL, NULL, NULL, NULL, NULL, NULL, 1798576455836, 1798576456873, 1798580055836, NULL, NULL, NULL, NULL);
INSERT INTO public.intents VALUES ('01a2c382-c09d-7001-88ea-9a5b326a51a8', 'shop', 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'XLM', '3.00', '0.00', 'id:164515806753', 'id:164515806753', 'cancelled', '0.00', '0.00', 1, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798576455837, 1798576455838, 1798580055837, NULL, NULL, NULL, NULL);
INSERT INTO public.intents VALUES ('01a2c382-c0a4-7001-b0a5-43a577db3bfa', 'shop', 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'XLM', '7.00', '0.00', 'id:966354833430', 'id:966354833430', 'completed', '7.00', '0.00', 1, 0, '0461af8f241bcc37a933fb3902bafe845217b16020dafc5838873354f8f1890a', 'GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V', NULL, NULL, 'A ticket', NULL, NULL, NULL, NULL, 1798576455844, 1798576455850, 1798580055844, NULL, NULL, NULL, '01a2c382-c0a2-7003-979b-6a8da4709789');
INSERT INTO public.links VALUES ('01a2c382-c0a2-7003-979b-6a8da4709789', 'shop', 'active', 0, '{"amount":"7","asset":"XLM","price":null,"assets":null,"options":null,"currency":null,"min_amount":null,"max_amount":null,"tolerance":null,"tolerance_percent":null,"ttl_secs":null,"webhook_url":null,"reference_id":null,"customer_id":null,"description":"A ticket","return_url":null,"metadata":null}', NULL, NULL, 1798576455842, 1798576455842);
INSERT INTO public.merchants VALUES ('shop', 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 1, 1, 16, 1798576453465, 0);
INSERT INTO public.meta VALUES ('schema_version', '5');
INSERT INTO public.meta VALUES ('network', 'Test SDF Network ; September 2015');
INSERT INTO public.meta VALUES ('adopted_settings', 'f7d3cb2b0ad0fc98f3b7b752cebc192816e08f3518bda6da6eba5785144cea6c');
INSERT INTO public.payouts VALUES ('01a2c382-c8af-7001-8262-36e539f00eb4', 'shop', 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'refund', 'completed', 'GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V', 'XLM', '2.00', 'id:644842516725', 'order-2', '01a2c382-c09a-7001-8782-08b47326adac', NULL, '21474888019611649-out', 'd3acac01bc82523d4e2d18d04978b1f4b37b146ae4ed6ae16d0a6913373e2250', NULL, 0, 1798576457903, 1798576457906, NULL, '2.00', '01a2c382-c09a-7001-8782-08b47326adac', 1, 'id:644842516725');
INSERT INTO public.readers VALUES ('GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 21474888019611649, NULL, 5000019, 1798576460000, NULL, 0, 1841742288348177);
INSERT INTO public.totals VALUES ('GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 1798574400000, 'USDC:GBBD47IF6LWK7P7MDEVSCWR7DPUWV3NY3DTQEVFL4NAT4AQH3ZLLFLA5', '15.75', '0.00', '0.00', '0.00');
INSERT INTO public.totals VALUES ('GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 1798574400000, 'XLM', '29.75', '2.00', '0.00001', '0.00');
INSERT INTO public.transfers VALUES ('shop', 21474840774971393, '21474840774971393', 0, 'credited', NULL, '01a2c382-b77b-7001-8f28-6549af56bc56', '0.00', 0, 0, 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'in', 'payment', 'GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V', NULL, '', NULL, 'XLM', '1.00', 'text:272132366710', '6f6a47a180c5dc2d2fff382fcc32e55cb358db3d17a15ef1fbdd934c329d9a53', NULL, 7656391186444, NULL, 1798576453000, NULL, NULL, NULL, NULL);
INSERT INTO public.transfers VALUES ('shop', 21474862249807873, '21474862249807873', 0, 'credited', NULL, '01a2c382-c099-7001-9f47-122b48b60ce7', '0.00', 0, 0, 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'in', 'payment', 'GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V', NULL, '', NULL, 'USDC:GBBD47IF6LWK7P7MDEVSCWR7DPUWV3NY3DTQEVFL4NAT4AQH3ZLLFLA5', '12.50', 'text:795230364284', 'ed8ef57b8ed21d73caf531a90f17a6669964d699df4f36e08af0f91b25b2d047', NULL, 16324891228397, NULL, 1798576455000, NULL, NULL, NULL, NULL);
INSERT INTO public.transfers VALUES ('shop', 21474862249811969, '21474862249811969', 0, 'credited', NULL, '01a2c382-c09a-7001-8782-08b47326adac', '0.00', 0, 0, 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'in', 'payment', 'GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V', NULL, '', NULL, 'XLM', '7.00', 'text:257051058387', '24c835b098298bc54d3b5d52bb15a75fe93795e81d255ab13bf2c4469ec7d825', NULL, 2527644551554, NULL, 1798576455000, NULL, NULL, NULL, NULL);
INSERT INTO public.transfers VALUES ('shop', 21474862249816065, '21474862249816065', 0, 'credited', NULL, '01a2c382-c09b-7001-b9f2-bd5e385c0558', '0.00', 0, 0, 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'in', 'payment', 'GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V', NULL, '', NULL, 'XLM', '4.00', 'text:short', '7b898595f25583e0fb69131fc0eabdb5b6ee8fd02cdb274aa99bd25b212d1934', NULL, 8489411370789, NULL, 1798576455000, NULL, NULL, NULL, NULL);
INSERT INTO public.transfers VALUES ('shop', 21474862249820161, '21474862249820161', 0, 'credited', NULL, '01a2c382-c09c-7001-beaa-6202923002cc', '0.00', 0, 0, 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'in', 'payment', 'GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V', NULL, '', NULL, 'XLM', '0.9999999', 'text:493183599689', '1aee074428afd21ac0268d12a9d407da2828c016b9bc0d40219f9c29fb196983', NULL, 1850601652874, NULL, 1798576455000, NULL, NULL, NULL, NULL);
INSERT INTO public.transfers VALUES ('shop', 21474862249824257, '21474862249824257', 0, 'credited', NULL, '01a2c382-c0a4-7001-b0a5-43a577db3bfa', '0.00', 0, 0, 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'in', 'payment', 'GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V', NULL, '', NULL, 'XLM', '7.00', 'text:966354833430', '0461af8f241bcc37a933fb3902bafe845217b16020dafc5838873354f8f1890a', NULL, 301100233281, NULL, 1798576455000, NULL, NULL, NULL, NULL);
INSERT INTO public.transfers VALUES ('shop', 21474862249828353, '21474862249828353', 0, 'credited', NULL, NULL, '0.00', 0, 0, 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'in', 'payment', 'GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V', NULL, '', NULL, 'USDC:GBBD47IF6LWK7P7MDEVSCWR7DPUWV3NY3DTQEVFL4NAT4AQH3ZLLFLA5', '3.25', 'text:644095703018', 'd06f3159a60aec664f32761bcdce0ecc56a5e4418283c833ce4a7a1c592df487', NULL, 14323499244128, NULL, 1798576455000, NULL, '01a2c382-c0a0-7001-b95c-6448115ec033', NULL, NULL);
INSERT INTO public.transfers VALUES ('shop', 21474862249832449, '21474862249832449', 0, 'credited', NULL, NULL, '0.00', 0, 0, 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'in', 'payment', 'GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V', NULL, '', NULL, 'XLM', '1.75', 'text:742935486806', '0b31d70132663532bb3177a125cbb26426f95d250f84512b67dd348c30b06e08', NULL, 769293030182, NULL, 1798576455000, NULL, '01a2c382-c0a1-7001-a7f5-07ea4fd3a1d0', NULL, NULL);
INSERT INTO public.transfers VALUES ('shop', 21474862249836545, '21474862249836545', 0, 'unmatched', 'no_reference', NULL, '0.00', 0, 0, 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'in', 'payment', 'GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V', NULL, '', NULL, 'XLM', '3.00', NULL, 'afff1f57668426b1b5c33e7b2bc3bac8860bab570edb413e5710c50dda7437d5', NULL, 12094392333928, NULL, 1798576455000, NULL, NULL, NULL, NULL);
INSERT INTO public.transfers VALUES ('shop', 21474862249840641, '21474862249840641', 0, 'dismissed', 'unknown_reference', NULL, '0.00', 0, 0, 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'in', 'payment', 'GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V', NULL, '', NULL, 'XLM', '4.00', 'text:nobody', '1569f77647a31fdb8709d9b4a275bad4a705f0134ceaaefc451abd250ac7730b', NULL, 1471554217082, NULL, 1798576455000, NULL, NULL, NULL, 'nobody');
INSERT INTO public.transfers VALUES ('shop', 21474875134709761, '21474875134709761', 0, 'credited', NULL, '01a2c382-c09c-7001-beaa-6202923002cc', '0.00', 0, 0, 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'in', 'payment', 'GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V', NULL, '', NULL, 'XLM', '1.0000001', 'text:493183599689', '71a773b6c6270f7b434840a84fd7b41770dc35e4531f1c425bc55eab88a7e5f8', NULL, 7810250927202, NULL, 1798576456000, NULL, NULL, NULL, NULL);
INSERT INTO public.transfers VALUES ('shop', 21474888019611649, '21474888019611649-out', 0, 'sent', NULL, '01a2c382-c09a-7001-8782-08b47326adac', '0.00', 0, 0, 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'out', 'payment', 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', NULL, 'GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V', NULL, 'XLM', '2.00', 'id:644842516725', 'd3acac01bc82523d4e2d18d04978b1f4b37b146ae4ed6ae16d0a6913373e2250', NULL, 14546160851912, NULL, 1798576457000, NULL, NULL, '01a2c382-c8af-7001-8262-36e539f00eb4', '644842516725');
INSERT INTO public.volumes VALUES ('shop', 1798502400000, 'USDC:GBBD47IF6LWK7P7MDEVSCWR7DPUWV3NY3DTQEVFL4NAT4AQH3ZLLFLA5', '15.75', 2);
INSERT INTO public.volumes VALUES ('shop', 1798502400000, 'XLM', '22.75', 7);
ALTER TABLE ONLY public.accounts
    ADD CONSTRAINT accounts_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.actions
    ADD CONSTRAINT actions_pkey PRIMARY KEY (merchant, created_at, id);
ALTER TABLE ONLY public.addresses
    ADD CONSTRAINT addresses_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.adjustments
    ADD CONSTRAINT adjustments_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.api_keys
    ADD CONSTRAINT api_keys_pkey PRIMARY KEY (hash);
ALTER TABLE ONLY public.balances
    ADD CONSTRAINT balances_pkey PRIMARY KEY (account, asset);
ALTER TABLE ONLY public.bindings
    ADD CONSTRAINT bindings_pkey PRIMARY KEY (merchant, customer_id);
ALTER TABLE ONLY public.brands
    ADD CONSTRAINT brands_pkey PRIMARY KEY (merchant);
ALTER TABLE ONLY public.deliveries
    ADD CONSTRAINT deliveries_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.discrepancies
    ADD CONSTRAINT discrepancies_pkey PRIMARY KEY (merchant, id);
ALTER TABLE ONLY public.emissions
    ADD CONSTRAINT emissions_pkey PRIMARY KEY (contract, id);
ALTER TABLE ONLY public.endpoints
    ADD CONSTRAINT endpoints_pkey PRIMARY KEY (merchant, id);
ALTER TABLE ONLY public.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (merchant, seq);
ALTER TABLE ONLY public.idempotency
    ADD CONSTRAINT idempotency_pkey PRIMARY KEY (merchant, route, key);
ALTER TABLE ONLY public.intents
    ADD CONSTRAINT intents_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.leases
    ADD CONSTRAINT leases_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.links
    ADD CONSTRAINT links_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.logos
    ADD CONSTRAINT logos_pkey PRIMARY KEY (merchant);
ALTER TABLE ONLY public.merchants
    ADD CONSTRAINT merchants_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.meta
    ADD CONSTRAINT meta_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.payouts
    ADD CONSTRAINT payouts_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.readers
    ADD CONSTRAINT readers_pkey PRIMARY KEY (scope);
ALTER TABLE ONLY public.totals
    ADD CONSTRAINT totals_pkey PRIMARY KEY (account, hour, asset);
ALTER TABLE ONLY public.transfers
    ADD CONSTRAINT transfers_pkey PRIMARY KEY (merchant, "position", id);
ALTER TABLE ONLY public.volumes
    ADD CONSTRAINT volumes_pkey PRIMARY KEY (merchant, day, asset);
CREATE INDEX accounts_by_merchant ON public.accounts USING btree (merchant);
CREATE INDEX accounts_by_reader ON public.accounts USING btree (reader);
CREATE INDEX accounts_retired ON public.accounts USING btree (retired_at) WHERE (retired_at IS NOT NULL);
CREATE INDEX actions_by_age ON public.actions USING btree (created_at);
CREATE INDEX actions_by_subject ON public.actions USING btree (merchant, subject, created_at);
CREATE INDEX addresses_by_any_case_customer ON public.addresses USING btree (merchant, lower(customer_id), created_at) WHERE (lower(customer_id) IS NOT NULL);
CREATE INDEX addresses_by_customer ON public.addresses USING btree (merchant, customer_id, created_at) WHERE (customer_id IS NOT NULL);
CREATE UNIQUE INDEX addresses_by_reference ON public.addresses USING btree (reference, account);
CREATE INDEX addresses_by_status ON public.addresses USING btree (merchant, status, created_at, id);
CREATE UNIQUE INDEX addresses_one_for_a_customer ON public.addresses USING btree (merchant, customer_id, status) WHERE ((status = 'active'::text) AND (customer_id IS NOT NULL));
CREATE INDEX adjustments_by_kind ON public.adjustments USING btree (merchant, kind, closed_at, id);
CREATE INDEX api_keys_by_merchant ON public.api_keys USING btree (merchant, id);
CREATE INDEX bindings_by_account ON public.bindings USING btree (merchant, account) WHERE (account IS NOT NULL);
CREATE INDEX bindings_by_status ON public.bindings USING btree (merchant, status, created_at, id);
CREATE INDEX deliveries_by_endpoint ON public.deliveries USING btree (merchant, endpoint, status, created_at);
CREATE INDEX deliveries_by_event ON public.deliveries USING btree (merchant, event_seq);
CREATE INDEX deliveries_by_status ON public.deliveries USING btree (merchant, status, created_at);
CREATE INDEX deliveries_due ON public.deliveries USING btree (lane, can_wait, due_at, id) WHERE (due_at IS NOT NULL);
CREATE INDEX deliveries_waiting ON public.deliveries USING btree (subject, status, endpoint, event_seq) WHERE (status = 'pending'::text);
CREATE INDEX emissions_by_age ON public.emissions USING btree (quiet_since);
CREATE INDEX emissions_by_subject ON public.emissions USING btree (subject);
CREATE INDEX endpoints_paused ON public.endpoints USING btree (is_gone) WHERE (paused = 1);
CREATE INDEX events_by_name ON public.events USING btree (merchant, name, seq);
CREATE INDEX events_by_subject ON public.events USING btree (subject, seq);
CREATE INDEX idempotency_by_age ON public.idempotency USING btree (created_at);
CREATE INDEX intents_by_any_case_customer ON public.intents USING btree (merchant, lower(customer_id), created_at) WHERE (lower(customer_id) IS NOT NULL);
CREATE INDEX intents_by_any_case_order ON public.intents USING btree (merchant, lower(reference_id), created_at) WHERE (lower(reference_id) IS NOT NULL);
CREATE INDEX intents_by_customer ON public.intents USING btree (merchant, customer_id, created_at) WHERE (customer_id IS NOT NULL);
CREATE INDEX intents_by_deadline ON public.intents USING btree (substr(account, 45), expiry_due) WHERE (expiry_due IS NOT NULL);
CREATE INDEX intents_by_link ON public.intents USING btree (merchant, link, state, created_at) WHERE (link IS NOT NULL);
CREATE INDEX intents_by_order ON public.intents USING btree (merchant, reference_id, created_at) WHERE (reference_id IS NOT NULL);
CREATE UNIQUE INDEX intents_by_reference ON public.intents USING btree (reference, substr(account, 41));
CREATE INDEX intents_by_state ON public.intents USING btree (merchant, state, created_at);
CREATE INDEX links_by_status ON public.links USING btree (merchant, status, created_at, id);
CREATE INDEX payouts_awaited ON public.payouts USING btree (merchant, match_key) WHERE (match_key IS NOT NULL);
CREATE INDEX payouts_by_any_case_memo ON public.payouts USING btree (merchant, lower(memo), created_at);
CREATE INDEX payouts_by_any_case_order ON public.payouts USING btree (merchant, lower(reference_id), created_at) WHERE (lower(reference_id) IS NOT NULL);
CREATE INDEX payouts_by_destination ON public.payouts USING btree (merchant, destination, created_at);
CREATE INDEX payouts_by_intent ON public.payouts USING btree (merchant, about, created_at) WHERE (about IS NOT NULL);
CREATE INDEX payouts_by_memo ON public.payouts USING btree (merchant, generated_memo) WHERE (generated_memo IS NOT NULL);
CREATE UNIQUE INDEX payouts_by_sending ON public.payouts USING btree (merchant, sent_by) WHERE (sent_by IS NOT NULL);
CREATE INDEX payouts_by_status ON public.payouts USING btree (merchant, status, created_at, id);
CREATE INDEX payouts_by_transfer ON public.payouts USING btree (merchant, transfer, created_at) WHERE (transfer IS NOT NULL);
CREATE INDEX transfers_by_address ON public.transfers USING btree (merchant, address, closed_at) WHERE (address IS NOT NULL);
CREATE INDEX transfers_by_amount ON public.transfers USING btree (merchant, amount, closed_at);
CREATE INDEX transfers_by_inner_tx ON public.transfers USING btree (merchant, inner_tx_key) WHERE (inner_tx_key IS NOT NULL);
CREATE INDEX transfers_by_intent ON public.transfers USING btree (merchant, intent, closed_at) WHERE (intent IS NOT NULL);
CREATE INDEX transfers_by_memo ON public.transfers USING btree (merchant, memo_key, closed_at) WHERE (memo_key IS NOT NULL);
CREATE INDEX transfers_by_reason ON public.transfers USING btree (merchant, reason, closed_at, id) WHERE (reason IS NOT NULL);
CREATE INDEX transfers_by_sender ON public.transfers USING btree (merchant, substr(sender, 49), closed_at);
CREATE INDEX transfers_by_status ON public.transfers USING btree (merchant, status, closed_at);
CREATE INDEX transfers_by_tx ON public.transfers USING btree (merchant, tx_key);
CREATE INDEX transfers_held ON public.transfers USING btree (merchant, held, "position") WHERE (held = 1);
ALTER TABLE ONLY public.accounts
    ADD CONSTRAINT accounts_merchant_fkey FOREIGN KEY (merchant) REFERENCES public.merchants(id);
ALTER TABLE ONLY public.api_keys
    ADD CONSTRAINT api_keys_merchant_fkey FOREIGN KEY (merchant) REFERENCES public.merchants(id);
ALTER TABLE ONLY public.brands
    ADD CONSTRAINT brands_merchant_fkey FOREIGN KEY (merchant) REFERENCES public.merchants(id);
ALTER TABLE ONLY public.endpoints
    ADD CONSTRAINT endpoints_merchant_fkey FOREIGN KEY (merchant) REFERENCES public.merchants(id);
ALTER TABLE ONLY public.logos
    ADD CONSTRAINT logos_merchant_fkey FOREIGN KEY (merchant) REFERENCES public.merchants(id);
