//! One wrong date would turn a punctual payment away. So a record that falls outside its intent's time is held
//! against its ledger's own close.

use std::collections::{BTreeMap, HashMap};

use super::ReadError;
use crate::{
    domain::{Account, CLOCK_SKEW, Direction, Heading, LedgerClose, OnChain, Position, Reference, Seen, Time},
    source::{Provider, SourceError, plausibility},
    store::{self, Db, Store},
};

/// For one page. Under a request limit, a page that needed more might never succeed.
const MOST_LEDGERS_ASKED: usize = 20;

/// A record that is dated outside its intent's time.
struct Untimely {
    position: Position,
    close: LedgerClose,
    /// `None` if it is too early.
    missed_deadline: Option<Time>,
}

/// Gives the first place whose record is left unchecked, if there were too many.
pub(super) async fn check(provider: &Provider, store: &Store, seen: &[Seen]) -> Result<Option<Position>, ReadError> {
    let mut shown: Vec<LedgerClose> = Vec::new();
    for Untimely { position, close, missed_deadline } in untimely(store, seen).await? {
        // Time never runs backwards, so an earlier ledger may already show that it is late.
        let follows = |last: &LedgerClose| *last == close || missed_deadline.is_some_and(|deadline| last.at > deadline);
        if shown.last().is_some_and(follows) {
            continue;
        }
        if shown.len() == MOST_LEDGERS_ASKED {
            return Ok(Some(position));
        }
        let not_yet = SourceError::NotYet { latest: close.ledger.saturating_sub(1), closed_at: None };
        let own = provider.ledger_close(close.ledger).await?.ok_or(not_yet)?;
        plausibility::check_one_chain(close, Some(own))?;
        shown.push(close);
    }
    Ok(None)
}

/// In chain order.
async fn untimely(store: &Store, seen: &[Seen]) -> store::Result<Vec<Untimely>> {
    let incoming = seen.iter().filter_map(Seen::readable).filter(|movement| movement.direction == Direction::In);
    let named: Vec<(Heading, Reference)> =
        incoming.filter_map(|movement| Some((movement.heading(), movement.heading().reference()?))).collect();
    if named.is_empty() {
        return Ok(Vec::new());
    }
    let mut references: BTreeMap<Account, Vec<Reference>> = BTreeMap::new();
    for (heading, reference) in &named {
        references.entry(heading.account.clone()).or_default().push(reference.clone());
    }

    let job = move |db: &mut Db| {
        let mut lifetimes = HashMap::new();
        for (account, references) in references {
            let of_account = db.lifetimes_of_unpaid(&account, &references)?;
            lifetimes.insert(account, of_account);
        }
        Ok(lifetimes)
    };
    let lifetimes = store.read(job).await?;

    let mut untimely = Vec::new();
    for (heading, reference) in named {
        let Some(lifetime) = lifetimes.get(heading.account).and_then(|them| them.get(&reference)) else { continue };
        let missed_deadline = Some(*lifetime.end()).filter(|deadline| heading.closed_at > *deadline);
        if missed_deadline.is_some() || heading.closed_at < *lifetime.start() - CLOCK_SKEW {
            untimely.push(Untimely { position: heading.position, close: heading.close(), missed_deadline });
        }
    }
    Ok(untimely)
}
