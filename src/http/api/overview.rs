//! A merchant at a glance.

use std::collections::BTreeMap;

use axum::Json;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{App, Caller, MayRead, Result, State, query::Query};
use crate::{
    alerts::{MAX_COUNT, Standing},
    delivery::TroubleView,
    domain::{Account, AlertKind, Amount, Condition, DeliveryStatus, MerchantId, ProfileName, Role, Time, Zone},
    store::{self, Db},
};

const DAYS: u16 = 30;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct OverviewQuery {
    /// For the days of `volume`.
    #[param(inline)]
    tz: Option<Zone>,
}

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
    /// Refunds and payouts that wait for you to send them.
    pending_payouts: i64,
    failed_deliveries: i64,
    pending_deliveries: i64,
    /// Endpoints whose webhooks are not arriving. `default` can have a second entry, for payments' own URLs.
    endpoint_troubles: Vec<TroubleView>,
    /// All that is wrong now. Each raises an alert once it has lasted.
    conditions: Vec<ConditionView>,
    /// How many endpoints take alerts, and are neither paused nor failing.
    alert_recipients: usize,
    /// The settings name a mail server, so an endpoint can have the `email` profile.
    can_mail: bool,
    /// When the balance was last compared with the books. Null before the first time.
    balance_compared_at: Option<Time>,
    /// The last try to read the balance failed, so there may be differences that nobody knows of.
    balance_unreadable: bool,
    /// Differences between the books and the chain's balance.
    discrepancies: usize,
    /// Their sum, for each asset that has any.
    unexplained: Vec<Sum>,
    /// The start of the first day of `volume`.
    volume_since: Time,
    /// What was credited on each of the last 30 days that had any.
    volume: Vec<DayVolume>,
    /// Its sum, for each asset that has any.
    volume_totals: Vec<Sum>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Condition)]
struct ConditionView {
    kind: AlertKind,
    message: String,
    /// What to do.
    advice: &'static str,
}

#[derive(Serialize, ToSchema)]
#[schema(as = AssetSum)]
pub(super) struct Sum {
    pub asset: String,
    pub amount: Amount,
}

fn sums(amounts: impl Iterator<Item = (String, Amount)>) -> Vec<Sum> {
    let mut by_asset: BTreeMap<_, Amount> = BTreeMap::new();
    for (asset, amount) in amounts {
        *by_asset.entry(asset).or_default() += amount;
    }
    by_asset.into_iter().map(|(asset, amount)| Sum { asset, amount }).collect()
}

#[derive(Serialize, ToSchema)]
struct DayVolume {
    day: Time,
    asset: String,
    amount: Amount,
    transfers: i64,
}

/// Read recent volume, and what needs attention
#[utoipa::path(get, path = "/overview", params(OverviewQuery), responses((status = 200, body = Overview)))]
pub async fn get_overview(
    app: State,
    MayRead(caller): MayRead,
    Query(query): Query<OverviewQuery>,
) -> Result<Json<Overview>> {
    caller.require_merchant()?;
    let overview = app.read(move |app, db| load(app, db, caller, &query.tz.unwrap_or_default())).await?;
    Ok(Json(overview))
}

fn load(app: &App, db: &mut Db, caller: Caller, zone: &Zone) -> store::Result<Overview> {
    let rules = &app.bookkeeper.rules;
    let now = app.now();
    let merchant = db.merchant(&caller.merchant)?;
    let standing = Standing::of(db, &merchant, rules, app.readiness, now)?;
    let checkpoint = standing.checkpoint.as_ref();
    let read_through = checkpoint.and_then(|checkpoint| checkpoint.through_at);

    let volume_since = zone.start_of_day(now, DAYS - 1);
    let mut volume = Vec::new();
    for row in db.volumes(&merchant.id, volume_since, zone)? {
        let asset = rules.assets.label(&row.asset);
        volume.push(DayVolume { day: row.day, asset, amount: row.amount, transfers: row.transfers });
    }

    let view = |Condition { kind, message, .. }| ConditionView { kind, message, advice: kind.advice() };

    Ok(Overview {
        discrepancies: standing.discrepancies,
        unexplained: standing.unexplained.iter().map(|(asset, &amount)| Sum { asset: asset.clone(), amount }).collect(),
        conditions: standing.conditions().into_iter().map(view).collect(),
        alert_recipients: count_alert_recipients(app, db, &merchant.id, &standing)?,
        can_mail: app.sender.can_mail(),
        balance_compared_at: db.balances(&merchant.account)?.iter().map(|balance| balance.at).max(),
        balance_unreadable: db.is_balance_unreadable(&merchant.account)?,
        volume_since,
        volume_totals: sums(volume.iter().map(|day| (day.asset.clone(), day.amount))),
        network: rules.network.to_string(),
        assets: rules.assets.all().iter().map(|asset| asset.code().to_owned()).collect(),
        watcher_lag_secs: read_through.map(|at| now.since(at).as_secs()),
        merchant_name: db.brand(&merchant.id)?.name,
        disabled: merchant.disabled,
        read_only: merchant.from_settings,
        key_name: caller.actor.key_name,
        key_role: caller.role,
        endpoint_troubles: standing.troubles.iter().map(|trouble| trouble.shown_to(caller.role)).collect(),
        watcher_stopped: checkpoint.and_then(|checkpoint| app.health.why_stopped(checkpoint)),
        watcher_ready: standing.is_watcher_ready,
        unmatched_transfers: db.count_unmatched(&merchant.id, MAX_COUNT)?,
        disputes: standing.disputes,
        bindings_in_review: db.count_reviews(&merchant.id, MAX_COUNT)?,
        pending_payouts: db.count_pending_payouts(&merchant.id, MAX_COUNT)?,
        failed_deliveries: standing.failed_deliveries,
        pending_deliveries: db.count_deliveries(&merchant.id, DeliveryStatus::Pending, MAX_COUNT)?,
        volume,
        merchant_id: merchant.id,
        account: merchant.account,
    })
}

pub(super) fn count_alert_recipients(
    app: &App,
    db: &mut Db,
    merchant: &MerchantId,
    standing: &Standing,
) -> store::Result<usize> {
    let mut endpoints = db.endpoints(merchant)?;
    endpoints.retain(|endpoint| {
        let has_a_way = endpoint.profile != ProfileName::Email || app.sender.can_mail();
        let is_in_trouble = standing.troubles.iter().any(|trouble| trouble.endpoint.id == endpoint.id);
        endpoint.takes_alerts() && has_a_way && !is_in_trouble
    });
    Ok(endpoints.len())
}
