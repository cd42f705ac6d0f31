//! `replay`: saved replies through the real reconciler and store, on the ledger's clock.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use super::optional_address;
use crate::{
    delivery::profile,
    domain::{Network, Secret, Time},
    merchants::EndpointChange,
    upkeep::replay::{
        ANY_ADDRESS, Overrides, Plan,
        expectation::{self, EXPECTED_FILE},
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
    /// A JSON array of creation bodies, with optional id, created_at and expires_at; or payments as the API gives them
    #[arg(long, value_name = "FILE")]
    intents: Option<PathBuf>,
    /// When time ends [default: at the last record]
    #[arg(long, value_name = "TIME")]
    until: Option<Time>,
    /// Decides which USDC is Circle's, and which contracts speak for assets [default: the files' own, or else public]
    #[arg(long)]
    network: Option<Network>,
    /// Exit with 1, and show the difference, unless the events are those of the folder's expected.jsonl
    #[arg(long)]
    check: bool,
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

impl Args {
    fn receiver(&self) -> Result<Option<EndpointChange>> {
        let Some(url) = &self.deliver_to else { return Ok(None) };
        let url = ANY_ADDRESS.check(url).context("--deliver-to")?;
        let profile = self.profile.as_deref().map(profile::named_for_programs).transpose()?;
        Ok(Some(EndpointChange {
            url: Some(url.into()),
            profile,
            secret: self.secret.as_deref().map(Secret::new),
            ..EndpointChange::default()
        }))
    }
}

pub async fn run(mut args: Args) -> Result<()> {
    let receiver = args.receiver()?;
    for path in &args.paths {
        path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
    }
    let folder = if args.paths.first().is_some_and(|path| path.is_dir()) { Some(args.paths.remove(0)) } else { None };
    if args.check && folder.is_none() {
        bail!("--check needs a folder with {EXPECTED_FILE}");
    }
    let overrides = Overrides {
        account: optional_address("--account", args.account.as_deref())?,
        replies: args.paths,
        intents: args.intents,
        until: args.until,
        network: args.network,
    };

    let print = |bodies: &[String]| {
        let folder_to_check = if args.check { folder.as_ref() } else { None };
        let Some(folder) = folder_to_check else {
            for body in bodies {
                say!("{body}")?;
            }
            return Ok(());
        };
        if let Some(diff) = expectation::difference_from_folder(folder, bodies)? {
            say!("{diff}")?;
            bail!("the events differ from {}", folder.join(EXPECTED_FILE).display());
        }
        Ok(say!("All {} events are as expected.", bodies.len())?)
    };
    Plan::new(folder.as_deref(), overrides)?.run(receiver, print).await
}
