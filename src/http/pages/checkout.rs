//! `/pay/{id}`: how to pay one intent, and how that is going.

use std::sync::Arc;

use askama::Template;
use axum::{
    Json,
    extract::{Path, State},
    http::{StatusCode, Uri},
    response::Response,
};
use serde_json::{Value, json};

use super::parts::{Choice, Choices, Instructions, Payee, asked_asset, not_found, readable_time, render};
use crate::{
    domain::{self, Amount, Intent, IntentId, PaymentOption, Price, Rate, Refusal, Time, sep7},
    http::{ApiError, App},
    store::{self, Db},
};

named_enum! {
    Phase, "phase" {
        Open = "open",
        /// Past the deadline, and waiting for the ledger's verdict.
        Checking = "checking",
        /// Paid from an account that the merchant has to approve.
        Review = "review",
        /// A record that cannot be read may be the payment.
        Unconfirmed = "unconfirmed",
        Paid = "paid",
        Expired = "expired",
        Cancelled = "cancelled",
    }
}

/// An intent, with what its phase depends on besides the time.
struct Payment {
    intent: Intent,
    is_in_review: bool,
}

impl Payment {
    fn load(db: &mut Db, id: &IntentId) -> store::Result<Option<Self>> {
        let Some(intent) = db.any_intent(id)? else { return Ok(None) };
        let is_in_review = intent.held > 0 && db.has_money_in_review(&intent.merchant, id)?;
        Ok(Some(Self { intent, is_in_review }))
    }
}

impl Phase {
    fn of(payment: &Payment, now: Time) -> Self {
        let intent = &payment.intent;
        match intent.state {
            domain::State::Completed | domain::State::Overpaid => Self::Paid,
            domain::State::Expired => Self::Expired,
            domain::State::Cancelled => Self::Cancelled,
            _ if payment.is_in_review => Self::Review,
            _ if intent.held > 0 => Self::Unconfirmed,
            _ if now > intent.expires_at => Self::Checking,
            _ => Self::Open,
        }
    }

    /// How long a closed payment stays on screen before the payer is sent back to the shop.
    fn seconds_to_read(self) -> Option<u32> {
        match self {
            Self::Paid => Some(3),
            Self::Expired | Self::Cancelled => Some(8),
            Self::Open | Self::Checking | Self::Review | Self::Unconfirmed => None,
        }
    }
}

/// Changes whenever the page would.
fn version(payment: &Payment, now: Time) -> String {
    format!("{} {} {}", Phase::of(payment, now), payment.intent.paid, payment.intent.updated_at.millis())
}

/// All that the template can show. The intent itself stays out of its reach, and with it the
/// metadata, the customer, the webhook URL and the senders.
#[derive(Template)]
#[template(path = "checkout.html")]
struct Checkout {
    id: IntentId,
    payee: Payee,
    phase: Phase,
    version: String,
    amount: Amount,
    paid: Option<Amount>,
    due: Amount,
    asset: String,
    price: Option<Price>,
    rate: Option<Rate>,
    choices: Choices,
    instructions: Instructions,
    deadline: String,
    millis_left: u128,
    return_url: Option<String>,
    is_sandbox: bool,
}

impl Checkout {
    fn new(app: &App, payment: Payment, uri: &Uri) -> Self {
        let now = app.now();
        let phase = Phase::of(&payment, now);
        let version = version(&payment, now);
        let intent = payment.intent;

        let asked = asked_asset(uri, intent.choices().iter().map(|option| &option.asset));
        let terms = asked.and_then(|asset| intent.terms_in(asset)).unwrap_or_else(|| intent.current_terms());
        let choice = |option: &PaymentOption| Choice {
            code: option.asset.code().to_owned(),
            amount: Some(option.amount),
            is_shown: option.asset == terms.asset,
        };
        let due = if intent.state.is_open() { terms.amount - intent.paid } else { Amount::ZERO };
        let instructions = Instructions {
            account: intent.account.clone(),
            memo: intent.memo.clone(),
            muxed: intent.muxed_address(),
            asset: terms.asset.clone(),
            amount: Some(due),
            link: sep7::for_option(&intent, &terms.asset, &app.bookkeeper.rules.network).unwrap_or_default(),
        };
        Self {
            phase,
            version,
            amount: terms.amount,
            paid: intent.paid.nonzero(),
            due,
            asset: terms.asset.code().to_owned(),
            rate: terms.rate,
            choices: Choices { choices: intent.choices().iter().map(choice).collect() },
            instructions,
            deadline: readable_time(intent.expires_at),
            millis_left: intent.expires_at.since(now).as_millis(),
            id: intent.id,
            payee: Payee::new(app, intent.merchant, intent.description),
            price: intent.price,
            return_url: intent.return_url,
            is_sandbox: app.is_sandbox,
        }
    }
}

pub async fn show(State(app): State<Arc<App>>, Path(id): Path<IntentId>, uri: Uri) -> Result<Response, ApiError> {
    match app.read(move |_, db| Payment::load(db, &id)).await? {
        Some(payment) => render(StatusCode::OK, &Checkout::new(&app, payment, &uri)),
        None => not_found("Payment"),
    }
}

/// The page asks this, and fetches itself again when the answer has changed. Any replica can
/// answer, with no connection to keep.
pub async fn status(State(app): State<Arc<App>>, Path(id): Path<IntentId>) -> Result<Json<Value>, ApiError> {
    let payment = app.read(move |_, db| Payment::load(db, &id)).await?;
    let payment = payment.ok_or_else(|| Refusal::not_found("payment_not_found"))?;
    Ok(Json(json!({ "version": version(&payment, app.now()) })))
}
