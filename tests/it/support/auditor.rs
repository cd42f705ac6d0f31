//! Judges a database against what really happened on the chain and at the endpoint.
//!
//! It shares no logic with the reconciler: it loads rows, turns them into plain numbers and
//! strings, and does its own sums. Each finding starts with the name of the check that made it.

macro_rules! check {
    ($holds:expr, $($finding:tt)+) => {
        if !$holds {
            return Err(format!($($finding)+));
        }
    };
}

mod bindings;
mod chain;
mod selling;
mod totals;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use lumenhook::{
    domain::{
        AnyTransfer, Asset, Assets, Binding, Delivery, DepositAddress, Intent, Link, MerchantId, Money, Payout, Time,
        Transfer,
    },
    store::{Db, Store, StoredEvent, Volume, Window},
};
use serde_json::Value;

use super::text;

/// One movement of money into or out of a merchant's account, as the test made it.
#[derive(Clone, Debug, Default)]
pub struct Truth {
    pub account: String,
    pub is_incoming: bool,
    pub sender: String,
    pub tx_hash: String,
    pub ledger: u32,
    /// `None` if the test does not know.
    pub closed_at: Option<Time>,
    pub stroops: i128,
    pub asset: String,
    /// The intent that the payer meant it for.
    pub intent: Option<String>,
    /// Readable only at a later rescan, so it may be found late.
    pub was_garbled: bool,
    pub fate: Fate,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Fate {
    #[default]
    Kept,
    /// In a true gap that the operator accepted, so the watchers may have missed it. A later rescan finds it.
    Skipped,
    /// On a chain that was then reset, so it may never have been read.
    Erased,
}

/// A webhook that the endpoint accepted.
#[derive(Clone, Debug)]
pub struct Accepted {
    pub endpoint: String,
    pub body: Value,
    /// The service got to record the answer.
    pub was_recorded: bool,
}

#[derive(Default)]
pub struct Facts {
    pub chain: Vec<Truth>,
    pub accepted: Vec<Accepted>,
    /// Intents that a merchant has assigned money to or accepted.
    pub touched_by_hand: HashSet<String>,
    /// Intents that a merchant has tried to cancel.
    pub cancelled: HashSet<String>,
    /// Merchant and customer of each binding that the merchant has tried to approve or revoke.
    pub reviewed: HashSet<(String, String)>,
    /// Intents and transfers with a refund that was cancelled, and so may have been sent as well.
    pub with_cancelled_refund: HashSet<String>,
    /// No deadline before this time, in milliseconds, may still be open.
    pub all_expired_before: i64,
}

#[derive(Default)]
pub struct Stored {
    pub intents: Vec<Intent>,
    pub addresses: Vec<DepositAddress>,
    pub links: Vec<Link>,
    pub transfers: Vec<Transfer>,
    pub placeholders: Vec<AnyTransfer>,
    pub payouts: Vec<Payout>,
    pub bindings: Vec<Binding>,
    /// The merchants that bind customers.
    pub binding_merchants: HashSet<String>,
    pub volumes: Vec<Volume>,
    /// By the id of each intent, link and address.
    pub money: Vec<(String, Money)>,
    pub events: Vec<StoredEvent>,
    pub deliveries: Vec<Delivery>,
    /// Merchant and id of each endpoint that has a URL. None may have been added after the first event.
    pub endpoints: Vec<(String, String)>,
}

impl Stored {
    pub async fn load(store: &Store) -> Self {
        let loading = store.read(|db| {
            let mut stored = Self::default();
            let all = Window::first(10_000_000);
            for merchant in db.merchants_after("", 1000)? {
                if merchant.bind_customers {
                    stored.binding_merchants.insert(merchant.id.to_string());
                }
                let merchant = merchant.id;
                stored.bindings.extend(db.list_bindings(&merchant, None, &all)?.items);
                stored.volumes.extend(db.volumes(&merchant, Time::EPOCH, &Default::default())?);
                stored.intents.extend(db.list_intents(&merchant, &Default::default(), &all)?.items);
                stored.add_transfers(db.list_transfers(&merchant, &Default::default(), &all)?.items);
                stored.addresses.extend(db.list_addresses(&merchant, &Default::default(), &all)?.items);
                stored.links.extend(db.list_links(&merchant, &all)?.items);
                stored.payouts.extend(db.list_payouts(&merchant, &Default::default(), &all)?.items);
                stored.events.extend(db.events_after(&merchant, 0, all.limit)?);
                stored.deliveries.extend(db.list_deliveries(&merchant, &Default::default(), &all)?.items);
                let reachable = db.endpoints(&merchant)?.into_iter().filter(|endpoint| endpoint.url.is_some());
                stored.endpoints.extend(reachable.map(|endpoint| (merchant.to_string(), endpoint.id.to_string())));
            }
            stored.load_money(db)?;
            Ok(stored)
        });
        loading.await.unwrap()
    }

