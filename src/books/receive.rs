//! Commits what a source has read: transfers, states, events, deliveries and the cursor together.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use super::{Bookkeeper, MerchantTx};
use crate::{
    domain::{
        Account, Checkpoint, ContractEvent, ContractEventKind, Direction, Intent, MerchantId, Reference, Transfer,
        TransferStatus, WatchScope, WatchedAccount, payout::Origin, relay::Contract,
    },
    metrics::Metrics,
    source::{Found, Watchlist},
    store::Result,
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
    /// Gives the saved checkpoint, and how many transfers and contract events were new.
    pub async fn commit(&self, batch: Batch) -> Result<(Option<Checkpoint>, usize)> {
        let committed = self.commit_batch(batch).await?;
        Ok((committed.checkpoint, committed.new))
    }

    /// Stores the batch with all that follows from it, or nothing.
    pub(crate) async fn commit_batch(&self, batch: Batch) -> Result<Committed> {
        let (rules, clock) = (self.rules.clone(), self.clock.clone());
        let Batch { scope, epoch, owners, found, mut advance } = batch;
        let mut by_merchant: BTreeMap<MerchantId, Vec<Transfer>> = BTreeMap::new();
        for movement in found.movements {
            if let Some(owner) = owners.0.get(&movement.account).filter(|owner| movement.closed_at >= owner.since) {
                by_merchant.entry(owner.merchant.clone()).or_default().push(Transfer::new(
                    owner.merchant.clone(),
                    owner.epoch,
                    movement,
                ));
            }
        }
        let job = move |db: &mut crate::store::Db| {
            let (mut outcomes, mut relayed) = (Vec::new(), 0);
            for (merchant, transfers) in by_merchant {
                outcomes.extend(MerchantTx::run(db, &merchant, &rules, &clock, |tx| tx.receive(transfers))?);
            }
            let contract = rules.contracts.iter().find(|contract| scope == WatchScope::Contract(contract.id.clone()));
            if let Some(contract) = contract.filter(|_| !found.emissions.is_empty()) {
                relayed = MerchantTx::run(db, &contract.merchant, &rules, &clock, |tx| {
                    tx.relay(contract, epoch, &found.emissions)
                })?;
            }
            advance.iter_mut().try_for_each(|checkpoint| db.advance_checkpoint(checkpoint))?;
            Ok((advance, outcomes, relayed))
        };
        let (checkpoint, outcomes, relayed) = self.store.write(job).await?;
        outcomes.iter().for_each(|outcome| self.metrics.count_transfer(outcome));
        Ok(Committed { checkpoint, new: outcomes.len() + relayed })
    }
}

impl MerchantTx<'_, '_> {
    /// Gives the outcome of each transfer that was new.
    fn receive(&mut self, transfers: Vec<Transfer>) -> Result<Vec<&'static str>> {
        let mut transfers = self.unseen(transfers)?;
        let mut intents = self.intents_named_by(&transfers)?;
        for transfer in &mut transfers {
            let movement = &transfer.movement;
            match movement.direction {
                Direction::In => {
                    let key = movement.reference().map(|reference| (movement.account.clone(), reference));
                    self.reconcile(transfer, key.and_then(|key| intents.get_mut(&key)))?;
                }
                Direction::Out => self.complete_payout(transfer, &mut intents)?,
            }
            if !transfer.movement.is_readable() {
                tracing::warn!(merchant = %transfer.merchant, transfer = %transfer.id, "keeping a record that cannot be read");
            }
        }
        intents.values().try_for_each(|intent| self.db.update_intent(intent))?;
        self.db.insert_transfers(&transfers)?;
        Ok(transfers.iter().map(Metrics::outcome_of).collect())
    }

    /// The transfers that are not stored yet. One that could be read replaces the stand-in for
    /// its record, and a stand-in never joins a reading.
    fn unseen(&mut self, mut transfers: Vec<Transfer>) -> Result<Vec<Transfer>> {
        let mut positions: Vec<_> = transfers.iter().map(|transfer| transfer.movement.position).collect();
        positions.dedup();
        let stored = self.db.transfers_at(&self.merchant.id, &positions)?;
        for placeholder in stored.iter().filter(|old| transfers.iter().any(|new| old.is_placeholder_for(new))) {
            self.db.delete_unreadable(placeholder)?;
        }
        let mut ids: HashSet<_> = stored.iter().map(|transfer| transfer.id.clone()).collect();
        transfers.retain(|new| ids.insert(new.id.clone()) && !stored.iter().any(|old| new.is_placeholder_for(old)));
        Ok(transfers)
    }

    fn intents_named_by(&mut self, transfers: &[Transfer]) -> Result<BTreeMap<(Account, Reference), Intent>> {
        let mut references: BTreeMap<&Account, Vec<Reference>> = BTreeMap::new();
        for movement in
            transfers.iter().map(|transfer| &transfer.movement).filter(|movement| movement.direction == Direction::In)
        {
            references.entry(&movement.account).or_default().extend(movement.reference());
        }
        let mut intents = BTreeMap::new();
        for (account, references) in references {
            for intent in self.db.intents_by_reference(account, &references)? {
                intents.extend(intent.memo.reference().map(|reference| ((account.clone(), reference), intent)));
            }
        }
        Ok(intents)
    }

    /// A refund's intent joins `intents`, or is the copy already there, so no change to it is lost.
    fn complete_payout(&mut self, sent: &Transfer, intents: &mut BTreeMap<(Account, Reference), Intent>) -> Result<()> {
        let merchant = &self.merchant.id;
        let Some(mut payout) = self.db.payout_awaiting(merchant, &sent.movement)? else { return Ok(()) };
        let mut transfer = payout.transfer.as_ref().map(|id| self.db.transfer(merchant, id)).transpose()?;
        // A cancelled refund's transfer may have been credited since. Its intent then bears the refund.
        let credited_to = transfer
            .as_ref()
            .filter(|transfer| transfer.status == TransferStatus::Credited)
            .and_then(|transfer| transfer.intent.as_ref());
        let intent = payout.intent.as_ref().or(credited_to).map(|id| self.db.intent(merchant, id)).transpose()?;
        let intent = intent.and_then(|intent| {
            Some(intents.entry((intent.account.clone(), intent.memo.reference()?)).or_insert(intent))
        });
        self.reconciler.complete_payout(&mut payout, sent, Origin { intent, transfer: transfer.as_mut() });
        transfer.iter().try_for_each(|transfer| self.db.update_transfer(transfer))?;
        self.db.save_payout(&payout)
    }

    /// Gives how many of the contract's events were new.
    fn relay(&mut self, contract: &Contract, epoch: u32, emissions: &[ContractEvent]) -> Result<usize> {
        let mut new = 0;
        for contract_event in emissions {
            let (key, subject) = (contract_event.key(epoch), contract_event.subject(contract, epoch));
            let Some(approvals) = self.db.record_contract_event(&contract.id, &key, &subject, contract_event)? else {
                continue;
            };
            if matches!(contract_event.says, ContractEventKind::Unreadable { .. }) {
                tracing::warn!(contract = %contract.id, event = key, "keeping a contract event that cannot be decoded");
            }
            self.reconciler.events.extend(contract_event.relay(contract, epoch, approvals, self.context.now));
            new += 1;
        }
        Ok(new)
    }
}
