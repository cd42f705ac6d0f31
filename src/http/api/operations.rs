//! What balancers and monitors ask. None of it needs a key, or shows a merchant's data.

use std::sync::LazyLock;

use axum::{
    Json,
    http::{StatusCode, header},
    response::IntoResponse,
};
use serde::Serialize;
use utoipa_axum::routes;

use super::{ApiError, App, Result, Routes, State};
use crate::domain::Checkpoint;

/// How many destinations a scrape looks through for the oldest due delivery.
const MAX_DESTINATIONS: usize = 2000;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(health)).routes(routes!(ready)).routes(routes!(metrics)).routes(routes!(openapi))
}

impl App {
    pub(super) fn why_not_ready(&self, checkpoint: &Checkpoint) -> Option<String> {
        let state = match (checkpoint.fault, checkpoint.complete_until().map(|at| self.now().since(at))) {
            (Some(fault), _) => {
                return Some(format!(
                    "the watcher of {} has stopped: {}",
                    checkpoint.scope.abbreviated(),
                    fault.explanation()
                ));
            }
            (None, Some(lag)) if lag <= self.max_lag => return None,
            (None, Some(lag)) => format!("is behind: the last ledger it has read closed {} s ago", lag.as_secs()),
            (None, None) => "has not read through a ledger yet".into(),
        };
        let trouble = self.health.trouble(&checkpoint.scope).map(|trouble| format!(" ({trouble})")).unwrap_or_default();
        Some(format!("the watcher of {} {state}{trouble}", checkpoint.scope.abbreviated()))
    }
}

#[derive(Serialize, utoipa::ToSchema)]
struct Healthy {
    status: &'static str,
    version: &'static str,
}

const HEALTHY: Json<Healthy> = Json(Healthy { status: "ok", version: env!("CARGO_PKG_VERSION") });

/// Whether the process is serving
#[utoipa::path(get, path = "/health", responses((status = 200, body = Healthy)))]
async fn health() -> Json<Healthy> {
    HEALTHY
}

/// Whether every watcher is up to date
///
/// Answers 503, with the reason, if not. The API works meanwhile, so balancers use `/health`.
#[utoipa::path(get, path = "/ready", responses((status = 200, body = Healthy)))]
async fn ready(app: State) -> Result<Json<Healthy>> {
    let mut checkpoints = app.read(|_, db| db.checkpoints()).await?;
    checkpoints.sort_by_key(|checkpoint| checkpoint.fault.is_none());
    match checkpoints.iter().find_map(|checkpoint| app.why_not_ready(checkpoint)) {
        Some(why) => Err(ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "not_ready", why)),
        None => Ok(HEALTHY),
    }
}

/// Figures for Prometheus
#[utoipa::path(get, path = "/metrics", responses((status = 200, body = String, content_type = "application/openmetrics-text")))]
async fn metrics(app: State) -> impl IntoResponse {
    let (metrics, destinations) =
        (&app.bookkeeper.metrics, app.queue.destinations(None, MAX_DESTINATIONS).await.unwrap_or_default());
    let measuring = app.read(move |app, db| {
        let (metrics, now, checkpoints) = (&app.bookkeeper.metrics, app.now(), db.checkpoints()?);
        let lags =
            checkpoints.iter().filter_map(|checkpoint| Some(now.since(checkpoint.through_at.or(checkpoint.start_at)?)));
        metrics.watcher_lag.set(lags.max().unwrap_or_default().as_secs_f64());
        metrics.watchers_stopped.set(checkpoints.iter().filter(|checkpoint| checkpoint.fault.is_some()).count() as i64);
        metrics.queue_depth.set(db.queue_depth()?);
        let mut oldest = now;
        for (destination, due) in destinations {
            // What a merchant has paused is not late.
            if due < oldest
                && db
                    .find_endpoint(&destination.merchant, &destination.endpoint)?
                    .is_none_or(|endpoint| !endpoint.holds(&destination))
            {
                oldest = due;
            }
        }
        metrics.oldest_due_age.set(now.since(oldest).as_secs_f64());
        Ok(checkpoints.iter().all(|checkpoint| app.why_not_ready(checkpoint).is_none()))
    });
    metrics.ready.set(measuring.await.unwrap_or(false).into());
    ([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], metrics.encode())
}

/// This description of the API
#[utoipa::path(get, path = "/openapi.json", responses((status = 200, body = Object)))]
async fn openapi() -> impl IntoResponse {
    static DOCUMENT: LazyLock<String> = LazyLock::new(super::openapi::document);
    ([(header::CONTENT_TYPE, "application/json")], DOCUMENT.as_str())
}
