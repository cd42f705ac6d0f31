//! Queries on payouts.

use crate::domain::{
    Account, CLOCK_SKEW, IntentId, MerchantId, Movement, Payout, PayoutId, PayoutKind, PayoutStatus, Refusal, Time,
};
use crate::store::{
    Cursor, Db, Page, Result, Window,
    engine::paging::{Listed, Search, one_or_all},
};

record! {
    Payout in "payouts" {
        id, merchant, account, kind, status, destination, asset, amount, memo, reference_id, intent, transfer, sent_by,
        tx_hash, request_id, not_before, created_at, updated_at,
    }
    derived { match_key: Payout::match_key }
}

impl Listed for Payout {
    fn cursor(&self) -> Cursor {
        Cursor { time: self.created_at, id: self.id.to_string() }
    }
}

#[derive(Default)]
pub struct PayoutFilter {
    pub status: Option<PayoutStatus>,
    pub kind: Option<PayoutKind>,
    pub intent: Option<IntentId>,
}

impl Db<'_> {
    pub fn save_payout(&mut self, payout: &Payout) -> Result<()> {
        self.upsert("id", payout)
    }

    pub fn payout(&mut self, merchant: &MerchantId, id: &PayoutId) -> Result<Payout> {
        match self.first::<Payout>("WHERE id = ?1", params![id])? {
            Some(payout) if payout.merchant == *merchant => Ok(payout),
            _ => Err(Refusal::not_found("payout_not_found").into()),
        }
    }

    /// The payout that an outgoing movement completes: the oldest pending one that it fits, or
    /// else the oldest cancelled one.
    ///
    /// A payout dated after `now` was made by a clock that has since been corrected. Its date then
    /// says nothing, and it takes a movement of the last minute.
    pub(crate) fn payout_awaiting_at(
        &mut self,
        merchant: &MerchantId,
        sent: &Movement,
        now: Time,
    ) -> Result<Option<Payout>> {
        let is_recent = sent.closed_at >= now - CLOCK_SKEW;
        let misdated_after = is_recent.then_some(now);
        let clauses = "WHERE merchant = ?1 AND match_key = ?2 AND (not_before <= ?3 OR not_before > ?4)
                       ORDER BY status = 'cancelled', created_at, id LIMIT 1";
        self.first(clauses, params![merchant, Payout::match_key_of(sent), sent.closed_at, misdated_after])
    }

    pub fn has_pending_payout(&mut self, merchant: &MerchantId, account: &Account) -> Result<bool> {
        let clauses = "WHERE merchant = ?1 AND status = 'pending' AND account = ?2";
        self.exists("payouts", clauses, params![merchant, account])
    }

    pub fn list_payouts(
        &mut self,
        merchant: &MerchantId,
        filter: &PayoutFilter,
        window: &Window,
    ) -> Result<Page<Payout>> {
        let statuses = one_or_all(&filter.status, PayoutStatus::ALL);
        let search = Search::default().by("intent", &filter.intent).by_any("status", statuses).by("kind", &filter.kind);
        self.list(merchant, &search, window)
    }
}
