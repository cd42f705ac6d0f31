//! `/claim/{token}`: where a recipient says once where their money should go, and later sees whether it was sent.

use std::sync::Arc;

use askama::Template;
use axum::{
    Extension, Json,
    extract::Path,
    http::StatusCode,
    response::{IntoResponse, Redirect, Response},
};
use serde_json::{Value, json};

use super::{
    form::Form,
    language::Language,
    money::{ends_of, unit_of},
    parts::{Page, Shop, not_found, render, version_of},
};
use crate::{
    Error,
    domain::{
        Amount, Claim, Memo, MemoType, Payout, PayoutKind, PayoutStatus, Price, Refusal, Secret,
        payouts::payout::Unclaimable,
    },
    http::{
        ApiError, App, Result, State,
        limiter::{Client, Errand, Visitor},
    },
    wallets::require_receivable,
};

struct Visit {
    payout: Payout,
    shop: Shop,
    price: Option<Price>,
}

impl Visit {
    async fn load(app: &Arc<App>, token: &str, language: Language) -> Result<Option<Self>> {
        let secret = Secret::new(token.to_ascii_lowercase());
        app.visit(token, move |app, db| {
            let Some(payout) = db.payout_to_claim(&secret)? else { return Ok(None) };
            let refunded = payout.about.as_ref().map(|id| db.intent(&payout.merchant, id)).transpose()?;
            let price = refunded.and_then(|intent| intent.worth_of(payout.amount, &payout.asset));
            Ok(Some(Self { shop: Shop::load(app, db, &payout.merchant, language)?, price, payout }))
        })
        .await
    }

    fn version(&self) -> String {
        version_of(&(self.payout.status, self.payout.sent))
    }
}

/// All that the template can show. Whoever sees the link next learns neither the memo nor the whole destination.
#[derive(Template)]
#[template(path = "claim.html")]
struct ClaimPage {
    shop: Shop,
    version: String,
    kind: PayoutKind,
    status: PayoutStatus,
    amount: Amount,
    unit: String,
    issuer: Option<String>,
    price: Option<Price>,
    destination: Option<String>,
    /// Of the memo that the claim gave.
    memo_type: Option<MemoType>,
    sent: Option<Amount>,
    tx_hash: Option<String>,
    entries: Entries,
    /// A phrase's key.
    problem: Option<&'static str>,
}

/// What was typed into the form.
#[derive(Default)]
struct Entries {
    destination: String,
    memo: String,
    memo_type: Option<String>,
}

impl Page for ClaimPage {}

impl ClaimPage {
    fn new(app: &App, visit: Visit) -> Self {
        let version = visit.version();
        let Visit { payout, shop, price } = visit;
        Self {
            shop,
            version,
            kind: payout.kind,
            status: payout.status,
            amount: payout.amount,
            unit: unit_of(&app.bookkeeper.rules, &payout.asset),
            issuer: payout.asset.issuer().map(ToString::to_string),
            price,
            memo_type: payout.given_memo().as_ref().map(Memo::kind),
            destination: payout.destination.map(|destination| ends_of(destination.as_str())),
            sent: payout.sent.nonzero(),
            tx_hash: payout.tx_hash,
            entries: Entries::default(),
            problem: None,
        }
    }
}

pub async fn show(app: State, Path(token): Path<String>, language: Language) -> Result<Response> {
    match Visit::load(&app, &token, language).await? {
        Some(visit) => render(StatusCode::OK, &ClaimPage::new(&app, visit)),
        None => not_found(language, "no_link"),
    }
}

pub async fn status(app: State, Path(token): Path<String>, language: Language) -> Result<Json<Value>> {
    let visit = Visit::load(&app, &token, language).await?.ok_or_else(|| Refusal::not_found("payout_not_found"))?;
    Ok(Json(json!({ "version": visit.version() })))
}

/// Why a claim is not taken.
struct Objection {
    status: StatusCode,
    /// A phrase's key.
    phrase: &'static str,
}

