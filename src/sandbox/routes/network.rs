//! Lets time pass on the simulated network, and takes its Horizon away.

use std::time::Duration;

use axum::{extract::Path, http::StatusCode, response::Response};
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{Done, Result, Routes, Sandbox, named};
use crate::{
    domain::Checkpoint,
    http::{ApiError, api::body::Body},
    store::Signal,
};

/// In all, over a sandbox's life.
const MOST_SKIPPED: Duration = Duration::from_hours(100 * 365 * 24);

named_enum! {
    Horizon, "state" {
        Down = "down",
        Up = "up",
    }
}

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(sandbox_advance)).routes(routes!(sandbox_horizon))
}

#[derive(Deserialize, ToSchema)]
#[schema(as = SandboxAdvance)]
#[serde(deny_unknown_fields)]
struct AdvanceRequest {
    secs: u64,
}

/// Let time pass
///
/// The ledger's and the service's clocks move ahead. By the answer, the deadlines that this passes have expired their
/// payments, and waiting retries are due. Signatures keep the real time, so your receiver still accepts them.
#[utoipa::path(post, path = "/sandbox/advance", request_body = AdvanceRequest, responses((status = 200, body = Done)))]
async fn sandbox_advance(sandbox: Sandbox, body: Body<AdvanceRequest>) -> Result<Response> {
    let bookkeeper = &sandbox.app.bookkeeper;
    let skipped = Duration::from_secs(body.fields.secs);
    let _turn = sandbox.stage.turn.lock().await;
    if skipped > MOST_SKIPPED.saturating_sub(bookkeeper.clock.lead()) {
        return Err(ApiError::invalid("invalid_field", "secs: a sandbox skips at most 100 years in all"));
    }
    bookkeeper.clock.advance(skipped);
    sandbox.stage.node.chain.close(Vec::new());
    let waking = bookkeeper.store.write(|db| {
        db.signal(Signal::Anything);
        Ok(())
    });
    waking.await?;

    sandbox.wait_for_expiries().await?;
    Ok(sandbox.done(format!("It is now {}.", bookkeeper.clock.now()), None))
}

/// Take Horizon down, or bring it up
///
/// `state` is `down` or `up`. Money that is sent meanwhile is seen once it is up again.
#[utoipa::path(post, path = "/sandbox/horizon/{state}", responses((status = 200, body = Done)))]
async fn sandbox_horizon(sandbox: Sandbox, Path(state): Path<String>) -> Result<Response> {
    let state: Horizon = named(&state)?;
    let is_down = state == Horizon::Down;
    let was_down = sandbox.stage.node.quirks().down.is_some();
    sandbox.stage.node.change(|quirks| quirks.down = is_down.then_some(StatusCode::SERVICE_UNAVAILABLE.as_u16()));
    if was_down {
        let now = Some(sandbox.app.bookkeeper.clock.now());
        let has_caught_up = move |checkpoint: &Checkpoint| checkpoint.complete_until() >= now;
        sandbox.wait_until(move |db| Ok(db.checkpoints()?.iter().all(has_caught_up))).await?;
        sandbox.wait_for_expiries().await?;
    }
    Ok(sandbox.done(format!("Horizon is {state}."), None))
}
