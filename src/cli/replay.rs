//! `replay`: saved replies through the real reconciler and store, on the ledger's clock.

use std::{path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context, Result, anyhow, bail};

use super::address;
use crate::{
    books::{Batch, Bookkeeper, IntentOverrides, MerchantTx, Owners},
    clock::Clock,
    delivery::{Guard, Sender, profile},
    domain::{
        Account, Asset, Assets, Delivery, Endpoint, EndpointId, IntentId, MerchantId, Movement, Network, Rules, Secret,
        Time, WatchScope, WatchedAccount,
    },
    merchants::{Directory, EndpointChange, Endpoints, MerchantSpec, generate_key},
    source::{Found, files::Recording},
    store::{self, DeliveryFilter, Sqlite, Store, Window},
    upkeep::scenario::{self, Planned, Scenario},
};

const ANY_ADDRESS: Guard = Guard { allow_private: true, require_https: false };
const DELIVERY_TRIES: u32 = 3;

#[derive(clap::Args)]
pub struct Args {
    /// Saved replies, or a folder with a scenario.json; after a folder, the replies to use in place of its own
    #[arg(required = true, value_name = "FILE|DIR")]
    paths: Vec<PathBuf>,
    /// The account that was paid (G…)
    #[arg(long)]
    account: Option<String>,
    /// A JSON array of creation bodies, with optional id, created_at and expires_at
    #[arg(long, value_name = "FILE")]
    intents: Option<PathBuf>,
    /// When time ends [default: at the last record]
    #[arg(long, value_name = "TIME")]
    until: Option<Time>,
    /// Decides which USDC is Circle's, and which contracts speak for assets [default: public]
    #[arg(long)]
    network: Option<Network>,
    /// Also send the events here
    #[arg(long, value_name = "URL", requires = "secret")]
    deliver_to: Option<String>,
    /// What to sign them with
    #[arg(long, requires = "deliver_to")]
    secret: Option<String>,
    /// The profile to send them in [default: stellargate]
    #[arg(long, requires = "deliver_to")]
    profile: Option<String>,
}

pub async fn run(args: Args) -> Result<()> {
    let (folder, mut files) = match args.paths.split_first() {
        Some((first, rest)) if first.is_dir() => (Some(first), rest.to_vec()),
        _ => (None, args.paths.clone()),
    };
    let scenario = folder.map(|folder| Scenario::load(folder)).transpose()?.unwrap_or_default();
    if let Some(folder) = folder.filter(|_| files.is_empty()) {
        files = scenario.replies(folder)?;
    }
    let account =
        args.account.as_deref().map(|text| address("--account", text)).transpose()?.or(scenario.account.clone());
    let account: Account = account.context("give --account, or a folder whose scenario.json has one")?;
    let planned = match (&args.intents, folder) {
        (Some(file), _) => scenario::read_intents(file)?,
        (None, folder) => folder.map_or(Ok(Vec::new()), |folder| scenario.intents(folder))?,
    };
    let network = args.network.clone().or(scenario.network).unwrap_or_else(Network::public);

    let mut recording = Recording::default();
    for file in &files {
        let text = scenario::read(file)?;
        if text.trim().is_empty() {
            tracing::warn!("{} is empty", file.display());
        }
        recording.add(&text).map_err(|why| anyhow!("{}: {why}", file.display()))?;
    }
    let mut playback = recording.play(&account, &network);
    if playback.movements.is_empty() {
        playback.warnings.push(format!("the files hold no transfer of {account} on the {network} network"));
    }
    playback.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));

    let replay = Replay::open(account, network, &planned).await?;
    let endpoint = replay.extra_endpoint(&args).await?;
    let place = args.intents.or(folder.map(|folder| folder.join(scenario::SCENARIO_FILE))).unwrap_or_default();
    for (plan, number) in planned.into_iter().zip(1..) {
        let adding = replay.bookkeeper.transact(&replay.merchant, move |tx| add_intent(tx, plan, number));
        adding.await.with_context(|| format!("{}: intent {number}", place.display()))?;
    }
    replay.play(playback.movements, args.until.or(scenario.until).or(playback.ends_at)).await?;

    replay
        .deliveries(EndpointId::default_endpoint())
        .await?
        .iter()
        .try_for_each(|delivery| say!("{}", delivery.body))?;
    match endpoint {
        Some(endpoint) => send(replay.deliveries(endpoint.id.clone()).await?, &endpoint).await,
        None => Ok(()),
    }
}

/// One merchant's books, in memory.
struct Replay {
    bookkeeper: Bookkeeper,
    merchant: MerchantId,
    account: Account,
}

