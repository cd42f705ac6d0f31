//! Queries on the stored piles of a payment's, a link's or an address's money.

use crate::domain::{Asset, Assets, Intent, Money, Pile, Reason, Tallies, Tally};
use crate::store::{Db, Result};

/// Anyone can send a memo any number of assets. Past so many piles, only the listed assets are sure to be read.
const MOST_PILES: usize = 40;
const CREDITED: &str = "credited";

struct PileRow {
    subject: String,
    asset: Asset,
    /// `credited`, or the reason why not.
    fate: String,
    tally: Tally,
}

record! {
    PileRow in "tallies" by "subject, asset, fate" { subject, asset, fate }
    with tally: Tally { arrived, refunded, unsent }
}

impl From<PileRow> for Pile {
    fn from(PileRow { asset, fate, tally, .. }: PileRow) -> Self {
        Self { asset, reason: fate.parse().ok(), tally }
    }
}

impl Db<'_> {
    pub(crate) fn add_to_tallies(&mut self, tallies: Tallies) -> Result<()> {
        const KEY: &str = "WHERE subject = ?1 AND asset = ?2 AND fate = ?3";
        for (subject, Pile { asset, reason, mut tally }) in tallies.into_changes() {
            let fate = reason.map_or(CREDITED, Reason::as_str).to_owned();
            if let Some(before) = self.first::<PileRow>(KEY, params![subject, asset, fate])? {
                tally += before.tally;
            }
            if tally == Tally::default() {
                self.execute(&format!("DELETE FROM tallies {KEY}"), params![subject, asset, fate])?;
            } else {
                self.save(&PileRow { subject, asset, fate, tally })?;
            }
        }
        Ok(())
    }

    /// Of a link or an address, by its id. The listed assets come first.
    pub fn money_of(&mut self, subject: &str, listed: &Assets) -> Result<Money> {
        let clauses = "WHERE subject = ?1 ORDER BY asset, fate LIMIT ?2";
        let mut rows: Vec<PileRow> = self.select(clauses, params![subject, MOST_PILES])?;
        if let Some(cut_short) = rows.get(MOST_PILES - 1).map(|last| last.asset.clone()) {
            rows.retain(|row| row.asset != cut_short && !listed.all().contains(&row.asset));
            for asset in listed.all() {
                rows.extend(self.select("WHERE subject = ?1 AND asset = ?2", params![subject, asset])?);
            }
        }
        rows.sort_by_key(|row| listed.all().iter().position(|asset| *asset == row.asset).unwrap_or(usize::MAX));
        Ok(Money(rows.into_iter().map(Pile::from).collect()))
    }

    /// Its own asset comes first.
    pub fn money_of_intent(&mut self, intent: &Intent, listed: &Assets) -> Result<Money> {
        let mut money = self.money_of(intent.id.as_str(), listed)?;
        money.0.insert(0, Pile::of_credits(intent));
        Ok(money)
    }
}
