//! What the payer's pages share: who is being paid, and the choice of asset.

use std::collections::BTreeMap;

use askama::Template;
use axum::{
    http::{StatusCode, Uri, header},
    response::{IntoResponse, Response},
};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{
    POLICY,
    form::Form,
    language::{FOR_WALLETS, Language, Phrase},
    logo_path, page,
};
use crate::{
    domain::{Account, Amount, Asset, Brand, MerchantId, Network},
    http::{ApiError, App},
    store::{self, Db},
};

/// A template that extends `layout.html`.
pub(super) trait Page: Template {
    /// The way from its address to the service's root.
    fn root(&self) -> &'static str {
        ".."
    }
}

pub(super) fn render(status: StatusCode, template: &impl Page) -> Result<Response, ApiError> {
    let html = template.render().map_err(|_| ApiError::plain(StatusCode::INTERNAL_SERVER_ERROR))?;
    let is_passing = matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE);
    let retry_after = is_passing.then_some([(header::RETRY_AFTER, "2")]);
    Ok((status, [(header::VARY, "Accept-Language")], retry_after, page(html, POLICY)).into_response())
}

/// A page that names no shop. Its title and its text are phrases' keys.
#[derive(Template)]
#[template(path = "notice.html")]
pub(super) struct Notice {
    pub root: &'static str,
    pub language: Language,
    pub title: &'static str,
    pub text: &'static str,
}

impl Page for Notice {
    fn root(&self) -> &'static str {
        self.root
    }
}

pub(super) fn not_found(language: Language, title: &'static str) -> Result<Response, ApiError> {
    render(StatusCode::NOT_FOUND, &Notice { root: "..", language, title, text: "not_found_text" })
}

/// Who is being paid, and in what language to say so.
pub(super) struct Shop {
    pub language: Language,
    pub brand: Brand,
    pub logo: Option<String>,
    /// Absent for the public network.
    pub network: Option<String>,
}

impl Shop {
    pub fn load(app: &App, db: &mut Db, merchant: &MerchantId, language: Language) -> store::Result<Self> {
        let brand = db.brand(merchant)?;
        let network = test_network_name(&app.bookkeeper.rules.network);
        Ok(Self { language, logo: logo_path(&brand), brand, network })
    }

    pub fn name(&self) -> &str {
        self.brand.shown_name()
    }

    pub fn say(&self, key: &'static str) -> Phrase {
        self.language.say(key).with("shop", self.name())
    }

    /// As JSON, for the script that pays with a wallet.
    pub fn wallet_phrases(&self, asset: &Asset) -> String {
        let network = self.network.as_deref().unwrap_or("Mainnet");
        let mut phrases = BTreeMap::new();
        for key in self.language.keys() {
            if let Some(name) = key.strip_prefix(FOR_WALLETS) {
                phrases.insert(name, self.say(key).with("asset", asset.code()).with("network", network).to_string());
            }
        }
        json!(phrases).to_string()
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

/// Whether a payment to the account might not show just now.
pub(in crate::http) fn is_delayed(app: &App, db: &mut Db, account: &Account) -> store::Result<bool> {
    let Some(checkpoint) = db.checkpoint_of(account)? else { return Ok(false) };
    Ok(!app.readiness.is_ready(&checkpoint, app.now()) || app.health.why_stopped(&checkpoint).is_some())
}

/// `None` outside a sandbox. It is what the sandbox's bar says before any of its buttons is pressed.
pub(super) fn sandbox_status(app: &App) -> Option<&'static str> {
    let sandbox = app.sandbox.as_ref()?;
    Some(if (sandbox.is_horizon_down)() { "Horizon is down." } else { "" })
}

/// Changes whenever `facts` do, and tells nothing of them.
pub(super) fn version_of(facts: &impl std::fmt::Debug) -> String {
    hex::encode(&Sha256::digest(format!("{facts:?}"))[..12])
}

/// A link to the same page for one asset. Following it stores nothing: only money chooses.
pub(super) struct Choice {
    pub code: String,
    pub amount: Option<Amount>,
    pub is_shown: bool,
}

/// The one of `assets` that the address's `?asset=` names. Whatever else is in the query is not ours.
pub(super) fn asked_asset<'a>(uri: &Uri, mut assets: impl Iterator<Item = &'a Asset>) -> Option<&'a Asset> {
    let code = Form::in_query(uri).field("asset")?;
    assets.find(|asset| asset.code().eq_ignore_ascii_case(code.trim()))
}
