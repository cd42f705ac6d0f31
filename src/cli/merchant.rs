//! `merchant`: what the admin routes do, from the command line. It prints JSON, a merchant a line.

use anyhow::Result;
use serde_json::{Value, json};

use super::{Config, address};
use crate::{
    delivery::{Guard, profile},
    domain::{EndpointId, KeyId, Merchant, MerchantId},
    merchants::{Directory, MerchantChange, MerchantSpec, generate_key},
    service::open_books,
    store::{self, Db},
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
    AddKey { id: MerchantId },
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
}

impl Options {
    async fn check(self, guard: Guard) -> Result<MerchantChange> {
        let webhook_url = match self.webhook_url.as_deref().map(str::trim) {
            None => None,
            Some("") => Some(None),
            Some(url) => Some(Some(guard.vet(url).await?)),
        };
        let webhook_profile =
            self.webhook_profile.as_deref().map(profile::named).transpose()?.map(|profile| profile.name());
        Ok(MerchantChange { account: None, webhook_url, webhook_profile, bind_customers: self.bind_customers })
    }
}

fn describe(db: &mut Db, merchant: &Merchant) -> store::Result<Value> {
    let endpoint = db.endpoint(&merchant.id, &EndpointId::default_endpoint())?;
    Ok(json!({
        "id": merchant.id,
        "account": merchant.account,
        "webhook_url": endpoint.url,
        "webhook_profile": endpoint.profile,
        "bind_customers": merchant.bind_customers,
        "read_only": merchant.from_settings,
        "key_ids": db.keys(&merchant.id)?.into_iter().map(|key| key.id).collect::<Vec<_>>(),
    }))
}

pub async fn run(args: Args) -> Result<()> {
    let settings = args.config.load()?;
    let (bookkeeper, api_key) = (open_books(&settings).await?, generate_key());
    let lines = match args.action {
        Action::Add { id, account, options } => {
            let (account, change) = (address("--account", &account)?, options.check(settings.guard).await?);
            let clash = settings.merchants.iter().find(|listed| listed.id == id || listed.account == account);
            anyhow::ensure!(clash.is_none(), "the settings file already has a merchant with that id or account");
            let spec = MerchantSpec {
                id,
                account,
                api_key,
                webhook_secret: profile::generate_secret(),
                webhook_url: change.webhook_url.flatten(),
                webhook_profile: change.webhook_profile.unwrap_or(profile::default().name()),
                bind_customers: change.bind_customers.unwrap_or(false),
            };
            let adding = Directory::edit(&bookkeeper.store, &bookkeeper.clock, move |directory| {
                let (merchant, _) = directory.create(&spec)?;
                let mut line = describe(directory.db, &merchant)?;
                (line["api_key"], line["webhook_secret"]) =
                    (spec.api_key.expose().into(), spec.webhook_secret.expose().into());
                Ok(vec![line])
            });
            adding.await?
        }
        Action::Update { id, account, options } => {
            let account = account.map(|text| address("--account", &text)).transpose()?;
            let change = MerchantChange { account, ..options.check(settings.guard).await? };
            vec![
                Directory::edit(&bookkeeper.store, &bookkeeper.clock, move |directory| {
                    directory.change(&id, change).and_then(|merchant| describe(directory.db, &merchant))
                })
                .await?,
            ]
        }
        Action::List => {
            bookkeeper
                .store
                .read(|db| db.merchants_after("", usize::MAX)?.iter().map(|merchant| describe(db, merchant)).collect())
                .await?
        }
        Action::AddKey { id } => {
            vec![
                Directory::edit(&bookkeeper.store, &bookkeeper.clock, move |directory| {
                    Ok(json!({ "key_id": directory.add_key(&id, &api_key)?.id, "api_key": api_key.expose() }))
                })
                .await?,
            ]
        }
        Action::RevokeKey { id, key_id } => {
            let key_id = KeyId::unchecked(key_id.trim().to_ascii_lowercase());
            vec![
                Directory::edit(&bookkeeper.store, &bookkeeper.clock, move |directory| {
                    directory.revoke_key(&id, &key_id).map(|()| json!({ "key_id": key_id, "revoked": true }))
                })
                .await?,
            ]
        }
    };
    Ok(lines.iter().try_for_each(|line| say!("{line}"))?)
}
