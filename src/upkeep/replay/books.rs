//! The books of a replay: the real reconciler and store, in memory and on the ledger's clock.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result, anyhow, bail};
use tokio::time::sleep;

use super::{
    Plan,
    copies::Copies,
    intents::PlannedIntent,
    scenario::{PlannedAddress, SCENARIO_FILE},
    steps::Action,
};
use crate::{
    books::{AddressOverrides, Bookkeeper, Coverage, OpenedAddress},
    clock::Clock,
    delivery::{Guard, Sender, profile},
    domain::{
        AddressId, Asset, Assets, Delivery, Endpoint, EndpointId, Found, MerchantId, Network, ProfileName, Proof,
        Rules, Seen, Time, WatchedAccount,
    },
    merchants::{Directory, EndpointChange, Endpoints, MerchantSpec, generate_key},
    source::backoff,
    store::{DeliveryFilter, Sqlite, Store, Window},
};

/// Whoever runs a replay chooses its receiver, which is usually on their own machine.
pub const ANY_ADDRESS: Guard = Guard { allow_private: true, require_https: false };
const DELIVERY_TRIES: u32 = 3;
const DELIVERY_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) enum Step {
    Create {
        /// Its file and its number there, for an error to name.
        place: String,
        intent: Box<PlannedIntent>,
    },
    Read(Vec<Seen>),
    Act {
        number: usize,
        action: Action,
    },
}

/// A recording is all that there is, so whatever time it has been played to is wholly read.
#[derive(Clone, Copy)]
struct Proved(Time);

impl Proof for Proved {
    fn read_through(self) -> Time {
        self.0
    }
}

/// One merchant's books, in memory.
pub struct Replay {
    bookkeeper: Bookkeeper,
    account: WatchedAccount,
    copies: Copies,
    no_expiry_before: Option<Time>,
}

impl Replay {
    /// Empty books, with the merchant and the assets that the planned intents and addresses ask for.
    pub(super) async fn open(plan: &Plan, network: Network) -> Result<Self> {
        let store = Store::inline(Box::new(Sqlite::in_memory()?), &network).await?;
        let mut rules = Rules::new(network.clone(), listed_assets(plan, &network)?);
        for (name, amount) in &plan.scenario.dust_below {
            rules.dust_below.insert(rules.assets.resolve(Some(name)).context("dust_below")?, *amount);
        }
        let bookkeeper = Bookkeeper {
            store,
            clock: Clock::simulated(Time::EPOCH, 0),
            rules: Arc::new(rules),
            metrics: Arc::default(),
        };

        let merchant = merchant_id(&plan.intents)?;
        let spec = MerchantSpec {
            id: merchant.clone(),
            account: plan.account.clone(),
            api_key: generate_key(),
            webhook_secret: profile::generate_secret(),
            // Nothing is sent here. The deliveries are queued for their bodies alone.
            webhook_url: Some("https://replay.invalid/".into()),
            webhook_profile: ProfileName::DEFAULT,
            bind_customers: false,
            storefront: Default::default(),
        };
        Directory::edit(&bookkeeper.store, &bookkeeper.clock, move |directory| directory.adopt_settings(&[spec], &[]))
            .await?;

        let id = plan.account.clone();
        let account = WatchedAccount { id, merchant, since: Time::EPOCH, epoch: 0, retired_at: None, checkpoint: None };
        Ok(Self { bookkeeper, account, copies: Copies::default(), no_expiry_before: plan.scenario.no_expiry_before })
    }

    pub(super) async fn add_endpoint(&self, change: EndpointChange) -> crate::Result<Endpoint> {
        self.bookkeeper
            .transact(&self.account.merchant, |tx| Endpoints::of(tx.db, &tx.merchant, &mut tx.context).create(change))
            .await
    }

    pub(super) async fn add_addresses(&self, planned: Vec<PlannedAddress>) -> Result<()> {
        for (plan, number) in planned.into_iter().zip(1..) {
            let id = AddressId::unchecked(plan.id.unwrap_or_else(|| format!("address-{number}")));
            let overrides = AddressOverrides { request_id: None, id: Some(id) };
            let opening =
                self.bookkeeper.transact(&self.account.merchant, move |tx| tx.open_address(&plan.request, overrides));
            let opened = opening.await.with_context(|| format!("{SCENARIO_FILE}: address {number}"))?;
            if matches!(opened, OpenedAddress::Existing(_)) {
                bail!("{SCENARIO_FILE}: address {number}: its customer already has such an address");
            }
        }
        Ok(())
    }

