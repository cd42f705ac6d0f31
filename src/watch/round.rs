//! One pass of paging, from the cursor to the end.

use std::time::Duration;

use super::{
    progress::{CatchUp, LastPass, Progress},
    reader::{Checked, Pass, ReadError, Reader, Witness},
};
use crate::{
    books::News,
    domain::{Account, Checkpoint, Position, WatchScope},
    source::{Target, Tip},
};

/// Pages are gathered for one commit until either is reached.
const TRANSFERS_PER_COMMIT: usize = 400;
const PAGES_PER_COMMIT: usize = 10;
/// A pass older than this proves little of now, so the next is not left for the next round.
const STALE_AFTER: Duration = Duration::from_secs(20);

/// Says whether another pass is needed at once, for want of a second witness.
pub(super) async fn pass(progress: &mut Progress, witness: &Witness) -> Result<bool, ReadError> {
    let started_at = progress.bookkeeper.clock.monotonic();
    let scope = progress.checkpoint.scope.clone();
    let with_deadline = progress.bookkeeper.store.read(move |db| db.accounts_with_deadline(&scope)).await?;
    catch_up_by_account(progress, witness, &with_deadline).await?;
    if progress.catch_up.is_some() {
        return Ok(false);
    }

    let known = progress.known();
    let cursor = progress.checkpoint.cursor;
    let may_skip_to = if progress.was_repaired { Position::MAX } else { cursor };
    let after = start_of_pass(progress, &witness.tip, &with_deadline);
    let mut reader = Reader::new(witness, progress.target.clone(), after, known).skipping_dropped(may_skip_to);
    let pass = match store_to_the_end(progress, &mut reader).await {
        Err(ReadError::Provider(error)) if error.is_a_little_late(&witness.tip) => None,
        pass => pass?,
    };
    let Some(pass) = pass else { return Ok(false) };

    let before = progress.last_pass.replace(LastPass { pass, started_at });
    let is_stale = before.is_some_and(|before| started_at > before.started_at + STALE_AFTER);
    let lacks_proof = progress.proved.is_none() && progress.waiting.first().is_none();
    Ok(is_stale || progress.has_backlog() || lacks_proof)
}

/// A page may leave a payment out, so a pass reads again what the one before has read, unless nothing can expire.
fn start_of_pass(progress: &Progress, tip: &Tip, with_deadline: &[Account]) -> Position {
    let cursor = progress.checkpoint.cursor;
    // A newcomer brings its deadlines with it when it joins.
    let may_expire = !with_deadline.is_empty() || !progress.newcomers.0.is_empty();
    if !may_expire {
        return cursor;
    }
    // A review is a second reading too.
    let start = progress.read_twice.max(progress.second_reading.place().unwrap_or_default());
    start.max(Position::before(tip.oldest)).min(cursor)
}

/// `None` if it has stopped at something that waits for a second provider.
async fn store_to_the_end(progress: &mut Progress, reader: &mut Reader<'_>) -> Result<Option<Pass>, ReadError> {
    let read_once = progress.checkpoint.cursor;
    let mut page = gather(reader).await?;
    loop {
        let Checked { cursor, pass, .. } = page;
        progress.read_twice = cursor.min(read_once);
        if let Some(pass) = pass {
            let proved = progress.last_pass.and_then(|before| pass.prove_with(before.pass));
            progress.advance(page, proved).await?;
            return Ok(Some(pass));
        }
        // The following pages travel while these commit.
        let (committed, following) = tokio::join!(progress.advance(page, None), gather(reader));
        committed?;
        if progress.waiting.first().is_some_and(|waiting| waiting <= cursor) {
            progress.was_held_up = true;
            return Ok(None);
        }
        page = following?;
    }
}

/// A few pages as one. A commit writes every database page that it touches, however little of
/// it, so a larger one costs less for each payment.
async fn gather(reader: &mut Reader<'_>) -> Result<Checked, ReadError> {
    let mut gathered = reader.page().await?;
    for _ in 1..PAGES_PER_COMMIT {
        if gathered.pass.is_some() || gathered.found.seen.len() >= TRANSFERS_PER_COMMIT {
            break;
        }
        let page = match reader.page().await {
            Ok(page) => page,
            // What has arrived is stored all the same, and the next request meets the back-off.
            Err(ReadError::Provider(error)) => {
                if !error.is_a_little_late(&reader.witness.tip) {
                    reader.witness.provider.failed(&error);
                }
                break;
            }
            Err(error) => return Err(error),
        };
        gathered.found.append(page.found);
        gathered.cursor = page.cursor;
        gathered.pass = page.pass;
    }
    Ok(gathered)
}

/// Catches a shared checkpoint up one account at a time, where that costs less than reading the network.
async fn catch_up_by_account(
    progress: &mut Progress,
    witness: &Witness,
    with_deadline: &[Account],
) -> Result<(), ReadError> {
    let catch_up = match progress.catch_up.take() {
        Some(begun) if begun.goal <= witness.tip.end() => Some(begun),
        _ => begin_catch_up(progress, witness, with_deadline).await?,
    };
    let Some(mut catch_up) = catch_up else { return Ok(()) };
    progress.newcomers.forget();

    let outcome = read_accounts(&mut catch_up, progress, witness).await;
    progress.was_held_up = catch_up.is_held_up(progress);
    if outcome.is_err() || progress.was_held_up {
        progress.catch_up = Some(catch_up);
        return outcome;
    }
    progress.commit_through(News::default(), catch_up.goal, None).await?;
    progress.read_twice = catch_up.goal;
    Ok(())
}

async fn begin_catch_up(
    progress: &Progress,
    Witness { provider, tip }: &Witness,
    with_deadline: &[Account],
) -> Result<Option<CatchUp>, ReadError> {
    let Progress { checkpoint, target, .. } = progress;
    if target.scope != WatchScope::Network {
        return Ok(None);
    }
    let start = start_of_pass(progress, tip, with_deadline);
    let first_to_read = Checkpoint { cursor: start, ..checkpoint.clone() }.first_unread();
    let behind = tip.latest.ledger.saturating_sub(first_to_read);
    // Either way, what a deadline depends on is read twice.
    let accounts = target.accounts.len() + with_deadline.len();
    let ledgers = if with_deadline.is_empty() { behind } else { behind.saturating_mul(2) };
    if !provider.source.is_cheaper_by_account(accounts, ledgers) {
        return Ok(None);
    }

    // The last stretch is left to the network's own pages, which are safe on a server that lags.
    provider.source.confirm(tip).await?;
    let goal = provider.find_time(tip.latest.at - progress.bookkeeper.rules.rewind(), tip).await?.place;
    if goal <= start {
        return Ok(None);
    }
    let mut targets = target.for_each_account();
    targets.extend(with_deadline.iter().map(Target::account));
    Ok(Some(CatchUp { start, goal, targets, cursor: start }))
}

async fn read_accounts(catch_up: &mut CatchUp, progress: &mut Progress, witness: &Witness) -> Result<(), ReadError> {
    while let Some(target) = catch_up.targets.last() {
        let mut reader = Reader::new(witness, target.clone(), catch_up.cursor, progress.known())
            .skipping_dropped(progress.checkpoint.cursor);
        while let Some(page) = reader.next().await? {
            progress.commit_in_place(page.found).await?;
            if catch_up.is_held_up(progress) {
                return Ok(());
            }
            catch_up.cursor = page.cursor;
        }
        catch_up.targets.pop();
        catch_up.cursor = catch_up.start;
    }
    Ok(())
}
