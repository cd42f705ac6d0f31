//! Horizon: paging for proof, and an event stream for speed.

pub(super) mod record;

use std::sync::Arc;

use futures_util::{StreamExt, stream::BoxStream};
use serde::Deserialize;
use serde_json::{Value, value::RawValue};
use url::Url;

use self::record::{Reading, Supplement};
use super::{
    AccountState, Found, Page, Provider, Result, SourceError, Target, Tip, Trustline,
    provider::{PATIENT, QUICK},
};
use crate::domain::{Account, Amount, Fault, LedgerClose, Position, Time, WatchScope};

/// Horizon's most. A reply that is too large is asked for again with each smaller limit.
const PAGE_LIMITS: [usize; 3] = [200, 20, 1];

#[derive(Deserialize)]
struct Collection<T> {
    #[serde(rename = "_embedded")]
    embedded: Embedded<T>,
}

#[derive(Deserialize)]
struct Embedded<T> {
    records: Vec<T>,
}

/// Built from tokens, never from a reply's links, which name the host that the server thinks it has.
fn url(provider: &Provider, path: &[&str]) -> Url {
    let mut url = provider.place.url.clone();
    if let Ok(mut segments) = url.path_segments_mut() {
        segments.pop_if_empty().extend(path);
    }
    url
}

fn payments_url(provider: &Provider, scope: &WatchScope, after: Position, limit: usize) -> Url {
    let mut url = match scope {
        WatchScope::Account(account) => url(provider, &["accounts", account.as_str(), "payments"]),
        _ => url(provider, &["payments"]),
    };
    let (cursor, limit) = (after.to_string(), limit.to_string());
    url.query_pairs_mut().extend_pairs([
        ("cursor", cursor.as_str()),
        ("limit", &limit),
        ("order", "asc"),
        ("join", "transactions"),
    ]);
    url
}

/// `None` if Horizon has no such thing.
async fn get(provider: &Provider, url: Url, timeout: std::time::Duration) -> Result<Option<String>> {
    match provider.fetch(url, None, timeout).await {
        Err(SourceError::NotFound) => Ok(None),
        other => other.map(Some),
    }
}

fn parse<'a, T: Deserialize<'a>>(json: &'a str, what: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| SourceError::unexpected(what, error))
}

pub(super) async fn tip(provider: &Provider) -> Result<Tip> {
    #[derive(Deserialize)]
    struct Root {
        history_latest_ledger: u32,
        history_latest_ledger_closed_at: Time,
        history_elder_ledger: u32,
        network_passphrase: String,
    }
    let root: Root = parse(&provider.fetch(provider.place.url.clone(), None, QUICK).await?, "Horizon's root")?;
    if root.network_passphrase != provider.rules.network.passphrase() {
        return Err(SourceError::Fault(Fault::WrongNetwork));
    }
    if root.history_latest_ledger == 0 {
        return Err(SourceError::Failed("it has not ingested any ledger yet".into()));
    }
    let latest = LedgerClose { ledger: root.history_latest_ledger, at: root.history_latest_ledger_closed_at };
    Ok(Tip { latest, oldest: root.history_elder_ledger, oldest_at: None })
}

pub(super) async fn ledger(provider: &Provider, ledger: u32) -> Result<Option<LedgerClose>> {
    #[derive(Deserialize)]
    struct Ledger {
        closed_at: Time,
    }
    let json = get(provider, url(provider, &["ledgers", &ledger.to_string()]), QUICK).await?;
    json.map(|json| Ok(LedgerClose { ledger, at: parse::<Ledger>(&json, "a ledger")?.closed_at })).transpose()
}

pub(super) async fn page(provider: &Provider, target: &Target, after: Position, tip: &Tip) -> Result<Page> {
    let mut reply = Err(SourceError::TooLarge);
    for limit in PAGE_LIMITS {
        if matches!(reply, Err(SourceError::TooLarge)) {
            reply = get(provider, payments_url(provider, &target.scope, after, limit), PATIENT).await;
        }
    }
    let json = match (reply?, &target.scope) {
        (Some(json), _) => json,
        // An account without history is a 404, and simply has no payments.
        (None, WatchScope::Account(_)) => return Ok(Page { found: Found::default(), cursor: after, is_last: true }),
        (None, _) => return Err(SourceError::NotFound),
    };
    let records = parse::<Collection<&RawValue>>(&json, "a page of payments")?.embedded.records;
    let records: Vec<_> = records.into_iter().map(RawValue::get).collect();
    let (found, cursor, _) = read_all(provider, target, &records, after).await?;
    if cursor == after && records.len() >= PAGE_LIMITS[0] {
        return Err(SourceError::unexpected("a page of payments", "none of its records lies after the cursor"));
    }
    // A short page is not taken for the end: a provider may cap pages below what was asked for.
    Ok(Page { found, cursor, is_last: cursor == after || cursor > Position::end_of(tip.latest.ledger) })
}

