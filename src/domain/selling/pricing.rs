//! What a request asks to be paid: one amount, a price at the present rates, or the merchant's own options.

use crate::domain::{
    Amount, Asset, Assets, Currency, IntentRequest, PaymentOption, Price, Quote, RatesWanted, Refusal,
    payments::intent_request::OptionRequest,
};

impl IntentRequest {
    /// `None` unless the request has a price that is to be converted.
    pub(crate) fn rates_wanted(&self, listed: &Assets) -> Result<Option<RatesWanted>, Refusal> {
        self.require_one_way_of_asking()?;
        let (Some(price), None) = (self.price()?, &self.options) else { return Ok(None) };
        let assets = match (&self.assets, &self.asset) {
            (Some(names), _) => distinct_assets("assets", names, listed)?,
            (None, Some(name)) if !name.trim().is_empty() => vec![listed.resolve(Some(name))?],
            (None, _) => listed.all().to_vec(),
        };
        Ok(Some(RatesWanted { currency: price.currency, assets }))
    }

    fn require_one_way_of_asking(&self) -> Result<(), Refusal> {
        let has_choice = self.price.is_some() || self.options.is_some();
        if self.amount.is_some() && has_choice {
            return Err(Refusal::invalid("invalid_amount", "give amount, or else price or options, not both"));
        }
        if self.amount.is_none() && !has_choice {
            return Err(Refusal::invalid("invalid_amount", "amount is required, or else price or options"));
        }
        if self.assets.is_some() && (self.amount.is_some() || self.options.is_some() || self.asset.is_some()) {
            return Err(Refusal::invalid(
                "invalid_field",
                "assets goes with price alone, not with amount, asset or options",
            ));
        }
        if self.asset.is_some() && self.options.is_some() {
            return Err(Refusal::invalid("invalid_field", "each of the options has its own asset; leave asset out"));
        }
        Ok(())
    }

    pub(crate) fn price(&self) -> Result<Option<Price>, Refusal> {
        let Some(price) = &self.price else { return Ok(None) };
        Ok(Some(Price { amount: Amount::price("price.amount", &price.amount)?, currency: currency(&price.currency)? }))
    }

    /// Never empty. One plain amount is one option.
    pub(crate) fn options(&self, listed: &Assets, quotes: &[Quote]) -> Result<Vec<PaymentOption>, Refusal> {
        self.require_one_way_of_asking()?;
        let mut options = match (&self.amount, &self.options, self.price()?) {
            (Some(amount), ..) => {
                let amount = Amount::price("amount", amount)?;
                vec![given(listed.resolve(self.asset.as_deref())?, amount)]
            }
            (None, Some(options), _) => given_options(options, listed)?,
            (None, None, Some(price)) => converted(&price, quotes)?,
            (None, None, None) => Vec::new(),
        };

        if self.tolerance.is_some() && self.amount.is_none() && self.assets_offered(listed) > 1 {
            return Err(bad_tolerance("tolerance is an amount of one asset; with several, give tolerance_percent"));
        }
        for option in &mut options {
            option.tolerance = self.tolerance_of(option.amount)?;
        }
        Ok(options)
    }

    /// By the request alone, so that the answer does not depend on which rates can be had today.
    fn assets_offered(&self, listed: &Assets) -> usize {
        match (&self.options, &self.assets, &self.asset) {
            (Some(options), ..) => options.len(),
            (None, Some(assets), _) => assets.len(),
            (None, None, Some(_)) => 1,
            (None, None, None) => listed.all().len(),
        }
    }

    fn tolerance_of(&self, amount: Amount) -> Result<Amount, Refusal> {
        match (&self.tolerance, &self.tolerance_percent) {
            (None, None) => Ok(Amount::ZERO),
            (Some(_), Some(_)) => Err(bad_tolerance("give tolerance or tolerance_percent, not both")),
            (Some(json), None) => {
                let tolerance = Amount::from_json(json).map_err(|why| bad_tolerance(format!("tolerance {why}")))?;
                if tolerance >= amount {
                    return Err(bad_tolerance("tolerance must be less than amount"));
                }
                Ok(tolerance)
            }
            (None, Some(json)) => {
                let percent =
                    Amount::from_json(json).map_err(|why| bad_tolerance(format!("tolerance_percent {why}")))?;
                if percent >= Amount::ALL_PERCENT {
                    return Err(bad_tolerance("tolerance_percent must be less than 100"));
                }
                Ok(amount.percent(percent))
            }
        }
    }
}

pub(crate) fn currency(code: &str) -> Result<Currency, Refusal> {
    code.parse().map_err(|why| Refusal::invalid("unsupported_currency", why))
}

/// The listed assets that `names` name: at least one, and none twice.
pub(crate) fn distinct_assets(field: &str, names: &[impl AsRef<str>], listed: &Assets) -> Result<Vec<Asset>, Refusal> {
    if names.is_empty() {
        return Err(Refusal::invalid("invalid_field", format!("{field} must not be empty")));
    }
    let mut assets = Vec::new();
    for name in names.iter().map(AsRef::as_ref) {
        if name.trim().is_empty() {
            return Err(Refusal::invalid("unsupported_asset", format!("{field} has a blank asset")));
        }
        let asset = listed.resolve(Some(name))?;
        if assets.contains(&asset) {
            return Err(Refusal::invalid("invalid_field", format!("{field} names {} twice", asset.code())));
        }
        assets.push(asset);
    }
    Ok(assets)
}

fn given(asset: Asset, amount: Amount) -> PaymentOption {
    PaymentOption { asset, amount, tolerance: Amount::ZERO, rate: None, is_rate_fetched: false }
}

fn given_options(requests: &[OptionRequest], listed: &Assets) -> Result<Vec<PaymentOption>, Refusal> {
    let names: Vec<_> = requests.iter().map(|option| option.asset.as_str()).collect();
    let mut options = Vec::new();
    for (asset, request) in distinct_assets("options", &names, listed)?.into_iter().zip(requests) {
        let amount = Amount::price(&format!("the amount of {}", asset.code()), &request.amount)?;
        options.push(given(asset, amount));
    }
    Ok(options)
}

fn converted(price: &Price, quotes: &[Quote]) -> Result<Vec<PaymentOption>, Refusal> {
    if quotes.is_empty() {
        return Err(Refusal::invalid("unsupported_currency", format!("no asset has a rate in {}", price.currency)));
    }
    let mut options = Vec::new();
    for Quote { asset, rate, is_fetched } in quotes {
        if let Some(amount) = price.at_rate(*rate) {
            options.push(PaymentOption {
                rate: Some(*rate),
                is_rate_fetched: *is_fetched,
                ..given(asset.clone(), amount)
            });
        }
    }
    if options.is_empty() {
        return Err(Refusal::invalid("invalid_amount", format!("{price} is more than one payment can carry")));
    }
    Ok(options)
}

fn bad_tolerance(why: impl Into<String>) -> Refusal {
    Refusal::invalid("invalid_tolerance", why)
}
