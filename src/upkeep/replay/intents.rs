//! A replay's intents: creation bodies, or payments as the API gives them.

use std::{path::Path, time::Duration};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{
    fields::{self, RawFields, parse, take, take_id},
    steps::{Action, TimedAction},
};
use crate::{
    books::{IntentOverrides, MerchantTx},
    domain::{
        Account, Amount, Asset, CLOCK_SKEW, IntentId, IntentRequest, LinkId, Refusal, State, Time,
        webhooks::event::json,
    },
};

/// What the API says of a payment that is no part of how it was asked for.
const OUTCOME_FIELDS: [&str; 17] = [
    "status",
    "disputed",
    "paid_amount",
    "refunded_amount",
    "refund_pending_amount",
    "refund_status",
    "excess",
    "counts_toward_invoice",
    "totals",
    "network",
    "muxed_address",
    "payment_uri",
    "checkout_url",
    "receipt_url",
    "payer",
    "tx_hash",
    "transfers",
];

/// A creation body, and what only a replay can say about an intent.
pub struct PlannedIntent {
    /// Its place in its file.
    pub number: usize,
    pub request: IntentRequest,
    /// The account that the API named.
    pub account: Option<Account>,
    id: Option<String>,
    link: Option<LinkId>,
    /// Of each option, in their order.
    tolerances: Vec<Amount>,
    created_at: Option<Time>,
    expires_at: Option<Time>,
    cancelled_at: Option<Time>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PlannedOption {
    asset: String,
    asset_issuer: Option<String>,
    amount: Box<RawValue>,
    tolerance: Option<Amount>,
    #[serde(rename = "rate")]
    _rate: Option<Box<RawValue>>,
    #[serde(rename = "lacking_amount")]
    _lacking_amount: Option<Amount>,
    #[serde(rename = "payment_uri")]
    _payment_uri: Option<String>,
}

pub fn read(path: &Path) -> Result<Vec<PlannedIntent>> {
    parse_all(&fields::read(path)?).with_context(|| path.display().to_string())
}

/// From an array, a page of `GET /payments`, or one payment.
pub fn parse_all(json: &str) -> Result<Vec<PlannedIntent>> {
    const SHAPE: &str = "intents must be a JSON array of objects, or an answer of the API";
    let entries: Vec<RawFields> = if json.trim_start().starts_with('{') {
        let mut object: RawFields = parse(json).context(SHAPE)?;
        take(&mut object, "payments")?.unwrap_or_else(|| vec![object])
    } else {
        parse(json).context(SHAPE)?
    };
    let mut intents = Vec::new();
    for (fields, number) in entries.into_iter().zip(1..) {
        intents.push(parse_one(fields, number).with_context(|| format!("intent {number}"))?);
    }
    Ok(intents)
}

/// The API gives an asset's code and its issuer apart.
fn full_name(asset: &str, issuer: Option<&str>) -> String {
    match issuer {
        Some(issuer) if !asset.contains(':') => format!("{asset}:{issuer}"),
        _ => asset.to_owned(),
    }
}

/// Takes out the fields that a creation body lacks, and reads what is left as one.
fn parse_one(mut fields: RawFields, number: usize) -> Result<PlannedIntent> {
    fields.retain(|name, _| !OUTCOME_FIELDS.contains(&name.as_str()));
    let state: Option<State> = take(&mut fields, "state")?;
    let updated_at = take(&mut fields, "updated_at")?;
    let issuer: Option<String> = take(&mut fields, "asset_issuer")?;
    if let Some(asset) = take::<String>(&mut fields, "asset")? {
        fields.insert("asset".into(), json(&full_name(&asset, issuer.as_deref())));
    }
    Ok(PlannedIntent {
        number,
        tolerances: restate_options(&mut fields, state.is_some())?,
        account: take(&mut fields, "destination_address")?,
        id: take_id(&mut fields),
        link: take(&mut fields, "link_id")?,
        created_at: take(&mut fields, "created_at")?,
        expires_at: take(&mut fields, "expires_at")?,
        cancelled_at: if state == Some(State::Cancelled) { updated_at } else { None },
        request: parse(&serde_json::to_string(&fields)?)?,
    })
}

/// Leaves the options as a creation body has them, and gives their tolerances. The API lists options even for one
/// plain amount, and repeats the chosen one as `asset`, `amount` and `tolerance`.
fn restate_options(fields: &mut RawFields, is_from_api: bool) -> Result<Vec<Amount>> {
    let Some(mut options) = take::<Vec<PlannedOption>>(fields, "options")? else { return Ok(Vec::new()) };
    for option in &mut options {
        option.asset = full_name(&option.asset, option.asset_issuer.as_deref());
    }
    if is_from_api {
        let has_price = fields.get("price").is_some_and(|price| price.get() != "null");
        if options.len() == 1 && !has_price {
            return Ok(Vec::new());
        }
        fields.remove("amount");
        let chosen: Option<String> = take(fields, "asset")?;
        let tolerance = take(fields, "tolerance")?;
        if let Some(option) = options.iter_mut().find(|option| Some(&option.asset) == chosen.as_ref()) {
            option.tolerance = tolerance;
        }
    }

    let restate = |option: &PlannedOption| {
        RawFields::from([("asset".into(), json(&option.asset)), ("amount".into(), option.amount.clone())])
    };
    fields.insert("options".into(), json(&options.iter().map(restate).collect::<Vec<_>>()));
    if options.iter().all(|option| option.tolerance.is_none()) {
        return Ok(Vec::new());
    }
    Ok(options.iter().map(|option| option.tolerance.unwrap_or_default()).collect())
}

impl PlannedIntent {
    /// Of a payment that the API shows as cancelled.
    pub fn cancellation(&self) -> Option<TimedAction> {
        let payment_id = IntentId::unchecked(self.id.clone()?);
        Some(TimedAction { at: self.cancelled_at?, action: Action::Cancel { payment_id } })
    }

