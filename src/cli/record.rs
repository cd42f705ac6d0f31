//! `record`: reads an account as the watcher would, and saves the replies, one on each line.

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
use serde_json::Value;

use super::{address, progress_bar, show_progress};
use crate::{
    clock::Clock,
    domain::{Account, Asset, Assets, Network, Position, Rules},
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

    /// The replies since the last call that `replay` has a use for.
    fn take_worth_saving(&self) -> Vec<Value> {
        let bodies = mem::take(&mut *self.replies());
        let replies = bodies.iter().filter_map(|body| serde_json::from_slice(body).ok());
        replies.filter(is_worth_saving).collect()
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

/// Whether it holds payments, events or a transaction, from either kind of source.
fn is_worth_saving(reply: &Value) -> bool {
    ["/_embedded/records/0", "/memo_type", "/result/events/0", "/result/envelopeXdr"]
        .iter()
        .any(|part| reply.pointer(part).is_some())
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

/// Tries each network that the source may be on.
async fn connect(args: &Args, transport: Arc<dyn Transport>) -> Result<(Arc<Provider>, Tip)> {
    let networks = match &args.network {
        Some(network) => vec![network.clone()],
        None => vec![Network::testnet(), Network::public()],
    };
    let urls = [source_url(args, &networks[0])?];

    let mut failure = String::new();
    for network in networks {
        let assets = Assets::new(vec![Asset::Native]).map_err(|why| anyhow!(why))?;
        let rules = Arc::new(Rules::new(network, assets));
        let providers = Providers::new(args.source, &urls, &transport, &rules, &Clock::default(), Duration::ZERO);
        match providers.reachable().await {
            Ok(mut working) => return Ok(working.swap_remove(0)),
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
    let (provider, tip) = connect(&args, tap.clone()).await?;

    let start = args.from.unwrap_or(Start::Ledger(tip.oldest));
    let (after, is_held) = start.locate(&provider, &tip).await?;
    if !is_held {
        tracing::warn!("the source's history starts at ledger {}, and so does the recording", tip.oldest);
    }
    // What was read to find the start is no part of the recording.
    tap.replies().clear();

    let mut output = open_output(args.output.as_deref())?;
    let bar = progress_bar("recording");
    let ledgers_until = |position: Position| position.ledger().saturating_sub(after.ledger());
    let all_ledgers = ledgers_until(Position::end_of(tip.latest.ledger));

    let target = Target::account(&account);
    let mut pages = pin!(provider.pages(&target, after, &tip));
    let mut transfers = 0;
    while let Some(page) = pages.try_next().await.map_err(|why| anyhow!("{why}; the recording is incomplete"))? {
        for reply in tap.take_worth_saving() {
            let line = provider.place.scrub(&reply.to_string());
            bar.suspend(|| writeln!(output, "{line}"))?;
        }
        transfers += page.found.movements.len();
        show_progress(&bar, ledgers_until(page.cursor), all_ledgers);
    }
    bar.finish_and_clear();

    let latest = tip.latest;
    writeln!(io::stderr(), "Recorded {transfers} transfers, through ledger {} at {}.", latest.ledger, latest.at)?;
    Ok(())
}
