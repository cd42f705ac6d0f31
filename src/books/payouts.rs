//! A merchant's actions on payouts and refunds.

use super::{MerchantTx, excess_of};
use crate::{
    Result,
    domain::{
        Amount, AnyTransfer, Asset, Claim, Intent, IntentId, Payout, PayoutId, PayoutInstruction, Refusal, Transfer,
        TransferId, TransferStatus, payouts::payout::Origin,
    },
    store::{self, TransferFilter, Window},
};

/// How many transfers a refusal points to.
const MOST_NAMED: usize = 5;

/// The money that a refund returns. Both are absent for a payout that is no refund.
pub(super) struct Refunded {
    pub intent: Option<Intent>,
    pub transfer: Option<Transfer>,
    invoiced: Amount,
}

impl Refunded {
    pub fn origin(&mut self) -> Origin<'_> {
        Origin { intent: self.intent.as_mut(), transfer: self.transfer.as_mut(), invoiced: self.invoiced }
    }
}

/// How much a refund is for.
#[derive(Clone, Copy)]
pub enum RefundAmount {
    /// All that nothing needs.
    Spare,
    InAsset(Amount),
    /// In the currency of the payment's price, at the payment's own rate.
    InCurrency(Amount),
}

impl RefundAmount {
    /// `None` for `Spare`. `intent` is the payment that the money names.
    pub(crate) fn in_asset(self, asset: &Asset, intent: Option<&Intent>) -> Result<Option<Amount>, Refusal> {
        let value = match self {
            Self::Spare => return Ok(None),
            Self::InAsset(amount) => return Ok(Some(amount)),
            Self::InCurrency(value) => value,
        };
        let why = "price_amount is only for money that a payment has a price and a rate for; give amount";
        let amount = intent.and_then(|intent| intent.amount_worth(value, asset));
        amount.map(Some).ok_or_else(|| Refusal::invalid("invalid_amount", why))
    }
}

impl MerchantTx<'_, '_> {
    pub fn create_payout(&mut self, asset: Asset, amount: Amount, instruction: PayoutInstruction) -> Result<Payout> {
        self.require_watched()?;
        let payout =
            Payout::new(&self.merchant.id, &self.merchant.account, asset, amount, instruction, &mut self.context)?;
        self.save_payout(&payout, None)?;
        Ok(payout)
    }

    /// What is spare is the money that neither the intent nor its invoice needs.
    pub fn refund_intent(
        &mut self,
        intent: &IntentId,
        amount: RefundAmount,
        instruction: PayoutInstruction,
    ) -> Result<Payout> {
        let mut intent = self.db.intent(&self.merchant.id, intent)?;
        self.require_undisputed(&intent)?;
        let amount = match amount.in_asset(&intent.asset, Some(&intent))? {
            Some(amount) => amount,
            None if intent.state.is_settled() => excess_of(self.db, &intent)?,
            None => intent.spare() - self.counted_by_invoice(&intent)?,
        };
        let payout = match Payout::refund_intent(&mut intent, amount, instruction, &mut self.context) {
            Ok(payout) => payout,
            Err(refusal) => return Err(self.point_to_uncredited_money(refusal, &intent)?.into()),
        };
        self.save_intent(&intent)?;
        self.save_payout(&payout, None)?;
        Ok(payout)
    }

    /// Money that came late or twice is not the intent's to refund, but is what the merchant may have meant.
    fn point_to_uncredited_money(&mut self, mut refusal: Refusal, intent: &Intent) -> Result<Refusal> {
        if !matches!(refusal.code, "nothing_to_refund" | "refund_exceeds_received" | "payment_open") {
            return Ok(refusal);
        }
        for status in [TransferStatus::Unmatched, TransferStatus::Dismissed] {
            let filter = TransferFilter { intent: Some(intent.id.clone()), status: Some(status), ..Default::default() };
            let named = self.db.list_transfers(&self.merchant.id, &filter, &Window::first(MOST_NAMED))?;
            for transfer in named.items.into_iter().filter_map(AnyTransfer::into_readable) {
                let Some(reason) = transfer.reason else { continue };
                let left = transfer.movement.amount - transfer.refunded;
                let asset = self.reconciler.rules.assets.label(&transfer.movement.asset);
                let route = format!("POST /v1/transfers/{}/refunds", transfer.id);
                refusal.message += &format!("; {left} {asset} was not credited ({reason}), and is refunded by {route}");
            }
        }
        Ok(refusal)
    }

