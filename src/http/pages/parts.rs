//! What the payer's pages share: who is being paid, the choice of asset, and how to send the money.

use askama::Template;
use axum::{
    http::{StatusCode, Uri},
    response::{IntoResponse, Response},
};
use qrcode::{EcLevel, QrCode, render::svg};
use url::form_urlencoded;

use super::{POLICY, page};
use crate::{
    domain::{Account, Address, Amount, Asset, Memo, MerchantId, Network, Time},
    http::{ApiError, App},
};

pub(super) fn render(status: StatusCode, template: &impl Template) -> Result<Response, ApiError> {
    let html = template.render().map_err(|_| ApiError::plain(StatusCode::INTERNAL_SERVER_ERROR))?;
    Ok((status, page(html, POLICY)).into_response())
}

#[derive(Template)]
#[template(path = "missing.html")]
struct Missing {
    what: &'static str,
}

pub(super) fn not_found(what: &'static str) -> Result<Response, ApiError> {
    render(StatusCode::NOT_FOUND, &Missing { what })
}

#[derive(Template)]
#[template(path = "payee.html")]
pub(super) struct Payee {
    pub merchant: MerchantId,
    description: Option<String>,
    /// Absent for the public network.
    network: Option<String>,
}

impl Payee {
    pub fn new(app: &App, merchant: MerchantId, description: Option<String>) -> Self {
        Self { merchant, description, network: test_network_name(&app.bookkeeper.rules.network) }
    }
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

/// Links to the same page for each asset. Following one stores nothing: only money chooses.
#[derive(Template)]
#[template(path = "choices.html")]
pub(super) struct Choices {
    pub choices: Vec<Choice>,
}

pub(super) struct Choice {
    pub code: String,
    pub amount: Option<Amount>,
    pub is_shown: bool,
}

/// The one of `assets` that the address's `?asset=` names. Whatever else is in the query is not ours.
pub(super) fn asked_asset<'a>(uri: &Uri, mut assets: impl Iterator<Item = &'a Asset>) -> Option<&'a Asset> {
    let code = form_field(uri.query()?.as_bytes(), "asset")?;
    assets.find(|asset| asset.code().eq_ignore_ascii_case(code.trim()))
}

pub(super) fn form_field(form: &[u8], wanted: &str) -> Option<String> {
    form_urlencoded::parse(form).find(|(name, _)| name == wanted).map(|(_, value)| value.into_owned())
}

#[derive(Template)]
#[template(path = "instructions.html")]
pub(super) struct Instructions {
    pub account: Account,
    pub memo: Memo,
    pub muxed: Option<Address>,
    pub asset: Asset,
    /// `None` where any amount will do.
    pub amount: Option<Amount>,
    /// SEP-7.
    pub link: String,
}

/// An SVG element.
pub(super) fn qr_code(text: &str) -> String {
    let Ok(code) = QrCode::with_error_correction_level(text, EcLevel::L) else { return String::new() };
    let document = code.render::<svg::Color>().module_dimensions(1, 1).build();
    let element_start = document.find("<svg").unwrap_or_default();
    document[element_start..].to_owned()
}

/// Like `2026-01-31 12:00:00 UTC`.
pub(super) fn readable_time(time: Time) -> String {
    let whole_seconds = Time::from_secs(time.secs());
    whole_seconds.to_string().replace('T', " ").replace('Z', " UTC")
}
