//! `/alerts`: what has needed a person for a while.

use axum::Json;
use serde::Serialize;
use utoipa::ToSchema;

use super::{
    MayRead, Result, State,
    paging::{self, Page, Paging},
    query::Query,
};
use crate::domain::{Alert, AlertFields, AlertId, AlertKind, EndpointId, MerchantId, Time};

#[derive(Serialize, ToSchema)]
#[schema(as = Alert)]
pub(super) struct AlertView {
    id: AlertId,
    /// The same as `id`.
    alert_id: AlertId,
    merchant_id: MerchantId,
    kind: AlertKind,
    /// One sentence, on how things stood when the condition was last seen.
    message: String,
    /// The endpoint that is failing. Null for other kinds.
    endpoint_id: Option<EndpointId>,
    /// When the condition began.
    since: Time,
    /// Since when the condition has been away. The alert is cleared if it stays so.
    calm_since: Option<Time>,
}

fn view(alert: Alert) -> AlertView {
    let AlertFields { alert_id, kind, message, since, endpoint_id, .. } = alert.fields();
    AlertView {
        id: alert_id.clone(),
        alert_id,
        merchant_id: alert.merchant,
        kind,
        message,
        endpoint_id,
        since,
        calm_since: alert.calm_since,
    }
}

/// `!` sorts before every character of a merchant's id, so cursors sort as their merchants do.
fn cursor_of(alert: &AlertView) -> String {
    format!("{}!{}", alert.merchant_id, alert.id)
}

list_of!(Alerts { alerts: AlertView });

/// List the open alerts
#[utoipa::path(get, path = "/alerts", params(Paging), responses((status = 200, body = Alerts)))]
pub async fn list_alerts(app: State, MayRead(caller): MayRead, Query(query): Query<Paging>) -> Result<Json<Alerts>> {
    let limit = paging::limit(query.limit)?;
    let last_seen = query.cursor.unwrap_or_default();
    let first_merchant = last_seen.split('!').next().unwrap_or_default().to_owned();
    // The first merchant may have none left to show, and one more shows whether the list goes on.
    let open = app.read(move |_, db| db.open_alerts(&caller.merchant, &first_merchant, limit + 2)).await?;
    let mut alerts: Vec<_> = open.into_iter().map(view).collect();
    alerts.retain(|alert| cursor_of(alert) > last_seen);
    alerts.sort_by_cached_key(cursor_of);

    let page = Page::cut(alerts, limit, cursor_of);
    Ok(Alerts::new(page.items, page.next_cursor))
}
