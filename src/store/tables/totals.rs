//! Queries on the hourly totals of an account, and on the entries that they sum up.

use std::{collections::BTreeMap, ops::Range};

use crate::domain::{
    Account, AdjustmentKind, Amount, Asset, Direction, Figures, LedgerClose, MerchantId, Position, Time,
    TransferStatus, WatchedAccount, Zone,
    books::{
        figures::{HOUR, start_of_hour},
        totals::{Total, TotalKey, Totals},
    },
};
use crate::store::{Db, Result};

struct TotalRow {
    account: Account,
    hour: Time,
    asset: Asset,
    credited: Amount,
    credits: i64,
    figures: Figures,
}

record! {
    TotalRow in "totals" { account, hour, asset, credited, credits }
    with figures: Figures { received, sent, fees, other }
}

/// What a merchant was credited in one asset on one day.
pub struct Volume {
    pub merchant: MerchantId,
    pub day: Time,
    pub asset: Asset,
    pub amount: Amount,
    pub transfers: i64,
}

impl Db<'_> {
    pub(crate) fn add_to_totals(&mut self, totals: Totals) -> Result<()> {
        for (TotalKey { account, hour, asset }, mut total) in totals.0 {
            let before =
                self.first("WHERE account = ?1 AND hour = ?2 AND asset = ?3", params![account, hour, asset])?;
            if let Some(TotalRow { figures, credited, credits, .. }) = before {
                total += Total { figures, credited, credits };
            }
            let Total { figures, credited, credits } = total;
            self.upsert("account, hour, asset", &TotalRow { account, hour, asset, credited, credits, figures })?;
        }
        Ok(())
    }

    /// Of the days from `since` on that had any, by day and then by asset. `since` is a midnight in the zone.
    pub fn volumes(&mut self, merchant: &MerchantId, since: Time, zone: &Zone) -> Result<Vec<Volume>> {
        let mut volumes = BTreeMap::new();
        let mut add = |day: Time, asset: &Asset, amount: Amount, transfers: i64| {
            let empty =
                Volume { merchant: merchant.clone(), day, asset: asset.clone(), amount: Amount::ZERO, transfers: 0 };
            let volume = volumes.entry((day, asset.to_string())).or_insert(empty);
            volume.amount += amount;
            volume.transfers += transfers;
        };

        let sql = "SELECT hour, asset, credited, credits FROM totals WHERE account = ?1 AND hour >= ?2 AND credits > 0";
        for account in self.accounts_of_merchant(merchant)? {
            let hours: Vec<(Time, Asset, Amount, i64)> = self.all(sql, params![account.id, start_of_hour(since)])?;
            for (hour, asset, credited, credits) in hours {
                let day = zone.start_of_day(hour, 0);
                add(day, &asset, credited, credits);

                // In some zones, such as India's, a day begins within an hour.
                let next_day = zone.start_of_day((hour + HOUR).just_before(), 0);
                if next_day != day {
                    let late = self.credited_within(&account, &asset, next_day..hour + HOUR)?;
                    add(day, &asset, -late.credited, -late.credits);
                    add(next_day, &asset, late.credited, late.credits);
                }
            }
        }
        Ok(volumes.into_values().filter(|volume| volume.day >= since && volume.transfers > 0).collect())
    }

    /// Reads each transfer, and gives no figures.
    fn credited_within(&mut self, account: &WatchedAccount, asset: &Asset, times: Range<Time>) -> Result<Total> {
        let mut total = Total::default();
        self.for_each(
            "SELECT amount FROM transfers
             WHERE merchant = ?1 AND status = ?2 AND closed_at >= ?3 AND closed_at < ?4 AND account = ?5 AND asset = ?6",
            params![account.merchant, TransferStatus::Credited, times.start, times.end, account.id, asset],
            |(credited,)| total += Total { credited, credits: 1, ..Total::default() },
        )?;
        Ok(total)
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
