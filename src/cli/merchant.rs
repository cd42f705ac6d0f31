//! `merchant`: what the admin routes do, from the command line. It prints JSON, a merchant a line.

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{Config, address, optional_address};
use crate::{
    books::Bookkeeper,
    delivery::{Guard, profile},
    domain::{Account, BrandChange, EndpointId, KeyId, Merchant, MerchantId, Role},
    merchants::{Directory, KeyTerms, MerchantChange, MerchantSpec, StorefrontChange, generate_key},
    service::open_books,
    settings::{Settings, merchants::read_logo},
    store::Db,
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    config: Config,
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Add a merchant, and show its API key and webhook secret this once
    #[command(alias = "create")]
    Add {
        id: MerchantId,
        /// The account that is to be paid (G…)
        #[arg(long)]
        account: String,
        #[command(flatten)]
        options: Options,
    },
    /// Change a merchant
    Update {
        id: MerchantId,
        /// A new account; the old one stays watched
        #[arg(long)]
        account: Option<String>,
        #[command(flatten)]
        options: Options,
    },
    /// List merchants, with the ids of their keys
    List,
    /// Give a merchant another API key, and show it this once
    AddKey {
        id: MerchantId,
        /// Whose it is, or what it is for
        #[arg(long)]
        name: Option<String>,
        /// full, read (no change and no secret), or create (only payments, addresses and links)
        #[arg(long)]
        role: Option<Role>,
    },
    /// Revoke an API key, at once
    RevokeKey { id: MerchantId, key_id: String },
}

#[derive(clap::Args)]
struct Options {
    /// Where its webhooks go; "" for nowhere
    #[arg(long)]
    webhook_url: Option<String>,
    /// stellargate, standard, coinland, comebackhere or envelope
    #[arg(long)]
    webhook_profile: Option<String>,
    /// Tie each customer_id to one paying account
    #[arg(long, num_args = 0..=1, default_missing_value = "true", value_name = "true|false")]
    bind_customers: Option<bool>,
    /// What payers know it as; "" for its id
    #[arg(long)]
    name: Option<String>,
    /// Where payers get help: an https or mailto URL
    #[arg(long)]
    support_url: Option<String>,
    /// Such as "#0a7d55"
    #[arg(long)]
    brand_color: Option<String>,
    /// A PNG, JPEG or WebP file; "" for none
    #[arg(long, value_name = "FILE")]
    logo: Option<String>,
    /// Ask for no more money; what arrives is still recorded
    #[arg(long, num_args = 0..=1, default_missing_value = "true", value_name = "true|false")]
    disabled: Option<bool>,
}

impl Options {
    fn storefront(&self) -> Result<StorefrontChange> {
        let brand = BrandChange::new(self.name.as_deref(), self.support_url.as_deref(), self.brand_color.as_deref())?;
        let logo = self.logo.as_deref().map(|path| read_logo(path, Path::new(""))).transpose()?;
        Ok(StorefrontChange { brand: BrandChange { logo, ..brand }, disabled: self.disabled })
    }

    async fn into_change(self, guard: Guard) -> Result<MerchantChange> {
        let webhook_url = match self.webhook_url.as_deref().map(str::trim) {
            None => None,
            Some("") => Some(None),
            Some(url) => Some(Some(guard.vet(url).await?)),
        };
        let profile = self.webhook_profile.as_deref().map(profile::named).transpose()?;
        Ok(MerchantChange {
            account: None,
            webhook_url,
            webhook_profile: profile.map(|profile| profile.name()),
            bind_customers: self.bind_customers,
        })
    }
}

fn describe(db: &mut Db, merchant: &Merchant) -> crate::Result<Value> {
    let endpoint = db.endpoint(&merchant.id, &EndpointId::default_endpoint())?;
    let brand = db.brand(&merchant.id)?;
    let keys = db.keys(&merchant.id)?;
    let key_ids: Vec<_> = keys.iter().map(|key| &key.id).collect();
    let keys: Vec<_> = keys.iter().map(|key| json!({ "key_id": key.id, "name": key.name, "role": key.role })).collect();
    Ok(json!({
        "id": merchant.id,
        "name": brand.name,
        "support_url": brand.support_url,
        "brand_color": brand.color,
        "disabled": merchant.disabled,
        "account": merchant.account,
        "webhook_url": endpoint.url,
        "webhook_profile": endpoint.profile,
        "bind_customers": merchant.bind_customers,
        "read_only": merchant.from_settings,
        "key_ids": key_ids,
        "keys": keys,
    }))
}

