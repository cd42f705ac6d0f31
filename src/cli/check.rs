//! `check`: everything that must be right before money flows, and what to do where it is not.

use std::{collections::BTreeMap, fmt::Display, path::Path, sync::Arc, time::Duration};

use anyhow::{Result, ensure};
use tokio::{net::TcpStream, time::timeout};

use crate::{
    clock::Clock,
    delivery::{Guard, Mailer, Sender, mail::Encryption},
    domain::{
        Account, Checkpoint, Currency, Endpoint, EndpointId, Fault, MerchantId, Position, ProfileName, Time,
        WatchScope, url_without_secrets,
    },
    merchants::MerchantSpec,
    rates::{Coin, NoRate, Pair, Rates},
    service::{Sources, open_books},
    settings::Settings,
    source::{self, KNOWN_PROTOCOL, Provider, Providers, SourceError, Target, Tip},
    store::{self, Db, Exposure, Location},
    watch::{continuity, reader::Witness},
};

const LIST_ANOTHER: &str = "List one from another operator in stellar.horizon_urls or stellar.rpc_urls, and leave \
    stellar.confirm at auto. docs/providers.md names some that are free.";
const MAX_LAG: Duration = Duration::from_secs(30);
const CONNECT_TIME: Duration = Duration::from_secs(5);

#[derive(Default)]
struct Report {
    faults: usize,
}

impl Report {
    fn ok(&self, what: impl Display) -> Result<()> {
        Ok(say!("ok    {what}")?)
    }

    fn note(&self, what: impl Display) -> Result<()> {
        Ok(say!("note  {what}")?)
    }

    fn fault(&mut self, what: impl Display, advice: &str) -> Result<()> {
        self.faults += 1;
        Ok(say!("FAULT {what}\n      {advice}")?)
    }
}

/// What is checked of a merchant.
struct Payee {
    account: Account,
    /// Those that have a URL.
    endpoints: Vec<Endpoint>,
}

/// What the service would run with.
#[derive(Default)]
struct Inventory {
    merchants: BTreeMap<MerchantId, Payee>,
    checkpoints: Vec<Checkpoint>,
    exposure: Option<Exposure>,
}

impl Inventory {
    async fn load(settings: &Settings) -> Result<Self> {
        let bookkeeper = open_books(settings).await?;
        Ok(bookkeeper.store.read(Self::read).await?)
    }

    fn read(db: &mut Db) -> store::Result<Self> {
        db.require_intact()?;
        let mut merchants = BTreeMap::new();
        for merchant in db.merchants_after("", usize::MAX)? {
            let mut endpoints = db.endpoints(&merchant.id)?;
            if merchant.from_settings {
                // The settings decide this endpoint's URL, and may have changed since it was stored.
                endpoints.retain(|endpoint| !endpoint.id.is_default());
            }
            endpoints.retain(|endpoint| endpoint.url.is_some());
            merchants.insert(merchant.id, Payee { account: merchant.account, endpoints });
        }
        Ok(Self { merchants, checkpoints: db.checkpoints()?, exposure: db.exposure()? })
    }

    fn add_from_settings(&mut self, spec: &MerchantSpec) {
        let mut endpoints = Vec::new();
        if spec.webhook_url.is_some() {
            let id = EndpointId::default_endpoint();
            let secret = spec.webhook_secret.clone();
            let default = Endpoint::new(spec.id.clone(), id, spec.webhook_profile, secret, Time::EPOCH);
            endpoints.push(Endpoint { url: spec.webhook_url.clone(), ..default });
        }
        if let Some(stored) = self.merchants.remove(&spec.id) {
            endpoints.extend(stored.endpoints);
        }
        self.merchants.insert(spec.id.clone(), Payee { account: spec.account.clone(), endpoints });
    }
}

pub async fn run(settings: Settings) -> Result<()> {
    let mut report = Report::default();
    report.ok(format_args!("settings: {} through {}", settings.rules.network, settings.source))?;
    for warning in &settings.warnings {
        report.note(warning)?;
    }
    if let Some(fault) = settings.public_url_fault() {
        report.fault(fault, "Set it to the address that payers will open, such as https://pay.example.com.")?;
    }

    let mut inventory = check_database(&settings, &mut report).await?;
    for spec in &settings.merchants {
        inventory.add_from_settings(spec);
    }
    let Inventory { merchants, checkpoints, exposure } = inventory;
    if let Some(exposure) = exposure {
        report.note(format_args!("database: {exposure}"))?;
    }

    let sources = Sources::new(&settings)?;
    let probe = merchants.values().next().map(|payee| Target::account(&payee.account));
    let working = check_providers(&sources.payments, probe.as_ref(), &checkpoints, &mut report).await?;
    if let Some(why) = settings.lone_word() {
        report.note(format_args!("{why}. {LIST_ANOTHER}"))?;
    }

    check_rates(&settings, &mut report).await?;
    if let Some(mailer) = &settings.mailer {
        check_mail_server(mailer, settings.webhook_timeout, &mut report).await?;
    }

    if merchants.is_empty() {
        report.note("there is no merchant yet; add one to the settings, or with `lumenhook merchant add`")?;
    }
    for (id, payee) in &merchants {
        if let Some(provider) = &working {
            check_account(id, &payee.account, provider, &settings, &mut report).await?;
        }
        check_endpoints(id, &payee.endpoints, &settings, &mut report).await?;
    }

    ensure!(report.faults == 0, "found {} faults", report.faults);
    Ok(())
}

