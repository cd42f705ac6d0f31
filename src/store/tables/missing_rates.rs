//! Queries on the rates that merchants' sales have needed, and that no source has given since.

use crate::domain::{Asset, Currency, MerchantId};
use crate::store::{Db, Result};

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct MissingRate {
    pub merchant: MerchantId,
    pub currency: Currency,
    pub asset: Asset,
}

record!(MissingRate in "missing_rates" { merchant, currency, asset });

impl Db<'_> {
    pub(crate) fn missing_rates(&mut self, merchant: &MerchantId) -> Result<Vec<MissingRate>> {
        self.select("WHERE merchant = ?1 ORDER BY currency, asset", params![merchant])
    }

    pub(crate) fn add_missing_rate(&mut self, missing: &MissingRate) -> Result<()> {
        let sql = "INSERT INTO missing_rates (merchant, currency, asset) VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING";
        self.execute(sql, params![missing.merchant, missing.currency, missing.asset])
    }

    /// Of all merchants.
    pub(crate) fn missing_pairs(&mut self) -> Result<Vec<(Currency, Asset)>> {
        self.all("SELECT DISTINCT currency, asset FROM missing_rates ORDER BY currency, asset", &[])
    }

    pub(crate) fn forget_missing_pair(&mut self, currency: &Currency, asset: &Asset) -> Result<()> {
        self.execute("DELETE FROM missing_rates WHERE currency = ?1 AND asset = ?2", params![currency, asset])
    }
}
