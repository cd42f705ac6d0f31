//! Saved replies through the real reconciler and store, in memory and on the ledger's clock.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result, anyhow, bail};
use tokio::time::sleep;

use super::scenario::{self, PlannedAddress, PlannedIntent, SCENARIO_FILE};
use crate::{
    books::{AddressOverrides, Batch, Bookkeeper, IntentOverrides, MerchantTx, OpenedAddress, Owners},
    clock::Clock,
    delivery::{Guard, Sender, profile},
    domain::{
        Account, AddressId, Asset, Assets, Delivery, Endpoint, EndpointId, IntentId, MerchantId, Movement, Network,
        Refusal, Rules, Time, WatchScope, WatchedAccount,
    },
    merchants::{Directory, EndpointChange, Endpoints, MerchantSpec, generate_key},
    source::{
        Found, backoff,
        files::{Playback, Recording},
    },
    store::{self, DeliveryFilter, Sqlite, Store, Window},
};

/// Whoever runs a replay chooses its receiver, which is usually on their own machine.
pub const ANY_ADDRESS: Guard = Guard { allow_private: true, require_https: false };
const DELIVERY_TRIES: u32 = 3;
const DELIVERY_TIMEOUT: Duration = Duration::from_secs(10);

/// Finds an account's transfers in saved replies, and warns of whatever looks wrong with them.
pub fn read_replies(files: &[PathBuf], account: &Account, network: &Network) -> Result<Playback> {
    let mut recording = Recording::default();
    for file in files {
        let text = scenario::read(file)?;
        if text.trim().is_empty() {
            tracing::warn!("{} is empty", file.display());
        }
        recording.add(&text).map_err(|why| anyhow!("{}: {why}", file.display()))?;
    }

    let playback = recording.play(account, network);
    for warning in &playback.warnings {
        tracing::warn!("{warning}");
    }
    if playback.movements.is_empty() {
        tracing::warn!("the files hold no transfer of {account} on the {network} network");
    }
    Ok(playback)
}

/// One merchant's books, in memory.
pub struct Replay {
    bookkeeper: Bookkeeper,
    merchant: MerchantId,
    account: Account,
}

