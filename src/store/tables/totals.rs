//! Queries on the hourly totals of an account, and on the entries that they sum up.

use std::ops::Range;

use crate::domain::{
    Account, AdjustmentKind, Amount, Asset, Direction, Figures, LedgerClose, Position, Time, TransferStatus,
    WatchedAccount,
};
use crate::store::{Db, Result};

struct Total {
    account: Account,
    hour: Time,
    asset: Asset,
    figures: Figures,
}

record!(Total in "totals" { account, hour, asset } with figures: Figures { received, sent, fees, other });

impl Db<'_> {
    pub(crate) fn add_to_total(&mut self, account: &Account, hour: Time, asset: &Asset, more: Figures) -> Result<()> {
        let before = self.first("WHERE account = ?1 AND hour = ?2 AND asset = ?3", params![account, hour, asset])?;
        let empty = || Total { account: account.clone(), hour, asset: asset.clone(), figures: Figures::default() };
        let mut total = before.unwrap_or_else(empty);
        total.figures += more;
        self.upsert("account, hour, asset", &total)
    }

    /// The sum of the hours that start within `hours`.
    pub(crate) fn total(&mut self, account: &Account, asset: &Asset, hours: Range<Time>) -> Result<Figures> {
        let mut sum = Figures::default();
        self.for_each(
            "SELECT hour, received, sent, fees, other FROM totals
             WHERE account = ?1 AND hour >= ?2 AND hour < ?3 AND asset = ?4",
            params![account, hours.start, hours.end, asset],
            |(_, received, sent, fees, other): (Time, _, _, _, _)| sum += Figures { received, sent, fees, other },
        )?;
        Ok(sum)
    }

    /// Every transfer and adjustment of the account in `asset` that closed within `times`, in no order.
    pub(crate) fn for_each_entry(
        &mut self,
        account: &WatchedAccount,
        asset: &Asset,
        times: Range<Time>,
        mut each: impl FnMut(u32, LedgerClose, Figures),
    ) -> Result<()> {
        const WITHIN: &str = "closed_at >= ?3 AND closed_at < ?4 AND account = ?5 AND asset = ?6";
        let Range { start, end } = times;

        let transfers = format!(
            "SELECT epoch, position, closed_at, direction, amount FROM transfers
             WHERE merchant = ?1 AND status = ?2 AND {WITHIN}"
        );
        for status in TransferStatus::ALL {
            let params = params![account.merchant, status, start, end, account.id, asset];
            self.for_each(&transfers, params, |row: (u32, Position, Time, Direction, Amount)| {
                let (epoch, position, at, direction, amount) = row;
                each(epoch, LedgerClose { ledger: position.ledger(), at }, Figures::of_transfer(direction, amount));
            })?;
        }

        let adjustments = format!(
            "SELECT epoch, ledger, closed_at, kind, amount FROM adjustments
             WHERE merchant = ?1 AND kind = ?2 AND {WITHIN}"
        );
        for kind in AdjustmentKind::ALL {
            let params = params![account.merchant, kind, start, end, account.id, asset];
            self.for_each(&adjustments, params, |(epoch, ledger, at, kind, amount)| {
                each(epoch, LedgerClose { ledger, at }, Figures::of_adjustment(kind, amount));
            })?;
        }
        Ok(())
    }
}
