//! `/merchants`: the admin's routes.

use axum::{Json, extract::Path, http::StatusCode};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{
    Result, Routes, State,
    body::{self, Body},
    creation::{Created, Creation},
    gate::Admin,
    keys::NewKey,
    paging::{self, Paging},
    query::Query,
};
use crate::{
    delivery::profile,
    domain::{Account, EndpointId, KeyId, Merchant, MerchantId, Secret, Time},
    merchants::{Directory, MerchantChange, MerchantSpec, generate_key},
    store::{self, Db},
};

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(create_merchant, list_merchants)).routes(routes!(get_merchant, update_merchant))
}

#[derive(Serialize, ToSchema)]
#[schema(as = Merchant)]
struct MerchantView {
    id: MerchantId,
    account: Account,
    webhook_url: Option<String>,
    webhook_profile: String,
    bind_customers: bool,
    /// Defined in the settings file.
    read_only: bool,
    keys: Vec<Key>,
    created_at: Time,
}

#[derive(Serialize, ToSchema)]
struct Key {
    key_id: KeyId,
    created_at: Time,
}

fn view(db: &mut Db, merchant: Merchant) -> store::Result<MerchantView> {
    let endpoint = db.endpoint(&merchant.id, &EndpointId::default_endpoint())?;
    let keys =
        db.keys(&merchant.id)?.into_iter().map(|key| Key { key_id: key.id, created_at: key.created_at }).collect();
    let Merchant { id, account, bind_customers, from_settings: read_only, created_at, .. } = merchant;
    Ok(MerchantView {
        id,
        account,
        webhook_url: endpoint.url,
        webhook_profile: endpoint.profile,
        bind_customers,
        read_only,
        keys,
        created_at,
    })
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct MerchantRequest {
    /// Generated if absent.
    id: Option<MerchantId>,
    account: Account,
    webhook_url: Option<String>,
    webhook_profile: Option<String>,
    /// Generated if absent.
    #[schema(value_type = Option<String>)]
    webhook_secret: Option<Secret>,
    bind_customers: Option<bool>,
}

#[derive(Serialize, ToSchema)]
struct NewMerchant {
    #[serde(flatten)]
    merchant: MerchantView,
    #[serde(flatten)]
    key: NewKey,
    /// Of the default endpoint. Null when the request is a repeat.
    webhook_secret: Option<String>,
}

/// Create a merchant, with its first key
#[utoipa::path(post, path = "/merchants", request_body = MerchantRequest, responses((status = 201, body = NewMerchant)))]
async fn create_merchant(
    app: State,
    _: Admin,
    Creation(request, idempotency): Creation<MerchantRequest>,
) -> Result<Created<NewMerchant>> {
    let spec = MerchantSpec {
        id: request.id.unwrap_or_else(|| MerchantId::unchecked(app.bookkeeper.clock.context().id())),
        account: request.account,
        api_key: generate_key(),
        webhook_secret: request.webhook_secret.unwrap_or_else(profile::generate_secret),
        webhook_profile: request.webhook_profile.as_deref().map_or(Ok(profile::default()), profile::named)?.name(),
        webhook_url: app.vet(request.webhook_url).await?,
        bind_customers: request.bind_customers.unwrap_or(false),
    };
    let creating = Directory::edit(&app.bookkeeper.store, &app.bookkeeper.clock, move |directory| {
        // No merchant exists yet to keep this key for, and none can have a blank id.
        let admin = MerchantId::unchecked("");
        if let Some((id, key_id)) =
            idempotency.recall(directory.db, &admin)?.as_ref().and_then(|made| made.split_once(' '))
        {
            let (merchant, key) = (
                directory.db.merchant(&MerchantId::unchecked(id))?,
                NewKey { key_id: KeyId::unchecked(key_id), api_key: None },
            );
            return Ok((
                StatusCode::OK,
                Json(NewMerchant { merchant: view(directory.db, merchant)?, key, webhook_secret: None }),
            ));
        }
        let (merchant, key) = directory.create(&spec)?;
        idempotency.remember(directory.db, &admin, &format!("{} {}", merchant.id, key.id), directory.context.now)?;
        let (key, webhook_secret) = (
            NewKey { key_id: key.id, api_key: Some(spec.api_key.expose().into()) },
            Some(spec.webhook_secret.expose().into()),
        );
        Ok((StatusCode::CREATED, Json(NewMerchant { merchant: view(directory.db, merchant)?, key, webhook_secret })))
    });
    Ok(creating.await?)
}

list_of!(Merchants { merchants: MerchantView });

/// List merchants, by id
#[utoipa::path(get, path = "/merchants", params(Paging), responses((status = 200, body = Merchants)))]
async fn list_merchants(app: State, _: Admin, Query(query): Query<Paging>) -> Result<Json<Merchants>> {
    let limit = paging::limit(query.limit)?;
    app.read(move |_, db| {
        let merchants = db.merchants_after(&query.cursor.unwrap_or_default(), limit + 1)?;
        let next = merchants.get(limit).and(merchants.get(limit - 1)).map(|last| last.id.clone());
        Ok(Merchants::new(
            merchants.into_iter().take(limit).map(|merchant| view(db, merchant)).collect::<store::Result<_>>()?,
            next,
        ))
    })
    .await
}

/// Read a merchant
#[utoipa::path(get, path = "/merchants/{id}", responses((status = 200, body = MerchantView)))]
async fn get_merchant(app: State, _: Admin, Path(id): Path<String>) -> Result<Json<MerchantView>> {
    app.read(move |_, db| db.merchant(&MerchantId::unchecked(id)).and_then(|merchant| view(db, merchant)).map(Json))
        .await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct MerchantUpdate {
    /// The old one stays watched until 30 days after its last open payment or payout.
    account: Option<Account>,
    /// Null removes it.
    #[serde(default, deserialize_with = "body::nullable")]
    webhook_url: Option<Option<String>>,
    webhook_profile: Option<String>,
    bind_customers: Option<bool>,
}

/// Change a merchant
#[utoipa::path(patch, path = "/merchants/{id}", request_body = MerchantUpdate, responses((status = 200, body = MerchantView)))]
async fn update_merchant(
    app: State,
    _: Admin,
    Path(id): Path<String>,
    body: Body<MerchantUpdate>,
) -> Result<Json<MerchantView>> {
    let MerchantUpdate { account, webhook_url, webhook_profile, bind_customers } = body.fields;
    let webhook_profile = webhook_profile.as_deref().map(profile::named).transpose()?.map(|profile| profile.name());
    let webhook_url = match webhook_url {
        Some(url) => Some(app.vet(url).await?),
        None => None,
    };
    let change = MerchantChange { account, webhook_url, webhook_profile, bind_customers };
    Ok(Json(
        Directory::edit(&app.bookkeeper.store, &app.bookkeeper.clock, move |directory| {
            directory.change(&MerchantId::unchecked(id), change).and_then(|merchant| view(directory.db, merchant))
        })
        .await?,
    ))
}
