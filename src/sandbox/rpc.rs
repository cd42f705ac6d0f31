//! A chain in Stellar RPC's shapes.

use serde_json::{Value, json};
use stellar_xdr::{self as xdr, LedgerEntryData, LedgerKey, ScMap, ScVal};

use super::{
    Chain, Emit, Op, Pay, Quirks,
    chain::{Applied, History},
};
use crate::{
    domain::{Address, Amount, Asset, Memo, Network, Position},
    source::rpc::xdr::{account_id, address_value, asset_contract, asset_topic, decode, encode, string, symbol},
};

/// How many ledgers one `getEvents` scans.
const SCAN_WINDOW: u32 = 10_000;

pub(super) struct RenderedEvent {
    id: String,
    contract: String,
    topics: Vec<String>,
    is_classic: bool,
    json: String,
}

fn asset_event(pay: &Pay, memo: Option<&Memo>, network: &Network) -> Emit {
    let ((from, _), (to, muxed_id)) = (pay.from.unmux(), pay.to.unmux());
    let is_issuer = |party: &Address| pay.asset.issuer().is_some_and(|issuer| issuer.address() == *party);
    let (name, parties) = match (is_issuer(&from), is_issuer(&to)) {
        (true, false) => ("mint", vec![&to]),
        (false, true) => ("burn", vec![&from]),
        _ => ("transfer", vec![&from, &to]),
    };
    let reference = match muxed_id.map(Memo::Id).as_ref().or(memo).filter(|_| name != "burn") {
        Some(Memo::Id(id)) => Some(ScVal::U64(*id)),
        Some(Memo::Text(text)) => Some(string(text)),
        Some(Memo::Hash(hash) | Memo::Return(hash)) => hash.as_slice().try_into().ok(),
        None => None,
    };
    let amount = ScVal::from(pay.amount.stroops());
    let data = reference.map_or(amount.clone(), |id| {
        ScVal::Map(ScMap::sorted_from([(symbol("amount"), amount), (symbol("to_muxed_id"), id)]).ok())
    });
    let topics = [symbol(name)]
        .into_iter()
        .chain(parties.iter().map(|party| address_value(party.as_str())))
        .chain([asset_topic(&pay.asset)]);
    Emit { contract: Address::unchecked(asset_contract(&pay.asset, network)), topics: topics.collect(), data }
}

fn op_events(op: &Op, memo: Option<&Memo>, network: &Network) -> Vec<Emit> {
    let trade = |pay: &Pay| {
        let (from, to) = (pay.from.clone(), pay.to.unmux().0);
        let back = Pay {
            from: to.clone(),
            to: from.unmux().0,
            asset: Asset::Native,
            amount: Amount::from_stroops(10_000_000),
        };
        [Pay { from, to, ..pay.clone() }, back].map(|leg| asset_event(&leg, None, network))
    };
    match op {
        Op::Call(moves, emits) => {
            moves.iter().map(|pay| asset_event(pay, None, network)).chain(emits.iter().cloned()).collect()
        }
        Op::Trade(pay) => trade(pay).into(),
        Op::PathSend(pay) => trade(pay).into_iter().chain([asset_event(pay, memo, network)]).collect(),
        _ => op.pays().iter().map(|pay| asset_event(pay, memo, network)).collect(),
    }
}

