//! Reads Horizon's `/paths/strict-receive`.

use serde_json::Value;

use super::{Horizon, record, records_in};
use crate::{
    domain::{Amount, Asset},
    source::{Conversion, Result, client::QUICK},
};

/// Horizon's most.
const MOST_SOURCE_ASSETS: usize = 15;
/// The protocol's most.
const LONGEST_PATH: usize = 5;

impl Horizon {
    /// A way that is not for what was asked is left out.
    pub(super) async fn find_paths(&self, held: &[Asset], asset: &Asset, amount: Amount) -> Result<Vec<Conversion>> {
        let sources: Vec<_> = held.iter().take(MOST_SOURCE_ASSETS).map(name_of).collect();
        let mut url = self.url(&["paths", "strict-receive"]);
        url.query_pairs_mut()
            .append_pair("source_assets", &sources.join(","))
            .append_pair("destination_amount", &amount.to_fixed())
            .append_pair("destination_asset_type", type_of(asset));
        if let Asset::Issued { code, issuer } = asset {
            url.query_pairs_mut()
                .append_pair("destination_asset_code", code)
                .append_pair("destination_asset_issuer", issuer.as_str());
        }

        let json = self.client.fetch(url, None, QUICK).await?;
        let records: Vec<Value> = records_in(&json, "paths")?;
        let ends_as_asked = |record: &&Value| {
            asset_in(record, "destination_").as_ref() == Some(asset)
                && amount_in(&record["destination_amount"]) == Some(amount)
        };
        let ways = records.iter().filter(ends_as_asked).filter_map(conversion);
        Ok(ways.filter(|way| held.contains(&way.asset) && way.path.len() <= LONGEST_PATH).collect())
    }
}

fn conversion(record: &Value) -> Option<Conversion> {
    Some(Conversion {
        asset: asset_in(record, "source_")?,
        cost: amount_in(&record["source_amount"])?.nonzero()?,
        path: record["path"].as_array()?.iter().map(|step| asset_in(step, "")).collect::<Option<_>>()?,
    })
}

fn asset_in(record: &Value, prefix: &str) -> Option<Asset> {
    let text = |field| record[format!("{prefix}asset_{field}")].as_str();
    record::asset(text("type"), text("code"), text("issuer"))
}

fn amount_in(field: &Value) -> Option<Amount> {
    field.as_str()?.parse().ok()
}

fn name_of(asset: &Asset) -> String {
    if *asset == Asset::Native { "native".into() } else { asset.to_string() }
}

fn type_of(asset: &Asset) -> &'static str {
    match asset {
        Asset::Native => "native",
        Asset::Issued { code, .. } if code.len() <= 4 => "credit_alphanum4",
        Asset::Issued { .. } => "credit_alphanum12",
    }
}
