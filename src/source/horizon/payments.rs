//! Horizon's `/payments`, as pages and as a stream.

use std::sync::Arc;

use futures_util::{StreamExt, stream};

use serde_json::{Value, value::RawValue};
use url::Url;

use super::{
    Horizon, PAGE_LIMIT,
    envelope::Envelopes,
    placeholder::Neighbour,
    record::{self, Reading, Supplement},
    records_in,
};
use crate::{
    domain::{Account, Amount, Found, Position, Seen, Time, WatchScope},
    lock,
    source::{
        Page, PageStream, Result, SourceError, Target, Tip,
        client::{PATIENT, QUICK},
        plausibility::contradiction,
    },
};

/// A reply that is too large is asked for again with each of these.
const SMALLER_LIMITS: [usize; 2] = [20, 1];

/// A quiet account's cursor is never this far back, unless there has been an outage or a command has asked.
const FAR_LEDGERS: u32 = 1000;

#[derive(Clone, Copy)]
enum List {
    /// Horizon searches all of an account's operations after the cursor for these. With many offers and few
    /// payments, that runs out of time.
    Payments,
    /// The same records among all the others. It takes more pages, but each is quick.
    Operations,
}

/// What a run of records came to.
struct Records {
    found: Found,
    /// Of each record that has one, in order.
    places: Vec<Position>,
    /// Every record was read, and had a place.
    are_whole: bool,
}

impl Horizon {
    fn list_url(&self, list: List, scope: &WatchScope, after: Position, limit: usize) -> Url {
        let mut url = match (scope, list) {
            (WatchScope::Account(account), List::Payments) => self.url(&["accounts", account.as_str(), "payments"]),
            (WatchScope::Account(account), List::Operations) => self.url(&["accounts", account.as_str(), "operations"]),
            _ => self.url(&["payments"]),
        };
        url.query_pairs_mut()
            .append_pair("cursor", &after.to_string())
            .append_pair("limit", &limit.to_string())
            .append_pair("order", "asc")
            .append_pair("join", "transactions");
        url
    }

    /// Far from the tip, a list that has failed gives way to the other one.
    async fn fetch_from_either_list(&self, scope: &WatchScope, after: Position, tip: &Tip) -> Result<Option<String>> {
        if tip.latest.ledger.saturating_sub(after.ledger()) <= FAR_LEDGERS {
            lock(&self.slow_to_search).remove(scope);
            return self.fetch_page(List::Payments, scope, after).await;
        }
        let list = if lock(&self.slow_to_search).contains(scope) { List::Operations } else { List::Payments };
        let reply = self.fetch_page(list, scope, after).await;
        if reply.as_ref().is_err_and(|error| error.was_sent() && !error.is_request_limit()) {
            match list {
                List::Payments => lock(&self.slow_to_search).insert(scope.clone()),
                List::Operations => lock(&self.slow_to_search).remove(scope),
            };
        }
        reply
    }

    async fn fetch_page(&self, list: List, scope: &WatchScope, after: Position) -> Result<Option<String>> {
        for limit in [PAGE_LIMIT].into_iter().chain(SMALLER_LIMITS) {
            match self.get(self.list_url(list, scope, after, limit), PATIENT).await {
                Err(SourceError::TooLarge) => continue,
                reply => return reply,
            }
        }
        Err(SourceError::TooLarge)
    }

    pub(super) async fn page_of_payments(&self, target: &Target, after: Position, tip: &Tip) -> Result<Page> {
        let json = self.fetch_from_either_list(&target.scope, after, tip).await?.ok_or(SourceError::NotFound)?;
        let texts: Vec<_> = records_in(&json, "payments")?.into_iter().map(RawValue::get).collect();

        let Records { found, places, .. } = self.read_records(target, &texts, after).await?;
        if places.is_empty() && texts.len() >= PAGE_LIMIT {
            return Err(SourceError::unexpected("a page of payments", "none of its records has a paging_token"));
        }
        // A record that is newer than the tip is stored, but only the root vouches for a cursor.
        let within_tip = places.partition_point(|place| *place <= tip.end());
        let cursor = places[..within_tip].last().copied().unwrap_or(after);
        // A short page is not taken for the end: a provider may cap pages below what was asked for.
        let is_last = places.is_empty() || within_tip < places.len();
        Ok(Page { found, cursor, through: is_last.then_some(tip.latest) })
    }

    pub(super) fn stream_of_payments(self: Arc<Self>, target: Target, after: Position) -> PageStream {
        let events = self.client.events(self.list_url(List::Payments, &target.scope, after, PAGE_LIMIT));
        let pages = events.ready_chunks(PAGE_LIMIT).then(move |arrived| {
            let horizon = self.clone();
            let target = target.clone();
            async move { stream::iter(horizon.read_arrivals(&target, arrived, after).await) }
        });
        pages.flatten().boxed()
    }

