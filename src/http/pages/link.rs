//! `/l/{id}`: a payment link. Opening it stores nothing, so previews and crawlers do no harm.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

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
    language::{Language, Phrase},
    money::{Row, Wording},
    parts::{Page, Shop, is_delayed, not_found, render, version_of},
    typed_amount::advice_on,
};
use crate::{
    books::{MerchantTx, disputes, open_intent_of},
    domain::{
        Amount, Detail, IntentId, Invoice, Link, LinkId, LinkStatus, LinkTerms, PayerDetails, Pile, Price,
        RefundStatus, Refusal, Time,
    },
    http::{ApiError, App, Result, State, limiter::Client},
    store::{self, Db, IntentFilter, Window},
};

/// How many of a single-use link's latest intents are looked through for money that was not credited.
const INTENTS_SEARCHED: usize = 100;

/// What a payer should know of an invoice before paying again. The intents of any other link are strangers'.
#[derive(Debug, Default)]
struct Standing {
    rows: Vec<Row>,
    refund_status: Option<RefundStatus>,
    /// What it has beyond its total, by the asset's code.
    excesses: BTreeMap<String, Amount>,
    /// The shop holds money that it has not credited, and that is more than dust.
    has_uncounted: bool,
    /// Its latest payment has money that waits for the merchant's decision.
    is_in_review: bool,
    is_delayed: bool,
    is_disputed: bool,
    /// Those of its intents that have money, oldest first, each with the time that it was made.
    payments: Vec<(Time, IntentId)>,
}

impl Standing {
    fn load(app: &App, db: &mut Db, invoice: &Invoice) -> store::Result<Self> {
        let Invoice { link, intents } = invoice;
        let rules = &app.bookkeeper.rules;
        let money = db.money_of(link.id.as_str(), &rules.assets)?;
        let has_uncredited = money.0.iter().any(|pile| pile.reason.is_some());
        let filter = IntentFilter { link: Some(link.id.clone()), ..IntentFilter::default() };
        let searched = if has_uncredited { INTENTS_SEARCHED } else { 1 };
        let latest = db.list_intents(&link.merchant, &filter, &Window::first(searched))?.items;

        let mut payments: BTreeSet<_> = intents.iter().map(|intent| (intent.created_at, intent.id.clone())).collect();
        for intent in &latest {
            if !db.money_of_intent(intent, &rules.assets)?.divisions().is_empty() {
                payments.insert((intent.created_at, intent.id.clone()));
            }
        }

        let is_uncounted = |pile: &Pile| {
            let kept = pile.tally.kept();
            pile.reason.is_some() && !kept.is_zero() && !rules.is_dust_of_listed(&pile.asset, kept)
        };
        let mut standing = Self { has_uncounted: money.0.iter().any(is_uncounted), ..Self::default() };
        for intent in intents {
            if let Some(excess) = invoice.excess_of(intent).nonzero() {
                *standing.excesses.entry(intent.asset.code().to_owned()).or_default() += excess;
            }
        }
        let mut offered = Vec::new();
        let mut wording = Wording::default();
        for intent in intents.iter().chain(latest.first()) {
            standing.is_disputed |= disputes::is_in_doubt(db, intent)?;
            wording.is_denied |= db.disputed_transfer_of(&link.merchant, &intent.id)?.is_some();
        }
        if let Some(last) = latest.first() {
            standing.is_delayed = is_delayed(app, db, &last.account)?;
            wording.is_in_review = db.has_money_in_review(&link.merchant, &last.id)?;
            standing.is_in_review = wording.is_in_review && last.state.is_open();
            offered.extend(last.options.iter().flatten().map(|option| option.asset.clone()));
        }
        let rows = Row::all_of(rules, &money, Wording { offered: &offered, ..wording });
        Ok(Self { rows, refund_status: money.refund_status(), payments: Vec::from_iter(payments), ..standing })
    }
}

struct Visit {
    link: Link,
    shop: Shop,
    is_disabled: bool,
    standing: Standing,
    /// What a new payment would ask for. `None` for an invoice that is paid.
    asks: Option<LinkTerms>,
    is_part_paid: bool,
    /// The answers that an invoice's open payment has. Whoever opens the link next cannot change them.
    answered: Option<PayerDetails>,
}

