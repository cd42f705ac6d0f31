//! The one way from the chain into the books: transfers, states, events, deliveries and the cursor in one commit.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use super::{Bookkeeper, MerchantTx};
use crate::{
    domain::{
        Account, Checkpoint, Direction, Entry, Intent, MerchantId, Movement, Reference, Transfer, WatchScope,
        WatchedAccount,
        chain::identity::{self, Sifted},
        payouts::payout::Origin,
    },
    metrics::Metrics,
    source::{Found, Target},
    store::{Db, Result},
};

/// What is being read, and whose books it goes into.
pub struct Coverage {
    pub target: Target,
    /// How many network resets a contract has passed. Accounts keep their own count.
    epoch: u32,
    accounts: HashMap<Account, WatchedAccount>,
}

impl Coverage {
    pub fn new(scope: WatchScope, epoch: u32, accounts: Vec<WatchedAccount>) -> Self {
        let accounts: HashMap<_, _> = accounts.into_iter().map(|account| (account.id.clone(), account)).collect();
        let target = Target { scope, accounts: Arc::new(accounts.keys().cloned().collect()) };
        Self { target, epoch, accounts }
    }

    pub fn of_account(account: &WatchedAccount) -> Self {
        Self::new(WatchScope::Account(account.id.clone()), account.epoch, vec![account.clone()])
    }

    pub fn accounts(&self) -> impl Iterator<Item = &WatchedAccount> {
        self.accounts.values()
    }

    /// Makes each movement a transfer of its account's merchant, unless the account was not watched at the time.
    fn transfers_by_merchant(&self, movements: Vec<Movement>) -> BTreeMap<MerchantId, Vec<Transfer>> {
        let mut by_merchant: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for movement in movements {
            let Some(owner) = self.accounts.get(&movement.account) else { continue };
            if movement.closed_at < owner.since {
                continue;
            }
            let transfer = Transfer::new(owner.merchant.clone(), owner.epoch, movement);
            by_merchant.entry(owner.merchant.clone()).or_default().push(transfer);
        }
        by_merchant
    }
}

#[derive(Default)]
pub(crate) struct Observed {
    /// As it was saved, if one was given.
    pub checkpoint: Option<Checkpoint>,
    /// How many transfers and contract events were not stored before.
    pub new: usize,
    /// The metrics label of each new transfer.
    outcomes: Vec<&'static str>,
}

impl Bookkeeper {
    /// Stores what was found, in chain order, with all that follows from it. What is already stored is skipped.
    ///
    /// `next` is the checkpoint as it stands afterwards. Nothing is stored if its row has changed meanwhile.
    pub(crate) async fn observe(
        &self,
        coverage: &Coverage,
        found: Found,
        next: Option<Checkpoint>,
    ) -> Result<Observed> {
        let transfers = coverage.transfers_by_merchant(found.movements);
        let contract = self.rules.contract_of(&coverage.target.scope).cloned();
        let epoch = coverage.epoch;
        let rules = self.rules.clone();
        let clock = self.clock.clone();
        let job = move |db: &mut Db| {
            let mut observed = Observed { checkpoint: next, ..Observed::default() };
            for (merchant, arrived) in transfers {
                let new = MerchantTx::run(db, &merchant, &rules, &clock, |tx| tx.receive(arrived))?;
                observed.new += new.len();
                observed.outcomes.extend(new.iter().map(Metrics::outcome_of));
            }
            if let Some(contract) = contract
                && !found.contract_events.is_empty()
            {
                let relay = |tx: &mut MerchantTx| tx.relay(&contract, epoch, &found.contract_events);
                observed.new += MerchantTx::run(db, &contract.merchant, &rules, &clock, relay)?;
            }
            if let Some(checkpoint) = &mut observed.checkpoint {
                db.advance_checkpoint(checkpoint)?;
            }
            Ok(observed)
        };
        let observed = self.store.write(job).await?;

        // Only now, so that a transaction that was rolled back counts nothing.
        for outcome in &observed.outcomes {
            self.metrics.count_transfer(outcome);
        }
        Ok(observed)
    }
}

/// The intents that a batch touches. Each is loaded once and saved once, so no change to it is lost.
#[derive(Default)]
struct LoadedIntents(BTreeMap<(Account, Reference), Intent>);

impl LoadedIntents {
    fn named_by(&mut self, movement: &Movement) -> Option<&mut Intent> {
        self.0.get_mut(&(movement.account.clone(), movement.reference()?))
    }

    fn has_one_named_by(&self, movement: &Movement) -> bool {
        movement.reference().is_some_and(|reference| self.0.contains_key(&(movement.account.clone(), reference)))
    }

