//! One merchant's share of a transaction.

use std::{collections::BTreeSet, mem, time::Duration};

use super::{effects::Effects, parts::PartsTurnedAway};
use crate::{
    clock::Clock,
    delivery::outbox,
    domain::{
        Address, AnyTransfer, Event, Intent, LinkId, Merchant, MerchantId, Payer, Reconciler, Refusal, Rules,
        TxContext, books::totals::Totals,
    },
    store::{Db, JobError, Result},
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
    /// See [`super::News::clock_lead`].
    pub(super) clock_lead: Duration,
    /// `None` unless someone has asked for them.
    pub(super) effects: Option<Effects>,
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
        let mut tx = Self::new(db, merchant, rules, clock.context());
        let outcome = job(&mut tx)?;
        tx.finish()?;
        Ok(outcome)
    }

    pub(super) fn new(db: &'a mut Db<'db>, merchant: Merchant, rules: &'a Rules, context: TxContext) -> Self {
        Self {
            db,
            merchant,
            reconciler: Reconciler::new(rules, context.now),
            context,
            totals: Totals::default(),
            new_transfers: Vec::new(),
            parts_turned_away: PartsTurnedAway::default(),
            links_to_review: BTreeSet::new(),
            clock_lead: Duration::ZERO,
            effects: None,
        }
    }

    /// Stores what follows from the work so far, and gives the events that it has published.
    pub(super) fn finish(&mut self) -> Result<Vec<Event>> {
        self.follow_up_settlements()?;
        self.db.add_to_totals(mem::take(&mut self.totals))?;

        let events = mem::take(&mut self.reconciler.events);
        outbox::publish(self.db, &mut self.merchant, &events, self.reconciler.rules, &mut self.context)?;
        Ok(events)
    }

    /// For whatever asks a payer for money.
    pub(super) fn require_selling(&mut self) -> crate::Result<()> {
        self.merchant.require_enabled()?;
        self.require_watched()
    }

    /// A merchant that has left the settings has no key, but a platform's key and its own links can still reach it.
    pub(super) fn require_watched(&mut self) -> crate::Result<()> {
        let Merchant { id, account, from_settings, disabled, .. } = &self.merchant;
        if *from_settings && !disabled {
            return Ok(());
        }
        if self.db.account(account)?.is_some_and(|account| account.merchant == *id && account.checkpoint.is_some()) {
            return Ok(());
        }
        let why = format!("the account of the merchant {id} is no longer watched for it");
        Err(Refusal::conflict("merchant_disabled", why).into())
    }

    pub(super) fn save_intent(&mut self, intent: &Intent) -> Result<()> {
        if !intent.state.is_open() && !intent.paid.is_zero() {
            self.links_to_review.extend(intent.link.clone());
        }
        let shares = self.reconciler.shares.take(&intent.id);
        if !intent.state.is_settled() {
            self.db.save_shares(&intent.id, &shares)?;
        }
        self.update_intent(intent)
    }

    /// Without a review of its invoice.
    pub(super) fn update_intent(&mut self, intent: &Intent) -> Result<()> {
        if let Some(effects) = &mut self.effects {
            effects.intents.insert(intent.id.clone(), intent.clone());
        }
        self.db.update_intent(intent)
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
        let mut payer = Payer {
            merchant,
            intent: intent.id.clone(),
            customer_id,
            binding: before.clone(),
            sender,
            sender_is_taken,
        };
        decide(&mut self.reconciler, intent, Some(&mut payer));

        if payer.binding != before
            && let Some(binding) = &payer.binding
        {
            self.db.save(binding)?;
        }
        Ok(())
    }
}
