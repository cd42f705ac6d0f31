//! Queries on doubts, and on the references that disputes hold back from expiry.

use crate::domain::{Account, DisputeId, Doubt, DoubtStatus, MerchantId, Position, Reference, Spot, Time, WatchScope};
use crate::store::{Db, Error, Page, Result, Window, engine::paging::Search};

record! {
    Doubt in "doubts" by "subject, position, epoch" {
        subject, position, epoch, id, merchant, status, words, taken, closed_at,
    }
    derived { weight: Doubt::weight }
    listed by closed_at
}

/// A condition on a row of `intents`.
pub(super) const IS_UNDISPUTED: &str = "(SELECT 1 FROM disputed_references AS disputed
     WHERE disputed.account = intents.account AND disputed.reference = intents.reference LIMIT 1) IS NULL";

/// A condition on a row of `doubts` or of `disputed_references`, whose account or contract is `{subject}`.
fn is_read_under_first_parameter(subject: &str) -> String {
    format!("({subject} = ?1 OR (SELECT checkpoint FROM accounts WHERE accounts.id = {subject}) = ?1)")
}

/// What the disputes weigh.
#[derive(Clone, Copy)]
pub(crate) struct Load {
    pub of_subject: u32,
    pub in_all: u32,
}

impl Db<'_> {
    /// `positions` are in order.
    pub(crate) fn doubts_at(&mut self, subject: &WatchScope, epoch: u32, positions: &[Position]) -> Result<Vec<Doubt>> {
        let (Some(first), Some(last)) = (positions.first(), positions.last()) else { return Ok(Vec::new()) };
        // Nearly always there is none, which one look shows.
        let stretch = "WHERE subject = ?1 AND position >= ?2 AND position <= ?3";
        if !self.exists("doubts", stretch, params![subject, first, last])? {
            return Ok(Vec::new());
        }
        self.select_in("WHERE subject = ?1 AND epoch = ?2 AND position IN (…)", params![subject, epoch], positions)
    }

    /// The first of a checkpoint's undecided doubts that follow `after`, by subject and then in chain order.
    pub(crate) fn doubts_after(
        &mut self,
        scope: &WatchScope,
        after: Option<&Spot>,
        limit: usize,
    ) -> Result<Vec<Doubt>> {
        let position = after.map(|spot| spot.position).unwrap_or_default();
        if *scope != WatchScope::Network {
            let clauses = "WHERE subject = ?1 AND position > ?2 AND status <> 'decided' ORDER BY position LIMIT ?3";
            return self.select(clauses, params![scope, position, limit]);
        }
        let subject = after.map(|spot| spot.subject.to_string()).unwrap_or_default();
        let clauses = format!(
            "WHERE (subject, position) > (?2, ?3) AND status <> 'decided' AND {} ORDER BY subject, position LIMIT ?4",
            is_read_under_first_parameter("subject")
        );
        self.select(&clauses, params![scope, subject, position, limit])
    }

    /// Also holds back, or lets go of, the intents that it names.
    pub(crate) fn save_doubt(&mut self, doubt: &Doubt) -> Result<()> {
        self.save(doubt)?;
        if doubt.status == DoubtStatus::Unconfirmed {
            return Ok(());
        }
        self.release_references(&doubt.id)?;
        if doubt.status == DoubtStatus::Disputed {
            for reference in doubt.references() {
                self.hold_reference(&doubt.subject, &reference, doubt.id.as_str(), doubt.position)?;
            }
        }
        Ok(())
    }

    pub(crate) fn delete_doubt(&mut self, doubt: &Doubt) -> Result<()> {
        let sql = "DELETE FROM doubts WHERE subject = ?1 AND position = ?2 AND epoch = ?3";
        self.execute(sql, params![doubt.subject, doubt.position, doubt.epoch])?;
        self.release_references(&doubt.id)
    }

    /// For a checkpoint that has passed a network reset. No provider has the old chain, and its money is gone.
    pub(crate) fn delete_doubts_of(&mut self, scope: &WatchScope) -> Result<()> {
        for (table, subject) in [("doubts", "subject"), ("disputed_references", "account")] {
            self.execute(
                &format!("DELETE FROM {table} WHERE {}", is_read_under_first_parameter(subject)),
                params![scope],
            )?;
        }
        Ok(())
    }

    fn release_references(&mut self, dispute: &DisputeId) -> Result<()> {
        self.execute("DELETE FROM disputed_references WHERE dispute = ?1", params![dispute])
    }

    /// For a dispute that has found no room.
    pub(crate) fn hold_without_dispute(&mut self, spot: &Spot, reference: &Reference) -> Result<()> {
        self.hold_reference(&spot.subject, reference, "", spot.position)
    }

    fn hold_reference(
        &mut self,
        account: &WatchScope,
        reference: &Reference,
        dispute: &str,
        at: Position,
    ) -> Result<()> {
        self.execute(
            "INSERT INTO disputed_references (account, reference, dispute, position) VALUES (?1, ?2, ?3, ?4)
             ON CONFLICT (account, reference, dispute) DO UPDATE SET position = excluded.position
             WHERE excluded.position > disputed_references.position",
            params![account, reference, dispute, at],
        )
    }

    /// Whether any of a checkpoint's holds without a dispute has been passed by a review that left nothing out.
    pub(crate) fn has_outdated_holds(&mut self, scope: &WatchScope, reviewed: Position) -> Result<bool> {
        self.exists("disputed_references", &outdated_holds(), params![scope, reviewed])
    }

    pub(crate) fn release_outdated_holds(&mut self, scope: &WatchScope, reviewed: Position) -> Result<()> {
        self.execute(&format!("DELETE FROM disputed_references {}", outdated_holds()), params![scope, reviewed])
    }

    pub fn is_disputed(&mut self, account: &Account, reference: &Reference) -> Result<bool> {
        self.exists("disputed_references", "WHERE account = ?1 AND reference = ?2", params![account, reference])
    }

    pub(crate) fn load_of_disputes(&mut self, subject: &WatchScope) -> Result<Load> {
        let sum = "SELECT CAST(SUM(weight) AS BIGINT) FROM doubts WHERE weight > 0";
        let of_subject = self.scalar(&format!("{sum} AND subject = ?1"), params![subject])?;
        Ok(Load { of_subject: of_subject.unwrap_or(0), in_all: self.scalar(sum, &[])?.unwrap_or(0) })
    }

    /// Whether the account has a dispute over money that is not in the books.
    pub(crate) fn has_unbooked_dispute(&mut self, account: &Account) -> Result<bool> {
        self.exists("doubts", "WHERE subject = ?1 AND weight > 0", params![account])
    }

    /// Whoever's it is.
    pub(crate) fn dispute(&mut self, id: &DisputeId) -> Result<Doubt> {
        let found = self.first("WHERE id = ?1 AND status = 'disputed'", params![id])?;
        found.ok_or(Error::NotFound("dispute_not_found"))
    }

    pub fn list_disputes(&mut self, merchant: &MerchantId, window: &Window) -> Result<Page<Doubt>> {
        self.list(merchant, &Search::default().by_any("status", &[DoubtStatus::Disputed]), window)
    }

    /// The first few that name this reference.
    pub(crate) fn disputes_naming(
        &mut self,
        account: &Account,
        reference: &Reference,
        limit: usize,
    ) -> Result<Vec<Doubt>> {
        let sql = "SELECT dispute FROM disputed_references WHERE account = ?1 AND reference = ?2 AND dispute > ''
                   ORDER BY dispute LIMIT ?3";
        let ids: Vec<DisputeId> = self.column(sql, params![account, reference, limit])?;
        self.select_in("WHERE status = 'disputed' AND id IN (…)", &[], &ids)
    }

    pub(crate) fn merchants_with_disputes(&mut self) -> Result<Vec<MerchantId>> {
        self.column("SELECT DISTINCT merchant FROM doubts WHERE status = 'disputed' ORDER BY merchant", &[])
    }

    pub(crate) fn count_disputes(&mut self, merchant: &MerchantId, most: usize) -> Result<i64> {
        self.count("doubts", "WHERE status = 'disputed' AND merchant = ?1", params![merchant], most)
    }

    /// Of all merchants.
    pub(crate) fn count_doubts(&mut self, status: DoubtStatus, most: usize) -> Result<i64> {
        self.count("doubts", "WHERE status = ?1", params![status], most)
    }

    /// Forgets up to `limit` from before `cutoff` that are no open dispute. Says how many.
    pub(crate) fn prune_doubts(&mut self, cutoff: Time, limit: usize) -> Result<u64> {
        let clauses = "WHERE status IN ('unconfirmed', 'decided') AND closed_at < ?1 LIMIT ?2";
        let old: Vec<Doubt> = self.select(clauses, params![cutoff, limit])?;
        for doubt in &old {
            self.delete_doubt(doubt)?;
        }
        Ok(old.len() as u64)
    }
}

fn outdated_holds() -> String {
    format!("WHERE dispute = '' AND position <= ?2 AND {}", is_read_under_first_parameter("account"))
}
