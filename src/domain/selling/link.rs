//! Payment links: a lasting URL, from which a payer makes an intent.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::typed_amount::{self, Mistyped};
use crate::domain::{
    Amount, Asset, Currency, Detail, Intent, IntentRequest, LinkId, MerchantId, Price, Refusal, Time,
    amount::DECIMALS,
    payments::intent_request::{OptionRequest, PriceRequest},
    webhooks::event::json,
};

named_enum! {
    LinkStatus, "status" {
        Active = "active",
        Closed = "closed",
    }
}

#[derive(Clone, Debug)]
pub struct Link {
    pub id: LinkId,
    pub merchant: MerchantId,
    /// As stored. [`Link::status_at`] also knows of the deadline.
    pub status: LinkStatus,
    /// It has one open intent at a time, and closes when one settles.
    pub single_use: bool,
    pub terms: LinkTerms,
    /// After this it makes no more intents.
    pub expires_at: Option<Time>,
    pub request_id: Option<String>,
    pub created_at: Time,
    pub updated_at: Time,
}

impl Link {
    pub fn status_at(&self, now: Time) -> LinkStatus {
        if self.expires_at.is_some_and(|deadline| now > deadline) { LinkStatus::Closed } else { self.status }
    }

    pub fn require_active(&self, now: Time) -> Result<(), Refusal> {
        match self.status_at(now) {
            LinkStatus::Active => Ok(()),
            LinkStatus::Closed => Err(Refusal::conflict("link_closed", "the link is closed")),
        }
    }

    pub fn close(&mut self, now: Time) {
        self.status = LinkStatus::Closed;
        self.updated_at = now;
    }
}

/// What a link's intents are made from: a payment's fields, or the bounds of an amount that the payer chooses.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct LinkTerms {
    pub amount: Option<Box<RawValue>>,
    pub asset: Option<String>,
    pub price: Option<PriceRequest>,
    pub assets: Option<Vec<String>>,
    pub options: Option<Vec<OptionRequest>>,
    /// The payer chooses an amount of this currency, and not of `asset`.
    pub currency: Option<String>,
    pub min_amount: Option<Amount>,
    pub max_amount: Option<Amount>,
    pub tolerance: Option<Box<RawValue>>,
    pub tolerance_percent: Option<Box<RawValue>>,
    pub ttl_secs: Option<u64>,
    pub webhook_url: Option<String>,
    pub reference_id: Option<String>,
    pub customer_id: Option<String>,
    pub description: Option<String>,
    pub return_url: Option<String>,
    pub metadata: Option<Box<RawValue>>,
    /// What the payer is asked for.
    pub collect: Vec<Detail>,
}

impl LinkTerms {
    pub fn payer_chooses(&self) -> bool {
        self.amount.is_none() && self.price.is_none() && self.options.is_none()
    }

    /// The request of a payer who takes the least that is allowed. If that is good, the link is.
    pub fn trial_request(&self) -> Result<IntentRequest, Refusal> {
        let has_bounds = self.min_amount.is_some() || self.max_amount.is_some();
        if !self.payer_chooses() && (has_bounds || self.currency.is_some()) {
            let why = "currency, min_amount and max_amount are for a link with no amount, price or options";
            return Err(Refusal::invalid("invalid_field", why));
        }
        if self.min_amount.zip(self.max_amount).is_some_and(|(least, most)| least > most) {
            return Err(Refusal::invalid("invalid_amount", "min_amount is more than max_amount"));
        }
        let one = Amount::from_stroops(10_000_000);
        let least = self.min_amount.unwrap_or(one.min(self.max_amount.unwrap_or(one)));
        Ok(self.request(Some(least)))
    }

    /// Takes the spelling of what `trial`, an intent made from these terms, has made of them. The asset is
    /// written in full, so that a change to the listed assets cannot change what an amount means.
    pub fn tidy(&mut self, trial: &Intent) {
        if trial.options.is_none() {
            self.asset = Some(trial.asset.to_string());
        }
        if self.currency.is_some() {
            self.currency = trial.price.as_ref().map(|price| price.currency.to_string());
        }
        self.collect.sort();
        self.collect.dedup();
        self.reference_id.clone_from(&trial.reference_id);
        self.customer_id.clone_from(&trial.customer_id);
        self.description.clone_from(&trial.description);
        self.return_url.clone_from(&trial.return_url);
    }

