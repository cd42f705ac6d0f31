//! The merchant or the platform behind a request, and what its key may do.
//!
//! A [`Caller`] is no extractor. A handler gets one only by naming a permission, so a route that
//! states none has no merchant to work on, and does not compile.

use axum::{extract::FromRequestParts, http::request::Parts};

use super::{ApiError, Result};
use crate::{
    books::MerchantTx,
    domain::{Actor, ApiKey, MerchantId, Note, Permission, Role},
    store,
};

/// Names the merchant that a platform's key acts as.
pub(super) const MERCHANT_HEADER: &str = "Lumenhook-Merchant";

/// A merchant or the platform, known by one of its keys.
#[derive(Clone)]
pub(super) struct Caller {
    /// The platform's id only if its key names no merchant. Lists and reads by id then cover them all.
    pub merchant: MerchantId,
    pub actor: Actor,
    pub role: Role,
    pub request_id: Option<String>,
}

impl Caller {
    pub fn new(key: ApiKey, acting_as: MerchantId, request_id: Option<String>) -> Self {
        Self { actor: key.holder(), merchant: acting_as, role: key.role, request_id }
    }

    /// For what only one merchant can be asked, or can do.
    pub fn require_merchant(&self) -> Result<()> {
        if self.merchant.is_platform() {
            let why = format!("this is for one merchant; name it in the {MERCHANT_HEADER} header");
            return Err(ApiError::invalid("merchant_required", why));
        }
        Ok(())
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
            Some(why) => Err(ApiError::forbidden(why)),
            None => Ok(caller),
        }
    }
}

macro_rules! extractors {
    ($($(#[$doc:meta])* $name:ident => $permission:ident $(and $check:ident)?),+ $(,)?) => {$(
        $(#[$doc])*
        pub(super) struct $name(pub Caller);

        impl<S: Sync> FromRequestParts<S> for $name {
            type Rejection = ApiError;

            async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
                let caller = Caller::with_permission(parts, Permission::$permission)?;
                $(caller.$check()?;)?
                Ok(Self(caller))
            }
        }
    )+};
}

extractors! {
    MayReadSales => ReadSales,
    MayRead => Read,
    MaySell => Sell and require_merchant,
    MayManage => Manage and require_merchant,
    /// For endpoints and deliveries, which the platform has too.
    MayManageWebhooks => Manage,
    MayRunShop => RunShop and require_merchant,
}