    /// Gives the copy to change, which is the one already here if there is one.
    fn add(&mut self, intent: Intent) -> Option<&mut Intent> {
        let key = (intent.account.clone(), intent.memo.reference()?);
        Some(self.0.entry(key).or_insert(intent))
    }
}

impl MerchantTx<'_, '_> {
    /// Accounts for the transfers that are new, stores them, and gives them.
    fn receive(&mut self, arrived: Vec<Transfer>) -> Result<Vec<Transfer>> {
        let stored = self.stored_beside(&arrived)?;
        let Sifted { new: mut transfers, replaced } = identity::sift(arrived, &stored);
        // This saves the intents that they held, so it comes before any intent is loaded.
        for placeholder in replaced {
            self.delete_placeholder(placeholder)?;
        }

        let mut intents = self.intents_named_by(&transfers)?;
        // A reference is an intent's or an address's, so only those of no intent are looked up again.
        let of_no_intent = transfers.iter().filter(|transfer| !intents.has_one_named_by(&transfer.movement));
        let mut addresses = self.load_addresses(references_by_account(of_no_intent))?;
        for transfer in &mut transfers {
            match transfer.movement.direction {
                Direction::In if let Some(address) = addresses.named_by(&transfer.movement) => {
                    self.reconciler.receive_deposit(transfer, address);
                    self.count_if_credited(transfer);
                }
                Direction::In => {
                    let intent = intents.named_by(&transfer.movement);
                    self.reconcile(transfer, intent)?;
                }
                Direction::Out => self.link_to_payout(transfer, &mut intents)?,
            }
            if !transfer.movement.is_readable() {
                tracing::warn!(
                    merchant = %transfer.merchant,
                    transfer = %transfer.id,
                    "keeping a record that cannot be read"
                );
            }
        }

        for intent in intents.0.values() {
            self.db.update_intent(intent)?;
        }
        self.save_addresses(&addresses)?;
        self.db.insert_transfers(&transfers)?;
        self.post(transfers.iter().map(Entry::of_transfer))?;
        Ok(transfers)
    }

    /// What `arrived` may repeat: the stored transfers of the same transactions, or at the same positions.
    fn stored_beside(&mut self, arrived: &[Transfer]) -> Result<Vec<Transfer>> {
        let movements = arrived.iter().map(|transfer| &transfer.movement);
        let mut stored = self.db.transfers_in_transactions(&self.merchant.id, movements)?;

        // What is simply read again has been found by now, and needs no second look.
        let found: HashSet<_> = stored.iter().map(|transfer| &transfer.id).collect();
        let not_found = arrived.iter().filter(|transfer| !found.contains(&transfer.id));
        let mut positions: Vec<_> = not_found.map(|transfer| transfer.movement.position).collect();
        positions.sort_unstable();
        positions.dedup();

        let mut at_positions = self.db.transfers_at(&self.merchant.id, &positions)?;
        at_positions.retain(|transfer| !found.contains(&transfer.id));
        stored.append(&mut at_positions);
        Ok(stored)
    }

    fn intents_named_by(&mut self, transfers: &[Transfer]) -> Result<LoadedIntents> {
        let mut intents = LoadedIntents::default();
        for (account, references) in references_by_account(transfers.iter()) {
            for intent in self.db.intents_by_reference(&account, &references)? {
                // An account that has changed hands may have closed intents of its earlier owner.
                if intent.merchant == self.merchant.id {
                    intents.add(intent);
                }
            }
        }
        Ok(intents)
    }

    /// Links an outgoing transfer to the payout that it is for, if there is one.
    fn link_to_payout(&mut self, sent: &mut Transfer, intents: &mut LoadedIntents) -> Result<()> {
        let awaiting = self.db.payout_awaiting(&self.merchant.id, &sent.movement, self.context.now)?;
        let Some(mut payout) = awaiting else { return Ok(()) };
        let mut refunded = self.refunded_by(&payout)?;
        // The batch may have changed this intent already, and saves it at its end.
        let intent = refunded.intent.take().and_then(|intent| intents.add(intent));

        self.reconciler.send_payout(&mut payout, sent, Origin { intent, transfer: refunded.transfer.as_mut() });

        self.save_payout_with(&payout, &refunded)
    }
}

/// The references of the incoming ones.
fn references_by_account<'a>(transfers: impl Iterator<Item = &'a Transfer>) -> BTreeMap<Account, Vec<Reference>> {
    let mut by_account: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for Transfer { movement, .. } in transfers {
        if movement.direction == Direction::In
            && let Some(reference) = movement.reference()
        {
            by_account.entry(movement.account.clone()).or_default().push(reference);
        }
    }
    by_account
}
