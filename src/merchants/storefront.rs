//! What payers see of a merchant: its brand, and whether it takes payments at all.

use super::Directory;
use crate::{
    Result,
    domain::{BrandChange, Logo, Merchant, MerchantId},
};

/// Absent fields stay as they are.
#[derive(Clone, Debug, Default)]
pub(crate) struct StorefrontChange {
    pub brand: BrandChange,
    pub disabled: Option<bool>,
}

impl Directory<'_, '_> {
    /// Call this after the change that creates or updates the merchant, which checks and records it.
    pub(crate) fn change_storefront(&mut self, id: &MerchantId, change: StorefrontChange) -> Result<Merchant> {
        let mut merchant = self.db.lock_merchant(id)?;
        if let Some(disabled) = change.disabled {
            merchant.disabled = disabled;
            self.db.save_merchant(&merchant)?;
            // While it was disabled, its account may have passed to another.
            self.watch(&merchant)?;
        }

        let BrandChange { name, support_url, color, logo } = change.brand;
        let mut brand = self.db.brand(id)?;
        brand.name = name.unwrap_or(brand.name);
        brand.support_url = support_url.unwrap_or(brand.support_url);
        brand.color = color.unwrap_or(brand.color);
        if let Some(logo) = logo {
            brand.logo = logo.as_ref().map(Logo::digest);
            self.db.replace_logo(id, logo.as_ref())?;
        }
        self.db.save_brand(&brand)?;
        Ok(merchant)
    }
}
