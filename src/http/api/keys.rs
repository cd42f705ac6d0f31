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
    books::IdempotencyScope,
    domain::{KeyId, MerchantId},
    merchants::generate_key,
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
    Creation(_nothing, idempotency): Creation<Nothing>,
) -> Result<Created<NewKey>> {
    let merchant = MerchantId::unchecked(id);
    let key = generate_key();
    app.edit_directory(move |directory| {
        let scope = IdempotencyScope::Merchant(&merchant);
        if let Some(key_id) = idempotency.recall(directory.db, scope)? {
            let repeated = NewKey { key_id: KeyId::unchecked(key_id), api_key: None };
            return Ok((StatusCode::OK, Json(repeated)));
        }

        let key_id = directory.add_key(&merchant, &key)?.id;
        idempotency.remember(directory.db, scope, key_id.as_str(), directory.context.now)?;
        let created = NewKey { key_id, api_key: Some(key.expose().into()) };
        Ok((StatusCode::CREATED, Json(created)))
    })
    .await
}

/// Revoke a key, at once
#[utoipa::path(delete, path = "/merchants/{id}/keys/{key_id}", responses((status = 204)))]
async fn revoke_key(app: State, _: Admin, Path((id, key_id)): Path<(String, KeyId)>) -> Result<StatusCode> {
    let merchant = MerchantId::unchecked(id);
    app.edit_directory(move |directory| directory.revoke_key(&merchant, &key_id)).await?;
    Ok(StatusCode::NO_CONTENT)
}
