//! Every transfer and payout is saved here, so that the sums which are kept of them follow.

use std::mem;

use super::MerchantTx;
use crate::{
    domain::{AddressId, AnyTransfer, Entry, IntentId, Payout, Pile, Tallies, Transfer, TransferStatus},
    store::Result,
};

/// Money to add to what it names. An intent's money is also its link's.
struct Named {
    intent: Option<IntentId>,
    address: Option<AddressId>,
    pile: Pile,
}

impl Named {
    fn by(transfer: &Transfer, pile: Pile) -> Self {
        Self { intent: transfer.intent.clone(), address: transfer.address.clone(), pile }
    }
}

impl MerchantTx<'_, '_> {
    pub(super) fn store_new_transfers(&mut self) -> Result<()> {
        let transfers = mem::take(&mut self.new_transfers);
        self.db.insert_all(&transfers)?;
        self.post(transfers.iter().filter_map(Entry::of_transfer))?;

        let mut changes = Vec::new();
        for transfer in transfers.into_iter().filter_map(AnyTransfer::into_readable) {
            changes.extend(self.count(&transfer));
        }
        self.tally(changes)
    }

    /// For one that is stored already.
    pub(super) fn save_transfer(&mut self, transfer: &(impl Clone + Into<AnyTransfer>)) -> Result<()> {
        let transfer = transfer.clone().into();
        let before = self.db.transfer(&self.merchant.id, &transfer.id)?;
        self.db.update_transfer(&transfer)?;
        if let Some(effects) = &mut self.effects {
            effects.note_transfer(&transfer);
        }

        let Some((before, after)) = before.into_readable().zip(transfer.into_readable()) else { return Ok(()) };
        let changes = [self.take_back(&before), self.count(&after)];
        self.tally(changes.into_iter().flatten().collect())
    }

    /// `through` is the transfer that a refund is made through.
    pub(super) fn save_payout(&mut self, payout: &Payout, through: Option<&Transfer>) -> Result<()> {
        let before = self.db.any_payout(&payout.id)?;
        self.db.save(payout)?;
        if let Some(effects) = &mut self.effects {
            effects.payout = Some(payout.clone());
        }

        let mut piles = vec![Pile::of_refund(payout, through)];
        piles.extend(before.map(|before| Pile::of_refund(&before, through).reversed()));
        let named = |pile| match through {
            Some(transfer) => Named::by(transfer, pile),
            None => Named { intent: payout.intent.clone(), address: None, pile },
        };
        self.tally(piles.into_iter().map(named).collect())
    }

    fn count(&mut self, transfer: &Transfer) -> Option<Named> {
        if transfer.status == TransferStatus::Credited {
            self.totals.credit(&transfer.movement);
        }
        Some(Named::by(transfer, Pile::of_transfer(transfer)?))
    }

    fn take_back(&mut self, transfer: &Transfer) -> Option<Named> {
        if transfer.status == TransferStatus::Credited {
            self.totals.take_back(&transfer.movement);
        }
        Some(Named::by(transfer, Pile::of_transfer(transfer)?.reversed()))
    }

    fn tally(&mut self, changes: Vec<Named>) -> Result<()> {
        let mut intents: Vec<_> = changes.iter().filter_map(|change| change.intent.as_ref()).collect();
        intents.dedup();
        let links = self.db.links_of_intents(&intents)?;

        let mut tallies = Tallies::default();
        for Named { intent, address, pile } in changes {
            if let Some(address) = address {
                tallies.add(address.as_str(), pile);
            } else if let Some(intent) = intent {
                if let Some(link) = links.get(&intent) {
                    tallies.add(link.as_str(), pile.clone());
                }
                tallies.add(intent.as_str(), pile.without_credits());
            }
        }
        self.db.add_to_tallies(tallies)
    }
}
