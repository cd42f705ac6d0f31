//! `replay`: saved replies through the real reconciler and store, on the ledger's clock.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::optional_address;
use crate::{
    delivery::profile,
    domain::{Account, EndpointId, Network, Secret, Time},
    merchants::EndpointChange,
    upkeep::{
        replay::{ANY_ADDRESS, Replay, read_replies},
        scenario::{self, PlannedAddress, PlannedIntent, SCENARIO_FILE, Scenario},
    },
};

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

/// What to replay. A flag wins over the scenario's value for the same thing.
struct Inputs {
    replies: Vec<PathBuf>,
    account: Account,
    network: Network,
    intents: Vec<PlannedIntent>,
    addresses: Vec<PlannedAddress>,
    until: Option<Time>,
}

impl Args {
    fn folder(&self) -> Option<&Path> {
        self.paths.first().map(PathBuf::as_path).filter(|path| path.is_dir())
    }

    fn inputs(&self) -> Result<Inputs> {
        let folder = self.folder();
        let scenario = match folder {
            Some(folder) => Scenario::load(folder)?,
            None => Scenario::default(),
        };
        let replies = match folder {
            Some(folder) if self.paths.len() == 1 => scenario.replies(folder)?,
            Some(_) => self.paths[1..].to_vec(),
            None => self.paths.clone(),
        };

        let account = optional_address("--account", self.account.as_deref())?
            .or(scenario.account.clone())
            .context("give --account, or a folder whose scenario.json has one")?;
        let intents = match (&self.intents, folder) {
            (Some(file), _) => scenario::read_intents(file)?,
            (None, Some(folder)) => scenario.intents(folder)?,
            (None, None) => Vec::new(),
        };
        let addresses = match folder {
            Some(folder) => scenario.addresses(folder)?,
            None => Vec::new(),
        };
        let network = self.network.clone().or(scenario.network).unwrap_or_else(Network::public);
        Ok(Inputs { replies, account, network, intents, addresses, until: self.until.or(scenario.until) })
    }

    /// The file that an error about an intent names.
    fn intents_file(&self) -> Option<PathBuf> {
        let scenario_file = self.folder().map(|folder| folder.join(SCENARIO_FILE));
        self.intents.clone().or(scenario_file)
    }

    fn receiver(&self) -> Result<Option<EndpointChange>> {
        let Some(url) = &self.deliver_to else { return Ok(None) };
        let url = ANY_ADDRESS.check(url).context("--deliver-to")?;
        let profile = self.profile.as_deref().map(profile::named).transpose()?;
        Ok(Some(EndpointChange {
            url: Some(url.into()),
            profile: profile.map(|profile| profile.name()),
            secret: self.secret.as_deref().map(Secret::new),
            ..EndpointChange::default()
        }))
    }
}

pub async fn run(args: Args) -> Result<()> {
    let Inputs { replies, account, network, intents, addresses, until } = args.inputs()?;
    let playback = read_replies(&replies, &account, &network)?;

    let replay = Replay::open(account, network, &intents, &addresses).await?;
    let endpoint = match args.receiver()? {
        Some(receiver) => Some(replay.add_endpoint(receiver).await?),
        None => None,
    };
    if let Some(file) = args.intents_file() {
        replay.add_intents(intents, &file).await?;
    }
    replay.add_addresses(addresses).await?;
    if let Some(until) = until.or(playback.ends_at) {
        replay.play(playback.movements, until).await?;
    }

    for delivery in replay.deliveries(EndpointId::default_endpoint()).await? {
        say!("{}", delivery.body)?;
    }
    if let Some(endpoint) = &endpoint {
        replay.send_to(endpoint).await?;
    }
    Ok(())
}
