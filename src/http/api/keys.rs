//! `/merchants/{id}/keys` and `/keys`: the admin's routes for a merchant's API keys, and for the platform's.

use axum::{Json, extract::Path, http::StatusCode};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Result, State,
    creation::{Created, Creation},
    gate::Admin,
};
use crate::{
    books::IdempotencyKey,
    domain::{Actor, ApiKey, KeyId, KeyTerms, MerchantId, Refusal, Role, Time},
    merchants::generate_key,
};

#[derive(Serialize, ToSchema)]
pub(super) struct Key {
    key_id: KeyId,
    name: Option<String>,
    role: Role,
    created_at: Time,
}

impl From<ApiKey> for Key {
    fn from(key: ApiKey) -> Self {
        Self { key_id: key.id, name: key.name, role: key.role, created_at: key.created_at }
    }
}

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
    /// `full` (the default); `read`, which changes nothing and reads no secret; `create`, which only makes and
    /// reads payments, addresses and links; or `plugin`, for a merchant's shop plugin.
    role: Option<Role>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct IssuedKey {
    #[serde(flatten)]
    key: NewKey,
    name: Option<String>,
    role: Role,
}

/// Never the platform.
pub(super) fn merchant_in_path(id: &str) -> Result<MerchantId, Refusal> {
    id.parse().map_err(|_| Refusal::not_found("merchant_not_found"))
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
    creation: Creation<KeyRequest>,
) -> Result<Created<IssuedKey>> {
    issue_as_admin(app, merchant_in_path(&id)?, creation).await
}

/// Make a key for the platform
///
/// With `Lumenhook-Merchant` it acts as that merchant. Without, it reads across all merchants, and has endpoints of
/// its own that get every merchant's events.
#[utoipa::path(post, path = "/keys", request_body = Option<KeyRequest>, responses((status = 201, body = IssuedKey)))]
pub async fn create_platform_key(app: State, _: Admin, creation: Creation<KeyRequest>) -> Result<Created<IssuedKey>> {
    issue_as_admin(app, MerchantId::platform(), creation).await
}

async fn issue_as_admin(app: State, owner: MerchantId, creation: Creation<KeyRequest>) -> Result<Created<IssuedKey>> {
    let Creation(request, idempotency) = creation;
    let terms = KeyTerms::new(request.name.as_deref(), request.role)?;
    issue(app, Actor::admin(), owner, terms, idempotency).await
}

pub(super) async fn issue(
    app: State,
    actor: Actor,
    owner: MerchantId,
    terms: KeyTerms,
    idempotency: IdempotencyKey,
) -> Result<Created<IssuedKey>> {
    let key = generate_key();
    app.edit_directory(move |_, directory| {
        directory.actor = actor;
        let KeyTerms { name, role } = terms.clone();
        if let Some(key_id) = idempotency.recall(directory.db, &owner)? {
            let repeated = NewKey { key_id: KeyId::unchecked(key_id), api_key: None };
            return Ok((StatusCode::OK, Json(IssuedKey { key: repeated, name, role })));
        }

        let key_id = directory.issue_key(&owner, &key, terms)?.id;
        idempotency.remember(directory.db, &owner, key_id.as_str(), directory.context.now)?;
        let created = NewKey { key_id, api_key: Some(key.expose().into()) };
        Ok((StatusCode::CREATED, Json(IssuedKey { key: created, name, role })))
    })
    .await
}

/// Revoke a key, at once
#[utoipa::path(delete, path = "/merchants/{id}/keys/{key_id}", responses((status = 204)))]
pub async fn revoke_key(app: State, _: Admin, Path((id, key_id)): Path<(String, KeyId)>) -> Result<StatusCode> {
    let merchant = merchant_in_path(&id)?;
    app.edit_directory(move |_, directory| directory.revoke_key(&merchant, &key_id)).await?;
    Ok(StatusCode::NO_CONTENT)
}

list_of!(Keys { keys: Key });

/// List the platform's keys
#[utoipa::path(get, path = "/keys", responses((status = 200, body = Keys)))]
pub async fn list_platform_keys(app: State, _: Admin) -> Result<Json<Keys>> {
    let keys = app.read(|_, db| db.keys(&MerchantId::platform())).await?;
    Ok(Keys::new(keys.into_iter().map(Key::from).collect(), None::<String>))
}

/// Revoke a key of the platform, at once
#[utoipa::path(delete, path = "/keys/{id}", responses((status = 204)))]
pub async fn revoke_platform_key(app: State, _: Admin, Path(id): Path<KeyId>) -> Result<StatusCode> {
    app.edit_directory(move |_, directory| directory.revoke_key(&MerchantId::platform(), &id)).await?;
    Ok(StatusCode::NO_CONTENT)
}
