//! What the store must say of itself, whatever the chain says.

use std::collections::HashMap;

use super::{Audit, Auditor, BATCH, describe};
use crate::{
    domain::{Account, AnyTransfer, Intent, TransferStatus, WatchedAccount, chain::identity::TransferKey},
    store::{self, Db, IntentFilter, Page, Store, Window},
};

/// Describes each transfer, of any time and epoch, that is stored twice.
pub struct SecondCopies(HashMap<Account, Vec<String>>);

impl SecondCopies {
    pub async fn in_store(store: &Store) -> store::Result<Self> {
        let mut copies = Self(HashMap::new());
        let mut next = Some(0);
        while let Some(start) = next {
            let step = store.read(move |db| db.shared_transactions(start, BATCH)).await?;
            copies.add_those_among(step.transfers);
            next = step.next;
        }
        Ok(copies)
    }

    fn add_those_among(&mut self, mut transfers: Vec<AnyTransfer>) {
        transfers.sort_by_key(AnyTransfer::chain_order);
        let mut firsts = HashMap::new();
        for transfer in &transfers {
            let account = transfer.heading().account;
            let Some(key) = TransferKey::of(&transfer.movement) else { continue };
            let first = *firsts.entry((account, key)).or_insert(transfer);
            if first.id != transfer.id {
                let money = describe(&transfer.movement);
                let words = format!("stored twice, as {} and as {}: {money}", outcome(first), outcome(transfer));
                self.0.entry(account.clone()).or_default().push(words);
            }
        }
    }
}

impl Auditor<'_> {
    pub async fn check_store(&self, audit: &mut Audit, copies: &SecondCopies) -> anyhow::Result<()> {
        for difference in copies.0.get(&self.account.id).into_iter().flatten() {
            self.differs(audit, difference.clone());
            audit.stored_twice += 1;
        }
        self.check_intents(audit).await
    }

    /// Each intent's `paid_amount` must be the sum of its credited transfers.
    async fn check_intents(&self, audit: &mut Audit) -> anyhow::Result<()> {
        let mut window = Window::first(BATCH);
        loop {
            let account = self.account.clone();
            let part = window.clone();
            let unbalanced = self.bookkeeper.store.read(move |db| unbalanced_intents(db, &account, &part)).await?;
            for difference in unbalanced.items {
                self.differs(audit, difference);
            }
            if unbalanced.next.is_none() {
                return Ok(());
            }
            window.after = unbalanced.next;
        }
    }
}

/// Like `123 (credited to payment abc)`.
fn outcome(transfer: &AnyTransfer) -> String {
    let AnyTransfer { id, status, .. } = transfer;
    match &transfer.intent {
        Some(intent) if *status == TransferStatus::Credited => format!("{id} (credited to payment {intent})"),
        Some(intent) => format!("{id} ({status}, names payment {intent})"),
        None => match &transfer.address {
            Some(address) => format!("{id} ({status}, address {address})"),
            None => format!("{id} ({status})"),
        },
    }
}

/// Describes each intent in the window whose `paid_amount` is wrong.
fn unbalanced_intents(db: &mut Db, account: &WatchedAccount, window: &Window) -> store::Result<Page<String>> {
    let page = db.list_intents(&account.merchant, &IntentFilter::default(), window)?;
    let intents: Vec<_> = page.items.iter().filter(|intent| intent.account == account.id).collect();
    let ids: Vec<_> = intents.iter().map(|intent| &intent.id).collect();
    let credited = db.credited_sums(&account.merchant, &ids)?;

    let mut differences = Vec::new();
    for Intent { id, paid, .. } in intents {
        let sum = credited.get(id).copied().unwrap_or_default();
        if sum != *paid {
            differences
                .push(format!("payment {id}: paid_amount is {paid}, but its credited transfers add up to {sum}"));
        }
    }
    Ok(Page { items: differences, next: page.next })
}