    pub fn refund_transfer(
        &mut self,
        transfer: &TransferId,
        amount: RefundAmount,
        mut instruction: PayoutInstruction,
    ) -> Result<Payout> {
        let mut transfer = self.released(transfer)?.require_readable("nothing_to_refund")?;
        transfer.require_undisputed()?;
        let named = transfer.intent.as_ref().map(|id| self.db.intent(&self.merchant.id, id)).transpose()?;
        let amount = amount.in_asset(&transfer.movement.asset, named.as_ref())?;
        instruction.customer_id = match (&named, &transfer.address) {
            (Some(intent), _) => intent.customer_id.clone(),
            (None, Some(address)) => self.db.address(&self.merchant.id, address)?.customer_id,
            (None, None) => None,
        };
        if instruction.reference_id.is_none() {
            instruction.reference_id = named.and_then(|intent| intent.reference_id);
        }
        let payout = Payout::refund_transfer(&mut transfer, amount, instruction, &mut self.context)?;
        self.save_transfer(&transfer)?;
        self.save_payout(&payout, Some(&transfer))?;
        Ok(payout)
    }

    pub fn claim_payout(&mut self, payout: &PayoutId, claim: Claim) -> Result<Payout> {
        let mut payout = self.db.payout(&self.merchant.id, payout)?;
        // A recipient can read an earlier payout's memo on the chain. A transfer with it would be booked on that payout,
        // and this one would stay pending, to be sent again.
        if !self.db.payouts_by_generated_memo(&self.merchant.id, &claim.generated_memos())?.is_empty() {
            return Err(Refusal::invalid("invalid_memo", "the memo or muxed id belongs to another payout").into());
        }
        let refunded = self.refunded_by(&payout)?;
        self.reconciler.claim_payout(&mut payout, claim, refunded.intent.as_ref())?;
        self.save_payout(&payout, refunded.transfer.as_ref())?;
        Ok(payout)
    }

    pub fn cancel_payout(&mut self, payout: &PayoutId) -> Result<Payout> {
        let mut payout = self.db.payout(&self.merchant.id, payout)?;
        let mut refunded = self.refunded_by(&payout)?;
        payout.cancel(refunded.origin(), self.context.now)?;
        self.save_payout_with(&payout, &refunded)?;
        Ok(payout)
    }

    /// For a payout that was sent with another memo, or short on purpose.
    pub fn complete_payout(&mut self, payout: &PayoutId, sent: &TransferId, force: bool) -> Result<Payout> {
        let mut payout = self.db.payout(&self.merchant.id, payout)?;
        let mut sent = self.db.transfer(&self.merchant.id, sent)?.require_readable("transfer_not_sent")?;
        let mut refunded = self.refunded_by(&payout)?;
        self.reconciler.complete_payout_by_hand(&mut payout, &mut sent, refunded.origin(), force)?;
        self.save_transfer(&sent)?;
        self.save_payout_with(&payout, &refunded)?;
        Ok(payout)
    }

    pub(super) fn refunded_by(&mut self, payout: &Payout) -> store::Result<Refunded> {
        let merchant = &self.merchant.id;
        let transfer = payout.transfer.as_ref().map(|id| self.db.transfer(merchant, id)).transpose()?;
        let transfer = transfer.and_then(AnyTransfer::into_readable);
        // A cancelled refund's transfer may have been credited since. Its intent then bears the refund.
        let credited_to = match &transfer {
            Some(transfer) if transfer.status == TransferStatus::Credited => transfer.intent.as_ref(),
            _ => None,
        };
        let intent = payout.intent.as_ref().or(credited_to).map(|id| self.db.intent(merchant, id)).transpose()?;
        let invoiced = match &intent {
            Some(intent) => self.counted_by_invoice(intent)?,
            None => Amount::ZERO,
        };
        Ok(Refunded { intent, transfer, invoiced })
    }

    pub(super) fn save_payout_with(&mut self, payout: &Payout, refunded: &Refunded) -> store::Result<()> {
        if let Some(intent) = &refunded.intent {
            self.save_intent(intent)?;
        }
        if let Some(transfer) = &refunded.transfer {
            self.save_transfer(transfer)?;
        }
        self.save_payout(payout, refunded.transfer.as_ref())
    }
}
