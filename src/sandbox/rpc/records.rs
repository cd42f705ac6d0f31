//! A chain's contents in the shapes of Stellar RPC's events, transactions and ledger entries.

use serde_json::{Value, json};
use stellar_xdr::{self as xdr, LedgerEntryData, LedgerKey, ScMap, ScVal};

use crate::{
    domain::{Account, Address, Amount, Asset, Memo, Network, Position},
    sandbox::{
        Emit, Op, Pay, Quirks,
        applied::{Applied, RenderedEvent, TransactionEvents},
        balances::{CALL_REFUND, FEE, ONE_LUMEN},
        chain::History,
        script::{AssetChange, exchange, unfunded},
    },
    source::rpc::xdr::{
        account_id, address_value, asset_contract, asset_from_xdr, asset_topic, decode, encode, string, symbol,
    },
};

/// Stands for the envelope of a garbled payment: its type is one that does not exist.
const UNREADABLE_ENVELOPE: &str = "AAAAYw==";

const AFTER_ALL_TRANSACTIONS: i64 = 0xF_FFFF;

pub(super) fn events<'a>(applied: &'a Applied, network: &Network) -> &'a TransactionEvents {
    applied.events.get_or_init(|| {
        let is_call = matches!(applied.tx.ops[..], [Op::Call(..)]);
        let refund = if is_call { CALL_REFUND } else { Amount::ZERO };
        TransactionEvents {
            fee: render_fee(applied, network, 0, FEE + refund),
            operations: render_operations(applied, network),
            refund: is_call.then(|| render_fee(applied, network, AFTER_ALL_TRANSACTIONS, -refund)),
        }
    })
}

/// Fees belong to a transaction number that no transaction has, where each is numbered by its own.
fn render_fee(applied: &Applied, network: &Network, stage: i64, amount: Amount) -> RenderedEvent {
    let payer = applied.tx.fee_payer().map_or(ScVal::Void, |payer| address_value(payer.as_str()));
    let fee = Emit {
        contract: Address::unchecked(asset_contract(&Asset::Native, network)),
        topics: vec![symbol("fee"), payer],
        data: amount.stroops().into(),
    };
    let position = Position(i64::from(applied.position.ledger()) << 32 | stage << 12);
    let index = applied.position.transaction_index() as usize - 1;
    render(applied, position, index, &fee, true)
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
        "transactionIndex": position.transaction_index(),
        "txHash": applied.signed.hash,
        "inSuccessfulContractCall": !applied.tx.failed,
        "topic": topics,
        "value": encode(&emit.data),
    });
    RenderedEvent { id, contract: emit.contract.to_string(), topics, is_classic, json: json.to_string() }
}

fn op_events(op: &Op, memo: Option<&Memo>, network: &Network) -> Vec<Emit> {
    match op {
        Op::Call(moves, emits) => {
            let transfers = moves.iter().map(|pay| asset_event(pay, None, network));
            transfers.chain(emits.iter().cloned()).collect()
        }
        Op::Trade(pay) => trade_events(pay, network),
        Op::Claim(pay) => {
            let balance = xdr::ScAddress::ClaimableBalance(xdr::ClaimableBalanceId::default());
            vec![asset_event(&Pay { from: Address::unchecked(balance.to_string()), ..pay.clone() }, memo, network)]
        }
        Op::Clawback(pay) => vec![Emit {
            contract: Address::unchecked(asset_contract(&pay.asset, network)),
            topics: vec![symbol("clawback"), address_value(pay.from.as_str()), asset_topic(&pay.asset)],
            data: pay.amount.stroops().into(),
        }],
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
    let price = Pay { from: buyer, to: seller, asset: Asset::Native, amount: ONE_LUMEN };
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
        "applicationOrder": applied.position.transaction_index(),
        "feeBump": tx.fee_bump,
        "createdAt": applied.closed_at.secs().to_string(),
        "envelopeXdr": if is_garbled { UNREADABLE_ENVELOPE } else { &signed.envelope },
        "resultXdr": signed.result,
    })
}

fn with_sequence_ledger(seq_ledger: u32) -> xdr::AccountEntryExt {
    let third = xdr::AccountEntryExtensionV3 { seq_ledger, ..Default::default() };
    let second = xdr::AccountEntryExtensionV2 { ext: xdr::AccountEntryExtensionV2Ext::V3(third), ..Default::default() };
    let first = xdr::AccountEntryExtensionV1 { ext: xdr::AccountEntryExtensionV1Ext::V2(second), ..Default::default() };
    xdr::AccountEntryExt::V1(first)
}

/// Almost every account exists, and trusts every asset.
pub(super) fn ledger_entry(key: &Value, history: &History, quirks: &Quirks) -> Option<Value> {
    let balance = |holder: &xdr::AccountId, asset: &Asset| {
        let held = history.balances.after(&Address::unchecked(holder.to_string()), asset, quirks.latest(history));
        i64::try_from(held.stroops()).unwrap_or(i64::MAX)
    };
    let entry = match decode(key.as_str()?)? {
        LedgerKey::Account(key) if key.account_id == account_id(&unfunded()) => return None,
        LedgerKey::Account(key) => {
            let latest = history.latest_sent(&Address::unchecked(key.account_id.to_string()), quirks.latest(history));
            LedgerEntryData::Account(xdr::AccountEntry {
                balance: balance(&key.account_id, &Asset::Native),
                account_id: key.account_id,
                seq_num: latest.sequence.into(),
                thresholds: xdr::Thresholds([1, 0, 0, 0]),
                ext: with_sequence_ledger(latest.ledger),
                ..Default::default()
            })
        }
        LedgerKey::Trustline(key) => {
            if quirks.lacks_trustlines(&Account::unchecked(key.account_id.to_string())) {
                return None;
            }
            let asset = match key.asset.clone() {
                xdr::TrustLineAsset::CreditAlphanum4(asset) => xdr::Asset::CreditAlphanum4(asset),
                xdr::TrustLineAsset::CreditAlphanum12(asset) => xdr::Asset::CreditAlphanum12(asset),
                _ => return None,
            };
            LedgerEntryData::Trustline(xdr::TrustLineEntry {
                balance: balance(&key.account_id, &asset_from_xdr(&asset)?),
                account_id: key.account_id,
                asset: key.asset,
                limit: i64::MAX,
                flags: xdr::TrustLineFlags::AuthorizedFlag as u32,
                ..Default::default()
            })
        }
        LedgerKey::Data(key) if key.account_id == account_id(&exchange()) => LedgerEntryData::Data(xdr::DataEntry {
            account_id: key.account_id,
            data_name: key.data_name,
            data_value: b"1".to_vec().try_into().ok()?,
            ..Default::default()
        }),
        _ => return None,
    };
    Some(json!({ "key": key, "xdr": encode(&entry) }))
}
