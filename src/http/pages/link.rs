//! `/l/{id}`: a payment link. Opening it stores nothing, so previews and crawlers do no harm.

use std::sync::Arc;

use askama::Template;
use axum::{
    body::{Body, to_bytes},
    extract::{Path, State},
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Redirect, Response},
};

use super::parts::{Payee, form_field, not_found, render};
use crate::{
    books::MerchantTx,
    domain::{Amount, IntentId, Link, LinkId, LinkStatus, LinkTerms},
    http::{ApiError, App},
    store::{self, Db, IntentFilter, Window},
};

const MAX_FORM_BYTES: usize = 4096;
/// How many of a single-use link's intents are looked through for money.
const INTENTS_SEARCHED: usize = 100;

/// Money that one of a single-use link's intents has received.
struct Receipt {
    id: IntentId,
    money: String,
    is_settled: bool,
}

/// A link, and what its payer should know before paying again.
struct Visit {
    link: Link,
    receipts: Vec<Receipt>,
}

impl Visit {
    fn load(db: &mut Db, id: &LinkId) -> store::Result<Option<Self>> {
        let Some(link) = db.any_link(id)? else { return Ok(None) };
        let mut receipts = Vec::new();
        // The intents of any other link are strangers'.
        if link.single_use {
            let filter = IntentFilter { link: Some(id.clone()), ..IntentFilter::default() };
            for intent in db.list_intents(&link.merchant, &filter, &Window::first(INTENTS_SEARCHED))?.items {
                if let Some(paid) = intent.paid.nonzero() {
                    let money = format!("{paid} {}", intent.asset.code());
                    receipts.push(Receipt { id: intent.id, money, is_settled: intent.state.is_settled() });
                }
            }
        }
        Ok(Some(Self { link, receipts }))
    }
}

/// All that the template can show.
#[derive(Template)]
#[template(path = "link.html")]
struct LinkPage {
    payee: Payee,
    is_active: bool,
    /// `None` where the payer chooses the amount.
    total: Option<String>,
    is_converted: bool,
    /// Of the amount that the payer chooses.
    unit: String,
    least: Option<Amount>,
    most: Option<Amount>,
    receipts: Vec<Receipt>,
    typed: String,
    problem: Option<String>,
}

impl LinkPage {
    fn new(app: &App, Visit { link, receipts }: Visit) -> Self {
        let terms = &link.terms;
        Self {
            is_active: link.status_at(app.now()) == LinkStatus::Active,
            total: total(terms),
            is_converted: terms.options.is_none() && (terms.price.is_some() || terms.currency.is_some()),
            unit: terms.currency.clone().or_else(|| terms.asset_code()).unwrap_or_default(),
            least: terms.min_amount,
            most: terms.max_amount,
            receipts,
            typed: String::new(),
            problem: None,
            payee: Payee::new(app, link.merchant, link.terms.description),
        }
    }

    fn is_paid(&self) -> bool {
        self.receipts.iter().any(|receipt| receipt.is_settled)
    }
}

fn total(terms: &LinkTerms) -> Option<String> {
    if let Some(price) = terms.fixed_price() {
        return Some(price.to_string());
    }
    if let Some(amount) = terms.fixed_amount() {
        return Some(format!("{amount} {}", terms.asset_code()?));
    }
    let options: Vec<_> = terms.fixed_options().iter().map(|it| format!("{} {}", it.amount, it.asset)).collect();
    (!options.is_empty()).then(|| options.join(" or "))
}

pub async fn show(State(app): State<Arc<App>>, Path(id): Path<LinkId>) -> Result<Response, ApiError> {
    match app.read(move |_, db| Visit::load(db, &id)).await? {
        Some(visit) => render(StatusCode::OK, &LinkPage::new(&app, visit)),
        None => not_found("Link"),
    }
}

pub async fn pay(State(app): State<Arc<App>>, Path(id): Path<LinkId>, body: Body) -> Result<Response, ApiError> {
    let form = to_bytes(body, MAX_FORM_BYTES).await.map_err(|_| ApiError::plain(StatusCode::PAYLOAD_TOO_LARGE))?;
    let typed = form_field(&form, "amount").unwrap_or_default();
    let Some(visit) = app.read(move |_, db| Visit::load(db, &id)).await? else { return not_found("Link") };

    let refusal = match start_payment(&app, &visit.link, &typed).await {
        Ok(intent) => return Ok(Redirect::to(&format!("../pay/{intent}")).into_response()),
        Err(refusal) => refusal,
    };
    let page = LinkPage { typed, problem: Some(for_payer(&refusal)), ..LinkPage::new(&app, visit) };
    let mut response = render(refusal.status, &page)?;
    if matches!(refusal.status, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE) {
        response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from_static("2"));
    }
    Ok(response)
}

async fn start_payment(app: &Arc<App>, link: &Link, typed: &str) -> Result<IntentId, ApiError> {
    link.require_active(app.now())?;
    let request = link.terms.request(Some(typed))?;
    app.limiter.count_post(&link.id)?;
    let quotes = app.quotes_for(&request).await;

    let id = link.id.clone();
    let shared = app.clone();
    let job = move |tx: &mut MerchantTx| {
        let quotes = quotes.map(|quotes| shared.offered(quotes, &request, &tx.merchant.account));
        let intent = tx.pay_link(&id, &request, quotes)?;
        shared.require_receivable(&intent)?;
        Ok(intent.id)
    };
    Ok(app.bookkeeper.transact(&link.merchant, job).await?)
}

/// The API's words are for the merchant, and may tell of its customers or its sources.
fn for_payer(refusal: &ApiError) -> String {
    match refusal.code.as_str() {
        "invalid_amount" | "link_closed" | "link_busy" | "rate_limited" => format!("Sorry, {}.", refusal.error),
        "rate_unavailable" => "There is no exchange rate just now. Try again in a minute.".into(),
        _ if refusal.status.is_server_error() => "The payment could not be started. Try again in a minute.".into(),
        code => format!("This link cannot take a payment at present. Tell the shop, and mention {code}."),
    }
}
