//! Sends money on the simulated network, as a payer or as the merchant's wallet.

use std::time::Duration;

use axum::{extract::Path, response::Response};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::sleep;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{Done, Result, Routes, Sandbox, named};
use crate::{
    domain::{
        Account, Address, AddressId, Amount, Asset, Assets, Intent, IntentId, Memo, MemoType, PayoutId, Refusal, Time,
    },
    http::api::{body::Body, query::Query},
    sandbox::{Op, Pay, Tx, account},
    store::{self, Db, TransferFilter, Window},
};

/// What is sent to a deposit address: 10 of its asset.
const DEPOSIT: Amount = Amount::from_stroops(100_000_000);

named_enum! {
    Way, "way to pay" {
        Exact = "exact",
        /// Half of what is due.
        Short = "short",
        /// A quarter more than is due.
        Over = "over",
        /// Just after the deadline, which is first brought forward to now.
        Late = "late",
        Twice = "twice",
        NoMemo = "no-memo",
    }
}

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(sandbox_pay)).routes(routes!(sandbox_transfer)).routes(routes!(sandbox_send_payout))
}

impl Sandbox {
    /// Closes a ledger with the payment in it `times` times, and gives the last one's hash.
    async fn send(&self, pay: Pay, memo: Option<Memo>, times: usize) -> Result<Option<String>> {
        let parties = [&pay.from, &pay.to].map(Address::account);
        let is_to_self = parties[0] == parties[1];
        let needs_a_call = pay.from.is_contract() || pay.to.is_contract();
        if needs_a_call && memo.is_some() {
            let why = "a contract's transfer has no memo; send it to the muxed_address";
            return Err(Refusal::invalid("invalid_memo", why).into());
        }
        let operation = if needs_a_call { Op::Call(vec![pay], Vec::new()) } else { Op::Payment(pay) };
        let hash = self.stage.node.chain.close(vec![Tx::new(operation, memo); times]).pop();

        let filter = TransferFilter { tx_hash: hash.clone(), ..TransferFilter::default() };
        let is_stored = move |db: &mut Db| {
            for party in &parties {
                let Some(watched) = db.account(party)?.filter(|account| account.checkpoint.is_some()) else { continue };
                if db.list_transfers(&watched.merchant, &filter, &Window::first(1))?.items.is_empty() {
                    return Ok(is_to_self);
                }
            }
            Ok(true)
        };
        self.wait_until(is_stored).await?;
        Ok(hash)
    }
}

fn usual_payer() -> Address {
    account("payer").address()
}

/// In the query, where a form can put it, or in the body.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct Preference {
    /// The default is the first that can be paid.
    asset: Option<String>,
    /// The default is the sandbox's usual payer.
    from: Option<Address>,
}

/// What a payer has been told to send.
struct Request {
    account: Account,
    memo: Memo,
    asset: Asset,
    due: Amount,
}

impl Request {
    /// `id` is an intent's or a deposit address's.
    fn load(db: &mut Db, id: &str, asset: Option<Asset>, listed: &Assets) -> store::Result<Self> {
        if let Some(intent) = db.any_intent(&IntentId::unchecked(id))? {
            let asset = asset.unwrap_or_else(|| intent.asset.clone());
            let due = due_in(&intent, &asset);
            return Ok(Self { account: intent.account, memo: intent.memo, asset, due });
        }
        let address = db.any_address(&AddressId::unchecked(id))?;
        let address = address.ok_or(store::Error::NotFound("payment_not_found"))?;
        let asset = asset.or_else(|| address.accepted_assets(listed).first().cloned()).unwrap_or(Asset::Native);
        Ok(Self { account: address.account, memo: address.memo, asset, due: DEPOSIT })
    }
}

/// What was paid in one asset takes nothing off the quote in another.
fn due_in(intent: &Intent, asset: &Asset) -> Amount {
    if *asset == intent.asset {
        return intent.due().unwrap_or(intent.amount);
    }
    intent.option_in(asset).map_or(intent.amount, |option| option.amount)
}

