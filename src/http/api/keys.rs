//! `/merchants/{id}/keys`: the admin's routes for API keys.

use axum::{Json, extract::Path, http::StatusCode};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{
    Result, Routes, State,
    body::Nothing,
    creation::{Created, Creation},
    gate::Admin,
};
use crate::{
    domain::{KeyId, MerchantId},
    merchants::{Directory, generate_key},
};

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(create_key)).routes(routes!(revoke_key))
}

#[derive(Serialize, ToSchema)]
pub(super) struct NewKey {
    pub key_id: KeyId,
    /// Shown this once. Null when the request is a repeat.
    pub api_key: Option<String>,
}

/// Give a merchant another key
#[utoipa::path(post, path = "/merchants/{id}/keys", responses((status = 201, body = NewKey)))]
async fn create_key(
    app: State,
    _: Admin,
    Path(id): Path<String>,
    creation: Creation<Nothing>,
) -> Result<Created<NewKey>> {
    let (id, key, idempotency) = (MerchantId::unchecked(id), generate_key(), creation.1);
    let creating = Directory::edit(&app.bookkeeper.store, &app.bookkeeper.clock, move |directory| {
        if let Some(key_id) = idempotency.recall(directory.db, &id)? {
            return Ok((StatusCode::OK, Json(NewKey { key_id: KeyId::unchecked(key_id), api_key: None })));
        }
        let key_id = directory.add_key(&id, &key)?.id;
        idempotency.remember(directory.db, &id, key_id.as_str(), directory.context.now)?;
        Ok((StatusCode::CREATED, Json(NewKey { key_id, api_key: Some(key.expose().into()) })))
    });
    Ok(creating.await?)
}

/// Revoke a key, at once
#[utoipa::path(delete, path = "/merchants/{id}/keys/{key_id}", responses((status = 204)))]
async fn revoke_key(app: State, _: Admin, Path((id, key_id)): Path<(String, KeyId)>) -> Result<StatusCode> {
    Directory::edit(&app.bookkeeper.store, &app.bookkeeper.clock, move |directory| {
        directory.revoke_key(&MerchantId::unchecked(id), &key_id)
    })
    .await?;
    Ok(StatusCode::NO_CONTENT)
}
