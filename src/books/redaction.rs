//! Erases what is known of a customer, or of one payment's payer. Amounts and hashes stay, so the books still add up.
//!
//! It works in small transactions. What leads to a row is erased after the row, so an erasure that was cut
//! short is finished by asking again.

use std::sync::Arc;

use serde::Serialize;

use super::{Bookkeeper, MerchantTx};
use crate::{
    Result,
    domain::{
        AddressId, Binding, BindingStatus, DeliveryId, IntentId, LinkId, MerchantId, PayoutId, Refusal, TransferId,
        payments::traces::{REDACTED, Traces},
        webhooks::personal::PersonalFields,
    },
    store::{self, Action, Db, StoredEvent, Window},
};

const BATCH: usize = 200;

/// How many of each were erased.
#[derive(Serialize, utoipa::ToSchema)]
pub(crate) struct Redacted {
    links: usize,
    bindings: usize,
    payments: usize,
    addresses: usize,
}

/// The objects that hold a person's text.
#[derive(Default)]
pub(crate) struct Belongings {
    links: Vec<LinkId>,
    intents: Vec<IntentId>,
    addresses: Vec<AddressId>,
}

impl Belongings {
    fn of_customer(db: &mut Db, merchant: &MerchantId, customer: &str) -> store::Result<Self> {
        Ok(Self {
            links: db.links_of_customer(merchant, customer)?,
            intents: db.intents_of_customer(merchant, customer)?,
            addresses: db.addresses_of_customer(merchant, customer)?,
        })
    }

    /// An invoice gives its text to each of its payments, so they go together.
    pub fn of_payment(db: &mut Db, merchant: &MerchantId, id: &IntentId) -> Result<Self> {
        let intent = db.intent(merchant, id)?;
        if intent.customer_id.is_some() {
            let why = "the payment has a customer; erase them with POST /v1/customers/{id}/redact";
            return Err(Refusal::conflict("has_customer", why).into());
        }
        let link = intent.link.map(|link| db.link(merchant, &link)).transpose()?;
        Ok(match link.filter(|link| link.single_use) {
            Some(invoice) => {
                Self { intents: db.intents_of_link(merchant, &invoice.id)?, links: vec![invoice.id], ..Self::default() }
            }
            None => Self { intents: vec![intent.id], ..Self::default() },
        })
    }

    fn traces(&self, customer: Option<String>) -> Arc<Traces> {
        let links = self.links.iter().map(ToString::to_string);
        let intents = self.intents.iter().map(ToString::to_string);
        let addresses = self.addresses.iter().map(ToString::to_string);
        Arc::new(Traces { customer, ids: links.chain(intents).chain(addresses).collect() })
    }
}

impl Bookkeeper {
    pub(crate) async fn redact_customer(&self, merchant: &MerchantId, customer: String) -> Result<Redacted> {
        let belongings = async || {
            let (merchant, customer) = (merchant.clone(), customer.clone());
            self.store.read(move |db| Belongings::of_customer(db, &merchant, &customer)).await
        };
        let traces = belongings().await?.traces(Some(customer.clone()));
        self.erase_notes(merchant, &traces).await?;
        let last_event = self.erase_events(merchant, &traces, 0).await?;

        // A link may have made a payment meanwhile, and a payment or an address an event.
        let mut counts = self.erase_belongings(merchant, &traces, belongings().await?).await?;
        let was_bound = self.transact(merchant, move |tx| erase_binding(tx, &customer)).await?;
        counts.bindings = was_bound.into();
        self.erase_events(merchant, &traces, last_event).await?;
        self.store.wipe_erased_text().await?;
        Ok(counts)
    }

    /// `belongings` are from [`Belongings::of_payment`].
    pub(crate) async fn redact_payment(&self, merchant: &MerchantId, belongings: Belongings) -> Result<Redacted> {
        let traces = belongings.traces(None);
        self.erase_notes(merchant, &traces).await?;
        self.erase_events(merchant, &traces, 0).await?;
        let counts = self.erase_belongings(merchant, &traces, belongings).await?;
        self.store.wipe_erased_text().await?;
        Ok(counts)
    }

    /// No index leads to a text that names someone, so this reads all the actions that are kept.
    async fn erase_notes(&self, merchant: &MerchantId, traces: &Arc<Traces>) -> Result<()> {
        let mut window = Some(Window::first(BATCH));
        while let Some(this) = window {
            let traces = traces.clone();
            let erasing = self.transact(merchant, move |tx| -> Result<_> {
                let page = tx.db.list_actions(&tx.merchant.id, &this)?;
                for action in page.items {
                    erase_note(tx.db, &traces, action)?;
                }
                Ok(page.next.map(|cursor| Window { after: Some(cursor), ..this }))
            });
            window = erasing.await?;
        }
        Ok(())
    }

    /// Reads all the events that follow `after`, and gives the number of the last.
    async fn erase_events(&self, merchant: &MerchantId, traces: &Arc<Traces>, mut after: i64) -> Result<i64> {
        loop {
            let traces = traces.clone();
            let erasing = self.transact(merchant, move |tx| -> Result<_> {
                let events = tx.db.events_after(&tx.merchant.id, after, BATCH)?;
                for event in &events {
                    erase_event(tx.db, &traces, event)?;
                }
                Ok(events.last().map(|last| last.seq))
            });
            match erasing.await? {
                Some(last) => after = last,
                None => return Ok(after),
            }
        }
    }

