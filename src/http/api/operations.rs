//! What balancers and monitors ask. None of it needs a key, or names a merchant.

use std::{borrow::Cow, sync::LazyLock};

use axum::{
    Json,
    http::{StatusCode, header},
    response::IntoResponse,
};
use serde::Serialize;
use utoipa::ToSchema;

use super::{ApiError, App, Result, State};
use crate::{
    delivery,
    domain::{AlertKind, Checkpoint, DoubtStatus},
    metrics::MAX_BALANCES,
    store::{self, Db},
    watch::worst_lag,
};

const OPENMETRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
const MOST_COUNTED: usize = 10_000;
const DEEPEST_QUEUE: usize = 100_000;

#[derive(Serialize, ToSchema)]
pub(super) struct Healthy {
    status: &'static str,
    version: &'static str,
}

const HEALTHY: Json<Healthy> = Json(Healthy { status: "ok", version: env!("CARGO_PKG_VERSION") });

/// Whether the process is serving
#[utoipa::path(get, path = "/health", responses((status = 200, body = Healthy)))]
pub async fn health() -> Json<Healthy> {
    HEALTHY
}

/// Whether every watcher is up to date
///
/// Answers 503, with the reason, if not. The API works meanwhile, so balancers use `/health`.
#[utoipa::path(get, path = "/ready", responses((status = 200, body = Healthy)))]
pub async fn ready(app: State) -> Result<Json<Healthy>> {
    let checkpoints = app.visit("/ready", watched_checkpoints).await?;
    match app.readiness.why_not_ready(&checkpoints, app.now(), |scope| app.health.trouble(scope)) {
        Some(why) => Err(ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "not_ready", why)),
        None => Ok(HEALTHY),
    }
}

fn watched_checkpoints(app: &App, db: &mut Db) -> store::Result<Vec<Checkpoint>> {
    let mut checkpoints = db.checkpoints()?;
    checkpoints.retain(|checkpoint| app.bookkeeper.rules.watches(&checkpoint.scope));
    Ok(checkpoints)
}

/// Figures for Prometheus
// Generated clients drop an answer unless it has a content type that they know.
#[utoipa::path(
    get,
    path = "/metrics",
    responses((status = 200, content((String = "text/plain"), (String = "application/openmetrics-text"))))
)]
pub async fn metrics(app: State) -> impl IntoResponse {
    let metrics = &app.bookkeeper.metrics;
    // A monitor gets its figures even in a flood, or when the database is out of reach.
    if app.limiter.admits_measurement() {
        let measured = app.visit("/metrics", update_gauges).await;
        if measured.is_err() {
            metrics.ready.set(0);
        }
    }
    ([(header::CONTENT_TYPE, OPENMETRICS)], metrics.encode())
}

fn update_gauges(app: &App, db: &mut Db) -> store::Result<()> {
    let metrics = &app.bookkeeper.metrics;
    let now = app.now();

    let checkpoints = watched_checkpoints(app, db)?;
    let stopped = checkpoints.iter().filter(|checkpoint| checkpoint.fault.is_some()).count();
    metrics.watcher_lag.set(worst_lag(&checkpoints, now).as_secs_f64());
    metrics.watchers_stopped.set(stopped as i64);

    for &kind in AlertKind::ALL {
        metrics.set_alerts(kind, db.count_open_alerts(kind, MOST_COUNTED)?);
    }
    metrics.unexplained.set(db.count_discrepancies(MOST_COUNTED)?);
    metrics.disputes.set(db.count_doubts(DoubtStatus::Disputed, MOST_COUNTED)?);
    metrics.unconfirmed.set(db.count_doubts(DoubtStatus::Unconfirmed, MOST_COUNTED)?);
    metrics.queue_depth.set(db.queue_depth(DEEPEST_QUEUE)?);
    metrics.deliveries_retrying.set(db.count_retrying(MOST_COUNTED)?);
    metrics.endpoints_gone.set(db.count_endpoints_paused(true, MOST_COUNTED)?);
    metrics.endpoints_paused.set(db.count_endpoints_paused(false, MOST_COUNTED)?);
    let oldest_due = delivery::oldest_due(db, now)?;
    metrics.oldest_due_age.set(now.since(oldest_due).as_secs_f64());

    let mut balances = db.watched_balances(MAX_BALANCES)?;
    let left_out = db.count_watched_balances(MAX_BALANCES + MOST_COUNTED)? - balances.len() as i64;
    let assets = &app.bookkeeper.rules.assets;
    // That of an asset which is no longer listed is no longer read.
    balances.retain(|balance| assets.all().contains(&balance.asset));
    metrics.set_balances(&balances, assets);
    metrics.balances_left_out.set(left_out);

    let is_ready = checkpoints.iter().all(|checkpoint| app.readiness.is_ready(checkpoint, now));
    metrics.ready.set(is_ready.into());
    Ok(())
}

/// This description of the API
#[utoipa::path(get, path = "/openapi.json", responses((status = 200, body = Object)))]
pub async fn openapi(app: State) -> impl IntoResponse {
    static DOCUMENT: LazyLock<String> = LazyLock::new(super::openapi::document);
    let document = match &app.sandbox {
        Some(sandbox) => Cow::Owned(sandbox.openapi.clone()),
        None => Cow::Borrowed(DOCUMENT.as_str()),
    };
    ([(header::CONTENT_TYPE, "application/json")], document)
}