    fn load_money(&mut self, db: &mut Db) -> lumenhook::store::Result<()> {
        let assets = Assets::new(vec![Asset::Native]).unwrap();
        for intent in &self.intents {
            self.money.push((intent.id.to_string(), db.money_of_intent(intent, &assets)?));
        }
        let links = self.links.iter().map(|link| link.id.as_str());
        for id in links.chain(self.addresses.iter().map(|address| address.id.as_str())) {
            self.money.push((id.to_owned(), db.money_of(id, &assets)?));
        }
        Ok(())
    }

    fn add_transfers(&mut self, listed: Vec<AnyTransfer>) {
        for transfer in listed {
            match transfer.clone().into_readable() {
                Some(readable) => self.transfers.push(readable),
                None => self.placeholders.push(transfer),
            }
        }
    }

    pub fn with_placeholders(&self) -> Vec<AnyTransfer> {
        let readable = self.transfers.iter().cloned().map(AnyTransfer::from);
        readable.chain(self.placeholders.iter().cloned()).collect()
    }

    /// Leaves the rest empty.
    pub async fn load_transfers(store: &Store) -> Self {
        let loading = store.read(|db| {
            let mut stored = Self::default();
            let all = Window::first(10_000_000);
            for merchant in db.merchants_after("", 1000)? {
                stored.add_transfers(db.list_transfers(&merchant.id, &Default::default(), &all)?.items);
            }
            Ok(stored)
        });
        loading.await.unwrap()
    }

    /// For when everything has been read and the queue has drained.
    pub fn audit(&self, facts: &Facts) -> Result<(), String> {
        self.stored_once(facts)?;
        self.money_adds_up(facts)?;
        self.volumes_add_up()?;
        self.totals_add_up()?;
        self.paid_intents_are_settled(facts)?;
        self.deadlines_are_fair(facts)?;
        self.overdue_intents_are_expired(facts)?;
        self.bindings_hold(facts)?;
        self.deposits_are_told(facts)?;
        self.money_chooses_the_asset()?;
        self.invoices_close_when_paid()?;
        self.events_tell_the_story()?;
        self.events_are_delivered(facts)
    }

    fn money_adds_up(&self, facts: &Facts) -> Result<(), String> {
        let mut credited: HashMap<_, Vec<&Transfer>> = HashMap::new();
        let is_paid_in = |transfer: &&Transfer| transfer.status.as_str() == "credited" && transfer.address.is_none();
        for transfer in self.transfers.iter().filter(is_paid_in) {
            credited.entry(transfer.intent.as_ref().map(|id| id.as_str())).or_default().push(transfer);
        }
        // After a reset, two merchants can each have a transfer of one id.
        let refunds = |merchant: &MerchantId, id: &str| -> i128 {
            let is_of = |payout: &&Payout| {
                payout.intent.as_ref().is_some_and(|of| of.as_str() == id)
                    || payout.transfer.as_ref().is_some_and(|of| of.as_str() == id)
            };
            let counted = |payout: &Payout| {
                let sent = self.sent_for(payout);
                if payout.status.as_str() == "pending" { sent.max(payout.amount.stroops()) } else { sent }
            };
            self.payouts.iter().filter(is_of).filter(|payout| payout.merchant == *merchant).map(counted).sum()
        };
        for intent in &self.intents {
            let id = intent.id.as_str();
            let own = credited.remove(&Some(intent.id.as_str())).unwrap_or_default();
            let [price, slack, paid, refunded] =
                [intent.amount, intent.tolerance, intent.paid, intent.refunded].map(|amount| amount.stroops());
            check!(
                own.iter().all(|transfer| transfer.movement.asset == intent.asset),
                "money: {id} was credited another asset"
            );
            check!(
                paid == own.iter().map(|transfer| transfer.movement.amount.stroops()).sum::<i128>(),
                "money: {id} has not been paid what it was credited"
            );
            let fits = match intent.state.as_str() {
                "pending" => paid == 0,
                "overpaid" => paid > price,
                "completed" => {
                    paid <= price && paid > 0 && (paid >= price - slack || facts.touched_by_hand.contains(id))
                }
                _ => paid < price - slack,
            };
            check!(fits, "money: {id} is {} with {paid} of {price}", intent.state);
            let refundable = || own.iter().map(|transfer| transfer.id.as_str()).chain([id]);
            check!(
                refunded == refundable().map(|id| refunds(&intent.merchant, id)).sum::<i128>(),
                "refunds: {id} does not show the sum of its refunds"
            );
            check!(
                refunded <= paid || refundable().any(|id| facts.with_cancelled_refund.contains(id)),
                "refunds: {id} has refunded more than it received"
            );
        }
        for payout in &self.payouts {
            check!(
                payout.sent.stroops() == self.sent_for(payout),
                "refunds: {} does not show what was sent",
                payout.id
            );
        }
        check!(credited.is_empty(), "money: credited to no known intent: {:?}", credited.keys());
        for transfer in self.transfers.iter().filter(|transfer| transfer.status.as_str() != "sent") {
            let id = transfer.id.as_str();
            let amount = transfer.movement.amount.stroops();
            let refunded = transfer.refunded.stroops();
            check!(
                transfer.reason.is_some() == (transfer.status.as_str() != "credited"),
                "money: {id} is neither credited nor explained"
            );
            check!(refunded == refunds(&transfer.merchant, id), "refunds: {id} does not show the sum of its refunds");
            let is_sound = refunded <= amount && (refunded == 0 || !is_paid_in(&transfer));
            check!(
                is_sound || facts.with_cancelled_refund.contains(id),
                "refunds: {id} has been given back twice over"
            );
        }
        Ok(())
    }

