//! `/merchants`: the admin's routes.

use axum::{Json, extract::Path, http::StatusCode};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    App, Result, State,
    body::{self, Body},
    creation::{Created, Creation},
    gate::Admin,
    keys::{Key, NewKey, merchant_in_path},
    paging::{self, Page, Paging},
    query::Query,
};
use crate::{
    books::IdempotencyKey,
    delivery::profile,
    domain::{
        Account, BrandChange, Color, EndpointId, KeyId, Logo, Merchant, MerchantId, Secret, Time,
        merchants::brand::MAX_LOGO_BYTES,
    },
    http::pages::logo_path,
    merchants::{MerchantChange, MerchantSpec, StorefrontChange},
    store::{self, Db},
};

/// Room for a logo in base64.
const MAX_BODY_BYTES: usize = 2 * MAX_LOGO_BYTES;

#[derive(Serialize, ToSchema)]
#[schema(as = Merchant)]
pub(super) struct MerchantView {
    id: MerchantId,
    name: Option<String>,
    support_url: Option<String>,
    brand_color: Option<Color>,
    logo_url: Option<String>,
    disabled: bool,
    account: Account,
    webhook_url: Option<String>,
    webhook_profile: String,
    bind_customers: bool,
    /// Defined in the settings file.
    read_only: bool,
    keys: Vec<Key>,
    /// What is known to be wrong with its account. The source is asked about one merchant, and not for a list.
    warnings: Vec<String>,
    created_at: Time,
}