/// Pay a payment, or send 10 to a deposit address
///
/// `way` is `exact`, `short` (half of what is due), `over` (a quarter more), `late` (which first brings the deadline
/// forward to now), `twice` or `no-memo`. `asset` and `from` may also be in a JSON body.
#[utoipa::path(post, path = "/sandbox/pay/{id}/{way}", params(Preference), responses((status = 200, body = Done)))]
async fn sandbox_pay(
    sandbox: Sandbox,
    Path((id, way)): Path<(IntentId, String)>,
    Query(query): Query<Preference>,
    body: Body<Preference>,
) -> Result<Response> {
    let preference = Preference { asset: query.asset.or(body.fields.asset), from: query.from.or(body.fields.from) };
    let way: Way = named(&way)?;
    let bookkeeper = &sandbox.app.bookkeeper;
    let rules = bookkeeper.rules.clone();
    let asset = preference.asset.map(|name| rules.assets.resolve(Some(&name))).transpose()?;

    let _turn = sandbox.stage.turn.lock().await;
    let now = bookkeeper.clock.now();
    let loading = bookkeeper.store.write(move |db| {
        if way == Way::Late {
            db.bring_deadline_forward(&id, now)?;
        }
        Request::load(db, id.as_str(), asset, &rules.assets)
    });
    let request = loading.await?;
    if way == Way::Late {
        // Ledgers close on whole seconds.
        let next_second = Time::from_secs(now.secs() + 1);
        sleep(next_second.since(now) + Duration::from_millis(1)).await;
    }

    let amount = amount_to_pay(request.due, way);
    let done = format!("Paid {amount} {} ({way}).", request.asset.code());
    let from = preference.from.unwrap_or_else(usual_payer);
    if from.unmux().0 == request.account.address() {
        return Err(Refusal::invalid("invalid_field", "from: an account's payment to itself does not count").into());
    }
    let mut pay = Pay { from, to: request.account.address(), asset: request.asset, amount };
    let mut memo = if way == Way::NoMemo { None } else { Some(request.memo) };
    if pay.from.is_contract()
        && let Some(reference) = memo.take()
    {
        let why = "from: a contract's transfer has no memo, and this payment has no muxed_address";
        let number = reference.reference().and_then(|reference| reference.as_number());
        pay.to = request.account.muxed(number.ok_or_else(|| Refusal::invalid("invalid_field", why))?);
    }
    let hash = sandbox.send(pay, memo, if way == Way::Twice { 2 } else { 1 }).await?;
    if way == Way::Late {
        sandbox.wait_for_expiries().await?;
    }
    Ok(sandbox.done(done, hash))
}

fn amount_to_pay(due: Amount, way: Way) -> Amount {
    let due = due.stroops();
    let stroops = match way {
        Way::Short => (due / 2).max(1),
        Way::Over => due + (due / 4).max(1),
        _ => due,
    };
    Amount::from_stroops(stroops.try_into().unwrap_or(i64::MAX))
}

#[derive(Deserialize, ToSchema)]
#[schema(as = SandboxTransfer)]
#[serde(deny_unknown_fields)]
struct TransferRequest {
    /// An account, a muxed address or a contract.
    to: Address,
    #[schema(value_type = Amount)]
    amount: Box<RawValue>,
    /// A listed asset's code, or any `CODE:ISSUER`. The default is the first listed.
    asset: Option<String>,
    #[schema(value_type = Option<String>)]
    memo: Option<Box<RawValue>>,
    memo_type: Option<MemoType>,
    /// The default is the sandbox's usual payer. Any account can send any amount this way.
    from: Option<Address>,
}

/// Send any amount of any asset
#[utoipa::path(post, path = "/sandbox/transfers", request_body = TransferRequest, responses((status = 200, body = Done)))]
async fn sandbox_transfer(sandbox: Sandbox, body: Body<TransferRequest>) -> Result<Response> {
    let TransferRequest { to, amount, asset, memo, memo_type, from } = body.fields;
    let amount = Amount::price("amount", &amount)?;
    let memo = Memo::from_request(memo.as_deref(), memo_type)?;
    let asset = sandbox.app.asset_named(asset.as_deref().unwrap_or_default())?;

    let done = format!("Sent {amount} {}.", asset.code());
    let hash = sandbox.send(Pay { from: from.unwrap_or_else(usual_payer), to, asset, amount }, memo, 1).await?;
    Ok(sandbox.done(done, hash))
}

/// Send a refund or a payout, as the merchant's wallet would
#[utoipa::path(post, path = "/sandbox/payouts/{id}/send", responses((status = 200, body = Done)))]
async fn sandbox_send_payout(sandbox: Sandbox, Path(id): Path<PayoutId>) -> Result<Response> {
    let _turn = sandbox.stage.turn.lock().await;
    let payout = sandbox.app.bookkeeper.store.read(move |db| db.any_payout(&id)).await?;
    let payout = payout.ok_or_else(|| Refusal::not_found("payout_not_found"))?;
    let to = payout.require_pending()?.clone();

    let amount = payout.outstanding();
    let done = format!("Sent {amount} {}.", payout.asset.code());
    let memo = payout.memo_to_send().cloned();
    let pay = Pay { from: payout.account.address(), to, asset: payout.asset, amount };
    let hash = sandbox.send(pay, memo, 1).await?;
    Ok(sandbox.done(done, hash))
}
