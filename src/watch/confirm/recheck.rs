//! Asks the providers again about a checkpoint's doubts, a few at a time and round and round.

use std::sync::Arc;

use super::{Case, Cases, Panel};
use crate::{
    books::{Coverage, News},
    domain::{Doubt, Found, Spot, Verdict},
    source::Provider,
    store::Result,
};

const DOUBTS_AT_ONCE: usize = 200;

/// After so many turns that changed nothing, the providers are asked only at every few.
const EAGER_TURNS: u32 = 10;
const TURNS_PER_RECHECK: u32 = 4;

/// Where the rechecks stand.
#[derive(Default)]
pub(super) struct Rechecked {
    /// The next goes on after this.
    last: Option<Spot>,
    fruitless_turns: u32,
    pub has_changed_any: bool,
}

impl Panel {
    pub(super) async fn recheck(
        &self,
        coverage: &Coverage,
        first: &Arc<Provider>,
        before: Rechecked,
    ) -> Result<Rechecked> {
        let others = self.others_than(first);
        if self.compares() && others.iter().all(|other| other.is_down()) {
            return Ok(Rechecked::default());
        }
        let fruitless_turns = before.fruitless_turns.wrapping_add(1);
        if fruitless_turns > EAGER_TURNS && !fruitless_turns.is_multiple_of(TURNS_PER_RECHECK) {
            return Ok(Rechecked { last: before.last, fruitless_turns, has_changed_any: false });
        }
        let doubts = self.next_doubts(coverage, before.last).await?;
        let Some(last) = doubts.last().map(Doubt::spot) else { return Ok(Rechecked::default()) };
        let mut rechecked = Rechecked { last: Some(last), fruitless_turns, has_changed_any: false };

        let mut cases = Cases::new();
        for doubt in doubts {
            let told = doubt.versions().find(|found| !found.is_empty());
            cases.insert(doubt.spot(), Case::new(doubt.closed_at, told.unwrap_or(&Found::default())));
        }
        for other in &others {
            self.consult(other, coverage, &mut cases, None).await?;
        }
        cases.retain(|_, case| !self.compares() || !case.words.is_empty());
        self.consult(first, coverage, &mut cases, None).await?;

        let mut news = News::default();
        for (spot, case) in cases.into_iter().filter(|(_, case)| !case.words.is_empty()) {
            let verdict = match Verdict::of(&case.words) {
                // The operator has left this provider to speak alone.
                Verdict::OneWord(found) if !self.compares() && !found.has_unreadable() => {
                    Verdict::Agreed { found, votes: 1 }
                }
                Verdict::OneWord(_) => continue,
                verdict => verdict,
            };
            rechecked.last = Some(spot.clone());
            news.rulings.push(self.rule(spot, case, verdict));
        }
        if !news.is_empty() {
            rechecked.has_changed_any = self.bookkeeper.observe(coverage, news, None).await?.doubts_changed > 0;
        }
        if rechecked.has_changed_any {
            rechecked.fruitless_turns = 0;
        }
        Ok(rechecked)
    }

    /// They are all of one account or contract.
    async fn next_doubts(&self, coverage: &Coverage, after: Option<Spot>) -> Result<Vec<Doubt>> {
        let scope = coverage.target.scope.clone();
        let reading = self.bookkeeper.store.read(move |db| {
            let doubts = db.doubts_after(&scope, after.as_ref(), DOUBTS_AT_ONCE)?;
            if doubts.is_empty() && after.is_some() {
                db.doubts_after(&scope, None, DOUBTS_AT_ONCE)
            } else {
                Ok(doubts)
            }
        });
        let mut doubts = reading.await?;
        let subject = doubts.first().map(|doubt| doubt.subject.clone());
        doubts.retain(|doubt| Some(&doubt.subject) == subject.as_ref());
        Ok(doubts)
    }
}