fn view(app: &App, db: &mut Db, merchant: Merchant) -> store::Result<MerchantView> {
    let endpoint = db.endpoint(&merchant.id, &EndpointId::default_endpoint())?;
    let keys = db.keys(&merchant.id)?;
    let brand = db.brand(&merchant.id)?;
    Ok(MerchantView {
        logo_url: logo_path(&brand).map(|path| format!("{}/{path}", app.public_url())),
        warnings: app.trustlines.warnings(&merchant.account, app.bookkeeper.rules.assets.all()),
        name: brand.name,
        support_url: brand.support_url,
        brand_color: brand.color,
        disabled: merchant.disabled,
        id: merchant.id,
        account: merchant.account,
        webhook_url: endpoint.url,
        webhook_profile: endpoint.profile.to_string(),
        bind_customers: merchant.bind_customers,
        read_only: merchant.from_settings,
        keys: keys.into_iter().map(Key::from).collect(),
        created_at: merchant.created_at,
    })
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct MerchantRequest {
    /// Generated if absent.
    id: Option<MerchantId>,
    account: Account,
    webhook_url: Option<String>,
    webhook_profile: Option<String>,
    /// Generated if absent.
    #[schema(value_type = Option<String>)]
    webhook_secret: Option<Secret>,
    bind_customers: Option<bool>,
    /// Shown to payers in place of the id.
    name: Option<String>,
    /// Where payers get help: an `https` or `mailto` URL.
    support_url: Option<String>,
    #[schema(example = "#0a7d55")]
    brand_color: Option<String>,
    /// A PNG, JPEG or WebP image of up to 256 KiB, in base64 or as a `data:` URL.
    logo: Option<String>,
    disabled: Option<bool>,
}

fn brand_change([name, support_url, color, logo]: [Option<&str>; 4]) -> Result<BrandChange> {
    let logo = match logo.map(str::trim) {
        None => None,
        Some("") => Some(None),
        Some(encoded) => Some(Some(encoded.parse::<Logo>()?)),
    };
    Ok(BrandChange { logo, ..BrandChange::new(name, support_url, color)? })
}

impl MerchantRequest {
    async fn check(self, app: &App) -> Result<MerchantSpec> {
        let texts = [&self.name, &self.support_url, &self.brand_color, &self.logo].map(Option::as_deref);
        let choices = MerchantChange {
            storefront: StorefrontChange { brand: brand_change(texts)?, disabled: self.disabled },
            webhook_profile: self.webhook_profile.as_deref().map(profile::named_for_programs).transpose()?,
            webhook_url: Some(app.vet(self.webhook_url).await?),
            bind_customers: self.bind_customers,
            account: None,
        };
        let id = self.id.unwrap_or_else(|| MerchantId::unchecked(app.bookkeeper.clock.context().id()));
        let mut spec = MerchantSpec::new(id, self.account, choices);
        if let Some(secret) = self.webhook_secret {
            spec.webhook_secret = secret;
        }
        Ok(spec)
    }
}

#[derive(Serialize, ToSchema)]
pub(super) struct NewMerchant {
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
pub async fn create_merchant(
    app: State,
    _: Admin,
    Creation(request, idempotency): Creation<MerchantRequest, MAX_BODY_BYTES>,
) -> Result<Created<NewMerchant>> {
    let spec = request.check(&app).await?;
    app.trustlines.look_now(&spec.account).await;

    app.edit_directory(move |app, directory| {
        if let Some(repeated) = recall(app, directory.db, &idempotency)? {
            return Ok((StatusCode::OK, Json(repeated)));
        }
        let (merchant, key) = directory.create(&spec)?;
        let both_ids = format!("{} {}", merchant.id, key.id);
        idempotency.remember(directory.db, &MerchantId::platform(), &both_ids, directory.context.now)?;

        let created = NewMerchant {
            merchant: view(app, directory.db, merchant)?,
            key: NewKey { key_id: key.id, api_key: Some(spec.api_key.expose().into()) },
            webhook_secret: Some(spec.webhook_secret.expose().into()),
        };
        Ok((StatusCode::CREATED, Json(created)))
    })
    .await
}

/// What the same request made before, without its secrets.
fn recall(app: &App, db: &mut Db, idempotency: &IdempotencyKey) -> crate::Result<Option<NewMerchant>> {
    let Some(both_ids) = idempotency.recall(db, &MerchantId::platform())? else { return Ok(None) };
    let Some((merchant_id, key_id)) = both_ids.split_once(' ') else { return Ok(None) };

    let merchant = db.merchant(&MerchantId::unchecked(merchant_id))?;
    Ok(Some(NewMerchant {
        merchant: view(app, db, merchant)?,
        key: NewKey { key_id: KeyId::unchecked(key_id), api_key: None },
        webhook_secret: None,
    }))
}

list_of!(Merchants { merchants: MerchantView });

/// List merchants, by id
#[utoipa::path(get, path = "/merchants", params(Paging), responses((status = 200, body = Merchants)))]
pub async fn list_merchants(app: State, _: Admin, Query(query): Query<Paging>) -> Result<Json<Merchants>> {
    let limit = paging::limit(query.limit)?;
    let after = query.cursor.unwrap_or_default();
    app.read(move |app, db| {
        let merchants = db.merchants_after(&after, limit + 1)?;
        let page = Page::cut(merchants, limit, |merchant| merchant.id.to_string());

        let mut views = Vec::new();
        for merchant in page.items {
            views.push(view(app, db, merchant)?);
        }
        Ok(Merchants::new(views, page.next_cursor))
    })
    .await
}

/// Read a merchant
#[utoipa::path(get, path = "/merchants/{id}", responses((status = 200, body = MerchantView)))]
pub async fn get_merchant(app: State, _: Admin, Path(id): Path<String>) -> Result<Json<MerchantView>> {
    let id = merchant_in_path(&id)?;
    let merchant = app.read(move |_, db| db.merchant(&id)).await?;
    show(app, merchant).await
}

async fn show(app: State, merchant: Merchant) -> Result<Json<MerchantView>> {
    app.trustlines.look_now(&merchant.account).await;
    Ok(Json(app.read(move |app, db| view(app, db, merchant)).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct MerchantUpdate {
    /// The old one stays watched until 30 days after its last open payment, active address or pending payout.
    account: Option<Account>,
    /// Null removes it.
    #[serde(default, deserialize_with = "body::nullable")]
    webhook_url: Option<Option<String>>,
    webhook_profile: Option<String>,
    bind_customers: Option<bool>,
    /// Null removes it.
    #[serde(default, deserialize_with = "body::nullable")]
    name: Option<Option<String>>,
    /// Null removes it.
    #[serde(default, deserialize_with = "body::nullable")]
    support_url: Option<Option<String>>,
    /// Null removes it.
    #[serde(default, deserialize_with = "body::nullable")]
    brand_color: Option<Option<String>>,
    /// Null removes it.
    #[serde(default, deserialize_with = "body::nullable")]
    logo: Option<Option<String>>,
    /// It makes no more payments, addresses or links, and its pages ask for no money. What arrives is still recorded.
    disabled: Option<bool>,
}

impl MerchantUpdate {
    fn storefront(&self) -> Result<StorefrontChange> {
        let fields = [&self.name, &self.support_url, &self.brand_color, &self.logo];
        // Null clears a field, as blank text does.
        let texts = fields.map(|field| field.as_ref().map(|text| text.as_deref().unwrap_or_default()));
        Ok(StorefrontChange { brand: brand_change(texts)?, disabled: self.disabled })
    }
}

/// Change a merchant
#[utoipa::path(
    patch,
    path = "/merchants/{id}",
    request_body = MerchantUpdate,
    responses((status = 200, body = MerchantView))
)]
pub async fn update_merchant(
    app: State,
    _: Admin,
    Path(id): Path<String>,
    body: Body<MerchantUpdate, MAX_BODY_BYTES>,
) -> Result<Json<MerchantView>> {
    let id = merchant_in_path(&id)?;
    let storefront = body.fields.storefront()?;
    let MerchantUpdate { account, webhook_url, webhook_profile, bind_customers, .. } = body.fields;
    let webhook_profile = webhook_profile.as_deref().map(profile::named_for_programs).transpose()?;
    let webhook_url = match webhook_url {
        Some(url) => Some(app.vet(url).await?),
        None => None,
    };
    let change = MerchantChange { account, webhook_url, webhook_profile, bind_customers, storefront };
    let merchant = app.edit_directory(move |_, directory| directory.change(&id, change)).await?;
    show(app, merchant).await
}
