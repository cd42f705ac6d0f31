//! Makes a webhook anew from its stored event.

use super::paid_orders::message_for;
use crate::{
    domain::{Delivery, Endpoint, Event, IntentId, Rules, webhooks::fields::Fields},
    store::{Db, Result, StoredEvent},
};

/// The event as it was raised. What its stored data leaves out comes from the intent or payout that it names.
pub(super) fn restore(db: &mut Db, stored: StoredEvent, rules: &Rules) -> Result<Option<Event>> {
    let StoredEvent { merchant, origin, id, name, subject, data, created_at, .. } = stored;
    let Some(mut fields) = Fields::from_stored(&id, &name, &data) else { return Ok(None) };

    let intent = db.any_intent(&IntentId::unchecked(subject.as_str()))?;
    if let (Fields::Payment(payment), Some(intent)) = (&mut fields, &intent) {
        payment.payer.clone_from(&intent.payer);
        payment.numeric_reference = intent.numeric_reference();
    }
    if let Fields::Payout(told) = &mut fields
        && let Some(payout) = db.any_payout(&told.payout_id)?
    {
        told.destination = payout.destination;
        told.asset = rules.assets.label(&payout.asset);
        told.asset_issuer = payout.asset.issuer().cloned();
    }
    let event = Event {
        id,
        is_forwarded: origin.is_some(),
        merchant: origin.unwrap_or(merchant),
        name,
        subject,
        at: created_at,
        fields,
        webhook_url: None,
        request_id: None,
    };
    Ok(Some(event.about(intent.as_ref())))
}

/// Gives a stored delivery the profile that its endpoint now has. One whose event an erasure has left incomplete
/// keeps its body, and gets only the new signature.
pub(super) fn reshape(db: &mut Db, delivery: &mut Delivery, endpoint: &Endpoint, rules: &Rules) -> Result<()> {
    if delivery.profile == endpoint.profile {
        return Ok(());
    }
    delivery.profile = endpoint.profile;
    if let Some(stored) = db.event_numbered(&delivery.merchant, delivery.event_seq)?
        && let Some(event) = restore(db, stored, rules)?
    {
        let event = Event { request_id: delivery.request_id.clone(), ..event };
        let message = message_for(db, &event, endpoint, rules)?;
        delivery.event = message.name;
        delivery.idempotency_key = message.key;
        delivery.body = message.body;
    }
    db.update_message(delivery)
}
