//! Addresses for memos that were handed out elsewhere, one at a time or a file of them.

use std::collections::{BTreeMap, HashMap};

use super::MerchantTx;
use crate::{
    domain::{
        Account, AddressStatus, DepositAddress, IntentId, Reason, Reference, Time, Transfer, TransferId, TransferStatus,
    },
    store::Result,
};

const TRANSFERS_AT_ONCE: usize = 200;

/// What has become of an address that was asked for.
pub(super) enum Placed {
    New(DepositAddress),
    /// Its customer already had this one, with the same memo. It may be closed.
    Existing(DepositAddress),
    TakenByAddress(DepositAddress),
    TakenByPayment(IntentId),
}

/// How many stored transfers have gone each way.
#[derive(Default)]
pub(crate) struct TakenOver {
    pub credited: usize,
    /// They are from before the cut-over.
    pub dismissed: usize,
    /// There is no cut-over, or they are refunded, disputed or in another asset.
    pub left: usize,
}

/// Call `place` for all addresses, and then `take_over_transfers`.
pub(crate) struct MovingIn {
    /// The cut-over that the merchant has named. Without one, no stored transfer changes.
    since: Option<Time>,
    /// How many addresses that were there before have taken it.
    pub moved: usize,
    /// The stored transfers that may be these addresses'.
    waiting: Vec<TransferId>,
}

impl MovingIn {
    pub(super) fn new(since: Option<Time>) -> Self {
        Self { since, moved: 0, waiting: Vec::new() }
    }

    /// Stores those whose memos are free. No two of `wanted` have the same reference.
    pub(super) fn place(&mut self, tx: &mut MerchantTx, wanted: Vec<DepositAddress>) -> Result<Vec<Placed>> {
        let mut holders = holders_of(tx, &wanted)?;
        let mut placed = Vec::new();
        let mut new = Vec::new();
        for address in wanted {
            let holder = address.memo.reference().and_then(|reference| holders.remove(&reference));
            placed.push(match holder {
                Some(Placed::TakenByAddress(held)) if is_same_customers(&held, &address) => {
                    Placed::Existing(self.with_cut_over(tx, held)?)
                }
                Some(taken) => taken,
                None => {
                    new.push(address.clone());
                    Placed::New(address)
                }
            });
        }
        tx.db.insert_all(&new)?;

        let mut memos = Vec::new();
        for outcome in &placed {
            if let Placed::New(address) | Placed::Existing(address) = outcome
                && address.status == AddressStatus::Active
            {
                memos.push(&address.memo);
            }
        }
        self.waiting.extend(tx.db.unknown_with(&tx.merchant.id, &memos)?);
        Ok(placed)
    }

    fn with_cut_over(&mut self, tx: &mut MerchantTx, mut address: DepositAddress) -> Result<DepositAddress> {
        if let Some(since) = self.since
            && address.move_cut_over(since, tx.context.now)
        {
            tx.db.update_address(&address)?;
            self.moved += 1;
        }
        Ok(address)
    }

    /// Decides the stored transfers anew, in chain order, as if their addresses had been there when they came.
    pub(super) fn take_over_transfers(mut self, tx: &mut MerchantTx) -> Result<TakenOver> {
        let Some(since) = self.since else { return Ok(TakenOver { left: self.waiting.len(), ..TakenOver::default() }) };
        if self.moved > 0 {
            self.waiting.extend(tx.db.dismissed_by_cut_overs(&tx.merchant.id, since)?);
        }
        self.waiting.sort_by_cached_key(|id| (id.epoch(), id.position(), id.clone()));
        self.waiting.dedup();

        let mut counts = TakenOver::default();
        for ids in self.waiting.chunks(TRANSFERS_AT_ONCE) {
            let mut transfers = Vec::new();
            for id in ids {
                transfers.extend(tx.db.transfer(&tx.merchant.id, id)?.into_readable());
            }
            take_over(tx, transfers, since, &mut counts)?;
            // So that their events do not pile up in memory.
            tx.finish()?;
        }
        Ok(counts)
    }
}

fn is_same_customers(held: &DepositAddress, wanted: &DepositAddress) -> bool {
    held.merchant == wanted.merchant && held.customer_id.is_some() && held.customer_id == wanted.customer_id
}

fn holders_of(tx: &mut MerchantTx, wanted: &[DepositAddress]) -> Result<HashMap<Reference, Placed>> {
    let references: Vec<_> = wanted.iter().filter_map(|address| address.memo.reference()).collect();
    let mut holders = HashMap::new();
    for intent in tx.db.intents_by_reference(&tx.merchant.account, &references)? {
        holders.extend(intent.memo.reference().zip(Some(Placed::TakenByPayment(intent.id))));
    }
    for address in tx.db.addresses_by_reference(&tx.merchant.account, &references)? {
        holders.extend(address.memo.reference().zip(Some(Placed::TakenByAddress(address))));
    }
    Ok(holders)
}

fn take_over(tx: &mut MerchantTx, transfers: Vec<Transfer>, since: Time, counts: &mut TakenOver) -> Result<()> {
    let mut references: BTreeMap<Account, Vec<Reference>> = BTreeMap::new();
    for heading in transfers.iter().map(Transfer::heading) {
        references.entry(heading.account.clone()).or_default().extend(heading.reference());
    }
    let mut addresses = tx.load_addresses(references)?;

    for mut transfer in transfers {
        let Some(address) = addresses.named_by(transfer.heading()) else { continue };
        let closed_at = transfer.movement.closed_at;
        let is_waiting = match (transfer.status, transfer.reason) {
            (TransferStatus::Unmatched, Some(Reason::UnknownReference)) => true,
            (TransferStatus::Dismissed, Some(Reason::BeforeAddress)) => address.since <= Some(closed_at),
            _ => false,
        };
        if !is_waiting {
            continue;
        }
        // An address that has kept an earlier start would credit what the merchant has just left to the old system.
        let is_the_old_systems = closed_at < since && address.since != Some(since);
        if is_the_old_systems || !transfer.refunded.is_zero() || transfer.disputed {
            counts.left += 1;
            continue;
        }
        tx.reconciler.receive_deposit(&mut transfer, address);
        tx.save_transfer(&transfer)?;
        match transfer.status {
            TransferStatus::Credited => counts.credited += 1,
            _ if transfer.reason == Some(Reason::BeforeAddress) => counts.dismissed += 1,
            _ => counts.left += 1,
        }
    }
    tx.save_addresses(&addresses)
}
