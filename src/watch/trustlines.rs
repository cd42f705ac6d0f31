//! Keeps track of what accounts can receive, so that nobody is asked for a payment that must fail.
//!
//! Creating an intent never waits for the network. It uses what is known, and asks for a fresh
//! look, so requests follow the accounts that are in use and not the number of accounts.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tokio::{
    sync::Notify,
    time::{Instant, sleep, timeout},
};

use crate::{
    domain::{Account, Asset, Refusal, Rules},
    source::{AccountState, Providers, SourceError},
};

/// How soon an account in use is looked at again: sooner while it has an obstacle, so that a
/// merchant who has just added the trustline is not kept waiting.
const RECHECK: Duration = Duration::from_secs(60);
const RECHECK_OBSTACLE: Duration = Duration::from_secs(3);
/// After this, a finding no longer counts as known. The first accounts are rechecked in time.
const KNOWN_FOR: Duration = Duration::from_mins(10);
const ALWAYS_KNOWN: usize = 5;
const BETWEEN_REQUESTS: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Trustlines {
    accounts: Mutex<HashMap<Account, Entry>>,
    wanted: Notify,
}

#[derive(Default)]
struct Entry {
    /// `None` inside if the last look failed.
    looked: Option<(Instant, Option<AccountState>)>,
    wanted_since: Option<Instant>,
}

impl Trustlines {
    fn accounts(&self) -> MutexGuard<'_, HashMap<Account, Entry>> {
        self.accounts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Refuses if `account` is known to be unable to receive `asset`.
    pub fn require(&self, account: &Account, asset: &Asset) -> Result<(), Refusal> {
        if *asset == Asset::Native {
            return Ok(());
        }
        let mut accounts = self.accounts();
        let entry = accounts.entry(account.clone()).or_default();
        let looked = entry.looked.as_ref().filter(|(at, _)| at.elapsed() < KNOWN_FOR);
        let obstacle = looked.and_then(|(_, state)| state.as_ref()?.obstacle(account, asset));
        if looked.is_none_or(|(at, _)| at.elapsed() > if obstacle.is_some() { RECHECK_OBSTACLE } else { RECHECK }) {
            entry.wanted_since.get_or_insert_with(Instant::now);
            self.wanted.notify_one();
        }
        obstacle.map_or(Ok(()), |why| {
            Err(Refusal::invalid(
                "trustline_missing",
                format!("the account {account} cannot receive {}: it {why}", asset.code()),
            ))
        })
    }

    /// Never returns. `first` are the accounts to know about before anyone asks.
    pub async fn run(&self, providers: &Providers, rules: &Rules, first: &[Account]) {
        let issued = rules.assets.all().iter().filter(|asset| asset.issuer().is_some());
        loop {
            for (account, asset) in
                first.iter().take(ALWAYS_KNOWN).flat_map(|account| issued.clone().map(move |asset| (account, asset)))
            {
                self.require(account, asset).ok();
            }
            let round_ends = Instant::now() + KNOWN_FOR / 2;
            while Instant::now() < round_ends {
                match self.longest_wanted() {
                    Some(account) => self.look(providers, account).await,
                    None => drop(timeout(KNOWN_FOR / 4, self.wanted.notified()).await),
                }
            }
        }
    }

    fn longest_wanted(&self) -> Option<Account> {
        self.accounts()
            .iter()
            .filter_map(|(account, entry)| Some((entry.wanted_since?, account)))
            .min()
            .map(|(_, account)| account.clone())
    }

    async fn look(&self, providers: &Providers, account: Account) {
        let mut state = None;
        for provider in &providers.0 {
            match provider.account(&account).await {
                Ok(found) => state = Some(found),
                Err(error @ SourceError::Status { status: 429, .. }) => drop(provider.failed(&error)),
                Err(error) => tracing::debug!(%account, error = provider.describe(&error), "cannot read trustlines"),
            }
            if state.is_some() {
                break;
            }
        }
        self.accounts().insert(account, Entry { looked: Some((Instant::now(), state)), wanted_since: None });
        sleep(BETWEEN_REQUESTS).await;
    }
}