    fn sent_for(&self, payout: &Payout) -> i128 {
        let linked = self.transfers.iter().filter(|transfer| transfer.payout.as_ref() == Some(&payout.id));
        linked.map(|transfer| transfer.movement.amount.stroops()).sum()
    }

    fn volumes_add_up(&self) -> Result<(), String> {
        const DAY_SECS: i64 = 86_400;
        let mut credited: BTreeMap<_, (i128, i64)> = BTreeMap::new();
        for transfer in self.transfers.iter().filter(|transfer| transfer.status.as_str() == "credited") {
            let movement = &transfer.movement;
            let midnight = movement.closed_at.secs() / DAY_SECS * DAY_SECS;
            let key = (transfer.merchant.as_str(), midnight, movement.asset.to_string());
            let (stroops, count) = credited.entry(key).or_default();
            *stroops += movement.amount.stroops();
            *count += 1;
        }

        let mut totals = BTreeMap::new();
        for volume in &self.volumes {
            let key = (volume.merchant.as_str(), volume.day.secs(), volume.asset.to_string());
            totals.insert(key, (volume.amount.stroops(), volume.transfers));
        }
        check!(totals == credited, "volumes: they are {totals:?}, but credited were {credited:?}");
        Ok(())
    }

    fn events_tell_the_story(&self) -> Result<(), String> {
        check!(
            self.events.iter().map(|event| &event.id).collect::<HashSet<_>>().len() == self.events.len(),
            "events: an event_id is used twice"
        );
        for feed in self.events.chunk_by(|a, b| a.merchant == b.merchant) {
            check!(
                feed.iter().zip(1..).all(|(event, seq)| event.seq == seq),
                "events: the feed of {} has a gap",
                feed[0].merchant
            );
        }
        let mut stories = HashMap::<_, Vec<_>>::new();
        let mut reported = HashSet::new();
        for event in &self.events {
            let data: Value = serde_json::from_str(&event.data).unwrap();
            reported.insert(text(&data["transfer_id"]).to_owned());
            if let Some(state) = event.name.strip_prefix("payment.") {
                stories
                    .entry(text(&data["payment_id"]).to_owned())
                    .or_default()
                    .push((state, data["sequence"].clone()));
            }
        }
        for intent in &self.intents {
            let id = &intent.id;
            let story = stories.remove(intent.id.as_str()).unwrap_or_default();
            check!(
                story.iter().filter(|(state, _)| ["completed", "overpaid"].contains(state)).count() <= 1,
                "settled once: {id} has {story:?}"
            );
            check!(
                story.iter().zip(1..).all(|((_, sequence), number)| *sequence == number),
                "events: {id} does not count up: {story:?}"
            );
            check!(
                story.last().map_or("pending", |(state, _)| state) == intent.state.as_str(),
                "events: {id} is {}, but tells {story:?}",
                intent.state
            );
        }
        for transfer in self
            .transfers
            .iter()
            .filter(|transfer| transfer.status.as_str() == "unmatched" && transfer.movement.amount.stroops() >= 100_000)
        {
            check!(reported.contains(transfer.id.as_str()), "events: the unmatched {} was never reported", transfer.id);
        }
        Ok(())
    }

