//! `/alerts`: what has needed a person for a while.

use axum::Json;
use serde::Serialize;
use utoipa::ToSchema;

use super::{
    MayRead, Result, State,
    paging::{self, Page, Paging},
    query::Query,
};
use crate::domain::{Alert, AlertFields, AlertId, AlertKind, EndpointId, Time};

#[derive(Serialize, ToSchema)]
#[schema(as = Alert)]
pub(super) struct AlertView {
    id: AlertId,
    /// The same as `id`.
    alert_id: AlertId,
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
    AlertView { id: alert_id.clone(), alert_id, kind, message, endpoint_id, since, calm_since: alert.calm_since }
}

list_of!(Alerts { alerts: AlertView });

/// List the open alerts
#[utoipa::path(get, path = "/alerts", params(Paging), responses((status = 200, body = Alerts)))]
pub async fn list_alerts(app: State, MayRead(caller): MayRead, Query(query): Query<Paging>) -> Result<Json<Alerts>> {
    let limit = paging::limit(query.limit)?;
    let stored = app.read(move |_, db| db.alerts(&caller.merchant)).await?;
    let mut alerts: Vec<_> = stored.into_iter().filter(Alert::is_open).map(view).collect();
    alerts.sort_by(|one, other| one.id.cmp(&other.id));
    if let Some(last_seen) = &query.cursor {
        alerts.retain(|alert| alert.id.as_str() > last_seen.as_str());
    }

    let page = Page::cut(alerts, limit, |alert| alert.id.to_string());
    Ok(Alerts::new(page.items, page.next_cursor))
}
