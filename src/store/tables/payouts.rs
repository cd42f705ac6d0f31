//! Queries on payouts.

use std::{ops::Range, time::Duration};

use crate::domain::{
    Account, CLOCK_SKEW, IntentId, Memo, MerchantId, Money, Movement, Payout, PayoutId, PayoutKind, PayoutStatus, Pile,
    Secret, Time, Transfer, TransferId,
};
use crate::store::{
    Db, Error, Page, Result, Window,
    engine::paging::{Search, one_or_all},
};

record! {
    Payout in "payouts" by "id" {
        id, merchant, account, kind, status, destination, asset, amount, memo, reference_id, intent, transfer, sent_by,
        tx_hash, request_id, not_before, created_at, updated_at, sent, about, has_generated_memo, claim_token,
        claimed_at, customer_id,
    }
    derived { match_key: Payout::match_key, generated_memo: Payout::generated_memo }
    listed by created_at
}

/// The transaction whose outer and inner hashes are `?2` and `?3` was written for the payout.
const WAS_WRITTEN: &str = "EXISTS (SELECT 1 FROM envelopes WHERE subject = payouts.id AND tx_hash IN (?2, ?3))";
/// Ledger times are whole seconds, so a transfer can seem this much older than a payout that came first.
const LEDGER_ROUNDING: Duration = Duration::from_secs(2);

/// A payout dated after `now` was made by a clock that has since been corrected. Its date then says nothing, and it
/// takes a movement of the last minute.
fn misdated_after(sent: &Movement, now: Time) -> Option<Time> {
    let is_recent = sent.closed_at >= now - CLOCK_SKEW;
    is_recent.then_some(now)
}

#[derive(Default)]
pub struct PayoutFilter {
    pub status: Option<PayoutStatus>,
    pub kind: Option<PayoutKind>,
    /// Also finds the refunds made through a transfer that names it.
    pub intent: Option<IntentId>,
    pub transfer: Option<TransferId>,
    pub reference_id: Option<String>,
    pub customer_id: Option<String>,
}

