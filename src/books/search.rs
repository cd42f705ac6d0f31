//! Finds whatever an id, order, customer, memo, muxed address, sender or hash stands for.

use std::{cmp::Reverse, collections::HashSet};

use crate::{
    domain::{Address, AnyTransfer, DepositAddress, Intent, Memo, MerchantId, Payout, Reference, TransferId},
    store::{Cursor, Db, Listed, Page, Result, TransferFilter, Window},
};

/// Each kind is newest first.
#[derive(Default)]
pub(crate) struct Matches {
    pub intents: Vec<Intent>,
    pub transfers: Vec<AnyTransfer>,
    pub payouts: Vec<Payout>,
    pub addresses: Vec<DepositAddress>,
    pub next: Option<Cursor>,
}

/// The limit is for each kind. What the transfers were for comes on top of that.
pub(crate) fn search(db: &mut Db, merchant: &MerchantId, text: &str, window: &Window) -> Result<Matches> {
    let text = text.trim();
    let address: Option<Address> = text.to_ascii_uppercase().parse().ok();
    let mut references: Vec<_> = Memo::readings_of(text).iter().filter_map(Memo::reference).collect();
    let mut filters = vec![
        TransferFilter { memo: Some(text.to_owned()), ..TransferFilter::default() },
        TransferFilter { tx_hash: Some(text.to_ascii_lowercase()), ..TransferFilter::default() },
    ];
    if let Some((plain, muxed_id)) = address.as_ref().map(Address::unmux) {
        let is_own = db.accounts_of_merchant(merchant)?.iter().any(|own| own.id.as_str() == plain.as_str());
        match muxed_id {
            Some(id) if is_own => {
                references.push(Reference::number(id));
                filters.push(TransferFilter { memo: Some(id.to_string()), ..TransferFilter::default() });
            }
            _ => filters.push(TransferFilter { sender: Some(plain), ..TransferFilter::default() }),
        }
    }

    let mut ends = Vec::new();
    let mut matches = Matches {
        intents: items_of(db.search_intents(merchant, text, &references, window)?, &mut ends),
        addresses: items_of(db.search_addresses(merchant, text, &references, window)?, &mut ends),
        payouts: items_of(db.search_payouts(merchant, text, &address, window)?, &mut ends),
        ..Matches::default()
    };
    for filter in filters {
        matches.transfers.extend(items_of(db.list_transfers(merchant, &filter, window)?, &mut ends));
    }
    if window.after.is_none() {
        matches.transfers.extend(db.find_transfer(merchant, &TransferId::unchecked(text.to_ascii_lowercase()))?);
    }

    matches.end_at(ends.into_iter().max());
    matches.add_subjects_of_transfers(db, merchant)?;
    Ok(matches)
}

/// Notes where the page ends, if its list goes on.
fn items_of<T>(page: Page<T>, ends: &mut Vec<Cursor>) -> Vec<T> {
    ends.extend(page.next);
    page.items
}

fn tidy<T: Listed>(items: &mut Vec<T>, end: Option<&Cursor>) {
    items.retain(|item| end.is_none_or(|end| item.cursor() >= *end));
    items.sort_by_cached_key(|item| Reverse(item.cursor()));
    items.dedup_by_key(|item| item.cursor());
}

impl Matches {
    /// One cursor serves every kind, so all stop where the first list that goes on does.
    fn end_at(&mut self, end: Option<Cursor>) {
        tidy(&mut self.intents, end.as_ref());
        tidy(&mut self.transfers, end.as_ref());
        tidy(&mut self.payouts, end.as_ref());
        tidy(&mut self.addresses, end.as_ref());
        self.next = end;
    }

    fn add_subjects_of_transfers(&mut self, db: &mut Db, merchant: &MerchantId) -> Result<()> {
        let intents: HashSet<_> = self.transfers.iter().filter_map(|transfer| transfer.intent.as_ref()).collect();
        self.intents.extend(db.intents(&Vec::from_iter(intents))?);
        for transfer in &self.transfers {
            if let Some(id) = &transfer.address {
                self.addresses.push(db.address(merchant, id)?);
            }
            if let Some(id) = &transfer.payout {
                self.payouts.push(db.payout(merchant, id)?);
            }
        }
        tidy(&mut self.intents, None);
        tidy(&mut self.payouts, None);
        tidy(&mut self.addresses, None);
        Ok(())
    }
}
