//! What an action has done to the books.

use std::collections::BTreeMap;

use crate::domain::{AnyTransfer, Binding, Intent, IntentId, Invoice, LinkId, Payout, TransferId};

/// Accepting a payment can credit any number of late transfers.
const MOST_TRANSFERS: usize = 200;

/// Each thing that an action has saved, as it was saved last.
#[derive(Default)]
pub(crate) struct Effects {
    pub intents: BTreeMap<IntentId, Intent>,
    pub transfers: BTreeMap<TransferId, AnyTransfer>,
    /// Each intent that it has settled though its order was paid, with the intent that had paid that.
    pub duplicates: BTreeMap<IntentId, IntentId>,
    pub payout: Option<Payout>,
    /// The invoice that it has paid.
    pub closed_link: Option<LinkId>,
    /// The binding that it has approved or revoked, as that was before.
    pub decided: Option<Binding>,
    /// The names of the events that it has raised, each once.
    pub events: Vec<String>,
}

impl Effects {
    /// Money that one payment of an invoice gets can make another's an excess.
    pub(super) fn note_excesses(&mut self, invoice: &Invoice) {
        for intent in invoice.intents.iter().filter(|intent| !invoice.excess_of(intent).is_zero()) {
            self.intents.entry(intent.id.clone()).or_insert_with(|| intent.clone());
        }
    }

    pub(super) fn note_transfer(&mut self, transfer: &AnyTransfer) {
        if self.transfers.len() < MOST_TRANSFERS || self.transfers.contains_key(&transfer.id) {
            self.transfers.insert(transfer.id.clone(), transfer.clone());
        }
    }
}