    /// Takes the steps in the order of their times, and lets the deadlines between them pass.
    pub(super) async fn play(&mut self, mut steps: Vec<(Time, Step)>, until: Time) -> Result<()> {
        steps.sort_by_key(|(time, _)| *time);
        let mut later = steps.split_off(steps.partition_point(|(time, _)| *time <= until));
        for (time, step) in steps {
            if !matches!(step, Step::Create { .. }) {
                self.pass_time(time).await?;
            }
            self.take(step).await?;
        }
        // Everything up to the end has been read, so a deadline at that very moment has passed too.
        self.pass_time(until + Duration::from_millis(1)).await?;

        // An intent that is wrong is an error, also where the replay ends before it.
        for (_, creation) in later.extract_if(.., |(_, step)| matches!(step, Step::Create { .. })) {
            self.take(creation).await?;
        }
        if let Some((next, _)) = later.first() {
            tracing::warn!("the replay ends at {until}, so what happens from {next} on is left out");
        }
        Ok(())
    }

    async fn take(&mut self, step: Step) -> Result<()> {
        match step {
            Step::Create { place, intent } => {
                self.bookkeeper.transact(&self.account.merchant, move |tx| intent.create(tx)).await.context(place)
            }
            Step::Read(mut seen) => {
                for record in &mut seen {
                    self.copies.tell_apart(record);
                }
                let found = Found { seen, contract_events: Vec::new() };
                self.bookkeeper.observe(&Coverage::of_account(&self.account), found.into(), None).await?;
                Ok(())
            }
            Step::Act { number, action } => {
                let acting = self.bookkeeper.transact(&self.account.merchant, move |tx| action.take(tx));
                acting.await.with_context(|| format!("{SCENARIO_FILE}: action {number}"))
            }
        }
    }

    async fn pass_time(&self, to: Time) -> Result<()> {
        let clock = &self.bookkeeper.clock;
        clock.advance(to.since(clock.now()));
        if self.no_expiry_before.is_some_and(|earliest| to < earliest) {
            return Ok(());
        }
        loop {
            let has_more = self.bookkeeper.expire_batch(&self.account.merchant, &self.account.id, Proved(to)).await?;
            if !has_more {
                return Ok(());
            }
        }
    }

    /// Each event as a `stellargate` body.
    pub async fn bodies(&self) -> Result<Vec<String>> {
        let deliveries = self.deliveries(EndpointId::default_endpoint()).await?;
        Ok(deliveries.into_iter().map(|delivery| delivery.body).collect())
    }

    /// In the order of their events.
    async fn deliveries(&self, endpoint: EndpointId) -> Result<Vec<Delivery>> {
        let merchant = self.account.merchant.clone();
        let filter = DeliveryFilter { status: None, endpoint: Some(endpoint) };
        let everything = Window::first(usize::MAX - 1);
        let page = self.bookkeeper.store.read(move |db| db.list_deliveries(&merchant, &filter, &everything)).await?;

        let mut deliveries = page.items;
        deliveries.sort_by_key(|delivery| delivery.event_seq);
        for delivery in &mut deliveries {
            delivery.body = self.copies.with_recorded_hashes(&delivery.body);
        }
        Ok(deliveries)
    }

    /// One after another, so the receiver sees the deliveries in the order of their events.
    pub(super) async fn send_to(&self, endpoint: &Endpoint) -> Result<()> {
        let deliveries = self.deliveries(endpoint.id.clone()).await?;
        let sender = Sender::new(ANY_ADDRESS, DELIVERY_TIMEOUT, Clock::default(), Arc::default())?;
        for delivery in &deliveries {
            send_with_retries(&sender, delivery, endpoint).await?;
        }
        Ok(())
    }
}

/// Whatever the intents ask for is listed, and so goes by its bare code. The first to claim a code has it.
fn listed_assets(plan: &Plan, network: &Network) -> Result<Assets> {
    let mut names = Vec::from_iter(&plan.scenario.assets);
    for PlannedIntent { request, .. } in &plan.intents {
        names.extend(&request.asset);
        names.extend(request.options.iter().flatten().map(|option| &option.asset));
    }
    for address in &plan.addresses {
        names.extend(address.request.assets.iter().flatten());
    }
    let asked = names.into_iter().filter_map(|name| Asset::on_network(name, network).ok());
    let circles = if plan.scenario.assets.is_empty() { &["USDC", "EURC"][..] } else { &[] };
    let circles = circles.iter().filter_map(|code| Asset::of_circle(code, network));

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
