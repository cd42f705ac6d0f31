//! A chain's contents in the shapes of Stellar RPC's events, transactions and ledger entries.

use serde_json::{Value, json};
use stellar_xdr::{self as xdr, LedgerEntryData, LedgerKey, ScMap, ScVal};

use crate::{
    domain::{Address, Amount, Asset, Memo, Network, Position},
    sandbox::{
        Emit, Op, Pay, Quirks,
        chain::{Applied, AssetChange},
    },
    source::rpc::xdr::{account_id, address_value, asset_contract, asset_topic, decode, encode, string, symbol},
};

/// Stands for the envelope of a garbled payment: its type is one that does not exist.
const UNREADABLE_ENVELOPE: &str = "AAAAYw==";

pub(super) struct RenderedEvent {
    pub id: String,
    pub contract: String,
    pub topics: Vec<String>,
    pub is_classic: bool,
    pub json: String,
}

pub(in crate::sandbox) struct TransactionEvents {
    pub(super) fee: RenderedEvent,
    pub(super) operations: Vec<RenderedEvent>,
}

pub(super) fn events<'a>(applied: &'a Applied, network: &Network) -> &'a TransactionEvents {
    applied.events.get_or_init(|| TransactionEvents {
        fee: render_fee(applied, network),
        operations: render_operations(applied, network),
    })
}

/// A fee belongs to the start of the ledger, where it is numbered by its transaction.
fn render_fee(applied: &Applied, network: &Network) -> RenderedEvent {
    let payer = match applied.tx.ops.first() {
        Some(op) => address_value(op.source().unmux().0.as_str()),
        None => ScVal::Void,
    };
    let fee = Emit {
        contract: Address::unchecked(asset_contract(&Asset::Native, network)),
        topics: vec![symbol("fee"), payer],
        data: 100_i128.into(),
    };
    let ledger_start = i64::from(applied.position.ledger()) << 32;
    let index = transaction_number(applied.position) as usize - 1;
    render(applied, Position(ledger_start), index, &fee, true)
}

fn render_operations(applied: &Applied, network: &Network) -> Vec<RenderedEvent> {
    let tx = &applied.tx;
    if tx.failed {
        return Vec::new();
    }

    let mut events = Vec::new();
    // RPC numbers operations from 0, where Horizon numbers them from 1.
    for (op, toid) in tx.ops.iter().zip(applied.position.0..) {
        let is_classic = !matches!(op, Op::Call(..));
        for (index, emit) in op_events(op, tx.memo.as_ref(), network).iter().enumerate() {
            events.push(render(applied, Position(toid), index, emit, is_classic));
        }
    }
    events
}

fn render(applied: &Applied, position: Position, index: usize, emit: &Emit, is_classic: bool) -> RenderedEvent {
    let id = format!("{:019}-{index:010}", position.0);
    let topics: Vec<_> = emit.topics.iter().map(encode).collect();
    let json = json!({
        "type": "contract",
        "ledger": applied.position.ledger(),
        "ledgerClosedAt": applied.closed_at,
        "contractId": emit.contract,
        "id": id,
        "operationIndex": position.0 & 0xFFF,
        "transactionIndex": transaction_number(position),
        "txHash": applied.signed.hash,
        "inSuccessfulContractCall": !applied.tx.failed,
        "topic": topics,
        "value": encode(&emit.data),
    });
    RenderedEvent { id, contract: emit.contract.to_string(), topics, is_classic, json: json.to_string() }
}

/// The transaction's place in its ledger, from 1.
fn transaction_number(position: Position) -> i64 {
    (position.0 >> 12) & 0xF_FFFF
}

fn op_events(op: &Op, memo: Option<&Memo>, network: &Network) -> Vec<Emit> {
    match op {
        Op::Call(moves, emits) => {
            let transfers = moves.iter().map(|pay| asset_event(pay, None, network));
            transfers.chain(emits.iter().cloned()).collect()
        }
        Op::Trade(pay) => trade_events(pay, network),
        Op::PathSend(pay) => {
            let mut events = trade_events(pay, network);
            events.push(asset_event(pay, memo, network));
            events
        }
        _ => op.pays().iter().map(|pay| asset_event(pay, memo, network)).collect(),
    }
}

