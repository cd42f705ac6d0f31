//! `record`: reads an account as the watcher would, and saves its records, one on each line.

use std::{
    fs::File,
    io::{self, Write},
    mem,
    path::{Path, PathBuf},
    pin::pin,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use anyhow::{Context, Result, anyhow, bail};
use futures_util::{FutureExt, TryStreamExt, future::BoxFuture};
use serde_json::{Value, json};

use super::{address, progress_bar, show_progress};
use crate::{
    clock::Clock,
    domain::{Account, Asset, Assets, Movement, Network, Position, Rules, Time},
    settings::{default_horizon, web_url},
    source::{
        self, Provider, ProviderUrl, Providers, Request, ReqwestTransport, Response, SourceKind, Target, Tip, Transport,
    },
    upkeep::rescan::Start,
};

#[derive(clap::Args)]
pub struct Args {
    /// The account whose payments to save (G…)
    #[arg(long)]
    account: String,
    /// testnet, public or a passphrase [default: testnet; with --url, whichever of the two it is on]
    #[arg(long)]
    network: Option<Network>,
    /// horizon or rpc
    #[arg(long, default_value = "horizon")]
    source: SourceKind,
    /// The source's URL [default: the network's public Horizon]
    #[arg(long, visible_alias = "horizon-url", alias = "horizon")]
    url: Option<String>,
    /// A ledger number or a time [default: all that the source has]
    #[arg(long, visible_alias = "since", value_name = "LEDGER|TIME")]
    from: Option<Start>,
    /// The first ledger or time that is left out [default: the source's latest]
    #[arg(long, value_name = "LEDGER|TIME")]
    until: Option<Start>,
    /// The file to write [default: standard output]
    #[arg(long, short, alias = "out", value_name = "FILE")]
    output: Option<PathBuf>,
}

/// Keeps a copy of each reply that passes through it.
struct Tap {
    transport: ReqwestTransport,
    replies: Mutex<Vec<Vec<u8>>>,
}

impl Tap {
    fn replies(&self) -> MutexGuard<'_, Vec<Vec<u8>>> {
        self.replies.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The records since the last call that `replay` has a use for.
    fn take_worth_saving(&self) -> Vec<Value> {
        let bodies = mem::take(&mut *self.replies());
        let replies = bodies.iter().filter_map(|body| serde_json::from_slice(body).ok());
        replies.flat_map(records_in).collect()
    }
}

impl Transport for Tap {
    fn fetch(&self, request: Request) -> BoxFuture<'_, source::Result<Response>> {
        async move {
            let response = self.transport.fetch(request).await?;
            self.replies().push(response.body.clone());
            Ok(response)
        }
        .boxed()
    }
}

/// Its payments, events or transaction, from either kind of source.
fn records_in(mut reply: Value) -> Vec<Value> {
    for list in ["/_embedded/records", "/result/events"] {
        if let Some(Value::Array(records)) = reply.pointer_mut(list) {
            return mem::take(records);
        }
    }
    if reply.pointer("/result/envelopeXdr").is_some() {
        return vec![reply["result"].take()];
    }
    if reply.get("memo_type").is_some() { vec![reply] } else { Vec::new() }
}

/// A record that does not say when it closed is kept.
fn is_before(record: &Value, end: Option<Start>) -> bool {
    match end {
        None => true,
        Some(Start::Ledger(end)) => ledger_of(record).is_none_or(|ledger| ledger < end),
        Some(Start::Time(end)) => time_of(record).is_none_or(|time| time < end),
    }
}

fn ledger_of(record: &Value) -> Option<u32> {
    if let Some(ledger) = record["ledger"].as_u64() {
        return ledger.try_into().ok();
    }
    let token = record["paging_token"].as_str()?.split('-').next()?;
    Some(Position(token.parse().ok()?).ledger())
}

fn time_of(record: &Value) -> Option<Time> {
    if let Some(secs) = record.get("createdAt") {
        return secs.as_i64().or_else(|| secs.as_str()?.parse().ok()).map(Time::from_secs);
    }
    record["created_at"].as_str().or(record["ledgerClosedAt"].as_str())?.parse().ok()
}

