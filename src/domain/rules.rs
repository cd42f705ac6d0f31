//! The settings that decide what money does.

use std::{collections::HashMap, time::Duration};

use super::{
    Amount, Asset, Assets, MerchantId, Network, OnChain, WatchScope,
    contracts::relay::{Contract, ContractKind},
};

/// How far this machine's clock may run ahead of the ledger's.
pub const CLOCK_SKEW: Duration = Duration::from_secs(60);
/// How long events, deliveries, actions and idempotency keys are kept, unless the settings say otherwise.
pub const RETENTION: Duration = Duration::from_hours(90 * 24);
const DEFAULT_DUST: Amount = Amount::from_stroops(100_000);

#[derive(Clone, Debug)]
pub struct Rules {
    pub network: Network,
    pub assets: Assets,
    pub dust_below: HashMap<Asset, Amount>,
    pub expiry_margin: Duration,
    pub contracts: Vec<Contract>,
}

impl Rules {
    /// With the default dust, no margin and no contracts.
    pub fn new(network: Network, assets: Assets) -> Self {
        Self { network, assets, dust_below: HashMap::new(), expiry_margin: Duration::ZERO, contracts: Vec::new() }
    }

    pub(crate) fn is_dust(&self, record: &impl OnChain) -> bool {
        let Some(movement) = record.readable() else { return false };
        let threshold = self.dust_below.get(&movement.asset).copied().unwrap_or(DEFAULT_DUST);
        movement.amount < threshold
    }

    /// How long after a deadline a ledger must close to prove it passed. Never nothing, since a
    /// transfer that closes at the very deadline is on time.
    pub fn margin(&self) -> Duration {
        self.expiry_margin.max(Duration::from_millis(1))
    }

    /// How far back to go when another provider or checkpoint takes over. What was read so far may
    /// have come from a server that lagged by the margin, and the proof is a ledger or two older.
    pub(crate) fn rewind(&self) -> Duration {
        self.expiry_margin + Duration::from_secs(15)
    }

    /// False for a contract that these settings do not list. Its checkpoint is kept, but nothing here moves it.
    pub(crate) fn watches(&self, scope: &WatchScope) -> bool {
        !matches!(scope, WatchScope::Contract(_)) || self.contract_of(scope).is_some()
    }

    pub(crate) fn contract_of(&self, scope: &WatchScope) -> Option<&Contract> {
        let WatchScope::Contract(id) = scope else { return None };
        self.contracts.iter().find(|contract| contract.id == *id)
    }

    pub fn has_invoice_contract(&self, merchant: &MerchantId) -> bool {
        self.contracts.iter().any(|contract| contract.merchant == *merchant && contract.kind == ContractKind::Invoice)
    }
}
