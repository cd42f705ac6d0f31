//! Questions to the providers on behalf of someone who waits for the answer.
//!
//! A failure here never counts against a provider, or a stranger could turn the watchers away from one.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use tokio::{
    sync::Semaphore,
    time::{Instant, timeout_at},
};

use super::Funds;
use crate::{
    domain::{Account, Amount, Asset, Refusal, Remittance},
    lock,
    source::{self, AccountState, Conversion, Provider, Providers, SourceError, SourceKind},
    watch::choose::best_first,
};

/// For all the questions of one request, and the waits for their turns.
const TIME: Duration = Duration::from_secs(15);
/// Of all merchants. Visitors have an allowance instead, so that none can keep a merchant waiting.
const QUESTIONS_AT_ONCE: usize = 16;
/// A transaction pays the going fee, whatever it bids. So a bid leaves room for a rise, up to what a payer would
/// accept on one provider's word.
const LEAST_BID: Amount = Amount::from_stroops(1000);
const MOST_BID: Amount = Amount::from_stroops(1_000_000);
const BID_HOLDS: Duration = Duration::from_mins(1);
/// So that one alone cannot name any price.
const HORIZONS_ASKED_FOR_PRICES: usize = 2;

/// What all inquiries share.
pub(crate) struct Outreach {
    providers: Mutex<Providers>,
    turns: Semaphore,
    last_bid: Mutex<Option<Bid>>,
}

#[derive(Clone, Copy)]
struct Bid {
    fee: Amount,
    at: Instant,
}

impl Outreach {
    pub fn new(providers: Providers) -> Self {
        Self { providers: Mutex::new(providers), turns: Semaphore::new(QUESTIONS_AT_ONCE), last_bid: Mutex::default() }
    }

    pub fn replace_providers(&self, providers: Providers) {
        *lock(&self.providers) = providers;
    }

    pub fn inquiry<'a>(&'a self, asker: Asker<'a>) -> Inquiry<'a> {
        let providers = best_first(&lock(&self.providers));
        Inquiry { outreach: self, providers, asker, ends_at: Instant::now() + TIME }
    }
}

pub(crate) enum Asker<'a> {
    Merchant,
    /// With what says whether they may ask one more question.
    Visitor(Box<dyn Fn() -> bool + Send + Sync + 'a>),
}

/// The questions of one request.
pub(crate) struct Inquiry<'a> {
    outreach: &'a Outreach,
    pub(super) providers: Vec<Arc<Provider>>,
    asker: Asker<'a>,
    pub ends_at: Instant,
}

/// Why a question has no answer.
pub(super) enum Silence {
    /// The asker's allowance is spent.
    Limited,
    Failed(SourceError),
}

impl From<Silence> for Refusal {
    fn from(silence: Silence) -> Self {
        match silence {
            Silence::Limited => Self::limited("rate_limited", "too much is being asked of the network; try again soon"),
            Silence::Failed(_) => Self::unavailable("network_unavailable", "no provider answers just now; try again"),
        }
    }
}

impl Silence {
    pub fn of_nobody() -> Self {
        Self::Failed(SourceError::Resting("nobody was asked".into()))
    }
}

impl Inquiry<'_> {
    pub(super) async fn ask<T>(
        &self,
        provider: &Provider,
        question: impl Future<Output = source::Result<T>>,
    ) -> Result<T, Silence> {
        if Instant::now() >= self.ends_at {
            return Err(Silence::of_nobody());
        }
        if let Asker::Visitor(may_ask) = &self.asker
            && !may_ask()
        {
            return Err(Silence::Limited);
        }
        let in_turn = async {
            let _turn = match self.asker {
                Asker::Merchant => self.outreach.turns.acquire().await.ok(),
                Asker::Visitor(_) => None,
            };
            question.await
        };
        let too_slow = |_| Err(SourceError::TimedOut("it took too long".into()));
        let answer = timeout_at(self.ends_at, in_turn).await.unwrap_or_else(too_slow);
        if let Err(error) = &answer {
            tracing::debug!(error = provider.describe(error), "a provider has not answered for a wallet");
        }
        answer.map_err(Silence::Failed)
    }

    /// A wrong "no such account" could lose money, so the other providers are heard too.
    pub async fn account(&self, account: &Account, wanted: Option<&Asset>) -> Result<AccountState, Refusal> {
        let mut outcome = Err(Silence::of_nobody());
        for provider in &self.providers {
            match self.ask(provider, provider.source.account(account, wanted)).await {
                Ok(state) if state.exists => return Ok(state),
                Ok(missing) => outcome = Ok(missing),
                Err(silence) => outcome = outcome.or(Err(silence)),
            }
        }
        Ok(outcome?)
    }

    pub async fn funds(&self, account: &Account, asset: &Asset) -> Result<Funds, Refusal> {
        let state = self.account(account, Some(asset)).await?;
        if !state.exists {
            return Err(Refusal::invalid("account_not_found", format!("the account {}", AccountState::MISSING)));
        }
        Ok(Funds { account: account.clone(), state, fee: self.bid().await })
    }

    /// The least will do if nobody tells the going fee. At worst the network then turns the transaction away.
    async fn bid(&self) -> Amount {
        let last = *lock(&self.outreach.last_bid);
        if let Some(last) = last.filter(|last| last.at.elapsed() < BID_HOLDS) {
            return last.fee;
        }
        for provider in &self.providers {
            if let Ok(going) = self.ask(provider, provider.source.going_fee()).await {
                let fee = (going + going).clamp(LEAST_BID, MOST_BID);
                *lock(&self.outreach.last_bid) = Some(Bid { fee, at: Instant::now() });
                return fee;
            }
        }
        LEAST_BID
    }

    pub(super) fn forget_bid(&self) {
        *lock(&self.outreach.last_bid) = None;
    }

    /// Leaves out the RPC nodes, which know no paths and are asked only about listed assets.
    pub fn of_horizons(mut self) -> Result<Self, Refusal> {
        self.providers.retain(|provider| provider.kind == SourceKind::Horizon);
        if self.providers.is_empty() {
            return Err(Refusal::invalid("no_path", "paying with another asset needs a Horizon, and none is listed"));
        }
        Ok(self)
    }

    /// The cheapest way to buy what is `due` with each of `held` that has one.
    pub async fn conversions(&self, held: &[Asset], due: &Remittance) -> Result<Vec<Conversion>, Refusal> {
        if held.is_empty() {
            return Ok(Vec::new());
        }
        let mut answers = Vec::new();
        let mut last_silence = Silence::of_nobody();
        for provider in &self.providers {
            match self.ask(provider, provider.source.conversions(held, &due.asset, due.amount)).await {
                Ok(ways) => answers.push(ways),
                Err(silence) => last_silence = silence,
            }
            if answers.len() == HORIZONS_ASKED_FOR_PRICES {
                break;
            }
        }
        if answers.is_empty() {
            return Err(last_silence.into());
        }

        let mut cheapest: BTreeMap<Asset, Conversion> = BTreeMap::new();
        for way in answers.into_iter().flatten() {
            if cheapest.get(&way.asset).is_none_or(|other| way.cost < other.cost) {
                cheapest.insert(way.asset.clone(), way);
            }
        }
        Ok(cheapest.into_values().collect())
    }
}
