//! Endpoints whose webhooks are not arriving, whether or not any has failed for good yet.

use serde::Serialize;
use utoipa::ToSchema;

use super::paid_orders::was_withheld;
use crate::{
    domain::{Delivery, DeliveryStatus, Destination, Endpoint, EndpointId, MerchantId, Role, Time},
    store::{Db, DeliveryFilter, Result, Window},
};

/// How many of an endpoint's oldest pending deliveries are looked through for a failed attempt.
const SAMPLE: usize = 10;
/// How many destinations are looked through for the most overdue, so that measuring stays cheap.
const MAX_DESTINATIONS: usize = 2000;

named_enum! {
    TroubleKind, "trouble" {
        /// It answered 410, and was paused for that.
        Gone = "gone",
        /// The merchant has paused it, and webhooks wait.
        Paused = "paused",
        Failing = "failing",
        /// Its latest webhook has failed for good.
        Failed = "failed",
    }
}

pub(crate) struct Trouble {
    pub endpoint: Endpoint,
    kind: TroubleKind,
    /// A delivery that still waits, or else the one that has failed.
    failing: Option<Delivery>,
    waiting_since: Option<Time>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = EndpointTrouble)]
pub(crate) struct TroubleView {
    pub endpoint_id: EndpointId,
    pub kind: TroubleKind,
    pub url: Option<String>,
    /// Of a delivery that still waits, or else of the one that has failed.
    pub last_error: Option<String>,
    /// When the oldest delivery that waits was queued.
    since: Option<Time>,
}

impl Trouble {
    /// It is not with the endpoint's URL, but with one that a payment has brought.
    pub fn is_at_payments_url(&self) -> bool {
        self.failing.as_ref().is_some_and(Delivery::has_own_url)
    }

    pub fn shown_to(&self, role: Role) -> TroubleView {
        let mut failing = self.failing.clone().map(|delivery| delivery.shown_to(role));
        if let Some(delivery) = &mut failing {
            self.endpoint.hide_url_in(delivery);
        }
        let endpoints_url = self.endpoint.shown_url().map(|url| role.view_of_url(url));
        TroubleView {
            endpoint_id: self.endpoint.id.clone(),
            kind: self.kind,
            last_error: failing.as_ref().and_then(Delivery::last_error).map(str::to_owned),
            url: failing.map(|delivery| delivery.url).or(endpoints_url),
            since: self.waiting_since,
        }
    }
}

pub(crate) fn troubles_of(db: &mut Db, merchant: &MerchantId) -> Result<Vec<Trouble>> {
    let mut troubles = Vec::new();
    for endpoint in db.endpoints(merchant)? {
        troubles.extend(troubles_at(db, endpoint)?);
    }
    Ok(troubles)
}

fn troubles_at(db: &mut Db, endpoint: Endpoint) -> Result<Vec<Trouble>> {
    let waiting = db.oldest_pending(&endpoint.merchant, &endpoint.id, SAMPLE)?;
    let failing = match waiting.iter().find(|delivery| delivery.last_error().is_some()) {
        Some(delivery) => Some(delivery.clone()),
        None => failure_since_last_success(db, &endpoint)?,
    };
    let trouble = |failing: Option<Delivery>| {
        let kind = match &failing {
            _ if endpoint.is_gone => TroubleKind::Gone,
            _ if endpoint.paused && !waiting.is_empty() => TroubleKind::Paused,
            Some(delivery) if delivery.status == DeliveryStatus::Pending => TroubleKind::Failing,
            Some(_) => TroubleKind::Failed,
            None => return None,
        };
        let waiting_since = waiting.first().map(|delivery| delivery.created_at);
        Some(Trouble { endpoint: endpoint.clone(), kind, failing, waiting_since })
    };

    // One payment's mistyped URL is retried for days, and must not hide that the shop's own has gone down since.
    let mut troubles = Vec::new();
    if failing.as_ref().is_some_and(Delivery::has_own_url) {
        let refused = refused_at_its_url(db, &endpoint)?;
        if refused.is_some() || endpoint.is_gone {
            troubles.extend(trouble(refused));
        }
    }
    troubles.extend(trouble(failing));
    Ok(troubles)
}

/// A delivery that waits for the endpoint's own URL, and has been refused there.
fn refused_at_its_url(db: &mut Db, endpoint: &Endpoint) -> Result<Option<Delivery>> {
    for redrive in [true, false] {
        let Endpoint { merchant, id, .. } = endpoint.clone();
        let destination = Destination { merchant, endpoint: id, redrive, origin: String::new() };
        let refused = db.due_last(&destination, SAMPLE)?.into_iter().find(|delivery| delivery.last_error().is_some());
        if refused.is_some() {
            return Ok(refused);
        }
    }
    Ok(None)
}

fn failure_since_last_success(db: &mut Db, endpoint: &Endpoint) -> Result<Option<Delivery>> {
    let mut latest = |status| -> Result<_> {
        let filter = DeliveryFilter { status: Some(status), endpoint: Some(endpoint.id.clone()) };
        Ok(db.list_deliveries(&endpoint.merchant, &filter, &Window::first(1))?.items.pop())
    };
    let Some(failed) = latest(DeliveryStatus::Failed)?.filter(|it| !was_withheld(it)) else { return Ok(None) };
    let has_recovered = latest(DeliveryStatus::Delivered)?.is_some_and(|it| it.event_seq >= failed.event_seq);
    Ok(if has_recovered { None } else { Some(failed) })
}

/// When the most overdue delivery fell due, or `now` if none is overdue. What a merchant has paused is not late.
pub(crate) fn oldest_due(db: &mut Db, now: Time) -> Result<Time> {
    let mut oldest = now;
    for (destination, due) in db.destinations(None, MAX_DESTINATIONS)? {
        if due >= oldest {
            continue;
        }
        let endpoint = db.find_endpoint(&destination.merchant, &destination.endpoint)?;
        let is_paused = endpoint.is_some_and(|endpoint| endpoint.holds(&destination));
        if !is_paused {
            oldest = due;
        }
    }
    Ok(oldest)
}
