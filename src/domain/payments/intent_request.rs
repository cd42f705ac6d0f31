//! What a merchant sends to create or to change an intent.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use url::Url;

use crate::domain::{
    Account, Amount, Assets, Currency, Intent, IntentId, Memo, MemoType, MerchantId, PayerDetails, Quote, Refusal,
    State, Time, TxContext, bounded_text,
};

const DEFAULT_TTL: Duration = Duration::from_hours(1);
const LONGEST_TTL: Duration = Duration::from_hours(366 * 24);
/// A market moves, so a rate that came from one is held for less long.
pub(crate) const DEFAULT_TTL_OF_RATE: Duration = Duration::from_mins(15);
const LONGEST_TTL_OF_RATE: Duration = Duration::from_hours(24);
const MAX_METADATA_BYTES: usize = 8192;

/// What a merchant sends to create an intent.
#[derive(Clone, Debug, Default, Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct IntentRequest {
    /// A string, or a number that is read exactly. Give this, or `price`, or `options`.
    #[schema(value_type = Option<Amount>)]
    pub amount: Option<Box<RawValue>>,
    /// A listed code or `CODE:ISSUER`. The default is the first listed asset.
    pub asset: Option<String>,
    /// A price in a currency. Alone, it is converted at the present rates. Beside `options`, it is only shown.
    pub price: Option<PriceRequest>,
    /// The assets that a `price` can be paid in. The default is every listed asset that has a rate.
    pub assets: Option<Vec<String>>,
    /// Amounts of your own, of which the payer chooses one.
    pub options: Option<Vec<OptionRequest>>,
    /// As `tolerance`, but as a part of the amount, so that it serves for any asset.
    #[schema(value_type = Option<String>, example = "0.5")]
    pub tolerance_percent: Option<Box<RawValue>>,
    /// A shortfall of up to this much still completes the payment.
    #[schema(value_type = Option<Amount>)]
    pub tolerance: Option<Box<RawValue>>,
    /// Your own reference, text or a number, in place of a generated one.
    #[schema(value_type = Option<String>)]
    pub memo: Option<Box<RawValue>>,
    pub memo_type: Option<MemoType>,
    /// From 1 second to 366 days; the default is 3600. With a fetched rate it is at most a day, and the default is 900.
    pub ttl_secs: Option<u64>,
    /// The deadline itself, in place of `ttl_secs`.
    pub expires_at: Option<Time>,
    /// Stands in for the default endpoint's URL, for every event that names this payment.
    pub webhook_url: Option<String>,
    /// If given, it must be the key's merchant.
    pub merchant_id: Option<String>,
    /// Your order's id.
    pub reference_id: Option<String>,
    pub customer_id: Option<String>,
    /// Shown to the payer.
    pub description: Option<String>,
    /// Where the checkout page sends the payer afterwards.
    pub return_url: Option<String>,
    /// Any JSON of up to 8 KiB. Never shown to the payer.
    #[schema(value_type = Option<Object>)]
    pub metadata: Option<Box<RawValue>>,
}

#[derive(Clone, Debug, Deserialize, Serialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PriceRequest {
    #[schema(value_type = Amount)]
    pub amount: Box<RawValue>,
    #[schema(value_type = Currency)]
    pub currency: String,
}

#[derive(Clone, Debug, Deserialize, Serialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct OptionRequest {
    /// A listed code or `CODE:ISSUER`.
    pub asset: String,
    #[schema(value_type = Amount)]
    pub amount: Box<RawValue>,
}

impl IntentRequest {
    /// Checks the request and makes the intent. The caller vets `webhook_url`, which needs DNS.
    /// `quotes` answer [`IntentRequest::rates_wanted`].
    pub fn build(
        &self,
        merchant: &MerchantId,
        account: &Account,
        assets: &Assets,
        quotes: &[Quote],
        context: &mut TxContext,
    ) -> Result<Intent, Refusal> {
        let price = self.price()?;
        let options = self.options(assets, quotes)?;
        let has_fetched_rate = options.iter().any(|option| option.is_rate_fetched);
        let expires_at = self.deadline(has_fetched_rate, context.now)?;
        let metadata = bounded_metadata(self.metadata.as_deref())?;
        let first = options[0].clone();
        let is_plain = self.amount.is_some();
        Ok(Intent {
            id: IntentId::unchecked(context.id()),
            merchant: merchant.clone(),
            account: account.clone(),
            asset: first.asset,
            amount: first.amount,
            tolerance: first.tolerance,
            price,
            options: if is_plain { None } else { Some(options) },
            link: None,
            payer_details: PayerDetails::default(),
            memo: Memo::from_request(self.memo.as_deref(), self.memo_type)?.unwrap_or_else(|| Memo::generate(context)),
            state: State::Pending,
            paid: Amount::ZERO,
            refunded: Amount::ZERO,
            sequence: 0,
            held: 0,
            tx_hash: None,
            payer: None,
            reference_id: bounded_text("reference_id", self.reference_id.as_deref(), 255)?,
            customer_id: bounded_text("customer_id", self.customer_id.as_deref(), 255)?,
            description: bounded_text("description", self.description.as_deref(), 1000)?,
            return_url: self.return_url()?,
            metadata,
            webhook_url: bounded_text("webhook_url", self.webhook_url.as_deref(), 2048)?,
            request_id: None,
            created_at: context.now,
            updated_at: context.now,
            expires_at,
        })
    }