impl Visit {
    fn load(app: &App, db: &mut Db, id: &LinkId, language: Language) -> store::Result<Option<Self>> {
        let Some(link) = db.any_link(id)? else { return Ok(None) };
        let mut visit = Self {
            shop: Shop::load(app, db, &link.merchant, language)?,
            is_disabled: db.merchant(&link.merchant)?.disabled,
            standing: Standing::default(),
            asks: Some(link.terms.clone()),
            is_part_paid: false,
            answered: None,
            link,
        };
        if let Some(invoice) = db.invoice(&visit.link)? {
            visit.asks = invoice.rest();
            visit.is_part_paid = visit.asks.is_some() && !invoice.paid().is_zero();
            visit.standing = Standing::load(app, db, &invoice)?;
            if !visit.link.terms.collect.is_empty() {
                let open = open_intent_of(db, &visit.link)?;
                visit.answered = open.map(|intent| intent.payer_details).filter(|details| !details.is_empty());
            }
        }
        Ok(Some(visit))
    }

    fn version(&self, app: &App) -> String {
        version_of(&(self.link.status_at(app.now()), self.is_disabled, &self.standing, self.answered.is_some()))
    }
}

/// All that the template can show.
#[derive(Template)]
#[template(path = "link.html")]
struct LinkPage {
    shop: Shop,
    description: Option<String>,
    is_active: bool,
    is_disabled: bool,
    is_paid: bool,
    is_part_paid: bool,
    /// `None` where the payer chooses the amount.
    total: Option<String>,
    is_converted: bool,
    /// Of the amount that the payer chooses.
    unit: String,
    least: Option<String>,
    most: Option<String>,
    standing: Standing,
    /// `None` unless it is an invoice, whose page keeps itself current.
    version: Option<String>,
    asked: Vec<Detail>,
    is_answered: bool,
    /// What the payer has typed, if it was refused.
    form: Form,
    problem: Option<String>,
}

impl Page for LinkPage {}

impl LinkPage {
    fn new(app: &App, visit: Visit) -> Self {
        let version = visit.link.single_use.then(|| visit.version(app));
        let Visit { link, shop, is_disabled, standing, asks, is_part_paid, answered } = visit;
        let terms = asks.as_ref().unwrap_or(&link.terms);
        Self {
            is_active: link.status_at(app.now()) == LinkStatus::Active,
            is_disabled,
            is_paid: asks.is_none(),
            is_part_paid,
            total: total(terms, shop.language),
            is_converted: terms.options.is_none() && (terms.price.is_some() || terms.currency.is_some()),
            unit: unit_of(terms),
            least: terms.min_amount.map(|least| in_unit(terms, least, shop.language)),
            most: terms.max_amount.map(|most| in_unit(terms, most, shop.language)),
            standing,
            version,
            asked: if answered.is_some() { Vec::new() } else { link.terms.collect },
            is_answered: answered.is_some(),
            form: Form::default(),
            problem: None,
            description: link.terms.description,
            shop,
        }
    }
}

fn unit_of(terms: &LinkTerms) -> String {
    terms.currency.clone().or_else(|| terms.asset_code()).unwrap_or_default()
}

/// An amount that the payer could choose, spelled as they would type it.
fn in_unit(terms: &LinkTerms, amount: Amount, language: Language) -> String {
    match terms.currency() {
        Some(currency) => language.price(&Price { amount, currency }),
        None => language.money(amount, &unit_of(terms)),
    }
}

fn total(terms: &LinkTerms, language: Language) -> Option<String> {
    if let Some(price) = terms.fixed_price() {
        return Some(language.price(&price));
    }
    if let Some(amount) = terms.fixed_amount() {
        return Some(language.money(amount, &terms.asset_code()?));
    }
    let options: Vec<_> = terms.fixed_options().iter().map(|it| language.money(it.amount, &it.asset)).collect();
    (!options.is_empty()).then(|| options.join(&format!(" {} ", language.say("or"))))
}

pub async fn show(app: State, Path(id): Path<LinkId>, language: Language) -> Result<Response> {
    match app.visit(id.clone(), move |app, db| Visit::load(app, db, &id, language)).await? {
        Some(visit) => render(StatusCode::OK, &LinkPage::new(&app, visit)),
        None => not_found(language, "no_link"),
    }
}