/// The transaction's fee event, and then those of its operations.
fn events<'a>(applied: &'a Applied, network: &Network) -> &'a [RenderedEvent] {
    applied.events.get_or_init(|| {
        let (tx, position) = (&applied.tx, applied.position);
        let render = |toid: i64, index: usize, emit: Emit, is_classic: bool| {
            let (id, topics) = (format!("{toid:019}-{index:010}"), emit.topics.iter().map(encode).collect::<Vec<_>>());
            let json = json!({
                "type": "contract", "ledger": position.ledger(), "ledgerClosedAt": applied.closed_at, "contractId": emit.contract, "id": id,
                "operationIndex": toid & 0xFFF, "transactionIndex": toid >> 12 & 0xF_FFFF, "txHash": applied.signed.hash,
                "inSuccessfulContractCall": !tx.failed, "topic": topics, "value": encode(&emit.data),
            });
            RenderedEvent { id, contract: emit.contract.to_string(), topics, is_classic, json: json.to_string() }
        };
        let payer = tx.ops.first().map_or(ScVal::Void, |op| address_value(op.source().unmux().0.as_str()));
        let fee = Emit { contract: Address::unchecked(asset_contract(&Asset::Native, network)), topics: vec![symbol("fee"), payer], data: 100_i128.into() };
        let mut events = vec![render(position.0 >> 32 << 32, (position.0 >> 12 & 0xF_FFFF) as usize - 1, fee, true)];
        for (op, toid) in tx.ops.iter().zip(position.0..).filter(|_| !tx.failed) {
            let emits = op_events(op, tx.memo.as_ref(), network).into_iter().enumerate();
            events.extend(emits.map(|(index, emit)| render(toid, index, emit, !matches!(op, Op::Call(..)))));
        }
        events
    })
}

fn matches(filter: &Value, event: &RenderedEvent) -> bool {
    let any = |field: &str, fits: &dyn Fn(&Value) -> bool| {
        filter[field].as_array().is_none_or(|options| options.iter().any(fits))
    };
    let fits_topics = |pattern: &Value| {
        let pattern = pattern.as_array().map_or(&[][..], Vec::as_slice);
        let fixed = pattern.strip_suffix(&[json!("**")]).unwrap_or(pattern);
        let fits_count =
            event.topics.len() == fixed.len() || (event.topics.len() > fixed.len() && fixed.len() < pattern.len());
        fits_count && fixed.iter().zip(&event.topics).all(|(wanted, topic)| wanted == "*" || wanted == topic)
    };
    any("contractIds", &|id| *id == event.contract) && any("topics", &fits_topics)
}

/// The members of the result, but for the range that every result has.
fn get_events(history: &History, network: &Network, quirks: &Quirks, params: &Value) -> Result<String, String> {
    let (oldest, latest) = (quirks.oldest(), quirks.latest(history) - quirks.page_lag);
    let cursor = params["pagination"]["cursor"].as_str().unwrap_or_default();
    let from_cursor = cursor.split('-').next().and_then(|toid| toid.parse().ok()).map(|toid| Position(toid).ledger());
    let start = from_cursor
        .or_else(|| params["startLedger"].as_u64()?.try_into().ok())
        .filter(|start| (oldest..=latest).contains(start));
    let start = start.ok_or_else(|| format!("startLedger must be within the ledger range: {oldest} - {latest}"))?;
    let end = Position::end_of(latest.min(start + SCAN_WINDOW - 1));
    let limit =
        (params["pagination"]["limit"].as_u64().unwrap_or(100) as usize).min(quirks.page_cap.unwrap_or(usize::MAX));
    let filters = params["filters"].as_array().map_or(&[][..], Vec::as_slice);

    let up_to = |place: Position| history.transactions.partition_point(|applied| applied.position <= place);
    let ledgers = history.transactions[up_to(Position::before(start))..up_to(end)]
        .chunk_by(|a, b| a.position.ledger() == b.position.ledger());
    let in_order = ledgers.flat_map(|ledger| {
        let rendered = move || ledger.iter().map(|applied| events(applied, network));
        rendered().flat_map(|events| &events[..1]).chain(rendered().flat_map(|events| &events[1..]))
    });
    let is_wanted = |event: &&RenderedEvent| {
        event.id.as_str() > cursor
            && !(event.is_classic && quirks.no_classic_events)
            && (filters.is_empty() || filters.iter().any(|filter| matches(filter, event)))
    };
    let found: Vec<_> = in_order.filter(is_wanted).take(limit).collect();
    let cursor = found
        .last()
        .filter(|_| found.len() == limit)
        .map_or_else(|| format!("{:019}-{}", end.0, u32::MAX), |last| last.id.clone());
    Ok(format!(
        r#""events":[{}],"cursor":"{cursor}""#,
        found.iter().map(|event| event.json.as_str()).collect::<Vec<_>>().join(",")
    ))
}

