//! Runs saved replies, and what a merchant did meanwhile, through the real reconciler and store.
//!
//! A [`Plan`] is what to run, from flags or from a folder (`scenario.rs`). Its intents (`intents.rs`), transfers
//! and actions (`steps.rs`) are taken in the order of their times, on books in memory (`books.rs`).

mod books;
mod copies;
pub mod expectation;
mod fields;
mod intents;
mod scenario;
pub(super) mod steps;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};

pub use self::{books::ANY_ADDRESS, scenario::SCENARIO_FILE};
use self::{
    books::{Replay, Step},
    intents::PlannedIntent,
    scenario::{PlannedAddress, Scenario},
};
use crate::{
    domain::{Account, Network, OnChain, Time},
    merchants::EndpointChange,
    source::files::Recording,
};

/// What is given beside a folder, or in place of one. Each wins over the scenario's value for the same thing.
#[derive(Default)]
pub struct Overrides {
    pub replies: Vec<PathBuf>,
    pub account: Option<Account>,
    pub intents: Option<PathBuf>,
    pub until: Option<Time>,
    pub network: Option<Network>,
}

pub struct Plan {
    scenario: Scenario,
    replies: Vec<PathBuf>,
    account: Account,
    intents: Vec<PlannedIntent>,
    /// The file that an error about an intent names.
    intents_file: PathBuf,
    addresses: Vec<PlannedAddress>,
}

struct Script {
    steps: Vec<(Time, Step)>,
    /// The time of the last thing that the files tell of.
    ends_at: Option<Time>,
}

impl Plan {
    pub fn new(folder: Option<&Path>, overrides: Overrides) -> Result<Self> {
        let mut scenario = folder.map(Scenario::load).transpose()?.unwrap_or_default();
        scenario.until = overrides.until.or(scenario.until);
        scenario.network = overrides.network.or(scenario.network);
        let replies = match folder {
            Some(folder) if overrides.replies.is_empty() => scenario.replies(folder)?,
            _ => overrides.replies,
        };

        let folder = folder.unwrap_or(Path::new(""));
        let intents = match &overrides.intents {
            Some(file) => intents::read(file)?,
            None => scenario.intents(folder)?,
        };
        let of_intents = intents.iter().find_map(|intent| intent.account.clone());
        let account = overrides.account.or(scenario.account.clone()).or(of_intents);
        Ok(Self {
            account: account.context("give --account, or name the folder whose scenario.json has one")?,
            addresses: scenario.addresses(folder)?,
            intents_file: overrides.intents.unwrap_or_else(|| folder.join(SCENARIO_FILE)),
            scenario,
            replies,
            intents,
        })
    }

    /// `print` gets each event's body, before any is sent to `receiver`.
    pub async fn run(
        mut self,
        receiver: Option<EndpointChange>,
        print: impl FnOnce(&[String]) -> Result<()>,
    ) -> Result<()> {
        let recording = read_replies(&self.replies)?;
        let network = self.network_for(&recording);
        let Script { steps, ends_at } = self.script(&recording, &network)?;

        let mut replay = Replay::open(&self, network).await?;
        let endpoint = match receiver {
            Some(receiver) => Some(replay.add_endpoint(receiver).await?),
            None => None,
        };
        replay.add_addresses(self.addresses).await?;
        let mut creations = Vec::new();
        for intent in self.intents {
            let place = format!("{}: intent {}", self.intents_file.display(), intent.number);
            creations.push((intent.first_payable(), Step::Create { place, intent: Box::new(intent) }));
        }
        let until = self.scenario.until.or(ends_at).unwrap_or(Time::EPOCH);
        replay.play(creations.into_iter().chain(steps).collect(), until).await?;

        print(&replay.bodies().await?)?;
        if let Some(endpoint) = &endpoint {
            replay.send_to(endpoint).await?;
        }
        Ok(())
    }

    fn network_for(&self, recording: &Recording) -> Network {
        match (self.scenario.network.clone(), recording.network()) {
            (Some(given), Some(recorded)) if given != recorded => {
                tracing::warn!("the files seem to be of the network {recorded}, and are replayed as {given}");
                given
            }
            (given, recorded) => given.or(recorded).unwrap_or_else(Network::public),
        }
    }

    fn script(&mut self, recording: &Recording, network: &Network) -> Result<Script> {
        let playback = recording.play(&self.account, network);
        if !playback.faults.is_empty() {
            bail!("{}", playback.faults.join("\n"));
        }
        for warning in &playback.warnings {
            tracing::warn!("{warning}");
        }
        if playback.seen.is_empty() && self.scenario.transfers.is_empty() {
            if playback.has_claim {
                tracing::warn!("the files hold only a claim of a claimable balance, which a replay leaves out");
            } else {
                tracing::warn!("the files hold no transfer of {} on the {network} network", self.account);
            }
        }

        let mut steps = Vec::new();
        // Chain order holds, even where a time has been edited against it.
        let mut latest = Time::EPOCH;
        for ledger in playback.seen.chunk_by(|a, b| a.heading().closed_at == b.heading().closed_at) {
            latest = latest.max(ledger[0].heading().closed_at);
            steps.push((latest, Step::Read(ledger.to_vec())));
        }
        for (transfer, number) in self.scenario.transfers.drain(..).zip(1..) {
            let seen_at = transfer.seen_at.unwrap_or(transfer.closed_at);
            let seen = transfer.into_seen(&self.account);
            let seen = seen.with_context(|| format!("{SCENARIO_FILE}: transfer {number}"))?;
            steps.push((seen_at, Step::Read(vec![seen])));
        }
        let cancellations = self.intents.iter().filter_map(PlannedIntent::cancellation);
        for (timed, number) in self.scenario.actions.drain(..).chain(cancellations).zip(1..) {
            steps.push((timed.at, Step::Act { number, action: timed.action }));
        }
        let ends_at = steps.iter().map(|(time, _)| *time).max().max(playback.ends_at);
        Ok(Script { steps, ends_at })
    }
}

fn read_replies(files: &[PathBuf]) -> Result<Recording> {
    let mut recording = Recording::default();
    for file in files {
        let text = fields::read(file)?;
        if text.trim().is_empty() {
            tracing::warn!("{} is empty", file.display());
        }
        recording.add_file(file.display().to_string(), &text).map_err(|why| anyhow!("{}: {why}", file.display()))?;
    }
    Ok(recording)
}
