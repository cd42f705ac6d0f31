//! Finds whose API key a caller has sent.

use crate::{
    domain::{ApiKey, Secret},
    store::{Result, Store},
};

/// `None` for a key that is unknown or revoked. It is read after the request has come, so revoking a key takes
/// effect at once on every replica.
pub(crate) async fn authenticate(store: &Store, key: &Secret) -> Result<Option<ApiKey>> {
    let hash = ApiKey::hash(key);
    let stored = store.read_inline(move |db| db.key_of_caller(&hash)).await?;
    Ok(stored.filter(|key| key.revoked_at.is_none()))
}
