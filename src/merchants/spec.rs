//! What a merchant is to be, and how one is to change. Any URL in these has passed the guard.

use crate::{
    clock::random_bytes,
    delivery::profile,
    domain::{Account, BrandChange, MerchantId, ProfileName, Secret},
};

pub fn generate_key() -> Secret {
    Secret::new(format!("lh_{}", hex::encode(random_bytes::<24>())))
}

#[derive(Clone, Debug)]
pub struct MerchantSpec {
    pub id: MerchantId,
    pub account: Account,
    pub api_key: Secret,
    pub webhook_secret: Secret,
    pub webhook_url: Option<String>,
    pub webhook_profile: ProfileName,
    pub bind_customers: bool,
    pub storefront: StorefrontChange,
}

impl MerchantSpec {
    /// With a fresh key and secret, and the defaults for whatever `choices` leave out.
    pub fn new(id: MerchantId, account: Account, choices: MerchantChange) -> Self {
        Self {
            id,
            account,
            api_key: generate_key(),
            webhook_secret: profile::generate_secret(),
            webhook_url: choices.webhook_url.flatten(),
            webhook_profile: choices.webhook_profile.unwrap_or(ProfileName::DEFAULT),
            bind_customers: choices.bind_customers.unwrap_or(false),
            storefront: choices.storefront,
        }
    }
}

/// Absent fields stay as they are.
#[derive(Clone, Debug, Default)]
pub struct MerchantChange {
    pub account: Option<Account>,
    pub webhook_url: Option<Option<String>>,
    pub webhook_profile: Option<ProfileName>,
    pub bind_customers: Option<bool>,
    pub storefront: StorefrontChange,
}

/// What payers see of a merchant: its brand, and whether it takes payments at all.
#[derive(Clone, Debug, Default)]
pub struct StorefrontChange {
    pub brand: BrandChange,
    pub disabled: Option<bool>,
}
