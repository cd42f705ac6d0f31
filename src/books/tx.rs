//! One merchant's share of a transaction.

use std::{collections::BTreeSet, mem};

use super::parts::PartsTurnedAway;
use crate::{
    clock::Clock,
    delivery::outbox,
    domain::{
        Address, AnyTransfer, Entry, Intent, LinkId, Merchant, MerchantId, Payer, Reason, Reconciler, Rules, Transfer,
        TransferStatus, TxContext, books::totals::Totals,
    },
    store::{self, Db, JobError, Result, Walk},
};

/// Holds the merchant's lock from start to commit.
pub struct MerchantTx<'a, 'db> {
    pub db: &'a mut Db<'db>,
    pub merchant: Merchant,
    pub reconciler: Reconciler<'a>,
    pub context: TxContext,
    /// They are stored when the job ends, so the job itself reads the totals from before it.
    pub(super) totals: Totals,
    /// Accounted for, and yet to be stored.
    pub(super) new_transfers: Vec<AnyTransfer>,
    pub(super) parts_turned_away: PartsTurnedAway,
    /// The links whose closed intents' money may have changed.
    pub(super) links_to_review: BTreeSet<LinkId>,
}

impl<'a, 'db> MerchantTx<'a, 'db> {
    /// Runs `job`, then stores the events that it raised and queues their deliveries.
    pub fn run<T, E: JobError>(
        db: &'a mut Db<'db>,
        merchant: &MerchantId,
        rules: &'a Rules,
        clock: &Clock,
        job: impl FnOnce(&mut MerchantTx) -> Result<T, E>,
    ) -> Result<T, E> {
        let merchant = db.lock_merchant(merchant)?;
        // Read under the lock, so that a merchant's times never run against its order of events.
        let context = clock.context();
        let reconciler = Reconciler::new(rules, context.now);
        let mut tx = Self {
            db,
            merchant,
            reconciler,
            context,
            totals: Totals::default(),
            new_transfers: Vec::new(),
            parts_turned_away: PartsTurnedAway::default(),
            links_to_review: BTreeSet::new(),
        };

        let outcome = job(&mut tx)?;
        tx.follow_up_settlements()?;

        tx.db.add_to_totals(tx.totals)?;
        outbox::publish(tx.db, &mut tx.merchant, &tx.reconciler.events, rules, &mut tx.context)?;
        Ok(outcome)
    }

    pub(super) fn save_intent(&mut self, intent: &Intent) -> Result<()> {
        if !intent.state.is_open() && !intent.paid.is_zero() {
            self.links_to_review.extend(intent.link.clone());
        }
        self.db.update_intent(intent)
    }

    /// Call once for a transfer that may just have been credited.
    pub(super) fn count_if_credited(&mut self, transfer: &Transfer) {
        if transfer.status == TransferStatus::Credited {
            self.totals.credit(&transfer.movement);
        }
    }

    /// Every credit to an intent passes here. `decide` may credit the transfer, which the caller then saves.
    pub(super) fn crediting<E: From<store::Error>>(
        &mut self,
        transfer: &mut Transfer,
        intent: &mut Intent,
        decide: impl FnOnce(&mut Self, &mut Transfer, &mut Intent) -> Result<(), E>,
    ) -> Result<(), E> {
        let asset_paid_in = intent.paid.nonzero().map(|_| intent.asset.clone());
        decide(self, transfer, intent)?;
        if asset_paid_in.is_some_and(|asset| asset != intent.asset) {
            self.displace_earlier_money(intent)?;
        }
        self.count_if_credited(transfer);
        Ok(())
    }

    /// Another option has taken over, so what was credited before is in the wrong asset.
    fn displace_earlier_money(&mut self, intent: &Intent) -> Result<()> {
        self.store_new_transfers()?;
        let mut credited = Walk::new(intent, TransferStatus::Credited, None);
        loop {
            let earlier = credited.next_few(self.db)?;
            if earlier.is_empty() {
                return Ok(());
            }
            for mut transfer in earlier {
                self.totals.take_back(&transfer.movement);
                self.reconciler.displace(&mut transfer, intent);
                self.db.update_transfer(&transfer)?;
            }
        }
    }

    pub(super) fn store_new_transfers(&mut self) -> Result<()> {
        let transfers = mem::take(&mut self.new_transfers);
        self.db.insert_all(&transfers)?;
        self.post(transfers.iter().filter_map(Entry::of_transfer))
    }

    /// Lends `decide` what is known of the customer who pays `intent` from `sender`, if they are
    /// subject to binding, and saves their binding if it changed.
    pub(super) fn with_payer(
        &mut self,
        intent: &mut Intent,
        sender: Option<Address>,
        decide: impl FnOnce(&mut Reconciler, &mut Intent, Option<&mut Payer>),
    ) -> Result<()> {
        let customer = if self.merchant.bind_customers { intent.customer_id.clone() } else { None };
        let (Some(customer_id), Some(sender)) = (customer, sender) else {
            decide(&mut self.reconciler, intent, None);
            return Ok(());
        };

        let merchant = self.merchant.id.clone();
        let before = self.db.binding(&merchant, &customer_id)?;
        let sender_is_taken = self.db.is_bound_to_another(&merchant, &sender, &customer_id)?;
        let mut payer =
            Payer { merchant, intent: intent.id.clone(), customer_id, binding: before.clone(), sender_is_taken };
        decide(&mut self.reconciler, intent, Some(&mut payer));

        if payer.binding != before
            && let Some(binding) = &payer.binding
        {
            self.db.save(binding)?;
        }
        Ok(())
    }

    /// Passes an incoming transfer through the reconciler. The caller saves it and the intent.
    pub(super) fn reconcile(&mut self, transfer: &mut Transfer, intent: Option<&mut Intent>) -> Result<()> {
        let Some(intent) = intent else {
            self.reconciler.receive(transfer, None, None);
            return Ok(());
        };
        self.crediting(transfer, intent, |tx, transfer, intent| {
            tx.with_payer(intent, transfer.movement.payer(), |reconciler, intent, payer| {
                reconciler.receive(transfer, Some(intent), payer)
            })
        })?;

        if transfer.status == TransferStatus::Unmatched && transfer.reason == Some(Reason::PayerInReview) {
            self.review_if_parts_add_up(transfer, intent)?;
        }
        Ok(())
    }
}
