//! What the gate needs to know of the payer's pages.

use axum::{
    extract::Request,
    http::{HeaderValue, StatusCode, header},
    response::Response,
};

use super::{
    language::Language,
    parts::{Notice, render},
    receipt,
};
use crate::{
    domain::{AddressId, IntentId, LinkId, Secret},
    store::{self, Db},
};

const TRY_AGAIN_SECS: HeaderValue = HeaderValue::from_static("3");

pub(in crate::http) enum PayerPage {
    Checkout(IntentId),
    Deposit(AddressId),
    Link(LinkId),
    Claim(Secret),
}

impl PayerPage {
    /// Also for the routes below the page, such as its `/status`.
    pub fn at(path: &str) -> Option<Self> {
        let mut segments = path.split('/').skip(1);
        let kind = segments.next()?;
        let id = segments.next()?.to_ascii_lowercase();
        match kind {
            "pay" | "i" => Some(Self::Checkout(IntentId::unchecked(id))),
            "deposit" => Some(Self::Deposit(AddressId::unchecked(id))),
            "l" => Some(Self::Link(LinkId::unchecked(id))),
            "claim" => Some(Self::Claim(Secret::new(id))),
            _ => None,
        }
    }

    /// A claim's path is a secret.
    pub fn path_for_log(path: &str) -> &str {
        if matches!(Self::at(path), Some(Self::Claim(_))) { "/claim/…" } else { path }
    }

    pub fn id(&self) -> &str {
        match self {
            Self::Checkout(id) => id.as_str(),
            Self::Deposit(id) => id.as_str(),
            Self::Link(id) => id.as_str(),
            Self::Claim(token) => token.expose(),
        }
    }

    pub fn exists(&self, db: &mut Db) -> store::Result<bool> {
        Ok(match self {
            Self::Checkout(id) => db.any_intent(id)?.is_some(),
            Self::Deposit(id) => db.any_address(id)?.is_some(),
            Self::Link(id) => db.any_link(id)?.is_some(),
            Self::Claim(token) => db.payout_to_claim(token)?.is_some(),
        })
    }
}

/// A payer who will read the answer to a request.
pub(in crate::http) struct Reader {
    language: Language,
    root: &'static str,
}

impl Reader {
    /// `None` for what a page's script asks, and for all else.
    pub fn of(request: &Request) -> Option<Self> {
        let path = request.uri().path();
        PayerPage::at(path)?;
        let root = match path.split('/').nth(3) {
            None => "..",
            Some("receipt") => receipt::ROOT,
            Some(_) => return None,
        };
        Some(Self { language: Language::of(request.headers()), root })
    }

    /// Turns the API's form of a refusal or a failure into a page that tries again by itself.
    pub fn explain_outage(self, response: Response) -> Response {
        let status = response.status();
        let is_outage = status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error();
        let is_json = response.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind == "application/json");
        if !is_outage || !is_json {
            return response;
        }
        let busy = Notice { root: self.root, language: self.language, title: "busy", text: "busy_text" };
        let Ok(mut page) = render(status, &busy) else { return response };
        page.headers_mut().insert(header::RETRY_AFTER, TRY_AGAIN_SECS);
        page.headers_mut().insert(header::REFRESH, TRY_AGAIN_SECS);
        page
    }
}
