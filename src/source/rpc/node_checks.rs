//! What a node must show about itself before its silence can be trusted.

use std::{
    sync::{Mutex, MutexGuard},
    time::Duration,
};

use serde_json::{Value, json};

use super::{
    Rpc, within_history,
    xdr::{asset_contract, encode, symbol},
};
use crate::{
    domain::{Asset, Fault},
    source::{
        ChainSource, Result, SourceError, Tip,
        client::{PATIENT, QUICK},
        plausibility::NEAR_LEDGERS,
    },
};

/// Any failure has them made again too.
const RECHECK: Duration = Duration::from_mins(5);
/// How many ledgers back to look for a fee event.
const PROBE_LEDGERS: u32 = 2000;

#[derive(Default)]
pub(super) struct NodeChecks(Mutex<Shown>);

#[derive(Default)]
struct Shown {
    /// By the monotonic clock.
    our_network_until: Option<Duration>,
    has_classic_events: bool,
}

impl NodeChecks {
    fn shown(&self) -> MutexGuard<'_, Shown> {
        crate::lock(&self.0)
    }

    pub fn invalidate(&self) {
        *self.shown() = Shown::default();
    }
}

impl Rpc {
    pub(super) async fn require_our_network(&self) -> Result<()> {
        let now = self.client.clock.monotonic();
        if self.checks.shown().our_network_until.is_some_and(|until| now < until) {
            return Ok(());
        }
        let network: Value = self.call("getNetwork", Value::Null, QUICK).await?;
        if network["passphrase"] != self.rules.network.passphrase() {
            return Err(SourceError::Fault(Fault::WrongNetwork));
        }
        *self.checks.shown() = Shown { our_network_until: Some(now + RECHECK), has_classic_events: false };
        Ok(())
    }

    /// No method tells whether classic events are on, and without them payments are silently
    /// missing. Fee events hang on the same switch, and every transaction has one.
    pub(super) async fn require_classic_events(&self, tip: &Tip) -> Result<()> {
        if self.checks.shown().has_classic_events {
            return Ok(());
        }
        let from = tip.latest.ledger.saturating_sub(PROBE_LEDGERS).max(tip.oldest);
        within_history(from, |from| self.look_for_fee_event(from)).await
    }

    async fn look_for_fee_event(&self, from: u32) -> Result<()> {
        if self.has_fee_event(from).await? {
            self.checks.shown().has_classic_events = true;
            return Ok(());
        }
        // A miss counts only if there was a transaction to have a fee, and it came before the miss.
        if self.has_any_transaction(from).await? && !self.has_fee_event(from).await? {
            return Err(SourceError::Fault(Fault::NoClassicEvents));
        }
        Ok(())
    }

    async fn has_fee_event(&self, from: u32) -> Result<bool> {
        let lumens = asset_contract(&Asset::Native, &self.rules.network);
        let fees = json!([{ "type": "contract", "contractIds": [lumens], "topics": [[encode(&symbol("fee")), "*"]] }]);
        Ok(self.first_event_within(from, PROBE_LEDGERS + NEAR_LEDGERS, &fees).await?.is_some())
    }

    async fn has_any_transaction(&self, from: u32) -> Result<bool> {
        let params = json!({ "startLedger": from, "pagination": { "limit": 1 } });
        let listed: Result<Value> = self.call("getTransactions", params, PATIENT).await;
        if listed.is_ok_and(|listed| listed["transactions"][0].is_object()) {
            return Ok(true);
        }
        // Not every provider offers that method, and any event shows a transaction too.
        Ok(self.ledger_close(from).await?.is_some())
    }
}
