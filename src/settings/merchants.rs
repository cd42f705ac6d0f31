//! The merchants that the file lists.

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};

use super::{file, secrets::Resolver};
use crate::{
    delivery::{Guard, profile},
    merchants::MerchantSpec,
};

impl Resolver<'_> {
    pub fn merchants(&mut self, entries: &[file::Merchant], guard: Guard) -> Result<Vec<MerchantSpec>> {
        let (mut ids, mut accounts, mut keys) = (HashSet::new(), HashSet::new(), HashSet::new());
        let mut specs = Vec::new();
        for entry in entries {
            let key = |name: &str| format!("the merchant {}: {name}", entry.id);
            let secret = entry.webhook_secret.as_ref().with_context(|| key("webhook_secret is missing"))?;
            let (api_key, webhook_secret) =
                (self.secret(&key("api_key"), &entry.api_key)?, self.secret(&key("webhook_secret"), secret)?);
            let profile = entry
                .webhook_profile
                .as_deref()
                .map_or(Ok(profile::default()), profile::named)
                .with_context(|| key("webhook_profile"))?;
            profile::check_secret(profile, &webhook_secret).with_context(|| key("webhook_secret"))?;
            let url = entry.webhook_url.as_deref().filter(|url| !url.trim().is_empty());
            let webhook_url =
                url.map(|url| guard.check(url).map(String::from)).transpose().with_context(|| key("webhook_url"))?;
            ensure!(ids.insert(&entry.id), key("the id is used twice"));
            ensure!(accounts.insert(&entry.account), key("the account is another merchant's too"));
            ensure!(keys.insert(api_key.expose().to_owned()), key("the api_key is another merchant's too"));
            let (id, account, bind_customers) = (entry.id.clone(), entry.account.clone(), entry.bind_customers);
            specs.push(MerchantSpec {
                id,
                account,
                api_key,
                webhook_secret,
                webhook_url,
                webhook_profile: profile.name(),
                bind_customers,
            });
        }
        Ok(specs)
    }
}
