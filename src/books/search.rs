//! Finds whatever an id, order, customer, payer, memo, muxed address, sender, hash or page's URL stands for.

use std::{cmp::Reverse, collections::HashSet};

use url::Url;

use crate::{
    domain::{
        Address, AnyTransfer, Delivery, DepositAddress, Intent, Link, Memo, MerchantId, Payout, Reference, TransferId,
        TransferStatus,
        webhooks::event::{SENT_SUBJECT, STRAY_SUBJECT},
    },
    store::{Cursor, Db, Listed, Page, Result, TransferFilter, Window},
};

const SUBJECTS_OF_DELIVERIES: usize = 20;
const MOST_DELIVERIES: usize = 1000;

/// Each kind is newest first.
#[derive(Default)]
pub(crate) struct Matches {
    pub intents: Vec<Intent>,
    pub transfers: Vec<AnyTransfer>,
    pub payouts: Vec<Payout>,
    pub addresses: Vec<DepositAddress>,
    pub links: Vec<Link>,
    pub next: Option<Cursor>,
}

/// The limit is for each kind. What the transfers were for comes on top of that.
pub(crate) fn search(db: &mut Db, merchant: &MerchantId, text: &str, window: &Window) -> Result<Matches> {
    let text = text.trim();
    let page_id = id_in_url(text);
    let text = page_id.as_deref().unwrap_or(text);
    let address: Option<Address> = text.to_ascii_uppercase().parse().ok();
    let mut references: Vec<_> = Memo::readings_of(text).iter().filter_map(Memo::reference).collect();
    let mut filters = vec![
        TransferFilter { memo: Some(text.to_owned()), ..TransferFilter::default() },
        TransferFilter { tx_hash: Some(text.to_ascii_lowercase()), ..TransferFilter::default() },
    ];
    if let Some((plain, muxed_id)) = address.as_ref().map(Address::unmux) {
        let is_own = db.account(&plain.account())?.is_some_and(|account| merchant.covers(&account.merchant));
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
        links: items_of(db.search_links(merchant, text, window)?, &mut ends),
        ..Matches::default()
    };
    for filter in filters {
        matches.transfers.extend(items_of(db.list_transfers(merchant, &filter, window)?, &mut ends));
    }
    if window.after.is_none() {
        let by_id = db.find_transfer(merchant, &TransferId::unchecked(text.to_ascii_lowercase()))?;
        matches.transfers.extend(window.page_of(Vec::from_iter(by_id)).items);
    }

    matches.end_at(ends.into_iter().max());
    matches.add_subjects_of_transfers(db, merchant)?;
    Ok(matches)
}

/// Of a checkout, a deposit's page or a link, as a customer would paste it.
fn id_in_url(text: &str) -> Option<String> {
    let url = Url::parse(text).ok()?;
    let segments: Vec<_> = url.path_segments()?.filter(|segment| !segment.is_empty()).collect();
    match segments[..] {
        [.., "pay" | "deposit" | "l", id] => Some(id.to_owned()),
        _ => None,
    }
}

/// The webhooks about what a search finds: up to 1,000, about the latest 20 of each kind.
pub(crate) fn deliveries(db: &mut Db, merchant: &MerchantId, text: &str) -> Result<Vec<Delivery>> {
    let matches = search(db, merchant, text, &Window::first(SUBJECTS_OF_DELIVERIES))?;
    let mut subjects: Vec<_> = matches.intents.iter().map(|intent| intent.id.to_string()).collect();
    subjects.extend(matches.payouts.iter().map(|payout| payout.id.to_string()));
    for transfer in &matches.transfers {
        let start = if transfer.status == TransferStatus::Sent { SENT_SUBJECT } else { STRAY_SUBJECT };
        subjects.push(format!("{start}{}", transfer.id));
    }
    subjects.extend(matches.addresses.iter().map(|address| address.id.to_string()));

    let mut found = Vec::new();
    for subject in subjects {
        found.extend(db.deliveries_about(merchant, &subject, MOST_DELIVERIES - found.len())?);
    }

    // A hash stands for its own deposits, and not for all those of their addresses.
    let is_named = |transfer: &&AnyTransfer| {
        let names = [Some(transfer.id.as_str()), transfer.heading().tx_hash];
        names.into_iter().flatten().any(|name| name.eq_ignore_ascii_case(text.trim()))
    };
    let named: Vec<_> = matches.transfers.iter().filter(is_named).map(|it| format!("\"{}\"", it.id)).collect();
    if !named.is_empty() {
        found.retain(|delivery| !delivery.is_deposit() || named.iter().any(|id| delivery.body.contains(id)));
    }
    Ok(found)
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
        tidy(&mut self.links, end.as_ref());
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
