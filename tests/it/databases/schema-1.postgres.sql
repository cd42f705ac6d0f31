-- A dump of the database that `lumenhook serve` at commit 8755ac4 wrote, on a simulated network.
-- Only the receiver's URL has been replaced.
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
    subject text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.api_keys (
    hash text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    merchant text NOT NULL COLLATE pg_catalog."C",
    from_settings bigint NOT NULL,
    created_at bigint NOT NULL,
    revoked_at bigint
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
    CONSTRAINT deliveries_check CHECK (((status = 'pending'::text) OR (((status = 'delivered'::text) OR (status = 'failed'::text)) AND (due_at IS NULL))))
);
ALTER TABLE ONLY public.deliveries ALTER COLUMN merchant SET (n_distinct=1);
CREATE TABLE public.emissions (
    contract text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    subject text NOT NULL COLLATE pg_catalog."C",
    approvals bigint NOT NULL,
    raw text COLLATE pg_catalog."C"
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
CREATE TABLE public.merchants (
    id text NOT NULL COLLATE pg_catalog."C",
    account text NOT NULL COLLATE pg_catalog."C",
    bind_customers bigint NOT NULL,
    from_settings bigint NOT NULL,
    event_count bigint NOT NULL,
    created_at bigint NOT NULL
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
    CONSTRAINT transfers_check CHECK ((((status = 'credited'::text) AND (intent IS NOT NULL) AND (reason IS NULL) AND (direction = 'in'::text)) OR (((status = 'unmatched'::text) OR (status = 'dismissed'::text) OR (status = 'refunded'::text)) AND (reason IS NOT NULL) AND (direction = 'in'::text)) OR ((status = 'sent'::text) AND (direction = 'out'::text)))),
    CONSTRAINT transfers_check1 CHECK (((held = 0) OR (status = 'unmatched'::text)))
);
ALTER TABLE ONLY public.transfers ALTER COLUMN merchant SET (n_distinct=1);
CREATE TABLE public.volumes (
    merchant text NOT NULL COLLATE pg_catalog."C",
    day bigint NOT NULL,
    asset text NOT NULL COLLATE pg_catalog."C",
    amount text NOT NULL COLLATE pg_catalog."C",
    transfers bigint NOT NULL
);
INSERT INTO public.accounts VALUES ('GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'shop', 1798280140333, 0, NULL, 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH');
INSERT INTO public.accounts VALUES ('GCEWWNS456JJ365NBMQWBCQOZCIMZCSHJ7Z5ERJZJAQEFKJR2NTNWUDH', 'by-admin', 1798280140456, 0, NULL, 'GCEWWNS456JJ365NBMQWBCQOZCIMZCSHJ7Z5ERJZJAQEFKJR2NTNWUDH');
INSERT INTO public.actions VALUES ('by-admin', 1798280200456, '01a2b1da-4108-7001-8c1b-25b0fc6768cc', 'admin', 'merchant.create', 'by-admin');
INSERT INTO public.actions VALUES ('shop', 1798280200556, '01a2b1da-416c-7001-8c8b-c2dcaf30d674', '01a2b1da-408d-7001-b1c9-02838751732a', 'payment.cancel', '01a2b1da-4152-7001-bc88-dcec7abcd1bf');
INSERT INTO public.actions VALUES ('shop', 1798280204133, '01a2b1da-4f65-7001-af90-28d4b4da2967', '01a2b1da-408d-7001-b1c9-02838751732a', 'transfer.dismiss', '21474849364910081');
INSERT INTO public.actions VALUES ('shop', 1798280204144, '01a2b1da-4f70-7003-9a45-5a7fe76a438a', '01a2b1da-408d-7001-b1c9-02838751732a', 'refund.create', '01a2b1da-4f70-7001-97a7-7c86af836349');
INSERT INTO public.actions VALUES ('shop', 1798280204161, '01a2b1da-4f81-7003-908e-2d1b8a9a797f', '01a2b1da-408d-7001-b1c9-02838751732a', 'refund.create', '01a2b1da-4f81-7001-8461-efcf9cb55667');
INSERT INTO public.actions VALUES ('shop', 1798280204181, '01a2b1da-4f95-7003-ad26-ee183207cf22', '01a2b1da-408d-7001-b1c9-02838751732a', 'payout.create', '01a2b1da-4f95-7001-ba9d-b60dde429aad');
INSERT INTO public.actions VALUES ('shop', 1798280204191, '01a2b1da-4f9f-7001-b863-0a68132b7629', '01a2b1da-408d-7001-b1c9-02838751732a', 'payout.cancel', '01a2b1da-4f95-7001-ba9d-b60dde429aad');
INSERT INTO public.actions VALUES ('shop', 1798280204582, '01a2b1da-5126-7002-8de6-e14c570964cd', '01a2b1da-408d-7001-b1c9-02838751732a', 'endpoint.create', '01a2b1da-5126-7001-82f2-187df6e0c251');
INSERT INTO public.actions VALUES ('shop', 1798280204591, '01a2b1da-512f-7001-899a-90eedd691385', '01a2b1da-408d-7001-b1c9-02838751732a', 'endpoint.read_secret', '01a2b1da-5126-7001-82f2-187df6e0c251');
INSERT INTO public.api_keys VALUES ('37f58688d85be70658da5698fb7f282682b0b73897f132317bc7fff9a68fb7c3', '01a2b1da-408d-7001-b1c9-02838751732a', 'shop', 1, 1798280200333, NULL);
INSERT INTO public.api_keys VALUES ('579320ffd98e957debc58fde34e9c990e50de65f7e399ddf0153e76d0ff0eca9', '01a2b1da-4108-7002-8ef2-8b9520b04356', 'by-admin', 0, 1798280200456, NULL);
INSERT INTO public.bindings VALUES ('shop', 'ada', 'abe793ba-e411-8146-baa4-6b0705655fca', 'pending_review', 'GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V', 'GCHFSZSVJEEMYBEEBUEXLK2NLBYGIOYWJH4F44TH623TFJ5AX3ZYG7YI', '21474849364922369', 1798280200592, 1798280200621);
INSERT INTO public.deliveries VALUES ('01a2b1da-416c-7002-9d28-81eebee77d34', 'shop', 'default', 'shop default 0 ', '01a2b1da-4152-7001-bc88-dcec7abcd1bf', 1, '02bea0cf-b2c1-8a44-9a7b-ec78dde28ff2', 'payment.cancelled', 1, '02bea0cf-b2c1-8a44-9a7b-ec78dde28ff2', NULL, 'stellargate', 'https://shop.example/hook', 'delivered', NULL, 1798280200556, 1798280214575, 0, 1, NULL, 1798280200556, '[{"at":"2026-12-26T10:16:40.584Z","status_code":200,"duration_ms":9,"error":null}]', '{"event":"payment.cancelled","event_id":"02bea0cf-b2c1-8a44-9a7b-ec78dde28ff2","payment_id":"01a2b1da-4152-7001-bc88-dcec7abcd1bf","merchant_id":"shop","sequence":1,"reference_id":null,"tx_hash":null,"amount":"10.00","paid_amount":null,"asset":"XLM","asset_issuer":null,"status":"cancelled"}');
INSERT INTO public.deliveries VALUES ('01a2b1da-4190-7003-bd2e-d805b7d30202', 'shop', 'default', 'shop default 0 ', '01a2b1da-413d-7001-baa5-3517a7342951', 4, 'beef331b-6fad-8898-99bd-5d5fd217729c', 'payment.overpaid', 1, 'beef331b-6fad-8898-99bd-5d5fd217729c', NULL, 'stellargate', 'https://shop.example/hook', 'delivered', NULL, 1798280200592, 1798280214613, 0, 1, NULL, 1798280200592, '[{"at":"2026-12-26T10:16:40.633Z","status_code":200,"duration_ms":3,"error":null}]', '{"event":"payment.overpaid","event_id":"beef331b-6fad-8898-99bd-5d5fd217729c","payment_id":"01a2b1da-413d-7001-baa5-3517a7342951","merchant_id":"shop","sequence":1,"reference_id":"order-2","tx_hash":"f756255dca930953900c63024db934968cda60501184509aa32ed0ab89d5cc11","amount":"10.00","paid_amount":"12.50","asset":"USDC","asset_issuer":"GBBD47IF6LWK7P7MDEVSCWR7DPUWV3NY3DTQEVFL4NAT4AQH3ZLLFLA5","status":"completed","delta":"2.50"}');
INSERT INTO public.deliveries VALUES ('01a2b1da-4190-7001-8f27-664d22e353f8', 'shop', 'default', 'shop default 0 ', '01a2b1da-412c-7001-92a4-d600ad3c3f4f', 2, 'd23fcb42-a674-8650-b66c-9fd8e4e20bfc', 'payment.completed', 1, 'd23fcb42-a674-8650-b66c-9fd8e4e20bfc', NULL, 'stellargate', 'https://shop.example/hook', 'delivered', NULL, 1798280200592, 1798280214613, 0, 1, NULL, 1798280200592, '[{"at":"2026-12-26T10:16:40.633Z","status_code":200,"duration_ms":3,"error":null}]', '{"event":"payment.completed","event_id":"d23fcb42-a674-8650-b66c-9fd8e4e20bfc","payment_id":"01a2b1da-412c-7001-92a4-d600ad3c3f4f","merchant_id":"shop","sequence":1,"reference_id":"order-1","tx_hash":"98fae9635ea2c285a3190292dc9c08867b1deaca05579268c4bbdcb325e395ff","amount":"10.00","paid_amount":"10.00","asset":"XLM","asset_issuer":null,"status":"completed"}');
INSERT INTO public.deliveries VALUES ('01a2b1da-4190-7002-a021-5d02cafec311', 'shop', 'default', 'shop default 0 ', 'abe793ba-e411-8146-baa4-6b0705655fca', 3, '72289d0d-fc9d-8e82-aac7-b1b546c3567c', 'binding.completed', 1, '72289d0d-fc9d-8e82-aac7-b1b546c3567c', NULL, 'stellargate', 'https://shop.example/hook', 'delivered', NULL, 1798280200592, 1798280214613, 0, 1, NULL, 1798280200592, '[{"at":"2026-12-26T10:16:40.633Z","status_code":200,"duration_ms":3,"error":null}]', '{"event":"binding.completed","event_id":"72289d0d-fc9d-8e82-aac7-b1b546c3567c","binding_id":"abe793ba-e411-8146-baa4-6b0705655fca","customer_id":"ada","status":"active"}');
INSERT INTO public.deliveries VALUES ('01a2b1da-4190-7004-9f0d-1ae521a430f3', 'shop', 'default', 'shop default 0 ', '01a2b1da-4144-7001-8f1b-dca5495ac7a2', 5, '965c74c0-6179-899f-9bd7-b7b2eb9e7ca9', 'payment.underpaid', 1, '965c74c0-6179-899f-9bd7-b7b2eb9e7ca9', NULL, 'stellargate', 'https://shop.example/hook', 'delivered', NULL, 1798280200592, 1798280214613, 0, 1, NULL, 1798280200592, '[{"at":"2026-12-26T10:16:40.633Z","status_code":200,"duration_ms":3,"error":null}]', '{"event":"payment.underpaid","event_id":"965c74c0-6179-899f-9bd7-b7b2eb9e7ca9","payment_id":"01a2b1da-4144-7001-8f1b-dca5495ac7a2","merchant_id":"shop","sequence":1,"reference_id":null,"tx_hash":"e53317f383c68c6c118ad20c342d0608747012cc5e9bb0db133dc5e5a397389b","amount":"10.00","paid_amount":"4.00","asset":"XLM","asset_issuer":null,"status":"underpaid","delta":"6.00"}');
INSERT INTO public.deliveries VALUES ('01a2b1da-41ad-7001-b012-55cde0cdeebe', 'shop', 'default', 'shop default 0 ', 'transfer 21474849364905985', 6, '9bf92c5b-f58d-8ac0-8025-72cbb6df24bf', 'transfer.unmatched', 0, '9bf92c5b-f58d-8ac0-8025-72cbb6df24bf', NULL, 'stellargate', 'https://shop.example/hook', 'delivered', NULL, 1798280200621, 1798280214652, 0, 1, NULL, 1798280200621, '[{"at":"2026-12-26T10:16:40.660Z","status_code":200,"duration_ms":3,"error":null}]', '{"event":"transfer.unmatched","event_id":"9bf92c5b-f58d-8ac0-8025-72cbb6df24bf","transfer_id":"21474849364905985","merchant_id":"shop","reason":"no_reference","amount":"3.00","asset":"XLM","asset_issuer":null,"from":"GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V","memo":null,"tx_hash":"73daf4ce460bf59e75cb8782ce77aab8ca9d5b1701537f0b6759295b17ce3044","payment_id":null}');
INSERT INTO public.deliveries VALUES ('01a2b1da-4f8c-7001-8109-bd0264a28ab4', 'shop', 'default', 'shop default 0 ', '01a2b1da-413d-7001-baa5-3517a7342951', 15, 'a095d058-935f-867a-93d1-25d433c123db', 'payout.completed', 0, 'a095d058-935f-867a-93d1-25d433c123db', NULL, 'stellargate', 'https://shop.example/hook', 'delivered', NULL, 1798280204172, 1798280218186, 0, 1, NULL, 1798280204172, '[{"at":"2026-12-26T10:16:44.190Z","status_code":200,"duration_ms":5,"error":null}]', '{"event":"payout.completed","event_id":"a095d058-935f-867a-93d1-25d433c123db","payout_id":"01a2b1da-4f81-7001-8461-efcf9cb55667","reference_id":"order-2","kind":"refund","status":"completed","payment_id":"01a2b1da-413d-7001-baa5-3517a7342951","tx_hash":"097619daa4b39005e6936203d82d74e31d792dfbe26a9acc90d3492f663594cc"}');
INSERT INTO public.deliveries VALUES ('01a2b1da-4fc3-7001-861d-47745933e099', 'shop', 'default', 'shop default 0 ', '01a2b1da-4fb0-7001-aba0-930e57aba3dd', 16, 'bf256b97-c1e9-8dd5-8d94-a34ef0a082d1', 'payment.completed', 1, 'bf256b97-c1e9-8dd5-8d94-a34ef0a082d1', NULL, 'stellargate', 'https://shop.example/hook', 'delivered', NULL, 1798280204227, 1798280218249, 0, 1, NULL, 1798280204227, '[{"at":"2026-12-26T10:16:44.256Z","status_code":200,"duration_ms":3,"error":null}]', '{"event":"payment.completed","event_id":"bf256b97-c1e9-8dd5-8d94-a34ef0a082d1","payment_id":"01a2b1da-4fb0-7001-aba0-930e57aba3dd","merchant_id":"shop","sequence":1,"reference_id":null,"tx_hash":"11a8de712ce004c2090dd8b48808b280b28d7bf4c601c09f15827fcfed190cc3","amount":"1.00","paid_amount":"1.00","asset":"XLM","asset_issuer":null,"status":"completed"}');
INSERT INTO public.deliveries VALUES ('01a2b1da-41ad-7002-bb24-b1c3b3e49ffd', 'shop', 'default', 'shop default 0 ', 'transfer 21474849364910081', 7, '06d87859-1a52-8d4d-bc73-b32b127ac299', 'transfer.unmatched', 0, '06d87859-1a52-8d4d-bc73-b32b127ac299', NULL, 'stellargate', 'https://shop.example/hook', 'delivered', NULL, 1798280200621, 1798280214652, 0, 1, NULL, 1798280200621, '[{"at":"2026-12-26T10:16:40.662Z","status_code":200,"duration_ms":2,"error":null}]', '{"event":"transfer.unmatched","event_id":"06d87859-1a52-8d4d-bc73-b32b127ac299","transfer_id":"21474849364910081","merchant_id":"shop","reason":"unknown_reference","amount":"4.00","asset":"XLM","asset_issuer":null,"from":"GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V","memo":"=typo","tx_hash":"5267156545338c073da886ae3b83cc5c6ad1696ff46234079b8867f46f82ef65","payment_id":null}');
INSERT INTO public.deliveries VALUES ('01a2b1da-41ad-7003-9c19-308b265fac40', 'shop', 'default', 'shop default 0 ', 'transfer 21474849364914177', 8, '4e891970-07dc-8b93-a555-1ab973dcf7c3', 'transfer.unmatched', 0, '4e891970-07dc-8b93-a555-1ab973dcf7c3', NULL, 'stellargate', 'https://shop.example/hook', 'delivered', NULL, 1798280200621, 1798280214652, 0, 1, NULL, 1798280200621, '[{"at":"2026-12-26T10:16:40.663Z","status_code":200,"duration_ms":2,"error":null}]', '{"event":"transfer.unmatched","event_id":"4e891970-07dc-8b93-a555-1ab973dcf7c3","transfer_id":"21474849364914177","merchant_id":"shop","reason":"unknown_reference","amount":"5.00","asset":"XLM","asset_issuer":null,"from":"GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V","memo":"99","tx_hash":"82562ee1c85ded424d03604f02fde369829c5ba1212964f9ff5bcbd4432794cc","payment_id":null}');
INSERT INTO public.deliveries VALUES ('01a2b1da-41ad-7004-997d-7efb53f51992', 'shop', 'default', 'shop default 0 ', '01a2b1da-415c-7001-b165-d42b981e9f60', 9, '11566e04-a547-812b-8e2e-9415cef77be9', 'transfer.unmatched', 0, '11566e04-a547-812b-8e2e-9415cef77be9', NULL, 'stellargate', 'https://shop.example/hook', 'delivered', NULL, 1798280200621, 1798280214652, 0, 1, NULL, 1798280200621, '[{"at":"2026-12-26T10:16:40.663Z","status_code":200,"duration_ms":2,"error":null}]', '{"event":"transfer.unmatched","event_id":"11566e04-a547-812b-8e2e-9415cef77be9","transfer_id":"21474849364922369","merchant_id":"shop","reason":"payer_in_review","amount":"10.00","asset":"XLM","asset_issuer":null,"from":"GCHFSZSVJEEMYBEEBUEXLK2NLBYGIOYWJH4F44TH623TFJ5AX3ZYG7YI","memo":"810646443860","tx_hash":"0a43aaf64fce28a68c489455bad9f60e7a49f6ce3731b0ac2b00dcdcf1f66160","payment_id":"01a2b1da-415c-7001-b165-d42b981e9f60"}');
INSERT INTO public.deliveries VALUES ('01a2b1da-41ad-7006-b6aa-76db7b183d5c', 'shop', 'default', 'shop default 0 ', 'transfer 21474849364926465-rawc5fbd84e', 11, 'dd793da1-ec15-84dd-89a3-04e2cff5620b', 'transfer.unmatched', 0, 'dd793da1-ec15-84dd-89a3-04e2cff5620b', NULL, 'stellargate', 'https://shop.example/hook', 'delivered', NULL, 1798280200621, 1798280214652, 0, 1, NULL, 1798280200621, '[{"at":"2026-12-26T10:16:40.657Z","status_code":200,"duration_ms":5,"error":null}]', '{"event":"transfer.unmatched","event_id":"dd793da1-ec15-84dd-89a3-04e2cff5620b","transfer_id":"21474849364926465-rawc5fbd84e","merchant_id":"shop","reason":"unreadable","amount":null,"asset":null,"asset_issuer":null,"from":null,"memo":null,"tx_hash":"9c582ae95202bcba96f806a30ac273677f50b420deec467a3cdae0ec3acdc856","payment_id":null}');
INSERT INTO public.deliveries VALUES ('01a2b1da-41ad-7005-9b14-f8fe125a172f', 'shop', 'default', 'shop default 0 ', 'abe793ba-e411-8146-baa4-6b0705655fca', 10, '76328b07-2028-8b70-bd29-bf62b29b088f', 'binding.review', 1, '76328b07-2028-8b70-bd29-bf62b29b088f', NULL, 'stellargate', 'https://shop.example/hook', 'delivered', NULL, 1798280200666, 1798280214676, 0, 1, NULL, 1798280200621, '[{"at":"2026-12-26T10:16:40.679Z","status_code":200,"duration_ms":1,"error":null}]', '{"event":"binding.review","event_id":"76328b07-2028-8b70-bd29-bf62b29b088f","binding_id":"abe793ba-e411-8146-baa4-6b0705655fca","customer_id":"ada","status":"pending_review"}');
INSERT INTO public.deliveries VALUES ('01a2b1da-44e9-7001-bafd-d6500bef691c', 'shop', 'default', 'shop default 0 ', 'CBTPVH45GGDLTQJ2M2YAJ7ELWXZTLHCN5MLRS4TGRFP3RU6GPQ5RP5IG 0 15', 12, '46c455d1-ee34-8098-b53d-1de3bfc45706', 'settlement_proposed', 1, '46c455d1-ee34-8098-b53d-1de3bfc45706', NULL, 'stellargate', 'https://shop.example/hook', 'delivered', NULL, 1798280201449, 1798280215456, 0, 1, NULL, 1798280201449, '[{"at":"2026-12-26T10:16:41.461Z","status_code":200,"duration_ms":2,"error":null}]', '{"event":"settlement_proposed","event_id":"46c455d1-ee34-8098-b53d-1de3bfc45706","settlement_id":"15","merchant_address":"GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH","amount":"5000000","token":"USDC","tx_hash":"7ea1577d345728f1cc612b8ed7487e23aca800d6d9f2e0fbff738759fc881c30"}');
INSERT INTO public.deliveries VALUES ('01a2b1da-4cab-7001-a2ca-850f53a73d0a', 'shop', 'default', 'shop default 0 ', '01a2b1da-414b-7001-a5d1-95c6ade3f19f', 13, 'af69582d-688c-8ac4-a341-2de24cf321d1', 'payment.expired', 1, 'af69582d-688c-8ac4-a341-2de24cf321d1', NULL, 'stellargate', 'https://shop.example/hook', 'delivered', NULL, 1798280203435, 1798280217439, 0, 1, NULL, 1798280203435, '[{"at":"2026-12-26T10:16:43.443Z","status_code":200,"duration_ms":5,"error":null}]', '{"event":"payment.expired","event_id":"af69582d-688c-8ac4-a341-2de24cf321d1","payment_id":"01a2b1da-414b-7001-a5d1-95c6ade3f19f","merchant_id":"shop","sequence":1,"reference_id":null,"tx_hash":null,"amount":"10.00","paid_amount":null,"asset":"XLM","asset_issuer":null,"status":"expired"}');
INSERT INTO public.deliveries VALUES ('01a2b1da-4dff-7001-9ba0-ae0042506c26', 'shop', 'default', 'shop default 0 ', '01a2b1da-4df9-7001-98a4-ecff69dbbf32', 14, 'ebef34fa-13b9-8ad0-b1cd-acdcd4dbb878', 'payment.completed', 1, 'ebef34fa-13b9-8ad0-b1cd-acdcd4dbb878', NULL, 'stellargate', 'https://shop.example/hook', 'delivered', NULL, 1798280203775, 1798280217793, 0, 1, NULL, 1798280203775, '[{"at":"2026-12-26T10:16:43.796Z","status_code":200,"duration_ms":0,"error":null}]', '{"event":"payment.completed","event_id":"ebef34fa-13b9-8ad0-b1cd-acdcd4dbb878","payment_id":"01a2b1da-4df9-7001-98a4-ecff69dbbf32","merchant_id":"shop","sequence":1,"reference_id":null,"tx_hash":"d60d0cd9349ebd8152d07613c14b4f33d7a1657461dea37f5a1339a24340cc15","amount":"1.00","paid_amount":"1.00","asset":"XLM","asset_issuer":null,"status":"completed"}');
INSERT INTO public.deliveries VALUES ('01a2b1da-5137-7002-a160-9448cff70093', 'shop', 'default', 'shop default 0 ', '01a2b1da-5137-7001-b6af-49a5dc4f52f6', 17, '7b881153-f369-80cb-9e31-649191f33f7a', 'deposit.received', 0, '7b881153-f369-80cb-9e31-649191f33f7a', NULL, 'stellargate', 'https://shop.example/hook', 'pending', 1798280835499, 1798280835499, 0, 1, 1, NULL, 1798280204599, '[{"at":"2026-12-26T10:16:44.609Z","status_code":400,"duration_ms":3,"error":"HTTP 400"}]', '{"event":"deposit.received","event_id":"7b881153-f369-80cb-9e31-649191f33f7a","data":{"of": "the merchant''s own"}}');
INSERT INTO public.deliveries VALUES ('01a2b1da-5155-7001-b673-609d8527cd7d', 'shop', 'default', 'shop default 0 ', '01a2b1da-5143-7001-b190-c4fbbb8cce26', 18, '454fba2c-7c0b-8ecf-be91-78d600a96762', 'payment.underpaid', 1, '454fba2c-7c0b-8ecf-be91-78d600a96762', NULL, 'stellargate', 'https://shop.example/hook', 'pending', 1798280804629, 1798280864208, 0, 1, 1, NULL, 1798280204629, '[{"at":"2026-12-26T10:16:44.653Z","status_code":400,"duration_ms":0,"error":"HTTP 400"}]', '{"event":"payment.underpaid","event_id":"454fba2c-7c0b-8ecf-be91-78d600a96762","payment_id":"01a2b1da-5143-7001-b190-c4fbbb8cce26","merchant_id":"shop","sequence":1,"reference_id":null,"tx_hash":"e0f46ef08c466a645b149c024071097aa6bce0b70bcdd8f1630d86ced72ac719","amount":"10.00","paid_amount":"3.00","asset":"XLM","asset_issuer":null,"status":"underpaid","delta":"7.00"}');
INSERT INTO public.deliveries VALUES ('01a2b1da-5137-7003-825a-0fe74fbf4b2a', 'shop', '01a2b1da-5126-7001-82f2-187df6e0c251', 'shop 01a2b1da-5126-7001-82f2-187df6e0c251 0 ', '01a2b1da-5137-7001-b6af-49a5dc4f52f6', 17, '7b881153-f369-80cb-9e31-649191f33f7a', 'deposit.received', 0, '7b881153-f369-80cb-9e31-649191f33f7a', NULL, 'envelope', 'https://shop.example/second', 'failed', NULL, 1798280204599, 0, 0, 1, NULL, 1798280204599, '[{"at":"2026-12-26T10:16:44.609Z","status_code":400,"duration_ms":8,"error":"HTTP 400"}]', '{"eventId":"7b881153-f369-80cb-9e31-649191f33f7a","data":{"id":"7b881153-f369-80cb-9e31-649191f33f7a","type":"deposit.received","timestamp":"2026-12-26T10:16:44.599Z","data":{"of": "the merchant''s own"},"metadata":{"requestId":null}}}');
INSERT INTO public.deliveries VALUES ('01a2b1da-5155-7002-88ba-6fa75069d535', 'shop', 'default', 'shop default 0 ', '01a2b1da-5143-7001-b190-c4fbbb8cce26', 19, '6725142d-13f6-8baf-9881-d884b0a27d34', 'payment.completed', 1, '6725142d-13f6-8baf-9881-d884b0a27d34', NULL, 'stellargate', 'https://shop.example/hook', 'pending', NULL, 1798280804629, 0, 0, 0, NULL, 1798280204629, '[]', '{"event":"payment.completed","event_id":"6725142d-13f6-8baf-9881-d884b0a27d34","payment_id":"01a2b1da-5143-7001-b190-c4fbbb8cce26","merchant_id":"shop","sequence":2,"reference_id":null,"tx_hash":"8d9b8f5e88a9f84583574872a053e24c02dc94f626e72949054f75b2d6714452","amount":"10.00","paid_amount":"10.00","asset":"XLM","asset_issuer":null,"status":"completed"}');
INSERT INTO public.deliveries VALUES ('01a2b1da-5155-7003-aed0-4a83d687e11e', 'shop', 'default', 'shop default 0 ', 'transfer 21474905199489025', 20, 'a5512bbf-f006-8e16-8059-3f3e37f0304e', 'transfer.unmatched', 0, 'a5512bbf-f006-8e16-8059-3f3e37f0304e', NULL, 'stellargate', 'https://shop.example/hook', 'pending', 1798280839110, 1798280839110, 0, 1, 1, NULL, 1798280204629, '[{"at":"2026-12-26T10:16:44.653Z","status_code":400,"duration_ms":1,"error":"HTTP 400"}]', '{"event":"transfer.unmatched","event_id":"a5512bbf-f006-8e16-8059-3f3e37f0304e","transfer_id":"21474905199489025","merchant_id":"shop","reason":"unknown_reference","amount":"6.00","asset":"XLM","asset_issuer":null,"from":"GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V","memo":"no such order","tx_hash":"ee58574e76792633e796cf3fd0f412556256557e72170a4b43e3357a28cf941d","payment_id":null}');
INSERT INTO public.emissions VALUES ('CBTPVH45GGDLTQJ2M2YAJ7ELWXZTLHCN5MLRS4TGRFP3RU6GPQ5RP5IG', '0-21474853659873281-0', 'CBTPVH45GGDLTQJ2M2YAJ7ELWXZTLHCN5MLRS4TGRFP3RU6GPQ5RP5IG 0 15', 1, NULL);
INSERT INTO public.endpoints VALUES ('shop', 'default', 'https://shop.example/hook', 'stellargate', 'sha256', '', 'whsec_bHVtZW5ob29rLXRlc3Qtc2VjcmV0LTAxMjM0NTY3', NULL, 0, 1, 0, 0, 1798280200333, 1798280200333);
INSERT INTO public.endpoints VALUES ('by-admin', 'default', NULL, 'stellargate', 'sha256', '', 'whsec_I/1psZai6NpH/xfpnNWv4bsUrryAzuEzbXbm4uc2', NULL, 0, 1, 0, 0, 1798280200456, 1798280200456);
INSERT INTO public.endpoints VALUES ('shop', '01a2b1da-5126-7001-82f2-187df6e0c251', 'https://shop.example/second', 'envelope', 'sha256', 'deposit.received', 'whsec_k0LU6A5SvJq4TR9MnNWA2ajvnAYmWsnN6QbhH824', NULL, 0, 1, 0, 0, 1798280204582, 1798280204582);
INSERT INTO public.events VALUES ('shop', 1, '02bea0cf-b2c1-8a44-9a7b-ec78dde28ff2', 'payment.cancelled', '01a2b1da-4152-7001-bc88-dcec7abcd1bf', '{"event_id":"02bea0cf-b2c1-8a44-9a7b-ec78dde28ff2","payment_id":"01a2b1da-4152-7001-bc88-dcec7abcd1bf","merchant_id":"shop","sequence":1,"reference_id":null,"tx_hash":null,"amount":"10.00","paid_amount":null,"asset":"XLM","asset_issuer":null,"status":"cancelled"}', 1798280200556);
INSERT INTO public.events VALUES ('shop', 2, 'd23fcb42-a674-8650-b66c-9fd8e4e20bfc', 'payment.completed', '01a2b1da-412c-7001-92a4-d600ad3c3f4f', '{"event_id":"d23fcb42-a674-8650-b66c-9fd8e4e20bfc","payment_id":"01a2b1da-412c-7001-92a4-d600ad3c3f4f","merchant_id":"shop","sequence":1,"reference_id":"order-1","tx_hash":"98fae9635ea2c285a3190292dc9c08867b1deaca05579268c4bbdcb325e395ff","amount":"10.00","paid_amount":"10.00","asset":"XLM","asset_issuer":null,"status":"completed"}', 1798280200592);
INSERT INTO public.events VALUES ('shop', 3, '72289d0d-fc9d-8e82-aac7-b1b546c3567c', 'binding.completed', 'abe793ba-e411-8146-baa4-6b0705655fca', '{"event_id":"72289d0d-fc9d-8e82-aac7-b1b546c3567c","binding_id":"abe793ba-e411-8146-baa4-6b0705655fca","customer_id":"ada","status":"active"}', 1798280200592);
INSERT INTO public.events VALUES ('shop', 4, 'beef331b-6fad-8898-99bd-5d5fd217729c', 'payment.overpaid', '01a2b1da-413d-7001-baa5-3517a7342951', '{"event_id":"beef331b-6fad-8898-99bd-5d5fd217729c","payment_id":"01a2b1da-413d-7001-baa5-3517a7342951","merchant_id":"shop","sequence":1,"reference_id":"order-2","tx_hash":"f756255dca930953900c63024db934968cda60501184509aa32ed0ab89d5cc11","amount":"10.00","paid_amount":"12.50","asset":"USDC","asset_issuer":"GBBD47IF6LWK7P7MDEVSCWR7DPUWV3NY3DTQEVFL4NAT4AQH3ZLLFLA5","status":"completed","delta":"2.50"}', 1798280200592);
INSERT INTO public.events VALUES ('shop', 5, '965c74c0-6179-899f-9bd7-b7b2eb9e7ca9', 'payment.underpaid', '01a2b1da-4144-7001-8f1b-dca5495ac7a2', '{"event_id":"965c74c0-6179-899f-9bd7-b7b2eb9e7ca9","payment_id":"01a2b1da-4144-7001-8f1b-dca5495ac7a2","merchant_id":"shop","sequence":1,"reference_id":null,"tx_hash":"e53317f383c68c6c118ad20c342d0608747012cc5e9bb0db133dc5e5a397389b","amount":"10.00","paid_amount":"4.00","asset":"XLM","asset_issuer":null,"status":"underpaid","delta":"6.00"}', 1798280200592);
INSERT INTO public.events VALUES ('shop', 6, '9bf92c5b-f58d-8ac0-8025-72cbb6df24bf', 'transfer.unmatched', 'transfer 21474849364905985', '{"event_id":"9bf92c5b-f58d-8ac0-8025-72cbb6df24bf","transfer_id":"21474849364905985","merchant_id":"shop","reason":"no_reference","amount":"3.00","asset":"XLM","asset_issuer":null,"from":"GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V","memo":null,"tx_hash":"73daf4ce460bf59e75cb8782ce77aab8ca9d5b1701537f0b6759295b17ce3044","payment_id":null}', 1798280200621);
INSERT INTO public.events VALUES ('shop', 7, '06d87859-1a52-8d4d-bc73-b32b127ac299', 'transfer.unmatched', 'transfer 21474849364910081', '{"event_id":"06d87859-1a52-8d4d-bc73-b32b127ac299","transfer_id":"21474849364910081","merchant_id":"shop","reason":"unknown_reference","amount":"4.00","asset":"XLM","asset_issuer":null,"from":"GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V","memo":"=typo","tx_hash":"5267156545338c073da886ae3b83cc5c6ad1696ff46234079b8867f46f82ef65","payment_id":null}', 1798280200621);
INSERT INTO public.events VALUES ('shop', 8, '4e891970-07dc-8b93-a555-1ab973dcf7c3', 'transfer.unmatched', 'transfer 21474849364914177', '{"event_id":"4e891970-07dc-8b93-a555-1ab973dcf7c3","transfer_id":"21474849364914177","merchant_id":"shop","reason":"unknown_reference","amount":"5.00","asset":"XLM","asset_issuer":null,"from":"GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V","memo":"99","tx_hash":"82562ee1c85ded424d03604f02fde369829c5ba1212964f9ff5bcbd4432794cc","payment_id":null}', 1798280200621);
INSERT INTO public.events VALUES ('shop', 9, '11566e04-a547-812b-8e2e-9415cef77be9', 'transfer.unmatched', '01a2b1da-415c-7001-b165-d42b981e9f60', '{"event_id":"11566e04-a547-812b-8e2e-9415cef77be9","transfer_id":"21474849364922369","merchant_id":"shop","reason":"payer_in_review","amount":"10.00","asset":"XLM","asset_issuer":null,"from":"GCHFSZSVJEEMYBEEBUEXLK2NLBYGIOYWJH4F44TH623TFJ5AX3ZYG7YI","memo":"810646443860","tx_hash":"0a43aaf64fce28a68c489455bad9f60e7a49f6ce3731b0ac2b00dcdcf1f66160","payment_id":"01a2b1da-415c-7001-b165-d42b981e9f60"}', 1798280200621);
INSERT INTO public.events VALUES ('shop', 10, '76328b07-2028-8b70-bd29-bf62b29b088f', 'binding.review', 'abe793ba-e411-8146-baa4-6b0705655fca', '{"event_id":"76328b07-2028-8b70-bd29-bf62b29b088f","binding_id":"abe793ba-e411-8146-baa4-6b0705655fca","customer_id":"ada","status":"pending_review"}', 1798280200621);
INSERT INTO public.events VALUES ('shop', 11, 'dd793da1-ec15-84dd-89a3-04e2cff5620b', 'transfer.unmatched', 'transfer 21474849364926465-rawc5fbd84e', '{"event_id":"dd793da1-ec15-84dd-89a3-04e2cff5620b","transfer_id":"21474849364926465-rawc5fbd84e","merchant_id":"shop","reason":"unreadable","amount":null,"asset":null,"asset_issuer":null,"from":null,"memo":null,"tx_hash":"9c582ae95202bcba96f806a30ac273677f50b420deec467a3cdae0ec3acdc856","payment_id":null}', 1798280200621);
INSERT INTO public.events VALUES ('shop', 12, '46c455d1-ee34-8098-b53d-1de3bfc45706', 'settlement_proposed', 'CBTPVH45GGDLTQJ2M2YAJ7ELWXZTLHCN5MLRS4TGRFP3RU6GPQ5RP5IG 0 15', '{"event_id":"46c455d1-ee34-8098-b53d-1de3bfc45706","settlement_id":"15","merchant_address":"GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH","amount":"5000000","token":"USDC","tx_hash":"7ea1577d345728f1cc612b8ed7487e23aca800d6d9f2e0fbff738759fc881c30"}', 1798280201449);
INSERT INTO public.events VALUES ('shop', 13, 'af69582d-688c-8ac4-a341-2de24cf321d1', 'payment.expired', '01a2b1da-414b-7001-a5d1-95c6ade3f19f', '{"event_id":"af69582d-688c-8ac4-a341-2de24cf321d1","payment_id":"01a2b1da-414b-7001-a5d1-95c6ade3f19f","merchant_id":"shop","sequence":1,"reference_id":null,"tx_hash":null,"amount":"10.00","paid_amount":null,"asset":"XLM","asset_issuer":null,"status":"expired"}', 1798280203435);
INSERT INTO public.events VALUES ('shop', 14, 'ebef34fa-13b9-8ad0-b1cd-acdcd4dbb878', 'payment.completed', '01a2b1da-4df9-7001-98a4-ecff69dbbf32', '{"event_id":"ebef34fa-13b9-8ad0-b1cd-acdcd4dbb878","payment_id":"01a2b1da-4df9-7001-98a4-ecff69dbbf32","merchant_id":"shop","sequence":1,"reference_id":null,"tx_hash":"d60d0cd9349ebd8152d07613c14b4f33d7a1657461dea37f5a1339a24340cc15","amount":"1.00","paid_amount":"1.00","asset":"XLM","asset_issuer":null,"status":"completed"}', 1798280203775);
INSERT INTO public.events VALUES ('shop', 15, 'a095d058-935f-867a-93d1-25d433c123db', 'payout.completed', '01a2b1da-413d-7001-baa5-3517a7342951', '{"event_id":"a095d058-935f-867a-93d1-25d433c123db","payout_id":"01a2b1da-4f81-7001-8461-efcf9cb55667","reference_id":"order-2","kind":"refund","status":"completed","payment_id":"01a2b1da-413d-7001-baa5-3517a7342951","tx_hash":"097619daa4b39005e6936203d82d74e31d792dfbe26a9acc90d3492f663594cc"}', 1798280204172);
INSERT INTO public.events VALUES ('shop', 16, 'bf256b97-c1e9-8dd5-8d94-a34ef0a082d1', 'payment.completed', '01a2b1da-4fb0-7001-aba0-930e57aba3dd', '{"event_id":"bf256b97-c1e9-8dd5-8d94-a34ef0a082d1","payment_id":"01a2b1da-4fb0-7001-aba0-930e57aba3dd","merchant_id":"shop","sequence":1,"reference_id":null,"tx_hash":"11a8de712ce004c2090dd8b48808b280b28d7bf4c601c09f15827fcfed190cc3","amount":"1.00","paid_amount":"1.00","asset":"XLM","asset_issuer":null,"status":"completed"}', 1798280204227);
INSERT INTO public.events VALUES ('shop', 17, '7b881153-f369-80cb-9e31-649191f33f7a', 'deposit.received', '01a2b1da-5137-7001-b6af-49a5dc4f52f6', '{"of": "the merchant''s own"}', 1798280204599);
INSERT INTO public.events VALUES ('shop', 18, '454fba2c-7c0b-8ecf-be91-78d600a96762', 'payment.underpaid', '01a2b1da-5143-7001-b190-c4fbbb8cce26', '{"event_id":"454fba2c-7c0b-8ecf-be91-78d600a96762","payment_id":"01a2b1da-5143-7001-b190-c4fbbb8cce26","merchant_id":"shop","sequence":1,"reference_id":null,"tx_hash":"e0f46ef08c466a645b149c024071097aa6bce0b70bcdd8f1630d86ced72ac719","amount":"10.00","paid_amount":"3.00","asset":"XLM","asset_issuer":null,"status":"underpaid","delta":"7.00"}', 1798280204629);
INSERT INTO public.events VALUES ('shop', 19, '6725142d-13f6-8baf-9881-d884b0a27d34', 'payment.completed', '01a2b1da-5143-7001-b190-c4fbbb8cce26', '{"event_id":"6725142d-13f6-8baf-9881-d884b0a27d34","payment_id":"01a2b1da-5143-7001-b190-c4fbbb8cce26","merchant_id":"shop","sequence":2,"reference_id":null,"tx_hash":"8d9b8f5e88a9f84583574872a053e24c02dc94f626e72949054f75b2d6714452","amount":"10.00","paid_amount":"10.00","asset":"XLM","asset_issuer":null,"status":"completed"}', 1798280204629);
INSERT INTO public.events VALUES ('shop', 20, 'a5512bbf-f006-8e16-8059-3f3e37f0304e', 'transfer.unmatched', 'transfer 21474905199489025', '{"event_id":"a5512bbf-f006-8e16-8059-3f3e37f0304e","transfer_id":"21474905199489025","merchant_id":"shop","reason":"unknown_reference","amount":"6.00","asset":"XLM","asset_issuer":null,"from":"GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V","memo":"no such order","tx_hash":"ee58574e76792633e796cf3fd0f412556256557e72170a4b43e3357a28cf941d","payment_id":null}', 1798280204629);
INSERT INTO public.idempotency VALUES ('shop', '/payments', 'order-7001', 'f713096d7cf7eee939a2109dcc263ff36e43223dbd4b327ccde146dcfe6328bd', '01a2b1da-4162-7001-8456-62ec5a617a25', 1798280200546);
INSERT INTO public.intents VALUES ('01a2b1da-4162-7001-8456-62ec5a617a25', 'shop', 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'XLM', '10.00', '0.00', 'id:7001', 'id:7001', 'pending', '0.00', '0.00', 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798280200546, 1798280200546, 1798283800546, 1798283800546);
INSERT INTO public.intents VALUES ('01a2b1da-4152-7001-bc88-dcec7abcd1bf', 'shop', 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'XLM', '10.00', '0.00', 'id:761317462567', 'id:761317462567', 'cancelled', '0.00', '0.00', 1, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798280200530, 1798280200556, 1798283800530, NULL);
INSERT INTO public.intents VALUES ('01a2b1da-412c-7001-92a4-d600ad3c3f4f', 'shop', 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'XLM', '10.00', '0.00', 'id:709142891115', 'id:709142891115', 'completed', '10.00', '0.00', 1, 0, '98fae9635ea2c285a3190292dc9c08867b1deaca05579268c4bbdcb325e395ff', 'GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V', 'order-1', 'ada', 'Crème «brûlée»; it''s ''quoted''', 'https://shop.example/done', '{"n": 1.1}', NULL, NULL, 1798280200492, 1798280200592, 1798283800492, NULL);
INSERT INTO public.intents VALUES ('01a2b1da-4144-7001-8f1b-dca5495ac7a2', 'shop', 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'XLM', '10.00', '0.50', 'text:short', 'text:short', 'underpaid', '4.00', '0.00', 1, 0, 'e53317f383c68c6c118ad20c342d0608747012cc5e9bb0db133dc5e5a397389b', 'GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798280200516, 1798280200592, 1798283800516, 1798283800516);
INSERT INTO public.intents VALUES ('01a2b1da-415c-7001-b165-d42b981e9f60', 'shop', 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'XLM', '10.00', '0.00', 'id:810646443860', 'id:810646443860', 'pending', '0.00', '0.00', 0, 1, NULL, NULL, NULL, 'ada', NULL, NULL, NULL, NULL, NULL, 1798280200540, 1798280200540, 1798283800540, NULL);
INSERT INTO public.intents VALUES ('01a2b1da-414b-7001-a5d1-95c6ade3f19f', 'shop', 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'XLM', '10.00', '0.00', 'id:775564750798', 'id:775564750798', 'expired', '0.00', '0.00', 1, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798280200523, 1798280203435, 1798280201523, NULL);
INSERT INTO public.intents VALUES ('01a2b1da-4df9-7001-98a4-ecff69dbbf32', 'shop', 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'XLM', '1.00', '0.00', 'id:107071535454', 'id:107071535454', 'completed', '1.00', '0.00', 1, 0, 'd60d0cd9349ebd8152d07613c14b4f33d7a1657461dea37f5a1339a24340cc15', 'GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798280203769, 1798280203775, 1798283803769, NULL);
INSERT INTO public.intents VALUES ('01a2b1da-413d-7001-baa5-3517a7342951', 'shop', 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'USDC:GBBD47IF6LWK7P7MDEVSCWR7DPUWV3NY3DTQEVFL4NAT4AQH3ZLLFLA5', '10.00', '0.00', 'id:400552260500', 'id:400552260500', 'overpaid', '12.50', '2.50', 1, 0, 'f756255dca930953900c63024db934968cda60501184509aa32ed0ab89d5cc11', 'GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V', 'order-2', NULL, NULL, NULL, NULL, NULL, NULL, 1798280200509, 1798280204161, 1798283800509, NULL);
INSERT INTO public.intents VALUES ('01a2b1da-4fb0-7001-aba0-930e57aba3dd', 'shop', 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'XLM', '1.00', '0.00', 'id:512287818123', 'id:512287818123', 'completed', '1.00', '0.00', 1, 0, '11a8de712ce004c2090dd8b48808b280b28d7bf4c601c09f15827fcfed190cc3', 'GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798280204208, 1798280204227, 1798283804208, NULL);
INSERT INTO public.intents VALUES ('01a2b1da-5143-7001-b190-c4fbbb8cce26', 'shop', 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'XLM', '10.00', '0.00', 'id:944153431980', 'id:944153431980', 'completed', '10.00', '0.00', 2, 0, '8d9b8f5e88a9f84583574872a053e24c02dc94f626e72949054f75b2d6714452', 'GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798280204611, 1798280204629, 1798283804611, NULL);
INSERT INTO public.merchants VALUES ('by-admin', 'GCEWWNS456JJ365NBMQWBCQOZCIMZCSHJ7Z5ERJZJAQEFKJR2NTNWUDH', 0, 0, 0, 1798280200456);
INSERT INTO public.merchants VALUES ('shop', 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 1, 1, 20, 1798280200333);
INSERT INTO public.meta VALUES ('schema_version', '1');
INSERT INTO public.meta VALUES ('network', 'Test SDF Network ; September 2015');
INSERT INTO public.payouts VALUES ('01a2b1da-4f70-7001-97a7-7c86af836349', 'shop', 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'refund', 'pending', 'GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V', 'XLM', '5.00', 'id:791931704265', NULL, NULL, '21474849364914177', NULL, NULL, NULL, 0, 1798280204144, 1798280204144, 'GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V XLM 5.00 id:791931704265');
INSERT INTO public.payouts VALUES ('01a2b1da-4f81-7001-8461-efcf9cb55667', 'shop', 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'refund', 'completed', 'GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V', 'USDC:GBBD47IF6LWK7P7MDEVSCWR7DPUWV3NY3DTQEVFL4NAT4AQH3ZLLFLA5', '2.50', 'id:651530042520', 'order-2', '01a2b1da-413d-7001-baa5-3517a7342951', NULL, '21474892314578945-out', '097619daa4b39005e6936203d82d74e31d792dfbe26a9acc90d3492f663594cc', NULL, 0, 1798280204161, 1798280204172, NULL);
INSERT INTO public.payouts VALUES ('01a2b1da-4f95-7001-ba9d-b60dde429aad', 'shop', 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'payout', 'cancelled', 'GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V', 'XLM', '1.00', 'id:512328567144', NULL, NULL, NULL, NULL, NULL, NULL, 0, 1798280204181, 1798280204191, 'GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V XLM 1.00 id:512328567144');
INSERT INTO public.readers VALUES ('GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 21474905199489025, NULL, 5000023, 1798280208000, NULL, 0, 1841438925141007);
INSERT INTO public.readers VALUES ('CBTPVH45GGDLTQJ2M2YAJ7ELWXZTLHCN5MLRS4TGRFP3RU6GPQ5RP5IG', 21474939559215103, NULL, 5000023, 1798280208000, NULL, 0, 1841438925141002);
INSERT INTO public.readers VALUES ('GCEWWNS456JJ365NBMQWBCQOZCIMZCSHJ7Z5ERJZJAQEFKJR2NTNWUDH', 21474789235359743, NULL, 5000023, 1798280208000, NULL, 0, 1841438925266953);
INSERT INTO public.transfers VALUES ('shop', 21474845069938689, '21474845069938689', 0, 'credited', NULL, '01a2b1da-412c-7001-92a4-d600ad3c3f4f', '0.00', 0, 0, 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'in', 'payment', 'GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V', NULL, 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', NULL, 'XLM', '10.00', 'text:709142891115', '98fae9635ea2c285a3190292dc9c08867b1deaca05579268c4bbdcb325e395ff', NULL, 10512714053098, NULL, 1798280200000, NULL);
INSERT INTO public.transfers VALUES ('shop', 21474845069942785, '21474845069942785', 0, 'credited', NULL, '01a2b1da-413d-7001-baa5-3517a7342951', '0.00', 0, 0, 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'in', 'payment', 'GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V', NULL, 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', NULL, 'USDC:GBBD47IF6LWK7P7MDEVSCWR7DPUWV3NY3DTQEVFL4NAT4AQH3ZLLFLA5', '12.50', 'text:400552260500', 'f756255dca930953900c63024db934968cda60501184509aa32ed0ab89d5cc11', NULL, 16996835384489, NULL, 1798280200000, NULL);
INSERT INTO public.transfers VALUES ('shop', 21474845069946881, '21474845069946881', 0, 'credited', NULL, '01a2b1da-4144-7001-8f1b-dca5495ac7a2', '0.00', 0, 0, 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'in', 'payment', 'GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V', NULL, 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', NULL, 'XLM', '4.00', 'text:short', 'e53317f383c68c6c118ad20c342d0608747012cc5e9bb0db133dc5e5a397389b', NULL, 15750475495484, NULL, 1798280200000, NULL);
INSERT INTO public.transfers VALUES ('shop', 21474849364905985, '21474849364905985', 0, 'unmatched', 'no_reference', NULL, '0.00', 0, 0, 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'in', 'payment', 'GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V', NULL, 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', NULL, 'XLM', '3.00', NULL, '73daf4ce460bf59e75cb8782ce77aab8ca9d5b1701537f0b6759295b17ce3044', NULL, 7961515451488, NULL, 1798280200000, NULL);
INSERT INTO public.transfers VALUES ('shop', 21474849364918273, '21474849364918273', 0, 'dismissed', 'no_reference', NULL, '0.00', 0, 0, 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'in', 'payment', 'GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V', NULL, 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', NULL, 'XLM', '0.0000001', NULL, '0bf0cdd746caa6be359d098c984a42ede104cf6d2dcf049c2669c11fe5dc55c2', NULL, 820554593388, NULL, 1798280200000, NULL);
INSERT INTO public.transfers VALUES ('shop', 21474849364922369, '21474849364922369', 0, 'unmatched', 'payer_in_review', '01a2b1da-415c-7001-b165-d42b981e9f60', '0.00', 1, 0, 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'in', 'payment', 'GCHFSZSVJEEMYBEEBUEXLK2NLBYGIOYWJH4F44TH623TFJ5AX3ZYG7YI', NULL, 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', NULL, 'XLM', '10.00', 'text:810646443860', '0a43aaf64fce28a68c489455bad9f60e7a49f6ce3731b0ac2b00dcdcf1f66160', NULL, 705359209724, NULL, 1798280200000, NULL);
INSERT INTO public.transfers VALUES ('shop', 21474849364926465, '21474849364926465-rawc5fbd84e', 0, 'unmatched', 'unreadable', NULL, '0.00', 0, 0, 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'in', 'unknown', NULL, NULL, 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', NULL, 'XLM', '0.00', NULL, '9c582ae95202bcba96f806a30ac273677f50b420deec467a3cdae0ec3acdc856', NULL, 10743905686816, NULL, 1798280200000, '{"_links": {"self": {"href": "http://127.0.0.1:39761/operations/21474849364926465"}, "transaction": {"href": "http://127.0.0.1:39761/transactions/9c582ae95202bcba96f806a30ac273677f50b420deec467a3cdae0ec3acdc856"}, "effects": {"href": "http://127.0.0.1:39761/operations/21474849364926465/effects"}, "succeeds": {"href": "http://127.0.0.1:39761/effects?order=desc&cursor=21474849364926465"}, "precedes": {"href": "http://127.0.0.1:39761/effects?order=asc&cursor=21474849364926465"}}, "id": "21474849364926465", "paging_token": "21474849364926465", "transaction_successful": true, "source_account": "GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V", "type": "payment", "type_i": 1, "created_at": "2026-12-26T10:16:40Z", "transaction_hash": "9c582ae95202bcba96f806a30ac273677f50b420deec467a3cdae0ec3acdc856", "asset_type": "native", "from": "GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V", "to": "GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH", "amount": "many", "transaction": {"_links": {"account": {"href": "http://127.0.0.1:39761/accounts/GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V"}, "ledger": {"href": "http://127.0.0.1:39761/ledgers/5000003"}, "operations": {"href": "http://127.0.0.1:39761/transactions/9c582ae95202bcba96f806a30ac273677f50b420deec467a3cdae0ec3acdc856/operations"}, "transaction": {"href": "http://127.0.0.1:39761/transactions/9c582ae95202bcba96f806a30ac273677f50b420deec467a3cdae0ec3acdc856"}}, "id": "9c582ae95202bcba96f806a30ac273677f50b420deec467a3cdae0ec3acdc856", "paging_token": "21474849364926464", "successful": true, "hash": "9c582ae95202bcba96f806a30ac273677f50b420deec467a3cdae0ec3acdc856", "ledger": 5000003, "created_at": "2026-12-26T10:16:40Z", "source_account": "GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V", "source_account_sequence": "19", "fee_account": "GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V", "fee_charged": "100", "max_fee": "100", "operation_count": 1, "envelope_xdr": "AAAAAgAAAACNZfz31IgM1SJLNsM+Q2F8xRn8ZRT3l1n2X7VxZJ3/qwAAAGQAAAAAAAAAEwAAAAAAAAAAAAAAAQAAAAEAAAAAjWX899SIDNUiSzbDPkNhfMUZ/GUU95dZ9l+1cWSd/6sAAAABAAAAAI2QAdMsanA9lZIadxFQUPM92CPT8XML01IV3L7K1twgAAAAAAAAAAAAmJaAAAAAAAAAAAA=", "result_xdr": "AAAAAAAAAGQAAAAAAAAAAQAAAAAAAAABAAAAAAAAAAA=", "fee_meta_xdr": "AAAAAA==", "memo_type": "none", "signatures": ["AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=="]}}');
INSERT INTO public.transfers VALUES ('shop', 21474883724644353, '21474883724644353', 0, 'credited', NULL, '01a2b1da-4df9-7001-98a4-ecff69dbbf32', '0.00', 0, 0, 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'in', 'payment', 'GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V', NULL, 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', NULL, 'XLM', '1.00', 'text:107071535454', 'd60d0cd9349ebd8152d07613c14b4f33d7a1657461dea37f5a1339a24340cc15', NULL, 14709471155017, NULL, 1798280203000, NULL);
INSERT INTO public.transfers VALUES ('shop', 21474849364910081, '21474849364910081', 0, 'dismissed', 'unknown_reference', NULL, '0.00', 0, 0, 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'in', 'payment', 'GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V', NULL, 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', NULL, 'XLM', '4.00', 'text:=typo', '5267156545338c073da886ae3b83cc5c6ad1696ff46234079b8867f46f82ef65', NULL, 5662668379219, NULL, 1798280200000, NULL);
INSERT INTO public.transfers VALUES ('shop', 21474849364914177, '21474849364914177', 0, 'refunded', 'unknown_reference', NULL, '5.00', 0, 0, 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'in', 'payment', 'GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V', NULL, 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', NULL, 'XLM', '5.00', 'id:99', '82562ee1c85ded424d03604f02fde369829c5ba1212964f9ff5bcbd4432794cc', NULL, 8956666584197, NULL, 1798280200000, NULL);
INSERT INTO public.transfers VALUES ('shop', 21474892314578945, '21474892314578945-out', 0, 'sent', NULL, NULL, '0.00', 0, 0, 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'out', 'payment', 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', NULL, 'GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V', NULL, 'USDC:GBBD47IF6LWK7P7MDEVSCWR7DPUWV3NY3DTQEVFL4NAT4AQH3ZLLFLA5', '2.50', 'text:651530042520', '097619daa4b39005e6936203d82d74e31d792dfbe26a9acc90d3492f663594cc', NULL, 650177784395, NULL, 1798280204000, NULL);
INSERT INTO public.transfers VALUES ('shop', 21474896609546241, '21474896609546241', 0, 'credited', NULL, '01a2b1da-4fb0-7001-aba0-930e57aba3dd', '0.00', 0, 0, 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'in', 'payment', 'GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V', NULL, 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', NULL, 'XLM', '1.00', 'text:512287818123', '11a8de712ce004c2090dd8b48808b280b28d7bf4c601c09f15827fcfed190cc3', NULL, 1213561508558, NULL, 1798280204000, NULL);
INSERT INTO public.transfers VALUES ('shop', 21474905199480833, '21474905199480833', 0, 'credited', NULL, '01a2b1da-5143-7001-b190-c4fbbb8cce26', '0.00', 0, 0, 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'in', 'payment', 'GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V', NULL, 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', NULL, 'XLM', '3.00', 'text:944153431980', 'e0f46ef08c466a645b149c024071097aa6bce0b70bcdd8f1630d86ced72ac719', NULL, 15458777368772, NULL, 1798280204000, NULL);
INSERT INTO public.transfers VALUES ('shop', 21474905199484929, '21474905199484929', 0, 'credited', NULL, '01a2b1da-5143-7001-b190-c4fbbb8cce26', '0.00', 0, 0, 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'in', 'payment', 'GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V', NULL, 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', NULL, 'XLM', '7.00', 'text:944153431980', '8d9b8f5e88a9f84583574872a053e24c02dc94f626e72949054f75b2d6714452', NULL, 9731204049034, NULL, 1798280204000, NULL);
INSERT INTO public.transfers VALUES ('shop', 21474905199489025, '21474905199489025', 0, 'unmatched', 'unknown_reference', NULL, '0.00', 0, 0, 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', 'in', 'payment', 'GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V', NULL, 'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH', NULL, 'XLM', '6.00', 'text:no such order', 'ee58574e76792633e796cf3fd0f412556256557e72170a4b43e3357a28cf941d', NULL, 16378949330791, NULL, 1798280204000, NULL);
INSERT INTO public.volumes VALUES ('shop', 1798243200000, 'USDC:GBBD47IF6LWK7P7MDEVSCWR7DPUWV3NY3DTQEVFL4NAT4AQH3ZLLFLA5', '12.50', 1);
INSERT INTO public.volumes VALUES ('shop', 1798243200000, 'XLM', '26.00', 6);
ALTER TABLE ONLY public.accounts
    ADD CONSTRAINT accounts_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.actions
    ADD CONSTRAINT actions_pkey PRIMARY KEY (merchant, created_at, id);
ALTER TABLE ONLY public.api_keys
    ADD CONSTRAINT api_keys_pkey PRIMARY KEY (hash);
ALTER TABLE ONLY public.bindings
    ADD CONSTRAINT bindings_pkey PRIMARY KEY (merchant, customer_id);
ALTER TABLE ONLY public.deliveries
    ADD CONSTRAINT deliveries_pkey PRIMARY KEY (id);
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
ALTER TABLE ONLY public.merchants
    ADD CONSTRAINT merchants_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.meta
    ADD CONSTRAINT meta_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.payouts
    ADD CONSTRAINT payouts_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.readers
    ADD CONSTRAINT readers_pkey PRIMARY KEY (scope);
ALTER TABLE ONLY public.transfers
    ADD CONSTRAINT transfers_pkey PRIMARY KEY (merchant, "position", id);
ALTER TABLE ONLY public.volumes
    ADD CONSTRAINT volumes_pkey PRIMARY KEY (merchant, day, asset);
CREATE INDEX accounts_by_reader ON public.accounts USING btree (reader);
CREATE INDEX accounts_retired ON public.accounts USING btree (retired_at) WHERE (retired_at IS NOT NULL);
CREATE INDEX api_keys_by_merchant ON public.api_keys USING btree (merchant, id);
CREATE INDEX bindings_by_account ON public.bindings USING btree (merchant, account) WHERE (account IS NOT NULL);
CREATE INDEX bindings_by_status ON public.bindings USING btree (merchant, status, created_at, id);
CREATE INDEX deliveries_by_endpoint ON public.deliveries USING btree (merchant, endpoint, status, created_at);
CREATE INDEX deliveries_by_status ON public.deliveries USING btree (merchant, status, created_at, id);
CREATE INDEX deliveries_by_subject ON public.deliveries USING btree (subject, event_seq);
CREATE INDEX deliveries_due ON public.deliveries USING btree (lane, due_at, id) WHERE (due_at IS NOT NULL);
CREATE INDEX deliveries_waiting ON public.deliveries USING btree (subject, status, endpoint, event_seq) WHERE (status = 'pending'::text);
CREATE INDEX emissions_by_subject ON public.emissions USING btree (subject);
CREATE INDEX events_by_subject ON public.events USING btree (subject, seq);
CREATE INDEX idempotency_by_age ON public.idempotency USING btree (created_at);
CREATE INDEX intents_by_customer ON public.intents USING btree (merchant, customer_id, created_at) WHERE (customer_id IS NOT NULL);
CREATE INDEX intents_by_deadline ON public.intents USING btree (account, expiry_due) WHERE (expiry_due IS NOT NULL);
CREATE INDEX intents_by_order ON public.intents USING btree (merchant, reference_id, created_at) WHERE (reference_id IS NOT NULL);
CREATE UNIQUE INDEX intents_by_reference ON public.intents USING btree (reference, account);
CREATE INDEX intents_by_state ON public.intents USING btree (merchant, state, created_at);
CREATE INDEX payouts_awaited ON public.payouts USING btree (merchant, match_key) WHERE (match_key IS NOT NULL);
CREATE INDEX payouts_by_intent ON public.payouts USING btree (merchant, intent, created_at) WHERE (intent IS NOT NULL);
CREATE UNIQUE INDEX payouts_by_sending ON public.payouts USING btree (merchant, sent_by) WHERE (sent_by IS NOT NULL);
CREATE INDEX payouts_by_status ON public.payouts USING btree (merchant, status, created_at, id);
CREATE INDEX transfers_by_amount ON public.transfers USING btree (merchant, amount, closed_at);
CREATE INDEX transfers_by_inner_tx ON public.transfers USING btree (merchant, inner_tx_key) WHERE (inner_tx_key IS NOT NULL);
CREATE INDEX transfers_by_intent ON public.transfers USING btree (merchant, intent, closed_at) WHERE (intent IS NOT NULL);
CREATE INDEX transfers_by_reason ON public.transfers USING btree (merchant, reason, closed_at, id) WHERE (reason IS NOT NULL);
CREATE INDEX transfers_by_sender ON public.transfers USING btree (merchant, sender, closed_at);
CREATE INDEX transfers_by_status ON public.transfers USING btree (merchant, status, closed_at, id);
CREATE INDEX transfers_by_tx ON public.transfers USING btree (merchant, tx_key);
CREATE INDEX transfers_held ON public.transfers USING btree (merchant, held, "position") WHERE (held = 1);
ALTER TABLE ONLY public.accounts
    ADD CONSTRAINT accounts_merchant_fkey FOREIGN KEY (merchant) REFERENCES public.merchants(id);
ALTER TABLE ONLY public.api_keys
    ADD CONSTRAINT api_keys_merchant_fkey FOREIGN KEY (merchant) REFERENCES public.merchants(id);
ALTER TABLE ONLY public.endpoints
    ADD CONSTRAINT endpoints_merchant_fkey FOREIGN KEY (merchant) REFERENCES public.merchants(id);
