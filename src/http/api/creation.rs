//! Creations, which may be repeated safely with an `Idempotency-Key`.

use std::sync::Arc;

use axum::{
    Json,
    extract::{FromRequest, Request},
    http::StatusCode,
};
use serde::de::DeserializeOwned;

use super::{ApiError, App, Caller, Result, extract::Body, gate::visible_header};
use crate::{
    books::Work,
    domain::{MerchantId, Refusal, Time},
    store::{self, Db, Remembered},
};

/// 201 for a new object, and 200 for one that an earlier request made.
pub(super) type Created<T> = (StatusCode, Json<T>);

/// A request's body, and what tells whether the request is a repeat.
pub(super) struct Creation<T>(pub T, pub Once);

pub(super) struct Once {
    key: Option<String>,
    route: String,
    fingerprint: String,
}

impl<S: Sync, T: DeserializeOwned> FromRequest<S> for Creation<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, state: &S) -> Result<Self> {
        let key = visible_header(request.headers(), "Idempotency-Key", 255, "invalid_idempotency_key")?;
        let route = request.uri().path().trim_start_matches("/v1").to_owned();
        let Body { fields, fingerprint } = Body::from_request(request, state).await?;
        Ok(Self(fields, Once { key, route, fingerprint }))
    }
}

impl Once {
    fn entry(&self, merchant: &MerchantId, object: &str, now: Time) -> Option<Remembered> {
        let (key, route, fingerprint) = (self.key.clone()?, self.route.clone(), self.fingerprint.clone());
        Some(Remembered {
            merchant: merchant.clone(),
            route,
            key,
            fingerprint,
            object: object.to_owned(),
            created_at: now,
        })
    }

    /// The id of what the same request made before.
    pub fn recall(&self, db: &mut Db, merchant: &MerchantId) -> store::Result<Option<String>> {
        let Some(entry) = self.entry(merchant, "", Time::EPOCH) else { return Ok(None) };
        match db.recall(&entry)? {
            Some(earlier) if earlier.fingerprint != self.fingerprint => {
                Err(Refusal::conflict("idempotency_key_reused", "this Idempotency-Key was used with another body")
                    .into())
            }
            earlier => Ok(earlier.map(|earlier| earlier.object)),
        }
    }

    pub fn remember(&self, db: &mut Db, merchant: &MerchantId, object: &str, now: Time) -> store::Result<()> {
        self.entry(merchant, object, now).map_or(Ok(()), |entry| db.remember(&entry))
    }
}

impl App {
    /// `make` gives the new object's id and view. For a repeat, `show` gives the view instead.
    pub(super) async fn create<T: Send + 'static>(
        self: &Arc<Self>,
        caller: Caller,
        once: Once,
        make: impl FnOnce(&App, &mut Work, &Caller) -> store::Result<(String, T)> + Send + 'static,
        show: fn(&App, &mut Work, &str) -> store::Result<T>,
    ) -> Result<Created<T>> {
        let (app, merchant) = (self.clone(), caller.merchant.clone());
        let job = move |work: &mut Work| {
            if let Some(id) = once.recall(work.db, &caller.merchant)? {
                return Ok((StatusCode::OK, Json(show(&app, work, &id)?)));
            }
            let (id, view) = make(&app, work, &caller)?;
            once.remember(work.db, &caller.merchant, &id, work.moment.now)?;
            Ok((StatusCode::CREATED, Json(view)))
        };
        Ok(self.keeper.work(&merchant, job).await?)
    }
}
