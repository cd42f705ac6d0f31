//! Money as its payer is told of it: how much, what became of it, and when. No sender or destination is shown.

use crate::{
    domain::{
        Amount, AnyTransfer, Asset, Direction, Division, MerchantId, Money, OnChain, Reason, Rules, Time,
        TransferStatus,
    },
    store::{self, Db, TransferFilter, Window},
};

const SHOWN: usize = 20;

#[derive(Debug)]
pub(super) struct Row {
    /// `None` for a record that cannot be read.
    pub amount: Option<Amount>,
    pub unit: String,
    /// A phrase's key.
    pub verdict: Option<&'static str>,
    pub is_good: bool,
    pub time: Option<Time>,
}

/// What decides the words for money, besides its fate.
#[derive(Clone, Copy, Default)]
pub(super) struct Wording<'a> {
    /// A provider denies some of it.
    pub is_denied: bool,
    /// What came from a new account waits for the merchant's decision.
    pub is_in_review: bool,
    /// The assets that a payment was offered in, of which it can take only one.
    pub offered: &'a [Asset],
}

/// An asset that is not listed keeps the ends of its issuer, so that a counterfeit does not read as the real one.
pub(super) fn unit_of(rules: &Rules, asset: &Asset) -> String {
    match asset.issuer().map(|issuer| issuer.as_str()) {
        Some(issuer) if !rules.assets.all().contains(asset) => {
            format!("{} ({})", asset.code(), ends_of(issuer))
        }
        _ => asset.code().to_owned(),
    }
}

/// Enough of an address for its owner to know it.
pub(super) fn ends_of(address: &str) -> String {
    format!("{address:.4}…{}", &address[address.len().saturating_sub(4)..])
}

impl Row {
    /// One for each part that the money is divided into.
    pub fn all_of(rules: &Rules, money: &Money, wording: Wording) -> Vec<Self> {
        let mut rows = Vec::new();
        for Division { asset, credited, not_credited, refund_pending, refunded, .. } in money.divisions() {
            let unless_denied = |verdict| if wording.is_denied { "disputed" } else { verdict };
            let mut parts = vec![(credited, unless_denied("credited"))];
            for (reason, amount) in not_credited {
                parts.push((amount, unless_denied(wording.of(reason, &asset))));
            }
            parts.extend([(refund_pending, "refund_pending"), (refunded, "refund_sent")]);

            for (amount, verdict) in parts.into_iter().filter(|(amount, _)| !amount.is_zero()) {
                let is_good = matches!(verdict, "credited" | "refund_sent");
                let unit = unit_of(rules, &asset);
                rows.push(Self { amount: Some(amount), unit, verdict: Some(verdict), is_good, time: None });
            }
        }
        rows
    }

    /// Says only what came and when, and whether that is known.
    pub fn of_arrival(rules: &Rules, transfer: &AnyTransfer) -> Self {
        let movement = transfer.movement.readable();
        Self {
            amount: movement.map(|movement| movement.amount),
            unit: movement.map(|movement| unit_of(rules, &movement.asset)).unwrap_or_default(),
            verdict: movement.is_none().then_some("unconfirmed"),
            is_good: false,
            time: Some(transfer.heading().closed_at),
        }
    }

    /// What has become of one deposit.
    pub fn of_deposit(rules: &Rules, db: &mut Db, transfer: &AnyTransfer) -> store::Result<Vec<Self>> {
        let Some(readable) = transfer.clone().into_readable() else {
            return Ok(vec![Self::of_arrival(rules, transfer)]);
        };
        let wording = Wording { is_denied: transfer.disputed, ..Wording::default() };
        let mut rows = Self::all_of(rules, &db.money_of_transfer(&readable)?, wording);
        if let Some(last) = rows.last_mut() {
            last.time = Some(readable.movement.closed_at);
        }
        Ok(rows)
    }
}

impl Wording<'_> {
    fn of(self, reason: Reason, asset: &Asset) -> &'static str {
        match reason {
            Reason::AddressClosed => "address_was_closed",
            Reason::BeforeAddress => "before_address",
            Reason::WrongAsset if self.offered.contains(asset) => "other_asset",
            Reason::WrongAsset => "wrong_asset",
            Reason::AfterExpiry => "too_late",
            Reason::FoundLate => "found_late",
            Reason::AlreadySettled => "already_paid",
            Reason::Cancelled => "after_cancel",
            Reason::PayerInReview if self.is_in_review => "review",
            Reason::PayerInReview => "unapproved",
            Reason::Unreadable => "unconfirmed",
            Reason::Dust => "too_small",
            Reason::NoReference | Reason::UnknownReference => "not_credited",
        }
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