fn source_url(args: &Args, network: &Network) -> Result<ProviderUrl> {
    if let Some(url) = &args.url {
        let url = web_url(url).context("--url")?;
        return Ok(ProviderUrl::from(url));
    }
    match default_horizon(network) {
        Some(url) if args.source == SourceKind::Horizon => Ok(url),
        _ => bail!("there is no default source for that; give --url"),
    }
}

struct Source {
    provider: Arc<Provider>,
    tip: Tip,
    network: Network,
}

/// Tries each network that the source may be on.
async fn connect(args: &Args, transport: Arc<dyn Transport>) -> Result<Source> {
    let networks = match &args.network {
        Some(network) => vec![network.clone()],
        None => vec![Network::testnet(), Network::public()],
    };
    let urls = [source_url(args, &networks[0])?];

    let mut failure = String::new();
    for network in networks {
        let assets = Assets::new(vec![Asset::Native]).map_err(|why| anyhow!(why))?;
        let rules = Arc::new(Rules::new(network.clone(), assets));
        let providers = Providers::new(args.source, &urls, &transport, &rules, &Clock::default(), Duration::ZERO);
        match providers.reachable().await {
            Ok(mut working) => {
                let (provider, tip) = working.swap_remove(0);
                return Ok(Source { provider, tip, network });
            }
            Err(why) => failure = why,
        }
    }
    Err(anyhow!(failure))
}

fn open_output(path: Option<&Path>) -> Result<Box<dyn Write>> {
    let Some(path) = path else { return Ok(Box::new(io::stdout())) };
    let file = File::create_new(path).with_context(|| format!("cannot write {}", path.display()))?;
    Ok(Box::new(file))
}

pub async fn run(args: Args) -> Result<()> {
    let account: Account = address("--account", &args.account)?;
    let tap = Arc::new(Tap { transport: ReqwestTransport::new()?, replies: Mutex::default() });
    let Source { provider, tip, network } = connect(&args, tap.clone()).await?;

    let start = args.from.unwrap_or(Start::Ledger(tip.oldest));
    let (after, is_held) = start.locate(&provider, &tip).await?;
    if !is_held {
        tracing::warn!("the source's history starts at ledger {}, and so does the recording", tip.oldest);
    }
    // What was read to find the start is no part of the recording.
    tap.replies().clear();

    let mut output = open_output(args.output.as_deref())?;
    writeln!(output, "{}", json!({ "network_passphrase": network.passphrase() }))?;
    let bar = progress_bar("recording");
    let ledgers_until = |position: Position| position.ledger().saturating_sub(after.ledger());
    let all_ledgers = ledgers_until(Position::end_of(tip.latest.ledger));

    let target = Target::account(&account);
    let mut pages = pin!(provider.pages(&target, after, &tip));
    let mut transfers = 0;
    let mut saved = 0;
    while let Some(page) = pages.try_next().await.map_err(|why| anyhow!("{why}; the recording is incomplete"))? {
        let (records, later): (Vec<_>, Vec<_>) =
            tap.take_worth_saving().into_iter().partition(|record| is_before(record, args.until));
        saved += records.len();
        for record in records {
            let line = provider.place.scrub(&record.to_string());
            bar.suspend(|| writeln!(output, "{line}"))?;
        }
        let is_saved = |movement: &&Movement| match args.until {
            None => true,
            Some(Start::Ledger(end)) => movement.position.ledger() < end,
            Some(Start::Time(end)) => movement.closed_at < end,
        };
        transfers += page.found.movements.iter().filter(is_saved).count();
        show_progress(&bar, ledgers_until(page.cursor), all_ledgers);
        if !later.is_empty() {
            break;
        }
    }
    bar.finish_and_clear();

    writeln!(io::stderr(), "Recorded {transfers} transfers in {saved} records, on the {network} network.")?;
    Ok(())
}
