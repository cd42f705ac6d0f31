//! The checks that compare the books with the chain: what is stored, what is settled, and what is late.

use std::collections::{BTreeMap, HashMap};

use lumenhook::domain::{AnyTransfer, Intent, OnChain, Time, Transfer};

use super::{Facts, Fate, Stored, Truth};

/// Money that closed longer than this before an intent was made, by the service's clock, is not for it.
pub(super) const CLOCK_SKEW_MILLIS: i64 = 60_000;
pub(super) const DUST_BELOW: i128 = 100_000;

/// How often something may be stored, and how often it is.
#[derive(Debug, Default)]
struct Count {
    least: u32,
    most: u32,
    stored: u32,
}

impl Count {
    fn expect(&mut self, is_required: bool) {
        self.most += 1;
        if is_required {
            self.least += 1;
        }
    }

    fn is_right(&self) -> bool {
        (self.least..=self.most).contains(&self.stored)
    }
}

fn hash(transfer: &Transfer<impl OnChain>) -> &str {
    transfer.heading().tx_hash.unwrap_or_default()
}

fn reason(transfer: &Transfer) -> &'static str {
    transfer.reason.map_or("", |reason| reason.as_str())
}

fn is_in_time(closed_at: Time, intent: &Intent) -> bool {
    (intent.created_at.millis() - CLOCK_SKEW_MILLIS..=intent.expires_at.millis()).contains(&closed_at.millis())
}

impl Truth {
    /// Whether the watchers must have found it, in its turn.
    fn was_there_to_read(&self) -> bool {
        self.fate == Fate::Kept && !self.was_garbled
    }
}

impl Stored {
    /// For when the watchers have caught up. A record that they could not read counts as stored.
    pub fn has_all_that_was_read(&self, facts: &Facts) -> Result<(), String> {
        let mut counts: BTreeMap<_, Count> = BTreeMap::new();
        for truth in &facts.chain {
            counts
                .entry((truth.tx_hash.as_str(), truth.account.as_str()))
                .or_default()
                .expect(truth.fate == Fate::Kept);
        }
        let transfers = self.with_placeholders();
        for transfer in &transfers {
            counts.entry((hash(transfer), transfer.heading().account.as_str())).or_default().stored += 1;
        }
        counts.retain(|_, count| !count.is_right());
        check!(counts.is_empty(), "stored once: the watchers stored too many or too few of {counts:?}");
        Ok(())
    }

    pub(super) fn stored_once(&self, facts: &Facts) -> Result<(), String> {
        let mut counts: BTreeMap<_, Count> = BTreeMap::new();
        let mut by_hash = HashMap::new();
        for truth in &facts.chain {
            let key =
                (truth.tx_hash.as_str(), truth.account.as_str(), truth.is_incoming, truth.stroops, truth.asset.clone());
            counts.entry(key).or_default().expect(truth.fate != Fate::Erased);
            by_hash.insert(truth.tx_hash.as_str(), truth);
        }

        for placeholder in &self.placeholders {
            let can_never_be_read = |truth: &&Truth| truth.was_garbled && truth.fate == Fate::Erased;
            let is_excused = by_hash.get(hash(placeholder)).is_some_and(can_never_be_read);
            check!(is_excused, "stored once: {} is still unreadable", placeholder.id);
        }
        for transfer in &self.transfers {
            let movement = &transfer.movement;
            if let Some(truth) = by_hash.get(hash(transfer)) {
                let is_in_place = truth
                    .closed_at
                    .is_none_or(|at| at == movement.closed_at && truth.ledger == movement.position.ledger());
                check!(is_in_place, "stored once: {} has another time or ledger than {truth:?}", transfer.id);
            }
            let is_incoming = transfer.status.as_str() != "sent";
            let stroops = movement.amount.stroops();
            let key = (hash(transfer), movement.account.as_str(), is_incoming, stroops, movement.asset.to_string());
            counts.entry(key).or_default().stored += 1;
        }
        counts.retain(|_, count| !count.is_right());
        check!(counts.is_empty(), "stored once: these are too many or too few in the store: {counts:?}");
        Ok(())
    }

