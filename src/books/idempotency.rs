//! Lets a creation be repeated safely: the same key and body give the same object.

use crate::{
    Result,
    domain::{MerchantId, Refusal, Time},
    store::{Db, IdempotencyRecord},
};

/// Whose keys a key is compared with.
#[derive(Clone, Copy)]
pub(crate) enum IdempotencyScope<'a> {
    Merchant(&'a MerchantId),
    /// For creating a merchant, when there is none yet to keep the key for.
    Admin,
}

impl IdempotencyScope<'_> {
    /// The record's `merchant` column. No merchant can have the blank id that the admin has there.
    fn stored(self) -> MerchantId {
        match self {
            Self::Merchant(id) => id.clone(),
            Self::Admin => MerchantId::unchecked(""),
        }
    }
}

/// What tells whether a request is a repeat. Call `recall`, make the object and call `remember`
/// in one transaction that holds the scope's lock, so that racing repeats make one object.
pub(crate) struct IdempotencyKey {
    /// `None` if the caller sent no key. Such a request is never a repeat.
    pub key: Option<String>,
    pub route: String,
    /// A hash of the request's body.
    pub fingerprint: String,
}

impl IdempotencyKey {
    /// The id of what the same request made before.
    pub fn recall(&self, db: &mut Db, scope: IdempotencyScope) -> Result<Option<String>> {
        let Some(key) = &self.key else { return Ok(None) };
        let Some(earlier) = db.idempotency_record(&scope.stored(), &self.route, key)? else { return Ok(None) };

        let was_erased = earlier.fingerprint.is_empty();
        if !was_erased && earlier.fingerprint != self.fingerprint {
            let why = "this Idempotency-Key was used with another body";
            return Err(Refusal::conflict("idempotency_key_reused", why).into());
        }
        Ok(Some(earlier.object))
    }

    /// `object` is the id that `recall` will give.
    pub fn remember(&self, db: &mut Db, scope: IdempotencyScope, object: &str, now: Time) -> Result<()> {
        let Some(key) = &self.key else { return Ok(()) };
        let created_at = db.birth_date(now)?;
        Ok(db.insert(&IdempotencyRecord {
            merchant: scope.stored(),
            route: self.route.clone(),
            key: key.clone(),
            fingerprint: self.fingerprint.clone(),
            object: object.to_owned(),
            created_at,
        })?)
    }
}
