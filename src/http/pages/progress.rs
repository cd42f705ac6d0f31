//! How far a payment has come, as its payer should be told.

use super::{
    money::{Arrivals, Row},
    parts::{is_delayed, version_of},
};
use crate::{
    books::disputes,
    domain::{Amount, AnyTransfer, Intent, IntentId, State, TransferStatus},
    http::App,
    store::{self, Db, PayoutFilter, TransferFilter, Window},
};

const REFUNDS_SHOWN: usize = 20;

named_enum! {
    Phase, "phase" {
        Open = "open",
        /// Still open, but money that names it was not credited. Its payer should ask before paying again.
        Uncounted = "uncounted",
        /// Past the deadline, and waiting for the ledger's verdict.
        Checking = "checking",
        /// Paid from an account that the merchant has to approve.
        Review = "review",
        /// A record that cannot be read may be the payment.
        Unconfirmed = "unconfirmed",
        /// The providers disagree on money that decides its state.
        Disputed = "disputed",
        /// Still open, but its merchant takes no payments.
        Disabled = "disabled",
        Paid = "paid",
        Expired = "expired",
        Cancelled = "cancelled",
    }
}

/// What a phase depends on besides the intent's state.
#[derive(Clone, Copy, Default)]
struct Circumstances {
    is_disputed: bool,
    is_in_review: bool,
    is_held: bool,
    is_overdue: bool,
    is_disabled: bool,
    has_uncounted_money: bool,
}

impl Phase {
    fn of(state: State, circumstances: Circumstances) -> Self {
        match state {
            _ if circumstances.is_disputed => Self::Disputed,
            State::Completed | State::Overpaid => Self::Paid,
            State::Expired => Self::Expired,
            State::Cancelled => Self::Cancelled,
            _ if circumstances.is_in_review => Self::Review,
            _ if circumstances.is_held => Self::Unconfirmed,
            _ if circumstances.is_overdue => Self::Checking,
            _ if circumstances.is_disabled => Self::Disabled,
            _ if circumstances.has_uncounted_money => Self::Uncounted,
            _ => Self::Open,
        }
    }

    pub fn is_closed(self) -> bool {
        matches!(self, Self::Paid | Self::Expired | Self::Cancelled)
    }
}

pub(super) struct Progress {
    pub intent: Intent,
    pub phase: Phase,
    /// Empty unless there is more to say than what has been paid.
    pub rows: Vec<Row>,
    pub has_more_rows: bool,
    pub is_delayed: bool,
}

impl Progress {
    pub fn load(app: &App, db: &mut Db, id: &IntentId) -> store::Result<Option<Self>> {
        let Some(intent) = db.any_intent(id)? else { return Ok(None) };
        let merchant = &intent.merchant;
        let rules = &app.bookkeeper.rules;
        let naming = TransferFilter { intent: Some(id.clone()), ..TransferFilter::default() };
        let Arrivals { transfers, has_more } = Arrivals::load(db, merchant, naming)?;

        let is_uncounted = |transfer: &AnyTransfer| transfer.is_uncredited() && !rules.is_dust(transfer);
        let circumstances = Circumstances {
            is_disputed: disputes::is_in_doubt(db, &intent)?,
            is_in_review: intent.held > 0 && db.has_money_in_review(merchant, id)?,
            is_held: intent.held > 0,
            is_overdue: app.now() > intent.expires_at,
            is_disabled: db.merchant(merchant)?.disabled,
            has_uncounted_money: transfers.iter().any(is_uncounted),
        };
        let phase = Phase::of(intent.state, circumstances);

        let mut rows = Vec::new();
        let is_all_credited = transfers.iter().all(|transfer| transfer.status == TransferStatus::Credited);
        // The page may be showing another option than the one that this money is in.
        let can_switch = intent.choices().len() > 1;
        if !is_all_credited || can_switch || !intent.refunded.is_zero() || !matches!(phase, Phase::Open | Phase::Paid) {
            let filter = PayoutFilter { intent: Some(id.clone()), ..PayoutFilter::default() };
            for refund in db.list_payouts(merchant, &filter, &Window::first(REFUNDS_SHOWN))?.items {
                rows.extend(Row::of_refund(rules, &refund));
            }
            rows.extend(transfers.iter().map(|transfer| Row::of_transfer(rules, transfer)));
        }

        let is_delayed = phase != Phase::Paid && is_delayed(app, db, &intent.account)?;
        Ok(Some(Self { intent, phase, rows, has_more_rows: has_more, is_delayed }))
    }

    /// What has been paid over the price, until a refund speaks for it.
    pub fn excess(&self) -> Option<Amount> {
        let Intent { state, paid, amount, refunded, .. } = self.intent;
        (state == State::Overpaid && refunded.is_zero()).then(|| paid - amount)
    }

    /// How long a closed payment stays on screen before the payer is sent back to the shop. One who has
    /// something to read is not sent at all.
    pub fn seconds_to_read(&self) -> Option<u32> {
        if !self.rows.is_empty() || self.excess().is_some() || self.is_delayed {
            return None;
        }
        match self.phase {
            Phase::Paid => Some(3),
            Phase::Expired | Phase::Cancelled => Some(8),
            _ => None,
        }
    }

    pub fn version(&self) -> String {
        version_of(&(self.phase, self.intent.paid, self.intent.updated_at, &self.rows, self.is_delayed))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_weightiest_circumstance_names_the_phase() {
        let none = Circumstances::default();
        let uncounted = Circumstances { has_uncounted_money: true, ..none };
        let disabled = Circumstances { is_disabled: true, ..uncounted };
        let overdue = Circumstances { is_overdue: true, ..disabled };
        let held = Circumstances { is_held: true, ..overdue };
        let in_review = Circumstances { is_in_review: true, ..held };
        let disputed = Circumstances { is_disputed: true, ..in_review };
        let cases = [
            (State::Underpaid, none, Phase::Open),
            (State::Pending, uncounted, Phase::Uncounted),
            (State::Pending, disabled, Phase::Disabled),
            (State::Pending, overdue, Phase::Checking),
            (State::Pending, held, Phase::Unconfirmed),
            (State::Pending, in_review, Phase::Review),
            (State::Cancelled, in_review, Phase::Cancelled),
            (State::Overpaid, disabled, Phase::Paid),
            (State::Pending, disputed, Phase::Disputed),
            (State::Completed, disputed, Phase::Disputed),
        ];
        for (state, circumstances, phase) in cases {
            assert_eq!(Phase::of(state, circumstances), phase);
        }
    }
}
