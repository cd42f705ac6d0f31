//! The merchants that the file lists.

use std::{collections::HashSet, fs, path::Path};

use anyhow::{Context, Result, ensure};

use super::{file::Merchant, secrets::Resolver};
use crate::{
    delivery::{Guard, profile},
    domain::{BrandChange, Logo, ProfileName},
    merchants::{MerchantSpec, StorefrontChange},
};

pub(super) fn read(entries: &[Merchant], guard: Guard, resolver: &mut Resolver) -> Result<Vec<MerchantSpec>> {
    let mut ids = HashSet::new();
    let mut accounts = HashSet::new();
    let mut api_keys = HashSet::new();

    let mut specs = Vec::new();
    for entry in entries {
        let spec = read_entry(entry, guard, resolver)?;

        let is_new_id = ids.insert(&entry.id);
        ensure!(is_new_id, about(entry, "the id is used twice"));
        let is_new_account = accounts.insert(&entry.account);
        ensure!(is_new_account, about(entry, "the account is another merchant's too"));
        let is_new_key = api_keys.insert(spec.api_key.expose().to_owned());
        ensure!(is_new_key, about(entry, "the api_key is another merchant's too"));

        specs.push(spec);
    }
    Ok(specs)
}

fn read_entry(entry: &Merchant, guard: Guard, resolver: &mut Resolver) -> Result<MerchantSpec> {
    let webhook_secret = entry.webhook_secret.as_ref().with_context(|| about(entry, "webhook_secret is missing"))?;
    let api_key = resolver.secret(&about(entry, "api_key"), &entry.api_key)?;
    let webhook_secret = resolver.secret(&about(entry, "webhook_secret"), webhook_secret)?;

    let profile = match &entry.webhook_profile {
        Some(name) => profile::named_for_programs(name).with_context(|| about(entry, "webhook_profile"))?,
        None => ProfileName::DEFAULT,
    };
    profile::check_secret(profile, &webhook_secret).with_context(|| about(entry, "webhook_secret"))?;

    let webhook_url = match &entry.webhook_url {
        Some(text) if !text.trim().is_empty() => {
            let url = guard.check(text).with_context(|| about(entry, "webhook_url"))?;
            Some(String::from(url))
        }
        _ => None,
    };

    let brand = read_brand(entry, resolver.folder).with_context(|| format!("the merchant {}", entry.id))?;

    Ok(MerchantSpec {
        id: entry.id.clone(),
        account: entry.account.clone(),
        api_key,
        webhook_secret,
        webhook_url,
        webhook_profile: profile,
        bind_customers: entry.bind_customers,
        storefront: StorefrontChange { brand, disabled: Some(entry.disabled) },
    })
}

/// The file says all there is, so what it leaves out is cleared. A logo's path starts from `folder`.
fn read_brand(entry: &Merchant, folder: &Path) -> Result<BrandChange> {
    let [name, support_url, color, logo] = [&entry.name, &entry.support_url, &entry.brand_color, &entry.logo]
        .map(|text| text.as_deref().unwrap_or_default());
    let brand = BrandChange::new(Some(name), Some(support_url), Some(color))?;
    Ok(BrandChange { logo: Some(read_logo(logo, folder)?), ..brand })
}

/// `source` is a file's path or a `data:` URL. Blank means no logo.
pub(crate) fn read_logo(source: &str, folder: &Path) -> Result<Option<Logo>> {
    let source = source.trim();
    if source.is_empty() {
        return Ok(None);
    }
    if source.starts_with("data:") {
        return Ok(Some(source.parse()?));
    }
    let bytes = fs::read(folder.join(source)).with_context(|| format!("cannot read the logo {source:.200}"))?;
    Ok(Some(Logo::new(bytes)?))
}

/// Says which merchant a key or a complaint belongs to.
fn about(entry: &Merchant, text: &str) -> String {
    format!("the merchant {}: {text}", entry.id)
}
