//! The settings that the rules go by: the network, assets, dust and contracts.

use std::collections::HashMap;

use anyhow::{Result, anyhow, ensure};

use super::file::{self, File, Stellar, seconds};
use crate::domain::{Amount, Asset, Assets, Rules, contracts::relay::Contract};

pub fn read(file: &File, public_url: String) -> Result<Rules> {
    let stellar = &file.stellar;
    let assets = assets(stellar).map_err(|why| anyhow!("stellar.assets: {why}"))?;
    let dust_below = dust_below(stellar, &assets).map_err(|why| anyhow!("stellar.dust_below: {why}"))?;
    let contracts = contracts(&file.contracts)?;
    let expiry_margin = seconds("stellar.expiry_margin_secs", stellar.expiry_margin_secs, 0..=86_400)?;
    Ok(Rules {
        network: stellar.network.clone(),
        assets,
        dust_below,
        expiry_margin,
        confirm: stellar.confirm,
        contracts,
        public_url,
    })
}

fn assets(stellar: &Stellar) -> Result<Assets, String> {
    let mut assets = Vec::new();
    if let Some(names) = &stellar.assets {
        for name in names {
            assets.push(Asset::on_network(name, &stellar.network)?);
        }
    } else {
        assets.push(Asset::Native);
        if let Some(usdc) = Asset::of_circle("USDC", &stellar.network) {
            assets.push(usdc);
        }
    }
    Assets::new(assets)
}

fn dust_below(stellar: &Stellar, accepted: &Assets) -> Result<HashMap<Asset, Amount>, String> {
    let mut thresholds = HashMap::new();
    for (name, value) in &stellar.dust_below {
        let asset = accepted.resolve(Some(name)).or_else(|_| Asset::on_network(name, &stellar.network))?;
        let amount = file::number_text(value).parse::<Amount>().map_err(|why| format!("{name:.12} {why}"))?;
        thresholds.insert(asset, amount);
    }
    Ok(thresholds)
}

fn contracts(entries: &[file::Contract]) -> Result<Vec<Contract>> {
    let mut contracts: Vec<Contract> = Vec::new();
    for entry in entries {
        ensure!(entry.id.is_contract(), "contracts: the id {} is not a contract address (C…)", entry.id);
        for other in &contracts {
            ensure!(other.id != entry.id, "contracts: {} is listed twice", entry.id);
            let has_same_role = other.merchant == entry.merchant && other.kind == entry.kind;
            ensure!(!has_same_role, "contracts: the merchant {} has two of kind {}", entry.merchant, entry.kind);
        }
        contracts.push(Contract {
            id: entry.id.clone(),
            merchant: entry.merchant.clone(),
            kind: entry.kind,
            token: entry.token.trim().to_owned(),
        });
    }
    Ok(contracts)
}
