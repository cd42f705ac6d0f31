//! The checks of deposit addresses, of the choice among options, and of links.

use std::collections::HashMap;

use lumenhook::domain::{Asset, Intent, Transfer};
use serde_json::Value;

use super::{
    Facts, Stored,
    chain::{CLOCK_SKEW_MILLIS, DUST_BELOW},
};
use crate::support::{text, usdc};

fn is_credited(transfer: &Transfer) -> bool {
    transfer.status.as_str() == "credited"
}

impl Stored {
    pub(super) fn deposits_are_told(&self, facts: &Facts) -> Result<(), String> {
        self.deposits_are_credited(facts)?;
        for address in &self.addresses {
            let id = address.id.as_str();
            let mut expected = Vec::new();
            for transfer in self.transfers.iter().filter(|transfer| transfer.address.as_ref() == Some(&address.id)) {
                if is_credited(transfer) {
                    expected.push(format!("{} {}", transfer.id, transfer.movement.amount));
                }
            }

            let mut told = Vec::new();
            for event in self.events.iter().filter(|event| event.name == "deposit.received") {
                let data: Value = serde_json::from_str(&event.data).unwrap();
                if data["address_id"] == id {
                    told.push(format!("{} {}", text(&data["transfer_id"]), text(&data["amount"])));
                    check!(data["sequence"] == told.len(), "deposits: the events of {id} do not count up");
                }
            }
            expected.sort();
            told.sort();
            check!(told == expected, "deposits: {id} was credited {expected:?}, but tells {told:?}");
        }
        Ok(())
    }

    /// Starts from what the payer meant.
    fn deposits_are_credited(&self, facts: &Facts) -> Result<(), String> {
        let mut meant = HashMap::new();
        for truth in facts.chain.iter().filter(|truth| truth.is_incoming) {
            meant.insert((truth.tx_hash.as_str(), truth.account.as_str()), truth.intent.as_deref());
        }

        for transfer in self.transfers.iter().filter(|it| it.status.as_str() != "sent") {
            let Transfer { id, movement, .. } = transfer;
            let meant_for = meant[&(movement.tx_hash.as_deref().unwrap_or_default(), movement.account.as_str())];
            let credited_to =
                if is_credited(transfer) { transfer.address.as_ref().map(|id| id.as_str()) } else { None };
            if let Some(address) = credited_to {
                let is_fair = credited_to == meant_for || facts.touched_by_hand.contains(address);
                check!(is_fair, "deposits: {id} was credited to {address}, and not meant for it");
            }

            let Some(address) = self.addresses.iter().find(|it| Some(it.id.as_str()) == meant_for) else { continue };
            let is_listed = [Asset::Native, usdc()].contains(&movement.asset);
            let is_after_it = movement.closed_at.millis() >= address.created_at.millis() - CLOCK_SKEW_MILLIS;
            let is_dust = movement.amount.stroops() < DUST_BELOW;
            if is_listed && is_after_it && !is_dust && !facts.cancelled.contains(address.id.as_str()) {
                check!(
                    credited_to == meant_for,
                    "deposits: {id} was meant for {}, and is {}",
                    address.id,
                    transfer.status
                );
            }
            check!(is_listed || credited_to.is_none(), "deposits: {id} was credited in an asset that is not listed");
        }
        Ok(())
    }

    /// Whether so little of the intent's present asset may have met a greater share of another option.
    pub(super) fn may_have_given_way(&self, intent: &Intent, stroops: i128) -> bool {
        let is_of_another = |it: &Transfer| it.intent.as_ref() == Some(&intent.id) && it.movement.asset != intent.asset;
        intent.options.is_some() && stroops * 10 < intent.amount.stroops() && self.transfers.iter().any(is_of_another)
    }

    pub(super) fn money_chooses_the_asset(&self) -> Result<(), String> {
        for intent in &self.intents {
            let Some(options) = &intent.options else { continue };
            for transfer in self.transfers.iter().filter(|transfer| transfer.intent.as_ref() == Some(&intent.id)) {
                let is_offered = options.iter().any(|option| option.asset == transfer.movement.asset);
                if is_offered && transfer.reason.is_some_and(|reason| reason.as_str() == "wrong_asset") {
                    let has_chosen_another = intent.paid.stroops() > 0 && intent.asset != transfer.movement.asset;
                    check!(
                        has_chosen_another || self.may_have_given_way(intent, transfer.movement.amount.stroops()),
                        "choice: {} refused {}, an option",
                        intent.id,
                        transfer.id
                    );
                }
            }
        }
        Ok(())
    }

    pub(super) fn invoices_close_when_paid(&self) -> Result<(), String> {
        for link in self.links.iter().filter(|link| link.single_use) {
            let mut own = self.intents.iter().filter(|intent| intent.link.as_ref() == Some(&link.id));
            let is_paid = own.any(|intent| ["completed", "overpaid"].contains(&intent.state.as_str()));
            check!(is_paid == (link.status.as_str() == "closed"), "links: {} is {}", link.id, link.status);
        }
        Ok(())
    }
}
