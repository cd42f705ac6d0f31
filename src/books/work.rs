//! One merchant's share of a transaction.

use std::collections::BTreeMap;

use crate::{
    clock::Clock,
    delivery::outbox,
    domain::{
        Address, Amount, Asset, Books, Intent, Merchant, MerchantId, Moment, Payer, Rules, Time, Transfer,
        TransferStatus,
    },
    store::{Db, Result, Volume},
};

/// Holds the merchant's lock from start to commit.
pub struct Work<'a, 'db> {
    pub db: &'a mut Db<'db>,
    pub merchant: Merchant,
    pub books: Books<'a>,
    pub moment: Moment,
    credited: BTreeMap<(Time, Asset), (Amount, i64)>,
}

impl<'a, 'db> Work<'a, 'db> {
    /// Runs `job`, then stores the events that it raised and queues their deliveries.
    pub fn run<T>(
        db: &'a mut Db<'db>,
        merchant: &MerchantId,
        rules: &'a Rules,
        clock: &Clock,
        job: impl FnOnce(&mut Work) -> Result<T>,
    ) -> Result<T> {
        let merchant = db.lock_merchant(merchant)?;
        // Read under the lock, so that a merchant's times never run against its order of events.
        let moment = clock.moment();
        let mut work = Self { db, merchant, books: Books::new(rules, moment.now), moment, credited: BTreeMap::new() };
        let outcome = job(&mut work)?;
        for ((day, asset), (amount, transfers)) in work.credited {
            work.db.add_volume(Volume { merchant: work.merchant.id.clone(), day, asset, amount, transfers })?;
        }
        outbox::publish(work.db, &mut work.merchant, &work.books.events, rules, &mut work.moment)?;
        Ok(outcome)
    }

    /// Call once for a transfer that may just have been credited.
    pub(super) fn count_if_credited(&mut self, transfer: &Transfer) {
        if transfer.status == TransferStatus::Credited {
            let movement = &transfer.movement;
            let (amount, count) =
                self.credited.entry((movement.closed_at.start_of_day(), movement.asset.clone())).or_default();
            *amount += movement.amount;
            *count += 1;
        }
    }

    /// Lends `decide` what is known of the customer who pays `intent` from `sender`, if they are
    /// subject to binding, and saves their binding if it changed.
    pub(super) fn with_payer(
        &mut self,
        intent: &mut Intent,
        sender: Option<Address>,
        decide: impl FnOnce(&mut Books, &mut Intent, Option<&mut Payer>),
    ) -> Result<()> {
        let customer = intent.customer_id.clone().filter(|_| self.merchant.bind_customers);
        let Some((customer_id, sender)) = customer.zip(sender) else {
            decide(&mut self.books, intent, None);
            return Ok(());
        };
        let merchant = self.merchant.id.clone();
        let before = self.db.binding(&merchant, &customer_id)?;
        let sender_is_taken = self.db.is_bound_to_another(&merchant, &sender, &customer_id)?;
        let mut payer = Payer { merchant, customer_id, binding: before.clone(), sender_is_taken };
        decide(&mut self.books, intent, Some(&mut payer));
        payer
            .binding
            .filter(|binding| before.as_ref() != Some(binding))
            .map_or(Ok(()), |binding| self.db.save_binding(&binding))
    }

    /// Passes an incoming transfer through the reconciler. The caller saves it and the intent.
    pub(super) fn reconcile(&mut self, transfer: &mut Transfer, intent: Option<&mut Intent>) -> Result<()> {
        match intent {
            Some(intent) => self.with_payer(intent, transfer.movement.payer(), |books, intent, payer| {
                books.receive(transfer, Some(intent), payer)
            })?,
            None => self.books.receive(transfer, None, None),
        }
        self.count_if_credited(transfer);
        Ok(())
    }
}
