//! Guesses which intent an unmatched transfer was meant for. A guess never credits anything.

use crate::{
    domain::{CLOCK_SKEW, Intent, State, Transfer},
    store::{Db, IntentFilter, Result, Window},
};

const MAX_SUGGESTIONS: usize = 10;
/// How many of the intents made just before the transfer are compared with it, for each state.
const CANDIDATES: usize = 500;

named_enum! {
    /// Best first.
    Likeness, "likeness" {
        /// The transfer names it, but came late or was held.
        SameReference = "same_reference",
        /// One wrong, missing or extra character, or two neighbours swapped.
        SimilarReference = "similar_reference",
        /// Exactly this much was due when the transfer closed.
        SameAmount = "same_amount",
    }
}

/// Intents that `transfer` could be assigned to, the likeliest first.
pub fn suggest(db: &mut Db, transfer: &Transfer) -> Result<Vec<(Likeness, Intent)>> {
    let movement = &transfer.movement;
    if !transfer.is_uncredited() || !movement.is_readable() {
        return Ok(Vec::new());
    }
    let reference = movement.reference();
    let spellings: Vec<_> =
        reference.iter().flat_map(|own| own.numeric_neighbours().into_iter().chain([own.clone()])).collect();
    let mut candidates = db.intents_by_reference(&movement.account, &spellings)?;
    for state in [State::Pending, State::Underpaid, State::Expired] {
        let window = Window { until: Some(movement.closed_at + CLOCK_SKEW), ..Window::first(CANDIDATES) };
        candidates.extend(
            db.list_intents(
                &transfer.merchant,
                &IntentFilter { state: Some(state), ..IntentFilter::default() },
                &window,
            )?
            .items,
        );
    }
    let likeness = |intent: &Intent| match reference.as_ref().zip(intent.memo.reference()) {
        _ if intent.state.is_settled() || intent.asset != movement.asset || !intent.refunded.is_zero() => None,
        Some((sent, asked)) if *sent == asked => Some(Likeness::SameReference),
        Some((sent, asked)) if sent.is_one_slip_from(&asked) => Some(Likeness::SimilarReference),
        _ => (intent.amount - intent.paid == movement.amount && movement.closed_at <= intent.expires_at)
            .then_some(Likeness::SameAmount),
    };
    let mut found: Vec<_> = candidates.into_iter().filter_map(|intent| Some((likeness(&intent)?, intent))).collect();
    found.sort_by(|(a, first), (b, second)| (a, second.created_at, &first.id).cmp(&(b, first.created_at, &second.id)));
    found.dedup_by(|(_, first), (_, second)| first.id == second.id);
    found.truncate(MAX_SUGGESTIONS);
    Ok(found)
}