pub async fn status(app: State, Path(id): Path<LinkId>, language: Language) -> Result<Json<Value>> {
    let visit = app.visit(id.clone(), move |app, db| Visit::load(app, db, &id, language)).await?;
    let visit = visit.ok_or_else(|| Refusal::not_found("link_not_found"))?;
    Ok(Json(json!({ "version": visit.version(&app) })))
}

pub(super) async fn pay(
    app: State,
    Path(id): Path<LinkId>,
    Extension(client): Extension<Client>,
    language: Language,
    form: Form,
) -> Result<Response> {
    let visit = app.visit(id.clone(), move |app, db| Visit::load(app, db, &id, language)).await?;
    let Some(visit) = visit else { return not_found(language, "no_link") };

    let (status, problem) = match Entries::read(&visit, &form) {
        Err(advice) => (StatusCode::BAD_REQUEST, advice),
        Ok(entries) => match start_payment(&app, &visit.link, entries, client).await {
            Ok(intent) => return Ok(Redirect::to(&format!("../pay/{intent}")).into_response()),
            Err(refusal) => (refusal.status, for_payer(&refusal, &visit.shop)),
        },
    };
    let page = LinkPage { form, problem: Some(problem.to_string()), ..LinkPage::new(&app, visit) };
    render(status, &page)
}

/// What the form says.
struct Entries {
    chosen: Option<Amount>,
    details: PayerDetails,
}

impl Entries {
    fn read(visit: &Visit, form: &Form) -> Result<Self, Phrase> {
        let language = visit.shop.language;
        let terms = visit.asks.as_ref().unwrap_or(&visit.link.terms);
        let on_amount =
            |mistyped| advice_on(mistyped, &unit_of(terms), |amount| in_unit(terms, amount, language), language);
        let on_detail = |detail: Detail| {
            let key = match detail {
                Detail::Email => "bad_email",
                Detail::Name => "bad_name",
                Detail::Note => "bad_note",
            };
            language.say(key).with("most", detail.max_chars())
        };
        let chosen = terms.chosen_amount(&form.text("amount"), language.decimal_mark()).map_err(on_amount)?;

        let asked = &visit.link.terms.collect;
        let has_answers = asked.iter().any(|detail| form.field(detail.as_str()).is_some());
        let details = match &visit.answered {
            Some(earlier) if !has_answers => earlier.clone(),
            _ => PayerDetails::read(asked, |detail| form.text(detail.as_str())).map_err(on_detail)?,
        };
        Ok(Self { chosen, details })
    }
}

async fn start_payment(app: &Arc<App>, link: &Link, entries: Entries, client: Client) -> Result<IntentId> {
    let Entries { chosen, details } = entries;
    link.require_active(app.now())?;
    let request = link.terms.request(chosen);
    let crowd = app.limiter.count_post(&link.id, client)?;
    let quotes = app.quotes_for(&link.merchant, &request).await;

    let id = link.id.clone();
    let shared = app.clone();
    let turn = app.visitors.turn(&format!("posts to {id}")).await;
    let job = move |tx: &mut MerchantTx| -> crate::Result<_> {
        let _turn = turn;
        let quotes = quotes.map(|quotes| shared.offered(quotes, &request, &tx.merchant.account));
        let intent = tx.pay_link(&id, chosen, details, crowd, quotes)?;
        shared.require_receivable(&intent)?;
        Ok(intent.id)
    };
    Ok(app.bookkeeper.transact(&link.merchant, job).await?)
}

/// The API's words are for the merchant, and may tell of its customers or its sources.
fn for_payer(refusal: &ApiError, shop: &Shop) -> Phrase {
    match refusal.code.as_str() {
        "invalid_amount" => shop.say("bad_amount"),
        "link_busy" | "rate_limited" => shop.say("link_busy"),
        "payment_on_hold" => shop.say("link_being_paid"),
        "rate_unavailable" => shop.say("no_rate"),
        _ if refusal.status.is_server_error() => shop.say("not_started"),
        _ => shop.say("link_refused"),
    }
}