impl Db<'_> {
    /// For a replay only. The service never deletes one.
    pub(crate) fn delete_payout(&mut self, id: &PayoutId) -> Result<()> {
        self.execute("DELETE FROM payouts WHERE id = ?1", params![id])
    }

    /// Whoever's it is.
    pub(crate) fn any_payout(&mut self, id: &PayoutId) -> Result<Option<Payout>> {
        self.first("WHERE id = ?1", params![id])
    }

    pub fn payout_to_claim(&mut self, token: &Secret) -> Result<Option<Payout>> {
        self.first("WHERE claim_token = ?1", params![token])
    }

    pub fn payout(&mut self, merchant: &MerchantId, id: &PayoutId) -> Result<Payout> {
        let own = self.any_payout(id)?.filter(|payout| merchant.covers(&payout.merchant));
        own.ok_or(Error::NotFound("payout_not_found"))
    }

    pub(crate) fn payouts_by_generated_memo(&mut self, merchant: &MerchantId, memos: &[Memo]) -> Result<Vec<Payout>> {
        self.select_in("WHERE merchant = ?1 AND generated_memo IN (…)", params![merchant], memos)
    }

    /// The payout that an outgoing movement is for, which is the first of these:
    ///
    /// 1. the one whose generated memo it has, if it completes that one;
    /// 2. if it may be one of a batch, a payout with a generated memo that it completes;
    /// 3. the one whose generated memo it has;
    /// 4. the oldest pending one that it fits exactly, the refund that it repeats, or the oldest cancelled one.
    ///
    /// One that its very transaction was written for comes before older ones. Payouts are dated by this machine's
    /// clock, which may be `clock_lead` ahead of the movement's.
    pub(crate) fn payout_awaiting(
        &mut self,
        merchant: &MerchantId,
        sent: &Movement,
        now: Time,
        clock_lead: Duration,
    ) -> Result<Option<Payout>> {
        let closed_at = sent.closed_at + clock_lead;
        let with_memo = self.payouts_by_generated_memo(merchant, &Payout::generated_memos_in(sent))?;
        // A transaction has one memo, so a batch has none, or that of one of its payouts.
        let may_be_batched = !with_memo.is_empty() || sent.memo.as_ref().and_then(Memo::reference).is_none();
        let named = with_memo.into_iter().find(|payout| payout.is_named_by(sent));
        if named.as_ref().is_some_and(|payout| payout.is_completed_by(sent)) {
            return Ok(named);
        }
        if may_be_batched && let Some(batched) = self.payout_batched_as(merchant, sent, closed_at, now)? {
            return Ok(Some(batched));
        }
        if named.is_some() {
            return Ok(named);
        }

        let clauses = format!(
            "WHERE merchant = ?1 AND match_key = ?4 AND (not_before <= ?5 OR not_before > ?6)
             ORDER BY status = 'cancelled', NOT {WAS_WRITTEN}, created_at, id LIMIT 1"
        );
        let Movement { tx_hash, inner_tx_hash, .. } = sent;
        let key = Payout::match_key_of(sent);
        let fitting: Option<Payout> =
            self.first(&clauses, params![merchant, tx_hash, inner_tx_hash, key, closed_at, misdated_after(sent, now)])?;
        if fitting.as_ref().is_some_and(|payout| payout.status == PayoutStatus::Pending) {
            return Ok(fitting);
        }
        Ok(self.refund_repeated_by(merchant, sent)?.or(fitting))
    }

    /// With no memo to go by, only the transaction's hash shows that the money was for a cancelled payout, or for one
    /// that this machine's clock has dated later.
    fn payout_batched_as(
        &mut self,
        merchant: &MerchantId,
        sent: &Movement,
        closed_at: Time,
        now: Time,
    ) -> Result<Option<Payout>> {
        let pending_since = "COALESCE(claimed_at, created_at)";
        let clauses = format!(
            "WHERE merchant = ?1 AND match_key > ?4 AND match_key < ?5 AND (destination || '') = ?6
             AND has_generated_memo = 1
             AND ({WAS_WRITTEN} OR (status <> 'cancelled' AND ({pending_since} < ?7 OR {pending_since} > ?8)))
             ORDER BY NOT {WAS_WRITTEN}, status = 'cancelled', created_at, id LIMIT 1"
        );
        let Movement { tx_hash, inner_tx_hash, .. } = sent;
        let Range { start, end } = Payout::match_keys_like(sent);
        let sent_by = closed_at + LEDGER_ROUNDING;
        let misdated = misdated_after(sent, now);
        self.first(
            &clauses,
            params![merchant, tx_hash, inner_tx_hash, start, end, sent.destination(), sent_by, misdated],
        )
    }

    /// The latest, if there are several.
    fn refund_repeated_by(&mut self, merchant: &MerchantId, sent: &Movement) -> Result<Option<Payout>> {
        let clauses = "WHERE merchant = ?1 AND destination = ?2 AND amount = ?3 AND kind = 'refund'
                       ORDER BY created_at DESC";
        let muxed = sent.muxed_id.map(|id| Account::unchecked(sent.recipient.as_str()).muxed(id));
        for destination in muxed.iter().chain([&sent.recipient]) {
            for refund in self.select::<Payout>(clauses, params![merchant, destination, sent.amount])? {
                let Some(sent_by) = &refund.sent_by else { continue };
                // One that has completed in this very transaction has no stored transfer yet.
                let completion = self.find_transfer(merchant, sent_by)?;
                let completed_at = completion.map_or(refund.updated_at, |transfer| transfer.heading().closed_at);
                if refund.is_repeated_by(sent, completed_at) {
                    return Ok(Some(refund));
                }
            }
        }
        Ok(None)
    }

    /// Empty for an outgoing transfer.
    pub(crate) fn money_of_transfer(&mut self, transfer: &Transfer) -> Result<Money> {
        let mut piles = Vec::from_iter(Pile::of_transfer(transfer));
        if !transfer.refunded.is_zero() {
            let clauses = "WHERE merchant = ?1 AND transfer = ?2";
            let refunds: Vec<Payout> = self.select(clauses, params![transfer.merchant, transfer.id])?;
            piles.extend(refunds.iter().map(|refund| Pile::of_refund(refund, Some(transfer))));
        }
        Ok(Money(piles))
    }

    pub fn has_open_payout(&mut self, merchant: &MerchantId, account: &Account) -> Result<bool> {
        let clauses = "WHERE merchant = ?1 AND status IN ('unclaimed', 'pending') AND account = ?2";
        self.exists("payouts", clauses, params![merchant, account])
    }

    pub fn count_pending_payouts(&mut self, merchant: &MerchantId, most: usize) -> Result<i64> {
        self.count("payouts", "WHERE merchant = ?1 AND status = 'pending'", params![merchant], most)
    }

    pub fn list_payouts(
        &mut self,
        merchant: &MerchantId,
        filter: &PayoutFilter,
        window: &Window,
    ) -> Result<Page<Payout>> {
        let statuses = one_or_all(&filter.status, PayoutStatus::ALL);
        let search = Search::default().by("transfer", &filter.transfer).by("about", &filter.intent);
        // These two are indexed only without their letter case, for searches.
        let folded = |text: &Option<String>| text.as_deref().map(str::to_ascii_lowercase);
        let search = search
            .by("lower(reference_id)", &folded(&filter.reference_id))
            .by("lower(customer_id)", &folded(&filter.customer_id))
            .by("reference_id", &filter.reference_id)
            .by("customer_id", &filter.customer_id);
        let search = search.by_any("status", statuses).by("kind", &filter.kind);
        self.list(merchant, &search, window)
    }
}
