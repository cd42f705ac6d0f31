//! Figures for Prometheus. No label names a merchant or a URL. Only balances have a series for each account, up to a bound.

use std::sync::{Mutex, atomic::AtomicU64};

use prometheus_client::{
    encoding::text,
    metrics::{counter::Counter, family::Family, gauge::Gauge},
    registry::{Metric, Registry},
};

use crate::domain::{AlertKind, AnyTransfer, Assets, Balance, Reason, TransferStatus};

type ByOutcome = Family<[(&'static str, &'static str); 1], Counter>;
type ByAccountAndAsset = Family<[(&'static str, String); 2], Gauge>;
type Seconds = Gauge<f64, AtomicU64>;

pub(crate) const MAX_BALANCES: usize = 1000;

named_enum! {
    AttemptOutcome, "outcome" {
        Delivered = "delivered",
        Redirected = "http_3xx",
        ClientError = "http_4xx",
        ServerError = "http_5xx",
        NoAnswer = "no_answer",
    }
}

/// Counters count this process's own work. Gauges are set from the database at each scrape.
pub struct Metrics {
    registry: Registry,
    /// Keeps a scrape from seeing the balances while they are replaced.
    page: Mutex<()>,
    transfers: ByOutcome,
    attempts: ByOutcome,
    alerts: Family<[(&'static str, &'static str); 1], Gauge>,
    balances: ByAccountAndAsset,
    pub balances_left_out: Gauge,
    pub deliveries_failed: Counter,
    pub source_errors: Counter,
    pub ready: Gauge,
    pub watcher_lag: Seconds,
    pub watchers_stopped: Gauge,
    pub unexplained: Gauge,
    pub disputes: Gauge,
    pub unconfirmed: Gauge,
    pub queue_depth: Gauge,
    pub deliveries_retrying: Gauge,
    pub endpoints_gone: Gauge,
    pub endpoints_paused: Gauge,
    pub oldest_due_age: Seconds,
}

fn add<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
    let metric = M::default();
    registry.register(name, help, metric.clone());
    metric
}

fn increase(counters: &ByOutcome, outcome: &'static str, by: u64) {
    counters.get_or_create(&[("outcome", outcome)]).inc_by(by);
}

impl Default for Metrics {
    fn default() -> Self {
        let mut registry = Registry::with_prefix("lumenhook");
        let metrics = Self {
            transfers: add(&mut registry, "transfers", "Transfers stored, by status, or by reason if unmatched"),
            attempts: add(&mut registry, "delivery_attempts", "Webhook attempts, by outcome"),
            alerts: add(&mut registry, "alerts", "Open alerts of all merchants, by kind"),
            balances: add(&mut registry, "balance_stroops", "What an account held at its last comparison"),
            balances_left_out: add(&mut registry, "balances_left_out", "Balances past the first 1,000, with no series"),
            deliveries_failed: add(&mut registry, "deliveries_failed", "Deliveries that have failed for good"),
            source_errors: add(&mut registry, "source_errors", "Rounds of reading that Horizon or RPC failed"),
            ready: add(&mut registry, "ready", "1 if /ready answers 200"),
            watcher_lag: add(
                &mut registry,
                "watcher_lag_seconds",
                "Age of the last ledger that the slowest watcher has read through",
            ),
            watchers_stopped: add(&mut registry, "watchers_stopped", "Watchers stopped by a gap or a network reset"),
            unexplained: add(&mut registry, "unexplained_differences", "Differences between a balance and the books"),
            disputes: add(&mut registry, "disputes", "Operations that the providers disagree on"),
            unconfirmed: add(
                &mut registry,
                "unconfirmed_operations",
                "Operations booked while no second provider answered",
            ),
            queue_depth: add(&mut registry, "queue_depth", "Pending deliveries"),
            deliveries_retrying: add(
                &mut registry,
                "deliveries_retrying",
                "Pending deliveries whose attempts have failed",
            ),
            endpoints_gone: add(&mut registry, "endpoints_gone", "Endpoints paused because they answered 410"),
            endpoints_paused: add(&mut registry, "endpoints_paused", "Endpoints paused by their merchants"),
            oldest_due_age: add(
                &mut registry,
                "oldest_due_delivery_age_seconds",
                "How long the oldest due delivery has waited",
            ),
            registry,
            page: Mutex::default(),
        };
        metrics.start_series_at_zero();
        metrics
    }
}

impl Metrics {
    /// A series that starts at zero lets a rate see its first increase.
    fn start_series_at_zero(&self) {
        for status in [TransferStatus::Credited, TransferStatus::Dismissed, TransferStatus::Sent] {
            increase(&self.transfers, status.as_str(), 0);
        }
        for reason in Reason::ALL {
            increase(&self.transfers, reason.as_str(), 0);
        }
        for outcome in AttemptOutcome::ALL {
            increase(&self.attempts, outcome.as_str(), 0);
        }
    }

    /// The label that a transfer is counted under.
    pub fn outcome_of(transfer: &AnyTransfer) -> &'static str {
        match transfer.reason {
            Some(reason) if transfer.status == TransferStatus::Unmatched => reason.as_str(),
            _ => transfer.status.as_str(),
        }
    }

    pub fn count_transfer(&self, outcome: &'static str) {
        increase(&self.transfers, outcome, 1);
    }

    pub fn count_attempt(&self, status: Option<u16>) {
        let outcome = match status {
            Some(..300) => AttemptOutcome::Delivered,
            Some(300..400) => AttemptOutcome::Redirected,
            Some(400..500) => AttemptOutcome::ClientError,
            Some(500..) => AttemptOutcome::ServerError,
            None => AttemptOutcome::NoAnswer,
        };
        increase(&self.attempts, outcome.as_str(), 1);
    }

    pub fn set_alerts(&self, kind: AlertKind, open: i64) {
        self.alerts.get_or_create(&[("kind", kind.as_str())]).set(open);
    }

    /// The account is abbreviated, since the page needs no key.
    pub(crate) fn set_balances(&self, balances: &[Balance], assets: &Assets) {
        let _not_while_encoded = crate::lock(&self.page);
        self.balances.clear();
        for Balance { account, asset, amount, .. } in balances {
            let labels = [("account", account.abbreviated()), ("asset", assets.label(asset))];
            self.balances.get_or_create(&labels).set(amount.stroops().try_into().unwrap_or(i64::MAX));
        }
    }

    pub fn encode(&self) -> String {
        let _not_while_changed = crate::lock(&self.page);
        let mut page = String::new();
        text::encode(&mut page, &self.registry).ok();
        page
    }
}
