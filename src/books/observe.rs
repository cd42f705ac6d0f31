//! The one way from the chain into the books: transfers, states, events, deliveries and the cursor in one commit.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use super::{Bookkeeper, MerchantTx};
use crate::{
    domain::{
        Account, AnyTransfer, Checkpoint, DepositAddress, Direction, Found, Heading, Intent, MerchantId, OnChain,
        Reference, Seen, Transfer, TransferStatus, WatchScope, WatchedAccount,
        chain::identity::{self, Sifted},
        payouts::payout::Origin,
    },
    metrics::Metrics,
    source::Target,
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

    /// Makes each a transfer of its account's merchant, unless the account was not watched at the time.
    fn transfers_by_merchant(&self, all: Vec<Seen>) -> BTreeMap<MerchantId, Vec<AnyTransfer>> {
        let mut by_merchant: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for seen in all {
            let Some(owner) = self.accounts.get(seen.heading().account) else { continue };
            if seen.heading().closed_at < owner.since {
                continue;
            }
            let transfer = Transfer::new(owner.merchant.clone(), owner.epoch, seen);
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
        let transfers = coverage.transfers_by_merchant(found.seen);
        let contract = self.rules.contract_of(&coverage.target.scope).cloned();
        let epoch = coverage.epoch;
        let rules = self.rules.clone();
        let clock = self.clock.clone();
        let job = move |db: &mut Db| {
            let mut observed = Observed { checkpoint: next, ..Observed::default() };
            for (merchant, arrived) in transfers {
                let outcomes = MerchantTx::run(db, &merchant, &rules, &clock, |tx| tx.receive(arrived))?;
                observed.new += outcomes.len();
                observed.outcomes.extend(outcomes);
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
    fn named_by(&mut self, heading: Heading) -> Option<&mut Intent> {
        self.0.get_mut(&(heading.account.clone(), heading.reference()?))
    }

    fn has_one_named_by(&self, heading: Heading) -> bool {
        heading.reference().is_some_and(|reference| self.0.contains_key(&(heading.account.clone(), reference)))
    }

    /// Gives the copy to change, which is the one already here if there is one.
    fn add(&mut self, intent: Intent) -> Option<&mut Intent> {
        let key = (intent.account.clone(), intent.memo.reference()?);
        Some(self.0.entry(key).or_insert(intent))
    }
}

impl MerchantTx<'_, '_> {
    /// Accounts for the transfers that are new, stores them, and gives their metrics labels.
    fn receive(&mut self, arrived: Vec<AnyTransfer>) -> Result<Vec<&'static str>> {
        let stored = self.stored_beside(&arrived)?;
        let Sifted { new, replaced } = identity::sift(arrived, &stored);
        // This saves the intents that they held, so it comes before any intent is loaded.
        for placeholder in replaced {
            self.delete_placeholder(placeholder)?;
        }

        let mut intents = self.intents_named_by(&new)?;
        // A reference is an intent's or an address's, so only those of no intent are looked up again.
        let of_no_intent = new.iter().filter(|transfer| !intents.has_one_named_by(transfer.heading()));
        let mut addresses = self.load_addresses(references_by_account(of_no_intent))?;
        let mut outcomes = Vec::with_capacity(new.len());
        for mut arrived in new {
            let address = addresses.named_by(arrived.heading());
            if matches!(arrived.movement, Seen::Unreadable(_)) {
                tracing::warn!(merchant = %arrived.merchant, transfer = %arrived.id, "keeping a record that cannot be read");
                let address =
                    address.filter(|address| !self.reconciler.predates(&arrived.movement, address.created_at));
                arrived.address = address.map(|address| address.id.clone());
                let intent = intents.named_by(arrived.heading());
                self.reconciler.keep_unreadable(&mut arrived, intent);
                self.new_transfers.push(arrived);
            } else if let Some(mut transfer) = arrived.into_readable() {
                self.account_for(&mut transfer, address, &mut intents)?;
                self.new_transfers.push(transfer.into());
            }
            outcomes.extend(self.new_transfers.last().map(Metrics::outcome_of));
        }

        for intent in intents.0.values() {
            self.save_intent(intent)?;
        }
        self.save_addresses(&addresses)?;
        self.store_new_transfers()?;
        Ok(outcomes)
    }

    /// `address` is the one that the transfer's reference names.
    fn account_for(
        &mut self,
        transfer: &mut Transfer,
        address: Option<&mut DepositAddress>,
        intents: &mut LoadedIntents,
    ) -> Result<()> {
        match (transfer.movement.direction, address) {
            (Direction::In, Some(address)) => {
                self.reconciler.receive_deposit(transfer, address);
                self.count_if_credited(transfer);
                Ok(())
            }
            (Direction::In, None) => {
                let intent = intents.named_by(transfer.heading());
                self.reconcile(transfer, intent)
            }
            (Direction::Out, _) => self.link_to_payout(transfer, intents),
        }
    }

    /// What `arrived` may repeat: the stored transfers of the same transactions, or at the same positions.
    fn stored_beside(&mut self, arrived: &[AnyTransfer]) -> Result<Vec<AnyTransfer>> {
        let hashes = arrived.iter().filter_map(|transfer| transfer.heading().tx_hash);
        let mut stored = self.db.transfers_in_transactions(&self.merchant.id, hashes)?;

        // What is simply read again has been found by now, and needs no second look.
        let found: HashSet<_> = stored.iter().map(|transfer| &transfer.id).collect();
        let not_found = arrived.iter().filter(|transfer| !found.contains(&transfer.id));
        let mut positions: Vec<_> = not_found.map(|transfer| transfer.heading().position).collect();
        positions.sort_unstable();
        positions.dedup();

        let mut at_positions = self.db.transfers_at(&self.merchant.id, &positions)?;
        at_positions.retain(|transfer| !found.contains(&transfer.id));
        stored.append(&mut at_positions);
        Ok(stored)
    }

    fn intents_named_by(&mut self, transfers: &[AnyTransfer]) -> Result<LoadedIntents> {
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

        self.reconciler.send_payout(&mut payout, sent, Origin { intent, ..refunded.origin() });

        self.save_payout_with(&payout, &refunded)
    }
}

/// The references of the incoming ones.
fn references_by_account<'a>(transfers: impl Iterator<Item = &'a AnyTransfer>) -> BTreeMap<Account, Vec<Reference>> {
    let mut by_account: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for transfer in transfers {
        if transfer.status != TransferStatus::Sent
            && let Some(reference) = transfer.heading().reference()
        {
            by_account.entry(transfer.heading().account.clone()).or_default().push(reference);
        }
    }
    by_account
}