    /// Links come first, since they would make more payments.
    async fn erase_belongings(&self, merchant: &MerchantId, traces: &Arc<Traces>, of: Belongings) -> Result<Redacted> {
        self.erase_each(merchant, traces, &of.links, |db, id, traces| db.redact_link(id, traces)).await?;
        self.erase_each(merchant, traces, &of.intents, |db, id, traces| db.redact_intent(id, traces)).await?;
        self.erase_each(merchant, traces, &of.addresses, |db, id, _| db.redact_address(id)).await?;
        Ok(Redacted { links: of.links.len(), bindings: 0, payments: of.intents.len(), addresses: of.addresses.len() })
    }

    async fn erase_each<Id: Clone + ToString + Send + 'static>(
        &self,
        merchant: &MerchantId,
        traces: &Arc<Traces>,
        ids: &[Id],
        erase: fn(&mut Db, &Id, &Traces) -> store::Result<()>,
    ) -> Result<()> {
        for batch in ids.chunks(BATCH) {
            let (batch, traces) = (batch.to_vec(), traces.clone());
            let erasing = self.transact(merchant, move |tx| -> Result<()> {
                for id in &batch {
                    tx.db.redact_request(&tx.merchant.id, &id.to_string(), &traces)?;
                    erase(tx.db, id, &traces)?;
                }
                Ok(())
            });
            erasing.await?;
        }
        Ok(())
    }
}

fn erase_note(db: &mut Db, traces: &Traces, action: Action) -> store::Result<()> {
    let (kind, verb) = action.action.split_once('.').unwrap_or_default();
    if kind == "binding" && traces.customer.as_ref() == Some(&action.subject) {
        return db.redact_action(&action, REDACTED);
    }
    let Some(note) = &action.note else { return Ok(()) };
    let is_theirs = match verb {
        // Why someone was erased is worth keeping.
        "redact" => traces.is_customer_in(note),
        _ => traces.are_in(note) || owners_of(db, &action, kind)?.iter().any(|owner| traces.ids.contains(owner)),
    };
    if !is_theirs {
        return Ok(());
    }
    // The request that made a refund held its note.
    if verb == "create" {
        db.redact_request(&action.merchant, &action.subject, traces)?;
    }
    db.redact_action(&action, &action.subject)
}

/// The ids of the payments, addresses and links that an action on a `kind` of thing concerns.
fn owners_of(db: &mut Db, action: &Action, kind: &str) -> store::Result<Vec<String>> {
    let subject = action.subject.as_str();
    let mut owners = vec![subject.to_owned()];
    let mut transfer = None;
    match kind {
        "transfer" => transfer = Some(TransferId::unchecked(subject)),
        "refund" | "payout" => {
            if let Some(payout) = db.any_payout(&PayoutId::unchecked(subject))? {
                owners.extend(payout.about.map(|intent| intent.to_string()));
                transfer = payout.transfer;
            }
        }
        "delivery" => {
            let deliveries = db.deliveries(&[&DeliveryId::unchecked(subject)])?;
            owners.extend(deliveries.into_iter().map(|delivery| delivery.subject));
        }
        _ => {}
    }
    if let Some(id) = transfer
        && let Some(transfer) = db.find_transfer(&action.merchant, &id)?
    {
        owners.extend(transfer.intent.map(|intent| intent.to_string()));
        owners.extend(transfer.address.map(|address| address.to_string()));
    }
    Ok(owners)
}

/// A merchant's own event loses all its data, since nobody can tell which part is personal.
fn erase_event(db: &mut Db, traces: &Traces, event: &StoredEvent) -> store::Result<()> {
    if event.is_merchants_own() {
        if traces.are_in_json(&serde_json::from_str(&event.data).unwrap_or_default()) {
            db.redact_request(&event.merchant, &event.seq.to_string(), traces)?;
            db.rewrite_event(event, traces, |text| text.replace(&event.data, "{}"))?;
        }
        return Ok(());
    }

    let personal = PersonalFields::of(&event.data);
    let names_customer = traces.customer.is_some() && personal.customer() == traces.customer;
    if names_customer || traces.ids.contains(&event.subject) {
        db.rewrite_event(event, traces, |text| personal.taken_from(text))?;
    }
    Ok(())
}

/// Says whether there was one.
fn erase_binding(tx: &mut MerchantTx, customer: &str) -> Result<bool> {
    let merchant = tx.merchant.id.clone();
    // Its events outlive a binding, so these may be there with none.
    let from_customer = Binding::id_from_customer(&merchant, customer);
    rename_subject(tx, from_customer.as_str(), EventIds::Replaced)?;

    let Some(binding) = tx.db.binding(&merchant, customer)? else { return Ok(false) };
    rename_subject(tx, binding.id.as_str(), EventIds::Kept)?;
    if binding.status == BindingStatus::PendingReview {
        tx.leave_held_money_unmatched(customer)?;
    }
    tx.db.delete_binding(&merchant, customer)?;
    Ok(true)
}

/// They are derived from their subject, so they must go if it tells anything.
#[derive(PartialEq)]
enum EventIds {
    Kept,
    Replaced,
}

/// Gives a subject's events a random one. All move in one transaction, so that their deliveries stay one queue.
fn rename_subject(tx: &mut MerchantTx, subject: &str, event_ids: EventIds) -> store::Result<()> {
    let renamed = tx.context.id();
    loop {
        let events = tx.db.events_about(&tx.merchant.id, subject, 0, BATCH)?;
        if events.is_empty() {
            return Ok(());
        }
        for event in &events {
            let id = if event_ids == EventIds::Replaced { tx.context.id() } else { event.id.to_string() };
            let rewrite = |text: &str| text.replace(subject, &renamed).replace(event.id.as_str(), &id);
            tx.db.rewrite_event(event, &Traces::default(), rewrite)?;
        }
    }
}
