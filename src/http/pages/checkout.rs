//! `/pay/{id}`: how to pay one intent, and how that is going.

use std::sync::Arc;

use askama::Template;
use axum::{
    Json,
    extract::{Path, State},
    http::StatusCode,
    response::{IntoResponse, Response},
};
use qrcode::{EcLevel, QrCode, render::svg};
use serde_json::{Value, json};

use super::{POLICY, page};
use crate::{
    domain::{self, Account, Address, Amount, Intent, IntentId, MerchantId, Network, Refusal, Time, sep7},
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
    format!("{} {}", Phase::of(payment, now), payment.intent.paid)
}

/// All that the template can show. The intent itself stays out of its reach, and with it the
/// metadata, the customer, the webhook URL and the senders.
struct PaymentView {
    id: IntentId,
    merchant: MerchantId,
    description: Option<String>,
    phase: Phase,
    version: String,
    amount: Amount,
    paid: Option<Amount>,
    due: Amount,
    asset: String,
    issuer: Option<Account>,
    account: Account,
    memo: String,
    memo_type: &'static str,
    muxed: Option<Address>,
    link: String,
    /// An SVG element.
    qr: String,
    deadline: String,
    millis_left: u128,
    /// Absent for the public network.
    network: Option<String>,
    return_url: Option<String>,
    is_sandbox: bool,
}

#[derive(Template)]
#[template(path = "checkout.html")]
struct Checkout {
    payment: Option<PaymentView>,
}

fn qr_code(link: &str) -> Option<String> {
    let code = QrCode::with_error_correction_level(link, EcLevel::L).ok()?;
    let document = code.render::<svg::Color>().module_dimensions(1, 1).build();
    let element_start = document.find("<svg")?;
    Some(document[element_start..].to_owned())
}

/// Like `2026-01-31 12:00:00 UTC`.
fn readable_time(time: Time) -> String {
    let whole_seconds = Time::from_secs(time.secs());
    whole_seconds.to_string().replace('T', " ").replace('Z', " UTC")
}

/// `None` for the public network. A network known only by its passphrase is named by the part before the `;`.
fn test_network_name(network: &Network) -> Option<String> {
    if network.is_public() {
        return None;
    }
    let full_name = network.to_string();
    let name = full_name.split(';').next().unwrap_or_default();
    Some(name.trim().to_owned())
}

impl PaymentView {
    fn new(app: &App, payment: Payment) -> Self {
        let network = &app.bookkeeper.rules.network;
        let now = app.now();
        let phase = Phase::of(&payment, now);
        let version = version(&payment, now);
        let intent = payment.intent;
        let link = sep7::for_intent(&intent, network).unwrap_or_default();
        Self {
            phase,
            version,
            amount: intent.amount,
            paid: intent.paid.nonzero(),
            due: intent.due().unwrap_or_default(),
            asset: intent.asset.code().to_owned(),
            issuer: intent.asset.issuer().cloned(),
            memo: intent.memo.value(),
            memo_type: intent.memo.kind().as_str(),
            muxed: intent.muxed_address(),
            qr: qr_code(&link).unwrap_or_default(),
            link,
            deadline: readable_time(intent.expires_at),
            millis_left: intent.expires_at.since(now).as_millis(),
            network: test_network_name(network),
            id: intent.id,
            merchant: intent.merchant,
            description: intent.description,
            account: intent.account,
            return_url: intent.return_url,
            is_sandbox: app.is_sandbox,
        }
    }
}

pub async fn show(State(app): State<Arc<App>>, Path(id): Path<IntentId>) -> Result<Response, ApiError> {
    let payment = app.read(move |_, db| Payment::load(db, &id)).await?;
    let payment = payment.map(|payment| PaymentView::new(&app, payment));

    let status = if payment.is_some() { StatusCode::OK } else { StatusCode::NOT_FOUND };
    let html = Checkout { payment }.render().map_err(|_| ApiError::plain(StatusCode::INTERNAL_SERVER_ERROR))?;
    Ok((status, page(html, POLICY)).into_response())
}

/// The page asks this, and fetches itself again when the answer has changed. Any replica can
/// answer, with no connection to keep.
pub async fn status(State(app): State<Arc<App>>, Path(id): Path<IntentId>) -> Result<Json<Value>, ApiError> {
    let payment = app.read(move |_, db| Payment::load(db, &id)).await?;
    let payment = payment.ok_or_else(|| Refusal::not_found("payment_not_found"))?;
    Ok(Json(json!({ "version": version(&payment, app.now()) })))
}
