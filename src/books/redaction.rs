//! Erases what is known of a customer, or of one payment's payer. Amounts and hashes stay, so the books still add up.
//!
//! It works in small transactions. What leads to a row is erased after the row, so an erasure that was cut
//! short is finished by asking again.

use std::{collections::HashMap, sync::Arc};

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
    payouts: usize,
}

/// The objects that hold a person's text.
#[derive(Default)]
pub(crate) struct Belongings {
    links: Vec<LinkId>,
    intents: Vec<IntentId>,
    addresses: Vec<AddressId>,
    payouts: Vec<PayoutId>,
}

impl Belongings {
    fn of_customer(db: &mut Db, merchant: &MerchantId, customer: &str) -> store::Result<Self> {
        Ok(Self {
            links: db.links_of_customer(merchant, customer)?,
            intents: db.intents_of_customer(merchant, customer)?,
            addresses: db.addresses_of_customer(merchant, customer)?,
            payouts: db.payouts_of_customer(merchant, customer)?,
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
        let payouts = self.payouts.iter().map(ToString::to_string);
        Arc::new(Traces { customer, ids: links.chain(intents).chain(addresses).chain(payouts).collect() })
    }
}

/// A merchant's events and the notes on them, as the merchant itself or the platform keeps them.
#[derive(Clone)]
struct Record {
    keeper: MerchantId,
    merchant: MerchantId,
    last_event_read: i64,
}

impl Record {
    fn next_events(&self, db: &mut Db) -> store::Result<Vec<StoredEvent>> {
        if self.keeper.is_platform() {
            return db.copies_after(&self.merchant, self.last_event_read, BATCH);
        }
        db.events_after(&self.merchant, self.last_event_read, BATCH)
    }
}

impl Bookkeeper {
    pub(crate) async fn redact_customer(&self, merchant: &MerchantId, customer: String) -> Result<Redacted> {
        let belongings = async || {
            let (merchant, customer) = (merchant.clone(), customer.clone());
            self.store.read(move |db| Belongings::of_customer(db, &merchant, &customer)).await
        };
        let traces = belongings().await?.traces(Some(customer.clone()));
        let mut records = self.records_of(merchant).await?;
        self.erase_records(&mut records, &traces).await?;

        // A link may have made a payment meanwhile, and a payment or an address an event.
        let mut counts = self.erase_belongings(merchant, &traces, belongings().await?).await?;
        let was_bound = self.transact(merchant, move |tx| erase_binding(tx, &customer)).await?;
        counts.bindings = was_bound.into();
        for record in &mut records {
            self.erase_events(record, &traces).await?;
        }
        self.store.wipe_erased_text().await?;
        Ok(counts)
    }

    /// `belongings` are from [`Belongings::of_payment`].
    pub(crate) async fn redact_payment(&self, merchant: &MerchantId, belongings: Belongings) -> Result<Redacted> {
        let traces = belongings.traces(None);
        let mut records = self.records_of(merchant).await?;
        self.erase_records(&mut records, &traces).await?;
        let counts = self.erase_belongings(merchant, &traces, belongings).await?;
        for record in &mut records {
            self.erase_events(record, &traces).await?;
        }
        self.store.wipe_erased_text().await?;
        Ok(counts)
    }

    async fn records_of(&self, merchant: &MerchantId) -> Result<Vec<Record>> {
        let platform = self.store.read(|db| db.platform()).await?;
        let keepers = [merchant.clone()].into_iter().chain(platform.map(|platform| platform.id));
        Ok(keepers.map(|keeper| Record { keeper, merchant: merchant.clone(), last_event_read: 0 }).collect())
    }

    async fn erase_records(&self, records: &mut [Record], traces: &Arc<Traces>) -> Result<()> {
        for record in records {
            self.erase_notes(&record.keeper, traces).await?;
            self.erase_events(record, traces).await?;
        }
        Ok(())
    }

    /// No index leads to a text that names someone, so this reads all the actions that are kept.
    async fn erase_notes(&self, merchant: &MerchantId, traces: &Arc<Traces>) -> Result<()> {
        let mut window = Some(Window::first(BATCH));
        while let Some(this) = window {
            let traces = traces.clone();
            let erasing = self.transact(merchant, move |tx| -> Result<_> {
                let page = tx.db.list_own_actions(&tx.merchant.id, &this)?;
                for action in page.items {
                    erase_note(tx.db, &traces, action)?;
                }
                Ok(page.next.map(|cursor| Window { after: Some(cursor), ..this }))
            });
            window = erasing.await?;
        }
        Ok(())
    }

    /// Reads all the events that it has not read yet.
    async fn erase_events(&self, record: &mut Record, traces: &Arc<Traces>) -> Result<()> {
        loop {
            let traces = traces.clone();
            let so_far = record.clone();
            let erasing = self.transact(&record.keeper, move |tx| -> Result<_> {
                let events = so_far.next_events(tx.db)?;
                for event in &events {
                    erase_event(tx.db, &traces, event)?;
                }
                Ok(events.last().map(|last| last.seq))
            });
            match erasing.await? {
                Some(last) => record.last_event_read = last,
                None => return Ok(()),
            }
        }
    }

    /// Links come first, since they would make more payments.
    async fn erase_belongings(&self, merchant: &MerchantId, traces: &Arc<Traces>, of: Belongings) -> Result<Redacted> {
        self.erase_each(merchant, traces, &of.links, |db, id, traces| db.redact_link(id, traces)).await?;
        self.erase_each(merchant, traces, &of.intents, |db, id, traces| db.redact_intent(id, traces)).await?;
        self.erase_each(merchant, traces, &of.addresses, |db, id, _| db.redact_address(id)).await?;
        self.erase_each(merchant, traces, &of.payouts, |db, id, _| db.redact_payout(id)).await?;
        Ok(Redacted {
            links: of.links.len(),
            bindings: 0,
            payments: of.intents.len(),
            addresses: of.addresses.len(),
            payouts: of.payouts.len(),
        })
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
enum EventIds {
    Kept,
    Replaced,
}

/// Gives a subject's events a random one. All move in one transaction, so that their deliveries stay one queue.
fn rename_subject(tx: &mut MerchantTx, subject: &str, event_ids: EventIds) -> store::Result<()> {
    let renamed = tx.context.id();
    let platform = MerchantId::platform();
    tx.db.try_lock_merchant(&platform)?;
    let mut new_ids = HashMap::new();
    loop {
        let mut events = tx.db.events_about(&tx.merchant.id, subject, 0, BATCH)?;
        events.extend(tx.db.events_about(&platform, subject, 0, BATCH)?);
        if events.is_empty() {
            return Ok(());
        }
        for event in &events {
            let id = match event_ids {
                EventIds::Kept => event.id.as_str(),
                EventIds::Replaced => new_ids.entry(event.id.clone()).or_insert_with(|| tx.context.id()),
            };
            let rewrite = |text: &str| text.replace(subject, &renamed).replace(event.id.as_str(), id);
            tx.db.rewrite_event(event, &Traces::default(), rewrite)?;
        }
    }
}
