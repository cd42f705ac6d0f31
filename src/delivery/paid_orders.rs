//! Keeps a shop's paid order paid.
//!
//! A shop's plugin applies each webhook as it comes, whatever it has heard before. So each of its deliveries is judged
//! just before it goes, by the books as they then are. That covers a retry, a replay and a redelivery alike.

use std::{borrow::Cow, time::Duration};

use url::Url;

use super::{
    order,
    profile::{self, Message, btcpay::InvoiceEvent},
};
use crate::{
    domain::{Delivery, Endpoint, Event, Intent, IntentId, ProfileName, Rules, Status, Time, webhooks::fields::Fields},
    store::{Db, IntentFilter, Result, SubjectQueue, Window},
};

/// How many of an order's invoices are looked at. A buyer gets a new one only when the last has closed.
const MOST_INVOICES: usize = 20;
const WAIT_FOR_OLDER_NEWS: Duration = Duration::from_millis(500);

/// Why a delivery that is due does not go.
pub(super) enum Objection {
    /// News of another invoice for the order may be in flight, and must not arrive later than this.
    Wait,
    /// With the reason.
    Withhold(String),
}

pub(super) fn objection_to(db: &mut Db, delivery: &Delivery, now: Time) -> Result<Option<Objection>> {
    if delivery.profile != ProfileName::BtcPay {
        return Ok(None);
    }
    let invoice = db.any_intent(&IntentId::unchecked(delivery.subject.as_str()))?;
    // It was queued while its endpoint had another profile.
    let (Some(invoice), Ok(event)) = (invoice, delivery.event.parse::<InvoiceEvent>()) else {
        return Ok(Some(Objection::Withhold("a shop's plugin is not told of such events".into())));
    };
    if let Some(other) = paid_through_another(db, &invoice)? {
        return Ok(Some(Objection::Withhold(format!("its order has been paid through the payment {other}"))));
    }
    if !invoice.state.is_settled() {
        return Ok(None);
    }

    if event == InvoiceEvent::Settled {
        let must_wait = is_other_news_in_flight(db, delivery, &invoice, now)?;
        return Ok(must_wait.then_some(Objection::Wait));
    }
    let is_part_payment = event == InvoiceEvent::ReceivedPayment && delivery.is_state;
    if is_part_payment && !order::is_overtaken(db, delivery, now)? {
        return Ok(None);
    }
    Ok(Some(Objection::Withhold("its order has been paid since, and the shop would undo that".into())))
}

/// Another replica may have dealt with the delivery since it was judged.
pub(super) fn hold_back(db: &mut Db, mut delivery: Delivery, objection: Objection, now: Time) -> Result<()> {
    let is_still_due = delivery.due_at.is_some_and(|due| due <= now);
    if !is_still_due {
        return Ok(());
    }
    match objection {
        Objection::Withhold(why) => order::dismiss(db, &mut delivery, format!("not sent: {why}"), now),
        Objection::Wait => order::give_turn(db, &mut delivery, now + WAIT_FOR_OLDER_NEWS),
    }
}

/// Late money can be seen before the expiry is proved. An expiry that then said "unpaid" would have the shop cancel
/// the order that it has just set aside for a look.
pub(super) fn message_for(db: &mut Db, event: &Event, to: &Endpoint, rules: &Rules) -> Result<Message> {
    let mut event = Cow::Borrowed(event);
    if to.profile == ProfileName::BtcPay
        && let Event { merchant, fields: Fields::Payment(payment), .. } = event.to_mut()
        && payment.status == Status::Expired
        && payment.paid_amount.is_none()
    {
        payment.paid_amount = db.late_amount(merchant, &payment.payment_id)?;
    }
    Ok(profile::of(to.profile).message(&event, &to.id, rules))
}

/// Of two invoices that have both settled, the first has paid the order.
fn paid_through_another(db: &mut Db, invoice: &Intent) -> Result<Option<IntentId>> {
    let Some(order) = &invoice.reference_id else { return Ok(None) };
    let settled = if invoice.state.is_settled() {
        Vec::from_iter(db.settlement_of(invoice)?.and_then(|settlement| settlement.duplicate_of))
    } else {
        db.settled_for_order(&invoice.merchant, order, MOST_INVOICES)?
    };
    let others = db.intents(&Vec::from_iter(&settled))?;
    let of_this_shop = others.into_iter().find(|other| !are_of_different_shops(&other.return_url, &invoice.return_url));
    Ok(of_this_shop.map(|other| other.id))
}

/// With one process an attempt leaves no mark, so any delivery that is due may be in flight. If it is not, it is
/// about to be withheld.
fn is_other_news_in_flight(db: &mut Db, delivery: &Delivery, invoice: &Intent, now: Time) -> Result<bool> {
    if invoice.reference_id.is_none() {
        return Ok(false);
    }
    let of_order = IntentFilter { reference_id: invoice.reference_id.clone(), ..IntentFilter::default() };
    let invoices = db.list_intents(&invoice.merchant, &of_order, &Window::first(MOST_INVOICES))?.items;
    for other in invoices.iter().filter(|other| !other.state.is_settled()) {
        let holder = db.turn_holder(SubjectQueue::from(delivery).about(other.id.as_str()))?;
        if holder.is_some_and(|holder| !order::awaits_retry(&holder, now)) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Two shops of one merchant number their orders alike. Only where they send their buyers back tells them apart.
fn are_of_different_shops(return_url: &Option<String>, other: &Option<String>) -> bool {
    let host_of = |url: &Option<String>| {
        let url = Url::parse(url.as_deref()?).ok()?;
        Some(url.host_str()?.trim_start_matches("www.").to_owned())
    };
    host_of(return_url).zip(host_of(other)).is_some_and(|(one, other)| one != other)
}

#[cfg(test)]
mod tests {
    use super::are_of_different_shops;

    #[test]
    fn only_another_host_is_another_shop() {
        let cases = [
            ("another page", Some("https://shop.example/thanks?token=2"), false),
            ("with www, and without TLS", Some("http://www.shop.example/"), false),
            ("a payment that returns nowhere", None, false),
            ("a staging copy", Some("https://staging.shop.example/thanks"), true),
        ];
        let own = Some("https://shop.example/thanks?token=1".to_owned());
        for (name, other, expected) in cases {
            assert_eq!(are_of_different_shops(&own, &other.map(String::from)), expected, "{name}");
        }
    }
}
