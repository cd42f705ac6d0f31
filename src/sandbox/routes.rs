//! The routes behind the sandbox's buttons and commands. `serve` does not have them.

use std::{sync::Arc, time::Duration};

use axum::{
    Extension, Json, Router,
    extract::{Path, Query, State},
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
    routing::post,
};
use serde::Deserialize;
use serde_json::{json, value::RawValue};

use crate::{
    domain::{Account, Address, AddressId, Amount, Asset, Assets, IntentId, Memo, MemoType, Refusal, Time},
    http::{ApiError, App, api::body::Body},
    sandbox::{Node, Op, Pay, Tx, account},
    store::{self, Db},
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

named_enum! {
    Horizon, "state" {
        Down = "down",
        Up = "up",
    }
}

pub fn routes(node: Arc<Node>) -> Router<Arc<App>> {
    Router::new()
        .route("/sandbox/pay/{id}/{way}", post(pay))
        .route("/sandbox/transfers", post(transfer))
        .route("/sandbox/horizon/{state}", post(set_horizon))
        .layer(Extension(node))
}

/// A browser that posts a form stays on its page, which updates by itself.
fn done(headers: &HeaderMap, what: String) -> Response {
    let is_browser = headers.get(header::ACCEPT).is_some_and(|accept| accept.as_bytes().starts_with(b"text/html"));
    if is_browser {
        return StatusCode::NO_CONTENT.into_response();
    }
    Json(json!({ "done": what })).into_response()
}

#[derive(Deserialize)]
struct Preference {
    /// The default is the first that can be paid.
    asset: Option<String>,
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
            let amount = intent.terms_in(&asset).map_or(intent.amount, |terms| terms.amount);
            let due = if intent.state.is_open() { amount - intent.paid } else { amount };
            return Ok(Self { account: intent.account, memo: intent.memo, asset, due });
        }
        let address = db.any_address(&AddressId::unchecked(id))?;
        let address = address.ok_or_else(|| Refusal::not_found("payment_not_found"))?;
        let asset = asset.or_else(|| address.accepted_assets(listed).first().cloned()).unwrap_or(Asset::Native);
        Ok(Self { account: address.account, memo: address.memo, asset, due: DEPOSIT })
    }
}

async fn pay(
    State(app): State<Arc<App>>,
    node: Extension<Arc<Node>>,
    Path((id, way)): Path<(String, Way)>,
    Query(preference): Query<Preference>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let rules = app.bookkeeper.rules.clone();
    let asset = preference.asset.map(|name| rules.assets.resolve(Some(&name))).transpose()?;
    // Ledgers close on whole seconds, so this is before the one that will hold the payment.
    let this_second = Time::from_secs(app.bookkeeper.clock.now().secs());
    let just_now = this_second - Duration::from_millis(1);
    let loading = app.bookkeeper.store.write(move |db| {
        if way == Way::Late {
            db.bring_deadline_forward(&IntentId::unchecked(&id), just_now)?;
        }
        Request::load(db, &id, asset, &rules.assets)
    });
    let request = loading.await?;

    let amount = amount_to_pay(request.due, way);
    let what = format!("Paid {amount} {} ({way}).", request.asset.code());
    let pay = Pay { from: account("payer").address(), to: request.account.address(), asset: request.asset, amount };
    let memo = if way == Way::NoMemo { None } else { Some(request.memo) };
    let times = if way == Way::Twice { 2 } else { 1 };
    node.chain.close(vec![Tx::new(Op::Payment(pay), memo); times]);
    Ok(done(&headers, what))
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

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TransferRequest {
    to: Address,
    amount: Box<RawValue>,
    /// A listed asset's code, or `CODE:ISSUER`. The default is the first listed.
    asset: Option<String>,
    memo: Option<Box<RawValue>>,
    memo_type: Option<MemoType>,
    /// The default is the sandbox's usual payer.
    from: Option<Address>,
}

async fn transfer(
    State(app): State<Arc<App>>,
    node: Extension<Arc<Node>>,
    headers: HeaderMap,
    body: Body<TransferRequest>,
) -> Result<Response, ApiError> {
    let TransferRequest { to, amount, asset, memo, memo_type, from } = body.fields;
    let amount = Amount::price("amount", &amount)?;
    let memo = Memo::from_request(memo.as_deref(), memo_type)?;
    let asset = match asset {
        Some(name) => app.asset_named(&name)?,
        None => app.bookkeeper.rules.assets.resolve(None)?,
    };

    let what = format!("Sent {amount} {}.", asset.code());
    let from = from.unwrap_or_else(|| account("payer").address());
    node.chain.close(vec![Tx::new(Op::Payment(Pay { from, to, asset, amount }), memo)]);
    Ok(done(&headers, what))
}

async fn set_horizon(node: Extension<Arc<Node>>, Path(state): Path<Horizon>, headers: HeaderMap) -> Response {
    let status = match state {
        Horizon::Down => Some(StatusCode::SERVICE_UNAVAILABLE.as_u16()),
        Horizon::Up => None,
    };
    node.change(|quirks| quirks.down = status);
    done(&headers, format!("Horizon is {state}."))
}