    /// The earliest close of a transfer that can be meant for it.
    pub fn first_payable(&self) -> Time {
        self.created_at.map_or(Time::EPOCH, |created_at| created_at - CLOCK_SKEW)
    }

    pub fn create(self, tx: &mut MerchantTx) -> crate::Result<()> {
        let expires_at = self.deadline();
        let mut request = self.request;
        request.webhook_url = None;
        if self.expires_at.is_some() {
            request.ttl_secs = None;
        }
        if request.price.is_some() && request.options.is_none() && request.amount.is_none() {
            let why = "a replay has no rates; beside the price, give the options that the payment had";
            return Err(Refusal::invalid("invalid_amount", why).into());
        }

        // Any `CODE:ISSUER` will do here, also one whose code another intent has taken.
        let exact_asset = request.asset.as_deref().and_then(|text| text.parse::<Asset>().ok());
        if exact_asset.is_some() {
            request.asset = None;
        }
        let overrides = IntentOverrides {
            id: Some(IntentId::unchecked(self.id.unwrap_or_else(|| format!("intent-{}", self.number)))),
            asset: exact_asset,
            link: self.link,
            tolerances: self.tolerances,
            created_at: Some(self.created_at.unwrap_or(Time::EPOCH)),
            expires_at: Some(expires_at.unwrap_or(Time::NEVER)),
            ..IntentOverrides::default()
        };
        tx.create_intent(&request, overrides)?;
        Ok(())
    }

    fn deadline(&self) -> Option<Time> {
        if self.expires_at.is_some() {
            return self.expires_at;
        }
        let ttl = Duration::from_secs(self.request.ttl_secs?);
        let Some(created_at) = self.created_at else {
            tracing::warn!("intent {} has ttl_secs but no created_at, so it has no deadline", self.number);
            return None;
        };
        Some(created_at + ttl)
    }
}
