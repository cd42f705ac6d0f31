//! `/pay/{id}`: how to pay one intent, and how that is going.

use askama::Template;
use axum::{
    Json,
    extract::Path,
    http::{StatusCode, Uri},
    response::Response,
};
use serde_json::{Value, json};

use super::{
    instructions::Instructions,
    language::Language,
    money::Row,
    parts::{Choice, Page, Shop, asked_asset, not_found, render, sandbox_status, version_of},
    progress::{Phase, Progress},
};
use crate::{
    domain::{Amount, IntentId, LinkId, PaymentOption, Price, Rate, Refusal, Remittance, Time},
    http::{App, Result, State},
};

/// All that the template can show. The intent itself stays out of its reach, and with it the
/// metadata, the customer, the webhook URL and the senders.
#[derive(Template)]
#[template(path = "checkout.html")]
struct Checkout {
    id: IntentId,
    shop: Shop,
    description: Option<String>,
    phase: Phase,
    version: String,
    is_delayed: bool,
    amount: Amount,
    paid: Option<Amount>,
    /// `paid`, less its refunds.
    kept: Option<Amount>,
    excess: Option<Amount>,
    due: Amount,
    asset: String,
    price: Option<Price>,
    rate: Option<Rate>,
    choices: Vec<Choice>,
    instructions: Instructions,
    rows: Vec<Row>,
    arrivals: Vec<Row>,
    has_more_arrivals: bool,
    has_money_left: bool,
    /// The one that its money counts toward, now that it has closed short.
    invoice: Option<LinkId>,
    /// Stands for the link that made it, and does not lead there.
    link: Option<String>,
    deadline: Time,
    millis_left: u128,
    return_url: Option<String>,
    leaves_by_itself: bool,
    sandbox_status: Option<&'static str>,
}

impl Page for Checkout {}

impl Checkout {
    fn new(app: &App, shop: Shop, progress: Progress, uri: &Uri) -> Self {
        let version = progress.version();
        let leaves_by_itself = progress.has_nothing_to_read();
        let invoice = if progress.counts_toward_invoice { progress.intent.link.clone() } else { None };
        let Progress { intent, phase, rows, arrivals, has_more_arrivals, has_money_left, excess, is_delayed, .. } =
            progress;

        // Once it is closed, the page tells of the money that it has.
        let choices = if intent.state.is_open() || intent.paid.is_zero() { intent.choices() } else { &[] };
        let asked = asked_asset(uri, choices.iter().map(|option| &option.asset));
        let terms = asked.and_then(|asset| intent.terms_in(asset)).unwrap_or_else(|| intent.current_terms());
        let choice = |option: &PaymentOption| Choice {
            code: option.asset.code().to_owned(),
            amount: intent.lacking_in(&option.asset),
            is_shown: option.asset == terms.asset,
        };
        let due = intent.lacking_in(&terms.asset).unwrap_or_default();
        let instructions = Instructions {
            account: intent.account.clone(),
            memo: intent.memo.clone(),
            muxed: intent.muxed_address(),
            asset: terms.asset.clone(),
            due: Remittance::of_intent(&intent, &terms.asset),
            is_amount_chosen: false,
            network: app.bookkeeper.rules.network.clone(),
        };
        Self {
            shop,
            phase,
            version,
            is_delayed,
            amount: terms.amount,
            paid: if terms.asset == intent.asset { intent.paid.nonzero() } else { None },
            kept: intent.kept_in(&terms.asset).max(Amount::ZERO).nonzero(),
            excess: excess.nonzero(),
            due,
            asset: terms.asset.code().to_owned(),
            rate: terms.rate,
            choices: choices.iter().map(choice).collect(),
            instructions,
            rows,
            arrivals,
            has_more_arrivals,
            has_money_left,
            invoice,
            link: intent.link.as_ref().map(version_of),
            deadline: intent.expires_at,
            millis_left: intent.expires_at.since(app.now()).as_millis(),
            id: intent.id,
            description: intent.description,
            price: intent.price,
            return_url: intent.return_url,
            leaves_by_itself,
            sandbox_status: sandbox_status(app),
        }
    }

    fn money(&self, amount: &Amount) -> String {
        self.shop.language.money(*amount, &self.asset)
    }
}

pub async fn show(app: State, Path(id): Path<IntentId>, language: Language, uri: Uri) -> Result<Response> {
    let visiting = app.visit(id.clone(), move |app, db| {
        let Some(progress) = Progress::load(app, db, &id)? else { return Ok(not_found(language, "no_payment")) };
        let shop = Shop::load(app, db, &progress.intent.merchant, language)?;
        Ok(render(StatusCode::OK, &Checkout::new(app, shop, progress, &uri)))
    });
    visiting.await?
}

/// The page asks this, and fetches itself again when the answer has changed. Any replica can
/// answer, with no connection to keep.
pub async fn status(app: State, Path(id): Path<IntentId>) -> Result<Json<Value>> {
    let progress = app.visit(id.clone(), move |app, db| Progress::load(app, db, &id)).await?;
    let progress = progress.ok_or_else(|| Refusal::not_found("payment_not_found"))?;
    let millis_left = progress.intent.expires_at.since(app.now()).as_millis();
    Ok(Json(json!({ "version": progress.version(), "millis_left": millis_left })))
}
