//! `record`: reads an account as the watcher would, and saves the replies, one on each line.

use std::{
    io::Write,
    path::PathBuf,
    pin::pin,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use anyhow::{Context, Result, anyhow};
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
    fn take(&self) -> Vec<Vec<u8>> {
        std::mem::take(&mut self.replies.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Transport for Tap {
    fn fetch(&self, request: Request) -> BoxFuture<'_, source::Result<Response>> {
        let keep = |reply: &source::Result<Response>| {
            self.replies
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .extend(reply.iter().map(|reply| reply.body.clone()));
        };
        self.transport.fetch(request).inspect(keep).boxed()
    }
}

fn is_worth_saving(reply: &Value) -> bool {
    ["/_embedded/records/0", "/memo_type", "/result/events/0", "/result/envelopeXdr"]
        .iter()
        .any(|part| reply.pointer(part).is_some())
}

async fn connect(args: &Args, tap: &Arc<Tap>) -> Result<(Arc<Provider>, Tip)> {
    let networks =
        args.network.clone().map_or_else(|| vec![Network::testnet(), Network::public()], |network| vec![network]);
    let place = match &args.url {
        Some(url) => ProviderUrl::from(web_url(url).context("--url")?),
        None => default_horizon(&networks[0])
            .filter(|_| args.source == SourceKind::Horizon)
            .context("there is no default source for that; give --url")?,
    };
    let mut failure = String::new();
    for network in networks {
        let assets = Assets::new(vec![Asset::Native]).map_err(|why| anyhow!(why))?;
        let rules = Arc::new(Rules::new(network, assets));
        let providers = Providers::new(
            args.source,
            std::slice::from_ref(&place),
            &(tap.clone() as _),
            &rules,
            &Clock::default(),
            Duration::ZERO,
        );
        match providers.reachable().await {
            Ok(mut working) => return Ok(working.swap_remove(0)),
            Err(why) => failure = why,
        }
    }
    Err(anyhow!(failure))
}

pub async fn run(args: Args) -> Result<()> {
    let account: Account = address("--account", &args.account)?;
    let tap = Arc::new(Tap { transport: ReqwestTransport::new()?, replies: Mutex::default() });
    let (provider, tip) = connect(&args, &tap).await?;
    let (after, is_held) = args.from.unwrap_or(Start::Ledger(tip.oldest)).locate(&provider, &tip).await?;
    if !is_held {
        tracing::warn!("the source's history starts at ledger {}, and so does the recording", tip.oldest);
    }
    tap.take();

    let mut output: Box<dyn Write> = match &args.output {
        Some(path) => {
            Box::new(std::fs::File::create_new(path).with_context(|| format!("cannot write {}", path.display()))?)
        }
        None => Box::new(std::io::stdout()),
    };
    let (target, bar, mut transfers) = (Target::account(&account), progress_bar("recording"), 0);
    let mut pages = pin!(provider.pages(&target, after, &tip));
    while let Some(page) = pages.try_next().await.map_err(|why| anyhow!("{why}; the recording is incomplete"))? {
        for reply in tap.take().iter().filter_map(|reply| serde_json::from_slice(reply).ok()).filter(is_worth_saving) {
            bar.suspend(|| writeln!(output, "{}", provider.place.scrub(&reply.to_string())))?;
        }
        transfers += page.found.movements.len();
        let ledgers = |until: Position| until.ledger().saturating_sub(after.ledger());
        show_progress(&bar, ledgers(page.cursor), ledgers(Position::end_of(tip.latest.ledger)));
    }
    bar.finish_and_clear();
    Ok(writeln!(
        std::io::stderr(),
        "Recorded {transfers} transfers, through ledger {} at {}.",
        tip.latest.ledger,
        tip.latest.at
    )?)
}