    /// The records that arrived together, as one page, and then the failure that followed them, if any.
    async fn read_arrivals(&self, target: &Target, arrived: Vec<Result<String>>, after: Position) -> Vec<Result<Page>> {
        let texts: Vec<_> = arrived.iter().map_while(|event| event.as_deref().ok()).collect();
        let page = match self.read_records(target, &texts, after).await {
            Ok(Records { found, places, are_whole: true }) => {
                Ok(Page { found, cursor: places.last().copied().unwrap_or(after), through: None })
            }
            // It may be a frame cut short rather than a strange record. Paging will tell.
            Ok(_) => Err(SourceError::Failed("an event that is no record".into())),
            Err(error) => Err(error),
        };
        match arrived.into_iter().find_map(Result::err) {
            Some(failure) => vec![page, Err(failure)],
            None => vec![page],
        }
    }

    async fn read_records(&self, target: &Target, texts: &[&str], after: Position) -> Result<Records> {
        let mut records = Records { found: Found::default(), places: Vec::new(), are_whole: true };
        let mut neighbour = Neighbour { position: after, closed_at: self.client.clock.now() };
        let mut envelopes = Envelopes::new(&self.rules.network);
        for json in texts {
            let reading = match self.read_record(target, json, neighbour, &mut envelopes).await {
                Ok(reading) => reading,
                Err(error) if records.places.is_empty() => return Err(error),
                // Under a request limit, a page that had to succeed as a whole might never.
                Err(error) => {
                    if error.is_failure() {
                        self.client.failed(&error);
                    }
                    records.are_whole = false;
                    break;
                }
            };
            match reading.position {
                Some(position) => {
                    check_place(&reading, position, neighbour.position)?;
                    records.places.push(position);
                    neighbour.position = position;
                }
                None => records.are_whole = false,
            }
            neighbour.closed_at = reading.closed_at.unwrap_or(neighbour.closed_at);
            records.found.seen.extend(reading.seen);
        }
        if let Some(last) = records.places.last() {
            self.require_near_tip(*last).await?;
        }
        Ok(records)
    }

    pub(super) fn operation_url(&self, position: Position) -> Url {
        let mut url = self.url(&["operations", &position.to_string()]);
        url.query_pairs_mut().append_pair("join", "transactions");
        url
    }

    /// Reads the record of an operation that was asked for by itself.
    pub(super) async fn read_operation(
        &self,
        account: &Account,
        json: &str,
        position: Position,
        closed_at: Time,
    ) -> Result<Vec<Seen>> {
        let neighbour = Neighbour { position, closed_at };
        let mut envelopes = Envelopes::new(&self.rules.network);
        let reading = self.read_record(&Target::account(account), json, neighbour, &mut envelopes).await?;
        if reading.position != Some(position) {
            return Err(contradiction(format_args!("it is not about operation {position}")));
        }
        match reading.disagreement {
            Some(field) => Err(contradiction(format_args!("operation {position} disagrees with its {field}"))),
            None => Ok(reading.seen),
        }
    }

    /// Reads a record, and fetches what it does not say itself.
    async fn read_record(
        &self,
        target: &Target,
        json: &str,
        neighbour: Neighbour,
        envelopes: &mut Envelopes<'_>,
    ) -> Result<Reading> {
        let mut read = |supplement: &Supplement| record::read(json, target, supplement, neighbour, Some(envelopes));
        let mut supplement = Supplement::default();
        let mut reading = read(&supplement);
        if reading.lacks_amount
            && let Some(merge) = reading.position
        {
            supplement.merged = Some(self.merged_amount(merge).await?);
            reading = read(&supplement);
        }
        if let Some(hash) = &reading.lacks_transaction {
            let url = self.url(&["transactions", hash]);
            let position = reading.position.unwrap_or_default();
            supplement.transaction = Some(self.get(url, PATIENT).await?.ok_or_else(|| not_yet(position))?);
            reading = read(&supplement);
        }
        Ok(reading)
    }

    async fn merged_amount(&self, merge: Position) -> Result<Amount> {
        let url = self.url(&["operations", &merge.to_string(), "effects"]);
        let json = self.client.fetch(url, None, QUICK).await?;
        let effects: Vec<Value> = records_in(&json, "effects")?;
        match effects.iter().find_map(record::credit_in) {
            Some(credit) => Ok(credit.amount),
            // A lagging server answers with no effects at all, which means "ask again" and never zero.
            None => Err(not_yet(merge)),
        }
    }
}

/// For a server that lacks a part of the operation at `position`, which another has listed.
fn not_yet(position: Position) -> SourceError {
    SourceError::NotYet { latest: position.ledger().saturating_sub(1), closed_at: None }
}

/// `before` is the place of the record before, or else the cursor.
fn check_place(reading: &Reading, position: Position, before: Position) -> Result<()> {
    if position <= before {
        return Err(contradiction(format_args!("record {position} does not come after {before}")));
    }
    match reading.disagreement {
        Some(field) => Err(contradiction(format_args!("record {position} disagrees with its {field}"))),
        None => Ok(()),
    }
}
