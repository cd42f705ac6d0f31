//! The settings that decide what money does, and what is said of it.

use std::{collections::HashMap, time::Duration};

use super::{
    Amount, Asset, Assets, Confirm, MerchantId, Movement, Network, OnChain, Transfer, WatchScope,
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
    pub confirm: Confirm,
    pub contracts: Vec<Contract>,
    /// The start of every link to the service, without a closing slash.
    pub public_url: String,
}

impl Rules {
    /// With the default dust, no margin and no contracts.
    pub fn new(network: Network, assets: Assets) -> Self {
        Self {
            network,
            assets,
            dust_below: HashMap::new(),
            expiry_margin: Duration::ZERO,
            confirm: Confirm::Auto,
            contracts: Vec::new(),
            public_url: "http://127.0.0.1:3000".into(),
        }
    }

    /// Whether the transfer is known to be worth little. A hundredth of an unknown asset may be worth a lot, so
    /// that is dust only where nothing suggests that a customer sent it.
    pub(crate) fn is_dust(&self, transfer: &Transfer<impl OnChain>) -> bool {
        let Some(Movement { asset, amount, .. }) = transfer.movement.readable() else { return false };
        if self.assets.all().contains(asset) {
            return self.is_dust_of_listed(asset, *amount);
        }
        *amount < self.least_above_dust(asset, transfer.intent.is_none() && transfer.address.is_none())
    }

    pub(crate) fn is_dust_of_listed(&self, asset: &Asset, amount: Amount) -> bool {
        amount < self.least_that_counts(asset)
    }

    /// The least of a listed asset that is no dust.
    pub(crate) fn least_that_counts(&self, asset: &Asset) -> Amount {
        self.least_above_dust(asset, asset.is_well_known(&self.network))
    }

    fn least_above_dust(&self, asset: &Asset, has_default: bool) -> Amount {
        let default = if has_default { DEFAULT_DUST } else { Amount::ZERO };
        self.dust_below.get(asset).copied().unwrap_or(default).max(Amount::from_stroops(1))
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::testing::{account, amount, counterfeit_usdc, intent, payment, rules, transfer, usdc};

    #[test]
    fn dust_is_what_is_known_to_be_worth_little() {
        let bitcoin = Asset::issued("BTC", account("anchor")).unwrap();
        let gold = Asset::issued("GOLD", account("anchor")).unwrap();
        let rules = Rules {
            assets: Assets::new(vec![Asset::Native, usdc(), bitcoin.clone(), gold.clone()]).unwrap(),
            dust_below: [(gold.clone(), amount("0.001"))].into(),
            ..rules()
        };
        let cases = [
            // (name, asset, amount, whether it names a payment, whether it is dust)
            ("lumens", Asset::Native, "0.009", true, true),
            ("a hundredth of a lumen", Asset::Native, "0.01", false, false),
            ("Circle's dollars", usdc(), "0.009", true, true),
            ("another listed asset", bitcoin.clone(), "0.0000001", false, false),
            ("nothing at all", bitcoin, "0", true, true),
            ("under the operator's threshold", gold.clone(), "0.0009", true, true),
            ("at the operator's threshold", gold, "0.001", false, false),
            ("an unlisted asset that names nothing", counterfeit_usdc(), "0.009", false, true),
            ("an unlisted asset that names a payment", counterfeit_usdc(), "0.009", true, false),
        ];
        for (name, asset, units, names_payment, is_dust) in cases {
            let mut transfer = transfer(Movement { asset, ..payment(units) });
            transfer.intent = names_payment.then(|| intent().id);
            assert_eq!(rules.is_dust(&transfer), is_dust, "{name}");
        }
    }
}
