//! Lets a creation be repeated safely: the same key and body give the same object.

use crate::{
    Result,
    domain::{MerchantId, Refusal, Time},
    store::{Db, IdempotencyRecord},
};

/// What tells whether a request is a repeat. Call `recall`, make the object and call `remember`
/// in one transaction that holds the scope's lock, so that racing repeats make one object. The scope is the merchant
/// whose keys a key is compared with.
pub(crate) struct IdempotencyKey {
    /// `None` if the caller sent no key. Such a request is never a repeat.
    pub key: Option<String>,
    pub route: String,
    /// A hash of the request's body.
    pub fingerprint: String,
}

impl IdempotencyKey {
    /// The id of what the same request made before.
    pub fn recall(&self, db: &mut Db, scope: &MerchantId) -> Result<Option<String>> {
        let Some(key) = &self.key else { return Ok(None) };
        let Some(earlier) = db.idempotency_record(scope, &self.route, key)? else { return Ok(None) };

        let was_erased = earlier.fingerprint.is_empty();
        if !was_erased && earlier.fingerprint != self.fingerprint {
            let why = "this Idempotency-Key was used with another body";
            return Err(Refusal::conflict("idempotency_key_reused", why).into());
        }
        Ok(Some(earlier.object))
    }

    /// `object` is the id that `recall` will give.
    pub fn remember(&self, db: &mut Db, scope: &MerchantId, object: &str, now: Time) -> Result<()> {
        let Some(key) = &self.key else { return Ok(()) };
        let created_at = db.birth_date(now)?;
        Ok(db.insert(&IdempotencyRecord {
            merchant: scope.clone(),
            route: self.route.clone(),
            key: key.clone(),
            fingerprint: self.fingerprint.clone(),
            object: object.to_owned(),
            created_at,
        })?)
    }
}
