//! What a plugin's settings page asks: about its key, the server, the store and its ways to pay.

use axum::{Json, http::HeaderMap};
use serde::Serialize;

use super::{App, InStore, MayRunShop, Result, asking::method_id, permissions};
use crate::{
    domain::{MerchantId, payments::intent_request::DEFAULT_TTL_OF_RATE},
    http::{State, gate::presented_key, pages::is_delayed},
    store::{self, Db},
};

/// The release of the API whose shapes these routes have. Plugins compare it with what they need.
const GREENFIELD_VERSION: &str = "2.0.0";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Key {
    api_key: Option<String>,
    label: String,
    permissions: Vec<String>,
}

pub(super) async fn get_key(MayRunShop(caller): MayRunShop, headers: HeaderMap) -> Json<Key> {
    Json(Key {
        api_key: presented_key(&headers).map(|key| key.expose().to_owned()),
        label: caller.actor.key_name.unwrap_or_default(),
        permissions: permissions::granted(&[], &caller.merchant),
    })
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Server {
    software: &'static str,
    version: &'static str,
    /// Of the store's own account.
    fully_synched: bool,
    supported_payment_methods: Vec<String>,
}

pub(super) async fn get_server(app: State, MayRunShop(caller): MayRunShop) -> Result<Json<Server>> {
    let reading = app.read(move |app, db| {
        let account = db.merchant(&caller.merchant)?.account;
        Ok(Server {
            software: concat!("lumenhook ", env!("CARGO_PKG_VERSION")),
            version: GREENFIELD_VERSION,
            fully_synched: !is_delayed(app, db, &account)?,
            supported_payment_methods: app.bookkeeper.rules.assets.all().iter().map(method_id).collect(),
        })
    });
    Ok(Json(reading.await?))
}

/// PrestaShop's settings page fails without the last four.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Store {
    id: MerchantId,
    name: String,
    /// Blank, since each invoice names its own.
    default_currency: &'static str,
    /// A closed ledger is final.
    speed_policy: &'static str,
    /// In seconds, where the rate comes from a market.
    invoice_expiration: u64,
    /// Late money never settles an invoice by itself.
    monitoring_expiration: u64,
}

fn store(db: &mut Db, id: MerchantId) -> store::Result<Store> {
    Ok(Store {
        name: db.brand(&id)?.shown_name().to_owned(),
        id,
        default_currency: "",
        speed_policy: "HighSpeed",
        invoice_expiration: DEFAULT_TTL_OF_RATE.as_secs(),
        monitoring_expiration: 0,
    })
}

pub(super) async fn list_stores(app: State, MayRunShop(caller): MayRunShop) -> Result<Json<[Store; 1]>> {
    Ok(Json([app.read(move |_, db| store(db, caller.merchant)).await?]))
}

pub(super) async fn get_store(app: State, InStore(caller): InStore) -> Result<Json<Store>> {
    Ok(Json(app.read(move |_, db| store(db, caller.merchant)).await?))
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Method {
    payment_method_id: String,
    /// False if the store's account is known to be unable to receive the asset.
    enabled: bool,
}

fn methods(app: &App, db: &mut Db, merchant: &MerchantId) -> store::Result<Vec<Method>> {
    let account = db.merchant(merchant)?.account;
    let mut methods = Vec::new();
    for asset in app.bookkeeper.rules.assets.all() {
        methods.push(Method {
            payment_method_id: method_id(asset),
            enabled: app.trustlines.require(&account, asset).is_ok(),
        });
    }
    Ok(methods)
}

pub(super) async fn list_methods(app: State, InStore(caller): InStore) -> Result<Json<Vec<Method>>> {
    app.trustlines.prepare_for_sale(&caller.merchant).await;
    Ok(Json(app.read(move |app, db| methods(app, db, &caller.merchant)).await?))
}