impl Replay {
    /// Empty books, with the merchant and the assets that the planned intents and addresses ask for.
    pub async fn open(
        account: Account,
        network: Network,
        planned: &[PlannedIntent],
        addresses: &[PlannedAddress],
    ) -> Result<Self> {
        let store = Store::inline(Box::new(Sqlite::in_memory()?), &network).await?;
        let assets = listed_assets(planned, addresses, &network)?;
        let bookkeeper = Bookkeeper {
            store,
            clock: Clock::simulated(Time::EPOCH, 0),
            rules: Arc::new(Rules::new(network, assets)),
            metrics: Arc::default(),
        };

        let merchant = merchant_id(planned)?;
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

    pub async fn add_endpoint(&self, change: EndpointChange) -> store::Result<Endpoint> {
        self.bookkeeper
            .transact(&self.merchant, |tx| Endpoints::of(tx.db, &tx.merchant, &mut tx.context).create(change))
            .await
    }

    /// An error names `file` as the place of the intent that was refused.
    pub async fn add_intents(&self, planned: Vec<PlannedIntent>, file: &Path) -> Result<()> {
        for (plan, number) in planned.into_iter().zip(1..) {
            self.bookkeeper
                .transact(&self.merchant, move |tx| add_intent(tx, plan, number))
                .await
                .with_context(|| format!("{}: intent {number}", file.display()))?;
        }
        Ok(())
    }

    pub(crate) async fn add_addresses(&self, planned: Vec<PlannedAddress>) -> Result<()> {
        for (plan, number) in planned.into_iter().zip(1..) {
            let id = AddressId::unchecked(plan.id.unwrap_or_else(|| format!("address-{number}")));
            let overrides = AddressOverrides { request_id: None, id: Some(id) };
            let opening = self.bookkeeper.transact(&self.merchant, move |tx| tx.open_address(&plan.request, overrides));
            let opened = opening.await.with_context(|| format!("{SCENARIO_FILE}: address {number}"))?;
            if matches!(opened, OpenedAddress::Existing(_)) {
                bail!("{SCENARIO_FILE}: address {number}: its customer already has an address");
            }
        }
        Ok(())
    }

    /// Commits a ledger at a time, and lets the deadlines between them pass.
    pub async fn play(&self, mut movements: Vec<Movement>, until: Time) -> Result<()> {
        let owners = Arc::new(self.owners());
        movements.retain(|movement| movement.closed_at <= until);

        for ledger in movements.chunk_by(|a, b| a.closed_at == b.closed_at) {
            self.pass_time(ledger[0].closed_at).await?;
            let batch = Batch {
                scope: WatchScope::Account(self.account.clone()),
                epoch: 0,
                owners: owners.clone(),
                found: Found { movements: ledger.to_vec(), emissions: Vec::new() },
                advance: None,
            };
            self.bookkeeper.commit_recorded(batch).await?;
        }

        // Everything up to the end has been read, so a deadline at that very moment has passed too.
        self.pass_time(until + Duration::from_millis(1)).await
    }

    fn owners(&self) -> Owners {
        let account = WatchedAccount {
            id: self.account.clone(),
            merchant: self.merchant.clone(),
            since: Time::EPOCH,
            epoch: 0,
            retired_at: None,
            reader: None,
        };
        Owners::from_iter([account])
    }

    async fn pass_time(&self, to: Time) -> Result<()> {
        let clock = &self.bookkeeper.clock;
        clock.advance(to.since(clock.now()));
        loop {
            let has_more = self.bookkeeper.expire_through(&self.merchant, &self.account, to).await?;
            if !has_more {
                return Ok(());
            }
        }
    }

    /// In the order of their events.
    pub async fn deliveries(&self, endpoint: EndpointId) -> Result<Vec<Delivery>> {
        let merchant = self.merchant.clone();
        let filter = DeliveryFilter { status: None, endpoint: Some(endpoint) };
        let everything = Window::first(usize::MAX - 1);
        let page = self.bookkeeper.store.read(move |db| db.list_deliveries(&merchant, &filter, &everything)).await?;

        let mut deliveries = page.items;
        deliveries.sort_by_key(|delivery| delivery.event_seq);
        Ok(deliveries)
    }

    /// One after another, so the receiver sees the deliveries in the order of their events.
    pub async fn send_to(&self, endpoint: &Endpoint) -> Result<()> {
        let deliveries = self.deliveries(endpoint.id.clone()).await?;
        let sender = Sender::new(ANY_ADDRESS, DELIVERY_TIMEOUT, Clock::default(), Arc::default())?;
        for delivery in &deliveries {
            send_with_retries(&sender, delivery, endpoint).await?;
        }
        Ok(())
    }
}

/// Whatever the intents ask for is listed, and so goes by its bare code. The first to claim a code has it.
fn listed_assets(planned: &[PlannedIntent], addresses: &[PlannedAddress], network: &Network) -> Result<Assets> {
    let mut names = Vec::new();
    for PlannedIntent { request, .. } in planned {
        names.extend(&request.asset);
        names.extend(request.options.iter().flatten().map(|option| &option.asset));
    }
    for address in addresses {
        names.extend(address.request.assets.iter().flatten());
    }
    let asked = names.into_iter().filter_map(|name| Asset::on_network(name, network).ok());
    let circles = ["USDC", "EURC"].into_iter().filter_map(|code| network.circle_asset(code));

    let mut listed = vec![Asset::Native];
    for asset in asked.chain(circles) {
        let is_code_taken = listed.iter().any(|other| other.code().eq_ignore_ascii_case(asset.code()));
        if !is_code_taken {
            listed.push(asset);
        }
    }
    Assets::new(listed).map_err(|why| anyhow!(why))
}

fn merchant_id(planned: &[PlannedIntent]) -> Result<MerchantId> {
    let named = planned.iter().find_map(|plan| plan.request.merchant_id.as_deref());
    named.unwrap_or("replay").parse().map_err(|why| anyhow!("merchant_id: {why}"))
}

fn add_intent(tx: &mut MerchantTx, plan: PlannedIntent, number: usize) -> store::Result<()> {
    let expires_at = deadline(&plan, number);
    let id = plan.id.unwrap_or_else(|| format!("intent-{number}"));

    let mut request = plan.request;
    request.webhook_url = None;
    if request.price.is_some() && request.options.is_none() && request.amount.is_none() {
        let why = "a replay has no rates; beside the price, give the options that the payment had";
        return Err(Refusal::invalid("invalid_amount", why).into());
    }
    // Any `CODE:ISSUER` will do here, also one whose code another intent has taken.
    let exact_asset = request.asset.as_deref().and_then(|text| text.parse::<Asset>().ok());
    if exact_asset.is_some() {
        request.asset = None;
    }

    let overrides = IntentOverrides {
        id: Some(IntentId::unchecked(id)),
        asset: exact_asset,
        created_at: Some(plan.created_at.unwrap_or(Time::EPOCH)),
        expires_at: Some(expires_at.unwrap_or(Time::NEVER)),
        ..IntentOverrides::default()
    };
    tx.create_intent(&request, overrides)?;
    Ok(())
}

fn deadline(plan: &PlannedIntent, number: usize) -> Option<Time> {
    if plan.expires_at.is_some() {
        return plan.expires_at;
    }
    let ttl = Duration::from_secs(plan.request.ttl_secs?);
    let Some(created_at) = plan.created_at else {
        tracing::warn!("intent {number} has ttl_secs but no created_at, so it has no deadline");
        return None;
    };
    Some(created_at + ttl)
}

async fn send_with_retries(sender: &Sender, delivery: &Delivery, endpoint: &Endpoint) -> Result<()> {
    let mut tries = 1;
    loop {
        let attempt = sender.attempt(delivery.clone(), Some(endpoint)).await;
        let Some(error) = attempt.reply.error else { return Ok(()) };
        if tries == DELIVERY_TRIES {
            bail!("--deliver-to did not take {} {}: {error}", delivery.event, delivery.event_id);
        }
        sleep(backoff(tries)).await;
        tries += 1;
    }
}
