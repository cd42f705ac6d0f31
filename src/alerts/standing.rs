//! What is wrong with one merchant now, as figures and as conditions in words.

use std::collections::BTreeMap;

use crate::{
    books::disputes::Concern,
    delivery::{Trouble, TroubleKind, troubles_of},
    domain::{
        Address, AlertKind, Amount, Checkpoint, Condition, DeliveryStatus, Merchant, OnChain, Role, Rules, Seen, Time,
        WatchScope, for_order, inert, origin_of,
    },
    store::{Db, Result, Window},
    watch::Readiness,
};

/// Counting stops here, so a look costs the same however much is stored.
pub(crate) const MAX_COUNT: usize = 1000;
const MOST_PAIRS_NAMED: usize = 6;

pub(crate) struct Standing {
    /// Of the merchant's present account.
    pub checkpoint: Option<Checkpoint>,
    pub is_watcher_ready: bool,
    stalled_contracts: Vec<Address>,
    pub troubles: Vec<Trouble>,
    pub failed_deliveries: i64,
    pub disputes: i64,
    /// What the latest dispute is over, as in `10.00 XLM for order 17`.
    disputed_money: Option<String>,
    pub discrepancies: usize,
    /// Their sums, by asset.
    pub unexplained: BTreeMap<String, Amount>,
    /// As in `XLM/EUR`.
    missing_pairs: Vec<String>,
    obstacles: Option<String>,
}

impl Standing {
    pub fn of(db: &mut Db, merchant: &Merchant, rules: &Rules, readiness: Readiness, now: Time) -> Result<Self> {
        let checkpoint = db.checkpoint_of(&merchant.account)?;
        let mut stalled_contracts = Vec::new();
        for contract in rules.contracts.iter().filter(|contract| contract.merchant == merchant.id) {
            let checkpoint = db.checkpoint(&WatchScope::Contract(contract.id.clone()))?;
            if checkpoint.is_some_and(|checkpoint| !readiness.is_ready(&checkpoint, now)) {
                stalled_contracts.push(contract.id.clone());
            }
        }

        let discrepancies = db.discrepancies(&merchant.id)?;
        let mut unexplained: BTreeMap<_, Amount> = BTreeMap::new();
        for discrepancy in &discrepancies {
            *unexplained.entry(rules.assets.label(&discrepancy.asset)).or_default() += discrepancy.amount;
        }

        let mut missing_pairs = Vec::new();
        let mut obstacles = None;
        // Nothing stands in the way of one who asks for no money.
        if !merchant.disabled {
            for missing in db.missing_rates(&merchant.id)? {
                missing_pairs.push(format!("{}/{}", missing.asset.code(), missing.currency));
            }
            obstacles = db.obstacles(&merchant.account)?;
        }

        let disputes = db.count_disputes(&merchant.id, MAX_COUNT)?;
        Ok(Self {
            is_watcher_ready: checkpoint.as_ref().is_some_and(|checkpoint| readiness.is_ready(checkpoint, now)),
            checkpoint,
            stalled_contracts,
            troubles: troubles_of(db, &merchant.id)?,
            failed_deliveries: db.count_deliveries(&merchant.id, DeliveryStatus::Failed, MAX_COUNT)?,
            disputes,
            disputed_money: if disputes > 0 { disputed_money(db, merchant, rules, now)? } else { None },
            discrepancies: discrepancies.len().min(MAX_COUNT),
            unexplained,
            missing_pairs,
            obstacles,
        })
    }

    pub fn conditions(&self) -> Vec<Condition> {
        let of_merchant = [
            self.watcher_stalled(),
            self.deliveries_failed(),
            self.dispute(),
            self.unexplained(),
            self.rates_unavailable(),
            self.trustline_missing(),
        ];
        let of_endpoints = self.troubles.iter().filter_map(endpoint_failing);
        let of_contracts = self.stalled_contracts.iter().map(contract_stalled);
        of_merchant.into_iter().flatten().chain(of_endpoints).chain(of_contracts).collect()
    }

    fn watcher_stalled(&self) -> Option<Condition> {
        if self.is_watcher_ready {
            return None;
        }
        let checkpoint = self.checkpoint.as_ref()?;
        let why = if checkpoint.fault.is_some() { "has stopped reading" } else { "is behind in reading" };
        let message = format!("New payments are not being seen, because lumenhook {why} the network.");
        Some(condition(AlertKind::WatcherStalled, message, "New payments are being seen again."))
    }

