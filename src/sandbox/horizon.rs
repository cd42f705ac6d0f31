//! A chain in Horizon's shapes.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Map, Value, json};
use url::Url;

use super::{Chain, Op, Pay, Quirks, account, chain::Applied};
use crate::domain::{Address, Asset, Memo, Position};

const LINKS: &str = "https://horizon.example";

pub(super) fn problem(status: u16) -> String {
    let name =
        axum::http::StatusCode::from_u16(status).ok().and_then(|status| status.canonical_reason()).unwrap_or_default();
    json!({ "type": format!("https://stellar.org/horizon-errors/{}", name.to_lowercase().replace(' ', "_")), "title": name, "status": status }).to_string()
}

pub(super) struct PaymentsQuery {
    /// Empty for the whole network.
    party: String,
    pub cursor: Position,
    pub limit: usize,
    joins: bool,
}

impl PaymentsQuery {
    pub fn of(url: &Url) -> Option<Self> {
        let party = match url.path_segments()?.collect::<Vec<_>>()[..] {
            [.., "accounts", account, "payments"] => account,
            [.., "payments"] => "",
            _ => return None,
        };
        let given = |name: &str| url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value);
        let cursor = Position(given("cursor").map_or(Ok(0), |cursor| cursor.parse()).ok()?);
        let limit =
            given("limit").map_or(Ok(10), |limit| limit.parse()).ok().filter(|limit| (1..=200).contains(limit))?;
        Some(Self { party: party.into(), cursor, limit, joins: given("join").is_some() })
    }

    /// Like Horizon, it silently moves a cursor that is too old up to the oldest ledger it holds.
    pub fn records(&self, chain: &Chain, quirks: &Quirks) -> Vec<(Position, String)> {
        let history = chain.history();
        let listed = history.payments.get(&self.party).map_or(&[][..], Vec::as_slice);
        let up_to = |place: Position| listed.partition_point(|(position, _)| *position <= place);
        let first = up_to(self.cursor).saturating_sub(quirks.overlap).max(up_to(Position::before(quirks.oldest())));
        let held =
            listed.get(first..up_to(Position::end_of(quirks.latest(&history) - quirks.page_lag))).unwrap_or_default();
        let limit = quirks.page_cap.map_or(self.limit, |cap| self.limit.min(cap + quirks.overlap));
        held.iter()
            .take(limit)
            .map(|(position, applied)| {
                (*position, record_text(applied, *position, self.joins && !quirks.no_join, quirks))
            })
            .collect()
    }
}

