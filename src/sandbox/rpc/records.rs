//! A chain's contents in the shapes of Stellar RPC's events, transactions and ledger entries.

use serde_json::{Value, json};
use stellar_xdr::{self as xdr, LedgerEntryData, LedgerKey, ScMap, ScVal};

use crate::{
    domain::{Address, Amount, Asset, Memo, Network},
    sandbox::{
        Emit, Op, Pay, Quirks,
        chain::{Applied, History},
    },
    source::rpc::xdr::{account_id, address_value, asset_contract, asset_topic, decode, encode, string, symbol},
};

pub(in crate::sandbox) struct RenderedEvent {
    pub id: String,
    pub contract: String,
    pub topics: Vec<String>,
    pub is_classic: bool,
    pub json: String,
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
pub(super) fn events<'a>(applied: &'a Applied, network: &Network) -> &'a [RenderedEvent] {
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

pub(super) fn get_transaction(history: &History, quirks: &Quirks, hash: &Value) -> Value {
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

pub(super) fn ledger_entry(key: &Value, quirks: &Quirks) -> Option<Value> {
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
