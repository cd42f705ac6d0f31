//! What a wallet may be asked to send just now, for a payment, a deposit or payouts.

use std::slice;

use super::{disputes, payable_payouts};
use crate::{
    Result,
    domain::{
        Account, AddressId, Amount, AnyTransfer, Asset, IntentId, Leeway, LinkId, Memo, MerchantId, Payout, PayoutId,
        Refusal, Remittance, Rules, Time, Transfer,
    },
    store::{self, Db, TransferFilter, Window},
};

#[derive(Clone)]
pub(crate) enum Payable {
    Intent(IntentId),
    Address(AddressId),
    Payout(MerchantId, PayoutId),
    /// In one transaction.
    Batch(MerchantId, Vec<PayoutId>),
}

/// What the sender would like to send. It counts only where they have a choice.
#[derive(Clone, Default)]
pub(crate) struct Wish {
    pub asset: Option<Asset>,
    pub amount: Option<Amount>,
}

#[derive(Clone)]
pub(crate) struct Bill {
    pub merchant: MerchantId,
    pub due: Remittance,
    /// The rest of a batch.
    pub further: Vec<Remittance>,
    pub leeway: Leeway,
    /// The merchant's, which receives the money, or sends a payout.
    pub account: Account,
    pub payouts: Vec<PayoutId>,
    /// The single-use link that has made the intent, and may replace it.
    pub invoice: Option<LinkId>,
}

impl Payable {
    pub fn ids(&self) -> Vec<String> {
        match self {
            Self::Intent(id) => vec![id.to_string()],
            Self::Address(id) => vec![id.to_string()],
            Self::Payout(_, id) => vec![id.to_string()],
            Self::Batch(_, ids) => ids.iter().map(ToString::to_string).collect(),
        }
    }

    pub fn is_payout(&self) -> bool {
        matches!(self, Self::Payout(..) | Self::Batch(..))
    }

    pub fn bill(&self, db: &mut Db, wish: Wish, rules: &Rules, now: Time) -> Result<Bill> {
        match self {
            Self::Intent(id) => of_intent(db, id, wish.asset, rules, now),
            Self::Address(id) => of_address(db, id, wish, rules),
            Self::Payout(merchant, id) => of_payouts(payable_payouts::load(db, merchant, slice::from_ref(id), now)?),
            Self::Batch(merchant, ids) => {
                let payouts = payable_payouts::load(db, merchant, ids, now)?;
                let memo = Payout::shared_memo(payouts.iter().map(|(payout, _)| payout))?;
                let under_it = |(payout, due)| (payout, Remittance { memo: memo.clone(), ..due });
                of_payouts(payouts.into_iter().map(under_it).collect())
            }
        }
    }
}

/// What the books say of one transaction.
#[derive(PartialEq, Eq)]
pub(crate) enum Booking {
    Booked,
    /// For another payout, which has the same destination, memo and amount.
    BookedForAnother,
    /// The providers disagree on money that may be its own.
    Disputed,
    /// They lack it, though they are complete past its time bound.
    Lapsed,
    Absent,
}

impl Bill {
    pub fn dues(&self) -> Vec<&Remittance> {
        [&self.due].into_iter().chain(&self.further).collect()
    }

    pub fn booking_of(&self, db: &mut Db, tx_hash: String, valid_until: Time) -> store::Result<Booking> {
        let filter = TransferFilter { tx_hash: Some(tx_hash), ..TransferFilter::default() };
        if let Some(transfer) = db.list_transfers(&self.merchant, &filter, &Window::first(1))?.items.pop() {
            let is_anothers = transfer.payout.is_some_and(|payout| !self.payouts.contains(&payout));
            return Ok(if is_anothers { Booking::BookedForAnother } else { Booking::Booked });
        }
        if let Some(reference) = self.due.memo.as_ref().and_then(Memo::reference)
            && db.is_disputed(&self.account, &reference)?
        {
            return Ok(Booking::Disputed);
        }
        let complete_until = db.complete_until(&self.account)?;
        Ok(if complete_until > Some(valid_until) { Booking::Lapsed } else { Booking::Absent })
    }

    /// Whether the books have all that `sender` has sent through `ledger`, in which it had its latest transaction.
    pub fn is_read_through(&self, db: &mut Db, sender: &Account, ledger: u32) -> store::Result<bool> {
        let proved = db.checkpoint_of(&self.account)?.and_then(|checkpoint| checkpoint.through_ledger);
        if proved.unwrap_or(0) >= ledger {
            return Ok(true);
        }
        // A ledger has at most one transaction of an account, and its money is stored before the ledger is proved.
        let filter = TransferFilter { sender: Some(sender.address()), ..TransferFilter::default() };
        let latest = db.list_transfers(&self.merchant, &filter, &Window::first(1))?.items.pop();
        match latest.and_then(AnyTransfer::into_readable) {
            Some(transfer) if transfer.movement.position.ledger() == ledger => self.is_all_shown_by(db, &transfer),
            _ => Ok(false),
        }
    }

