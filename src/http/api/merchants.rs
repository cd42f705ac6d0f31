//! `/merchants`: the admin's routes.

use axum::{Json, extract::Path, http::StatusCode};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{
    App, Result, Routes, State,
    body::{self, Body},
    creation::{Created, Creation},
    endpoints::profile_name,
    gate::Admin,
    keys::NewKey,
    paging::{self, Page, Paging},
    query::Query,
};
use crate::{
    books::{IdempotencyKey, IdempotencyScope},
    delivery::profile,
    domain::{Account, EndpointId, KeyId, Merchant, MerchantId, Role, Secret, Time},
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
    name: Option<String>,
    role: Role,
    created_at: Time,
}

fn view(db: &mut Db, merchant: Merchant) -> store::Result<MerchantView> {
    let endpoint = db.endpoint(&merchant.id, &EndpointId::default_endpoint())?;
    let keys = db.keys(&merchant.id)?;
    Ok(MerchantView {
        id: merchant.id,
        account: merchant.account,
        webhook_url: endpoint.url,
        webhook_profile: endpoint.profile,
        bind_customers: merchant.bind_customers,
        read_only: merchant.from_settings,
        keys: keys
            .into_iter()
            .map(|key| Key { key_id: key.id, name: key.name, role: key.role, created_at: key.created_at })
            .collect(),
        created_at: merchant.created_at,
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

impl MerchantRequest {
    async fn check(self, app: &App) -> Result<MerchantSpec> {
        let webhook_profile = profile_name(self.webhook_profile.as_deref())?;
        let webhook_url = app.vet(self.webhook_url).await?;
        Ok(MerchantSpec {
            id: self.id.unwrap_or_else(|| MerchantId::unchecked(app.bookkeeper.clock.context().id())),
            account: self.account,
            api_key: generate_key(),
            webhook_secret: self.webhook_secret.unwrap_or_else(profile::generate_secret),
            webhook_profile: webhook_profile.unwrap_or(profile::default().name()),
            webhook_url,
            bind_customers: self.bind_customers.unwrap_or(false),
        })
    }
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
#[utoipa::path(
    post,
    path = "/merchants",
    request_body = MerchantRequest,
    responses((status = 201, body = NewMerchant))
)]
async fn create_merchant(
    app: State,
    _: Admin,
    Creation(request, idempotency): Creation<MerchantRequest>,
) -> Result<Created<NewMerchant>> {
    let spec = request.check(&app).await?;
    app.edit_directory(move |directory| {
        if let Some(repeated) = recall(directory.db, &idempotency)? {
            return Ok((StatusCode::OK, Json(repeated)));
        }
        let created = create(directory, &spec, &idempotency)?;
        Ok((StatusCode::CREATED, Json(created)))
    })
    .await
}

fn create(directory: &mut Directory, spec: &MerchantSpec, idempotency: &IdempotencyKey) -> store::Result<NewMerchant> {
    let (merchant, key) = directory.create(spec)?;
    let both_ids = format!("{} {}", merchant.id, key.id);
    idempotency.remember(directory.db, IdempotencyScope::Admin, &both_ids, directory.context.now)?;

    Ok(NewMerchant {
        merchant: view(directory.db, merchant)?,
        key: NewKey { key_id: key.id, api_key: Some(spec.api_key.expose().into()) },
        webhook_secret: Some(spec.webhook_secret.expose().into()),
    })
}

/// What the same request made before, without its secrets.
fn recall(db: &mut Db, idempotency: &IdempotencyKey) -> store::Result<Option<NewMerchant>> {
    let Some(both_ids) = idempotency.recall(db, IdempotencyScope::Admin)? else { return Ok(None) };
    let Some((merchant_id, key_id)) = both_ids.split_once(' ') else { return Ok(None) };

    let merchant = db.merchant(&MerchantId::unchecked(merchant_id))?;
    Ok(Some(NewMerchant {
        merchant: view(db, merchant)?,
        key: NewKey { key_id: KeyId::unchecked(key_id), api_key: None },
        webhook_secret: None,
    }))
}

list_of!(Merchants { merchants: MerchantView });

/// List merchants, by id
#[utoipa::path(get, path = "/merchants", params(Paging), responses((status = 200, body = Merchants)))]
async fn list_merchants(app: State, _: Admin, Query(query): Query<Paging>) -> Result<Json<Merchants>> {
    let limit = paging::limit(query.limit)?;
    let after = query.cursor.unwrap_or_default();
    app.read(move |_, db| {
        let merchants = db.merchants_after(&after, limit + 1)?;
        let page = Page::cut(merchants, limit, |merchant| merchant.id.to_string());

        let mut views = Vec::new();
        for merchant in page.items {
            views.push(view(db, merchant)?);
        }
        Ok(Merchants::new(views, page.next_cursor))
    })
    .await
}

/// Read a merchant
#[utoipa::path(get, path = "/merchants/{id}", responses((status = 200, body = MerchantView)))]
async fn get_merchant(app: State, _: Admin, Path(id): Path<String>) -> Result<Json<MerchantView>> {
    app.read(move |_, db| {
        let merchant = db.merchant(&MerchantId::unchecked(id))?;
        Ok(Json(view(db, merchant)?))
    })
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
#[utoipa::path(
    patch,
    path = "/merchants/{id}",
    request_body = MerchantUpdate,
    responses((status = 200, body = MerchantView))
)]
async fn update_merchant(
    app: State,
    _: Admin,
    Path(id): Path<String>,
    body: Body<MerchantUpdate>,
) -> Result<Json<MerchantView>> {
    let MerchantUpdate { account, webhook_url, webhook_profile, bind_customers } = body.fields;
    let webhook_profile = profile_name(webhook_profile.as_deref())?;
    let webhook_url = match webhook_url {
        Some(url) => Some(app.vet(url).await?),
        None => None,
    };
    let change = MerchantChange { account, webhook_url, webhook_profile, bind_customers };

    app.edit_directory(move |directory| {
        let merchant = directory.change(&MerchantId::unchecked(id), change)?;
        Ok(Json(view(directory.db, merchant)?))
    })
    .await
}
