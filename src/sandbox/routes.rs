//! The routes behind the sandbox's buttons and commands. `serve` does not have them.

use std::{sync::Arc, time::Duration};

use axum::{
    Extension, Json, Router,
    extract::{Path, State},
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
    routing::post,
};

use crate::{
    domain::{Amount, IntentId, Refusal, Time},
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
    match headers.get(header::ACCEPT).is_some_and(|accept| accept.as_bytes().starts_with(b"text/html")) {
        true => StatusCode::NO_CONTENT.into_response(),
        false => Json(serde_json::json!({ "done": what })).into_response(),
    }
}

async fn pay(
    State(app): State<Arc<App>>,
    node: Extension<Arc<Node>>,
    Path((id, way)): Path<(IntentId, Way)>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let just_now = Time::from_secs(app.bookkeeper.clock.now().secs()) - Duration::from_millis(1);
    let loading = app.bookkeeper.store.write(move |db| {
        if way == Way::Late {
            db.bring_deadline_forward(&id, just_now)?;
        }
        db.any_intent(&id)
    });
    let intent = loading.await?.ok_or_else(|| Refusal::not_found("payment_not_found"))?;
    let due = intent.due().unwrap_or(intent.amount).stroops();
    let stroops = match way {
        Way::Short => (due / 2).max(1),
        Way::Over => due + (due / 4).max(1),
        _ => due,
    };
    let amount = Amount::from_stroops(stroops.try_into().unwrap_or(i64::MAX));
    let what = format!("Paid {amount} {} ({way}).", intent.asset.code());
    let pay = Pay { from: account("payer").address(), to: intent.account.address(), asset: intent.asset, amount };
    let tx = Tx::new(Op::Payment(pay), Some(intent.memo).filter(|_| way != Way::NoMemo));
    node.chain.close(vec![tx; if way == Way::Twice { 2 } else { 1 }]);
    Ok(done(&headers, what))
}

async fn set_horizon(node: Extension<Arc<Node>>, Path(state): Path<Horizon>, headers: HeaderMap) -> Response {
    node.change(|quirks| quirks.down = (state == Horizon::Down).then_some(503));
    done(&headers, format!("Horizon is {state}."))
}