pub async fn run(args: Args) -> Result<()> {
    let settings = args.config.load()?;
    let bookkeeper = open_books(&settings).await?;

    let lines = match args.action {
        Action::Add { id, account, options } => {
            let account = address("--account", &account)?;
            let storefront = options.storefront()?;
            let spec = new_merchant(id, account, options, &settings).await?;
            vec![add(&bookkeeper, spec, storefront).await?]
        }
        Action::Update { id, account, options } => {
            let account = optional_address("--account", account.as_deref())?;
            let storefront = options.storefront()?;
            let change = options.into_change(settings.guard).await?;
            vec![update(&bookkeeper, id, MerchantChange { account, ..change }, storefront).await?]
        }
        Action::List => bookkeeper.store.try_read(list).await?,
        Action::AddKey { id, name, role } => {
            let terms = KeyTerms::new(name.as_deref(), role)?;
            vec![add_key(&bookkeeper, id, terms).await?]
        }
        Action::RevokeKey { id, key_id } => vec![revoke_key(&bookkeeper, id, &key_id).await?],
    };

    for line in lines {
        say!("{line}")?;
    }
    Ok(())
}

async fn new_merchant(id: MerchantId, account: Account, options: Options, settings: &Settings) -> Result<MerchantSpec> {
    let change = options.into_change(settings.guard).await?;
    let is_in_settings = settings.merchants.iter().any(|listed| listed.id == id || listed.account == account);
    ensure!(!is_in_settings, "the settings file already has a merchant with that id or account");

    Ok(MerchantSpec {
        id,
        account,
        api_key: generate_key(),
        webhook_secret: profile::generate_secret(),
        webhook_url: change.webhook_url.flatten(),
        webhook_profile: change.webhook_profile.unwrap_or(profile::default().name()),
        bind_customers: change.bind_customers.unwrap_or(false),
    })
}

async fn add(bookkeeper: &Bookkeeper, spec: MerchantSpec, storefront: StorefrontChange) -> crate::Result<Value> {
    Directory::edit(&bookkeeper.store, &bookkeeper.clock, move |directory| {
        directory.create(&spec)?;
        let merchant = directory.change_storefront(&spec.id, storefront)?;
        let mut line = describe(directory.db, &merchant)?;
        line["api_key"] = spec.api_key.expose().into();
        line["webhook_secret"] = spec.webhook_secret.expose().into();
        Ok(line)
    })
    .await
}

async fn update(
    bookkeeper: &Bookkeeper,
    id: MerchantId,
    change: MerchantChange,
    storefront: StorefrontChange,
) -> crate::Result<Value> {
    Directory::edit(&bookkeeper.store, &bookkeeper.clock, move |directory| {
        directory.change(&id, change)?;
        let merchant = directory.change_storefront(&id, storefront)?;
        describe(directory.db, &merchant)
    })
    .await
}

fn list(db: &mut Db) -> crate::Result<Vec<Value>> {
    let merchants = db.merchants_after("", usize::MAX)?;
    merchants.iter().map(|merchant| describe(db, merchant)).collect()
}

async fn add_key(bookkeeper: &Bookkeeper, id: MerchantId, terms: KeyTerms) -> crate::Result<Value> {
    let api_key = generate_key();
    Directory::edit(&bookkeeper.store, &bookkeeper.clock, move |directory| {
        let added = directory.issue_key(&id, &api_key, terms)?;
        Ok(json!({ "key_id": added.id, "name": added.name, "role": added.role, "api_key": api_key.expose() }))
    })
    .await
}

async fn revoke_key(bookkeeper: &Bookkeeper, id: MerchantId, key_id: &str) -> crate::Result<Value> {
    let key_id = KeyId::unchecked(key_id.trim().to_ascii_lowercase());
    Directory::edit(&bookkeeper.store, &bookkeeper.clock, move |directory| {
        directory.revoke_key(&id, &key_id)?;
        Ok(json!({ "key_id": key_id, "revoked": true }))
    })
    .await
}
