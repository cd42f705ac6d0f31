//! `/platform`: what a platform's key sees when it names no merchant.

use axum::Json;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    ApiError, Caller, MayRead, Result, State,
    overview::count_alert_recipients,
    paging::{self, Page},
    query::Query,
    search::search_text,
};
use crate::{
    alerts::{MAX_COUNT, Standing},
    delivery::TroubleView,
    domain::{Account, AlertKind, Merchant, MerchantId, Role, Time},
    store::{self, Db},
};

fn require_platform(caller: &Caller) -> Result<()> {
    if !caller.merchant.is_platform() {
        return Err(ApiError::forbidden("this is for a platform's key that names no merchant"));
    }
    Ok(())
}

/// Of the platform's own endpoints. Counts stop at 1,000.
#[derive(Serialize, ToSchema)]
pub(super) struct PlatformOverview {
    /// Of the key that asked.
    key_name: Option<String>,
    key_role: Role,
    network: String,
    failed_deliveries: i64,
    /// Endpoints whose webhooks are not arriving.
    endpoint_troubles: Vec<TroubleView>,
    /// How many endpoints take alerts, and are neither paused nor failing.
    alert_recipients: usize,
    /// The settings name a mail server, so an endpoint can have the `email` profile.
    can_mail: bool,
}

/// Read what needs attention at the platform's own endpoints
#[utoipa::path(get, path = "/platform", responses((status = 200, body = PlatformOverview)))]
pub async fn get_platform(app: State, MayRead(caller): MayRead) -> Result<Json<PlatformOverview>> {
    require_platform(&caller)?;
    app.read(move |app, db| {
        let rules = &app.bookkeeper.rules;
        let platform = db.merchant(&caller.merchant)?;
        let standing = Standing::of(db, &platform, rules, app.readiness, app.now())?;
        Ok(Json(PlatformOverview {
            key_name: caller.actor.key_name,
            key_role: caller.role,
            network: rules.network.to_string(),
            failed_deliveries: standing.failed_deliveries,
            endpoint_troubles: standing.troubles.iter().map(|trouble| trouble.shown_to(caller.role)).collect(),
            alert_recipients: count_alert_recipients(app, db, &platform.id, &standing)?,
            can_mail: app.sender.can_mail(),
        }))
    })
    .await
}

/// Counts stop at 1,000.
#[derive(Serialize, ToSchema)]
pub(super) struct MerchantSummary {
    id: MerchantId,
    name: Option<String>,
    account: Account,
    disabled: bool,
    unmatched_transfers: i64,
    bindings_in_review: i64,
    /// Refunds and payouts that wait to be sent.
    pending_payouts: i64,
    /// The kind of each open alert.
    alerts: Vec<AlertKind>,
    created_at: Time,
}

impl MerchantSummary {
    fn load(db: &mut Db, merchant: Merchant) -> store::Result<Self> {
        let Merchant { id, account, disabled, created_at, .. } = merchant;
        Ok(Self {
            name: db.brand(&id)?.name,
            unmatched_transfers: db.count_unmatched(&id, MAX_COUNT)?,
            bindings_in_review: db.count_reviews(&id, MAX_COUNT)?,
            pending_payouts: db.count_pending_payouts(&id, MAX_COUNT)?,
            alerts: db.open_alerts(&id, "", 1)?.iter().map(|alert| alert.condition.kind).collect(),
            id,
            account,
            disabled,
            created_at,
        })
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct MerchantQuery {
    /// A part of the id, the name or the account.
    q: Option<String>,
    /// From 1 to 100. The default is 50.
    limit: Option<usize>,
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
}

list_of!(MerchantSummaries { merchants: MerchantSummary });

/// List the platform's merchants, by id
#[utoipa::path(
    get,
    path = "/platform/merchants",
    params(MerchantQuery),
    responses((status = 200, body = MerchantSummaries))
)]
pub async fn list_platforms_merchants(
    app: State,
    MayRead(caller): MayRead,
    Query(query): Query<MerchantQuery>,
) -> Result<Json<MerchantSummaries>> {
    require_platform(&caller)?;
    let limit = paging::limit(query.limit)?;
    let after = query.cursor.unwrap_or_default();
    let text = query.q.as_deref().map(search_text).transpose()?;
    app.read(move |_, db| {
        let merchants = match text {
            Some(text) => db.merchants_with(&text, &after, limit + 1)?,
            None => db.merchants_after(&after, limit + 1)?,
        };
        let page = Page::cut(merchants, limit, |merchant| merchant.id.to_string());
        let mut summaries = Vec::new();
        for merchant in page.items {
            summaries.push(MerchantSummary::load(db, merchant)?);
        }
        Ok(MerchantSummaries::new(summaries, page.next_cursor))
    })
    .await
}
