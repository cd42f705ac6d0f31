//! The fee events and asset events that explain an account's balances.

use std::collections::BTreeMap;

use futures_util::FutureExt;
use stellar_xdr::ScVal;

use super::{
    Pointer, Rpc,
    events::{self, Event},
    filters,
    search::Stretch,
    transaction::Nature,
    xdr::{address_in, asset_contract, field, name_in},
};
use crate::{
    domain::{Account, AdjustmentKind, Amount, Asset, Changes, Network, Position},
    source::{Activity, Details, Fee, Part, Result, Target, operation::tx_hash, plausibility::contradiction},
};

impl Rpc {
    pub(super) async fn page_of_fees(&self, account: &Account, after: Position, last: u32) -> Result<Part<Fee>> {
        let filters = filters::for_fees(account, &self.rules.network);
        let Stretch { mut events, mut end, .. } = self.events_matching(&filters, after, last).await?;
        // A contract call's refund comes at the end of its ledger, far from its charge.
        while !end.ends_a_ledger() {
            let rest = self.events_matching(&filters, end, end.ledger()).await?;
            events.extend(rest.events);
            end = rest.end;
        }

        let lumens = asset_contract(&Asset::Native, &self.rules.network);
        let mut fees: BTreeMap<_, Fee> = BTreeMap::new();
        for event in &events {
            let is_ours = event.contract_id == lumens && name_of(event) == "fee" && is_party(event, 1, account);
            if !is_ours {
                continue;
            }
            let Some(amount) = amount_in(event) else { continue };
            let Some(tx_hash) = tx_hash(&event.tx_hash) else { continue };
            let close = event.close();
            let fee = Fee { tx_hash: tx_hash.clone(), close, amount: Amount::ZERO };
            fees.entry((close, tx_hash)).or_insert(fee).amount += amount;
        }
        Ok(Part { items: fees.into_values().collect(), next: next_after(end, last) })
    }

    pub(super) async fn page_of_activity<'a>(
        &'a self,
        account: &'a Account,
        after: Position,
        last: u32,
    ) -> Result<Part<Activity<'a>>> {
        let stretch = self.events_matching(&filters::for_activity(account), after, last).await?;
        let mut items = Vec::new();
        for events in stretch.events.chunk_by(|a, b| a.id.toid == b.id.toid) {
            let genuine: Vec<_> =
                events.iter().filter_map(|event| change_in(event, account, &self.rules.network)).collect();
            if genuine.is_empty() {
                continue;
            }
            let mut changes = Changes::default();
            for (asset, amount) in genuine {
                changes.add(&asset, amount);
            }
            let details = self.details(account, events.to_vec(), changes.clone()).boxed();
            items.push(Activity {
                position: events[0].id.position(),
                closed_at: events[0].ledger_closed_at,
                is_trade: looks_like_a_trade(events, &changes),
                tx_hash: tx_hash(&events[0].tx_hash),
                changes,
                details,
            });
        }
        Ok(Part { items, next: next_after(stretch.end, last) })
    }

    /// `events` are those of one operation.
    async fn details(&self, account: &Account, events: Vec<Event>, mut changes: Changes) -> Result<Details> {
        let position = events[0].id.position();
        let closed_at = events[0].ledger_closed_at;
        let tx_hash = tx_hash(&events[0].tx_hash).ok_or_else(|| contradiction("an event has no transaction hash"))?;
        let transaction = self.transaction(Pointer { hash: tx_hash.clone(), position, closed_at }).await?;

        let watchlist = Target::account(account).accounts;
        let mut seen = Vec::new();
        for operation in events::operations(&events, &watchlist, &self.rules.network) {
            seen.extend(operation.seen(transaction.as_ref(), &watchlist));
        }

        let nature = transaction.zip(position.operation_index()).and_then(|(it, index)| it.nature(index, account));
        let kind = match nature {
            Some(Nature::Claim) => return Ok(Details::of_claim(account, position, closed_at, tx_hash, changes)),
            Some(Nature::OwnPathPayment(own)) => {
                changes = own;
                Some(AdjustmentKind::Trade)
            }
            Some(Nature::Adjusts(kind)) => Some(kind),
            Some(Nature::Pays) | None => {
                events.iter().any(|event| name_of(event) == "clawback").then_some(AdjustmentKind::Clawback)
            }
        };
        Ok(Details { tx_hash, changes, seen, kind })
    }
}

/// Money went both ways between plain accounts, and no payment's reference came with it.
fn looks_like_a_trade(events: &[Event], changes: &Changes) -> bool {
    let is_plain = |event: &Event| {
        let mut parties = [1, 2].into_iter().filter_map(|place| address_in(&event.topic(place)?));
        matches!(event.value(), Some(ScVal::I128(_))) && parties.all(|party| party.as_str().starts_with('G'))
    };
    let gains = changes.iter().filter(|(_, amount)| *amount > Amount::ZERO).count();
    gains == 1 && changes.iter().count() == 2 && events.iter().all(is_plain)
}

fn next_after(end: Position, last: u32) -> Option<Position> {
    (end < Position::end_of(last)).then_some(end)
}

fn name_of(event: &Event) -> String {
    event.topic(0).as_ref().and_then(name_in).unwrap_or_default().to_owned()
}

fn is_party(event: &Event, place: usize, account: &Account) -> bool {
    event.topic(place).as_ref().and_then(address_in) == Some(account.address())
}

fn amount_in(event: &Event) -> Option<Amount> {
    let value = event.value()?;
    let stroops = i128::try_from(field(&value, "amount").unwrap_or(&value).clone()).ok()?;
    stroops.try_into().ok().map(Amount::from_stroops)
}

/// What the event adds to the account's balance, if the asset's own contract published it.
fn change_in(event: &Event, account: &Account, network: &Network) -> Option<(Asset, Amount)> {
    let (loses, gains, asset_place) = match name_of(event).as_str() {
        "transfer" => (is_party(event, 1, account), is_party(event, 2, account), 3),
        "mint" => (false, is_party(event, 1, account), 2),
        "burn" | "clawback" => (is_party(event, 1, account), false, 2),
        _ => return None,
    };
    let ScVal::String(asset) = event.topic(asset_place)? else { return None };
    let asset: Asset = asset.to_utf8_string().ok()?.parse().ok()?;
    if !event.succeeded() || event.contract_id != asset_contract(&asset, network) {
        return None;
    }
    let change = match (loses, gains) {
        (true, false) => -amount_in(event)?,
        (false, true) => amount_in(event)?,
        (true, true) => Amount::ZERO,
        (false, false) => return None,
    };
    Some((asset, change))
}
