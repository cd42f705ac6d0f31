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
    domain::{
        Delivery, DeliveryStatus, Endpoint, Event, Intent, IntentId, ProfileName, Rules, Status, Time,
        webhooks::fields::Fields,
    },
    store::{Db, IntentFilter, Result, SubjectQueue, Window},
};

/// How many of an order's invoices are looked at. A buyer gets a new one only when the last has closed.
const MOST_INVOICES: usize = 20;
const WAIT_FOR_OLDER_NEWS: Duration = Duration::from_millis(500);
const WITHHELD: &str = "withheld, because";

/// Why a delivery that is due does not go.
pub(super) enum Objection {
    /// News of another invoice for the order may be in flight, and must not arrive later than this.
    Wait,
    /// With the reason.
    Withhold(String),
    /// It would pay the order a second time. But WooCommerce ignores all but an order's latest invoice, so the first
    /// may not have counted there. A person has to look, and can send it by hand.
    PaidTwice { first: IntentId },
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
    let settled = settled_beside(db, &invoice)?;
    if event == InvoiceEvent::Settled {
        return objection_to_settling(db, delivery, &invoice, &settled, now);
    }

    let is_for_this_order = |other: &&Intent| are_for_one_order(&other.return_url, &invoice.return_url) != Some(false);
    if let Some(other) = settled.iter().find(is_for_this_order) {
        return Ok(Some(Objection::Withhold(format!("its order has been paid through the payment {}", other.id))));
    }
    let is_part_payment = event == InvoiceEvent::ReceivedPayment && delivery.is_state;
    if !invoice.state.is_settled() || (is_part_payment && !order::is_overtaken(db, delivery, now)?) {
        return Ok(None);
    }
    Ok(Some(Objection::Withhold("its order has been paid since, and the shop would undo that".into())))
}

/// Here a doubt counts the other way: to pay an order again does less harm than never to pay it.
fn objection_to_settling(
    db: &mut Db,
    delivery: &Delivery,
    invoice: &Intent,
    settled: &[Intent],
    now: Time,
) -> Result<Option<Objection>> {
    let is_for_this_order = |other: &&Intent| are_for_one_order(&other.return_url, &invoice.return_url) == Some(true);
    for other in settled.iter().filter(is_for_this_order) {
        // An event that has been pruned is the older one.
        let others_place = db.settlement_of(other)?.map(|event| event.seq);
        if others_place < db.settlement_of(invoice)?.map(|event| event.seq) {
            return Ok(Some(Objection::PaidTwice { first: other.id.clone() }));
        }
    }
    if !invoice.refunded.is_zero() && db.has_sent_newer_state(delivery.into(), delivery.event_seq - 1, now)? {
        return Ok(Some(Objection::Withhold("the shop has had it, and would reopen a refunded order".into())));
    }
    Ok(is_other_news_in_flight(db, delivery, invoice, now)?.then_some(Objection::Wait))
}

/// Another replica may have dealt with the delivery since it was judged.
pub(super) fn hold_back(db: &mut Db, delivery: &mut Delivery, objection: Objection, now: Time) -> Result<()> {
    let is_still_due = delivery.due_at.is_some_and(|due| due <= now);
    if !is_still_due {
        return Ok(());
    }
    let (status, why) = match objection {
        Objection::Wait => return order::give_turn(db, delivery, now + WAIT_FOR_OLDER_NEWS),
        Objection::Withhold(why) => (DeliveryStatus::Dismissed, why),
        Objection::PaidTwice { first } => {
            let advice = "refund one of the two, and redeliver this if the shop shows the order as unpaid";
            (DeliveryStatus::Failed, format!("the payment {first} has already paid its order; {advice}"))
        }
    };
    order::end_unsent(db, delivery, status, format!("{WITHHELD} {why}"), now)
}

/// Such a failure says nothing of its endpoint.
pub(super) fn was_withheld(delivery: &Delivery) -> bool {
    delivery.verdict.as_ref().is_some_and(|verdict| verdict.starts_with(WITHHELD))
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

/// The other settled payments that have its order's number.
fn settled_beside(db: &mut Db, invoice: &Intent) -> Result<Vec<Intent>> {
    let Some(order) = &invoice.reference_id else { return Ok(Vec::new()) };
    let settled = db.settled_for_order(&invoice.merchant, order, MOST_INVOICES)?;
    db.intents(&Vec::from_iter(settled.iter().filter(|id| **id != invoice.id)))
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

/// A second shop, a staging copy and a fresh install number their orders alike. Only the page that a buyer returns to
/// tells them apart, with the `key` that WooCommerce gives each order. `None` if just one of the two has such a page.
fn are_for_one_order(return_url: &Option<String>, other: &Option<String>) -> Option<bool> {
    let page_of = |url: &Option<String>| {
        let url = Url::parse(url.as_deref()?).ok()?;
        let key = url.query_pairs().find(|(name, _)| name == "key").map(|(_, key)| key.into_owned());
        Some((url.authority().trim_start_matches("www.").to_owned(), url.path().to_owned(), key))
    };
    (return_url.is_some() == other.is_some()).then(|| page_of(return_url) == page_of(other))
}

#[cfg(test)]
mod tests {
    use super::are_for_one_order;

    #[test]
    fn an_order_is_known_by_the_page_that_its_buyer_returns_to() {
        let cases = [
            ("another token, as from OpenCart", Some("https://shop.example/thanks?key=a&token=2"), Some(true)),
            ("with www, and without TLS", Some("http://www.shop.example/thanks?key=a"), Some(true)),
            ("a staging copy", Some("https://staging.shop.example/thanks?key=a"), Some(false)),
            ("a shop in a folder", Some("https://shop.example/fr/thanks?key=a"), Some(false)),
            ("a fresh install", Some("https://shop.example/thanks?key=b"), Some(false)),
            ("a payment made by hand, or erased", None, None),
        ];
        let own = Some("https://shop.example/thanks?key=a&token=1".to_owned());
        for (name, other, expected) in cases {
            assert_eq!(are_for_one_order(&own, &other.map(String::from)), expected, "{name}");
        }
        assert_eq!(are_for_one_order(&None, &None), Some(true));
    }
}
