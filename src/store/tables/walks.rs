//! Walks through the transfers that name one intent, in chain order and in bounded memory.

use crate::domain::{Amount, AnyTransfer, Intent, IntentId, MerchantId, Reason, Time, Transfer, TransferStatus};
use crate::store::{Cursor, Db, Listed, Result, engine::value::ToValue};

const STEP: usize = 200;

/// Through those of one status and reason. It reads no others, however many there are.
pub(crate) struct Walk {
    merchant: MerchantId,
    intent: IntentId,
    status: TransferStatus,
    reason: Option<Reason>,
    /// `None` after the end.
    after: Option<Cursor>,
}

impl Walk {
    pub fn new(intent: &Intent, status: TransferStatus, reason: Option<Reason>) -> Self {
        let after = Some(Cursor::start_of(Time::EPOCH));
        Self { merchant: intent.merchant.clone(), intent: intent.id.clone(), status, reason, after }
    }

    /// Empty at the end.
    pub fn next_few(&mut self, db: &mut Db) -> Result<Vec<Transfer>> {
        let Some(after) = self.after.take() else { return Ok(Vec::new()) };
        let mut params = params![self.merchant, self.intent, self.status, after.time, after.id].to_vec();
        params.extend(self.reason.as_ref().map(ToValue::to_value));
        let of_reason = if self.reason.is_some() { "AND reason = ?6" } else { "" };
        let clauses = format!(
            "WHERE merchant = ?1 AND intent = ?2 AND status = ?3 {of_reason} AND (closed_at, id) > (?4, ?5)
             ORDER BY closed_at, id LIMIT {STEP}"
        );
        let stored: Vec<AnyTransfer> = db.select(&clauses, &params)?;
        self.after = stored.get(STEP - 1).map(Listed::cursor);

        let mut transfers: Vec<_> = stored.into_iter().filter_map(AnyTransfer::into_readable).collect();
        transfers.sort_by_key(Transfer::chain_order);
        Ok(transfers)
    }
}

impl Db<'_> {
    /// Of one transfer that came late for the intent and still waits for the merchant, if there is any.
    pub(crate) fn late_amount(&mut self, merchant: &MerchantId, intent: &IntentId) -> Result<Option<Amount>> {
        let clauses = "WHERE merchant = ?1 AND intent = ?2 AND reason = ?3 AND status = 'unmatched' LIMIT 1";
        for reason in Reason::LATE {
            let late: Option<AnyTransfer> = self.first(clauses, params![merchant, intent, reason])?;
            if let Some(transfer) = late.and_then(AnyTransfer::into_readable) {
                return Ok(Some(transfer.movement.amount));
            }
        }
        Ok(None)
    }
}

/// All of an intent's late money that is unmatched, and the first of its late dust. Dust costs its sender nothing,
/// so it must not make the work grow.
pub(crate) struct LateTransfers {
    /// The next last.
    walks: Vec<Walk>,
    dust: Vec<Transfer>,
}

impl LateTransfers {
    pub fn of(db: &mut Db, intent: &Intent) -> Result<Self> {
        let mut late = Self { walks: Vec::new(), dust: Vec::new() };
        for reason in Reason::LATE {
            late.walks.push(Walk::new(intent, TransferStatus::Unmatched, Some(reason)));
            late.dust.extend(Walk::new(intent, TransferStatus::Dismissed, Some(reason)).next_few(db)?);
        }
        Ok(late)
    }

    /// `None` at the end.
    pub fn next_few(&mut self, db: &mut Db) -> Result<Option<Vec<Transfer>>> {
        let mut few = Vec::new();
        while few.is_empty()
            && let Some(walk) = self.walks.last_mut()
        {
            few = walk.next_few(db)?;
            if few.is_empty() {
                self.walks.pop();
            }
        }
        let end = few.last().map(Transfer::chain_order);
        few.extend(self.dust.extract_if(.., |dust| end.is_none_or(|end| dust.chain_order() < end)));
        few.sort_by_key(Transfer::chain_order);
        Ok(if few.is_empty() { None } else { Some(few) })
    }
}
