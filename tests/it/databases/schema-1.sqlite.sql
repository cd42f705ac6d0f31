-- A dump of the database that `lumenhook serve` at commit 8755ac4 wrote, on a simulated network.
-- Only the receiver's URL has been replaced.
PRAGMA foreign_keys = OFF;
BEGIN TRANSACTION;
CREATE TABLE accounts (
    id TEXT NOT NULL PRIMARY KEY,
    merchant TEXT NOT NULL REFERENCES merchants (id),
    since BIGINT NOT NULL,
    epoch BIGINT NOT NULL,
    retired_at BIGINT,
    reader TEXT
) WITHOUT ROWID;
INSERT INTO "accounts" VALUES('GCEWWNS456JJ365NBMQWBCQOZCIMZCSHJ7Z5ERJZJAQEFKJR2NTNWUDH','by-admin',1798280140162,0,NULL,'GCEWWNS456JJ365NBMQWBCQOZCIMZCSHJ7Z5ERJZJAQEFKJR2NTNWUDH');
INSERT INTO "accounts" VALUES('GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH','shop',1798280139631,0,NULL,'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH');
CREATE TABLE actions (
    merchant TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    id TEXT NOT NULL,
    key_id TEXT NOT NULL,
    action TEXT NOT NULL,
    subject TEXT NOT NULL,
    PRIMARY KEY (merchant, created_at, id)
) WITHOUT ROWID;
INSERT INTO "actions" VALUES('by-admin',1798280200162,'01a2b1da-3fe2-7001-8c62-a06de166d1ae','admin','merchant.create','by-admin');
INSERT INTO "actions" VALUES('shop',1798280200235,'01a2b1da-402b-7001-a12e-e539ebc6a6a6','01a2b1da-3dcf-7001-89e2-174e839e80bb','payment.cancel','01a2b1da-4015-7001-b817-876f6a1afde2');
INSERT INTO "actions" VALUES('shop',1798280203820,'01a2b1da-4e2c-7001-8e8d-9b99991bee94','01a2b1da-3dcf-7001-89e2-174e839e80bb','transfer.dismiss','21474845069942785');
INSERT INTO "actions" VALUES('shop',1798280203825,'01a2b1da-4e31-7003-a210-36efb6667a3a','01a2b1da-3dcf-7001-89e2-174e839e80bb','refund.create','01a2b1da-4e31-7001-a090-a5bbb393900c');
INSERT INTO "actions" VALUES('shop',1798280203832,'01a2b1da-4e38-7003-9d8a-633d11c6b346','01a2b1da-3dcf-7001-89e2-174e839e80bb','refund.create','01a2b1da-4e38-7001-b512-7856e00406a7');
INSERT INTO "actions" VALUES('shop',1798280203838,'01a2b1da-4e3e-7003-9bcb-cbb5a367a832','01a2b1da-3dcf-7001-89e2-174e839e80bb','payout.create','01a2b1da-4e3e-7001-99ef-e2d3ab03eae1');
INSERT INTO "actions" VALUES('shop',1798280203844,'01a2b1da-4e44-7001-864f-aa217dc3e244','01a2b1da-3dcf-7001-89e2-174e839e80bb','payout.cancel','01a2b1da-4e3e-7001-99ef-e2d3ab03eae1');
INSERT INTO "actions" VALUES('shop',1798280204188,'01a2b1da-4f9c-7002-88f2-faa5a88b9a31','01a2b1da-3dcf-7001-89e2-174e839e80bb','endpoint.create','01a2b1da-4f9c-7001-8668-98cb1b5c9981');
INSERT INTO "actions" VALUES('shop',1798280204201,'01a2b1da-4fa9-7001-b932-14761cde1f6c','01a2b1da-3dcf-7001-89e2-174e839e80bb','endpoint.read_secret','01a2b1da-4f9c-7001-8668-98cb1b5c9981');
CREATE TABLE api_keys (
    hash TEXT NOT NULL PRIMARY KEY,
    id TEXT NOT NULL,
    merchant TEXT NOT NULL REFERENCES merchants (id),
    from_settings BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    revoked_at BIGINT
) WITHOUT ROWID;
INSERT INTO "api_keys" VALUES('37f58688d85be70658da5698fb7f282682b0b73897f132317bc7fff9a68fb7c3','01a2b1da-3dcf-7001-89e2-174e839e80bb','shop',1,1798280199631,NULL);
INSERT INTO "api_keys" VALUES('483baa57695e97adc65b120ba82137abd07e4fcdf304834969522489c4943788','01a2b1da-3fe2-7002-94ec-58b0f54f22bf','by-admin',0,1798280200162,NULL);
CREATE TABLE bindings (
    merchant TEXT NOT NULL,
    customer_id TEXT NOT NULL,
    id TEXT NOT NULL,
    status TEXT NOT NULL,
    account TEXT,
    candidate TEXT,
    cause TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    PRIMARY KEY (merchant, customer_id),
    CHECK ((status = 'pending_review') = (candidate IS NOT NULL))
);
INSERT INTO "bindings" VALUES('shop','ada','abe793ba-e411-8146-baa4-6b0705655fca','pending_review','GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V','GCHFSZSVJEEMYBEEBUEXLK2NLBYGIOYWJH4F44TH623TFJ5AX3ZYG7YI','21474845069955073',1798280200258,1798280200273);
CREATE TABLE deliveries (
    id TEXT NOT NULL PRIMARY KEY,
    merchant TEXT NOT NULL,
    endpoint TEXT NOT NULL,
    lane TEXT NOT NULL,
    subject TEXT NOT NULL,
    event_seq BIGINT NOT NULL,
    event_id TEXT NOT NULL,
    event TEXT NOT NULL,
    is_state BIGINT NOT NULL,
    idempotency_key TEXT NOT NULL,
    request_id TEXT,
    profile TEXT NOT NULL,
    url TEXT NOT NULL,
    status TEXT NOT NULL,
    due_at BIGINT,
    retry_at BIGINT NOT NULL,
    leased_until BIGINT NOT NULL,
    tries BIGINT NOT NULL,
    attempts BIGINT NOT NULL,
    verdict TEXT,
    created_at BIGINT NOT NULL,
    history TEXT NOT NULL,
    body TEXT NOT NULL,
    CHECK (status = 'pending' OR ((status = 'delivered' OR status = 'failed') AND due_at IS NULL))
);
INSERT INTO "deliveries" VALUES('01a2b1da-402b-7002-8b62-346a67687e78','shop','default','shop default 0 ','01a2b1da-4015-7001-b817-876f6a1afde2',1,'2d8863c1-5efe-8535-9b7e-2f1b3d8185ef','payment.cancelled',1,'2d8863c1-5efe-8535-9b7e-2f1b3d8185ef',NULL,'stellargate','https://shop.example/hook','delivered',NULL,1798280200235,0,0,1,NULL,1798280200235,'[{"at":"2026-12-26T10:16:40.242Z","status_code":200,"duration_ms":14,"error":null}]','{"event":"payment.cancelled","event_id":"2d8863c1-5efe-8535-9b7e-2f1b3d8185ef","payment_id":"01a2b1da-4015-7001-b817-876f6a1afde2","merchant_id":"shop","sequence":1,"reference_id":null,"tx_hash":null,"amount":"10.00","paid_amount":null,"asset":"XLM","asset_issuer":null,"status":"cancelled"}');
INSERT INTO "deliveries" VALUES('01a2b1da-4042-7001-83d7-8e37be0caa29','shop','default','shop default 0 ','01a2b1da-3fed-7001-9915-33d5569d0b1e',2,'efcac973-633e-80ca-8e91-844488a7a2fa','payment.completed',1,'efcac973-633e-80ca-8e91-844488a7a2fa',NULL,'stellargate','https://shop.example/hook','delivered',NULL,1798280200258,0,0,1,NULL,1798280200258,'[{"at":"2026-12-26T10:16:40.269Z","status_code":200,"duration_ms":6,"error":null}]','{"event":"payment.completed","event_id":"efcac973-633e-80ca-8e91-844488a7a2fa","payment_id":"01a2b1da-3fed-7001-9915-33d5569d0b1e","merchant_id":"shop","sequence":1,"reference_id":"order-1","tx_hash":"a6b7bc26b855edf2086f2c9c9f01cd7ed68803179cdfa1018528ff2cc8f4335e","amount":"10.00","paid_amount":"10.00","asset":"XLM","asset_issuer":null,"status":"completed"}');
INSERT INTO "deliveries" VALUES('01a2b1da-4042-7002-b1b8-11ad5f770ea3','shop','default','shop default 0 ','abe793ba-e411-8146-baa4-6b0705655fca',3,'83486ee1-11b3-8453-9021-c96231292534','binding.completed',1,'83486ee1-11b3-8453-9021-c96231292534',NULL,'stellargate','https://shop.example/hook','delivered',NULL,1798280200258,0,0,1,NULL,1798280200258,'[{"at":"2026-12-26T10:16:40.269Z","status_code":200,"duration_ms":6,"error":null}]','{"event":"binding.completed","event_id":"83486ee1-11b3-8453-9021-c96231292534","binding_id":"abe793ba-e411-8146-baa4-6b0705655fca","customer_id":"ada","status":"active"}');
INSERT INTO "deliveries" VALUES('01a2b1da-4042-7003-84d2-e62e360e8ec9','shop','default','shop default 0 ','01a2b1da-3ff9-7001-9b29-de909f9b136a',4,'0e4ec7a5-e3d8-89e9-be93-1147d63ea631','payment.overpaid',1,'0e4ec7a5-e3d8-89e9-be93-1147d63ea631',NULL,'stellargate','https://shop.example/hook','delivered',NULL,1798280200258,0,0,1,NULL,1798280200258,'[{"at":"2026-12-26T10:16:40.270Z","status_code":200,"duration_ms":6,"error":null}]','{"event":"payment.overpaid","event_id":"0e4ec7a5-e3d8-89e9-be93-1147d63ea631","payment_id":"01a2b1da-3ff9-7001-9b29-de909f9b136a","merchant_id":"shop","sequence":1,"reference_id":"order-2","tx_hash":"e40807507455c5636c4732730721f91e527420645d96f3abfc836bacb02f9a3f","amount":"10.00","paid_amount":"12.50","asset":"USDC","asset_issuer":"GBBD47IF6LWK7P7MDEVSCWR7DPUWV3NY3DTQEVFL4NAT4AQH3ZLLFLA5","status":"completed","delta":"2.50"}');
INSERT INTO "deliveries" VALUES('01a2b1da-4042-7004-ac47-6156f82bb057','shop','default','shop default 0 ','01a2b1da-4005-7001-b20e-363d9d7e4de6',5,'2c532ef9-d4d0-8c0c-82b2-491c818589e5','payment.underpaid',1,'2c532ef9-d4d0-8c0c-82b2-491c818589e5',NULL,'stellargate','https://shop.example/hook','delivered',NULL,1798280200258,0,0,1,NULL,1798280200258,'[{"at":"2026-12-26T10:16:40.268Z","status_code":200,"duration_ms":7,"error":null}]','{"event":"payment.underpaid","event_id":"2c532ef9-d4d0-8c0c-82b2-491c818589e5","payment_id":"01a2b1da-4005-7001-b20e-363d9d7e4de6","merchant_id":"shop","sequence":1,"reference_id":null,"tx_hash":"313365ed83b988ceaba48fc06270510d071c35629fa860067a47ab94ec92a588","amount":"10.00","paid_amount":"4.00","asset":"XLM","asset_issuer":null,"status":"underpaid","delta":"6.00"}');
INSERT INTO "deliveries" VALUES('01a2b1da-4051-7001-99fd-20798877dc3b','shop','default','shop default 0 ','transfer 21474845069938689',6,'5f5fb6f1-4649-8be3-bbaa-dfd9bd83804d','transfer.unmatched',0,'5f5fb6f1-4649-8be3-bbaa-dfd9bd83804d',NULL,'stellargate','https://shop.example/hook','delivered',NULL,1798280200273,0,0,1,NULL,1798280200273,'[{"at":"2026-12-26T10:16:40.284Z","status_code":200,"duration_ms":2,"error":null}]','{"event":"transfer.unmatched","event_id":"5f5fb6f1-4649-8be3-bbaa-dfd9bd83804d","transfer_id":"21474845069938689","merchant_id":"shop","reason":"no_reference","amount":"3.00","asset":"XLM","asset_issuer":null,"from":"GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V","memo":null,"tx_hash":"d3d4abc1804f705c44702736d9f35098481dd34adc8fb64d578401cc53a36ce5","payment_id":null}');
INSERT INTO "deliveries" VALUES('01a2b1da-4051-7002-8909-dc19f8a5138b','shop','default','shop default 0 ','transfer 21474845069942785',7,'ee071cdb-c330-89f1-abea-8c8d061d962c','transfer.unmatched',0,'ee071cdb-c330-89f1-abea-8c8d061d962c',NULL,'stellargate','https://shop.example/hook','delivered',NULL,1798280200273,0,0,1,NULL,1798280200273,'[{"at":"2026-12-26T10:16:40.284Z","status_code":200,"duration_ms":2,"error":null}]','{"event":"transfer.unmatched","event_id":"ee071cdb-c330-89f1-abea-8c8d061d962c","transfer_id":"21474845069942785","merchant_id":"shop","reason":"unknown_reference","amount":"4.00","asset":"XLM","asset_issuer":null,"from":"GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V","memo":"=typo","tx_hash":"175c054024b723e91ece1a5ab7a90e077998918dac37b1f0906eca88e81960a2","payment_id":null}');
INSERT INTO "deliveries" VALUES('01a2b1da-4051-7003-8af4-91b096e59ba2','shop','default','shop default 0 ','transfer 21474845069946881',8,'930e297f-be1c-8447-a8ec-46b4f118498f','transfer.unmatched',0,'930e297f-be1c-8447-a8ec-46b4f118498f',NULL,'stellargate','https://shop.example/hook','delivered',NULL,1798280200273,0,0,1,NULL,1798280200273,'[{"at":"2026-12-26T10:16:40.284Z","status_code":200,"duration_ms":2,"error":null}]','{"event":"transfer.unmatched","event_id":"930e297f-be1c-8447-a8ec-46b4f118498f","transfer_id":"21474845069946881","merchant_id":"shop","reason":"unknown_reference","amount":"5.00","asset":"XLM","asset_issuer":null,"from":"GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V","memo":"99","tx_hash":"c8eeb2107761854a898f51aa64c9c10e4d055aab0481534209879b2e84dafb9f","payment_id":null}');
INSERT INTO "deliveries" VALUES('01a2b1da-4051-7004-aaae-cb408a88c52f','shop','default','shop default 0 ','01a2b1da-401a-7001-8a60-3bdc73c5cf88',9,'f78359b6-8df0-8f56-ad82-36707766fefc','transfer.unmatched',0,'f78359b6-8df0-8f56-ad82-36707766fefc',NULL,'stellargate','https://shop.example/hook','delivered',NULL,1798280200273,0,0,1,NULL,1798280200273,'[{"at":"2026-12-26T10:16:40.284Z","status_code":200,"duration_ms":6,"error":null}]','{"event":"transfer.unmatched","event_id":"f78359b6-8df0-8f56-ad82-36707766fefc","transfer_id":"21474845069955073","merchant_id":"shop","reason":"payer_in_review","amount":"10.00","asset":"XLM","asset_issuer":null,"from":"GCHFSZSVJEEMYBEEBUEXLK2NLBYGIOYWJH4F44TH623TFJ5AX3ZYG7YI","memo":"160360394121","tx_hash":"890e5212b1c797117d84e2d1e5385d257b3dcd773c2eb3e2605dd933fbf86e2d","payment_id":"01a2b1da-401a-7001-8a60-3bdc73c5cf88"}');
INSERT INTO "deliveries" VALUES('01a2b1da-4051-7005-bf20-6e0f441436f8','shop','default','shop default 0 ','abe793ba-e411-8146-baa4-6b0705655fca',10,'51479083-8994-8914-9f9c-e02c795ebc9d','binding.review',1,'51479083-8994-8914-9f9c-e02c795ebc9d',NULL,'stellargate','https://shop.example/hook','delivered',NULL,1798280200276,0,0,1,NULL,1798280200273,'[{"at":"2026-12-26T10:16:40.289Z","status_code":200,"duration_ms":1,"error":null}]','{"event":"binding.review","event_id":"51479083-8994-8914-9f9c-e02c795ebc9d","binding_id":"abe793ba-e411-8146-baa4-6b0705655fca","customer_id":"ada","status":"pending_review"}');
INSERT INTO "deliveries" VALUES('01a2b1da-4051-7006-891f-e63e29def63e','shop','default','shop default 0 ','transfer 21474845069959169-rawc5fbd84e',11,'d4f0dfa8-429c-8dc7-87ef-104668d8467a','transfer.unmatched',0,'d4f0dfa8-429c-8dc7-87ef-104668d8467a',NULL,'stellargate','https://shop.example/hook','delivered',NULL,1798280200273,0,0,1,NULL,1798280200273,'[{"at":"2026-12-26T10:16:40.284Z","status_code":200,"duration_ms":2,"error":null}]','{"event":"transfer.unmatched","event_id":"d4f0dfa8-429c-8dc7-87ef-104668d8467a","transfer_id":"21474845069959169-rawc5fbd84e","merchant_id":"shop","reason":"unreadable","amount":null,"asset":null,"asset_issuer":null,"from":null,"memo":null,"tx_hash":"85e9fa151f8c19425a527eeb4b806cf4dab8c9aeff4e8dd96945cd167fe99058","payment_id":null}');
INSERT INTO "deliveries" VALUES('01a2b1da-43cf-7001-b3a6-9b8200439f88','shop','default','shop default 0 ','CBTPVH45GGDLTQJ2M2YAJ7ELWXZTLHCN5MLRS4TGRFP3RU6GPQ5RP5IG 0 15',12,'23318350-307c-80fd-a6f5-2fea74198a06','settlement_proposed',1,'23318350-307c-80fd-a6f5-2fea74198a06',NULL,'stellargate','https://shop.example/hook','delivered',NULL,1798280201167,0,0,1,NULL,1798280201167,'[{"at":"2026-12-26T10:16:41.171Z","status_code":200,"duration_ms":1,"error":null}]','{"event":"settlement_proposed","event_id":"23318350-307c-80fd-a6f5-2fea74198a06","settlement_id":"15","merchant_address":"GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH","amount":"5000000","token":"USDC","tx_hash":"34bebb99eb9b2642c4c2414d1c6df59d8e35682aee1dc0549189faba467b3616"}');
INSERT INTO "deliveries" VALUES('01a2b1da-4b9d-7001-ba6b-90adc7ce2dbe','shop','default','shop default 0 ','01a2b1da-400e-7001-9d06-ba3b8e44d234',13,'d565369b-8ad8-8d43-972a-86bd8050c181','payment.expired',1,'d565369b-8ad8-8d43-972a-86bd8050c181',NULL,'stellargate','https://shop.example/hook','delivered',NULL,1798280203165,0,0,1,NULL,1798280203165,'[{"at":"2026-12-26T10:16:43.169Z","status_code":200,"duration_ms":0,"error":null}]','{"event":"payment.expired","event_id":"d565369b-8ad8-8d43-972a-86bd8050c181","payment_id":"01a2b1da-400e-7001-9d06-ba3b8e44d234","merchant_id":"shop","sequence":1,"reference_id":null,"tx_hash":null,"amount":"10.00","paid_amount":null,"asset":"XLM","asset_issuer":null,"status":"expired"}');
INSERT INTO "deliveries" VALUES('01a2b1da-4ce4-7001-8206-5d640ea7f739','shop','default','shop default 0 ','01a2b1da-4ce0-7001-b94e-637175f6ef0c',14,'781daef7-26d4-887c-b0c8-1229a87c041d','payment.completed',1,'781daef7-26d4-887c-b0c8-1229a87c041d',NULL,'stellargate','https://shop.example/hook','delivered',NULL,1798280203492,0,0,1,NULL,1798280203492,'[{"at":"2026-12-26T10:16:43.496Z","status_code":200,"duration_ms":1,"error":null}]','{"event":"payment.completed","event_id":"781daef7-26d4-887c-b0c8-1229a87c041d","payment_id":"01a2b1da-4ce0-7001-b94e-637175f6ef0c","merchant_id":"shop","sequence":1,"reference_id":null,"tx_hash":"c2200348e4823795aef90e6ac5ea25ed874ed546ba2714d2cda06f96b46c425e","amount":"1.00","paid_amount":"1.00","asset":"XLM","asset_issuer":null,"status":"completed"}');
INSERT INTO "deliveries" VALUES('01a2b1da-4e3d-7001-90f2-ce38db832389','shop','default','shop default 0 ','01a2b1da-3ff9-7001-9b29-de909f9b136a',15,'7e6ef4d0-7800-834c-9df0-c3d583934105','payout.completed',0,'7e6ef4d0-7800-834c-9df0-c3d583934105',NULL,'stellargate','https://shop.example/hook','delivered',NULL,1798280203837,0,0,1,NULL,1798280203837,'[{"at":"2026-12-26T10:16:43.842Z","status_code":200,"duration_ms":1,"error":null}]','{"event":"payout.completed","event_id":"7e6ef4d0-7800-834c-9df0-c3d583934105","payout_id":"01a2b1da-4e38-7001-b512-7856e00406a7","reference_id":"order-2","kind":"refund","status":"completed","payment_id":"01a2b1da-3ff9-7001-9b29-de909f9b136a","tx_hash":"9ad2f811edffff360f220e7cbf32ca552c389c37a3db969a211da1b6e3fdaab8"}');
INSERT INTO "deliveries" VALUES('01a2b1da-4e4f-7001-a341-973123e09126','shop','default','shop default 0 ','01a2b1da-4e49-7001-8a92-9973416e7c44',16,'a967aaec-644e-84f4-b7e2-73d19182b0d2','payment.completed',1,'a967aaec-644e-84f4-b7e2-73d19182b0d2',NULL,'stellargate','https://shop.example/hook','delivered',NULL,1798280203855,0,0,1,NULL,1798280203855,'[{"at":"2026-12-26T10:16:43.858Z","status_code":200,"duration_ms":0,"error":null}]','{"event":"payment.completed","event_id":"a967aaec-644e-84f4-b7e2-73d19182b0d2","payment_id":"01a2b1da-4e49-7001-8a92-9973416e7c44","merchant_id":"shop","sequence":1,"reference_id":null,"tx_hash":"9fda0e0d1470ccf1f815422e9df0acbd4982be59ac9e6f7f6f6199f39e33ac9d","amount":"1.00","paid_amount":"1.00","asset":"XLM","asset_issuer":null,"status":"completed"}');
INSERT INTO "deliveries" VALUES('01a2b1da-4fbe-7002-b3be-303d7cbfd16e','shop','default','shop default 0 ','01a2b1da-4fbe-7001-8acd-67e815a02a52',17,'9a855af6-bd81-8673-b285-bf353762ff39','deposit.received',0,'9a855af6-bd81-8673-b285-bf353762ff39',NULL,'stellargate','https://shop.example/hook','pending',1798280846122,1798280846122,0,1,1,NULL,1798280204222,'[{"at":"2026-12-26T10:16:44.252Z","status_code":400,"duration_ms":1,"error":"HTTP 400"}]','{"event":"deposit.received","event_id":"9a855af6-bd81-8673-b285-bf353762ff39","data":{"of": "the merchant''s own"}}');
INSERT INTO "deliveries" VALUES('01a2b1da-4fbe-7003-82ff-058f1cfdf4c2','shop','01a2b1da-4f9c-7001-8668-98cb1b5c9981','shop 01a2b1da-4f9c-7001-8668-98cb1b5c9981 0 ','01a2b1da-4fbe-7001-8acd-67e815a02a52',17,'9a855af6-bd81-8673-b285-bf353762ff39','deposit.received',0,'9a855af6-bd81-8673-b285-bf353762ff39',NULL,'envelope','https://shop.example/second','failed',NULL,1798280204222,0,0,1,NULL,1798280204222,'[{"at":"2026-12-26T10:16:44.251Z","status_code":400,"duration_ms":0,"error":"HTTP 400"}]','{"eventId":"9a855af6-bd81-8673-b285-bf353762ff39","data":{"id":"9a855af6-bd81-8673-b285-bf353762ff39","type":"deposit.received","timestamp":"2026-12-26T10:16:44.222Z","data":{"of": "the merchant''s own"},"metadata":{"requestId":null}}}');
INSERT INTO "deliveries" VALUES('01a2b1da-4fec-7001-a02f-26c1ee44d922','shop','default','shop default 0 ','01a2b1da-4fe1-7001-8b69-998be8a546e4',18,'1922b680-bd40-85a7-b392-09fc3672c6d9','payment.underpaid',1,'1922b680-bd40-85a7-b392-09fc3672c6d9',NULL,'stellargate','https://shop.example/hook','pending',1798280804268,1798280827599,0,1,1,NULL,1798280204268,'[{"at":"2026-12-26T10:16:44.273Z","status_code":400,"duration_ms":0,"error":"HTTP 400"}]','{"event":"payment.underpaid","event_id":"1922b680-bd40-85a7-b392-09fc3672c6d9","payment_id":"01a2b1da-4fe1-7001-8b69-998be8a546e4","merchant_id":"shop","sequence":1,"reference_id":null,"tx_hash":"b54f93967e49b578cc3510f7fb4578615ae8ce67ef8939a945939bc99f890031","amount":"10.00","paid_amount":"3.00","asset":"XLM","asset_issuer":null,"status":"underpaid","delta":"7.00"}');
INSERT INTO "deliveries" VALUES('01a2b1da-4fec-7002-abc0-2458ac1212eb','shop','default','shop default 0 ','01a2b1da-4fe1-7001-8b69-998be8a546e4',19,'67836291-a46e-8d80-9d94-48769167336e','payment.completed',1,'67836291-a46e-8d80-9d94-48769167336e',NULL,'stellargate','https://shop.example/hook','pending',NULL,1798280804268,0,0,0,NULL,1798280204268,'[]','{"event":"payment.completed","event_id":"67836291-a46e-8d80-9d94-48769167336e","payment_id":"01a2b1da-4fe1-7001-8b69-998be8a546e4","merchant_id":"shop","sequence":2,"reference_id":null,"tx_hash":"e43075e2355f0ea81fc2ddb53a0894c882f140a9760e4c8719dc1450c4423b8e","amount":"10.00","paid_amount":"10.00","asset":"XLM","asset_issuer":null,"status":"completed"}');
INSERT INTO "deliveries" VALUES('01a2b1da-4fec-7003-ba74-38bdc9b3112b','shop','default','shop default 0 ','transfer 21474900904521729',20,'50b804f0-4f5c-8001-8c3d-99cbd214c33b','transfer.unmatched',0,'50b804f0-4f5c-8001-8c3d-99cbd214c33b',NULL,'stellargate','https://shop.example/hook','pending',1798280820448,1798280820448,0,1,1,NULL,1798280204268,'[{"at":"2026-12-26T10:16:44.272Z","status_code":400,"duration_ms":1,"error":"HTTP 400"}]','{"event":"transfer.unmatched","event_id":"50b804f0-4f5c-8001-8c3d-99cbd214c33b","transfer_id":"21474900904521729","merchant_id":"shop","reason":"unknown_reference","amount":"6.00","asset":"XLM","asset_issuer":null,"from":"GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V","memo":"no such order","tx_hash":"171c99f2f16fe3ca5bdde0b839c5b1510f57497649ed627be0532d85caa68601","payment_id":null}');
CREATE TABLE emissions (
    contract TEXT NOT NULL,
    id TEXT NOT NULL,
    subject TEXT NOT NULL,
    approvals BIGINT NOT NULL,
    raw TEXT,
    PRIMARY KEY (contract, id)
);
INSERT INTO "emissions" VALUES('CBTPVH45GGDLTQJ2M2YAJ7ELWXZTLHCN5MLRS4TGRFP3RU6GPQ5RP5IG','0-21474849364905985-0','CBTPVH45GGDLTQJ2M2YAJ7ELWXZTLHCN5MLRS4TGRFP3RU6GPQ5RP5IG 0 15',1,NULL);
CREATE TABLE endpoints (
    merchant TEXT NOT NULL REFERENCES merchants (id),
    id TEXT NOT NULL,
    url TEXT,
    profile TEXT NOT NULL,
    algorithm TEXT NOT NULL,
    filter TEXT NOT NULL,
    secret TEXT NOT NULL,
    old_secret TEXT,
    overlap_until BIGINT NOT NULL,
    secret_seen BIGINT NOT NULL,
    paused BIGINT NOT NULL,
    is_gone BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    PRIMARY KEY (merchant, id),
    CHECK (url IS NOT NULL OR id = 'default')
) WITHOUT ROWID;
INSERT INTO "endpoints" VALUES('by-admin','default',NULL,'stellargate','sha256','','whsec_RwR+n0tDhsvI4q8szx8A9wL76v0GxHQkH3ICLfgo',NULL,0,1,0,0,1798280200162,1798280200162);
INSERT INTO "endpoints" VALUES('shop','01a2b1da-4f9c-7001-8668-98cb1b5c9981','https://shop.example/second','envelope','sha256','deposit.received','whsec_knJE9trrQxk9uIl4dxdkh0Pr0YQb/49y6dLR1XCR',NULL,0,1,0,0,1798280204188,1798280204188);
INSERT INTO "endpoints" VALUES('shop','default','https://shop.example/hook','stellargate','sha256','','whsec_bHVtZW5ob29rLXRlc3Qtc2VjcmV0LTAxMjM0NTY3',NULL,0,1,0,0,1798280199631,1798280199631);
CREATE TABLE events (
    merchant TEXT NOT NULL,
    seq BIGINT NOT NULL,
    id TEXT NOT NULL,
    name TEXT NOT NULL,
    subject TEXT NOT NULL,
    data TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (merchant, seq)
);
INSERT INTO "events" VALUES('shop',1,'2d8863c1-5efe-8535-9b7e-2f1b3d8185ef','payment.cancelled','01a2b1da-4015-7001-b817-876f6a1afde2','{"event_id":"2d8863c1-5efe-8535-9b7e-2f1b3d8185ef","payment_id":"01a2b1da-4015-7001-b817-876f6a1afde2","merchant_id":"shop","sequence":1,"reference_id":null,"tx_hash":null,"amount":"10.00","paid_amount":null,"asset":"XLM","asset_issuer":null,"status":"cancelled"}',1798280200235);
INSERT INTO "events" VALUES('shop',2,'efcac973-633e-80ca-8e91-844488a7a2fa','payment.completed','01a2b1da-3fed-7001-9915-33d5569d0b1e','{"event_id":"efcac973-633e-80ca-8e91-844488a7a2fa","payment_id":"01a2b1da-3fed-7001-9915-33d5569d0b1e","merchant_id":"shop","sequence":1,"reference_id":"order-1","tx_hash":"a6b7bc26b855edf2086f2c9c9f01cd7ed68803179cdfa1018528ff2cc8f4335e","amount":"10.00","paid_amount":"10.00","asset":"XLM","asset_issuer":null,"status":"completed"}',1798280200258);
INSERT INTO "events" VALUES('shop',3,'83486ee1-11b3-8453-9021-c96231292534','binding.completed','abe793ba-e411-8146-baa4-6b0705655fca','{"event_id":"83486ee1-11b3-8453-9021-c96231292534","binding_id":"abe793ba-e411-8146-baa4-6b0705655fca","customer_id":"ada","status":"active"}',1798280200258);
INSERT INTO "events" VALUES('shop',4,'0e4ec7a5-e3d8-89e9-be93-1147d63ea631','payment.overpaid','01a2b1da-3ff9-7001-9b29-de909f9b136a','{"event_id":"0e4ec7a5-e3d8-89e9-be93-1147d63ea631","payment_id":"01a2b1da-3ff9-7001-9b29-de909f9b136a","merchant_id":"shop","sequence":1,"reference_id":"order-2","tx_hash":"e40807507455c5636c4732730721f91e527420645d96f3abfc836bacb02f9a3f","amount":"10.00","paid_amount":"12.50","asset":"USDC","asset_issuer":"GBBD47IF6LWK7P7MDEVSCWR7DPUWV3NY3DTQEVFL4NAT4AQH3ZLLFLA5","status":"completed","delta":"2.50"}',1798280200258);
INSERT INTO "events" VALUES('shop',5,'2c532ef9-d4d0-8c0c-82b2-491c818589e5','payment.underpaid','01a2b1da-4005-7001-b20e-363d9d7e4de6','{"event_id":"2c532ef9-d4d0-8c0c-82b2-491c818589e5","payment_id":"01a2b1da-4005-7001-b20e-363d9d7e4de6","merchant_id":"shop","sequence":1,"reference_id":null,"tx_hash":"313365ed83b988ceaba48fc06270510d071c35629fa860067a47ab94ec92a588","amount":"10.00","paid_amount":"4.00","asset":"XLM","asset_issuer":null,"status":"underpaid","delta":"6.00"}',1798280200258);
INSERT INTO "events" VALUES('shop',6,'5f5fb6f1-4649-8be3-bbaa-dfd9bd83804d','transfer.unmatched','transfer 21474845069938689','{"event_id":"5f5fb6f1-4649-8be3-bbaa-dfd9bd83804d","transfer_id":"21474845069938689","merchant_id":"shop","reason":"no_reference","amount":"3.00","asset":"XLM","asset_issuer":null,"from":"GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V","memo":null,"tx_hash":"d3d4abc1804f705c44702736d9f35098481dd34adc8fb64d578401cc53a36ce5","payment_id":null}',1798280200273);
INSERT INTO "events" VALUES('shop',7,'ee071cdb-c330-89f1-abea-8c8d061d962c','transfer.unmatched','transfer 21474845069942785','{"event_id":"ee071cdb-c330-89f1-abea-8c8d061d962c","transfer_id":"21474845069942785","merchant_id":"shop","reason":"unknown_reference","amount":"4.00","asset":"XLM","asset_issuer":null,"from":"GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V","memo":"=typo","tx_hash":"175c054024b723e91ece1a5ab7a90e077998918dac37b1f0906eca88e81960a2","payment_id":null}',1798280200273);
INSERT INTO "events" VALUES('shop',8,'930e297f-be1c-8447-a8ec-46b4f118498f','transfer.unmatched','transfer 21474845069946881','{"event_id":"930e297f-be1c-8447-a8ec-46b4f118498f","transfer_id":"21474845069946881","merchant_id":"shop","reason":"unknown_reference","amount":"5.00","asset":"XLM","asset_issuer":null,"from":"GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V","memo":"99","tx_hash":"c8eeb2107761854a898f51aa64c9c10e4d055aab0481534209879b2e84dafb9f","payment_id":null}',1798280200273);
INSERT INTO "events" VALUES('shop',9,'f78359b6-8df0-8f56-ad82-36707766fefc','transfer.unmatched','01a2b1da-401a-7001-8a60-3bdc73c5cf88','{"event_id":"f78359b6-8df0-8f56-ad82-36707766fefc","transfer_id":"21474845069955073","merchant_id":"shop","reason":"payer_in_review","amount":"10.00","asset":"XLM","asset_issuer":null,"from":"GCHFSZSVJEEMYBEEBUEXLK2NLBYGIOYWJH4F44TH623TFJ5AX3ZYG7YI","memo":"160360394121","tx_hash":"890e5212b1c797117d84e2d1e5385d257b3dcd773c2eb3e2605dd933fbf86e2d","payment_id":"01a2b1da-401a-7001-8a60-3bdc73c5cf88"}',1798280200273);
INSERT INTO "events" VALUES('shop',10,'51479083-8994-8914-9f9c-e02c795ebc9d','binding.review','abe793ba-e411-8146-baa4-6b0705655fca','{"event_id":"51479083-8994-8914-9f9c-e02c795ebc9d","binding_id":"abe793ba-e411-8146-baa4-6b0705655fca","customer_id":"ada","status":"pending_review"}',1798280200273);
INSERT INTO "events" VALUES('shop',11,'d4f0dfa8-429c-8dc7-87ef-104668d8467a','transfer.unmatched','transfer 21474845069959169-rawc5fbd84e','{"event_id":"d4f0dfa8-429c-8dc7-87ef-104668d8467a","transfer_id":"21474845069959169-rawc5fbd84e","merchant_id":"shop","reason":"unreadable","amount":null,"asset":null,"asset_issuer":null,"from":null,"memo":null,"tx_hash":"85e9fa151f8c19425a527eeb4b806cf4dab8c9aeff4e8dd96945cd167fe99058","payment_id":null}',1798280200273);
INSERT INTO "events" VALUES('shop',12,'23318350-307c-80fd-a6f5-2fea74198a06','settlement_proposed','CBTPVH45GGDLTQJ2M2YAJ7ELWXZTLHCN5MLRS4TGRFP3RU6GPQ5RP5IG 0 15','{"event_id":"23318350-307c-80fd-a6f5-2fea74198a06","settlement_id":"15","merchant_address":"GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH","amount":"5000000","token":"USDC","tx_hash":"34bebb99eb9b2642c4c2414d1c6df59d8e35682aee1dc0549189faba467b3616"}',1798280201167);
INSERT INTO "events" VALUES('shop',13,'d565369b-8ad8-8d43-972a-86bd8050c181','payment.expired','01a2b1da-400e-7001-9d06-ba3b8e44d234','{"event_id":"d565369b-8ad8-8d43-972a-86bd8050c181","payment_id":"01a2b1da-400e-7001-9d06-ba3b8e44d234","merchant_id":"shop","sequence":1,"reference_id":null,"tx_hash":null,"amount":"10.00","paid_amount":null,"asset":"XLM","asset_issuer":null,"status":"expired"}',1798280203165);
INSERT INTO "events" VALUES('shop',14,'781daef7-26d4-887c-b0c8-1229a87c041d','payment.completed','01a2b1da-4ce0-7001-b94e-637175f6ef0c','{"event_id":"781daef7-26d4-887c-b0c8-1229a87c041d","payment_id":"01a2b1da-4ce0-7001-b94e-637175f6ef0c","merchant_id":"shop","sequence":1,"reference_id":null,"tx_hash":"c2200348e4823795aef90e6ac5ea25ed874ed546ba2714d2cda06f96b46c425e","amount":"1.00","paid_amount":"1.00","asset":"XLM","asset_issuer":null,"status":"completed"}',1798280203492);
INSERT INTO "events" VALUES('shop',15,'7e6ef4d0-7800-834c-9df0-c3d583934105','payout.completed','01a2b1da-3ff9-7001-9b29-de909f9b136a','{"event_id":"7e6ef4d0-7800-834c-9df0-c3d583934105","payout_id":"01a2b1da-4e38-7001-b512-7856e00406a7","reference_id":"order-2","kind":"refund","status":"completed","payment_id":"01a2b1da-3ff9-7001-9b29-de909f9b136a","tx_hash":"9ad2f811edffff360f220e7cbf32ca552c389c37a3db969a211da1b6e3fdaab8"}',1798280203837);
INSERT INTO "events" VALUES('shop',16,'a967aaec-644e-84f4-b7e2-73d19182b0d2','payment.completed','01a2b1da-4e49-7001-8a92-9973416e7c44','{"event_id":"a967aaec-644e-84f4-b7e2-73d19182b0d2","payment_id":"01a2b1da-4e49-7001-8a92-9973416e7c44","merchant_id":"shop","sequence":1,"reference_id":null,"tx_hash":"9fda0e0d1470ccf1f815422e9df0acbd4982be59ac9e6f7f6f6199f39e33ac9d","amount":"1.00","paid_amount":"1.00","asset":"XLM","asset_issuer":null,"status":"completed"}',1798280203855);
INSERT INTO "events" VALUES('shop',17,'9a855af6-bd81-8673-b285-bf353762ff39','deposit.received','01a2b1da-4fbe-7001-8acd-67e815a02a52','{"of": "the merchant''s own"}',1798280204222);
INSERT INTO "events" VALUES('shop',18,'1922b680-bd40-85a7-b392-09fc3672c6d9','payment.underpaid','01a2b1da-4fe1-7001-8b69-998be8a546e4','{"event_id":"1922b680-bd40-85a7-b392-09fc3672c6d9","payment_id":"01a2b1da-4fe1-7001-8b69-998be8a546e4","merchant_id":"shop","sequence":1,"reference_id":null,"tx_hash":"b54f93967e49b578cc3510f7fb4578615ae8ce67ef8939a945939bc99f890031","amount":"10.00","paid_amount":"3.00","asset":"XLM","asset_issuer":null,"status":"underpaid","delta":"7.00"}',1798280204268);
INSERT INTO "events" VALUES('shop',19,'67836291-a46e-8d80-9d94-48769167336e','payment.completed','01a2b1da-4fe1-7001-8b69-998be8a546e4','{"event_id":"67836291-a46e-8d80-9d94-48769167336e","payment_id":"01a2b1da-4fe1-7001-8b69-998be8a546e4","merchant_id":"shop","sequence":2,"reference_id":null,"tx_hash":"e43075e2355f0ea81fc2ddb53a0894c882f140a9760e4c8719dc1450c4423b8e","amount":"10.00","paid_amount":"10.00","asset":"XLM","asset_issuer":null,"status":"completed"}',1798280204268);
INSERT INTO "events" VALUES('shop',20,'50b804f0-4f5c-8001-8c3d-99cbd214c33b','transfer.unmatched','transfer 21474900904521729','{"event_id":"50b804f0-4f5c-8001-8c3d-99cbd214c33b","transfer_id":"21474900904521729","merchant_id":"shop","reason":"unknown_reference","amount":"6.00","asset":"XLM","asset_issuer":null,"from":"GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V","memo":"no such order","tx_hash":"171c99f2f16fe3ca5bdde0b839c5b1510f57497649ed627be0532d85caa68601","payment_id":null}',1798280204268);
CREATE TABLE idempotency (
    merchant TEXT NOT NULL,
    route TEXT NOT NULL,
    key TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    object TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (merchant, route, key)
) WITHOUT ROWID;
INSERT INTO "idempotency" VALUES('shop','/payments','order-7001','f713096d7cf7eee939a2109dcc263ff36e43223dbd4b327ccde146dcfe6328bd','01a2b1da-4021-7001-9aa6-f0d39ba61424',1798280200225);
CREATE TABLE intents (
    id TEXT NOT NULL PRIMARY KEY,
    merchant TEXT NOT NULL,
    account TEXT NOT NULL,
    asset TEXT NOT NULL,
    amount TEXT NOT NULL,
    tolerance TEXT NOT NULL,
    memo TEXT NOT NULL,
    reference TEXT NOT NULL,
    state TEXT NOT NULL,
    paid TEXT NOT NULL,
    refunded TEXT NOT NULL,
    sequence BIGINT NOT NULL,
    held BIGINT NOT NULL,
    tx_hash TEXT,
    payer TEXT,
    reference_id TEXT,
    customer_id TEXT,
    description TEXT,
    return_url TEXT,
    metadata TEXT,
    webhook_url TEXT,
    request_id TEXT,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    expiry_due BIGINT,
    CHECK (state = 'pending' OR state = 'completed' OR state = 'underpaid' OR state = 'overpaid'
        OR state = 'expired' OR state = 'cancelled'),
    CHECK ((state = 'pending') = (sequence = 0)),
    CHECK (paid <> '0.00' OR state = 'pending' OR state = 'expired' OR state = 'cancelled'),
    CHECK ((expiry_due IS NOT NULL) = ((state = 'pending' OR state = 'underpaid') AND held = 0)),
    CHECK (held >= 0)
);
INSERT INTO "intents" VALUES('01a2b1da-3fed-7001-9915-33d5569d0b1e','shop','GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH','XLM','10.00','0.00','id:467345592725','id:467345592725','completed','10.00','0.00',1,0,'a6b7bc26b855edf2086f2c9c9f01cd7ed68803179cdfa1018528ff2cc8f4335e','GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V','order-1','ada','Crème «brûlée»; it''s ''quoted''','https://shop.example/done','{"n": 1.1}',NULL,NULL,1798280200173,1798280200258,1798283800173,NULL);
INSERT INTO "intents" VALUES('01a2b1da-3ff9-7001-9b29-de909f9b136a','shop','GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH','USDC:GBBD47IF6LWK7P7MDEVSCWR7DPUWV3NY3DTQEVFL4NAT4AQH3ZLLFLA5','10.00','0.00','id:332526617012','id:332526617012','overpaid','12.50','2.50',1,0,'e40807507455c5636c4732730721f91e527420645d96f3abfc836bacb02f9a3f','GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V','order-2',NULL,NULL,NULL,NULL,NULL,NULL,1798280200185,1798280203832,1798283800185,NULL);
INSERT INTO "intents" VALUES('01a2b1da-4005-7001-b20e-363d9d7e4de6','shop','GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH','XLM','10.00','0.50','text:short','text:short','underpaid','4.00','0.00',1,0,'313365ed83b988ceaba48fc06270510d071c35629fa860067a47ab94ec92a588','GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V',NULL,NULL,NULL,NULL,NULL,NULL,NULL,1798280200197,1798280200258,1798283800197,1798283800197);
INSERT INTO "intents" VALUES('01a2b1da-400e-7001-9d06-ba3b8e44d234','shop','GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH','XLM','10.00','0.00','id:897287882249','id:897287882249','expired','0.00','0.00',1,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,1798280200206,1798280203165,1798280201206,NULL);
INSERT INTO "intents" VALUES('01a2b1da-4015-7001-b817-876f6a1afde2','shop','GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH','XLM','10.00','0.00','id:505028551785','id:505028551785','cancelled','0.00','0.00',1,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,1798280200213,1798280200235,1798283800213,NULL);
INSERT INTO "intents" VALUES('01a2b1da-401a-7001-8a60-3bdc73c5cf88','shop','GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH','XLM','10.00','0.00','id:160360394121','id:160360394121','pending','0.00','0.00',0,1,NULL,NULL,NULL,'ada',NULL,NULL,NULL,NULL,NULL,1798280200218,1798280200218,1798283800218,NULL);
INSERT INTO "intents" VALUES('01a2b1da-4021-7001-9aa6-f0d39ba61424','shop','GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH','XLM','10.00','0.00','id:7001','id:7001','pending','0.00','0.00',0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,1798280200225,1798280200225,1798283800225,1798283800225);
INSERT INTO "intents" VALUES('01a2b1da-4ce0-7001-b94e-637175f6ef0c','shop','GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH','XLM','1.00','0.00','id:208662562493','id:208662562493','completed','1.00','0.00',1,0,'c2200348e4823795aef90e6ac5ea25ed874ed546ba2714d2cda06f96b46c425e','GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V',NULL,NULL,NULL,NULL,NULL,NULL,NULL,1798280203488,1798280203492,1798283803488,NULL);
INSERT INTO "intents" VALUES('01a2b1da-4e49-7001-8a92-9973416e7c44','shop','GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH','XLM','1.00','0.00','id:221915141519','id:221915141519','completed','1.00','0.00',1,0,'9fda0e0d1470ccf1f815422e9df0acbd4982be59ac9e6f7f6f6199f39e33ac9d','GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V',NULL,NULL,NULL,NULL,NULL,NULL,NULL,1798280203849,1798280203855,1798283803849,NULL);
INSERT INTO "intents" VALUES('01a2b1da-4fe1-7001-8b69-998be8a546e4','shop','GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH','XLM','10.00','0.00','id:186009037151','id:186009037151','completed','10.00','0.00',2,0,'e43075e2355f0ea81fc2ddb53a0894c882f140a9760e4c8719dc1450c4423b8e','GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V',NULL,NULL,NULL,NULL,NULL,NULL,NULL,1798280204257,1798280204268,1798283804257,NULL);
CREATE TABLE leases (
    name TEXT NOT NULL PRIMARY KEY,
    holder TEXT NOT NULL,
    expires_at BIGINT NOT NULL
) WITHOUT ROWID;
CREATE TABLE merchants (
    id TEXT NOT NULL PRIMARY KEY,
    account TEXT NOT NULL,
    bind_customers BIGINT NOT NULL,
    from_settings BIGINT NOT NULL,
    event_count BIGINT NOT NULL,
    created_at BIGINT NOT NULL
) WITHOUT ROWID;
INSERT INTO "merchants" VALUES('by-admin','GCEWWNS456JJ365NBMQWBCQOZCIMZCSHJ7Z5ERJZJAQEFKJR2NTNWUDH',0,0,0,1798280200162);
INSERT INTO "merchants" VALUES('shop','GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH',1,1,20,1798280199631);
CREATE TABLE meta (name TEXT NOT NULL PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "meta" VALUES('schema_version','1');
INSERT INTO "meta" VALUES('network','Test SDF Network ; September 2015');
CREATE TABLE payouts (
    id TEXT NOT NULL PRIMARY KEY,
    merchant TEXT NOT NULL,
    account TEXT NOT NULL,
    kind TEXT NOT NULL,
    status TEXT NOT NULL,
    destination TEXT NOT NULL,
    asset TEXT NOT NULL,
    amount TEXT NOT NULL,
    memo TEXT NOT NULL,
    reference_id TEXT,
    intent TEXT,
    transfer TEXT,
    sent_by TEXT,
    tx_hash TEXT,
    request_id TEXT,
    not_before BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    match_key TEXT,
    CHECK ((status = 'completed') = (sent_by IS NOT NULL)),
    CHECK ((kind = 'refund') = (intent IS NOT NULL OR transfer IS NOT NULL))
);
INSERT INTO "payouts" VALUES('01a2b1da-4e31-7001-a090-a5bbb393900c','shop','GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH','refund','pending','GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V','XLM','5.00','id:263912458326',NULL,NULL,'21474845069946881',NULL,NULL,NULL,0,1798280203825,1798280203825,'GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V XLM 5.00 id:263912458326');
INSERT INTO "payouts" VALUES('01a2b1da-4e38-7001-b512-7856e00406a7','shop','GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH','refund','completed','GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V','USDC:GBBD47IF6LWK7P7MDEVSCWR7DPUWV3NY3DTQEVFL4NAT4AQH3ZLLFLA5','2.50','id:812097710818','order-2','01a2b1da-3ff9-7001-9b29-de909f9b136a',NULL,'21474888019611649-out','9ad2f811edffff360f220e7cbf32ca552c389c37a3db969a211da1b6e3fdaab8',NULL,0,1798280203832,1798280203837,NULL);
INSERT INTO "payouts" VALUES('01a2b1da-4e3e-7001-99ef-e2d3ab03eae1','shop','GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH','payout','cancelled','GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V','XLM','1.00','id:787116960480',NULL,NULL,NULL,NULL,NULL,NULL,0,1798280203838,1798280203844,'GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V XLM 1.00 id:787116960480');
CREATE TABLE readers (
    scope TEXT NOT NULL PRIMARY KEY,
    cursor BIGINT NOT NULL,
    start_at BIGINT,
    through_ledger BIGINT,
    through_at BIGINT,
    fault TEXT,
    epoch BIGINT NOT NULL,
    version BIGINT NOT NULL
) WITHOUT ROWID;
INSERT INTO "readers" VALUES('CBTPVH45GGDLTQJ2M2YAJ7ELWXZTLHCN5MLRS4TGRFP3RU6GPQ5RP5IG',21474930969280511,NULL,5000021,1798280207000,NULL,0,1841438924422153);
INSERT INTO "readers" VALUES('GCEWWNS456JJ365NBMQWBCQOZCIMZCSHJ7Z5ERJZJAQEFKJR2NTNWUDH',21474789235359743,NULL,5000023,1798280208000,NULL,0,1841438924965897);
INSERT INTO "readers" VALUES('GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH',21474900904521729,NULL,5000023,1798280208000,NULL,0,1841438924422159);
CREATE TABLE transfers (
    merchant TEXT NOT NULL,
    position BIGINT NOT NULL,
    id TEXT NOT NULL,
    epoch BIGINT NOT NULL,
    status TEXT NOT NULL,
    reason TEXT,
    intent TEXT,
    refunded TEXT NOT NULL,
    held BIGINT NOT NULL,
    ordinal BIGINT NOT NULL,
    account TEXT NOT NULL,
    direction TEXT NOT NULL,
    method TEXT NOT NULL,
    sender TEXT,
    sender_muxed_id TEXT,
    recipient TEXT NOT NULL,
    muxed_id TEXT,
    asset TEXT NOT NULL,
    amount TEXT NOT NULL,
    memo TEXT,
    tx_hash TEXT,
    inner_tx_hash TEXT,
    -- The first bytes of each hash: an index on these is a tenth the size of one on the text.
    tx_key BIGINT,
    inner_tx_key BIGINT,
    closed_at BIGINT NOT NULL,
    raw TEXT,
    PRIMARY KEY (merchant, position, id),
    CHECK ((status = 'credited' AND intent IS NOT NULL AND reason IS NULL AND direction = 'in')
        OR ((status = 'unmatched' OR status = 'dismissed' OR status = 'refunded') AND reason IS NOT NULL AND direction = 'in')
        OR (status = 'sent' AND direction = 'out')),
    CHECK (held = 0 OR status = 'unmatched')
);
INSERT INTO "transfers" VALUES('shop',21474840774971393,'21474840774971393',0,'credited',NULL,'01a2b1da-3fed-7001-9915-33d5569d0b1e','0.00',0,0,'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH','in','payment','GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V',NULL,'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH',NULL,'XLM','10.00','text:467345592725','a6b7bc26b855edf2086f2c9c9f01cd7ed68803179cdfa1018528ff2cc8f4335e',NULL,11456754117509,NULL,1798280200000,NULL);
INSERT INTO "transfers" VALUES('shop',21474840774975489,'21474840774975489',0,'credited',NULL,'01a2b1da-3ff9-7001-9b29-de909f9b136a','0.00',0,0,'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH','in','payment','GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V',NULL,'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH',NULL,'USDC:GBBD47IF6LWK7P7MDEVSCWR7DPUWV3NY3DTQEVFL4NAT4AQH3ZLLFLA5','12.50','text:332526617012','e40807507455c5636c4732730721f91e527420645d96f3abfc836bacb02f9a3f',NULL,15670195849029,NULL,1798280200000,NULL);
INSERT INTO "transfers" VALUES('shop',21474840774979585,'21474840774979585',0,'credited',NULL,'01a2b1da-4005-7001-b20e-363d9d7e4de6','0.00',0,0,'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH','in','payment','GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V',NULL,'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH',NULL,'XLM','4.00','text:short','313365ed83b988ceaba48fc06270510d071c35629fa860067a47ab94ec92a588',NULL,3381051447355,NULL,1798280200000,NULL);
INSERT INTO "transfers" VALUES('shop',21474845069938689,'21474845069938689',0,'unmatched','no_reference',NULL,'0.00',0,0,'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH','in','payment','GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V',NULL,'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH',NULL,'XLM','3.00',NULL,'d3d4abc1804f705c44702736d9f35098481dd34adc8fb64d578401cc53a36ce5',NULL,14556898007044,NULL,1798280200000,NULL);
INSERT INTO "transfers" VALUES('shop',21474845069942785,'21474845069942785',0,'dismissed','unknown_reference',NULL,'0.00',0,0,'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH','in','payment','GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V',NULL,'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH',NULL,'XLM','4.00','text:=typo','175c054024b723e91ece1a5ab7a90e077998918dac37b1f0906eca88e81960a2',NULL,1605249532491,NULL,1798280200000,NULL);
INSERT INTO "transfers" VALUES('shop',21474845069946881,'21474845069946881',0,'refunded','unknown_reference',NULL,'5.00',0,0,'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH','in','payment','GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V',NULL,'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH',NULL,'XLM','5.00','id:99','c8eeb2107761854a898f51aa64c9c10e4d055aab0481534209879b2e84dafb9f',NULL,13807969699702,NULL,1798280200000,NULL);
INSERT INTO "transfers" VALUES('shop',21474845069950977,'21474845069950977',0,'dismissed','no_reference',NULL,'0.00',0,0,'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH','in','payment','GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V',NULL,'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH',NULL,'XLM','0.0000001',NULL,'48ac02fb84a6045575db8413f9f8b5fe39cc3a479bfa52ee990d9264a2e126b6',NULL,4993976350794,NULL,1798280200000,NULL);
INSERT INTO "transfers" VALUES('shop',21474845069955073,'21474845069955073',0,'unmatched','payer_in_review','01a2b1da-401a-7001-8a60-3bdc73c5cf88','0.00',1,0,'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH','in','payment','GCHFSZSVJEEMYBEEBUEXLK2NLBYGIOYWJH4F44TH623TFJ5AX3ZYG7YI',NULL,'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH',NULL,'XLM','10.00','text:160360394121','890e5212b1c797117d84e2d1e5385d257b3dcd773c2eb3e2605dd933fbf86e2d',NULL,9418412469020,NULL,1798280200000,NULL);
INSERT INTO "transfers" VALUES('shop',21474845069959169,'21474845069959169-rawc5fbd84e',0,'unmatched','unreadable',NULL,'0.00',0,0,'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH','in','unknown',NULL,NULL,'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH',NULL,'XLM','0.00',NULL,'85e9fa151f8c19425a527eeb4b806cf4dab8c9aeff4e8dd96945cd167fe99058',NULL,9202498097656,NULL,1798280200000,'{"_links": {"self": {"href": "http://127.0.0.1:36063/operations/21474845069959169"}, "transaction": {"href": "http://127.0.0.1:36063/transactions/85e9fa151f8c19425a527eeb4b806cf4dab8c9aeff4e8dd96945cd167fe99058"}, "effects": {"href": "http://127.0.0.1:36063/operations/21474845069959169/effects"}, "succeeds": {"href": "http://127.0.0.1:36063/effects?order=desc&cursor=21474845069959169"}, "precedes": {"href": "http://127.0.0.1:36063/effects?order=asc&cursor=21474845069959169"}}, "id": "21474845069959169", "paging_token": "21474845069959169", "transaction_successful": true, "source_account": "GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V", "type": "payment", "type_i": 1, "created_at": "2026-12-26T10:16:40Z", "transaction_hash": "85e9fa151f8c19425a527eeb4b806cf4dab8c9aeff4e8dd96945cd167fe99058", "asset_type": "native", "from": "GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V", "to": "GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH", "amount": "many", "transaction": {"_links": {"account": {"href": "http://127.0.0.1:36063/accounts/GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V"}, "ledger": {"href": "http://127.0.0.1:36063/ledgers/5000002"}, "operations": {"href": "http://127.0.0.1:36063/transactions/85e9fa151f8c19425a527eeb4b806cf4dab8c9aeff4e8dd96945cd167fe99058/operations"}, "transaction": {"href": "http://127.0.0.1:36063/transactions/85e9fa151f8c19425a527eeb4b806cf4dab8c9aeff4e8dd96945cd167fe99058"}}, "id": "85e9fa151f8c19425a527eeb4b806cf4dab8c9aeff4e8dd96945cd167fe99058", "paging_token": "21474845069959168", "successful": true, "hash": "85e9fa151f8c19425a527eeb4b806cf4dab8c9aeff4e8dd96945cd167fe99058", "ledger": 5000002, "created_at": "2026-12-26T10:16:40Z", "source_account": "GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V", "source_account_sequence": "9", "fee_account": "GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V", "fee_charged": "100", "max_fee": "100", "operation_count": 1, "envelope_xdr": "AAAAAgAAAACNZfz31IgM1SJLNsM+Q2F8xRn8ZRT3l1n2X7VxZJ3/qwAAAGQAAAAAAAAACQAAAAAAAAAAAAAAAQAAAAEAAAAAjWX899SIDNUiSzbDPkNhfMUZ/GUU95dZ9l+1cWSd/6sAAAABAAAAAI2QAdMsanA9lZIadxFQUPM92CPT8XML01IV3L7K1twgAAAAAAAAAAAAmJaAAAAAAAAAAAA=", "result_xdr": "AAAAAAAAAGQAAAAAAAAAAQAAAAAAAAABAAAAAAAAAAA=", "fee_meta_xdr": "AAAAAA==", "memo_type": "none", "signatures": ["AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=="]}}');
INSERT INTO "transfers" VALUES('shop',21474879429677057,'21474879429677057',0,'credited',NULL,'01a2b1da-4ce0-7001-b94e-637175f6ef0c','0.00',0,0,'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH','in','payment','GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V',NULL,'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH',NULL,'XLM','1.00','text:208662562493','c2200348e4823795aef90e6ac5ea25ed874ed546ba2714d2cda06f96b46c425e',NULL,13340171865672,NULL,1798280203000,NULL);
INSERT INTO "transfers" VALUES('shop',21474888019611649,'21474888019611649-out',0,'sent',NULL,NULL,'0.00',0,0,'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH','out','payment','GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH',NULL,'GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V',NULL,'USDC:GBBD47IF6LWK7P7MDEVSCWR7DPUWV3NY3DTQEVFL4NAT4AQH3ZLLFLA5','2.50','text:812097710818','9ad2f811edffff360f220e7cbf32ca552c389c37a3db969a211da1b6e3fdaab8',NULL,10639430983391,NULL,1798280203000,NULL);
INSERT INTO "transfers" VALUES('shop',21474892314578945,'21474892314578945',0,'credited',NULL,'01a2b1da-4e49-7001-8a92-9973416e7c44','0.00',0,0,'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH','in','payment','GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V',NULL,'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH',NULL,'XLM','1.00','text:221915141519','9fda0e0d1470ccf1f815422e9df0acbd4982be59ac9e6f7f6f6199f39e33ac9d',NULL,10984930464071,NULL,1798280203000,NULL);
INSERT INTO "transfers" VALUES('shop',21474900904513537,'21474900904513537',0,'credited',NULL,'01a2b1da-4fe1-7001-8b69-998be8a546e4','0.00',0,0,'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH','in','payment','GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V',NULL,'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH',NULL,'XLM','3.00','text:186009037151','b54f93967e49b578cc3510f7fb4578615ae8ce67ef8939a945939bc99f890031',NULL,12459586447332,NULL,1798280204000,NULL);
INSERT INTO "transfers" VALUES('shop',21474900904517633,'21474900904517633',0,'credited',NULL,'01a2b1da-4fe1-7001-8b69-998be8a546e4','0.00',0,0,'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH','in','payment','GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V',NULL,'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH',NULL,'XLM','7.00','text:186009037151','e43075e2355f0ea81fc2ddb53a0894c882f140a9760e4c8719dc1450c4423b8e',NULL,15681049207637,NULL,1798280204000,NULL);
INSERT INTO "transfers" VALUES('shop',21474900904521729,'21474900904521729',0,'unmatched','unknown_reference',NULL,'0.00',0,0,'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH','in','payment','GCGWL7HX2SEAZVJCJM3MGPSDMF6MKGP4MUKPPF2Z6ZP3K4LETX72XD2V',NULL,'GCGZAAOTFRVHAPMVSINHOEKQKDZT3WBD2PYXGC6TKIK5ZPWK23OCAGQH',NULL,'XLM','6.00','text:no such order','171c99f2f16fe3ca5bdde0b839c5b1510f57497649ed627be0532d85caa68601',NULL,1588225584918,NULL,1798280204000,NULL);
CREATE TABLE volumes (
    merchant TEXT NOT NULL,
    day BIGINT NOT NULL,
    asset TEXT NOT NULL,
    amount TEXT NOT NULL,
    transfers BIGINT NOT NULL,
    PRIMARY KEY (merchant, day, asset)
) WITHOUT ROWID;
INSERT INTO "volumes" VALUES('shop',1798243200000,'USDC:GBBD47IF6LWK7P7MDEVSCWR7DPUWV3NY3DTQEVFL4NAT4AQH3ZLLFLA5','12.50',1);
INSERT INTO "volumes" VALUES('shop',1798243200000,'XLM','26.00',6);
CREATE INDEX api_keys_by_merchant ON api_keys (merchant, id);
CREATE INDEX accounts_by_reader ON accounts (reader);
CREATE INDEX accounts_retired ON accounts (retired_at) WHERE retired_at IS NOT NULL;
CREATE UNIQUE INDEX intents_by_reference ON intents (reference, account);
CREATE INDEX intents_by_state ON intents (merchant, state, created_at);
CREATE INDEX intents_by_deadline ON intents (account, expiry_due) WHERE expiry_due IS NOT NULL;
CREATE INDEX intents_by_order ON intents (merchant, reference_id, created_at) WHERE reference_id IS NOT NULL;
CREATE INDEX intents_by_customer ON intents (merchant, customer_id, created_at) WHERE customer_id IS NOT NULL;
CREATE INDEX transfers_by_status ON transfers (merchant, status, closed_at, id);
CREATE INDEX transfers_by_reason ON transfers (merchant, reason, closed_at, id) WHERE reason IS NOT NULL;
CREATE INDEX transfers_by_intent ON transfers (merchant, intent, closed_at) WHERE intent IS NOT NULL;
CREATE INDEX transfers_by_sender ON transfers (merchant, sender, closed_at);
CREATE INDEX transfers_by_amount ON transfers (merchant, amount, closed_at);
CREATE INDEX transfers_by_tx ON transfers (merchant, tx_key);
CREATE INDEX transfers_by_inner_tx ON transfers (merchant, inner_tx_key) WHERE inner_tx_key IS NOT NULL;
CREATE INDEX transfers_held ON transfers (merchant, held, position) WHERE held = 1;
CREATE INDEX payouts_by_status ON payouts (merchant, status, created_at, id);
CREATE INDEX payouts_by_intent ON payouts (merchant, intent, created_at) WHERE intent IS NOT NULL;
CREATE INDEX payouts_awaited ON payouts (merchant, match_key) WHERE match_key IS NOT NULL;
CREATE UNIQUE INDEX payouts_by_sending ON payouts (merchant, sent_by) WHERE sent_by IS NOT NULL;
CREATE INDEX bindings_by_status ON bindings (merchant, status, created_at, id);
CREATE INDEX bindings_by_account ON bindings (merchant, account) WHERE account IS NOT NULL;
CREATE INDEX emissions_by_subject ON emissions (subject);
CREATE INDEX events_by_subject ON events (subject, seq);
CREATE INDEX deliveries_due ON deliveries (lane, due_at, id) WHERE due_at IS NOT NULL;
CREATE INDEX deliveries_by_subject ON deliveries (subject, event_seq);
CREATE INDEX deliveries_waiting ON deliveries (subject, status, endpoint, event_seq) WHERE status = 'pending';
CREATE INDEX deliveries_by_status ON deliveries (merchant, status, created_at, id);
CREATE INDEX deliveries_by_endpoint ON deliveries (merchant, endpoint, status, created_at);
CREATE INDEX idempotency_by_age ON idempotency (created_at);
COMMIT;