    fn deadline(&self, has_fetched_rate: bool, now: Time) -> Result<Time, Refusal> {
        let longest = if has_fetched_rate { LONGEST_TTL_OF_RATE } else { LONGEST_TTL };
        let because = if has_fetched_rate { ", because the rate comes from a market" } else { "" };
        match (self.ttl_secs, self.expires_at) {
            (Some(_), Some(_)) => Err(Refusal::invalid("invalid_ttl", "give ttl_secs or expires_at, not both")),
            (Some(secs), None) if !(1..=longest.as_secs()).contains(&secs) => Err(Refusal::invalid(
                "invalid_ttl",
                format!("ttl_secs must be from 1 to {}{because}", longest.as_secs()),
            )),
            (Some(secs), None) => Ok(now + Duration::from_secs(secs)),
            (None, Some(deadline)) if deadline <= now || deadline > now + longest => {
                let why = format!("expires_at must be in the future, and no later than {}{because}", now + longest);
                Err(Refusal::invalid("invalid_ttl", why))
            }
            (None, Some(deadline)) => Ok(deadline),
            (None, None) if has_fetched_rate => Ok(now + DEFAULT_TTL_OF_RATE),
            (None, None) => Ok(now + DEFAULT_TTL),
        }
    }

    fn return_url(&self) -> Result<Option<String>, Refusal> {
        let Some(text) = bounded_text("return_url", self.return_url.as_deref(), 2048)? else {
            return Ok(None);
        };
        match Url::parse(&text) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(Some(url.into())),
            _ => Err(Refusal::invalid("invalid_return_url", "return_url must be an http or https URL")),
        }
    }
}

impl MerchantId {
    /// A request need not name its merchant, but must not name another.
    pub(crate) fn require_named_by(&self, merchant_id: Option<&str>) -> Result<(), Refusal> {
        if merchant_id.is_some_and(|id| id.trim() != self.as_str()) {
            return Err(Refusal::invalid("merchant_mismatch", "merchant_id is not the merchant of this API key"));
        }
        Ok(())
    }
}

pub(crate) fn bounded_metadata(json: Option<&RawValue>) -> Result<Option<String>, Refusal> {
    let Some(json) = json else { return Ok(None) };
    if json.get().len() > MAX_METADATA_BYTES {
        let why = format!("metadata is larger than {MAX_METADATA_BYTES} bytes");
        return Err(Refusal::invalid("invalid_field", why));
    }
    Ok(Some(json.get().to_owned()))
}

/// An absent field stays as it is, and an inner `None` clears one.
#[derive(Default)]
pub struct IntentChange {
    pub expires_at: Option<Time>,
    pub description: Option<Option<String>>,
    pub metadata: Option<Option<Box<RawValue>>>,
}

impl IntentChange {
    pub fn apply(&self, intent: &mut Intent, now: Time) -> Result<(), Refusal> {
        // The deadline that it already has is no change, so a request can be repeated safely.
        if let Some(deadline) = self.expires_at
            && deadline != intent.expires_at
        {
            require_extension(intent, deadline, now)?;
            intent.expires_at = deadline;
        }
        if let Some(description) = &self.description {
            intent.description = bounded_text("description", description.as_deref(), 1000)?;
        }
        if let Some(metadata) = &self.metadata {
            intent.metadata = bounded_metadata(metadata.as_deref())?;
        }
        intent.updated_at = now;
        Ok(())
    }
}

fn require_extension(intent: &Intent, deadline: Time, now: Time) -> Result<(), Refusal> {
    intent.require_open()?;
    if intent.has_fetched_rate() {
        let why = "its rate comes from a market, and holds only until the deadline; make a new payment";
        return Err(Refusal::conflict("rate_expires", why));
    }
    let earliest = intent.expires_at.max(now);
    let latest = now + LONGEST_TTL;
    if deadline <= earliest || deadline > latest {
        return Err(Refusal::invalid(
            "invalid_ttl",
            format!("expires_at must be after {earliest}, and no later than {latest}"),
        ));
    }
    Ok(())
}
