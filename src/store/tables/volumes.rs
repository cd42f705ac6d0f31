//! Queries on the daily totals of credited transfers.

use crate::domain::{Amount, Asset, MerchantId, Time};
use crate::store::{Db, Result};

/// What a merchant was credited in one asset on one day.
pub struct Volume {
    pub merchant: MerchantId,
    pub day: Time,
    pub asset: Asset,
    pub amount: Amount,
    pub transfers: i64,
}

record!(Volume in "volumes" { merchant, day, asset, amount, transfers });

impl Db<'_> {
    /// Adds `volume` to what is stored for its day and asset.
    pub fn add_volume(&mut self, mut volume: Volume) -> Result<()> {
        let key = "WHERE merchant = ?1 AND day = ?2 AND asset = ?3";
        if let Some(before) = self.first::<Volume>(key, params![volume.merchant, volume.day, volume.asset])? {
            volume.amount += before.amount;
            volume.transfers += before.transfers;
        }
        self.upsert("merchant, day, asset", &volume)
    }

    pub fn volumes(&mut self, merchant: &MerchantId, since: Time) -> Result<Vec<Volume>> {
        self.select("WHERE merchant = ?1 AND day >= ?2 ORDER BY day, asset", params![merchant, since])
    }
}
