//! What a wallet may be asked to send just now, for a payment, a deposit or a payout.

use super::disputes::{self, Concern};
use crate::{
    Result,
    domain::{
        Account, AddressId, Amount, Asset, IntentId, Leeway, LinkId, MerchantId, Payout, PayoutId, Refusal, Remittance,
        Rules, Time,
    },
    store::{self, Db, PayoutFilter, TransferFilter, Window},
};

/// How many of a merchant's latest disputes are looked through for a payout.
const DISPUTES_SEARCHED: usize = 100;
/// How many of the latest refunds of the same money are.
const REFUNDS_SEARCHED: usize = 100;

#[derive(Clone)]
pub(crate) enum Payable {
    Intent(IntentId),
    Address(AddressId),
    Payout(MerchantId, PayoutId),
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
    pub leeway: Leeway,
    /// The merchant's, which receives the money, or sends a payout.
    pub account: Account,
    pub payout: Option<PayoutId>,
    /// The single-use link that has made the intent, and may replace it.
    pub invoice: Option<LinkId>,
}

impl Payable {
    pub fn id(&self) -> &str {
        match self {
            Self::Intent(id) => id.as_str(),
            Self::Address(id) => id.as_str(),
            Self::Payout(_, id) => id.as_str(),
        }
    }

    pub fn is_payout(&self) -> bool {
        matches!(self, Self::Payout(..))
    }

    pub fn bill(&self, db: &mut Db, wish: Wish, rules: &Rules, now: Time) -> Result<Bill> {
        match self {
            Self::Intent(id) => of_intent(db, id, wish.asset, rules, now),
            Self::Address(id) => of_address(db, id, wish, rules),
            Self::Payout(merchant, id) => of_payout(db, merchant, id, now),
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
    pub fn booking_of(&self, db: &mut Db, tx_hash: String, valid_until: Time) -> store::Result<Booking> {
        let filter = TransferFilter { tx_hash: Some(tx_hash), ..TransferFilter::default() };
        if let Some(transfer) = db.list_transfers(&self.merchant, &filter, &Window::first(1))?.items.pop() {
            let is_anothers = transfer.payout.is_some() && transfer.payout != self.payout;
            return Ok(if is_anothers { Booking::BookedForAnother } else { Booking::Booked });
        }
        if let Some(reference) = self.due.memo.reference()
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
        Ok(latest.is_some_and(|transfer| transfer.heading().position.ledger() == ledger))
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
        leeway: Leeway { deadline: Some(intent.expires_at), excess: most_dust, is_memo_exact: false },
        account: intent.account,
        merchant: intent.merchant,
        payout: None,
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
        payout: None,
        invoice: None,
    })
}

fn of_payout(db: &mut Db, merchant: &MerchantId, id: &PayoutId, now: Time) -> Result<Bill> {
    let payout = db.payout(merchant, id)?;
    payout.require_pending()?;
    if !is_covered(db, &payout)? {
        let why = "other refunds have already returned this money; cancel this one";
        return Err(Refusal::conflict("refund_exceeds_received", why).into());
    }
    for dispute in db.list_disputes(merchant, &Window::first(DISPUTES_SEARCHED))?.items {
        if Concern::of(db, &dispute, now)?.payout.as_ref() == Some(id) {
            let why = "a provider says that this money has already left; do not send it again yet";
            return Err(Refusal::conflict("transfer_disputed", why).into());
        }
    }
    let why = "the destination is a contract; send it by a transfer on the asset's contract";
    let due = Remittance::of_payout(&payout).ok_or_else(|| Refusal::invalid("invalid_destination", why))?;
    Ok(Bill {
        due,
        leeway: Leeway { is_memo_exact: !payout.has_generated_memo, ..Leeway::default() },
        account: payout.account,
        merchant: payout.merchant,
        payout: Some(payout.id),
        invoice: None,
    })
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
