//! The merchant behind a request, and what its key may do.
//!
//! A [`Caller`] is no extractor. A handler gets one only by naming a permission, so a route that
//! states none has no merchant to work on, and does not compile.

use axum::{
    extract::FromRequestParts,
    http::{StatusCode, request::Parts},
};

use super::{ApiError, Result};
use crate::{
    books::MerchantTx,
    domain::{Actor, ApiKey, MerchantId, Note, Permission, Role},
    store,
};

/// A merchant, known by one of its keys.
#[derive(Clone)]
pub(super) struct Caller {
    pub merchant: MerchantId,
    pub actor: Actor,
    pub role: Role,
    pub request_id: Option<String>,
}

impl Caller {
    pub fn new(key: ApiKey, request_id: Option<String>) -> Self {
        Self { actor: key.holder(), merchant: key.merchant, role: key.role, request_id }
    }

    /// The note is recorded with the caller's action.
    pub fn noting(mut self, note: Option<Note>) -> Self {
        self.actor.note = note.and_then(Note::into_text);
        self
    }

    pub fn record(&self, tx: &mut MerchantTx, action: &str, subject: &str) -> store::Result<()> {
        tx.db.record_action(&self.merchant, &self.actor, action, subject, &mut tx.context)
    }

    fn with_permission(parts: &mut Parts, permission: Permission) -> Result<Self> {
        let Some(caller) = parts.extensions.remove::<Self>() else {
            return Err(ApiError::unauthorized("missing or wrong API key; send Authorization: Bearer KEY"));
        };
        match caller.role.objection_to(permission) {
            Some(why) => Err(ApiError::new(StatusCode::FORBIDDEN, "forbidden", why)),
            None => Ok(caller),
        }
    }
}

macro_rules! extractors {
    ($($name:ident => $permission:ident),+) => {$(
        pub(super) struct $name(pub Caller);

        impl<S: Sync> FromRequestParts<S> for $name {
            type Rejection = ApiError;

            async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
                Caller::with_permission(parts, Permission::$permission).map(Self)
            }
        }
    )+};
}

extractors!(MayReadSales => ReadSales, MaySell => Sell, MayRead => Read, MayManage => Manage);