    /// Starts from the chain, so it does not matter what became of the transfers.
    pub(super) fn paid_intents_are_settled(&self, facts: &Facts) -> Result<(), String> {
        let mut payments: HashMap<_, Vec<&Truth>> = HashMap::new();
        for truth in facts.chain.iter().filter(|truth| truth.is_incoming && truth.was_there_to_read()) {
            payments.entry((truth.intent.as_deref(), truth.account.as_str())).or_default().push(truth);
        }

        for intent in &self.intents {
            let id = intent.id.as_str();
            let mut paid = 0;
            for truth in payments.get(&(Some(id), intent.account.as_str())).into_iter().flatten() {
                // Dust that came before the choice of an asset was dismissed.
                let may_be_dismissed = intent.options.is_some() && truth.stroops < DUST_BELOW;
                if truth.asset == intent.asset.to_string()
                    && !may_be_dismissed
                    && !self.may_have_given_way(intent, truth.stroops)
                    && truth.closed_at.is_none_or(|at| is_in_time(at, intent))
                {
                    paid += truth.stroops;
                }
            }
            let is_paid = paid >= intent.amount.stroops() - intent.tolerance.stroops();
            let is_settled = ["completed", "overpaid"].contains(&intent.state.as_str());
            if is_paid && !is_settled {
                let is_excused = facts.cancelled.contains(id) || self.may_have_been_reviewed(intent);
                check!(is_excused, "on time: {id} was paid in full and in time, and is {}", intent.state);
            }
        }
        Ok(())
    }

    pub(super) fn deadlines_are_fair(&self, facts: &Facts) -> Result<(), String> {
        let intents: HashMap<_, _> = self.intents.iter().map(|intent| (intent.id.as_str(), intent)).collect();
        let incoming = facts.chain.iter().filter(|truth| truth.is_incoming);
        let meant: HashMap<_, _> =
            incoming.map(|truth| ((truth.tx_hash.as_str(), truth.account.as_str()), truth)).collect();

        for transfer in &self.transfers {
            let reason = reason(transfer);
            if transfer.status.as_str() == "sent" {
                continue;
            }
            let Transfer { id, movement, .. } = transfer;
            let truth = meant[&(hash(transfer), movement.account.as_str())];
            let intent = truth.intent.as_ref().and_then(|id| intents.get(id.as_str()));
            let is_owed =
                intent.is_some_and(|intent| intent.asset == movement.asset && is_in_time(movement.closed_at, intent));
            if is_owed {
                // The merchant may have assigned it to another intent.
                let named = transfer.intent.as_ref().and_then(|id| intents.get(id.as_str()));
                let is_excused = ["", "already_settled", "cancelled", "payer_in_review"].contains(&reason)
                    || (reason == "dust" && movement.amount.stroops() < DUST_BELOW)
                    || (reason == "wrong_asset"
                        && named.is_some_and(|intent| self.may_have_given_way(intent, movement.amount.stroops())))
                    || (reason == "found_late" && !truth.was_there_to_read());
                check!(is_excused, "on time: {id} paid {:?} in time, and is {reason}", truth.intent);
            }

            let credited_to = if reason.is_empty() { transfer.intent.as_ref().map(|id| id.as_str()) } else { None };
            if credited_to.is_some_and(|id| !facts.touched_by_hand.contains(id)) {
                let is_late = intent.is_some_and(|intent| movement.closed_at > intent.expires_at);
                check!(
                    !is_late && credited_to == truth.intent.as_deref(),
                    "on time: {id} was credited, though late or not meant for {credited_to:?}"
                );
            }
        }
        Ok(())
    }

    pub(super) fn overdue_intents_are_expired(&self, facts: &Facts) -> Result<(), String> {
        for intent in &self.intents {
            let is_open = ["pending", "underpaid"].contains(&intent.state.as_str());
            if is_open && intent.expires_at.millis() < facts.all_expired_before {
                let holds_it = |transfer: &AnyTransfer| transfer.held && transfer.intent.as_ref() == Some(&intent.id);
                check!(self.with_placeholders().iter().any(holds_it), "on time: {} never expired", intent.id);
            }
        }
        Ok(())
    }
}
