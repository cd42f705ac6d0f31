//! One round of paging: from the cursor to the end, which proves the tip's ledger read.

use super::progress::Progress;
use crate::{
    domain::{CLOCK_SKEW, Checkpoint, Fault, Position},
    source::{self, Page, Provider, SourceError, Target, Tip},
    store,
};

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

/// Who failed while paging. What was committed before stays.
#[derive(Debug, thiserror::Error)]
pub(super) enum PagingError {
    #[error(transparent)]
    Provider(#[from] SourceError),
    #[error(transparent)]
    Store(#[from] store::Error),
}

pub(super) async fn page_to_the_end(
    progress: &mut Progress,
    provider: &Provider,
    tip: &Tip,
) -> Result<(), PagingError> {
    let target = progress.target.clone();
    let mut next = progress.checkpoint.clone();
    go_back_to_start(provider, tip, &mut next).await?;
    let mut page = gather(provider, &target, provider.resume_point(&next, tip), tip).await?;
    next.fault = None;

    while !page.is_last {
        next.cursor = page.cursor;
        // The following pages travel while these commit.
        let (committed, following) =
            tokio::join!(progress.commit(page.found, next), gather(provider, &target, page.cursor, tip));
        committed?;
        page = following?;
        next = progress.checkpoint.clone();
    }

    next.cursor = page.cursor;
    next.set_through(next.through().max(Some(tip.latest)));
    progress.commit(page.found, next).await?;
    Ok(())
}

/// Places a checkpoint that has a time to go back to. The change is stored with the first page.
async fn go_back_to_start(provider: &Provider, tip: &Tip, checkpoint: &mut Checkpoint) -> source::Result<()> {
    let Some(start_at) = checkpoint.start_at.take() else { return Ok(()) };
    let located = provider.find_time(start_at, tip).await?;
    // `start_at` is a minute before the account was added. Only what is missing after that minute is a gap.
    if located.history_starts_at.is_some_and(|history| history > start_at + CLOCK_SKEW) {
        return Err(SourceError::Fault(Fault::Gap));
    }
    if located.place < checkpoint.resume() {
        checkpoint.cursor = located.place;
        checkpoint.set_through(None);
    }
    Ok(())
}

/// A few pages as one. A commit writes every database page that it touches, however little of
/// it, so a larger one costs less for each payment.
async fn gather(provider: &Provider, target: &Target, after: Position, tip: &Tip) -> source::Result<Page> {
    let mut gathered = provider.page(target, after, tip).await?;
    for _ in 1..PAGES_PER_COMMIT {
        if gathered.is_last || gathered.found.movements.len() >= TRANSFERS_PER_COMMIT {
            break;
        }
        let page = match provider.page(target, gathered.cursor, tip).await {
            Ok(page) => page,
            // What has arrived is stored all the same, and the next request meets the back-off.
            Err(error) => {
                provider.failed(&error);
                break;
            }
        };
        gathered.found.movements.extend(page.found.movements);
        gathered.found.emissions.extend(page.found.emissions);
        gathered.cursor = page.cursor;
        gathered.is_last = page.is_last;
    }
    Ok(gathered)
}
