//! Commits what a source has read: transfers, states, events, deliveries and the cursor together.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use super::{Bookkeeper, MerchantTx};
use crate::{
    clock::Clock,
    domain::{
        Account, Checkpoint, ContractEvent, Direction, Entry, Intent, MerchantId, Movement, Reference, Rules, Transfer,
        WatchScope, WatchedAccount,
        chain::identity::{self, Provenance, Sifted},
        contracts::relay::Contract,
        payments::reconciler::predates,
        payouts::payout::Origin,
    },
    metrics::Metrics,
    source::{Found, Watchlist},
    store::{Db, Result},
};

/// The accounts that a checkpoint covers.
#[derive(Default)]
pub struct Owners(HashMap<Account, WatchedAccount>);

impl FromIterator<WatchedAccount> for Owners {
    fn from_iter<I: IntoIterator<Item = WatchedAccount>>(accounts: I) -> Self {
        Self(accounts.into_iter().map(|account| (account.id.clone(), account)).collect())
    }
}

impl Owners {
    pub fn watchlist(&self) -> Watchlist {
        self.0.keys().cloned().collect()
    }

    /// Makes each movement a transfer of its account's merchant, unless the account was not watched at the time.
    fn transfers_by_merchant(&self, movements: Vec<Movement>) -> BTreeMap<MerchantId, Vec<Transfer>> {
        let mut by_merchant: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for movement in movements {
            let Some(owner) = self.0.get(&movement.account) else { continue };
            if movement.closed_at < owner.since {
                continue;
            }
            let transfer = Transfer::new(owner.merchant.clone(), owner.epoch, movement);
            by_merchant.entry(owner.merchant.clone()).or_default().push(transfer);
        }
        by_merchant
    }
}

pub struct Batch {
    pub scope: WatchScope,
    /// For a contract's events.
    pub epoch: u32,
    pub owners: Arc<Owners>,
    /// In chain order. What is already stored is skipped.
    pub found: Found,
    /// The checkpoint as it is after this batch. Nothing is stored if its row has changed meanwhile.
    pub advance: Option<Checkpoint>,
}

/// What came of committing a [`Batch`].
pub(crate) struct Committed {
    /// As it was saved; `None` if the batch had none to advance.
    pub checkpoint: Option<Checkpoint>,
    /// How many transfers and contract events were not stored before.
    pub new: usize,
}

impl Bookkeeper {
    /// Stores the batch with all that follows from it, or nothing.
    pub(crate) async fn commit_batch(&self, batch: Batch) -> Result<Committed> {
        self.commit_from(Provenance::Chain, batch).await
    }

    /// The same for a replay.
    pub(crate) async fn commit_recorded(&self, batch: Batch) -> Result<Committed> {
        self.commit_from(Provenance::Recording, batch).await
    }

    async fn commit_from(&self, provenance: Provenance, batch: Batch) -> Result<Committed> {
        let changes = Changes {
            provenance,
            transfers: batch.owners.transfers_by_merchant(batch.found.movements),
            contract_events: batch.found.contract_events,
            scope: batch.scope,
            epoch: batch.epoch,
            checkpoint: batch.advance,
        };
        let rules = self.rules.clone();
        let clock = self.clock.clone();
        let saved = self.store.write(move |db| changes.save(db, &rules, &clock)).await?;

        // Only now, so that a transaction that was rolled back counts nothing.
        for outcome in &saved.transfer_outcomes {
            self.metrics.count_transfer(outcome);
        }
        let new = saved.transfer_outcomes.len() + saved.new_contract_events;
        Ok(Committed { checkpoint: saved.checkpoint, new })
    }
}

/// A batch, sorted by merchant before the transaction starts.
struct Changes {
    provenance: Provenance,
    transfers: BTreeMap<MerchantId, Vec<Transfer>>,
    contract_events: Vec<ContractEvent>,
    scope: WatchScope,
    epoch: u32,
    checkpoint: Option<Checkpoint>,
}

struct Saved {
    checkpoint: Option<Checkpoint>,
    /// The metrics label of each transfer that was new.
    transfer_outcomes: Vec<&'static str>,
    new_contract_events: usize,
}

impl Changes {
    fn save(mut self, db: &mut Db, rules: &Rules, clock: &Clock) -> Result<Saved> {
        let mut transfer_outcomes = Vec::new();
        for (merchant, transfers) in self.transfers {
            let new = MerchantTx::run(db, &merchant, rules, clock, |tx| tx.receive(transfers, self.provenance))?;
            transfer_outcomes.extend(new.iter().map(Metrics::outcome_of));
        }

        let mut new_contract_events = 0;
        if !self.contract_events.is_empty()
            && let Some(contract) = watched_contract(rules, &self.scope)
        {
            new_contract_events = MerchantTx::run(db, &contract.merchant, rules, clock, |tx| {
                tx.relay(contract, self.epoch, &self.contract_events)
            })?;
        }

        if let Some(checkpoint) = &mut self.checkpoint {
            db.advance_checkpoint(checkpoint)?;
        }
        Ok(Saved { checkpoint: self.checkpoint, transfer_outcomes, new_contract_events })
    }
}

fn watched_contract<'a>(rules: &'a Rules, scope: &WatchScope) -> Option<&'a Contract> {
    let WatchScope::Contract(id) = scope else { return None };
    rules.contracts.iter().find(|contract| contract.id == *id)
}

/// The intents that a batch touches. Each is loaded once and saved once, so no change to it is lost.
#[derive(Default)]
struct LoadedIntents(BTreeMap<(Account, Reference), Intent>);

impl LoadedIntents {
    fn named_by(&mut self, movement: &Movement, provenance: Provenance) -> Option<&mut Intent> {
        let reference = movement.reference()?;
        let intent = self.0.get_mut(&(movement.account.clone(), reference))?;
        // A replay stores all its intents at the start, so there a date still to come is no clock's mistake.
        let is_yet_to_be_made = provenance == Provenance::Recording && predates(movement, intent.created_at);
        if is_yet_to_be_made { None } else { Some(intent) }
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
    fn receive(&mut self, arrived: Vec<Transfer>, provenance: Provenance) -> Result<Vec<Transfer>> {
        let stored = self.stored_beside(&arrived)?;
        let Sifted { new: mut transfers, replaced } = identity::sift(arrived, &stored, provenance);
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
                    let intent = intents.named_by(&transfer.movement, provenance);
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
