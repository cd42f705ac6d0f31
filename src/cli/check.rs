//! `check`: everything that must be right before money flows, and what to do where it is not.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use anyhow::{Result, ensure};

use crate::{
    clock::Clock,
    delivery::{Guard, guard::loggable},
    domain::{Account, Checkpoint, MerchantId, Position, WatchScope},
    service::{Sources, open_books},
    settings::Settings,
    source::{Provider, Providers, SourceError, Target},
    store::Location,
};

const MAX_LAG: Duration = Duration::from_secs(30);
const CONNECT_TIME: Duration = Duration::from_secs(5);

#[derive(Default)]
struct Report {
    faults: usize,
}

impl Report {
    fn ok(&self, what: impl std::fmt::Display) -> Result<()> {
        Ok(say!("ok    {what}")?)
    }

    fn note(&self, what: impl std::fmt::Display) -> Result<()> {
        Ok(say!("note  {what}")?)
    }

    fn fault(&mut self, what: impl std::fmt::Display, advice: &str) -> Result<()> {
        self.faults += 1;
        Ok(say!("FAULT {what}\n      {advice}")?)
    }
}

/// Each merchant's account and webhook URLs.
type Merchants = BTreeMap<MerchantId, (Account, Vec<String>)>;

pub async fn run(settings: Settings) -> Result<()> {
    let mut report = Report::default();
    report.ok(format_args!("settings: {} through {}", settings.rules.network, settings.source))?;
    settings.warnings.iter().try_for_each(|warning| report.note(warning))?;
    let (mut merchants, checkpoints) = stored(&settings, &mut report).await?;
    for spec in &settings.merchants {
        let urls = merchants.remove(&spec.id).map(|(_, urls)| urls).unwrap_or_default();
        merchants
            .insert(spec.id.clone(), (spec.account.clone(), spec.webhook_url.iter().cloned().chain(urls).collect()));
    }

    let sources = Sources::new(&settings)?;
    let probe = merchants.values().next().map(|(account, _)| Target::account(account));
    let working = providers(&sources.payments, probe.as_ref(), &checkpoints, &mut report).await?;
    if !settings.rules.contracts.is_empty() && settings.source != crate::source::SourceKind::Rpc {
        providers(&sources.contracts, None, &[], &mut report).await?;
    }
    if merchants.is_empty() {
        report.note("there is no merchant yet; add one to the settings, or with `lumenhook merchant add`")?;
    }
    for (id, (account, urls)) in &merchants {
        if let Some(provider) = &working {
            receiving(id, account, provider, &settings, &mut report).await?;
        }
        if urls.is_empty() {
            report
                .note(format_args!("{id}: no webhook URL; events are only stored, unless a payment brings its own"))?;
        }
        for url in urls {
            match reach(url, settings.guard).await {
                Ok(()) => report.ok(format_args!("{id}: {} accepts connections", loggable(url)))?,
                Err(why) => report.fault(
                    format_args!("{id}: {}: {why}", loggable(url)),
                    "Correct the URL, or start the receiver. Then try the endpoint's ping.",
                )?,
            }
        }
    }
    ensure!(report.faults == 0, "found {} faults", report.faults);
    Ok(())
}

async fn stored(settings: &Settings, report: &mut Report) -> Result<(Merchants, Vec<Checkpoint>)> {
    if let Location::Sqlite(path) = &settings.database
        && !path.exists()
    {
        match path.parent().is_none_or(|folder| folder.as_os_str().is_empty() || folder.is_dir()) {
            true => report.ok(format_args!("database: {} will be made at the first start", path.display()))?,
            false => report.fault(
                format_args!("database: the folder of {} does not exist", path.display()),
                "Create it, or change `database`.",
            )?,
        }
        return Ok(Default::default());
    }
    let reading = async {
        let job = |db: &mut crate::store::Db| {
            let mut merchants = Merchants::new();
            for merchant in db.merchants_after("", usize::MAX)? {
                let own = db
                    .endpoints(&merchant.id)?
                    .into_iter()
                    .filter(|endpoint| !(merchant.from_settings && endpoint.id.is_default()));
                merchants.insert(
                    merchant.id.clone(),
                    (merchant.account.clone(), own.filter_map(|endpoint| endpoint.url).collect()),
                );
            }
            Ok((merchants, db.checkpoints()?))
        };
        anyhow::Ok(open_books(settings).await?.store.read(job).await?)
    };
    match reading.await {
        Ok(found) => report.ok(format_args!("database: {}", settings.database)).map(|()| found),
        Err(error) => report
            .fault(format_args!("{error:#}"), "Check `database`, its permissions and its free space.")
            .map(|()| Default::default()),
    }
}

/// Gives the first that works.
async fn providers(
    providers: &Providers,
    probe: Option<&Target>,
    checkpoints: &[Checkpoint],
    report: &mut Report,
) -> Result<Option<Arc<Provider>>> {
    let mut working = None;
    for provider in &providers.0 {
        let examination = async {
            let tip = provider.tip().await?;
            if let Some(target) = probe {
                provider.page(target, Position::before(tip.latest.ledger), &tip).await?;
            }
            for checkpoint in
                checkpoints.iter().filter(|checkpoint| !matches!(checkpoint.scope, WatchScope::Contract(_)))
            {
                provider.check(checkpoint, &tip, false).await?;
            }
            Ok(tip)
        };
        let name = provider.place.name();
        match examination.await.map(|tip| (tip, Clock::default().now().since(tip.latest.at))) {
            Ok((tip, lag)) if lag > MAX_LAG => report.fault(
                format_args!("{name}: its latest ledger, {}, closed {} s ago", tip.latest.ledger, lag.as_secs()),
                "Nothing expires while the source lags. Use another provider, and check this machine's clock.",
            )?,
            Ok((tip, lag)) => {
                report.ok(format_args!(
                    "{name}: the right network, ledgers {} to {}, {} s behind",
                    tip.oldest,
                    tip.latest.ledger,
                    lag.as_secs()
                ))?;
                working.get_or_insert_with(|| provider.clone());
            }
            Err(SourceError::Fault(fault)) => report.fault(format_args!("{name}: {fault}"), fault.explanation())?,
            Err(error) => {
                report.fault(provider.describe(&error), "Check the URL, any key, and this machine's way out to it.")?
            }
        }
    }
    Ok(working)
}

async fn receiving(
    id: &MerchantId,
    account: &Account,
    provider: &Provider,
    settings: &Settings,
    report: &mut Report,
) -> Result<()> {
    let state = match provider.account(account).await {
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
    match state.requires_memo {
        true => report.ok(format_args!("{id}: wallets will insist on a memo (SEP-29)")),
        false => report.note(format_args!(
            "{id}: set the account's data entry config.memo_required to 1, and wallets will insist on a memo (SEP-29)"
        )),
    }
}

/// Connects and sends nothing, so the receiver sees no request.
async fn reach(url: &str, guard: Guard) -> Result<()> {
    let url = guard.check(url)?;
    let addresses = url.socket_addrs(|| None)?;
    addresses.iter().try_for_each(|address| guard.admit(address.ip()))?;
    tokio::time::timeout(CONNECT_TIME, tokio::net::TcpStream::connect(addresses.as_slice())).await??;
    Ok(())
}