fn get_transaction(history: &History, quirks: &Quirks, hash: &Value) -> Value {
    let found = hash
        .as_str()
        .and_then(|hash| history.by_hash.get(hash))
        .filter(|applied| applied.position.ledger() <= quirks.latest(history));
    let Some(applied) = found else { return json!({ "status": "NOT_FOUND", "txHash": hash }) };
    let is_garbled = !quirks.reads_everything && applied.tx.ops.iter().any(|op| matches!(op, Op::Garbled(_)));
    json!({
        "status": if applied.tx.failed { "FAILED" } else { "SUCCESS" }, "txHash": hash, "ledger": applied.position.ledger(),
        "applicationOrder": applied.position.0 >> 12 & 0xF_FFFF, "feeBump": applied.tx.fee_bump, "createdAt": applied.closed_at.secs().to_string(),
        "envelopeXdr": if is_garbled { "AAAAYw==" } else { &applied.signed.envelope }, "resultXdr": applied.signed.result,
    })
}

fn ledger_entry(key: &Value, quirks: &Quirks) -> Option<Value> {
    let entry = match decode(key.as_str()?)? {
        LedgerKey::Account(key) => {
            LedgerEntryData::Account(xdr::AccountEntry { account_id: key.account_id, ..Default::default() })
        }
        LedgerKey::Trustline(key)
            if !quirks.without_trustlines.iter().any(|account| account_id(account) == key.account_id) =>
        {
            LedgerEntryData::Trustline(xdr::TrustLineEntry {
                account_id: key.account_id,
                asset: key.asset,
                limit: i64::MAX,
                flags: 1,
                ..Default::default()
            })
        }
        _ => return None,
    };
    Some(json!({ "key": key, "xdr": encode(&entry) }))
}

pub(super) fn answer(chain: &Chain, quirks: &Quirks, request: &str) -> String {
    let request: Value = serde_json::from_str(request).unwrap_or_default();
    let (history, params, id) = (chain.history(), &request["params"], &request["id"]);
    let members = |object: Value| {
        object
            .to_string()
            .strip_prefix('{')
            .and_then(|text| text.strip_suffix('}'))
            .map(str::to_owned)
            .ok_or_else(String::new)
    };
    let result = match request["method"].as_str().unwrap_or_default() {
        "getEvents" => get_events(&history, &chain.network, quirks, params),
        "getTransaction" => members(get_transaction(&history, quirks, &params["hash"])),
        "getTransactions" => {
            let start = Position::before(params["startLedger"].as_u64().unwrap_or_default() as u32);
            let first = history.transactions.iter().find(|applied| {
                applied.position > start && applied.position.ledger() <= quirks.latest(&history) - quirks.page_lag
            });
            members(
                json!({ "transactions": first.map(|applied| get_transaction(&history, quirks, &json!(applied.signed.hash))).as_slice() }),
            )
        }
        "getLedgerEntries" => {
            let keys = params["keys"].as_array().into_iter().flatten();
            members(json!({ "entries": keys.filter_map(|key| ledger_entry(key, quirks)).collect::<Vec<_>>() }))
        }
        "getHealth" => members(json!({ "status": "healthy" })),
        "getNetwork" => {
            members(json!({ "passphrase": quirks.network.as_ref().unwrap_or(&chain.network).passphrase() }))
        }
        _ => Err("method not found".into()),
    };
    let (oldest, latest) = (quirks.oldest(), quirks.latest(&history));
    let [oldest_at, latest_at] = [oldest, latest].map(|ledger| history.closed_at(ledger).secs());
    match result {
        Ok(members) => format!(
            r#"{{"jsonrpc":"2.0","id":{id},"result":{{{members},"latestLedger":{latest},"oldestLedger":{oldest},"latestLedgerCloseTime":"{latest_at}","oldestLedgerCloseTime":"{oldest_at}"}}}}"#
        ),
        Err(message) => {
            json!({ "jsonrpc": "2.0", "id": id, "error": { "code": -32600, "message": message } }).to_string()
        }
    }
}
