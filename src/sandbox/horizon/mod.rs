//! Horizon's routes, answered from a chain.

mod history;
mod records;

use axum::http::StatusCode;
use serde_json::{Value, json};
use url::{Url, form_urlencoded};

use self::records::LINKS;
use super::{Chain, Quirks, account, applied::ListedPayment, chain::History, submission};
use crate::domain::{Account, Address, Amount, Asset, Position};

const DEFAULT_LIMIT: usize = 10;
const MAX_LIMIT: usize = 200;

/// The body of a reply that is an error.
pub(super) fn problem(status: u16) -> String {
    let reason = StatusCode::from_u16(status).ok().and_then(|status| status.canonical_reason());
    let title = reason.unwrap_or_default();
    let kind = format!("https://stellar.org/horizon-errors/{}", title.to_lowercase().replace(' ', "_"));
    json!({ "type": kind, "title": title, "status": status }).to_string()
}

pub(super) struct PaymentRecord {
    pub position: Position,
    pub json: String,
}

pub(super) struct PaymentsQuery {
    /// `None` for the whole network.
    account: Option<String>,
    pub cursor: Position,
    pub limit: usize,
    joins: bool,
}

impl PaymentsQuery {
    /// `None` unless the URL is a valid request for payments.
    pub fn of(url: &Url) -> Option<Self> {
        let segments: Vec<_> = url.path_segments()?.collect();
        let account = match segments[..] {
            [.., "accounts", account, "payments"] if !account.is_empty() => Some(account.to_owned()),
            [.., "payments"] => None,
            _ => return None,
        };

        let cursor = match parameter(url, "cursor") {
            Some(cursor) => cursor.parse().ok()?,
            None => 0,
        };
        let limit = match parameter(url, "limit") {
            Some(limit) => limit.parse().ok()?,
            None => DEFAULT_LIMIT,
        };
        if !(1..=MAX_LIMIT).contains(&limit) {
            return None;
        }
        Some(Self { account, cursor: Position(cursor), limit, joins: parameter(url, "join").is_some() })
    }

    /// Like Horizon, it silently moves a cursor that is too old up to the oldest ledger it holds.
    pub fn records(&self, chain: &Chain, quirks: &Quirks) -> Vec<PaymentRecord> {
        let history = chain.history();
        let listed = match &self.account {
            Some(account) => history.payments_of(account),
            None => &history.payments,
        };

        let count_through = |position: Position| listed.partition_point(|payment| payment.position <= position);
        let first_asked = count_through(self.cursor).saturating_sub(quirks.overlap);
        let first_held = count_through(Position::before(quirks.oldest(&history)));
        let end = count_through(Position::end_of(quirks.latest_in_pages(&history)));
        let held = listed.get(first_asked.max(first_held)..end).unwrap_or_default();

        let limit = match quirks.page_cap {
            Some(cap) => self.limit.min(cap + quirks.overlap),
            None => self.limit,
        };
        let joins = self.joins && !quirks.no_join;
        let render = |payment: &ListedPayment| PaymentRecord {
            position: payment.position,
            json: records::payment(payment, joins, quirks),
        };
        held.iter().filter(|payment| !quirks.omits(&payment.applied)).take(limit).map(render).collect()
    }
}

fn parameter(url: &Url, name: &str) -> Option<String> {
    let (_, value) = url.query_pairs().find(|(key, _)| key == name)?;
    Some(value.into_owned())
}

pub(super) fn answer(chain: &Chain, quirks: &Quirks, url: &Url) -> Result<String, StatusCode> {
    if let Some(query) = PaymentsQuery::of(url) {
        return get_payments(chain, quirks, &query, url.path());
    }

    let history = chain.history();
    let segments: Vec<_> = url.path_segments().ok_or(StatusCode::NOT_FOUND)?.collect();
    let reply = match segments[..] {
        [.., "ledgers"] => history::ledgers(&history, quirks, url),
        [.., "ledgers", sequence] => get_ledger(&history, quirks, sequence)?,
        [.., "transactions", hash] => {
            records::transaction(quirks.find_transaction(&history, hash).ok_or(StatusCode::NOT_FOUND)?)
        }
        [.., "operations", id, "effects"] => get_effects(&history, id),
        [.., "operations", id] => return history::operation(&history, quirks, id),
        [.., "accounts", id, "transactions"] => history::transactions(&history, quirks, id, url),
        [.., "accounts", id, "operations"] => history::operations(&history, quirks, id, url),
        [.., "accounts", id, "effects"] => history::effects(&history, quirks, id, url),
        [.., "fee_stats"] => json!({ "fee_charged": submission::fees(quirks) }),
        [.., "paths", "strict-receive"] => get_paths(url).ok_or(StatusCode::BAD_REQUEST)?,
        [.., "accounts", id] if quirks.denies(id) => return Err(StatusCode::NOT_FOUND),
        [.., "accounts", id] => get_account(chain, &history, quirks, id),
        _ => get_root(chain, &history, quirks),
    };
    Ok(reply.to_string())
}