    pub fn fixed_amount(&self) -> Option<Amount> {
        Amount::from_json(self.amount.as_ref()?).ok()
    }

    pub fn fixed_price(&self) -> Option<Price> {
        let price = self.price.as_ref()?;
        Some(Price { amount: Amount::from_json(&price.amount).ok()?, currency: price.currency.parse().ok()? })
    }

    pub fn fixed_options(&self) -> Vec<FixedOption> {
        let read = |option: &OptionRequest| {
            let amount = Amount::from_json(&option.amount).ok()?;
            Some(FixedOption { asset: code_of(&option.asset), amount })
        };
        self.options.iter().flatten().filter_map(read).collect()
    }

    pub fn asset_code(&self) -> Option<String> {
        self.asset.as_deref().map(code_of)
    }

    /// The currency that it asks in, unless that is an asset.
    pub(crate) fn currency(&self) -> Option<Currency> {
        let of_price = self.price.as_ref().map(|price| &price.currency);
        self.currency.as_ref().or(of_price)?.parse().ok()
    }

    /// How many decimals the unit that it asks in has.
    pub(super) fn decimals(&self) -> u32 {
        self.currency().map_or(DECIMALS, |currency| currency.decimals())
    }

    /// `chosen` is the payer's amount. It counts only where the payer chooses.
    pub fn request(&self, chosen: Option<Amount>) -> IntentRequest {
        let mut request = IntentRequest {
            amount: self.amount.clone(),
            asset: self.asset.clone(),
            price: self.price.clone(),
            assets: self.assets.clone(),
            options: self.options.clone(),
            tolerance: self.tolerance.clone(),
            tolerance_percent: self.tolerance_percent.clone(),
            ttl_secs: self.ttl_secs,
            webhook_url: self.webhook_url.clone(),
            reference_id: self.reference_id.clone(),
            customer_id: self.customer_id.clone(),
            description: self.description.clone(),
            return_url: self.return_url.clone(),
            metadata: self.metadata.clone(),
            ..IntentRequest::default()
        };
        if self.payer_chooses()
            && let Some(chosen) = chosen
        {
            let amount = json(&chosen);
            match &self.currency {
                Some(currency) => request.price = Some(PriceRequest { amount, currency: currency.clone() }),
                None => request.amount = Some(amount),
            }
        }
        request
    }

    /// Reads what a payer has typed on a page that writes `decimal_mark`. `None` unless the payer chooses.
    pub(crate) fn chosen_amount(&self, typed: &str, decimal_mark: char) -> Result<Option<Amount>, Mistyped> {
        if !self.payer_chooses() {
            return Ok(None);
        }
        let amount = typed_amount::read(typed, decimal_mark, self.decimals())?;
        match (self.min_amount, self.max_amount) {
            (Some(least), _) if amount < least => Err(Mistyped::TooSmall { least }),
            (_, Some(most)) if amount > most => Err(Mistyped::TooLarge { most }),
            _ => Ok(Some(amount)),
        }
    }
}

/// An amount that the merchant gave for one asset.
#[derive(Serialize, utoipa::ToSchema)]
pub struct FixedOption {
    pub asset: String,
    pub amount: Amount,
}

/// Of a listed asset, as a request named it.
fn code_of(name: &str) -> String {
    match name.parse::<Asset>() {
        Ok(asset) => asset.code().to_owned(),
        Err(_) => name.trim().to_ascii_uppercase(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::testing::amount;

    #[test]
    fn a_payer_types_an_amount_within_the_bounds() {
        let terms = r#"{"currency": "JPY", "min_amount": "1", "max_amount": "2000"}"#;
        let terms: LinkTerms = serde_json::from_str(terms).unwrap();
        let cases = [
            ("1", Ok(Some(amount("1")))),
            ("2,000", Ok(Some(amount("2000")))),
            ("0", Err(Mistyped::TooSmall { least: amount("1") })),
            ("2001", Err(Mistyped::TooLarge { most: amount("2000") })),
            ("3.5", Err(Mistyped::TooManyDecimals { most: 0 })),
        ];
        for (typed, expected) in cases {
            assert_eq!(terms.chosen_amount(typed, '.'), expected, "{typed}");
        }
    }
}
