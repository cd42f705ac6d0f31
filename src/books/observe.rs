//! The one way from the chain into the books: transfers, states, events, deliveries and the cursor in one commit.

use std::{collections::BTreeMap, time::Duration};

use super::{
    Bookkeeper, MerchantTx,
    coverage::{Coverage, Owner},
};
use crate::{
    domain::{
        Account, AnyTransfer, Checkpoint, DepositAddress, Direction, Event, Found, Heading, Intent, MerchantId,
        Reference, Ruling, Seen, Spot, Transfer, TransferStatus, WatchScope,
        chain::identity::{self, Sifted},
        doubts::doubt::Vouched,
        payouts::payout::Origin,
    },
    metrics::Metrics,
    store::{Db, Result},
};

/// What the providers have to tell.
#[derive(Default)]
pub(crate) struct News {
    /// No other provider is to be asked about this.
    pub unopposed: Found,
    /// In chain order.
    pub rulings: Vec<Ruling>,
    /// How far this machine's clock may be ahead of theirs, as the watcher has seen it.
    pub clock_lead: Duration,
}

impl From<Found> for News {
    fn from(unopposed: Found) -> Self {
        Self { unopposed, ..Self::default() }
    }
}

impl News {
    pub fn is_empty(&self) -> bool {
        self.unopposed.is_empty() && self.rulings.is_empty()
    }
}

#[derive(Default)]
pub(crate) struct Observed {
    /// As it was saved, if one was given.
    pub checkpoint: Option<Checkpoint>,
    /// How many transfers and contract events were not stored before.
    pub new: usize,
    /// How many doubts began, ended or changed their status.
    pub doubts_changed: usize,
    /// How many spots were newly found to be disputed, whether or not they found room.
    pub disputed: usize,
    /// The first dispute that found no room. It has to be read again.
    pub left_out: Option<Spot>,
    /// The metrics label of each new transfer.
    outcomes: Vec<&'static str>,
}

/// The news of one account or contract.
pub(super) struct Share {
    pub owner: Owner,
    pub vouched: Vec<Vouched>,
    pub rulings: Vec<Ruling>,
}

impl Bookkeeper {
    /// Stores the news, in chain order, with all that follows from it. What is already stored is skipped.
    ///
    /// `next` is the checkpoint as it stands afterwards. Nothing is stored if its row has changed meanwhile.
    pub(crate) async fn observe(&self, coverage: &Coverage, news: News, next: Option<Checkpoint>) -> Result<Observed> {
        let clock_lead = news.clock_lead;
        let shares = self.shares_by_merchant(coverage, news);
        let rules = self.rules.clone();
        let clock = self.clock.clone();
        let job = move |db: &mut Db| {
            let mut observed = Observed { checkpoint: next, ..Observed::default() };
            // The first one's events lock the platform, which has to come after all merchants.
            for merchant in shares.keys() {
                db.lock_merchant(merchant)?;
            }
            for (merchant, shares) in shares {
                MerchantTx::run(db, &merchant, &rules, &clock, |tx| {
                    tx.clock_lead = clock_lead;
                    tx.take_in(shares, &mut observed)
                })?;
            }
            if let Some(checkpoint) = &mut observed.checkpoint {
                let before_left_out = observed.left_out.as_ref().map(|spot| spot.position.previous());
                checkpoint.reviewed = checkpoint.reviewed.map(|place| place.min(before_left_out.unwrap_or(place)));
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

    /// What concerns nobody who is covered is dropped.
    fn shares_by_merchant(&self, coverage: &Coverage, news: News) -> BTreeMap<MerchantId, Vec<Share>> {
        let mut by_subject: BTreeMap<WatchScope, News> = BTreeMap::new();
        for (subject, found) in news.unopposed.by_subject(&coverage.target.scope) {
            by_subject.insert(subject, found.into());
        }
        for ruling in news.rulings {
            by_subject.entry(ruling.spot.subject.clone()).or_default().rulings.push(ruling);
        }

        let mut by_merchant: BTreeMap<MerchantId, Vec<Share>> = BTreeMap::new();
        for (subject, News { unopposed, rulings, .. }) in by_subject {
            let Some(owner) = coverage.owner_of(&subject, &self.rules) else { continue };
            let vouched = vec![Vouched { found: unopposed, confirmations: 1 }];
            by_merchant.entry(owner.merchant.clone()).or_default().push(Share { owner, vouched, rulings });
        }
        by_merchant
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
    pub(super) fn take_in(&mut self, shares: Vec<Share>, observed: &mut Observed) -> Result<()> {
        let mut arrived = Vec::new();
        for Share { owner, mut vouched, rulings } in shares {
            let applied = self.apply_rulings(&owner, rulings)?;
            vouched.extend(applied.vouched);
            observed.doubts_changed += applied.changed;
            observed.disputed += applied.disputed;
            observed.left_out = [observed.left_out.take(), applied.left_out].into_iter().flatten().min();

            for Vouched { found, confirmations } in vouched {
                let transfers = owner.transfers(found.seen);
                arrived.extend(transfers.map(|transfer| Transfer { confirmations, ..transfer }));
                if let Some(contract) = self.reconciler.rules.contract_of(&owner.subject) {
                    observed.new += self.relay(contract, owner.epoch, &found.contract_events)?;
                }
            }
        }
        // A merchant may have several accounts.
        arrived.sort_by_key(|transfer| transfer.heading().position);
        let outcomes = self.receive(arrived)?;
        observed.new += outcomes.len();
        observed.outcomes.extend(outcomes);
        Ok(())
    }

    /// Accounts for the transfers that are new, stores them, and gives their metrics labels.
    fn receive(&mut self, arrived: Vec<AnyTransfer>) -> Result<Vec<&'static str>> {
        let stored = self.db.transfers_beside(&self.merchant.id, &arrived)?;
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
                let address = address.filter(|address| !self.reconciler.is_unknown_to(address, &arrived.movement));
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
                Ok(())
            }
            (Direction::In, None) => {
                let intent = intents.named_by(transfer.heading());
                self.reconcile(transfer, intent)
            }
            (Direction::Out, _) => self.link_to_payout(transfer, intents),
        }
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

    /// Links an outgoing transfer to the payout that it is for, or tells that there is none.
    fn link_to_payout(&mut self, sent: &mut Transfer, intents: &mut LoadedIntents) -> Result<()> {
        let awaiting = self.db.payout_awaiting(&self.merchant.id, &sent.movement, self.context.now, self.clock_lead)?;
        let Some(mut payout) = awaiting else {
            let event = Event::sent(sent, &self.reconciler.rules.assets, self.context.now);
            self.reconciler.events.push(event);
            return Ok(());
        };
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
