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
    App, Caller, MayManage, Result,
    trial::{Answered, Trial},
};
use crate::{books::MerchantTx, domain::Note};

/// The id in the path, from a caller who may manage. Any other caller is refused.
pub(super) struct Managed<Id> {
    pub app: Arc<App>,
    pub caller: Caller,
    pub id: Id,
}

impl<Id: DeserializeOwned + Send> FromRequestParts<Arc<App>> for Managed<Id> {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Response> {
        let MayManage(caller) = MayManage::from_request_parts(parts, app).await.map_err(IntoResponse::into_response)?;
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
