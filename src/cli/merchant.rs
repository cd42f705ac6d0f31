//! `merchant`: what the admin routes do, from the command line. It prints JSON, a merchant a line.

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{Config, address, optional_address};
use crate::{
    books::Bookkeeper,
    delivery::{Guard, profile},
    domain::{ApiKey, BrandChange, EndpointId, KeyId, KeyTerms, Merchant, MerchantId, Role},
    merchants::{Directory, MerchantChange, MerchantSpec, StorefrontChange, generate_key},
    service::open_books,
    settings::merchants::read_logo,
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
        #[command(flatten)]
        key: KeyOptions,
    },
    /// Revoke an API key, at once
    RevokeKey { id: MerchantId, key_id: String },
}

#[derive(clap::Args)]
pub(super) struct KeyOptions {
    /// Whose it is, or what it is for
    #[arg(long)]
    name: Option<String>,
    /// full, read (no change and no secret), create (only payments, addresses and links), or plugin (a shop's)
    #[arg(long)]
    role: Option<Role>,
}

#[derive(clap::Args)]
struct Options {
    /// Where its webhooks go; "" for nowhere
    #[arg(long)]
    webhook_url: Option<String>,
    /// stellargate, standard, coinland, comebackhere, envelope or btcpay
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
    async fn into_change(self, guard: Guard) -> Result<MerchantChange> {
        let mut brand =
            BrandChange::new(self.name.as_deref(), self.support_url.as_deref(), self.brand_color.as_deref())?;
        if let Some(path) = &self.logo {
            brand.logo = Some(read_logo(path, Path::new(""))?);
        }
        let webhook_url = match self.webhook_url.as_deref().map(str::trim) {
            None => None,
            Some("") => Some(None),
            Some(url) => Some(Some(guard.vet(url).await?)),
        };
        let profile = self.webhook_profile.as_deref().map(profile::named_for_programs).transpose()?;
        Ok(MerchantChange {
            account: None,
            webhook_url,
            webhook_profile: profile,
            bind_customers: self.bind_customers,
            storefront: StorefrontChange { brand, disabled: self.disabled },
        })
    }
}

pub(super) fn describe_key(key: &ApiKey) -> Value {
    json!({ "key_id": key.id, "name": key.name, "role": key.role })
}

fn describe(db: &mut Db, merchant: &Merchant) -> crate::Result<Value> {
    let endpoint = db.endpoint(&merchant.id, &EndpointId::default_endpoint())?;
    let brand = db.brand(&merchant.id)?;
    let keys = db.keys(&merchant.id)?;
    let key_ids: Vec<_> = keys.iter().map(|key| &key.id).collect();
    let keys: Vec<_> = keys.iter().map(describe_key).collect();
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
    let Bookkeeper { store, clock, .. } = &bookkeeper;

    let line = match args.action {
        Action::Add { id, account, options } => {
            let account = address("--account", &account)?;
            let spec = MerchantSpec::new(id, account, options.into_change(settings.guard).await?);
            let is_listed =
                settings.merchants.iter().any(|listed| listed.id == spec.id || listed.account == spec.account);
            ensure!(!is_listed, "the settings file already has a merchant with that id or account");
            Directory::edit(store, clock, move |directory| add(directory, &spec)).await?
        }
        Action::Update { id, account, options } => {
            let account = optional_address("--account", account.as_deref())?;
            let change = MerchantChange { account, ..options.into_change(settings.guard).await? };
            Directory::edit(store, clock, move |directory| update(directory, &id, change)).await?
        }
        Action::AddKey { id, key } => add_key(&bookkeeper, id, key).await?,
        Action::RevokeKey { id, key_id } => revoke_key(&bookkeeper, id, &key_id).await?,
        Action::List => {
            for line in store.try_read(list).await? {
                say!("{line}")?;
            }
            return Ok(());
        }
    };
    Ok(say!("{line}")?)
}

fn add(directory: &mut Directory, spec: &MerchantSpec) -> crate::Result<Value> {
    let (merchant, _) = directory.create(spec)?;
    let mut line = describe(directory.db, &merchant)?;
    line["api_key"] = spec.api_key.expose().into();
    line["webhook_secret"] = spec.webhook_secret.expose().into();
    Ok(line)
}

fn update(directory: &mut Directory, id: &MerchantId, change: MerchantChange) -> crate::Result<Value> {
    let merchant = directory.change(id, change)?;
    describe(directory.db, &merchant)
}

fn list(db: &mut Db) -> crate::Result<Vec<Value>> {
    let merchants = db.merchants_after("", usize::MAX)?;
    merchants.iter().map(|merchant| describe(db, merchant)).collect()
}

pub(super) async fn add_key(bookkeeper: &Bookkeeper, owner: MerchantId, options: KeyOptions) -> Result<Value> {
    let terms = KeyTerms::new(options.name.as_deref(), options.role)?;
    let adding = Directory::edit(&bookkeeper.store, &bookkeeper.clock, move |directory| {
        let api_key = generate_key();
        let mut line = describe_key(&directory.issue_key(&owner, &api_key, terms)?);
        line["api_key"] = api_key.expose().into();
        Ok(line)
    });
    Ok(adding.await?)
}

pub(super) async fn revoke_key(bookkeeper: &Bookkeeper, owner: MerchantId, key_id: &str) -> Result<Value> {
    let key_id = KeyId::unchecked(key_id.trim().to_ascii_lowercase());
    let line = json!({ "key_id": key_id, "revoked": true });
    Directory::edit(&bookkeeper.store, &bookkeeper.clock, move |directory| directory.revoke_key(&owner, &key_id))
        .await?;
    Ok(line)
}
