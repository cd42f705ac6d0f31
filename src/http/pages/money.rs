//! Money as its payer is told of it: how much, what became of it, and when. No sender or destination is shown.

use super::parts::readable_time;
use crate::{
    domain::{
        Amount, AnyTransfer, Asset, Direction, MerchantId, OnChain, Payout, PayoutStatus, Reason, Rules, TransferStatus,
    },
    store::{self, Db, TransferFilter, Window},
};

const SHOWN: usize = 20;

#[derive(Debug)]
pub(super) struct Row {
    /// `None` for a record that cannot be read.
    pub money: Option<String>,
    /// A phrase's key.
    pub verdict: &'static str,
    pub is_good: bool,
    pub time: Option<String>,
}

/// An asset that is not listed keeps the ends of its issuer, so that a counterfeit does not read as the real one.
pub(super) fn money(rules: &Rules, amount: Amount, asset: &Asset) -> String {
    match asset.issuer().map(|issuer| issuer.as_str()) {
        Some(issuer) if !rules.assets.all().contains(asset) => {
            format!("{amount} {} ({issuer:.4}…{})", asset.code(), &issuer[issuer.len() - 4..])
        }
        _ => format!("{amount} {}", asset.code()),
    }
}

impl Row {
    pub fn of_transfer(rules: &Rules, transfer: &AnyTransfer) -> Self {
        Self {
            money: transfer.movement.readable().map(|movement| money(rules, movement.amount, &movement.asset)),
            verdict: verdict(transfer),
            is_good: transfer.status == TransferStatus::Credited && !transfer.disputed,
            time: Some(readable_time(transfer.heading().closed_at)),
        }
    }

    /// What has been sent, and what is still to be.
    pub fn of_refund(rules: &Rules, refund: &Payout) -> Vec<Self> {
        let row = |amount, verdict, is_good| Self {
            money: Some(money(rules, amount, &refund.asset)),
            verdict,
            is_good,
            time: None,
        };
        let mut rows = Vec::new();
        if !refund.sent.is_zero() {
            rows.push(row(refund.sent, "refund_sent", true));
        }
        if refund.status == PayoutStatus::Pending {
            rows.push(row(refund.outstanding(), "refund_pending", false));
        }
        rows
    }
}

fn verdict(transfer: &AnyTransfer) -> &'static str {
    if transfer.disputed {
        return "disputed";
    }
    if !transfer.refunded.is_zero() {
        return "has_refund";
    }
    let Some(reason) = transfer.reason else { return "received" };
    match reason {
        Reason::AddressClosed => "address_was_closed",
        Reason::WrongAsset => "wrong_asset",
        Reason::AfterExpiry => "too_late",
        Reason::FoundLate => "found_late",
        Reason::AlreadySettled => "already_paid",
        Reason::Cancelled => "after_cancel",
        Reason::PayerInReview if transfer.held => "review",
        Reason::PayerInReview => "unapproved",
        Reason::Unreadable => "unconfirmed",
        Reason::Dust => "too_small",
        Reason::NoReference | Reason::UnknownReference => "not_credited",
    }
}

/// The latest incoming transfers that name a payment or an address, newest first.
pub(super) struct Arrivals {
    pub transfers: Vec<AnyTransfer>,
    pub has_more: bool,
}

impl Arrivals {
    pub fn load(db: &mut Db, merchant: &MerchantId, naming: TransferFilter) -> store::Result<Self> {
        let window = Window::first(SHOWN);
        let incoming = TransferFilter { direction: Some(Direction::In), ..naming };
        let latest = db.list_transfers(merchant, &incoming, &window)?;
        let Some(end) = latest.next else { return Ok(Self { transfers: latest.items, has_more: false }) };

        // Anyone can send dust to a memo, and that must not push uncredited money off the page.
        let unmatched = TransferFilter { status: Some(TransferStatus::Unmatched), ..incoming };
        let earlier = db.list_transfers(merchant, &unmatched, &Window { after: Some(end), ..window })?;
        Ok(Self { transfers: latest.items.into_iter().chain(earlier.items).collect(), has_more: true })
    }
}
