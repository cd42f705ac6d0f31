//! Creations, which may be repeated safely with an `Idempotency-Key`.

use std::sync::Arc;

use axum::{
    Json,
    extract::{FromRequest, Request},
    http::StatusCode,
};
use percent_encoding::percent_decode_str;
use serde::de::DeserializeOwned;

use super::{
    ApiError, App, Caller, Result,
    body::{Body, MAX_BODY_BYTES},
    gate::visible_header,
};
use crate::books::{IdempotencyKey, MerchantTx};

const MAX_KEY_BYTES: usize = 255;

/// 201 for a new object, and 200 for one that an earlier request made.
pub(super) type Created<T> = (StatusCode, Json<T>);

/// A request's body, and what tells whether the request is a repeat.
pub(super) struct Creation<T, const MAX_BYTES: usize = MAX_BODY_BYTES>(pub T, pub IdempotencyKey);

/// What a creation came to.
pub(super) struct Made<T> {
    /// What a repeat of the request finds the object by.
    pub id: String,
    pub view: T,
    /// False if what was asked for was already there.
    pub is_new: bool,
}

impl<S: Sync, T: DeserializeOwned, const MAX_BYTES: usize> FromRequest<S> for Creation<T, MAX_BYTES> {
    type Rejection = ApiError;

    async fn from_request(request: Request, state: &S) -> Result<Self> {
        let key = visible_header(request.headers(), "Idempotency-Key", MAX_KEY_BYTES, "invalid_idempotency_key")?;
        let route = route_of(request.uri().path());
        let Body { fields, fingerprint } = Body::<T, MAX_BYTES>::from_request(request, state).await?;
        Ok(Self(fields, IdempotencyKey { key, route, fingerprint }))
    }
}

/// One spelling for all the paths that reach the same object. Only a merchant's id keeps its letter case.
fn route_of(path: &str) -> String {
    let route = path.trim_start_matches("/v1");
    let keeps_case = route.starts_with("/merchants");
    let mut segments = Vec::new();
    for segment in route.split('/') {
        let decoded = percent_decode_str(segment).decode_utf8_lossy();
        let id = decoded.trim().replace(char::is_control, "");
        segments.push(if keeps_case { id } else { id.to_ascii_lowercase() });
    }
    segments.join("/")
}

/// Shows again what an earlier request has made, by its id.
type Show<T> = fn(&App, &mut MerchantTx, &Caller, &str) -> crate::Result<T>;

impl App {
    /// Calls `make`, unless the request is a repeat.
    pub(super) async fn create<T: Send + 'static>(
        self: &Arc<Self>,
        caller: Caller,
        idempotency: IdempotencyKey,
        make: impl FnOnce(&App, &mut MerchantTx, &Caller) -> crate::Result<Made<T>> + Send + 'static,
        show: Show<T>,
    ) -> Result<Created<T>> {
        let app = self.clone();
        let merchant = caller.merchant.clone();
        let job = move |tx: &mut MerchantTx| app.create_in(tx, &caller, idempotency, make, show);
        Ok(self.bookkeeper.transact(&merchant, job).await?)
    }

    /// The same, in a transaction that has begun.
    pub(super) fn create_in<T>(
        &self,
        tx: &mut MerchantTx,
        caller: &Caller,
        idempotency: IdempotencyKey,
        make: impl FnOnce(&App, &mut MerchantTx, &Caller) -> crate::Result<Made<T>>,
        show: Show<T>,
    ) -> crate::Result<Created<T>> {
        let scope = &caller.merchant;
        if let Some(id) = idempotency.recall(tx.db, scope)? {
            return Ok((StatusCode::OK, Json(show(self, tx, caller, &id)?)));
        }

        let made = make(self, tx, caller)?;
        idempotency.remember(tx.db, scope, &made.id, tx.context.now)?;
        let status = if made.is_new { StatusCode::CREATED } else { StatusCode::OK };
        Ok((status, Json(made.view)))
    }
}
