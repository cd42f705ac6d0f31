//! Payment intents: what a merchant asks to be paid.

use std::time::Duration;

use serde::Deserialize;
use serde_json::value::RawValue;
use url::Url;

use super::{
    Account, Address, Amount, Asset, Assets, IntentId, Memo, MemoType, MerchantId, Refusal, Time, TxContext,
    bounded_text,
};

const DEFAULT_TTL_SECS: u64 = 3600;
const MAX_TTL_SECS: u64 = 30 * 24 * 3600;
const MAX_METADATA_BYTES: usize = 8192;

named_enum! {
    State, "state" {
        Pending = "pending",
        Underpaid = "underpaid",
        Completed = "completed",
        Overpaid = "overpaid",
        Expired = "expired",
        Cancelled = "cancelled",
    }
}

named_enum! {
    /// The state, with `overpaid` counted as `completed`.
    Status, "status" {
        Pending = "pending",
        Underpaid = "underpaid",
        Completed = "completed",
        Expired = "expired",
        Cancelled = "cancelled",
    }
}

impl State {
    pub fn is_open(self) -> bool {
        matches!(self, Self::Pending | Self::Underpaid)
    }

    pub fn is_settled(self) -> bool {
        matches!(self, Self::Completed | Self::Overpaid)
    }

    pub fn status(self) -> Status {
        match self {
            Self::Pending => Status::Pending,
            Self::Underpaid => Status::Underpaid,
            Self::Completed | Self::Overpaid => Status::Completed,
            Self::Expired => Status::Expired,
            Self::Cancelled => Status::Cancelled,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Intent {
    pub id: IntentId,
    pub merchant: MerchantId,
    pub account: Account,
    pub asset: Asset,
    pub amount: Amount,
    pub tolerance: Amount,
    pub memo: Memo,
    pub state: State,
    /// The sum of its credited transfers.
    pub paid: Amount,
    /// The sum of its pending and completed refunds.
    pub refunded: Amount,
    /// How many `payment.*` events it has raised.
    pub sequence: u32,
    /// How many transfers wait for a binding's review, or to be read. While any does, it cannot expire.
    pub held: u32,
    /// Of the latest credited transfer.
    pub tx_hash: Option<String>,
    pub payer: Option<Address>,
    pub reference_id: Option<String>,
    pub customer_id: Option<String>,
    pub description: Option<String>,
    pub return_url: Option<String>,
    /// JSON, as the merchant wrote it.
    pub metadata: Option<String>,
    pub webhook_url: Option<String>,
    pub request_id: Option<String>,
    pub created_at: Time,
    pub updated_at: Time,
    pub expires_at: Time,
}

impl Intent {
    /// The state that a total of `paid` amounts to.
    pub fn state_at(&self, paid: Amount) -> State {
        if paid > self.amount {
            State::Overpaid
        } else if paid >= self.amount - self.tolerance {
            State::Completed
        } else if paid.is_zero() {
            State::Pending
        } else {
            State::Underpaid
        }
    }

    /// What the payer still has to send; `None` once closed.
    pub fn due(&self) -> Option<Amount> {
        if self.state.is_open() { Some(self.amount - self.paid) } else { None }
    }

    /// The deadline, for as long as passing it would expire the intent.
    pub fn expiry_due(&self) -> Option<Time> {
        let can_expire = self.state.is_open() && self.held == 0;
        if can_expire { Some(self.expires_at) } else { None }
    }

    pub fn numeric_reference(&self) -> Option<u64> {
        self.memo.reference()?.as_number()
    }

    pub fn muxed_address(&self) -> Option<Address> {
        self.numeric_reference().map(|id| self.account.muxed(id))
    }
}

/// What a merchant sends to create an intent.
#[derive(Debug, Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct IntentRequest {
    /// A string, or a number that is read exactly.
    #[schema(value_type = Amount)]
    pub amount: Option<Box<RawValue>>,
    /// A listed code or `CODE:ISSUER`. The default is the first listed asset.
    pub asset: Option<String>,
    /// A shortfall of up to this much still completes the payment.
    #[schema(value_type = Option<Amount>)]
    pub tolerance: Option<Box<RawValue>>,
    /// Your own reference, text or a number, in place of a generated one.
    #[schema(value_type = Option<String>)]
    pub memo: Option<Box<RawValue>>,
    pub memo_type: Option<MemoType>,
    /// From 1 second to 30 days. The default is 3600.
    pub ttl_secs: Option<u64>,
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

impl IntentRequest {
    /// Checks the request and makes the intent. The caller vets `webhook_url`, which needs DNS.
    pub fn build(
        &self,
        merchant: &MerchantId,
        account: &Account,
        assets: &Assets,
        context: &mut TxContext,
    ) -> Result<Intent, Refusal> {
        let amount = self.amount()?;
        let ttl = self.ttl()?;
        let metadata = self.metadata()?;
        Ok(Intent {
            id: IntentId::unchecked(context.id()),
            merchant: merchant.clone(),
            account: account.clone(),
            asset: assets.resolve(self.asset.as_deref())?,
            amount,
            tolerance: self.tolerance(amount)?,
            memo: self.memo(context)?,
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
            expires_at: context.now + ttl,
        })
    }

    fn amount(&self) -> Result<Amount, Refusal> {
        let Some(json) = &self.amount else {
            return Err(Refusal::invalid("invalid_amount", "amount is required"));
        };
        Amount::price("amount", json)
    }

    fn ttl(&self) -> Result<Duration, Refusal> {
        let ttl_secs = self.ttl_secs.unwrap_or(DEFAULT_TTL_SECS);
        if !(1..=MAX_TTL_SECS).contains(&ttl_secs) {
            return Err(Refusal::invalid("invalid_ttl", format!("ttl_secs must be from 1 to {MAX_TTL_SECS}")));
        }
        Ok(Duration::from_secs(ttl_secs))
    }

    fn metadata(&self) -> Result<Option<String>, Refusal> {
        let Some(json) = &self.metadata else {
            return Ok(None);
        };
        if json.get().len() > MAX_METADATA_BYTES {
            let why = format!("metadata is larger than {MAX_METADATA_BYTES} bytes");
            return Err(Refusal::invalid("invalid_field", why));
        }
        Ok(Some(json.get().to_owned()))
    }

    fn tolerance(&self, amount: Amount) -> Result<Amount, Refusal> {
        let Some(json) = &self.tolerance else {
            return Ok(Amount::ZERO);
        };
        let refuse = |why: &str| Refusal::invalid("invalid_tolerance", format!("tolerance {why}"));
        let tolerance = Amount::from_json(json).map_err(|why| refuse(&why))?;
        if tolerance >= amount {
            return Err(refuse("must be less than amount"));
        }
        Ok(tolerance)
    }

    fn memo(&self, context: &mut TxContext) -> Result<Memo, Refusal> {
        let merchants_own = Memo::from_request(self.memo.as_deref(), self.memo_type)?;
        Ok(merchants_own.unwrap_or_else(|| Memo::generate(context)))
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
