//! `/plugin-keys`: the only keys that a merchant makes without the admin.

use axum::{Json, extract::Path, http::StatusCode};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    MayManage, MayRead, Result, State,
    creation::{Created, Creation},
    keys::{IssuedKey, Key, issue},
};
use crate::{
    domain::{ApiKey, Currency, KeyId, KeyTerms, MerchantId, Refusal, Role},
    store::{self, Db},
};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct PluginKeyRequest {
    /// Which shop it is for. Its actions are shown under this name.
    name: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct PluginKeys {
    /// What a plugin asks for as the server's URL.
    server_url: String,
    /// What a plugin asks for as the store's id.
    store_id: MerchantId,
    /// The only currencies that a shop's prices can be in. Null if rates come from markets, which know nearly all.
    currencies: Option<Vec<Currency>>,
    keys: Vec<Key>,
}

fn plugin_keys(db: &mut Db, merchant: &MerchantId) -> store::Result<Vec<ApiKey>> {
    let mut keys = db.keys(merchant)?;
    keys.retain(|key| key.role == Role::Plugin);
    Ok(keys)
}

/// Make a key for a shop's plugin
#[utoipa::path(
    post,
    path = "/plugin-keys",
    request_body = Option<PluginKeyRequest>,
    responses((status = 201, body = IssuedKey))
)]
pub async fn create_plugin_key(
    app: State,
    MayManage(caller): MayManage,
    Creation(request, idempotency): Creation<PluginKeyRequest>,
) -> Result<Created<IssuedKey>> {
    let terms = KeyTerms::new(request.name.as_deref(), Some(Role::Plugin))?;
    issue(app, caller.actor, caller.merchant, terms, idempotency).await
}

/// List the keys of your shop plugins
#[utoipa::path(get, path = "/plugin-keys", responses((status = 200, body = PluginKeys)))]
pub async fn list_plugin_keys(app: State, MayRead(caller): MayRead) -> Result<Json<PluginKeys>> {
    caller.require_merchant()?;
    let listing = app.read(move |app, db| {
        let keys = plugin_keys(db, &caller.merchant)?.into_iter().map(Key::from).collect();
        let currencies = app.rates().only_currencies(app.bookkeeper.rules.assets.all()).map(Vec::from_iter);
        Ok(PluginKeys { server_url: app.public_url().to_owned(), store_id: caller.merchant, currencies, keys })
    });
    Ok(Json(listing.await?))
}

/// Revoke a plugin's key, at once
///
/// The endpoint that the plugin has registered stays, until you delete it.
#[utoipa::path(delete, path = "/plugin-keys/{id}", responses((status = 204)))]
pub async fn revoke_plugin_key(app: State, MayManage(caller): MayManage, Path(id): Path<KeyId>) -> Result<StatusCode> {
    let revoking = app.edit_directory(move |_, directory| {
        if plugin_keys(directory.db, &caller.merchant)?.iter().all(|key| key.id != id) {
            return Err(Refusal::not_found("key_not_found").into());
        }
        directory.actor = caller.actor;
        directory.revoke_key(&caller.merchant, &id)
    });
    revoking.await?;
    Ok(StatusCode::NO_CONTENT)
}
