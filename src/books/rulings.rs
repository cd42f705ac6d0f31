//! Keeps the doubts: opens and ends them as the providers' words come in.

use std::collections::HashMap;

use super::{MerchantTx, coverage::Owner};
use crate::{
    domain::{
        Doubt, DoubtStatus, Found, Ruling, Spot, Verdict, WatchScope,
        doubts::doubt::{Consequence, Vouched},
    },
    store::{Load, Result},
};

/// What the disputes of one account or contract may weigh, and those of all. An ordinary one weighs one.
const ROOM_FOR_ONE: u32 = 1000;
const ROOM_FOR_ALL: u32 = 10_000;
/// Past that, an open payment's first dispute is still listed, unless it weighs more than this.
const ROOM_FOR_A_PAYMENT: u32 = 4;

/// Whether it is worth reading again what has found no room.
pub(crate) fn has_room_again(load: Load) -> bool {
    load.of_subject <= ROOM_FOR_ONE / 2 && load.in_all <= ROOM_FOR_ALL / 2
}

#[derive(Default)]
pub(super) struct Applied {
    pub vouched: Vec<Vouched>,
    pub changed: usize,
    pub disputed: usize,
    pub left_out: Option<Spot>,
}

impl MerchantTx<'_, '_> {
    /// Gives what is then to be stored.
    pub(super) fn apply_rulings(&mut self, owner: &Owner, rulings: Vec<Ruling>) -> Result<Applied> {
        let positions: Vec<_> = rulings.iter().map(|ruling| ruling.spot.position).collect();
        let doubts = self.db.doubts_at(&owner.subject, owner.epoch, &positions)?;
        let mut doubts: HashMap<_, _> = doubts.into_iter().map(|doubt| (doubt.position, doubt)).collect();

        let mut applied = Applied::default();
        let mut load = None;
        for mut ruling in rulings {
            let before = doubts.remove(&ruling.spot.position);
            let verdict = std::mem::replace(&mut ruling.verdict, Verdict::Disputed);
            let consequence = Consequence::of(verdict, before.as_ref());
            let new = |status| Doubt::new(owner.merchant.clone(), owner.epoch, &ruling, status);
            let mut is_changed = consequence.status != before.as_ref().map(|doubt| doubt.status);

            match (before, consequence.status) {
                (Some(doubt), _) => self.follow_up(doubt, Some(&ruling), &consequence)?,
                (None, None) => {}
                (None, Some(DoubtStatus::Disputed)) => {
                    applied.disputed += 1;
                    is_changed = self.open_dispute(&new(DoubtStatus::Disputed), &mut load)?;
                    if !is_changed {
                        applied.left_out.get_or_insert(ruling.spot);
                    }
                }
                (None, Some(status)) => {
                    let taken = consequence.vouched.as_ref().map(|vouched| vouched.found.clone());
                    self.db.save_doubt(&Doubt { taken, words: Vec::new(), ..new(status) })?;
                }
            }
            applied.changed += usize::from(is_changed);
            applied.vouched.extend(consequence.vouched);
        }
        Ok(applied)
    }

    /// Says whether it found room. If not, the open intents that it names are held all the same.
    fn open_dispute(&mut self, dispute: &Doubt, load: &mut Option<Load>) -> Result<bool> {
        let load = match load {
            Some(load) => load,
            None => load.insert(self.db.load_of_disputes(&dispute.subject)?),
        };
        let weight = dispute.weight();
        let with_it =
            Load { of_subject: load.of_subject.saturating_add(weight), in_all: load.in_all.saturating_add(weight) };
        let fits = with_it.of_subject <= ROOM_FOR_ONE && with_it.in_all <= ROOM_FOR_ALL;
        if !fits && !self.hold_without_room(dispute)? {
            return Ok(false);
        }

        *load = with_it;
        warn_of(dispute);
        self.db.save_doubt(dispute)?;
        Ok(true)
    }

    /// Holds the open intents that it names, unless it is to be listed for the sake of one. Says whether it is.
    fn hold_without_room(&mut self, dispute: &Doubt) -> Result<bool> {
        let WatchScope::Account(account) = &dispute.subject else { return Ok(false) };
        let named = self.db.intents_by_reference(account, &Vec::from_iter(dispute.references()))?;
        for reference in named.iter().filter(|intent| intent.state.is_open()).filter_map(|it| it.memo.reference()) {
            if dispute.weight() <= ROOM_FOR_A_PAYMENT && !self.db.is_disputed(account, &reference)? {
                return Ok(true);
            }
            self.db.hold_without_dispute(&dispute.spot(), &reference)?;
        }
        Ok(false)
    }

    /// Brings a stored doubt up to date, and with it the transfers that were stored on one word.
    pub(super) fn follow_up(
        &mut self,
        before: Doubt,
        ruling: Option<&Ruling>,
        consequence: &Consequence,
    ) -> Result<()> {
        if consequence.status != Some(before.status)
            && let Some(taken) = &before.taken
        {
            self.mark_taken(&before, taken, consequence)?;
        }
        let Some(status) = consequence.status else { return self.db.delete_doubt(&before) };

        let mut doubt = Doubt { status, ..before.clone() };
        if status == DoubtStatus::Disputed
            && let Some(ruling) = ruling
        {
            doubt.hear_again(&ruling.words, ROOM_FOR_A_PAYMENT);
        }
        if doubt == before {
            return Ok(());
        }
        if before.status == DoubtStatus::Unconfirmed {
            warn_of(&doubt);
        }
        self.db.save_doubt(&doubt)
    }

    fn mark_taken(&mut self, doubt: &Doubt, taken: &Found, consequence: &Consequence) -> Result<()> {
        for mut transfer in self.db.transfers_at(&self.merchant.id, &[doubt.position])? {
            if transfer.epoch != doubt.epoch || !taken.seen.contains(&transfer.movement) {
                continue;
            }
            let vouching = consequence.vouched.as_ref().filter(|it| it.found.seen.contains(&transfer.movement));
            transfer.disputed = vouching.is_none();
            transfer.confirmations = vouching.map_or(transfer.confirmations, |vouched| vouched.confirmations);
            self.db.update_confirmations(&transfer)?;
        }
        Ok(())
    }
}

fn warn_of(dispute: &Doubt) {
    let is_stored = dispute.taken.is_some();
    tracing::warn!(merchant = %dispute.merchant, dispute = %dispute.id, is_stored, "the providers disagree");
}
