//! `/deposit/{id}`: how to pay a deposit address, and what has lately been sent to it.

use askama::Template;
use axum::{
    Json,
    extract::Path,
    http::{StatusCode, Uri},
    response::Response,
};
use serde_json::{Value, json};

use super::{
    form::Form,
    instructions::Instructions,
    language::Language,
    money::{Arrivals, Row},
    parts::{Choice, Page, Shop, asked_asset, is_delayed, not_found, render, sandbox_status, version_of},
    typed_amount::advice_on,
};
use crate::{
    domain::{AddressId, AddressStatus, Asset, DepositAddress, Remittance, selling::typed_amount},
    http::{App, Result, State},
    store::{self, Db, TransferFilter},
};

/// What can change on the page.
#[derive(Debug)]
struct Standing {
    status: AddressStatus,
    is_disabled: bool,
    is_delayed: bool,
    /// The providers disagree on money that names it.
    is_disputed: bool,
    /// The latest transfers that name the address, credited or not.
    rows: Vec<Row>,
    /// Stands for the latest of them, and changes only when another arrives.
    latest: String,
    has_earlier: bool,
}

impl Standing {
    fn load(app: &App, db: &mut Db, address: &DepositAddress) -> store::Result<Self> {
        let naming = TransferFilter { address: Some(address.id.clone()), ..TransferFilter::default() };
        let Arrivals { transfers, has_more } = Arrivals::load(db, &address.merchant, naming)?;
        let is_disputed = address.memo.reference().map(|reference| db.is_disputed(&address.account, &reference));
        let mut rows = Vec::new();
        for transfer in &transfers {
            rows.extend(Row::of_deposit(&app.bookkeeper.rules, db, transfer)?);
        }
        Ok(Self {
            status: address.status,
            is_disabled: db.merchant(&address.merchant)?.disabled,
            is_delayed: is_delayed(app, db, &address.account)?,
            is_disputed: is_disputed.transpose()?.unwrap_or(false),
            rows,
            latest: version_of(&transfers.first().map(|transfer| &transfer.id)),
            has_earlier: has_more,
        })
    }

    fn takes_money(&self) -> bool {
        self.status == AddressStatus::Active && !self.is_disabled
    }
}

/// All that the template can show. The customer, the metadata and the senders stay out of its reach.
#[derive(Template)]
#[template(path = "deposit.html")]
struct DepositPage {
    id: AddressId,
    shop: Shop,
    description: Option<String>,
    standing: Standing,
    version: String,
    choices: Vec<Choice>,
    instructions: Instructions,
    typed: String,
    /// What is wrong with `typed`.
    problem: Option<String>,
    sandbox_status: Option<&'static str>,
}

impl Page for DepositPage {}

impl DepositPage {
    fn new(app: &App, shop: Shop, address: DepositAddress, standing: Standing, uri: &Uri) -> Self {
        let rules = &app.bookkeeper.rules;
        let assets = address.accepted_assets(&rules.assets);
        let shown = asked_asset(uri, assets.iter()).or(assets.first()).unwrap_or(&Asset::Native);
        let choice = |asset: &Asset| Choice { code: asset.code().to_owned(), amount: None, is_shown: asset == shown };

        let language = shop.language;
        let typed = Form::in_query(uri).field("amount");
        let chosen =
            typed.as_ref().map(|typed| typed_amount::read_deposit(typed, language.decimal_mark(), shown, rules));
        let advice =
            |mistyped| advice_on(mistyped, shown.code(), |amount| language.money(amount, shown.code()), language);
        let instructions = Instructions {
            account: address.account.clone(),
            memo: address.memo.clone(),
            muxed: address.muxed_address(),
            asset: shown.clone(),
            due: chosen.and_then(Result::ok).map(|amount| Remittance::of_deposit(&address, shown, amount)),
            is_amount_chosen: true,
            network: rules.network.clone(),
        };
        Self {
            shop,
            version: version_of(&standing),
            standing,
            choices: assets.iter().map(choice).collect(),
            instructions,
            typed: typed.unwrap_or_default(),
            problem: chosen.and_then(Result::err).map(|mistyped| advice(mistyped).to_string()),
            sandbox_status: sandbox_status(app),
            id: address.id,
            description: address.description,
        }
    }
}

pub async fn show(app: State, Path(id): Path<AddressId>, language: Language, uri: Uri) -> Result<Response> {
    let visiting = app.visit(id.clone(), move |app, db| {
        let Some(address) = db.any_address(&id)? else { return Ok(not_found(language, "no_address")) };
        let shop = Shop::load(app, db, &address.merchant, language)?;
        let standing = Standing::load(app, db, &address)?;
        Ok(render(StatusCode::OK, &DepositPage::new(app, shop, address, standing, &uri)))
    });
    visiting.await?
}

pub async fn status(app: State, Path(id): Path<AddressId>) -> Result<Json<Value>> {
    app.visit(id.clone(), move |app, db| {
        let address = db.any_address(&id)?.ok_or(store::Error::NotFound("address_not_found"))?;
        let standing = Standing::load(app, db, &address)?;
        Ok(Json(json!({ "version": version_of(&standing) })))
    })
    .await
}