impl Replay {
    async fn open(account: Account, network: Network, planned: &[Planned]) -> Result<Self> {
        // Whatever the intents ask for is listed, and so goes by its bare code.
        let asked = planned.iter().filter_map(|plan| Asset::on_network(plan.request.asset.as_deref()?, &network).ok());
        let mut listed = vec![Asset::Native];
        for asset in asked.chain(["USDC", "EURC"].into_iter().filter_map(|code| network.circle_asset(code))) {
            if listed.iter().all(|other| !other.code().eq_ignore_ascii_case(asset.code())) {
                listed.push(asset);
            }
        }
        let store = Store::inline(Box::new(Sqlite::in_memory()?), &network).await?;
        let rules = Arc::new(Rules::new(network, Assets::new(listed).map_err(|why| anyhow!(why))?));
        let bookkeeper = Bookkeeper { store, clock: Clock::simulated(Time::EPOCH, 0), rules, metrics: Arc::default() };
        let merchant: MerchantId = address(
            "merchant_id",
            planned.iter().find_map(|plan| plan.request.merchant_id.as_deref()).unwrap_or("replay"),
        )?;
        let spec = MerchantSpec {
            id: merchant.clone(),
            account: account.clone(),
            api_key: generate_key(),
            webhook_secret: profile::generate_secret(),
            // Nothing is sent here. The deliveries are queued for their bodies alone.
            webhook_url: Some("https://replay.invalid/".into()),
            webhook_profile: profile::default().name(),
            bind_customers: false,
        };
        Directory::edit(&bookkeeper.store, &bookkeeper.clock, move |directory| directory.adopt_settings(&[spec], &[]))
            .await?;
        Ok(Self { bookkeeper, merchant, account })
    }

    async fn extra_endpoint(&self, args: &Args) -> Result<Option<Endpoint>> {
        let Some(url) = &args.deliver_to else { return Ok(None) };
        let change = EndpointChange {
            url: Some(ANY_ADDRESS.check(url).context("--deliver-to")?.into()),
            profile: args.profile.as_deref().map(profile::named).transpose()?.map(|profile| profile.name()),
            secret: args.secret.as_deref().map(Secret::new),
            ..EndpointChange::default()
        };
        Ok(Some(
            self.bookkeeper
                .transact(&self.merchant, |tx| Endpoints::of(tx.db, &tx.merchant, &mut tx.context).create(change))
                .await?,
        ))
    }

    async fn play(&self, mut movements: Vec<Movement>, until: Option<Time>) -> Result<()> {
        let Some(until) = until else { return Ok(()) };
        let (id, merchant, scope) =
            (self.account.clone(), self.merchant.clone(), WatchScope::Account(self.account.clone()));
        let owners: Arc<Owners> = Arc::new(
            [WatchedAccount { id, merchant, since: Time::EPOCH, epoch: 0, retired_at: None, reader: None }]
                .into_iter()
                .collect(),
        );
        movements.retain(|movement| movement.closed_at <= until);
        for ledger in movements.chunk_by(|a, b| a.closed_at == b.closed_at) {
            self.pass_time(ledger[0].closed_at).await?;
            let found = Found { movements: ledger.to_vec(), emissions: Vec::new() };
            self.bookkeeper
                .commit(Batch { scope: scope.clone(), epoch: 0, owners: owners.clone(), found, advance: None })
                .await?;
        }
        // Everything up to the end has been read, so a deadline at that very moment has passed too.
        self.pass_time(until + Duration::from_millis(1)).await
    }

    async fn pass_time(&self, to: Time) -> Result<()> {
        self.bookkeeper.clock.advance(to.since(self.bookkeeper.clock.now()));
        while self.bookkeeper.expire_through(&self.merchant, &self.account, to).await? {}
        Ok(())
    }

    /// In the order of their events.
    async fn deliveries(&self, endpoint: EndpointId) -> Result<Vec<Delivery>> {
        let (merchant, filter) = (self.merchant.clone(), DeliveryFilter { status: None, endpoint: Some(endpoint) });
        let mut deliveries = self
            .bookkeeper
            .store
            .read(move |db| db.list_deliveries(&merchant, &filter, &Window::first(usize::MAX - 1)))
            .await?
            .items;
        deliveries.sort_by_key(|delivery| delivery.event_seq);
        Ok(deliveries)
    }
}

fn add_intent(tx: &mut MerchantTx, mut plan: Planned, number: usize) -> store::Result<()> {
    // Any `CODE:ISSUER` will do here, also one whose code another intent has taken.
    let unlisted = plan.request.asset.as_deref().and_then(|text| text.parse::<Asset>().ok());
    plan.request.asset = plan.request.asset.filter(|_| unlisted.is_none());
    plan.request.webhook_url = None;
    let ttl = plan.request.ttl_secs.map(Duration::from_secs);
    if ttl.is_some() && plan.created_at.or(plan.expires_at).is_none() {
        tracing::warn!("intent {number} has ttl_secs but no created_at, so it has no deadline");
    }
    let end_of_ttl = plan.created_at.zip(ttl).map(|(created_at, ttl)| created_at + ttl);
    let overrides = IntentOverrides {
        request_id: None,
        id: Some(IntentId::unchecked(plan.id.unwrap_or_else(|| format!("intent-{number}")))),
        asset: unlisted,
        created_at: Some(plan.created_at.unwrap_or(Time::EPOCH)),
        expires_at: Some(plan.expires_at.or(end_of_ttl).unwrap_or(Time::NEVER)),
    };
    tx.create_intent(&plan.request, overrides)?;
    Ok(())
}

/// One after another, so the receiver sees them in the order printed.
async fn send(deliveries: Vec<Delivery>, endpoint: &Endpoint) -> Result<()> {
    let sender = Sender::new(ANY_ADDRESS, Duration::from_secs(10), Clock::default(), Arc::default())?;
    for delivery in deliveries {
        for tries in 1.. {
            match sender.attempt(delivery.clone(), Some(endpoint)).await.reply.error {
                None => break,
                Some(error) if tries == DELIVERY_TRIES => {
                    bail!("--deliver-to did not take {} {}: {error}", delivery.event, delivery.event_id)
                }
                Some(_) => tokio::time::sleep(crate::source::backoff(tries)).await,
            }
        }
    }
    Ok(())
}
