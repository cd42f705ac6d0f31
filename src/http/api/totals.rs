//! Where the money of a payment, a link, an address or a transfer is, as the API shows it.

use serde::Serialize;
use utoipa::ToSchema;

use super::App;
use crate::domain::{Account, Amount, Division, Money, Reason};

/// In one asset. `received` = `credited` + `not_credited` + `refund_pending` + `refunded`, unless your wallet has sent
/// back too much.
#[derive(Serialize, ToSchema)]
pub(super) struct Total {
    asset: String,
    asset_issuer: Option<Account>,
    /// All that has arrived, credited or not.
    received: Amount,
    /// What was credited, and has no refund.
    credited: Amount,
    /// What was not credited, and has no refund.
    not_credited: Vec<NotCredited>,
    /// What refunds have yet to send.
    refund_pending: Amount,
    /// What has been sent back.
    refunded: Amount,
    /// `credited` and `not_credited` together.
    refundable: Amount,
}

#[derive(Serialize, ToSchema)]
struct NotCredited {
    reason: Reason,
    amount: Amount,
}

impl Total {
    pub fn all_of(app: &App, money: &Money) -> Vec<Self> {
        money.divisions().into_iter().map(|division| Self::new(app, division)).collect()
    }

    fn new(app: &App, division: Division) -> Self {
        let refundable = division.kept();
        let Division { asset, received, credited, not_credited, refund_pending, refunded } = division;
        Self {
            asset_issuer: asset.issuer().cloned(),
            asset: app.bookkeeper.rules.assets.label(&asset),
            received,
            credited,
            not_credited: not_credited.into_iter().map(|(reason, amount)| NotCredited { reason, amount }).collect(),
            refund_pending,
            refunded,
            refundable,
        }
    }
}
