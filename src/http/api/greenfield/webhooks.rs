//! A store's webhooks. A plugin sees and changes only the endpoints in the `btcpay` profile.

use std::sync::Arc;

use axum::{Json, extract::Path};
use serde::{Deserialize, Serialize};

use super::{ApiError, App, Caller, InStore, Result};
use crate::{
    books::MerchantTx,
    delivery::profile::{btcpay::InvoiceEvent, generate_secret},
    domain::{Endpoint, EndpointId, EventFilter, ExtraHeaders, MerchantId, ProfileName, Secret},
    http::{
        State,
        api::{
            Managed,
            body::Body,
            endpoints::{delete_endpoint, endpoints},
            to_the_end,
        },
    },
    merchants::EndpointChange,
    store::{self, Db},
};

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct AuthorizedEvents {
    everything: Option<bool>,
    specific_events: Option<Vec<String>>,
}

impl AuthorizedEvents {
    fn of(filter: &EventFilter) -> Self {
        let is_wanted = |event: &&InvoiceEvent| event.stands_for().iter().any(|ours| filter.admits(ours.as_str()));
        let names = InvoiceEvent::ALL.iter().filter(is_wanted).map(ToString::to_string).collect();
        Self { everything: Some(filter.entries().is_empty()), specific_events: Some(names) }
    }

