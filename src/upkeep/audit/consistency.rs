//! What the store must say of itself, whatever the chain says.

use std::collections::HashMap;

use super::{Audit, Auditor, BATCH, describe};
use crate::{
    domain::{Account, AnyTransfer, Intent, TransferStatus, WatchedAccount, chain::identity::TransferKey},
    store::{self, Db, IntentFilter, Page, Window},
};

impl Auditor<'_> {
    pub async fn check_store(&self, audit: &mut Audit) -> anyhow::Result<()> {
        self.check_copies(audit).await?;
        self.check_intents(audit).await
    }

    /// Reports each transfer of the account, of any time and epoch, that is stored twice.
    async fn check_copies(&self, audit: &mut Audit) -> store::Result<()> {
        let mut next = Some(0);
        while let Some(start) = next {
            let merchant = self.account.merchant.clone();
            let step = self.bookkeeper.store.read(move |db| db.shared_transactions(&merchant, start, BATCH)).await?;
            for difference in second_copies(step.transfers, &self.account.id) {
                self.differs(audit, difference);
                audit.stored_twice += 1;
            }
            next = step.next;
        }
        Ok(())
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

/// Describes each of the account's transfers that repeats an earlier one.
fn second_copies(mut transfers: Vec<AnyTransfer>, account: &Account) -> Vec<String> {
    transfers.retain(|transfer| transfer.heading().account == account);
    transfers.sort_by_key(AnyTransfer::chain_order);

    let mut firsts = HashMap::new();
    let mut differences = Vec::new();
    for transfer in &transfers {
        let Some(key) = TransferKey::of(&transfer.movement) else { continue };
        let first = *firsts.entry(key).or_insert(transfer);
        if first.id != transfer.id {
            let money = describe(&transfer.movement);
            differences.push(format!("stored twice, as {} and as {}: {money}", outcome(first), outcome(transfer)));
        }
    }
    differences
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
