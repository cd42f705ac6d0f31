//! A request to change the one object that its path names.

use std::sync::Arc;

use axum::{
    Json,
    extract::{FromRequestParts, Path},
    http::request::Parts,
    response::{IntoResponse, Response},
};
use serde::de::DeserializeOwned;

use super::{
    App, Caller, MayManageWebhooks, Result,
    trial::{Answered, Trial},
};
use crate::{
    books::MerchantTx,
    domain::{AddressId, DeliveryId, DiscrepancyId, EndpointId, IntentId, LinkId, Note, PayoutId, TransferId},
};

/// What a path can name.
pub(super) trait Subject: DeserializeOwned + Send {
    /// The others are in a merchant's books, so a platform's key has to name that merchant.
    const CAN_BE_THE_PLATFORMS: bool = false;
}

impl Subject for EndpointId {
    const CAN_BE_THE_PLATFORMS: bool = true;
}

impl Subject for DeliveryId {
    const CAN_BE_THE_PLATFORMS: bool = true;
}

impl Subject for (IntentId, DeliveryId) {
    const CAN_BE_THE_PLATFORMS: bool = true;
}

impl Subject for AddressId {}
impl Subject for DiscrepancyId {}
impl Subject for IntentId {}
impl Subject for LinkId {}
impl Subject for PayoutId {}
impl Subject for TransferId {}
/// A customer.
impl Subject for String {}

/// The id in the path, from a caller who may manage. Any other caller is refused.
pub(super) struct Managed<Id> {
    pub app: Arc<App>,
    pub caller: Caller,
    pub id: Id,
}

impl<Id: Subject> FromRequestParts<Arc<App>> for Managed<Id> {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Response> {
        let MayManageWebhooks(caller) =
            MayManageWebhooks::from_request_parts(parts, app).await.map_err(IntoResponse::into_response)?;
        if !Id::CAN_BE_THE_PLATFORMS {
            caller.require_merchant().map_err(IntoResponse::into_response)?;
        }
        let Path(id) = Path::from_request_parts(parts, app).await.map_err(IntoResponse::into_response)?;
        Ok(Self { app: app.clone(), caller, id })
    }
}

impl<Id: Clone + ToString + Send + 'static> Managed<Id> {
    /// Runs `job`, and records it as the caller's `action` on this object.
    pub async fn act<T: Send + 'static>(
        &self,
        action: &'static str,
        note: Option<Note>,
        job: impl FnOnce(&App, &mut MerchantTx, &Id) -> crate::Result<T> + Send + 'static,
    ) -> Result<T> {
        let id = self.id.clone();
        self.app.act(self.caller.clone().noting(note), action, id.to_string(), move |app, tx| job(app, tx, &id)).await
    }

    /// The same, for an action that can be tried first.
    pub async fn act_or_try<T: Send + 'static>(
        self,
        trial: Trial,
        action: &'static str,
        note: Option<Note>,
        job: impl FnOnce(&App, &mut MerchantTx, &Id) -> crate::Result<T> + Send + 'static,
    ) -> Result<Answered<T>> {
        let Self { app, caller, id } = self;
        let merchant = caller.merchant.clone();
        let running = trial.run(&app, &merchant, move |app, tx| {
            let outcome = job(app, tx, &id)?;
            caller.noting(note).record(tx, action, &id.to_string())?;
            Ok(outcome)
        });
        Ok(Json(running.await?))
    }
}