impl Objection {
    fn to_entries(phrase: &'static str) -> Self {
        Self { status: StatusCode::BAD_REQUEST, phrase }
    }
}

impl From<Unclaimable> for Objection {
    fn from(fault: Unclaimable) -> Self {
        Self::to_entries(match fault {
            Unclaimable::NoAddress => "claim_bad_address",
            Unclaimable::SecretKey => "claim_secret_key",
            Unclaimable::Contract => "claim_contract",
            Unclaimable::NotTheirs => "claim_not_yours",
            Unclaimable::BadMemo => "claim_bad_memo",
            Unclaimable::MemoTypeUnsaid => "claim_memo_type",
        })
    }
}

impl From<Refusal> for Objection {
    fn from(refusal: Refusal) -> Self {
        let phrase = match refusal.code {
            "destination_not_found" => "claim_no_account",
            "destination_cannot_receive" => "claim_cannot_hold",
            "invalid_memo" => "claim_memo_used",
            _ => "claim_unchecked",
        };
        Self { status: ApiError::from(refusal).status, phrase }
    }
}

pub(super) async fn claim(
    app: State,
    Path(token): Path<String>,
    Extension(client): Extension<Client>,
    language: Language,
    form: Form,
) -> Result<Response> {
    let Some(mut visit) = Visit::load(&app, &token, language).await? else { return not_found(language, "no_link") };
    let mut entries =
        Entries { destination: form.text("destination"), memo: form.text("memo"), memo_type: form.field("memo_type") };
    let read = Claim::read(&visit.payout, &entries.destination, &entries.memo, entries.memo_type.as_deref());
    if read == Err(Unclaimable::SecretKey) {
        entries.destination.clear();
    }

    if visit.payout.status == PayoutStatus::Unclaimed {
        let outcome = match checked(&app, &visit.payout, read.clone(), client).await {
            Ok(claim) => store(&app, &visit.payout, claim).await?.map_err(Objection::from),
            Err(objection) => Err(objection),
        };
        match outcome {
            Ok(payout) => visit.payout = payout,
            Err(Objection { status, phrase }) => {
                return render(status, &ClaimPage { entries, problem: Some(phrase), ..ClaimPage::new(&app, visit) });
            }
        }
    }

    // A second click on the button asks for what is already so.
    if read.is_ok_and(|claim| claim.is_that_of(&visit.payout)) {
        return Ok(Redirect::to(&token).into_response());
    }
    let problem = (visit.payout.status != PayoutStatus::Cancelled).then_some("claim_taken");
    render(StatusCode::CONFLICT, &ClaimPage { problem, ..ClaimPage::new(&app, visit) })
}

async fn checked(
    app: &App,
    payout: &Payout,
    read: Result<Claim, Unclaimable>,
    client: Client,
) -> Result<Claim, Objection> {
    let claim = read?;
    let account = claim.destination.account();
    let visitor =
        Visitor { client, page: payout.id.to_string(), merchant: payout.merchant.clone(), errand: Errand::Claiming };
    let state = app.inquiry_of_visitor(visitor).account(&account, Some(&payout.asset)).await?;
    require_receivable(&account, &state, &payout.asset, payout.amount)?;
    if state.requires_memo && !claim.is_labelled() {
        return Err(Objection::to_entries("claim_memo_required"));
    }
    Ok(claim)
}

/// Gives the payout as it then is, also if another claim or a cancellation has come first.
async fn store(app: &App, payout: &Payout, claim: Claim) -> Result<Result<Payout, Refusal>> {
    let id = payout.id.clone();
    let claiming = app.bookkeeper.transact(&payout.merchant, move |tx| match tx.claim_payout(&id, claim) {
        Ok(payout) => Ok(Ok(payout)),
        Err(Error::Refused(refusal)) if refusal.code == "payout_not_pending" => {
            tx.db.payout(&tx.merchant.id, &id).map(Ok)
        }
        Err(Error::Refused(refusal)) => Ok(Err(refusal)),
        Err(Error::Store(error)) => Err(error),
    });
    Ok(claiming.await?)
}
