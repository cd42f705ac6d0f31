//! Figures for Prometheus. No label comes from a merchant, an account or a URL, so their number is fixed.

use std::sync::atomic::AtomicU64;

use prometheus_client::{
    metrics::{counter::Counter, family::Family, gauge::Gauge},
    registry::Registry,
};

use crate::domain::{Reason, Transfer, TransferStatus};

type ByOutcome = Family<[(&'static str, &'static str); 1], Counter>;
type Seconds = Gauge<f64, AtomicU64>;

const ATTEMPT_OUTCOMES: [&str; 5] = ["delivered", "http_3xx", "http_4xx", "http_5xx", "no_answer"];

/// Counters count this process's own work. Gauges are set from the database at each scrape.
pub struct Metrics {
    registry: Registry,
    transfers: ByOutcome,
    attempts: ByOutcome,
    pub deliveries_failed: Counter,
    pub source_errors: Counter,
    pub ready: Gauge,
    pub watcher_lag: Seconds,
    pub watchers_stopped: Gauge,
    pub queue_depth: Gauge,
    pub oldest_due_age: Seconds,
}

fn add<M: prometheus_client::registry::Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
    let metric = M::default();
    registry.register(name, help, metric.clone());
    metric
}

impl Default for Metrics {
    fn default() -> Self {
        let mut registry = Registry::with_prefix("lumenhook");
        let metrics = Self {
            transfers: add(&mut registry, "transfers", "Transfers stored, by status, or by reason if unmatched"),
            attempts: add(&mut registry, "delivery_attempts", "Webhook attempts, by outcome"),
            deliveries_failed: add(&mut registry, "deliveries_failed", "Deliveries that have failed for good"),
            source_errors: add(&mut registry, "source_errors", "Rounds of reading that Horizon or RPC failed"),
            ready: add(&mut registry, "ready", "1 if /ready answers 200"),
            watcher_lag: add(
                &mut registry,
                "watcher_lag_seconds",
                "Age of the last ledger that the slowest watcher has read through",
            ),
            watchers_stopped: add(&mut registry, "watchers_stopped", "Watchers stopped by a gap or a network reset"),
            queue_depth: add(&mut registry, "queue_depth", "Pending deliveries"),
            oldest_due_age: add(
                &mut registry,
                "oldest_due_delivery_age_seconds",
                "How long the oldest due delivery has waited",
            ),
            registry,
        };
        // A series that starts at zero lets a rate see its first increase.
        let statuses =
            [TransferStatus::Credited, TransferStatus::Dismissed, TransferStatus::Sent].map(TransferStatus::as_str);
        for outcome in statuses.into_iter().chain(Reason::ALL.iter().map(|reason| reason.as_str())) {
            metrics.transfers.get_or_create(&[("outcome", outcome)]).inc_by(0);
        }
        for outcome in ATTEMPT_OUTCOMES {
            metrics.attempts.get_or_create(&[("outcome", outcome)]).inc_by(0);
        }
        metrics
    }
}

impl Metrics {
    pub fn outcome_of(transfer: &Transfer) -> &'static str {
        transfer
            .reason
            .filter(|_| transfer.status == TransferStatus::Unmatched)
            .map_or(transfer.status.as_str(), Reason::as_str)
    }

    pub fn count_transfer(&self, outcome: &'static str) {
        self.transfers.get_or_create(&[("outcome", outcome)]).inc();
    }

    pub fn count_attempt(&self, status: Option<u16>) {
        let place = status.map_or(4, |status| usize::from(status / 100).clamp(2, 5) - 2);
        self.attempts.get_or_create(&[("outcome", ATTEMPT_OUTCOMES[place])]).inc();
    }

    pub fn encode(&self) -> String {
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry).ok();
        text
    }
}
