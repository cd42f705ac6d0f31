//! The settings that the rules go by: the network, assets, dust and contracts.

use std::collections::HashMap;

use anyhow::{Result, anyhow, ensure};

use super::{
    file::{File, Stellar},
    seconds,
};
use crate::domain::{Amount, Asset, Assets, Rules, relay::Contract};

pub fn rules(file: &File) -> Result<Rules> {
    let Stellar { network, assets, dust_below, expiry_margin_secs, .. } = &file.stellar;
    let listed = match assets {
        Some(assets) => assets.iter().map(|text| Asset::on_network(text, network)).collect(),
        None => Ok([Asset::Native].into_iter().chain(network.circle_asset("USDC")).collect()),
    };
    let assets = listed.and_then(Assets::new).map_err(|why| anyhow!("stellar.assets: {why}"))?;
    let dust = |(name, amount): (&String, &toml::Value)| {
        let asset = assets.resolve(Some(name)).or_else(|_| Asset::on_network(name, network))?;
        let amount: Amount = amount
            .as_str()
            .map_or_else(|| amount.to_string().parse(), str::parse)
            .map_err(|why| format!("{name:.12} {why}"))?;
        Ok((asset, amount))
    };
    let dust_below = dust_below
        .iter()
        .map(dust)
        .collect::<Result<HashMap<_, _>, String>>()
        .map_err(|why| anyhow!("stellar.dust_below: {why}"))?;

    let mut contracts: Vec<Contract> = Vec::new();
    for entry in &file.contracts {
        ensure!(entry.id.is_contract(), "contracts: the id {} is not a contract address (C…)", entry.id);
        for other in &contracts {
            ensure!(other.id != entry.id, "contracts: {} is listed twice", entry.id);
            ensure!(
                (&other.merchant, other.kind) != (&entry.merchant, entry.kind),
                "contracts: the merchant {} has two of kind {}",
                entry.merchant,
                entry.kind
            );
        }
        contracts.push(Contract {
            id: entry.id.clone(),
            merchant: entry.merchant.clone(),
            kind: entry.kind,
            token: entry.token.trim().to_owned(),
        });
    }
    let expiry_margin = seconds("stellar.expiry_margin_secs", *expiry_margin_secs, 0..=86_400)?;
    Ok(Rules { network: network.clone(), assets, dust_below, expiry_margin, contracts })
}