    /// A page can end in the middle of a batch. So one transfer says all about these payouts only if its transaction
    /// was written here, and for others.
    fn is_all_shown_by(&self, db: &mut Db, transfer: &Transfer) -> store::Result<bool> {
        if self.payouts.is_empty() {
            return Ok(true);
        }
        let movement = &transfer.movement;
        let hash = movement.inner_tx_hash.as_ref().or(movement.tx_hash.as_ref());
        let Some((paid, hash)) = transfer.payout.as_ref().zip(hash) else { return Ok(false) };
        for payout in &self.payouts {
            if db.has_envelope(payout.as_str(), hash)? {
                return Ok(false);
            }
        }
        db.has_envelope(paid.as_str(), hash)
    }
}

fn of_intent(db: &mut Db, id: &IntentId, asset: Option<Asset>, rules: &Rules, now: Time) -> Result<Bill> {
    let intent = db.any_intent(id)?.ok_or(store::Error::NotFound("payment_not_found"))?;
    intent.require_open()?;
    if now > intent.expires_at {
        return Err(Refusal::conflict("payment_closed", "the payment's deadline has passed").into());
    }
    if intent.held > 0 || disputes::is_in_doubt(db, &intent)? {
        let why = "money for this payment is being checked or reviewed; do not pay again";
        return Err(Refusal::conflict("payment_on_hold", why).into());
    }
    db.merchant(&intent.merchant)?.require_enabled()?;

    let due = Remittance::of_intent(&intent, asset.as_ref().unwrap_or(&intent.asset));
    let due = due.ok_or_else(|| Refusal::invalid("unsupported_asset", "the payment does not take that asset"))?;
    let most_dust = rules.least_that_counts(&due.asset) - Amount::from_stroops(1);
    let link = intent.link.map(|link| db.link(&intent.merchant, &link)).transpose()?;
    Ok(Bill {
        invoice: link.filter(|link| link.single_use).map(|link| link.id),
        due,
        further: Vec::new(),
        leeway: Leeway { deadline: Some(intent.expires_at), excess: most_dust, is_memo_exact: false },
        account: intent.account,
        merchant: intent.merchant,
        payouts: Vec::new(),
    })
}

fn of_address(db: &mut Db, id: &AddressId, wish: Wish, rules: &Rules) -> Result<Bill> {
    let address = db.any_address(id)?.ok_or(store::Error::NotFound("address_not_found"))?;
    address.require_active()?;
    db.merchant(&address.merchant)?.require_enabled()?;

    let mut accepted = address.accepted_assets(&rules.assets).iter();
    let Some(asset) = accepted.find(|asset| wish.asset.as_ref().is_none_or(|wished| wished == *asset)) else {
        return Err(Refusal::invalid("unsupported_asset", "the address does not take that asset").into());
    };
    let least = rules.least_that_counts(asset);
    let Some(amount) = wish.amount.filter(|amount| *amount >= least) else {
        return Err(Refusal::invalid("invalid_amount", format!("amount must be at least {least}")).into());
    };
    Ok(Bill {
        due: Remittance::of_deposit(&address, asset, amount),
        leeway: Leeway::default(),
        account: address.account.clone(),
        merchant: address.merchant.clone(),
        further: Vec::new(),
        payouts: Vec::new(),
        invoice: None,
    })
}

fn of_payouts(payouts: Vec<(Payout, Remittance)>) -> Result<Bill> {
    let ids = payouts.iter().map(|(payout, _)| payout.id.clone()).collect();
    let mut payouts = payouts.into_iter();
    let (first, due) = payouts.next().ok_or_else(|| Refusal::invalid("invalid_field", "payout_ids is empty"))?;
    let mut further = Vec::new();
    for (payout, due) in payouts {
        if payout.account != first.account {
            let why = format!("the payout {} must be sent from {}, and not with the others", payout.id, payout.account);
            return Err(Refusal::invalid("wrong_account", why).into());
        }
        further.push(due);
    }
    Ok(Bill {
        leeway: Leeway { is_memo_exact: !first.has_generated_memo || due.memo.is_none(), ..Leeway::default() },
        due,
        further,
        account: first.account,
        merchant: first.merchant,
        payouts: ids,
        invoice: None,
    })
}