    fn deliveries_failed(&self) -> Option<Condition> {
        let message = match self.failed_deliveries {
            0 => return None,
            1 => "A webhook or message has failed, and is no longer retried.".to_owned(),
            count => format!("{} webhooks or messages have failed, and are no longer retried.", counted(count)),
        };
        Some(condition(AlertKind::DeliveriesFailed, message, "No failed webhook or message is left."))
    }

    fn dispute(&self) -> Option<Condition> {
        let transactions = match self.disputes {
            0 => return None,
            1 => "a transaction".to_owned(),
            count => format!("{} transactions, among them one", counted(count)),
        };
        let money =
            self.disputed_money.as_ref().map_or("that is not a payment".to_owned(), |money| format!("of {money}"));
        let message = format!("The providers of network data disagree on {transactions} {money}.");
        Some(condition(AlertKind::Dispute, message, "No transaction is in dispute any more."))
    }

    fn unexplained(&self) -> Option<Condition> {
        if self.unexplained.is_empty() {
            return None;
        }
        let describe = |(asset, &amount): (&String, &Amount)| match amount.stroops() {
            0 => format!("differences in {asset} that cancel out"),
            ..0 => format!("{} {asset} less", -amount),
            _ => format!("{amount} {asset} more"),
        };
        let differences: Vec<_> = self.unexplained.iter().map(describe).collect();
        let message = format!("Compared with the books, your account has {}.", differences.join(" and "));
        Some(condition(AlertKind::Unexplained, message, "The books agree with your account's balance again."))
    }

    fn rates_unavailable(&self) -> Option<Condition> {
        if self.missing_pairs.is_empty() {
            return None;
        }
        let named: Vec<_> = self.missing_pairs.iter().take(MOST_PAIRS_NAMED).cloned().collect();
        let others = if named.len() < self.missing_pairs.len() { " and others" } else { "" };
        let message = format!(
            "There is no exchange rate for {}{others}, so prices in that currency cannot be paid in that asset.",
            named.join(", ")
        );
        Some(condition(AlertKind::RatesUnavailable, message, "No sale lacks an exchange rate any more."))
    }

    fn trustline_missing(&self) -> Option<Condition> {
        let message = format!("Your account cannot receive {}.", self.obstacles.as_ref()?);
        Some(condition(AlertKind::TrustlineMissing, message, "No payment is held up by a trustline any more."))
    }
}

fn condition(kind: AlertKind, message: String, all_clear: &str) -> Condition {
    Condition { kind, subject: String::new(), message, all_clear: all_clear.to_owned() }
}

fn counted(count: i64) -> String {
    if count >= MAX_COUNT as i64 { format!("{count} or more") } else { count.to_string() }
}

/// A pause is its merchant's own doing, so it counts only while it holds a webhook that has been refused.
fn endpoint_failing(trouble: &Trouble) -> Option<Condition> {
    let view = trouble.shown_to(Role::Read);
    if view.kind == TroubleKind::Paused && view.last_error.is_none() {
        return None;
    }
    // The path of a payment's own URL may name a customer.
    let origin = view.url.as_deref().map_or("an endpoint".to_owned(), origin_of);
    let what = match origin.strip_prefix("mailto:") {
        Some(address) => format!("Mails to {address}"),
        None => format!("Webhooks to {origin}"),
    };
    let answer = view.last_error.map(|error| format!(": the last attempt gave {}", inert(&error))).unwrap_or_default();
    let part = if trouble.is_at_payments_url() { " payments" } else { "" };
    Some(Condition {
        kind: AlertKind::EndpointFailing,
        subject: format!("{}{part}", view.endpoint_id),
        message: format!("{what} are not arriving{answer}."),
        all_clear: format!("{what} are no longer failing."),
    })
}

fn contract_stalled(contract: &Address) -> Condition {
    Condition {
        kind: AlertKind::WatcherStalled,
        subject: contract.to_string(),
        message: format!("New events of your contract {contract} are not being seen."),
        all_clear: format!("The reading of your contract {contract} is no longer behind."),
    }
}

fn disputed_money(db: &mut Db, merchant: &Merchant, rules: &Rules, now: Time) -> Result<Option<String>> {
    let Some(dispute) = db.list_disputes(&merchant.id, &Window::first(1))?.items.pop() else { return Ok(None) };
    let Some(movement) = dispute.versions().flat_map(|found| &found.seen).find_map(Seen::readable) else {
        return Ok(None);
    };
    let mut order = None;
    if let Some(intent) = Concern::of(db, &dispute, now)?.intent {
        order = db.any_intent(&intent)?.and_then(|intent| intent.reference_id);
    }
    Ok(Some(format!("{} {}{}", movement.amount, rules.assets.label(&movement.asset), for_order(order.as_deref()))))
}
