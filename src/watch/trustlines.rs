//! Keeps track of what accounts can receive, so that nobody is asked for a payment that must fail.
//!
//! Creating an intent never waits for the network. It uses what is known, and asks for a fresh
//! look, so requests follow the accounts that are in use and not the number of accounts. What is found is also
//! stored, for alerts.

use std::{
    collections::HashMap,
    num::NonZeroU32,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use tokio::{
    sync::Notify,
    time::{Instant, sleep, timeout},
};

use super::choose;
use crate::{
    books::Bookkeeper,
    domain::{Account, Asset, Refusal},
    source::{AccountState, Providers},
};

/// How soon an account in use is looked at again: sooner while it has an obstacle, so that a
/// merchant who has just added the trustline is not kept waiting.
const RECHECK: Duration = Duration::from_secs(60);
const RECHECK_OBSTACLE: Duration = Duration::from_secs(3);
/// After this, a finding no longer counts as known. The first accounts are rechecked in time.
const KNOWN_FOR: Duration = Duration::from_mins(10);
const ALWAYS_KNOWN: usize = 5;
const BETWEEN_REQUESTS: Duration = Duration::from_millis(500);
const DIRECT_LOOKS: Quota = Quota::per_minute(NonZeroU32::new(10).unwrap());
const DIRECT_LOOK_TIME: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Trustlines {
    accounts: Mutex<HashMap<Account, Entry>>,
    wanted: Notify,
    /// Set once it runs.
    means: Mutex<Option<Arc<Means>>>,
}

/// What a look needs.
struct Means {
    bookkeeper: Bookkeeper,
    providers: Providers,
    /// For looks that skip the line.
    allowance: DefaultDirectRateLimiter,
}

#[derive(Default)]
struct Entry {
    last_look: Option<Look>,
    wanted_since: Option<Instant>,
}

struct Look {
    at: Instant,
    /// `None` if no provider could tell.
    state: Option<AccountState>,
}

impl Entry {
    fn known_state(&self) -> Option<&AccountState> {
        let look = self.last_look.as_ref()?;
        if look.at.elapsed() >= KNOWN_FOR {
            return None;
        }
        look.state.as_ref()
    }

    fn is_older_than(&self, age: Duration) -> bool {
        self.last_look.as_ref().is_none_or(|look| look.at.elapsed() > age)
    }
}

impl Trustlines {
    fn accounts(&self) -> MutexGuard<'_, HashMap<Account, Entry>> {
        crate::lock(&self.accounts)
    }

    fn means(&self) -> MutexGuard<'_, Option<Arc<Means>>> {
        crate::lock(&self.means)
    }

    /// Refuses if `account` is known to be unable to receive `asset`.
    pub fn require(&self, account: &Account, asset: &Asset) -> Result<(), Refusal> {
        let Some(obstacle) = self.consult(account, asset) else { return Ok(()) };
        let why = format!("the account {account} cannot receive {}: it {obstacle}", asset.code());
        let code = if obstacle == AccountState::MISSING { "account_not_found" } else { "trustline_missing" };
        Err(Refusal::invalid(code, why))
    }

    /// What is known to stand in the way of payments to `account`.
    pub(crate) fn warnings(&self, account: &Account, assets: &[Asset]) -> Vec<String> {
        let accounts = self.accounts();
        let Some(state) = accounts.get(account).and_then(Entry::known_state) else { return Vec::new() };
        if !state.exists {
            return vec![format!("the account {account} {}; check the address, or fund it", AccountState::MISSING)];
        }
        let warning =
            |asset: &Asset| Some(format!("it cannot receive {}: it {}", asset.code(), state.obstacle(account, asset)?));
        assets.iter().filter_map(warning).collect()
    }

    /// For a person who waits. It gives up soon, and does nothing when many have asked, as in a bulk sign-up.
    pub(crate) async fn look_now(&self, account: &Account) {
        let Some(means) = self.means().clone() else { return };
        let is_fresh = self.accounts().get(account).is_some_and(|entry| !entry.is_older_than(RECHECK_OBSTACLE));
        if !is_fresh && means.allowance.check().is_ok() {
            timeout(DIRECT_LOOK_TIME, self.look(&means, account.clone())).await.ok();
        }
    }

    /// Gives the obstacle that is known, and asks for a fresh look if one is due.
    fn consult(&self, account: &Account, asset: &Asset) -> Option<&'static str> {
        if *asset == Asset::Native {
            return None;
        }
        let mut accounts = self.accounts();
        let entry = accounts.entry(account.clone()).or_default();
        let obstacle = entry.known_state().and_then(|state| state.obstacle(account, asset));
        let recheck = if obstacle.is_some() { RECHECK_OBSTACLE } else { RECHECK };
        if entry.is_older_than(recheck) {
            entry.wanted_since.get_or_insert_with(Instant::now);
            self.wanted.notify_one();
        }
        obstacle
    }

    /// Never returns. `first` are the accounts to know about before anyone asks.
    pub async fn run(&self, bookkeeper: Bookkeeper, providers: Providers, first: &[Account]) {
        let means = Arc::new(Means { bookkeeper, providers, allowance: RateLimiter::direct(DIRECT_LOOKS) });
        *self.means() = Some(means.clone());
        loop {
            for account in first.iter().take(ALWAYS_KNOWN) {
                for asset in means.bookkeeper.rules.assets.all() {
                    self.consult(account, asset);
                }
            }
            let round_ends = Instant::now() + KNOWN_FOR / 2;
            while Instant::now() < round_ends {
                if let Some(account) = self.longest_wanted() {
                    self.look(&means, account).await;
                    sleep(BETWEEN_REQUESTS).await;
                } else {
                    timeout(KNOWN_FOR / 4, self.wanted.notified()).await.ok();
                }
            }
        }
    }

    fn longest_wanted(&self) -> Option<Account> {
        let accounts = self.accounts();
        let wanted = accounts.iter().filter_map(|(account, entry)| Some((entry.wanted_since?, account)));
        let (_, account) = wanted.min()?;
        Some(account.clone())
    }

    async fn look(&self, means: &Means, account: Account) {
        let Means { bookkeeper, providers, .. } = means;
        let wanted = &account;
        let state =
            choose::first_answer(providers, |provider| async move { provider.source.account(wanted, None).await })
                .await;
        let finding = state.as_ref().map(|state| state.obstacles(&account, bookkeeper.rules.assets.all()));
        let look = Look { at: Instant::now(), state };
        self.accounts().insert(account.clone(), Entry { last_look: Some(look), wanted_since: None });

        if let Some(obstacles) = finding
            && let Err(error) = bookkeeper.store.write(move |db| db.set_obstacles(&account, obstacles.as_deref())).await
        {
            tracing::debug!(%error, "cannot store what an account can receive");
        }
    }
}