    /// Events that lumenhook never sends are passed over.
    fn filter(self) -> Result<EventFilter> {
        if self.everything.unwrap_or(self.specific_events.is_none()) {
            return Ok(EventFilter::default());
        }
        let named: Vec<InvoiceEvent> = self.specific_events.iter().flatten().flat_map(|name| name.parse()).collect();
        let wanted = InvoiceEvent::ALL.iter().filter(|event| named.contains(event));
        let ours: Vec<_> = wanted.flat_map(|event| event.stands_for()).map(ToString::to_string).collect();
        if ours.is_empty() {
            let sent: Vec<_> = InvoiceEvent::ALL.iter().map(|event| event.as_str()).collect();
            let why = format!("specificEvents names none of the events that lumenhook sends: {}", sent.join(", "));
            return Err(ApiError::invalid("invalid_event_type", why));
        }
        Ok(EventFilter::new(&ours)?)
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Webhook {
    id: EndpointId,
    url: Option<String>,
    enabled: bool,
    /// Whatever was asked for, since a webhook that is not retried may leave a paid order unpaid.
    automatic_redelivery: bool,
    authorized_events: AuthorizedEvents,
    /// Only at its creation.
    #[serde(skip_serializing_if = "Option::is_none")]
    secret: Option<String>,
}

impl From<Endpoint> for Webhook {
    fn from(endpoint: Endpoint) -> Self {
        Self {
            authorized_events: AuthorizedEvents::of(&endpoint.filter),
            id: endpoint.id,
            url: endpoint.url,
            enabled: !endpoint.paused,
            automatic_redelivery: true,
            secret: None,
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct WebhookRequest {
    url: Option<String>,
    enabled: Option<bool>,
    secret: Option<Secret>,
    authorized_events: Option<AuthorizedEvents>,
}

impl WebhookRequest {
    async fn change(self, app: &App) -> Result<EndpointChange> {
        Ok(EndpointChange {
            filter: self.authorized_events.map(AuthorizedEvents::filter).transpose()?,
            secret: self.secret.filter(|secret| !secret.expose().is_empty()),
            url: app.vet(self.url).await?,
            ..EndpointChange::default()
        })
    }
}

fn webhooks_of(db: &mut Db, merchant: &MerchantId) -> store::Result<Vec<Endpoint>> {
    let mut endpoints = db.endpoints(merchant)?;
    endpoints.retain(|endpoint| endpoint.profile == ProfileName::BtcPay && !endpoint.id.is_default());
    Ok(endpoints)
}

fn webhook_of(db: &mut Db, merchant: &MerchantId, id: &EndpointId) -> store::Result<Endpoint> {
    let found = webhooks_of(db, merchant)?.into_iter().find(|endpoint| endpoint.id == *id);
    found.ok_or(store::Error::NotFound("endpoint_not_found"))
}

/// Runs `job`, pauses or resumes its endpoint, and sends that whatever it has missed.
async fn save(
    app: Arc<App>,
    caller: Caller,
    action: &'static str,
    enabled: Option<bool>,
    job: impl FnOnce(&mut MerchantTx) -> crate::Result<Endpoint> + Send + 'static,
) -> Result<Endpoint> {
    let merchant = caller.merchant.clone();
    let saving = app.bookkeeper.transact(&merchant, move |tx| -> crate::Result<Endpoint> {
        let mut endpoint = job(tx)?;
        if let Some(enabled) = enabled {
            endpoint = endpoints(tx).set_paused(&endpoint.id, !enabled)?;
        }
        caller.record(tx, action, endpoint.id.as_str())?;
        Ok(endpoint)
    });
    let endpoint = saving.await?;
    let changed = endpoint.clone();
    to_the_end(async move { app.queue.repair(changed).await }).await?;
    Ok(endpoint)
}

/// A plugin registers anew each time that it is set up, and forgets its earlier secret. So a webhook with the same URL
/// is taken over, with all that waits for it.
pub(super) async fn create(app: State, InStore(caller): InStore, body: Body<WebhookRequest>) -> Result<Json<Webhook>> {
    let enabled = body.fields.enabled.unwrap_or(true);
    let mut change = body.fields.change(&app).await?;
    change.profile = Some(ProfileName::BtcPay);
    change.filter.get_or_insert_default();
    change.secret.get_or_insert_with(generate_secret);

    let saving = save(app.0, caller, "endpoint.create", Some(enabled), move |tx| {
        match webhooks_of(tx.db, &tx.merchant.id)?.into_iter().find(|earlier| earlier.url == change.url) {
            Some(earlier) => endpoints(tx).change(&earlier.id, change),
            None => endpoints(tx).create(change),
        }
    });
    let endpoint = saving.await?;
    let secret = Some(endpoint.secret.expose().to_owned());
    Ok(Json(Webhook { secret, ..endpoint.into() }))
}

pub(super) async fn list(app: State, InStore(caller): InStore) -> Result<Json<Vec<Webhook>>> {
    let endpoints = app.read(move |_, db| webhooks_of(db, &caller.merchant)).await?;
    Ok(Json(endpoints.into_iter().map(Webhook::from).collect()))
}

pub(super) async fn get(
    app: State,
    InStore(caller): InStore,
    Path((_, id)): Path<(String, EndpointId)>,
) -> Result<Json<Webhook>> {
    Ok(Json(app.read(move |_, db| webhook_of(db, &caller.merchant, &id)).await?.into()))
}

pub(super) async fn update(
    app: State,
    InStore(caller): InStore,
    Path((_, id)): Path<(String, EndpointId)>,
    body: Body<WebhookRequest>,
) -> Result<Json<Webhook>> {
    let enabled = body.fields.enabled;
    let mut change = body.fields.change(&app).await?;
    let saving = save(app.0, caller, "endpoint.update", enabled, move |tx| {
        let earlier = webhook_of(tx.db, &tx.merchant.id, &id)?;
        // The owner may have given it headers, which are secrets between them and the old URL.
        if change.url.is_some() && change.url != earlier.url {
            change.headers = Some(ExtraHeaders::default());
        }
        endpoints(tx).change(&id, change)
    });
    Ok(Json(saving.await?.into()))
}

pub(super) async fn delete(
    app: State,
    InStore(caller): InStore,
    Path((_, id)): Path<(String, EndpointId)>,
) -> Result<()> {
    let merchant = caller.merchant.clone();
    let webhook = app.read(move |_, db| webhook_of(db, &merchant, &id)).await?;
    delete_endpoint(Managed { app: app.0, caller, id: webhook.id }).await?;
    Ok(())
}
