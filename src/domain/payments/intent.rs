//! Payment intents: what a merchant asks to be paid.

use crate::domain::{
    Account, Address, Amount, Asset, IntentId, LinkId, Memo, MerchantId, Movement, PayerDetails, PaymentOption, Price,
    Refusal, Time,
};

/// Each is enough to settle the intent, so more would only make a review longer.
const MOST_HELD: u32 = 20;

named_enum! {
    State, "state" {
        Pending = "pending",
        Underpaid = "underpaid",
        Completed = "completed",
        Overpaid = "overpaid",
        Expired = "expired",
        Cancelled = "cancelled",
    }
}

named_enum! {
    /// The state, with `overpaid` counted as `completed`.
    Status, "status" {
        Pending = "pending",
        Underpaid = "underpaid",
        Completed = "completed",
        Expired = "expired",
        Cancelled = "cancelled",
    }
}

impl State {
    pub fn is_open(self) -> bool {
        matches!(self, Self::Pending | Self::Underpaid)
    }

    pub fn is_settled(self) -> bool {
        matches!(self, Self::Completed | Self::Overpaid)
    }

    pub fn status(self) -> Status {
        match self {
            Self::Pending => Status::Pending,
            Self::Underpaid => Status::Underpaid,
            Self::Completed | Self::Overpaid => Status::Completed,
            Self::Expired => Status::Expired,
            Self::Cancelled => Status::Cancelled,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Intent {
    pub id: IntentId,
    pub merchant: MerchantId,
    pub account: Account,
    pub asset: Asset,
    pub amount: Amount,
    pub tolerance: Amount,
    pub memo: Memo,
    pub state: State,
    /// The sum of its credited transfers.
    pub paid: Amount,
    /// What its refunds count for; see [`crate::domain::Payout::committed`].
    pub refunded: Amount,
    /// How many `payment.*` events it has raised.
    pub sequence: u32,
    /// How many transfers wait for a binding's review, or to be read. While any does, it cannot expire.
    pub held: u32,
    /// Of the latest credited transfer.
    pub tx_hash: Option<String>,
    /// The account that has paid most of it.
    pub payer: Option<Address>,
    pub reference_id: Option<String>,
    pub customer_id: Option<String>,
    pub description: Option<String>,
    pub return_url: Option<String>,
    /// JSON, as the merchant wrote it.
    pub metadata: Option<String>,
    pub webhook_url: Option<String>,
    pub request_id: Option<String>,
    pub created_at: Time,
    pub updated_at: Time,
    pub expires_at: Time,
    pub price: Option<Price>,
    /// The ways to pay a price, or those that the merchant gave. `asset`, `amount` and `tolerance` are
    /// the first one's until money has chosen another. Never empty, and no two share an asset.
    pub options: Option<Vec<PaymentOption>>,
    /// The link that it was made through.
    pub link: Option<LinkId>,
    pub payer_details: PayerDetails,
}

impl Intent {
    /// What it was credited, less its refunds. Even an open intent can have one: a cancelled refund of a transfer
    /// may be sent after that transfer was assigned.
    pub fn kept(&self) -> Amount {
        self.paid - self.refunded
    }

    /// What it keeps and does not need: the excess if it has settled, and otherwise everything.
    pub(crate) fn spare(&self) -> Amount {
        if self.state.is_settled() { self.kept() - self.amount } else { self.kept() }
    }

    /// What is over its own amount, and has no refund. See also [`crate::domain::Invoice::excess_of`].
    pub(crate) fn excess(&self) -> Amount {
        if self.state.is_settled() { self.spare().max(Amount::ZERO) } else { Amount::ZERO }
    }

    /// The state that its money amounts to.
    pub(crate) fn state_by_money(&self) -> State {
        if self.kept() > self.amount {
            State::Overpaid
        } else if self.kept() >= self.amount - self.tolerance {
            State::Completed
        } else if self.paid.is_zero() {
            State::Pending
        } else {
            State::Underpaid
        }
    }

    pub(crate) fn require_open(&self) -> Result<(), Refusal> {
        if !self.state.is_open() {
            return Err(Refusal::conflict("payment_closed", format!("the payment is already {}", self.state)));
        }
        Ok(())
    }

    /// What the payer still has to send; `None` once closed.
    pub fn due(&self) -> Option<Amount> {
        if self.state.is_open() { Some(self.amount - self.kept()) } else { None }
    }

    /// The deadline, for as long as passing it would expire the intent.
    pub fn expiry_due(&self) -> Option<Time> {
        let can_expire = self.state.is_open() && self.held == 0;
        if can_expire { Some(self.expires_at) } else { None }
    }

    pub(crate) fn can_hold_more(&self) -> bool {
        self.held < MOST_HELD
    }

    /// The options that the payer can still choose from. Anyone can send small change to a memo, so the choice
    /// stays open until a tenth of one has been credited.
    pub(crate) fn choices(&self) -> &[PaymentOption] {
        let is_small_change = self.paid.stroops() * 10 < self.amount.stroops() && self.refunded.is_zero();
        match &self.options {
            Some(options) if is_small_change && !self.state.is_settled() => options,
            _ => &[],
        }
    }

    /// Whether this money could be credited. In another option, it must be a greater share than has been paid.
    pub(crate) fn takes(&self, Movement { asset, amount, .. }: &Movement) -> bool {
        let Some(terms) = self.terms_in(asset) else { return false };
        let is_greater_share = amount.stroops().saturating_mul(self.amount.stroops())
            > self.paid.stroops().saturating_mul(terms.amount.stroops());
        *asset == self.asset || self.paid.is_zero() || is_greater_share
    }

    /// What counts towards its option in `asset`.
    pub(crate) fn kept_in(&self, asset: &Asset) -> Amount {
        if *asset == self.asset { self.kept() } else { Amount::ZERO }
    }

    /// How much more of `asset` would pay it in full. `None` once it has settled, or cannot be paid in that asset.
    pub(crate) fn lacking_in(&self, asset: &Asset) -> Option<Amount> {
        if self.state.is_settled() {
            return None;
        }
        Some(self.terms_in(asset)?.amount - self.kept_in(asset))
    }

    /// What paying in `asset` would take. `None` if it cannot be paid in that asset, or no longer.
    pub(crate) fn terms_in(&self, asset: &Asset) -> Option<PaymentOption> {
        if let Some(choice) = self.choices().iter().find(|option| option.asset == *asset) {
            return Some(choice.clone());
        }
        (self.asset == *asset).then(|| self.current_terms())
    }

    /// What was quoted in `asset`, whether or not the payer can still choose it.
    pub(crate) fn option_in(&self, asset: &Asset) -> Option<&PaymentOption> {
        let options = self.options.as_ref()?;
        options.iter().find(|option| option.asset == *asset)
    }

    /// What so much of `asset` is worth in its price's currency, at its own rate.
    pub(crate) fn worth_of(&self, amount: Amount, asset: &Asset) -> Option<Price> {
        let price = self.price.clone()?;
        let value = self.option_in(asset)?.value_of(amount, price.amount)?;
        Some(Price { amount: value.rounded(price.currency.decimals()), ..price })
    }

    /// The reverse of [`Intent::worth_of`].
    pub(crate) fn amount_worth(&self, value: Amount, asset: &Asset) -> Option<Amount> {
        self.option_in(asset)?.amount_worth(value, self.price.as_ref()?.amount)
    }

    /// The option that `asset` and `amount` show. An intent of one plain amount has just this one.
    pub(crate) fn current_terms(&self) -> PaymentOption {
        self.option_in(&self.asset).cloned().unwrap_or_else(|| PaymentOption {
            asset: self.asset.clone(),
            amount: self.amount,
            tolerance: self.tolerance,
            rate: None,
            is_rate_fetched: false,
        })
    }

    /// Never empty.
    pub(crate) fn all_options(&self) -> Vec<PaymentOption> {
        self.options.clone().unwrap_or_else(|| vec![self.current_terms()])
    }

    /// Takes on the option in `asset`, if that is still a choice. What was paid in another no longer counts.
    pub(crate) fn choose(&mut self, asset: &Asset) {
        if *asset != self.asset
            && let Some(terms) = self.terms_in(asset)
        {
            self.paid = Amount::ZERO;
            self.asset = terms.asset;
            self.amount = terms.amount;
            self.tolerance = terms.tolerance;
        }
    }

    /// Whether so much more of `asset` would settle it.
    pub(crate) fn would_settle(&self, asset: &Asset, more: Amount) -> bool {
        self.terms_in(asset).is_some_and(|terms| self.kept_in(asset) + more >= terms.amount - terms.tolerance)
    }

    pub(crate) fn has_fetched_rate(&self) -> bool {
        self.options.as_ref().is_some_and(|options| options.iter().any(|option| option.is_rate_fetched))
    }

    pub fn numeric_reference(&self) -> Option<u64> {
        self.memo.reference()?.as_number()
    }

    pub fn muxed_address(&self) -> Option<Address> {
        self.numeric_reference().map(|id| self.account.muxed(id))
    }
}