/// An error is its status.
pub(super) fn answer(chain: &Chain, quirks: &Quirks, url: &Url) -> Result<String, u16> {
    if let Some(query) = PaymentsQuery::of(url) {
        if !query.party.is_empty() && !chain.history().payments.contains_key(&query.party) {
            return Err(404);
        }
        let records = query.records(chain, quirks);
        let link = |cursor: Position| json!({ "href": format!("{LINKS}{}?cursor={cursor}&limit={}&order=asc", url.path(), query.limit) });
        let links =
            json!({ "self": link(query.cursor), "next": link(records.last().map_or(query.cursor, |(last, _)| *last)) });
        let records: Vec<_> = records.into_iter().map(|(_, record)| record).collect();
        return Ok(format!(r#"{{"_links":{links},"_embedded":{{"records":[{}]}}}}"#, records.join(",")));
    }
    let history = chain.history();
    let (oldest, latest) = (quirks.oldest(), quirks.latest(&history));
    let reply = match url.path_segments().ok_or(404_u16)?.collect::<Vec<_>>()[..] {
        [.., "ledgers", ledger] => match ledger.parse::<u32>().map_err(|_| 400_u16)? {
            ledger if ledger < oldest => return Err(410),
            ledger if ledger > latest => return Err(404),
            ledger => json!({ "sequence": ledger, "closed_at": history.closed_at(ledger) }),
        },
        [.., "transactions", hash] => transaction(history.by_hash.get(hash).ok_or(404_u16)?),
        [.., "operations", id, "effects"] => {
            let listed =
                history.payments.get("").into_iter().flatten().find(|(position, _)| position.to_string() == id);
            let pay =
                listed.and_then(|(position, applied)| applied.tx.ops.get(position.operation_index()?)?.pays().first());
            let credit = |pay: &Pay| json!({ "paging_token": format!("{id}-2"), "type": "account_credited", "type_i": 2, "account": pay.to.unmux().0, "amount": pay.amount.to_fixed() });
            json!({ "_embedded": { "records": pay.map(credit).as_slice() } })
        }
        [.., "accounts", id] => {
            let mut balances = vec![json!({ "asset_type": "native", "balance": "100.0000000" })];
            if !quirks.without_trustlines.iter().any(|account| account.as_str() == id) {
                let line = json!({ "balance": "0.0000000", "limit": "922337203685.4775807", "is_authorized": true });
                balances.extend(issued_assets(chain).map(|asset| joined([line.clone(), asset_fields(&asset, "")])));
            }
            json!({ "id": id, "account_id": id, "balances": balances, "data": { "config.memo_required": "MQ==" } })
        }
        _ => json!({
            "history_latest_ledger": latest,
            "history_latest_ledger_closed_at": history.closed_at(latest),
            "history_elder_ledger": oldest,
            "network_passphrase": quirks.network.as_ref().unwrap_or(&chain.network).passphrase(),
        }),
    };
    Ok(reply.to_string())
}

/// What every account trusts: Circle's assets, or the sandbox's own dollar where there are none.
pub(super) fn issued_assets(chain: &Chain) -> impl Iterator<Item = Asset> {
    ["USDC", "EURC"]
        .into_iter()
        .filter_map(|code| chain.network.circle_asset(code).or_else(|| Asset::issued(code, account("issuer")).ok()))
}

fn joined(parts: impl IntoIterator<Item = Value>) -> Value {
    parts
        .into_iter()
        .flat_map(|part| if let Value::Object(fields) = part { fields } else { Map::new() })
        .collect::<Map<_, _>>()
        .into()
}

fn asset_fields(asset: &Asset, prefix: &str) -> Value {
    let name = |field: &str| format!("{prefix}asset_{field}");
    match asset {
        Asset::Native => json!({ name("type"): "native" }),
        Asset::Issued { code, issuer } => {
            json!({ name("type"): if code.len() <= 4 { "credit_alphanum4" } else { "credit_alphanum12" }, name("code"): code, name("issuer"): issuer })
        }
    }
}

fn party(name: &str, address: &Address) -> Value {
    match address.unmux() {
        (plain, None) => json!({ name: plain }),
        (plain, Some(0)) => json!({ name: plain, format!("{name}_muxed"): address }),
        (plain, Some(id)) => {
            json!({ name: plain, format!("{name}_muxed"): address, format!("{name}_muxed_id"): id.to_string() })
        }
    }
}

fn balance_change(pay: &Pay) -> Value {
    let is_issuer = |party: &Address| pay.asset.issuer().is_some_and(|issuer| issuer.address() == *party);
    let (to, muxed_id) = pay.to.unmux();
    let parties = match (is_issuer(&pay.from), is_issuer(&to)) {
        (true, false) => json!({ "type": "mint", "to": to }),
        (false, true) => json!({ "type": "burn", "from": pay.from }),
        _ => json!({ "type": "transfer", "from": pay.from, "to": to }),
    };
    let muxed = muxed_id.map(|id| json!({ "destination_muxed_id": id.to_string() }));
    joined([
        asset_fields(&pay.asset, ""),
        parties,
        json!({ "amount": pay.amount.to_fixed() }),
        muxed.unwrap_or_default(),
    ])
}

fn details(op: &Op) -> (&'static str, u32, Value) {
    let paid = |pay: &Pay, more: Value| {
        joined([
            asset_fields(&pay.asset, ""),
            party("from", &pay.from),
            party("to", &pay.to),
            json!({ "amount": pay.amount.to_fixed() }),
            more,
        ])
    };
    let path = |bound: &str, amount: &str| {
        joined([
            asset_fields(&Asset::Native, "source_"),
            json!({ "path": [], "source_amount": "1.0000000", bound: amount }),
        ])
    };
    match op {
        Op::Payment(pay) | Op::Garbled(pay) | Op::Trade(pay) => ("payment", 1, paid(pay, Value::Null)),
        Op::PathReceive(pay) => ("path_payment_strict_receive", 2, paid(pay, path("source_max", "2.0000000"))),
        Op::PathSend(pay) => ("path_payment_strict_send", 13, paid(pay, path("destination_min", "0.0000001"))),
        Op::Create(pay) => (
            "create_account",
            0,
            joined([
                party("funder", &pay.from),
                json!({ "account": pay.to, "starting_balance": pay.amount.to_fixed() }),
            ]),
        ),
        Op::Merge(pay) => ("account_merge", 8, joined([party("account", &pay.from), party("into", &pay.to)])),
        Op::Call(moves, _) => {
            let changes: Vec<_> = moves.iter().map(balance_change).collect();
            let function = "HostFunctionTypeHostFunctionTypeInvokeContract";
            (
                "invoke_host_function",
                24,
                json!({ "function": function, "parameters": [], "address": "", "salt": "", "asset_balance_changes": changes }),
            )
        }
    }
}

fn record(applied: &Applied, op: &Op, id: i64) -> Value {
    let (kind, type_i, details) = details(op);
    let (hash, link) = (&applied.signed.hash, |path: String| json!({ "href": format!("{LINKS}/{path}") }));
    let common = json!({
        "_links": {
            "self": link(format!("operations/{id}")),
            "transaction": link(format!("transactions/{hash}")),
            "effects": link(format!("operations/{id}/effects")),
            "succeeds": link(format!("effects?order=desc&cursor={id}")),
            "precedes": link(format!("effects?order=asc&cursor={id}")),
        },
        "id": id.to_string(),
        "paging_token": id.to_string(),
        "transaction_successful": true,
        "type": kind,
        "type_i": type_i,
        "created_at": applied.closed_at,
        "transaction_hash": hash,
    });
    joined([common, party("source_account", &op.source()), details])
}

fn transaction(applied: &Applied) -> Value {
    let (tx, signed) = (&applied.tx, &applied.signed);
    let source = tx.ops.first().map(|op| op.source().unmux().0);
    let common = json!({
        "_links": { "self": { "href": format!("{LINKS}/transactions/{}", signed.hash) } },
        "id": signed.hash,
        "paging_token": applied.position.to_string(),
        "successful": !tx.failed,
        "hash": signed.hash,
        "ledger": applied.position.ledger(),
        "created_at": applied.closed_at,
        "source_account": source,
        "source_account_sequence": (applied.position.0 ^ applied.closed_at.secs()).to_string(),
        "fee_account": if tx.fee_bump { Some(account("sponsor").address()) } else { source },
        "fee_charged": "100",
        "max_fee": "100",
        "operation_count": tx.ops.len(),
        "envelope_xdr": signed.envelope,
        "result_xdr": signed.result,
        "fee_meta_xdr": "AAAAAA==",
        "memo_type": tx.memo.as_ref().map_or("none", |memo| memo.kind().as_str()),
        "signatures": [STANDARD.encode([0; 64])],
    });
    let memo = match &tx.memo {
        Some(Memo::Text(text)) => json!({ "memo": text.replace('\0', ""), "memo_bytes": STANDARD.encode(text) }),
        memo => memo.as_ref().map(|memo| json!({ "memo": memo.value() })).unwrap_or_default(),
    };
    let bump = signed.inner_hash.as_ref().map(|inner| {
        json!({ "fee_bump_transaction": { "hash": signed.hash, "signatures": [] }, "inner_transaction": { "hash": inner, "signatures": [], "max_fee": "100" } })
    });
    joined([common, memo, bump.unwrap_or_default()])
}

fn record_text(applied: &Applied, position: Position, joins: bool, quirks: &Quirks) -> String {
    // The operations' records, and last of all their transaction.
    let texts = applied.records.get_or_init(|| {
        let records = applied.tx.ops.iter().zip(applied.position.0 + 1..).map(|(op, id)| record(applied, op, id));
        records.chain([transaction(applied)]).map(|json| json.to_string()).collect()
    });
    let place = position.operation_index().unwrap_or_default();
    let mut text = match &applied.tx.ops[place] {
        Op::Garbled(_) if !quirks.reads_everything => {
            texts[place].replace(r#""amount":"#, r#""amount":{},"quantity":"#)
        }
        Op::Call(..) if quirks.call_padding > 0 => texts[place].replacen(
            r#""parameters":[]"#,
            &format!(r#""parameters":[{{"type":"Bytes","value":"{}"}}]"#, "A".repeat(quirks.call_padding)),
            1,
        ),
        _ => texts[place].clone(),
    };
    if joins {
        text.pop();
        text.extend([r#","transaction":"#, &texts[texts.len() - 1], "}"]);
    }
    text
}
