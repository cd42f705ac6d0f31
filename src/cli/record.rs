//! `record`: reads an account as the watcher would, and saves its records, one on each line.

use std::{
    fs::File,
    io::{self, Write},
    mem,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use anyhow::{Context, Result, anyhow, bail};
use futures_util::{FutureExt, future::BoxFuture};
use serde_json::{Value, json};

use super::{address, progress_bar, show_progress};
use crate::{
    clock::Clock,
    domain::{Account, Asset, Assets, Network, OnChain, Position, Rules, Seen, Time},
    settings::{default_horizon, web_url},
    source::{self, ProviderUrl, Providers, Request, ReqwestTransport, Response, SourceKind, Target, Transport},
    upkeep::Start,
    watch::{
        choose,
        reader::{Known, Reader, Witness},
    },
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
        crate::lock(&self.replies)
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
fn is_before(record: &Value, end: Start) -> bool {
    match end {
        Start::Ledger(end) => ledger_of(record).is_none_or(|ledger| ledger < end),
        Start::Time(end) => time_of(record).is_none_or(|time| time < end),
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
    witness: Witness,
    network: Network,
}

/// Tries each network that the source may be on.
async fn connect(args: &Args, transport: Arc<dyn Transport>) -> Result<Source> {
    let first = args.network.clone().unwrap_or_else(Network::testnet);
    let listed = [(args.source, source_url(args, &first)?)];
    let on_network = async |network: Network| {
        let assets = Assets::new(vec![Asset::Native]).map_err(|why| anyhow!(why))?;
        let rules = Arc::new(Rules::new(network.clone(), assets));
        let providers = Providers::new(&listed, &transport, &rules, &Clock::default(), Duration::ZERO);
        Ok(Source { witness: choose::with_longest_history(&providers).await?, network })
    };
    match on_network(first).await {
        Err(_) if args.network.is_none() => on_network(Network::public()).await,
        outcome => outcome,
    }
}

fn open_output(path: Option<&Path>) -> Result<Box<dyn Write>> {
    let Some(path) = path else { return Ok(Box::new(io::stdout())) };
    let file = File::create_new(path).with_context(|| format!("cannot write {}", path.display()))?;
    Ok(Box::new(file))
}

pub async fn run(args: Args) -> Result<()> {
    let account: Account = address("--account", &args.account)?;
    let tap = Arc::new(Tap { transport: ReqwestTransport::new()?, replies: Mutex::default() });
    let Source { witness, network } = connect(&args, tap.clone()).await?;
    let tip = witness.tip;

    let beginning = args.from.unwrap_or(Start::Ledger(0)).locate(&witness).await?;
    if args.from.is_some() && !beginning.is_held {
        tracing::warn!("the source's history starts at ledger {}, and so does the recording", tip.oldest);
    }
    let past_the_tip = Start::Ledger(tip.latest.ledger + 1);
    let until = args.until.unwrap_or(past_the_tip);
    // What was read to find the start is no part of the recording.
    tap.replies().clear();

    let mut output = open_output(args.output.as_deref())?;
    writeln!(output, "{}", json!({ "network_passphrase": network.passphrase() }))?;
    let bar = progress_bar("recording");
    let mut reader = Reader::new(&witness, Target::account(&account), beginning.after, Known::default())
        .through(tip.end())
        .skipping_dropped(Position::MAX);
    let mut transfers = 0;
    let mut saved = 0;
    let incomplete = |why| anyhow!("{why}; the recording is incomplete");
    while let Some(page) = reader.next_with_retries().await.map_err(incomplete)? {
        for record in tap.take_worth_saving() {
            if is_before(&record, until) && is_before(&record, past_the_tip) {
                let line = witness.provider.place.scrub(&record.to_string());
                bar.suspend(|| writeln!(output, "{line}"))?;
                saved += 1;
            }
        }
        let is_wanted = |seen: &&Seen| match until {
            Start::Ledger(end) => seen.heading().position.ledger() < end,
            Start::Time(end) => seen.heading().closed_at < end,
        };
        let wanted = page.found.seen.iter().filter(is_wanted).count();
        transfers += wanted;
        show_progress(&bar, reader.headway());
        if wanted < page.found.seen.len() || matches!(until, Start::Ledger(end) if page.cursor.next_ledger() >= end) {
            break;
        }
    }
    bar.finish_and_clear();
    if reader.dropped > 0 {
        tracing::warn!("the source dropped {} ledgers while it was read, and the recording lacks them", reader.dropped);
    }

    writeln!(io::stderr(), "Recorded {transfers} transfers in {saved} records, on the {network} network.")?;
    Ok(())
}