    fn events_are_delivered(&self, facts: &Facts) -> Result<(), String> {
        let arrived: HashSet<_> =
            facts.accepted.iter().map(|hook| (hook.endpoint.as_str(), text(&hook.body["event_id"]))).collect();
        let deliveries: HashMap<_, _> = self
            .deliveries
            .iter()
            .map(|delivery| ((delivery.endpoint.as_str(), delivery.event_id.as_str()), delivery))
            .collect();
        // The endpoints here take all events, which leaves out those that must be named.
        let must_be_named = |name: &str| name == "transfer.sent" || name.starts_with("alert.");
        for event in self.events.iter().filter(|event| !must_be_named(&event.name)) {
            for (_, endpoint) in self.endpoints.iter().filter(|(merchant, _)| merchant == event.merchant.as_str()) {
                let key = (endpoint.as_str(), event.id.as_str());
                let is_accounted_for = deliveries.get(&key).is_some_and(|delivery| match delivery.status.as_str() {
                    "delivered" => arrived.contains(&key),
                    status => status == "failed" && delivery.last_error().is_some(),
                });
                check!(
                    is_accounted_for,
                    "delivered: {} {} neither reached {endpoint} nor visibly failed",
                    event.name,
                    event.id
                );
            }
        }
        let mut seen = HashSet::new();
        let mut newest = HashMap::new();
        for hook in &facts.accepted {
            let Some(sequence) = hook.body["sequence"].as_u64() else { continue };
            let id = hook.body["payment_id"].as_str().unwrap_or(text(&hook.body["address_id"]));
            let is_first = seen.insert((&hook.endpoint, text(&hook.body["event_id"])));
            let newest = newest.entry((&hook.endpoint, id)).or_insert(0);
            let delivery = deliveries.get(&(hook.endpoint.as_str(), text(&hook.body["event_id"])));
            let may_follow = !is_first || delivery.is_some_and(|delivery| is_deposit_stuck_for_an_hour(delivery));
            check!(may_follow || sequence > *newest, "in order: event {sequence} of {id} came after event {newest}");
            *newest = if hook.was_recorded { sequence.max(*newest) } else { *newest };
        }
        Ok(())
    }

    /// All that must not depend on how the chain was read.
    pub fn end_state(&self) -> BTreeSet<String> {
        let intents = self
            .intents
            .iter()
            .map(|it| format!("{} {} {} {} {} {:?}", it.id, it.state, it.paid, it.refunded, it.sequence, it.tx_hash));
        let transfers = self.with_placeholders().into_iter().map(|it| {
            format!(
                "{} {} {:?} {:?} {} {:?}",
                it.id,
                it.status,
                it.reason,
                (&it.intent, &it.address),
                it.held,
                it.movement
            )
        });
        let payouts = self.payouts.iter().map(|it| format!("{} {} {:?}", it.memo, it.status, it.sent_by));
        let bindings =
            self.bindings.iter().map(|it| format!("{} {} {:?} {:?}", it.id, it.status, it.account, it.candidate));
        // A payout's id is drawn at random, and so its event's id differs from run to run.
        let events = self
            .events
            .iter()
            .filter(|event| !event.name.starts_with("payout."))
            .map(|event| without_link_id(&event.data));
        intents.chain(transfers).chain(payouts).chain(bindings).chain(events).collect()
    }
}

/// A link's id is drawn at random too.
fn without_link_id(data: &str) -> String {
    let mut fields: serde_json::Map<String, Value> = serde_json::from_str(data).unwrap();
    fields.remove("link_id");
    Value::Object(fields).to_string()
}

fn is_deposit_stuck_for_an_hour(delivery: &Delivery) -> bool {
    let Some(first) = delivery.history.first() else { return false };
    let is_an_hour_on = |at: Time| at.since(first.at).as_secs() >= 3600;
    delivery.event == "deposit.received" && delivery.history.iter().any(|attempt| is_an_hour_on(attempt.at))
}
