//! How far a payment has come, as its payer should be told.

use super::{
    money::{Arrivals, Row, Wording},
    parts::{is_delayed, version_of},
};
use crate::{
    books::{counts_toward_invoice, disputes, excess_of},
    domain::{Amount, AnyTransfer, Intent, IntentId, RefundStatus, State},
    http::App,
    store::{self, Db, TransferFilter},
};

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
        /// Paid, and refunds that are not all sent yet cover all of it.
        Refunding = "refunding",
        Refunded = "refunded",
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
    refund_status: Option<RefundStatus>,
}

impl Phase {
    fn of(state: State, circumstances: Circumstances) -> Self {
        match state {
            _ if circumstances.is_disputed => Self::Disputed,
            State::Completed | State::Overpaid => match circumstances.refund_status {
                None | Some(RefundStatus::Partial) => Self::Paid,
                Some(RefundStatus::Pending) => Self::Refunding,
                Some(RefundStatus::Full) => Self::Refunded,
            },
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

    pub fn is_settled(self) -> bool {
        matches!(self, Self::Paid | Self::Refunding | Self::Refunded)
    }

    pub fn is_closed(self) -> bool {
        self.is_settled() || matches!(self, Self::Expired | Self::Cancelled)
    }
}

pub(super) struct Progress {
    pub intent: Intent,
    pub phase: Phase,
    /// Where its money is. Empty unless there is more to say than what has been paid.
    pub rows: Vec<Row>,
    /// The latest transfers behind `rows`.
    pub arrivals: Vec<Row>,
    pub has_more_arrivals: bool,
    /// The shop holds money for it that it has not promised back, or a record that cannot be read may be some.
    pub has_money_left: bool,
    pub excess: Amount,
    pub counts_toward_invoice: bool,
    pub is_delayed: bool,
}

impl Progress {
    pub fn load(app: &App, db: &mut Db, id: &IntentId) -> store::Result<Option<Self>> {
        let Some(intent) = db.any_intent(id)? else { return Ok(None) };
        let merchant = &intent.merchant;
        let rules = &app.bookkeeper.rules;
        let money = db.money_of_intent(&intent, &rules.assets)?;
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
            refund_status: money.refund_status(),
        };
        let phase = Phase::of(intent.state, circumstances);

        let offered: Vec<_> = intent.options.iter().flatten().map(|option| option.asset.clone()).collect();
        let is_denied = db.disputed_transfer_of(merchant, id)?.is_some();
        let wording = Wording { is_denied, is_in_review: circumstances.is_in_review, offered: &offered };
        let mut rows = Row::all_of(rules, &money, wording);
        let arrival = |transfer| Row::of_arrival(rules, transfer);
        let unreadable: Vec<_> = transfers.iter().map(arrival).filter(|row| row.amount.is_none()).collect();
        let has_money_left = !unreadable.is_empty() || money.divisions().iter().any(|it| !it.kept().is_zero());
        rows.extend(unreadable);

        // The page may be showing another option than the one that this money is in.
        let can_switch = intent.choices().len() > 1;
        let is_only_credited = rows.iter().all(|row| row.verdict == Some("credited"));
        if is_only_credited && !can_switch && matches!(phase, Phase::Open | Phase::Paid) {
            rows.clear();
        }

        let arrivals = transfers.iter().map(arrival).collect();
        let mut progress = Self {
            excess: excess_of(db, &intent)?,
            counts_toward_invoice: counts_toward_invoice(db, &intent, app.now())?,
            intent,
            phase,
            rows,
            arrivals,
            has_more_arrivals: has_more,
            has_money_left,
            is_delayed: false,
        };
        progress.is_delayed = !progress.has_nothing_to_read() && is_delayed(app, db, &progress.intent.account)?;
        Ok(Some(progress))
    }

    /// Only then is the payer sent back to the shop. An unpaid page has advice for one who forgot the memo.
    pub fn has_nothing_to_read(&self) -> bool {
        self.phase == Phase::Paid && self.rows.is_empty() && self.excess.is_zero()
    }

    pub fn version(&self) -> String {
        let Self { intent, phase, rows, excess, counts_toward_invoice, is_delayed, .. } = self;
        version_of(&(phase, intent.paid, intent.updated_at, rows, excess, counts_toward_invoice, is_delayed))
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
        let refund = |status| Circumstances { refund_status: Some(status), ..none };
        let cases = [
            (State::Underpaid, none, Phase::Open),
            (State::Pending, uncounted, Phase::Uncounted),
            (State::Pending, disabled, Phase::Disabled),
            (State::Pending, overdue, Phase::Checking),
            (State::Pending, held, Phase::Unconfirmed),
            (State::Pending, in_review, Phase::Review),
            (State::Cancelled, in_review, Phase::Cancelled),
            (State::Overpaid, disabled, Phase::Paid),
            (State::Overpaid, refund(RefundStatus::Partial), Phase::Paid),
            (State::Completed, refund(RefundStatus::Pending), Phase::Refunding),
            (State::Completed, refund(RefundStatus::Full), Phase::Refunded),
            (State::Expired, refund(RefundStatus::Full), Phase::Expired),
            (State::Pending, disputed, Phase::Disputed),
            (State::Completed, disputed, Phase::Disputed),
        ];
        for (state, circumstances, phase) in cases {
            assert_eq!(Phase::of(state, circumstances), phase);
        }
    }
}