/// The asset goes one way, and 1 XLM comes back.
fn trade_events(pay: &Pay, network: &Network) -> Vec<Emit> {
    let (seller, _) = pay.from.unmux();
    let (buyer, _) = pay.to.unmux();
    let sold = Pay { to: buyer.clone(), ..pay.clone() };
    let price = Pay { from: buyer, to: seller, asset: Asset::Native, amount: Amount::from_stroops(10_000_000) };
    vec![asset_event(&sold, None, network), asset_event(&price, None, network)]
}

fn asset_event(pay: &Pay, memo: Option<&Memo>, network: &Network) -> Emit {
    let (from, _) = pay.from.unmux();
    let (to, muxed_id) = pay.to.unmux();
    let kind = AssetChange::of(&pay.asset, &from, &to);

    let from = address_value(from.as_str());
    let to = address_value(to.as_str());
    let asset = asset_topic(&pay.asset);
    let topics = match kind {
        AssetChange::Mint => vec![symbol("mint"), to, asset],
        AssetChange::Burn => vec![symbol("burn"), from, asset],
        AssetChange::Transfer => vec![symbol("transfer"), from, to, asset],
    };

    let amount = ScVal::from(pay.amount.stroops());
    let reference = muxed_id.map(ScVal::U64).or_else(|| memo.and_then(memo_value));
    let data = match reference {
        Some(reference) if kind != AssetChange::Burn => {
            let fields = [(symbol("amount"), amount), (symbol("to_muxed_id"), reference)];
            ScVal::Map(ScMap::sorted_from(fields).ok())
        }
        _ => amount,
    };
    Emit { contract: Address::unchecked(asset_contract(&pay.asset, network)), topics, data }
}

fn memo_value(memo: &Memo) -> Option<ScVal> {
    match memo {
        Memo::Id(id) => Some(ScVal::U64(*id)),
        Memo::Text(text) => Some(string(text)),
        Memo::Hash(hash) | Memo::Return(hash) => hash.as_slice().try_into().ok(),
    }
}

pub(super) fn transaction(applied: &Applied, quirks: &Quirks) -> Value {
    let Applied { tx, signed, .. } = applied;
    let is_garbled = !quirks.reads_everything && tx.ops.iter().any(|op| matches!(op, Op::Garbled(_)));
    json!({
        "status": if tx.failed { "FAILED" } else { "SUCCESS" },
        "txHash": signed.hash,
        "ledger": applied.position.ledger(),
        "applicationOrder": transaction_number(applied.position),
        "feeBump": tx.fee_bump,
        "createdAt": applied.closed_at.secs().to_string(),
        "envelopeXdr": if is_garbled { UNREADABLE_ENVELOPE } else { &signed.envelope },
        "resultXdr": signed.result,
    })
}

/// Every account exists, and trusts every asset unless the quirks say otherwise.
pub(super) fn ledger_entry(key: &Value, quirks: &Quirks) -> Option<Value> {
    let entry = match decode(key.as_str()?)? {
        LedgerKey::Account(key) => {
            LedgerEntryData::Account(xdr::AccountEntry { account_id: key.account_id, ..Default::default() })
        }
        LedgerKey::Trustline(key) => {
            if quirks.without_trustlines.iter().any(|account| account_id(account) == key.account_id) {
                return None;
            }
            LedgerEntryData::Trustline(xdr::TrustLineEntry {
                account_id: key.account_id,
                asset: key.asset,
                limit: i64::MAX,
                flags: xdr::TrustLineFlags::AuthorizedFlag as u32,
                ..Default::default()
            })
        }
        _ => return None,
    };
    Some(json!({ "key": key, "xdr": encode(&entry) }))
}
