//! Creations, which may be repeated safely with an `Idempotency-Key`.

use std::sync::Arc;

use axum::{
    Json,
    extract::{FromRequest, Request},
    http::StatusCode,
};
use serde::de::DeserializeOwned;

use super::{ApiError, App, Caller, Result, body::Body, gate::visible_header};
use crate::{
    books::MerchantTx,
    domain::{MerchantId, Refusal, Time},
    store::{self, Db, IdempotencyRecord},
};

/// 201 for a new object, and 200 for one that an earlier request made.
pub(super) type Created<T> = (StatusCode, Json<T>);

/// A request's body, and what tells whether the request is a repeat.
pub(super) struct Creation<T>(pub T, pub IdempotencyKey);

pub(super) struct IdempotencyKey {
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
        Ok(Self(fields, IdempotencyKey { key, route, fingerprint }))
    }
}

impl IdempotencyKey {
    fn entry(&self, merchant: &MerchantId, object: &str, now: Time) -> Option<IdempotencyRecord> {
        let (key, route, fingerprint) = (self.key.clone()?, self.route.clone(), self.fingerprint.clone());
        Some(IdempotencyRecord {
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
        match db.idempotency_record(merchant, &entry.route, &entry.key)? {
            Some(earlier) if earlier.fingerprint != self.fingerprint => {
                Err(Refusal::conflict("idempotency_key_reused", "this Idempotency-Key was used with another body")
                    .into())
            }
            earlier => Ok(earlier.map(|earlier| earlier.object)),
        }
    }

    pub fn remember(&self, db: &mut Db, merchant: &MerchantId, object: &str, now: Time) -> store::Result<()> {
        self.entry(merchant, object, now).map_or(Ok(()), |entry| db.insert_idempotency_record(&entry))
    }
}

impl App {
    /// `make` gives the new object's id and view. For a repeat, `show` gives the view instead.
    pub(super) async fn create<T: Send + 'static>(
        self: &Arc<Self>,
        caller: Caller,
        idempotency: IdempotencyKey,
        make: impl FnOnce(&App, &mut MerchantTx, &Caller) -> store::Result<(String, T)> + Send + 'static,
        show: fn(&App, &mut MerchantTx, &str) -> store::Result<T>,
    ) -> Result<Created<T>> {
        let (app, merchant) = (self.clone(), caller.merchant.clone());
        let job = move |tx: &mut MerchantTx| {
            if let Some(id) = idempotency.recall(tx.db, &caller.merchant)? {
                return Ok((StatusCode::OK, Json(show(&app, tx, &id)?)));
            }
            let (id, view) = make(&app, tx, &caller)?;
            idempotency.remember(tx.db, &caller.merchant, &id, tx.context.now)?;
            Ok((StatusCode::CREATED, Json(view)))
        };
        Ok(self.bookkeeper.transact(&merchant, job).await?)
    }
}
