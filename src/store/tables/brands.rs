//! Queries on merchants' brands and logos.

use crate::domain::{Brand, Logo, MerchantId};
use crate::store::{Db, Result};

record!(Brand in "brands" by "merchant" { merchant, name, support_url, color, logo });

impl Db<'_> {
    pub(crate) fn brand(&mut self, merchant: &MerchantId) -> Result<Brand> {
        let brand = self.first("WHERE merchant = ?1", params![merchant])?;
        Ok(brand.unwrap_or_else(|| Brand::plain(merchant.clone())))
    }

    pub(crate) fn logo(&mut self, merchant: &MerchantId) -> Result<Option<Logo>> {
        self.scalar("SELECT image FROM logos WHERE merchant = ?1", params![merchant])
    }

    pub(crate) fn replace_logo(&mut self, merchant: &MerchantId, logo: Option<&Logo>) -> Result<()> {
        self.execute("DELETE FROM logos WHERE merchant = ?1", params![merchant])?;
        match logo {
            Some(logo) => self.execute("INSERT INTO logos (merchant, image) VALUES (?1, ?2)", params![merchant, logo]),
            None => Ok(()),
        }
    }
}
