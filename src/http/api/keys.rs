//! `/merchants/{id}/keys`: the admin's routes for API keys.

use axum::{Json, extract::Path, http::StatusCode};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Result, State,
    creation::{Created, Creation},
    gate::Admin,
};
use crate::{
    books::IdempotencyScope,
    domain::{KeyId, KeyTerms, MerchantId, Role},
    merchants::generate_key,
};

#[derive(Serialize, ToSchema)]
pub(super) struct NewKey {
    pub key_id: KeyId,
    /// Shown this once. Null when the request is a repeat.
    pub api_key: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct KeyRequest {
    /// Whose it is, or what it is for. Its actions are shown under this name.
    name: Option<String>,
    /// `full` (the default); `read`, which changes nothing and reads no secret; or `create`, which only
    /// makes and reads payments, addresses and links.
    role: Option<Role>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct IssuedKey {
    #[serde(flatten)]
    key: NewKey,
    name: Option<String>,
    role: Role,
}

/// Give a merchant another key
#[utoipa::path(
    post,
    path = "/merchants/{id}/keys",
    request_body = Option<KeyRequest>,
    responses((status = 201, body = IssuedKey))
)]
pub async fn create_key(
    app: State,
    _: Admin,
    Path(id): Path<String>,
    Creation(request, idempotency): Creation<KeyRequest>,
) -> Result<Created<IssuedKey>> {
    let terms = KeyTerms::new(request.name.as_deref(), request.role)?;
    let merchant = MerchantId::unchecked(id);
    let key = generate_key();
    app.edit_directory(move |_, directory| {
        let KeyTerms { name, role } = terms.clone();
        let scope = IdempotencyScope::Merchant(&merchant);
        if let Some(key_id) = idempotency.recall(directory.db, scope)? {
            let repeated = NewKey { key_id: KeyId::unchecked(key_id), api_key: None };
            return Ok((StatusCode::OK, Json(IssuedKey { key: repeated, name, role })));
        }

        let key_id = directory.issue_key(&merchant, &key, terms)?.id;
        idempotency.remember(directory.db, scope, key_id.as_str(), directory.context.now)?;
        let created = NewKey { key_id, api_key: Some(key.expose().into()) };
        Ok((StatusCode::CREATED, Json(IssuedKey { key: created, name, role })))
    })
    .await
}

/// Revoke a key, at once
#[utoipa::path(delete, path = "/merchants/{id}/keys/{key_id}", responses((status = 204)))]
pub async fn revoke_key(app: State, _: Admin, Path((id, key_id)): Path<(String, KeyId)>) -> Result<StatusCode> {
    let merchant = MerchantId::unchecked(id);
    app.edit_directory(move |_, directory| directory.revoke_key(&merchant, &key_id)).await?;
    Ok(StatusCode::NO_CONTENT)
}