/// Gives what was found, the place reached, and whether every record was read and had a place.
async fn read_all(
    provider: &Provider,
    target: &Target,
    records: &[&str],
    after: Position,
) -> Result<(Found, Position, bool)> {
    let (mut found, mut cursor, mut are_placed) = (Found::default(), after, true);
    let mut last_time = None;
    for json in records {
        let reading =
            match read_whole(provider, target, json, (cursor, last_time.unwrap_or_else(|| provider.clock.now()))).await
            {
                Ok(reading) if reading.position.is_some_and(|position| position <= cursor) => continue,
                Ok(reading) => reading,
                Err(error) if cursor == after => return Err(error),
                // Under a request limit, a page that had to succeed as a whole might never.
                Err(error) => {
                    provider.failed(&error);
                    return Ok((found, cursor, false));
                }
            };
        are_placed &= reading.position.is_some();
        (cursor, last_time) = (reading.position.unwrap_or(cursor), reading.closed_at.or(last_time));
        found.movements.extend(reading.movements);
    }
    Ok((found, cursor, are_placed))
}

/// Reads a record, and fetches what it does not say itself.
async fn read_whole(provider: &Provider, target: &Target, json: &str, fallback: (Position, Time)) -> Result<Reading> {
    let mut supplement = Supplement::default();
    let mut reading = record::read(json, target, &supplement, fallback);
    if let Some(position) = reading.position.filter(|_| reading.lacks_amount) {
        supplement.merged = Some(merged_amount(provider, position).await?);
        reading = record::read(json, target, &supplement, fallback);
    }
    if let Some(hash) = &reading.lacks_transaction {
        supplement.transaction = Some(provider.fetch(url(provider, &["transactions", hash]), None, PATIENT).await?);
        reading = record::read(json, target, &supplement, fallback);
    }
    Ok(reading)
}

async fn merged_amount(provider: &Provider, merge: Position) -> Result<Amount> {
    let json = provider.fetch(url(provider, &["operations", &merge.to_string(), "effects"]), None, QUICK).await?;
    let effects = parse::<Collection<Value>>(&json, "a page of effects")?.embedded.records;
    // A lagging server answers with no effects at all, which means "ask again" and never zero.
    let credit = effects.iter().find_map(record::credit_in);
    credit
        .map(|(_, amount)| amount)
        .ok_or_else(|| SourceError::Failed(format!("it does not have the effects of operation {merge} yet")))
}

pub(super) fn follow(provider: Arc<Provider>, target: Target, after: Position) -> BoxStream<'static, Result<Page>> {
    let records = provider.events(payments_url(&provider, &target.scope, after, PAGE_LIMITS[0]));
    let pages = records.ready_chunks(PAGE_LIMITS[0]).then(move |chunk| {
        let (provider, target) = (provider.clone(), target.clone());
        async move {
            let records: Vec<_> = chunk.iter().map_while(|item| item.as_deref().ok()).collect();
            let page = match read_all(&provider, &target, &records, after).await {
                Ok((found, cursor, true)) => Ok(Page { found, cursor, is_last: false }),
                // It may be a frame cut short rather than a strange record. Paging will tell.
                Ok(_) => Err(SourceError::Failed("an event that is no record".into())),
                Err(error) => Err(error),
            };
            futures_util::stream::iter(std::iter::once(page).chain(chunk.into_iter().find_map(Result::err).map(Err)))
        }
    });
    pages.flatten().boxed()
}

pub(super) async fn account(provider: &Provider, account: &Account) -> Result<AccountState> {
    let Some(json) = get(provider, url(provider, &["accounts", account.as_str()]), QUICK).await? else {
        return Ok(AccountState::default());
    };
    let account: Value = parse(&json, "an account")?;
    let balances =
        account["balances"].as_array().ok_or_else(|| SourceError::unexpected("an account", "it has no balances"))?;
    let trustline = |line: &Value| {
        let amount = |field: &str| line[field].as_str().and_then(|text| text.parse::<Amount>().ok());
        Some(Trustline {
            asset: record::asset(
                line["asset_type"].as_str(),
                line["asset_code"].as_str(),
                line["asset_issuer"].as_str(),
            )?,
            is_authorized: line["is_authorized"] != false,
            is_full: amount("limit")? <= amount("balance")? + amount("buying_liabilities").unwrap_or_default(),
        })
    };
    let requires_memo = account["data"]["config.memo_required"] == "MQ==";
    Ok(AccountState { exists: true, trustlines: balances.iter().filter_map(trustline).collect(), requires_memo })
}