/// Gives what the database holds, which is nothing if it cannot be read.
async fn check_database(settings: &Settings, report: &mut Report) -> Result<Inventory> {
    if let Location::Sqlite(path) = &settings.database
        && !path.exists()
    {
        check_database_folder(path, report)?;
        return Ok(Inventory::default());
    }

    if let Location::Sqlite(path) = &settings.database
        && path.metadata().is_ok_and(|file| file.len() == 0)
    {
        let advice = "If it held data, restore a backup. If this is to be a first start, remove the file.";
        report.fault(format_args!("database: {} is empty", path.display()), advice)?;
        return Ok(Inventory::default());
    }
    match Inventory::load(settings).await {
        Ok(inventory) => {
            report.ok(format_args!("database: {}", settings.database))?;
            Ok(inventory)
        }
        Err(error) => {
            let advice = "Check `database`, its permissions and its free space. If it is damaged, restore a backup.";
            report.fault(format_args!("database: {error:#}"), advice)?;
            Ok(Inventory::default())
        }
    }
}

fn check_database_folder(database: &Path, report: &mut Report) -> Result<()> {
    let folder_exists = database.parent().is_none_or(|folder| folder.as_os_str().is_empty() || folder.is_dir());
    let path = database.display();
    if folder_exists {
        report.ok(format_args!("database: {path} will be made at the first start"))
    } else {
        report.fault(format_args!("database: the folder of {path} does not exist"), "Create it, or change `database`.")
    }
}

/// Gives the first that works.
async fn check_providers(
    providers: &Providers,
    probe: Option<&Target>,
    checkpoints: &[Checkpoint],
    report: &mut Report,
) -> Result<Option<Arc<Provider>>> {
    let mut working = None;
    for provider in &providers.0 {
        let name = provider.place.name();
        let tip = match examine(provider, probe, checkpoints).await {
            Ok(tip) => tip,
            Err(SourceError::Fault(fault)) => {
                report.fault(format_args!("{name}: {fault}"), fault.explanation())?;
                continue;
            }
            Err(error) => {
                report.fault(provider.describe(&error), "Check the URL, any key, and this machine's way out to it.")?;
                continue;
            }
        };

        let latest = tip.latest.ledger;
        let lag = Clock::default().now().since(tip.latest.at);
        let lag_secs = lag.as_secs();
        if lag > MAX_LAG {
            report.fault(
                format_args!("{name}: its latest ledger, {latest}, closed {lag_secs} s ago"),
                "Nothing expires while the source lags. Use another provider, and check this machine's clock.",
            )?;
            continue;
        }

        let oldest = tip.oldest;
        report.ok(format_args!("{name}: the right network, ledgers {oldest} to {latest}, {lag_secs} s behind"))?;
        if let Ok(Some(protocol)) = provider.source.protocol().await
            && protocol > KNOWN_PROTOCOL
        {
            report.note(format_args!(
                "{name}: the network runs protocol {protocol}, newer than the {KNOWN_PROTOCOL} that this build knows; \
                 upgrade lumenhook, or new kinds of transaction may be kept as unreadable"
            ))?;
        }
        if working.is_none() {
            working = Some(provider.clone());
        }
    }
    Ok(working)
}

/// Asks what a watcher would: the tip, a page, and whether the history goes on from each checkpoint.
async fn examine(provider: &Arc<Provider>, probe: Option<&Target>, checkpoints: &[Checkpoint]) -> source::Result<Tip> {
    let tip = provider.tip().await?;
    let witness = Witness { provider: provider.clone(), tip };
    if let Some(target) = probe {
        witness.try_page(target.clone(), Position::before(tip.latest.ledger)).await?;
    }
    for checkpoint in checkpoints {
        if !matches!(checkpoint.scope, WatchScope::Contract(_)) {
            match continuity::check_by_ledgers(&witness, checkpoint).await {
                Err(SourceError::Fault(Fault::Reset)) if checkpoint.fault != Some(Fault::Reset) => {
                    let why = "its ledgers contradict those already read; `serve` finds out which is wrong";
                    return Err(SourceError::Failed(why.into()));
                }
                checked => checked?,
            }
        }
    }
    Ok(tip)
}