fn get_payments(chain: &Chain, quirks: &Quirks, query: &PaymentsQuery, path: &str) -> Result<String, StatusCode> {
    if let Some(account) = &query.account
        && chain.history().payments_of(account).is_empty()
    {
        return Err(StatusCode::NOT_FOUND);
    }

    let records = query.records(chain, quirks);
    let next = records.last().map_or(query.cursor, |last| last.position);
    let href = |cursor: Position| format!("{LINKS}{path}?cursor={cursor}&limit={}&order=asc", query.limit);
    let links = json!({ "self": { "href": href(query.cursor) }, "next": { "href": href(next) } });

    let records: Vec<_> = records.into_iter().map(|record| record.json).collect();
    Ok(format!(r#"{{"_links":{links},"_embedded":{{"records":[{}]}}}}"#, records.join(",")))
}

fn get_ledger(history: &History, quirks: &Quirks, sequence: &str) -> Result<Value, StatusCode> {
    let ledger: u32 = sequence.parse().map_err(|_| StatusCode::BAD_REQUEST)?;
    if ledger < quirks.oldest(history) {
        return Err(StatusCode::GONE);
    }
    if ledger > quirks.latest(history) || quirks.hole.contains(&ledger) {
        return Err(StatusCode::NOT_FOUND);
    }
    Ok(json!({ "sequence": ledger, "closed_at": history.closed_at(ledger) }))
}

fn get_effects(history: &History, operation_id: &str) -> Value {
    let payment = history.payments.iter().find(|payment| payment.position.to_string() == operation_id);
    let effects = match payment.and_then(|payment| payment.op().pays().first()) {
        Some(pay) => vec![records::credit_effect(operation_id, pay)],
        None => Vec::new(),
    };
    json!({ "_embedded": { "records": effects } })
}

fn get_account(chain: &Chain, history: &History, quirks: &Quirks, id: &str) -> Value {
    let trusted = if quirks.lacks_trustlines(&Account::unchecked(id)) { Vec::new() } else { issued_assets(chain) };
    let balance = |asset: &Asset| history.balances.after(&Address::unchecked(id), asset, quirks.latest(history));
    let latest = history.latest_sent(&Address::unchecked(id), quirks.latest(history));
    records::account_details(id, latest, &trusted, balance)
}

/// Any asset can be bought with any other, directly.
fn get_paths(url: &Url) -> Option<Value> {
    let amount: Amount = parameter(url, "destination_amount")?.parse().ok()?;
    let bought = match parameter(url, "destination_asset_code") {
        Some(code) => Asset::issued(&code, parameter(url, "destination_asset_issuer")?.parse().ok()?).ok()?,
        None => Asset::Native,
    };
    let mut ways = Vec::new();
    for name in parameter(url, "source_assets")?.split(',') {
        let spent = name.parse().ok()?;
        let cost = submission::cost(&spent, &bought, amount);
        ways.push(records::merged([
            records::prefixed("source_", records::asset_fields(&spent)),
            records::prefixed("destination_", records::asset_fields(&bought)),
            json!({ "source_amount": cost.to_fixed(), "destination_amount": amount.to_fixed(), "path": [] }),
        ]));
    }
    Some(json!({ "_embedded": { "records": ways } }))
}

/// `POST /transactions_async`, whose status and body both tell the outcome.
pub(super) fn post_transaction(chain: &Chain, quirks: &Quirks, form: &str) -> (StatusCode, String) {
    let (_, envelope) = form_urlencoded::parse(form.as_bytes()).find(|(name, _)| name == "tx").unwrap_or_default();
    match submission::submit(chain, quirks, &envelope) {
        _ if quirks.times_out_submissions => (StatusCode::GATEWAY_TIMEOUT, problem(504)),
        Ok(hash) => (StatusCode::CREATED, json!({ "tx_status": "PENDING", "hash": hash }).to_string()),
        Err(result) => {
            (StatusCode::BAD_REQUEST, json!({ "tx_status": "ERROR", "error_result_xdr": result }).to_string())
        }
    }
}

fn get_root(chain: &Chain, history: &History, quirks: &Quirks) -> Value {
    let latest = quirks.latest(history);
    json!({
        "history_latest_ledger": latest,
        "history_latest_ledger_closed_at": history.closed_at(latest),
        "history_elder_ledger": quirks.oldest(history),
        "network_passphrase": quirks.claimed_network(chain).passphrase(),
        "current_protocol_version": quirks.protocol(),
    })
}

/// What every account trusts: Circle's assets, or the sandbox's own where there are none.
fn issued_assets(chain: &Chain) -> Vec<Asset> {
    let asset = |code| Asset::of_circle(code, &chain.network).or_else(|| Asset::issued(code, account("issuer")).ok());
    ["USDC", "EURC"].into_iter().filter_map(asset).collect()
}
