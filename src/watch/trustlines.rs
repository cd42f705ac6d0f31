//! Keeps track of what accounts can receive, so that nobody is asked for a payment that must fail.
//!
//! Creating an intent uses what is known, and asks for a fresh look, so requests follow the accounts that are in use
//! and not the number of accounts. It waits for the network only where nothing shows that the account exists. What is
//! found is also stored, for alerts.

use std::{
    collections::HashMap,
    num::NonZeroU32,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use tokio::{
    sync::{Mutex as AsyncMutex, Notify},
    time::{Instant, sleep, timeout},
};

use super::{choose, evidence};
use crate::{
    books::Bookkeeper,
    domain::{Account, Asset, MerchantId, Refusal},
    source::{AccountState, Providers},
    store::{self, Db},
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
/// They have an allowance of their own, so that a bulk sign-up leaves them theirs.
const LOOKS_FOR_SALES: Quota = Quota::per_minute(NonZeroU32::new(120).unwrap());
const DIRECT_LOOK_TIME: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Trustlines {
    accounts: Mutex<HashMap<Account, Entry>>,
    /// When each merchant's account was last seen to before a sale. Its other sales wait while that is done.
    last_checks: Mutex<HashMap<MerchantId, Arc<AsyncMutex<Option<Instant>>>>>,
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
    allowance_for_sales: DefaultDirectRateLimiter,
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

    fn is_worth_waiting_for(&self) -> bool {
        match self.known_state() {
            Some(state) => !state.exists && self.is_older_than(RECHECK_OBSTACLE),
            None => self.is_older_than(RECHECK),
        }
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
            self.look_briefly(&means, account).await;
        }
    }

    /// Call this before [`Self::require`], outside the transaction, so that even a merchant's first sale is refused
    /// if its account does not exist.
    pub(crate) async fn prepare_for_sale(&self, merchant: &MerchantId) {
        let Some(means) = self.means().clone() else { return };
        let last_check = crate::lock(&self.last_checks).entry(merchant.clone()).or_default().clone();
        let mut last_check = last_check.lock().await;
        if last_check.is_some_and(|at| at.elapsed() < RECHECK_OBSTACLE) {
            return;
        }

        let merchant = merchant.clone();
        let finding = means.bookkeeper.store.read_inline(move |db| {
            let account = db.merchant(&merchant)?.account;
            Ok((exists_by_the_books(db, &account)?, account))
        });
        if let Ok((false, account)) = finding.await
            && self.accounts().get(&account).is_none_or(Entry::is_worth_waiting_for)
            && means.allowance_for_sales.check().is_ok()
        {
            self.look_briefly(&means, &account).await;
        }
        *last_check = Some(Instant::now());
    }

    async fn look_briefly(&self, means: &Means, account: &Account) {
        if timeout(DIRECT_LOOK_TIME, self.look(means, account.clone())).await.is_err() {
            // The next caller need not wait as long, and the line has more patience.
            let mut accounts = self.accounts();
            let entry = accounts.entry(account.clone()).or_default();
            if entry.is_worth_waiting_for() {
                entry.last_look = Some(Look { at: Instant::now(), state: None });
                entry.wanted_since.get_or_insert_with(Instant::now);
                self.wanted.notify_one();
            }
        }
    }

    /// Gives the obstacle that is known, and asks for a fresh look if one is due.
    fn consult(&self, account: &Account, asset: &Asset) -> Option<&'static str> {
        let mut accounts = self.accounts();
        let entry = accounts.entry(account.clone()).or_default();
        let obstacle = entry.known_state().and_then(|state| state.obstacle(account, asset));
        let recheck = if obstacle.is_some() { RECHECK_OBSTACLE } else { RECHECK };
        // Any account that exists can receive lumens.
        let may_change = obstacle.is_some() || *asset != Asset::Native;
        if may_change && entry.is_older_than(recheck) {
            entry.wanted_since.get_or_insert_with(Instant::now);
            self.wanted.notify_one();
        }
        obstacle
    }

    /// Never returns. `first` are the accounts to know about before anyone asks.
    pub async fn run(&self, bookkeeper: Bookkeeper, providers: Providers, first: &[Account]) {
        let means = Arc::new(Means {
            bookkeeper,
            providers,
            allowance: RateLimiter::direct(DIRECT_LOOKS),
            allowance_for_sales: RateLimiter::direct(LOOKS_FOR_SALES),
        });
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
        let bookkeeper = &means.bookkeeper;
        let state = means.state_of(&account).await;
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

impl Means {
    /// A wrong "no such account" would stop a merchant's sales. So it counts only if no other provider has the
    /// account, and the books do not know better.
    async fn state_of(&self, account: &Account) -> Option<AccountState> {
        let mut missing = None;
        for provider in choose::best_first(&self.providers) {
            match provider.source.account(account, None).await {
                Ok(state) if state.exists => return Some(state),
                Ok(state) => missing = Some(state),
                Err(error) => {
                    let why = provider.failed_aside(&error);
                    tracing::debug!(error = why, "cannot read an account");
                }
            }
        }
        let account = account.clone();
        let is_denied = self.bookkeeper.store.read(move |db| exists_by_the_books(db, &account)).await.ok()?;
        if is_denied { None } else { missing }
    }
}

/// It held money when it was last compared, or has been paid and is yet to be compared.
fn exists_by_the_books(db: &mut Db, account: &Account) -> store::Result<bool> {
    let balances = db.balances(account)?;
    match db.account(account)? {
        Some(watched) if balances.is_empty() => Ok(!evidence::latest_transfers(db, &watched)?.is_empty()),
        _ => Ok(balances.iter().any(|balance| !balance.amount.is_zero())),
    }
}
