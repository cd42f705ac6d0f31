//! Turns one payment's history into a folder that `replay` runs.
//!
//! Nothing secret or personal is written: no URL, metadata, description, customer or note.

use std::{
    collections::{BTreeMap, HashMap},
    fs,
    path::Path,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::replay::{
    Overrides, Plan, SCENARIO_FILE,
    expectation::{self, EXPECTED_FILE},
    steps::{Action, StatedRefund, StatedTransfer, TimedAction},
};
use crate::{
    books::Bookkeeper,
    domain::{
        AnyTransfer, Intent, IntentId, OnChain, Payout, Refusal, Rules, Time, TransferId, TransferStatus,
        webhooks::{
            event::{EventType, STRAY_SUBJECT},
            personal::PersonalFields,
        },
    },
    store::{self, Db, PayoutFilter, StoredEvent, Window},
};

/// Of each of transfers, events, refunds and actions.
const MOST: usize = 10_000;
/// Written only if the replay tells another story than the service did.
pub const AS_SENT_FILE: &str = "expected-as-sent.jsonl";

pub struct Exported {
    pub transfers: usize,
    pub actions: usize,
    pub events: usize,
    /// Whether the replay gives the very events that the service stored.
    pub is_faithful: bool,
}

struct History {
    intent: Intent,
    transfers: Vec<AnyTransfer>,
    refunds: Vec<Payout>,
    actions: Vec<store::Action>,
    /// Each with its `stellargate` body.
    events: Vec<(StoredEvent, Value)>,
}

pub async fn export(bookkeeper: &Bookkeeper, id: IntentId, folder: &Path) -> Result<Exported> {
    let history = bookkeeper.store.try_read(move |db| History::load(db, &id)).await?;
    fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    ensure!(fs::read_dir(folder)?.next().is_none(), "{} is not empty", folder.display());
    let as_sent: String = history.events.iter().map(|(_, body)| format!("{body}\n")).collect();

    // The plainer scenario is the easier to edit, so the watcher's timing is added only where the story needs it.
    let plain = history.scenario(&bookkeeper.rules);
    let timed = history.with_timing(plain.clone());
    let mut without_actions = plain.clone();
    without_actions["actions"] = json!([]);
    let mut best = None;
    for scenario in [plain, timed, without_actions] {
        // An action is refused where it rested on what a replay lacks, such as a review.
        let Ok(bodies) = replay(folder, &scenario).await else { continue };
        let is_faithful = expectation::difference(&as_sent, &bodies)?.is_none();
        if is_faithful || best.is_none() {
            best = Some((scenario, is_faithful));
        }
        if is_faithful {
            break;
        }
    }

    let (scenario, is_faithful) = best.unwrap_or_else(|| (history.scenario(&bookkeeper.rules), false));
    let bodies = replay(folder, &scenario).await?;
    fs::write(folder.join(EXPECTED_FILE), bodies.iter().map(|body| format!("{body}\n")).collect::<String>())?;
    if !is_faithful {
        fs::write(folder.join(AS_SENT_FILE), as_sent)?;
    }
    let actions = scenario["actions"].as_array().map_or(0, Vec::len);
    Ok(Exported { transfers: history.transfers.len(), actions, events: bodies.len(), is_faithful })
}

/// Writes the scenario, and gives its events.
async fn replay(folder: &Path, scenario: &Value) -> Result<Vec<String>> {
    fs::write(folder.join(SCENARIO_FILE), format!("{scenario:#}\n"))?;
    let mut events = Vec::new();
    let keep = |bodies: &[String]| {
        events = bodies.to_vec();
        Ok(())
    };
    Plan::new(Some(folder), Overrides::default())?.run(None, keep).await?;
    Ok(events)
}

fn with_body(event: StoredEvent) -> (StoredEvent, Value) {
    let impersonal = PersonalFields::of(&event.data).taken_from(&event.data);
    let mut body: Value = serde_json::from_str(&impersonal).unwrap_or_default();
    if let Some(fields) = body.as_object_mut() {
        fields.insert("event".into(), event.name.as_str().into());
    }
    (event, body)
}

impl History {
    fn load(db: &mut Db, id: &IntentId) -> crate::Result<Self> {
        let intent = db.any_intent(id)?.ok_or_else(|| Refusal::not_found("payment_not_found"))?;
        let merchant = &intent.merchant;
        let everything = Window::first(MOST);
        let filter = store::TransferFilter { intent: Some(id.clone()), ..Default::default() };
        let page = db.list_transfers(merchant, &filter, &everything)?;
        if page.next.is_some() {
            return Err(Refusal::invalid("invalid_field", format!("the payment has more than {MOST} transfers")).into());
        }

        // Money that named nothing had a subject of its own, until it was assigned.
        let mut events = db.events_about(merchant, id.as_str(), 0, MOST)?;
        let mut transfers: BTreeMap<_, _> =
            page.items.into_iter().map(|transfer| (transfer.id.clone(), transfer)).collect();
        for transfer in transfers.keys() {
            events.extend(db.events_about(merchant, &format!("{STRAY_SUBJECT}{transfer}"), 0, MOST)?);
        }
        events.sort_by_key(|event| event.seq);
        let events: Vec<_> = events.into_iter().map(with_body).collect();
        // Money that named this payment may have been assigned to another since.
        for named in events.iter().filter_map(|(_, body)| body["transfer_id"].as_str()) {
            if let Some(transfer) = db.find_transfer(merchant, &TransferId::unchecked(named))? {
                transfers.insert(transfer.id.clone(), transfer);
            }
        }

        let refunds = db
            .list_payouts(merchant, &PayoutFilter { intent: Some(id.clone()), ..Default::default() }, &everything)?
            .items;
        let mut subjects = vec![id.to_string()];
        subjects.extend(transfers.keys().map(ToString::to_string));
        subjects.extend(refunds.iter().map(|refund| refund.id.to_string()));
        let mut actions = db.list_actions_on(merchant, &subjects, &everything)?.items;
        actions.reverse();

        let mut transfers: Vec<_> = transfers.into_values().collect();
        transfers.sort_by_key(AnyTransfer::chain_order);
        Ok(Self { intent, transfers, refunds, actions, events })
    }

    fn scenario(&self, rules: &Rules) -> Value {
        let transfers: Vec<_> = self.transfers.iter().map(|transfer| StatedTransfer::of(&transfer.movement)).collect();
        let mut actions: Vec<_> = self.actions.iter().filter_map(|action| self.restate(action)).collect();
        actions.extend(self.refunds.iter().filter_map(claim_of));
        actions.sort_by_key(|action| action.at);
        let dust: HashMap<_, _> = rules.dust_below.iter().map(|(asset, amount)| (asset.to_string(), amount)).collect();
        json!({
            "description": format!("The payment {}, as `lumenhook export` wrote it.", self.intent.id),
            "network": rules.network,
            "account": self.intent.account,
            "assets": rules.assets.all().iter().map(ToString::to_string).collect::<Vec<_>>(),
            "dust_below": dust,
            "intents": [self.creation_body()],
            "transfers": transfers,
            "actions": actions,
            "until": self.end(),
        })
    }

    /// The last time that anything happened.
    fn end(&self) -> Time {
        let of_events = self.events.iter().map(|(event, _)| event.created_at);
        let of_actions = self.actions.iter().map(|action| action.created_at);
        let of_transfers = self.transfers.iter().map(|transfer| transfer.heading().closed_at);
        of_events.chain(of_actions).chain(of_transfers).fold(self.intent.updated_at, Time::max)
    }

    fn creation_body(&self) -> Value {
        let intent = &self.intent;
        let mut body = json!({
            "id": intent.id,
            "merchant_id": intent.merchant,
            "reference_id": intent.reference_id,
            "link_id": intent.link,
            "memo": intent.memo.value(),
            "memo_type": intent.memo.kind(),
            "price": intent.price,
            "created_at": intent.created_at,
            "expires_at": intent.expires_at,
        });
        let terms =
            |asset: String, amount, tolerance| json!({ "asset": asset, "amount": amount, "tolerance": tolerance });
        let more = match &intent.options {
            Some(options) => {
                let options = options.iter().map(|it| terms(it.asset.to_string(), it.amount, it.tolerance));
                json!({ "options": options.collect::<Vec<_>>() })
            }
            None => terms(intent.asset.to_string(), intent.amount, intent.tolerance),
        };
        if let (Some(body), Value::Object(more)) = (body.as_object_mut(), more) {
            body.extend(more);
            body.retain(|_, value| !value.is_null());
        }
        body
    }

    /// The record of actions has no arguments, so they are taken from how things stand. `None` for an action that
    /// changes no event of this payment.
    fn restate(&self, recorded: &store::Action) -> Option<TimedAction> {
        let payment_id = self.intent.id.clone();
        let transfer = self.transfers.iter().find(|transfer| transfer.id.as_str() == recorded.subject);
        let transfer_id = transfer.map(|transfer| transfer.movement.id(0));
        let refund = self.refunds.iter().find(|refund| refund.id.as_str() == recorded.subject);
        let action = match recorded.action.as_str() {
            "payment.accept" => Action::Accept { payment_id, transfer_ids: self.picked_at_acceptance() },
            "payment.cancel" => Action::Cancel { payment_id },
            "transfer.assign" if transfer?.intent.as_ref() == Some(&payment_id) => {
                Action::Assign { transfer_id: transfer_id?, payment_id }
            }
            "transfer.dismiss" => Action::Dismiss { transfer_id: transfer_id? },
            "transfer.restore" => Action::Restore { transfer_id: transfer_id? },
            "refund.create" => Action::Refund(StatedRefund::of(refund?)),
            "payout.cancel" => Action::CancelPayout { payout_id: refund?.id.clone() },
            "payout.complete" => {
                Action::CompletePayout { payout_id: refund?.id.clone(), transfer_id: refund?.sent_by.clone()? }
            }
            _ => return None,
        };
        Some(TimedAction { at: recorded.created_at, action })
    }

    /// Those that were unmatched for another reason than being late, and were credited without an assignment.
    fn picked_at_acceptance(&self) -> Vec<TransferId> {
        let was_picked = |transfer: &&AnyTransfer| {
            let id = transfer.id.as_str();
            let is_other_reason = |body: &Value| body["reason"] != "after_expiry" && body["reason"] != "found_late";
            transfer.status == TransferStatus::Credited
                && self.events.iter().any(|(_, body)| body["transfer_id"] == id && is_other_reason(body))
                && !self.actions.iter().any(|action| action.subject == id && action.action == "transfer.assign")
        };
        self.transfers.iter().filter(was_picked).map(|transfer| transfer.movement.id(0)).collect()
    }

    /// Says when the watcher came to each transfer, and when it proved the deadline passed.
    fn with_timing(&self, mut scenario: Value) -> Value {
        let mut transfers = Vec::new();
        for transfer in &self.transfers {
            let is_about_it = |body: &Value| match body.get("transfer_id") {
                Some(id) => id == transfer.id.as_str(),
                None => body["tx_hash"].as_str() == transfer.heading().tx_hash,
            };
            let first = self.events.iter().find(|(_, body)| is_about_it(body));
            let mut stated = StatedTransfer::of(&transfer.movement);
            stated.seen_at = first.map(|(event, _)| event.created_at);
            transfers.push(stated);
        }
        let expiry = self.events.iter().find(|(event, _)| event.name == EventType::PaymentExpired.as_str());
        let never = self.end() + Duration::from_secs(1);
        scenario["no_expiry_before"] = json!(expiry.map_or(never, |(event, _)| event.created_at));
        scenario["transfers"] = json!(transfers);
        scenario
    }
}

fn claim_of(refund: &Payout) -> Option<TimedAction> {
    let action = Action::Claim {
        payout_id: refund.id.clone(),
        destination: refund.destination.clone()?,
        memo: refund.given_memo(),
    };
    Some(TimedAction { at: refund.claimed_at?, action })
}
