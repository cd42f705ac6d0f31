//! Reads what an invoice or a refund is for: an amount, its currency, and the ways to pay it.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::App;
use crate::domain::{
    Amount, Asset, Assets, Currency, IntentRequest, MerchantId, Price, Quote, Refusal,
    payments::intent_request::PriceRequest, webhooks::event::json,
};

const STROOP_DECIMALS: usize = 7;

/// Clients take what stands before the dash for the asset's code.
pub(super) fn method_id(asset: &Asset) -> String {
    format!("{}-CHAIN", asset.code())
}

/// WooCommerce writes `_` for the dash.
fn asset_of_method<'a>(method: &str, listed: &'a Assets) -> Option<&'a Asset> {
    let code = method.trim().split(['-', '_']).next()?;
    listed.all().iter().find(|asset| asset.code().eq_ignore_ascii_case(code))
}

/// In the order given. A plugin may still know methods of its former server, so unknown ones are passed over.
fn assets_of(methods: &[String], listed: &Assets) -> Result<Vec<Asset>, Refusal> {
    if methods.is_empty() {
        return Ok(listed.all().to_vec());
    }
    let mut assets = Vec::new();
    for asset in methods.iter().filter_map(|method| asset_of_method(method, listed)) {
        if !assets.contains(asset) {
            assets.push(asset.clone());
        }
    }
    if assets.is_empty() {
        let known: Vec<_> = listed.all().iter().map(method_id).collect();
        let why = format!("the only payment methods are {}; save the plugin's settings again", known.join(", "));
        return Err(Refusal::invalid("unsupported_asset", why));
    }
    Ok(assets)
}

/// A number or a text, as it was written.
#[derive(Deserialize)]
pub(super) struct Figure(Box<RawValue>);

impl Figure {
    pub fn into_json(self) -> Box<RawValue> {
        self.0
    }

    pub fn text(&self) -> String {
        serde_json::from_str(self.0.get()).unwrap_or_else(|_| self.0.get().to_owned())
    }

    /// OpenCart writes eight decimals, and an amount has seven.
    fn amount(&self) -> Result<Amount, Refusal> {
        let text = self.text();
        let Some((whole, decimals)) = text.trim().split_once('.') else { return Amount::price("amount", &self.0) };
        match decimals.split_at_checked(STROOP_DECIMALS) {
            Some((kept, rest)) if rest.bytes().all(|byte| byte.is_ascii_digit()) => {
                Amount::price("amount", &json(&format!("{whole}.{kept}")))
            }
            _ => Amount::price("amount", &self.0),
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Asking {
    /// With the assets that it may be paid in.
    Price(Price, Vec<Asset>),
    /// From a shop whose prices are in an asset.
    Amount(Amount, Asset),
}

impl Asking {
    pub fn read(
        amount: Option<&Figure>,
        currency: Option<&str>,
        methods: &[String],
        listed: &Assets,
    ) -> Result<Self, Refusal> {
        let amount = amount.ok_or_else(|| Refusal::invalid("invalid_amount", "amount is required"))?.amount()?;
        let unit = currency.ok_or_else(|| Refusal::invalid("unsupported_currency", "currency is required"))?;
        if let Ok(currency) = unit.parse::<Currency>() {
            // A shop shows its buyer the rounded total, and sends the one that it has converted.
            let amount = amount.rounded(currency.decimals()).nonzero().unwrap_or(amount);
            return Ok(Self::Price(Price { amount, currency }, assets_of(methods, listed)?));
        }
        let Some(asset) = asset_of_method(unit, listed) else {
            let why =
                format!("lumenhook cannot charge in \"{unit:.12}\"; set the shop's currency to one such as EUR or USD");
            return Err(Refusal::invalid("unsupported_currency", why));
        };
        Ok(Self::Amount(amount, asset.clone()))
    }

    pub fn request(&self) -> IntentRequest {
        match self {
            Self::Price(price, assets) => IntentRequest {
                price: Some(PriceRequest { amount: json(&price.amount), currency: price.currency.to_string() }),
                assets: Some(assets.iter().map(Asset::to_string).collect()),
                ..IntentRequest::default()
            },
            Self::Amount(amount, asset) => {
                IntentRequest { amount: Some(json(amount)), asset: Some(asset.to_string()), ..IntentRequest::default() }
            }
        }
    }

    /// See [`App::quotes_for`].
    pub async fn quotes(&self, app: &App, merchant: &MerchantId) -> Result<Vec<Quote>, Refusal> {
        match (app.quotes_for(merchant, &self.request()).await, self) {
            (Err(refusal), Self::Price(Price { currency, .. }, assets)) if refusal.code == "unsupported_currency" => {
                Err(Refusal { message: advice_on_rates(currency, assets), ..refusal })
            }
            (quotes, _) => quotes,
        }
    }
}

fn advice_on_rates(currency: &Currency, assets: &[Asset]) -> String {
    let codes: Vec<_> = assets.iter().map(Asset::code).collect();
    format!(
        "lumenhook has no exchange rate of {} in {currency}; under [rates] in its settings file, turn on the sources, \
         or give a fixed rate in {currency}",
        codes.join(" or ")
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::testing::{amount, code, usdc};

    #[test]
    fn an_amount_is_read_as_shops_write_it() {
        let listed = Assets::new(vec![Asset::Native, usdc()]).unwrap();
        let price = |text: &str, assets: &[Asset]| Ok(Asking::Price(text.parse().unwrap(), assets.to_vec()));
        let cases: [(&str, &str, &[&str], _); _] = [
            (r#""20.00""#, "EUR", &[], price("20 EUR", listed.all())),
            ("20.5", " eur ", &["usdc_chain", "XLM", "USDC-CHAIN"], price("20.5 EUR", &[usdc(), Asset::Native])),
            (r#""92.38471234""#, "EUR", &["BTC-LN", "XLM-CHAIN"], price("92.38 EUR", &[Asset::Native])),
            (r#""1000.50000000""#, "JPY", &[], price("1001 JPY", listed.all())),
            (r#""0.004""#, "USD", &[], price("0.004 USD", listed.all())),
            (r#""1.23456789""#, "XLM", &["USDC_CHAIN"], Ok(Asking::Amount(amount("1.2345678"), Asset::Native))),
            (r#""3""#, "USDC_CHAIN", &[], Ok(Asking::Amount(amount("3"), usdc()))),
            (r#""20""#, "EUR", &["BTC-CHAIN"], Err("unsupported_asset")),
            (r#""20""#, "BTC", &[], Err("unsupported_currency")),
            (r#""20""#, "", &[], Err("unsupported_currency")),
            (r#""0.00""#, "EUR", &[], Err("invalid_amount")),
            (r#""20,00""#, "EUR", &[], Err("invalid_amount")),
            (r#""1.000000é0""#, "EUR", &[], Err("invalid_amount")),
            (r#""1.0000000e9""#, "EUR", &[], Err("invalid_amount")),
        ];
        for (figure, currency, methods, expected) in cases {
            let given = serde_json::from_str(figure).unwrap();
            let methods: Vec<_> = methods.iter().map(ToString::to_string).collect();
            assert_eq!(code(Asking::read(Some(&given), Some(currency), &methods, &listed)), expected, "{figure}");
        }
    }
}
