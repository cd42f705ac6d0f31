//! The routes behind the sandbox's buttons and commands. `serve` does not have them.

use std::{sync::Arc, time::Duration};

use axum::{
    Extension, Json, Router,
    extract::{Path, State},
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
    routing::post,
};
use serde_json::json;

use crate::{
    domain::{Amount, Intent, IntentId, Refusal, Time},
    http::{ApiError, App},
    sandbox::{Node, Op, Pay, Tx, account},
};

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

async fn pay(
    State(app): State<Arc<App>>,
    node: Extension<Arc<Node>>,
    Path((id, way)): Path<(IntentId, Way)>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    // Ledgers close on whole seconds, so this is before the one that will hold the payment.
    let this_second = Time::from_secs(app.bookkeeper.clock.now().secs());
    let just_now = this_second - Duration::from_millis(1);
    let loading = app.bookkeeper.store.write(move |db| {
        if way == Way::Late {
            db.bring_deadline_forward(&id, just_now)?;
        }
        db.any_intent(&id)
    });
    let intent = loading.await?.ok_or_else(|| Refusal::not_found("payment_not_found"))?;

    let amount = amount_to_pay(&intent, way);
    let what = format!("Paid {amount} {} ({way}).", intent.asset.code());
    let pay = Pay { from: account("payer").address(), to: intent.account.address(), asset: intent.asset, amount };
    let memo = if way == Way::NoMemo { None } else { Some(intent.memo) };
    let times = if way == Way::Twice { 2 } else { 1 };
    node.chain.close(vec![Tx::new(Op::Payment(pay), memo); times]);
    Ok(done(&headers, what))
}

fn amount_to_pay(intent: &Intent, way: Way) -> Amount {
    let due = intent.due().unwrap_or(intent.amount).stroops();
    let stroops = match way {
        Way::Short => (due / 2).max(1),
        Way::Over => due + (due / 4).max(1),
        _ => due,
    };
    Amount::from_stroops(stroops.try_into().unwrap_or(i64::MAX))
}

async fn set_horizon(node: Extension<Arc<Node>>, Path(state): Path<Horizon>, headers: HeaderMap) -> Response {
    let status = match state {
        Horizon::Down => Some(StatusCode::SERVICE_UNAVAILABLE.as_u16()),
        Horizon::Up => None,
    };
    node.change(|quirks| quirks.down = status);
    done(&headers, format!("Horizon is {state}."))
}
