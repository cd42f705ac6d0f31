//! Adds up the effects that one operation had on one account.

use serde_json::Value;

use super::record;
use crate::domain::{Amount, Asset, Changes};

/// `None` if an effect that moves money cannot be read.
pub(super) fn changes(effects: &[Value]) -> Option<Changes> {
    let has = |kind: &str| effects.iter().any(|effect| effect["type"] == kind);
    // A path payment debits its sender with all that it spent, and lists its hops as that sender's trades too.
    // Only a path payment crosses a pool, so a `liquidity_pool_trade` is always such a hop.
    let trades_are_hops = has("account_debited");
    // A contract call that creates an account also credits it.
    let creation_is_credited = has("account_credited");

    let mut changes = Changes::default();
    for effect in effects {
        match effect["type"].as_str()? {
            "account_credited" => changes.add(&asset(effect, "")?, amount(&effect["amount"])?),
            "account_debited" => changes.add(&asset(effect, "")?, -amount(&effect["amount"])?),
            "account_created" if !creation_is_credited => {
                changes.add(&Asset::Native, amount(&effect["starting_balance"])?);
            }
            "trade" if !trades_are_hops => {
                changes.add(&asset(effect, "bought_")?, amount(&effect["bought_amount"])?);
                changes.add(&asset(effect, "sold_")?, -amount(&effect["sold_amount"])?);
            }
            "liquidity_pool_deposited" => {
                for deposited in effect["reserves_deposited"].as_array()? {
                    let (asset, amount) = reserve(deposited)?;
                    changes.add(&asset, -amount);
                }
            }
            "liquidity_pool_withdrew" => {
                for received in effect["reserves_received"].as_array()? {
                    let (asset, amount) = reserve(received)?;
                    changes.add(&asset, amount);
                }
            }
            _ => {}
        }
    }
    Some(changes)
}

pub(super) fn are_only_trades(effects: &[Value]) -> bool {
    effects.iter().all(|effect| effect["type"] == "trade")
}

fn asset(effect: &Value, prefix: &str) -> Option<Asset> {
    let text = |field: &str| effect[format!("{prefix}{field}")].as_str();
    record::asset(text("asset_type"), text("asset_code"), text("asset_issuer"))
}

fn amount(json: &Value) -> Option<Amount> {
    json.as_str()?.parse().ok()
}

fn reserve(json: &Value) -> Option<(Asset, Amount)> {
    Some((json["asset"].as_str()?.parse().ok()?, amount(&json["amount"])?))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::domain::Account;

    #[test]
    fn each_kind_of_effect_counts_once() {
        let issuer = Account::from_key([1; 32]);
        let usdc = format!("USDC:{issuer}");
        let lumens = |kind, amount| json!({ "type": kind, "asset_type": "native", "amount": amount });
        let created = json!({ "type": "account_created", "starting_balance": "3.0" });
        let trade = json!({
            "type": "trade", "bought_amount": "2.0", "sold_amount": "7.0", "sold_asset_type": "native",
            "bought_asset_type": "credit_alphanum4", "bought_asset_code": "USDC", "bought_asset_issuer": issuer,
        });
        let reserves = json!([{ "asset": "native", "amount": "4.0" }, { "asset": usdc, "amount": "1.0" }]);
        let deposit = json!({ "type": "liquidity_pool_deposited", "reserves_deposited": reserves });
        let withdrawal = json!({ "type": "liquidity_pool_withdrew", "reserves_received": reserves });
        let cases = [
            ("a filled offer", vec![trade.clone()], Some("-7.00 XLM, 2.00 USDC")),
            ("its own path payment", vec![lumens("account_debited", "7.0"), trade.clone()], Some("-7.00 XLM")),
            ("paid through its own offer", vec![lumens("account_credited", "7.0"), trade], Some("2.00 USDC")),
            ("created", vec![created.clone()], Some("3.00 XLM")),
            ("created by a contract call", vec![created, lumens("account_credited", "3.0")], Some("3.00 XLM")),
            ("into a pool", vec![deposit], Some("-4.00 XLM, -1.00 USDC")),
            ("out of a pool", vec![withdrawal], Some("4.00 XLM, 1.00 USDC")),
            ("a new trustline", vec![json!({ "type": "trustline_created" })], Some("")),
            ("an amount that is none", vec![lumens("account_debited", "lots")], None),
        ];
        for (name, effects, expected) in cases {
            let words = changes(&effects).map(|changes| {
                changes
                    .iter()
                    .map(|(asset, amount)| format!("{amount} {}", asset.code()))
                    .collect::<Vec<_>>()
                    .join(", ")
            });
            assert_eq!(words.as_deref(), expected, "{name}");
        }
    }
}
