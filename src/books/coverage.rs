//! What is being read, whose books it goes into, and what of it they have yet to hear.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use super::Bookkeeper;
use crate::{
    domain::{
        Account, AnyTransfer, DoubtStatus, Found, MerchantId, Method, Movement, OnChain, Position, Rules, Seen, Spot,
        Time, Transfer, WatchScope, WatchedAccount, chain::identity,
    },
    source::Target,
    store::{Db, Result},
};

#[derive(Clone)]
pub struct Coverage {
    pub target: Target,
    /// How many network resets a contract has passed. Accounts keep their own count.
    epoch: u32,
    accounts: Arc<HashMap<Account, WatchedAccount>>,
}

/// An account or a contract, and whose it is.
pub(crate) struct Owner {
    pub subject: WatchScope,
    pub merchant: MerchantId,
    pub epoch: u32,
    /// What closed before this was not being watched.
    pub since: Time,
}

impl Owner {
    pub(super) fn transfers(&self, all: Vec<Seen>) -> impl Iterator<Item = AnyTransfer> {
        let watched = all.into_iter().filter(|seen| seen.heading().closed_at >= self.since);
        watched.map(|seen| Transfer::new(self.merchant.clone(), self.epoch, seen))
    }

    /// `found` is of this subject alone.
    fn new_positions(&self, db: &mut Db, found: Found) -> Result<BTreeSet<Position>> {
        let arrived: Vec<_> = self.transfers(found.seen).collect();
        let stored = db.transfers_beside(&self.merchant, &arrived)?;
        // An operation that is stored as a payment is no new contract call, nor the other way round.
        let stored_kinds: HashSet<_> = stored.iter().filter_map(|it| it.movement.readable().map(kind_of)).collect();
        let is_relabelled = |movement: &Movement| {
            let (operation, is_call) = kind_of(movement);
            stored_kinds.contains(&(operation, !is_call))
        };
        let mut new = identity::sift(arrived, &stored).new;
        new.retain(|transfer| !transfer.movement.readable().is_some_and(is_relabelled));

        let mut positions: BTreeSet<_> = new.iter().map(|transfer| transfer.heading().position).collect();
        for event in &found.contract_events {
            let WatchScope::Contract(contract) = &self.subject else { break };
            if !db.has_contract_event(contract, &event.key(self.epoch), event)? {
                positions.insert(event.position);
            }
        }
        Ok(positions)
    }
}

/// Its operation, and whether that is a contract call.
fn kind_of(movement: &Movement) -> ((&Account, Option<&str>), bool) {
    ((&movement.account, movement.tx_hash.as_deref()), movement.method == Method::Contract)
}

impl Coverage {
    pub fn new(scope: WatchScope, epoch: u32, accounts: Vec<WatchedAccount>) -> Self {
        let accounts: HashMap<_, _> = accounts.into_iter().map(|account| (account.id.clone(), account)).collect();
        let target = Target::new(scope, accounts.keys().cloned().collect());
        Self { target, epoch, accounts: Arc::new(accounts) }
    }

    pub fn of_account(account: &WatchedAccount) -> Self {
        Self::new(WatchScope::Account(account.id.clone()), account.epoch, vec![account.clone()])
    }

    pub fn accounts(&self) -> impl Iterator<Item = &WatchedAccount> {
        self.accounts.values()
    }

    /// `None` for one that is not covered.
    pub(crate) fn owner_of(&self, subject: &WatchScope, rules: &Rules) -> Option<Owner> {
        let (merchant, epoch, since) = match subject {
            WatchScope::Account(account) => self.accounts.get(account).map(|it| (&it.merchant, it.epoch, it.since))?,
            _ => (&rules.contract_of(subject)?.merchant, self.epoch, Time::EPOCH),
        };
        Some(Owner { subject: subject.clone(), merchant: merchant.clone(), epoch, since })
    }
}

impl Bookkeeper {
    /// The spots that would add something to the books, and whose version is not in doubt already.
    pub(crate) async fn unheard(&self, coverage: &Coverage, told: &BTreeMap<Spot, Found>) -> Result<BTreeSet<Spot>> {
        let mut by_subject: BTreeMap<&WatchScope, Found> = BTreeMap::new();
        for (spot, found) in told {
            by_subject.entry(&spot.subject).or_default().append(found.clone());
        }
        let with_owner = |(subject, found)| Some((coverage.owner_of(subject, &self.rules)?, found));
        let owned: Vec<_> = by_subject.into_iter().filter_map(with_owner).collect();
        if owned.is_empty() {
            return Ok(BTreeSet::new());
        }

        let job = move |db: &mut Db| {
            let mut unheard = BTreeSet::new();
            let mut doubts = Vec::new();
            for (owner, found) in owned {
                let positions = Vec::from_iter(owner.new_positions(db, found)?);
                doubts.extend(db.doubts_at(&owner.subject, owner.epoch, &positions)?);
                unheard.extend(positions.into_iter().map(|position| Spot { position, subject: owner.subject.clone() }));
            }
            Ok((unheard, doubts))
        };
        let (mut unheard, doubts) = self.store.read(job).await?;

        for doubt in doubts.iter().filter(|doubt| doubt.status != DoubtStatus::Decided) {
            let spot = doubt.spot();
            // Another version may name another intent, which must be held too.
            if doubt.versions().any(|version| told.get(&spot) == Some(version)) {
                unheard.remove(&spot);
            }
        }
        Ok(unheard)
    }

    /// The stored movements of the covered accounts at these spots, and perhaps at some others.
    pub(crate) async fn movements_at(&self, coverage: &Coverage, spots: &[Spot]) -> Result<Vec<Movement>> {
        let mut by_merchant: BTreeMap<MerchantId, BTreeSet<Position>> = BTreeMap::new();
        for spot in spots {
            if let Some(owner) = coverage.owner_of(&spot.subject, &self.rules) {
                by_merchant.entry(owner.merchant).or_default().insert(spot.position);
            }
        }
        let job = move |db: &mut Db| {
            let mut stored = Vec::new();
            for (merchant, positions) in by_merchant {
                stored.extend(db.transfers_at(&merchant, &Vec::from_iter(positions))?);
            }
            Ok(stored.into_iter().filter_map(AnyTransfer::into_readable).map(|it| it.movement).collect())
        };
        self.store.read(job).await
    }
}
