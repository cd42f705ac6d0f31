//! A merchant at a glance.

use std::collections::BTreeMap;

use axum::Json;
use serde::Serialize;
use utoipa::ToSchema;

use super::{App, Caller, MayRead, Result, State};
use crate::{
    delivery::{Trouble, troubles_of},
    domain::{Account, Amount, DeliveryStatus, MerchantId, Role, Time},
    store::{self, Db},
};

const DAYS: u32 = 30;
/// Counting stops here, so the overview costs the same however much is stored.
const MAX_COUNT: usize = 1000;

/// Counts stop at 1,000.
#[derive(Serialize, ToSchema)]
pub(super) struct Overview {
    merchant_id: MerchantId,
    merchant_name: Option<String>,
    disabled: bool,
    /// The settings file defines the merchant, so its default endpoint is changed there.
    read_only: bool,
    /// Of the key that asked.
    key_name: Option<String>,
    key_role: Role,
    account: Account,
    network: String,
    assets: Vec<String>,
    /// How long ago the last ledger read closed. Null until one has been read.
    watcher_lag_secs: Option<u64>,
    watcher_ready: bool,
    /// Why the watcher cannot read on, and what to do. Null while it can, even if it is behind.
    watcher_stopped: Option<String>,
    unmatched_transfers: i64,
    /// Operations that the providers disagree on.
    disputes: i64,
    bindings_in_review: i64,
    failed_deliveries: i64,
    pending_deliveries: i64,
    /// Endpoints whose webhooks are not arriving.
    endpoint_troubles: Vec<Trouble>,
    /// Differences between the books and the chain's balance.
    discrepancies: usize,
    /// Their sum, for each asset that has any.
    unexplained: Vec<Unexplained>,
    /// The midnight, in UTC, at which `volume` starts.
    volume_since: Time,
    /// What was credited on each of the last 30 days, in UTC, that had any.
    volume: Vec<DayVolume>,
}

#[derive(Serialize, ToSchema)]
struct Unexplained {
    asset: String,
    amount: Amount,
}

#[derive(Serialize, ToSchema)]
struct DayVolume {
    day: Time,
    asset: String,
    amount: Amount,
    transfers: i64,
}

/// Read recent volume, and what needs attention
#[utoipa::path(get, path = "/overview", responses((status = 200, body = Overview)))]
pub async fn get_overview(app: State, MayRead(caller): MayRead) -> Result<Json<Overview>> {
    let overview = app.read(move |app, db| load(app, db, caller)).await?;
    Ok(Json(overview))
}

fn load(app: &App, db: &mut Db, caller: Caller) -> store::Result<Overview> {
    let rules = &app.bookkeeper.rules;
    let now = app.now();
    let merchant = db.merchant(&caller.merchant)?;
    let checkpoint = db.checkpoint_of(&merchant.account)?;
    let read_through = checkpoint.as_ref().and_then(|checkpoint| checkpoint.through_at);

    let first_day = now.start_of_day() - Time::DAY * (DAYS - 1);
    let mut volume = Vec::new();
    for row in db.volumes(&merchant.id, first_day)? {
        let asset = rules.assets.label(&row.asset);
        volume.push(DayVolume { day: row.day, asset, amount: row.amount, transfers: row.transfers });
    }

    let discrepancies = db.discrepancies(&merchant.id)?;
    let mut unexplained: BTreeMap<_, Amount> = BTreeMap::new();
    for discrepancy in &discrepancies {
        *unexplained.entry(rules.assets.label(&discrepancy.asset)).or_default() += discrepancy.amount;
    }

    Ok(Overview {
        discrepancies: discrepancies.len().min(MAX_COUNT),
        unexplained: unexplained.into_iter().map(|(asset, amount)| Unexplained { asset, amount }).collect(),
        volume_since: first_day,
        network: rules.network.to_string(),
        assets: rules.assets.all().iter().map(|asset| asset.code().to_owned()).collect(),
        watcher_lag_secs: read_through.map(|at| now.since(at).as_secs()),
        merchant_name: db.brand(&merchant.id)?.name,
        disabled: merchant.disabled,
        read_only: merchant.from_settings,
        key_name: caller.actor.key_name,
        key_role: caller.role,
        endpoint_troubles: troubles_of(db, &merchant.id, caller.role)?,
        watcher_stopped: checkpoint.as_ref().and_then(|checkpoint| app.health.why_stopped(checkpoint)),
        watcher_ready: checkpoint.is_some_and(|checkpoint| app.readiness.is_ready(&checkpoint, now)),
        unmatched_transfers: db.count_unmatched(&merchant.id, MAX_COUNT)?,
        disputes: db.count_disputes(&merchant.id, MAX_COUNT)?,
        bindings_in_review: db.count_reviews(&merchant.id, MAX_COUNT)?,
        failed_deliveries: db.count_deliveries(&merchant.id, DeliveryStatus::Failed, MAX_COUNT)?,
        pending_deliveries: db.count_deliveries(&merchant.id, DeliveryStatus::Pending, MAX_COUNT)?,
        volume,
        merchant_id: merchant.id,
        account: merchant.account,
    })
}