/// Asks each market for a pair that they all have.
async fn check_rates(settings: &Settings, report: &mut Report) -> Result<()> {
    let rates = Rates::new(settings.rates.clone(), settings.rules.network.clone());
    let pair = Pair { coin: Coin::Xlm, currency: Currency::unchecked("USD") };
    for market in &settings.rates.markets {
        let advice = "Check rates.sources, and this machine's way out to it.";
        match rates.ask(market, &pair).await {
            Ok(rate) => report.ok(format_args!("rates: {} gives {rate} for {pair}", market.name))?,
            Err(NoRate::NotTraded) => report.fault(format_args!("rates: {} has no {pair}", market.name), advice)?,
            Err(NoRate::Unusable(why) | NoRate::Disputed(why)) => report.fault(format_args!("rates: {why}"), advice)?,
        }
    }
    Ok(())
}

async fn check_mail_server(mailer: &Mailer, time_limit: Duration, report: &mut Report) -> Result<()> {
    let Some(server) = mailer.server() else { return Ok(()) };
    let place = format!("email: {}:{}", server.host, server.port);
    let advice = "Check email.smtp_url and the password, and this machine's way out. Port 465 needs smtps://, \
                  and any other needs smtp://.";
    match timeout(time_limit, mailer.try_server()).await {
        Ok(Ok(())) => {
            let how = if server.encryption == Encryption::IfOffered { "on loopback" } else { "over TLS" };
            let login = if server.login.is_some() { ", and takes the password" } else { "" };
            report.ok(format_args!("{place} answers {how}{login}"))
        }
        Ok(Err(why)) => report.fault(format_args!("{place}: {why}"), advice),
        Err(_) => report.fault(format_args!("{place}: no answer in {} s", time_limit.as_secs()), advice),
    }
}

async fn check_account(
    id: &MerchantId,
    account: &Account,
    provider: &Provider,
    settings: &Settings,
    report: &mut Report,
) -> Result<()> {
    let state = match provider.source.account(account, None).await {
        Ok(state) => state,
        Err(error) => {
            return report.note(format_args!(
                "{id}: the source cannot tell whether {account} exists or has trustlines ({})",
                provider.describe(&error)
            ));
        }
    };

    if !state.exists {
        let advice = if settings.rules.network.is_public() {
            "Send it at least 1 XLM."
        } else {
            "Fund it; on testnet, https://friendbot.stellar.org/?addr=ADDRESS does."
        };
        return report.fault(format_args!("{id}: the account {account} does not exist"), advice);
    }

    for asset in settings.rules.assets.all() {
        match state.obstacle(account, asset) {
            None => report.ok(format_args!("{id}: {account} can receive {}", asset.code()))?,
            Some(why) => report.fault(
                format_args!("{id}: {account} cannot receive {asset}: it {why}"),
                "Set up the trustline in its wallet, or take the asset out of stellar.assets.",
            )?,
        }
    }

    if state.requires_memo {
        report.ok(format_args!("{id}: wallets will insist on a memo (SEP-29)"))
    } else {
        report.note(format_args!(
            "{id}: set the account's data entry config.memo_required to 1, and wallets will insist on a memo (SEP-29)"
        ))
    }
}

async fn check_endpoints(id: &MerchantId, all: &[Endpoint], settings: &Settings, report: &mut Report) -> Result<()> {
    if all.iter().all(|endpoint| endpoint.profile.is_for_people()) {
        report.note(format_args!("{id}: no webhook URL; events are only stored, unless a payment brings its own"))?;
    }
    if !all.iter().any(Endpoint::takes_alerts) {
        report.note(format_args!("{id}: no alert would reach anyone; add a mail address or a chat in the console"))?;
    }
    let sender = Sender::new(settings.guard, CONNECT_TIME, Clock::default(), Arc::default())?;
    for endpoint in all {
        let url = endpoint.url.as_deref().unwrap_or_default();
        let place = format!("{id}: {}", url_without_secrets(&endpoint.shown(url)));
        if endpoint.profile == ProfileName::Email {
            if settings.mailer.is_none() {
                report.fault(format_args!("{place}: there is no mail server"), "Name one under [email].")?;
            }
        } else if let Err(why) = connect(url, settings.guard).await {
            let advice = "Correct the URL, or start the receiver. Then try the endpoint's ping.";
            report.fault(format_args!("{place}: {why}"), advice)?;
        } else if !endpoint.has_secret_url()
            && let Some((status, target)) = sender.find_redirect(url).await
        {
            let advice =
                "No webhook follows a redirect. Use the final URL, or try a ping in case a POST is treated otherwise.";
            report.fault(format_args!("{place} answers {status}, and redirects to {target}"), advice)?;
        } else {
            report.ok(format_args!("{place} accepts connections"))?;
        }
    }
    Ok(())
}

async fn connect(url: &str, guard: Guard) -> Result<()> {
    let url = guard.check(url)?;
    let addresses = url.socket_addrs(|| None)?;
    for address in &addresses {
        guard.admit(address.ip())?;
    }
    timeout(CONNECT_TIME, TcpStream::connect(addresses.as_slice())).await??;
    Ok(())
}
