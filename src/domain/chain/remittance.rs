//! What a wallet is asked to send. A link, a QR code and a transaction are all written from it.

use crate::domain::{Address, Amount, Asset, DepositAddress, Intent, Memo, Payout, Reference, Time};

#[derive(Clone, Debug)]
pub struct Remittance {
    pub destination: Address,
    pub asset: Asset,
    pub amount: Amount,
    /// `None` only in a batch of payouts.
    pub memo: Option<Memo>,
}

/// How far a signed transaction may stray from the remittance that it is for.
#[derive(Clone, Copy, Default)]
pub struct Leeway {
    /// For its time bound.
    pub deadline: Option<Time>,
    /// How much more it may send. Dust that comes while a payer approves must not void the approval.
    pub excess: Amount,
    /// The memo is its recipient's, who may take a number only as an id, or only as text.
    pub is_memo_exact: bool,
}

impl Remittance {
    /// For what is still due in `asset`. `None` unless the intent is open and can still be paid in it.
    pub fn of_intent(intent: &Intent, asset: &Asset) -> Option<Self> {
        if !intent.state.is_open() {
            return None;
        }
        let amount = intent.lacking_in(asset)?;
        Some(Self {
            destination: intent.account.address(),
            asset: asset.clone(),
            amount,
            memo: Some(as_text(&intent.memo)),
        })
    }

    pub fn of_deposit(address: &DepositAddress, asset: &Asset, amount: Amount) -> Self {
        Self {
            destination: address.account.address(),
            asset: asset.clone(),
            amount,
            memo: Some(as_text(&address.memo)),
        }
    }

    /// For what the merchant has yet to send. `None` unless the payout is pending, and for a contract, which only a
    /// contract call can pay.
    pub fn of_payout(payout: &Payout) -> Option<Self> {
        let destination = payout.require_pending().ok()?.clone();
        let memo = payout.memo_to_send()?;
        // A memo that was given is for its recipient, such as an exchange that credits only one type.
        let memo = if payout.has_generated_memo { as_text(memo) } else { memo.clone() };
        Some(Self { destination, asset: payout.asset.clone(), amount: payout.outstanding(), memo: Some(memo) })
    }

    /// Whom the money is for: an account, and the reference within it. A muxed id, where present, decides alone.
    pub(crate) fn recipient(&self) -> (Address, Option<Reference>) {
        let (account, muxed_id) = self.destination.unmux();
        (account, muxed_id.map(Reference::number).or_else(|| self.memo.as_ref()?.reference()))
    }
}

/// A number matches as text too, and xBull takes no other kind of memo from a link.
fn as_text(memo: &Memo) -> Memo {
    match memo {
        Memo::Id(number) => Memo::Text(number.to_string()),
        other => other.clone(),
    }
}
