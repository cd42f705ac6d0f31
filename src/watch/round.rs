//! One pass of paging: from the cursor to the end, with each page checked against what is known.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use super::{by_account, evidence, progress::Progress, proof::Pass};
use crate::{
    books::Bookkeeper,
    domain::{Account, Fault, LedgerClose, Position, WatchScope},
    source::{Found, Page, Provider, SourceError, Target, Tip, TipReading, plausibility},
    store::{self, Db},
};

pub(crate) const FALSE_NOT_FOUND: &str = "it answers 404 for an account that has payments in its history";

/// For this long after an account was last listed, a 404 for it is a failure. Later its history may have aged out.
const LISTING_LASTS: Duration = Duration::from_mins(10);
/// Pages are gathered for one commit until either is reached.
const TRANSFERS_PER_COMMIT: usize = 400;
const PAGES_PER_COMMIT: usize = 10;

/// Why a round did not get through.
#[derive(Debug, thiserror::Error)]
pub enum Trouble {
    #[error("{0}")]
    Source(String),
    #[error("{}", .0.explanation())]
    Stopped(Fault),
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error("the checkpoint no longer exists")]
    Gone,
}

/// Who failed while reading. What was committed before stays.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error(transparent)]
    Provider(#[from] SourceError),
    #[error(transparent)]
    Store(#[from] store::Error),
}

/// What a page is checked against.
pub(super) struct Known {
    pub bookkeeper: Bookkeeper,
    pub through: Option<LedgerClose>,
    pub listings: Arc<Listings>,
}

/// The account that a provider last gave a page for, and when, by the monotonic clock.
#[derive(Default)]
pub(super) struct Listings(Mutex<Option<(Account, Duration)>>);

impl Listings {
    fn last(&self) -> MutexGuard<'_, Option<(Account, Duration)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn is_recent(&self, account: &Account, now: Duration) -> bool {
        self.last().as_ref().is_some_and(|(listed, at)| listed == account && now < *at + LISTING_LASTS)
    }
}

/// Says whether another pass is needed at once, for want of a second witness.
pub(super) async fn pass(
    progress: &mut Progress,
    provider: &Provider,
    reading: &TipReading,
) -> Result<bool, ReadError> {
    let tip = &reading.tip;
    by_account::catch_up(progress, provider, tip).await?;

    let known = progress.known();
    let target = progress.target.clone();
    let mut page = gather(&known, provider, &target, progress.checkpoint.cursor, tip).await?;
    while !page.is_last {
        let next = progress.checkpoint.advance(page.cursor, None);
        // The following pages travel while these commit.
        let (committed, following) =
            tokio::join!(progress.commit(page.found, next), gather(&known, provider, &target, page.cursor, tip));
        committed?;
        page = following?;
    }

    let this = Pass { latest: tip.latest, started_at: reading.asked_at };
    let before = progress.last_pass;
    let next = progress.checkpoint.advance(page.cursor, this.agreed_with(before));
    progress.commit(page.found, next).await?;
    progress.last_pass = Some(this);
    Ok(this.needs_another(before))
}

/// A few pages as one. A commit writes every database page that it touches, however little of
/// it, so a larger one costs less for each payment.
async fn gather(
    known: &Known,
    provider: &Provider,
    target: &Target,
    after: Position,
    tip: &Tip,
) -> Result<Page, ReadError> {
    let mut gathered = fetch_page(known, provider, target, after, tip).await?;
    for _ in 1..PAGES_PER_COMMIT {
        if gathered.is_last || gathered.found.movements.len() >= TRANSFERS_PER_COMMIT {
            break;
        }
        let page = match fetch_page(known, provider, target, gathered.cursor, tip).await {
            Ok(page) => page,
            // What has arrived is stored all the same, and the next request meets the back-off.
            Err(ReadError::Provider(error)) => {
                provider.failed(&error);
                break;
            }
            Err(error) => return Err(error),
        };
        gathered.found.movements.extend(page.found.movements);
        gathered.found.contract_events.extend(page.found.contract_events);
        gathered.cursor = page.cursor;
        gathered.is_last = page.is_last;
    }
    Ok(gathered)
}

pub(super) async fn fetch_page(
    known: &Known,
    provider: &Provider,
    target: &Target,
    after: Position,
    tip: &Tip,
) -> Result<Page, ReadError> {
    let clock = &known.bookkeeper.clock;
    let listed = provider.page_if_listed(target, after, tip).await?;
    if let WatchScope::Account(account) = &target.scope {
        if listed.is_some() {
            *known.listings.last() = Some((account.clone(), clock.monotonic()));
        } else if known.listings.is_recent(account, clock.monotonic())
            || has_history(&known.bookkeeper, account, tip).await?
        {
            return Err(SourceError::Failed(FALSE_NOT_FOUND.into()).into());
        }
    }
    // An account that has never been paid is a 404, and simply has no payments.
    let page = listed.unwrap_or(Page { found: Found::default(), cursor: after, is_last: true });
    plausibility::check_times(&page.found, known.through, clock.now())?;
    Ok(page)
}

/// Whether we have stored a transfer of the account from a ledger that the provider holds.
pub(crate) async fn has_history(bookkeeper: &Bookkeeper, account: &Account, tip: &Tip) -> store::Result<bool> {
    let account = account.clone();
    let job = move |db: &mut Db| match db.account(&account)? {
        Some(account) => evidence::latest_movements(db, &account),
        None => Ok(Vec::new()),
    };
    let movements = bookkeeper.store.read(job).await?;
    Ok(movements.iter().any(|movement| tip.holds(movement.position.ledger())))
}
