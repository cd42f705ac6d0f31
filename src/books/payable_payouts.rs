//! Whether a payout may be sent now.

use std::collections::HashSet;

use super::disputes::Concern;
use crate::{
    Error, Result,
    domain::{Amount, MerchantId, Payout, PayoutId, Refusal, Remittance, Time},
    store::{self, Db, PayoutFilter, Window},
};

/// How many of a merchant's latest disputes are looked through for a payout.
const DISPUTES_SEARCHED: usize = 100;
/// How many of the latest refunds of the same money are.
const REFUNDS_SEARCHED: usize = 100;

/// Each payout with what is due for it. Where there are several, a refusal names the one that it is about.
pub(super) fn load(
    db: &mut Db,
    merchant: &MerchantId,
    ids: &[PayoutId],
    now: Time,
) -> Result<Vec<(Payout, Remittance)>> {
    let disputed = Disputed::of(db, merchant, now)?;
    let mut payouts = Vec::new();
    for id in ids {
        match load_one(db, merchant, id, &disputed) {
            Err(Error::Refused(refusal)) if ids.len() > 1 => {
                return Err(Refusal { message: format!("{id}: {}", refusal.message), ..refusal }.into());
            }
            outcome => payouts.push(outcome?),
        }
    }
    Ok(payouts)
}

fn load_one(db: &mut Db, merchant: &MerchantId, id: &PayoutId, disputed: &Disputed) -> Result<(Payout, Remittance)> {
    let own = db.any_payout(id)?.filter(|payout| payout.merchant == *merchant);
    let payout = own.ok_or_else(|| Refusal::not_found("payout_not_found"))?;
    payout.require_pending()?;
    if !is_covered(db, &payout)? {
        let why = "other refunds have already returned this money; cancel this one";
        return Err(Refusal::conflict("refund_exceeds_received", why).into());
    }
    if disputed.may_have_paid(db, id)? {
        let why = "a provider says that this money has already left; do not send it again yet";
        return Err(Refusal::conflict("transfer_disputed", why).into());
    }
    let why = "the destination is a contract; send it by a transfer on the asset's contract";
    let due = Remittance::of_payout(&payout).ok_or_else(|| Refusal::invalid("invalid_destination", why))?;
    Ok((payout, due))
}

/// What the providers disagree on.
#[derive(Default)]
struct Disputed {
    payouts: HashSet<PayoutId>,
    /// Equal transfers of a batch would all seem to be for its first payout.
    tx_hashes: HashSet<String>,
}

impl Disputed {
    fn of(db: &mut Db, merchant: &MerchantId, now: Time) -> store::Result<Self> {
        let mut disputed = Self::default();
        for dispute in db.list_disputes(merchant, &Window::first(DISPUTES_SEARCHED))?.items {
            if let Some(payout) = Concern::of(db, &dispute, now)?.payout {
                disputed.payouts.insert(payout);
                disputed.tx_hashes.extend(dispute.tx_hash().map(str::to_owned));
            }
        }
        Ok(disputed)
    }

    fn may_have_paid(&self, db: &mut Db, payout: &PayoutId) -> store::Result<bool> {
        for hash in &self.tx_hashes {
            if db.has_envelope(payout.as_str(), hash)? {
                return Ok(true);
            }
        }
        Ok(self.payouts.contains(payout))
    }
}

/// Whether a refund's money is still there to return. A cancelled refund may have left with it after all.
pub(crate) fn is_covered(db: &mut Db, payout: &Payout) -> store::Result<bool> {
    let left = match (&payout.transfer, &payout.intent) {
        (Some(id), _) => {
            let transfer = db.transfer(&payout.merchant, id)?.into_readable();
            transfer.map(|transfer| transfer.movement.amount - transfer.refunded)
        }
        (None, Some(id)) => Some(db.intent(&payout.merchant, id)?.kept()),
        (None, None) => None,
    };
    let Some(left) = left else { return Ok(true) };
    Ok(left >= Amount::ZERO && !is_overtaken(db, payout)?)
}

/// Whether a refund that had been cancelled when this one was made has left since. This one was likely made in its
/// place. A merchant who wants both can make it anew.
fn is_overtaken(db: &mut Db, refund: &Payout) -> store::Result<bool> {
    if !refund.status.is_open() {
        return Ok(false);
    }
    let window = Window::first(REFUNDS_SEARCHED);
    let filter =
        PayoutFilter { intent: refund.intent.clone(), transfer: refund.transfer.clone(), ..Default::default() };
    let mut left_since = Vec::new();
    for other in db.list_payouts(&refund.merchant, &filter, &window)?.items {
        if other.transfer == refund.transfer && !other.sent.is_zero() && other.updated_at > refund.created_at {
            left_since.push(other.id.to_string());
        }
    }
    if left_since.is_empty() {
        return Ok(false);
    }
    let actions = db.list_actions_on(&refund.merchant, &left_since, &window)?.items;
    Ok(actions.iter().any(|done| done.action == "payout.cancel" && done.created_at <= refund.created_at))
}
