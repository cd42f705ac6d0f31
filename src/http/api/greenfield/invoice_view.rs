//! An intent as Greenfield shows an invoice.

use serde::Serialize;
use serde_json::value::RawValue;

use super::{App, asking::method_id};
use crate::{
    delivery::profile::btcpay,
    domain::{
        Address, Amount, Intent, IntentId, MerchantId, Money, PaymentOption, Reason, Remittance, State, Transfer,
        TransferStatus, chain::sep7, webhooks::fields::PaymentFields,
    },
    store::{Db, Result, Walk},
};

named_enum! {
    InvoiceStatus, "status" {
        New = "New",
        /// No invoice has it, since a closed ledger is final.
        Processing = "Processing",
        Settled = "Settled",
        Expired = "Expired",
        Invalid = "Invalid",
    }
}

impl InvoiceStatus {
    pub(super) fn of(state: State) -> Self {
        match state {
            State::Pending | State::Underpaid => Self::New,
            State::Completed | State::Overpaid => Self::Settled,
            State::Expired => Self::Expired,
            State::Cancelled => Self::Invalid,
        }
    }
}

/// Never `PaidLate`: plugins ship on that, and late money is the merchant's to accept.
#[derive(Serialize)]
enum AdditionalStatus {
    None,
    PaidPartial,
    PaidOver,
    Marked,
}

impl AdditionalStatus {
    fn of(db: &mut Db, intent: &Intent) -> Result<Self> {
        Ok(match intent.state {
            State::Completed | State::Overpaid if was_settled_by_hand(db, intent)? => Self::Marked,
            State::Cancelled => Self::Marked,
            State::Overpaid => Self::PaidOver,
            State::Underpaid => Self::PaidPartial,
            State::Expired if !intent.paid.is_zero() || db.late_amount(&intent.merchant, &intent.id)?.is_some() => {
                Self::PaidPartial
            }
            State::Pending | State::Completed | State::Expired => Self::None,
        })
    }
}

fn was_settled_by_hand(db: &mut Db, intent: &Intent) -> Result<bool> {
    let told = db.settlement_of(intent)?.and_then(|event| serde_json::from_str::<PaymentFields>(&event.data).ok());
    Ok(told.is_some_and(|told| told.manual))
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Invoice {
    id: IntentId,
    store_id: MerchantId,
    amount: Amount,
    currency: String,
    #[serde(rename = "type")]
    kind: &'static str,
    checkout_link: String,
    status: InvoiceStatus,
    additional_status: AdditionalStatus,
    created_time: i64,
    expiration_time: i64,
    archived: bool,
    metadata: Box<RawValue>,
    checkout: Checkout,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Checkout {
    payment_methods: Vec<String>,
    #[serde(rename = "redirectURL")]
    redirect_url: Option<String>,
}

/// Its price, or else its amount.
fn total_of(intent: &Intent) -> Amount {
    intent.price.as_ref().map_or(intent.amount, |price| price.amount)
}

impl Invoice {
    pub fn load(app: &App, db: &mut Db, intent: Intent) -> Result<Self> {
        let payment_methods = intent.all_options().iter().map(|option| method_id(&option.asset)).collect();
        Ok(Self {
            amount: total_of(&intent),
            currency: intent.price.as_ref().map_or(intent.asset.code(), |price| price.currency.as_str()).to_owned(),
            kind: "Standard",
            checkout_link: app.checkout_url(&intent.id),
            status: InvoiceStatus::of(intent.state),
            additional_status: AdditionalStatus::of(db, &intent)?,
            created_time: intent.created_at.secs(),
            expiration_time: intent.expires_at.secs(),
            archived: false,
            metadata: btcpay::metadata(intent.metadata.as_deref(), intent.reference_id.as_deref()),
            checkout: Checkout { payment_methods, redirect_url: intent.return_url },
            id: intent.id,
            store_id: intent.merchant,
        })
    }
}

/// One way to pay an invoice. The PHP client fails on a null in place of any figure.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct InvoiceMethod {
    payment_method_id: String,
    currency: String,
    destination: Address,
    payment_link: Option<String>,
    rate: String,
    amount: Amount,
    /// Late money does not lessen it until the merchant has accepted that.
    due: Amount,
    /// What has come in this asset, in time or late.
    payment_method_paid: Amount,
    /// The same for all assets, in this one.
    total_paid: Amount,
    payment_method_fee: Amount,
    payments: Vec<InvoicePayment>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct InvoicePayment {
    /// Clients take what stands before the dash for the transaction's hash.
    id: String,
    received_date: i64,
    value: Amount,
    fee: Amount,
    /// `Processing` for late money.
    status: InvoiceStatus,
    destination: Address,
}

impl InvoicePayment {
    fn of(Transfer { id, status, movement, .. }: &Transfer) -> Self {
        Self {
            id: format!("{}-{id}", movement.tx_hash.as_deref().unwrap_or_default()),
            received_date: movement.closed_at.secs(),
            value: movement.amount,
            fee: Amount::ZERO,
            status: if *status == TransferStatus::Credited {
                InvoiceStatus::Settled
            } else {
                InvoiceStatus::Processing
            },
            destination: movement.destination(),
        }
    }
}

/// The first few of each kind, since anyone can send any number.
fn transfers_of(db: &mut Db, intent: &Intent) -> Result<Vec<Transfer>> {
    let mut transfers = Walk::new(intent, TransferStatus::Credited, None).next_few(db)?;
    for reason in Reason::LATE {
        transfers.extend(Walk::new(intent, TransferStatus::Unmatched, Some(reason)).next_few(db)?);
    }
    Ok(transfers)
}

fn paid_in(option: &PaymentOption, money: &Money) -> Amount {
    let piles = money.0.iter().filter(|pile| pile.asset == option.asset && pile.reason.is_none_or(Reason::is_late));
    piles.map(|pile| pile.tally.arrived).sum()
}

impl InvoiceMethod {
    pub fn load_all(app: &App, db: &mut Db, intent: &Intent) -> Result<Vec<Self>> {
        let rules = &app.bookkeeper.rules;
        let options = intent.all_options();
        let money = db.money_of_intent(intent, &rules.assets)?;
        let transfers = transfers_of(db, intent)?;

        let mut methods = Vec::new();
        for option in &options {
            let in_this_asset = |other: &PaymentOption| paid_in(other, &money).converted(other.amount, option.amount);
            let implied_rate = Amount::ONE.converted(option.amount, total_of(intent)).unwrap_or_default();
            let its_own = transfers.iter().filter(|transfer| transfer.movement.asset == option.asset);
            methods.push(Self {
                payment_method_id: method_id(&option.asset),
                currency: option.asset.code().to_owned(),
                // A client that shows only this must not lose the reference.
                destination: intent.muxed_address().unwrap_or_else(|| intent.account.address()),
                payment_link: Remittance::of_intent(intent, &option.asset).map(|due| sep7::link(&due, &rules.network)),
                rate: option.rate.map_or_else(|| implied_rate.to_string(), |rate| rate.to_string()),
                amount: option.amount,
                due: intent.lacking_in(&option.asset).unwrap_or_default(),
                payment_method_paid: paid_in(option, &money),
                total_paid: options.iter().filter_map(in_this_asset).sum(),
                payment_method_fee: Amount::ZERO,
                payments: its_own.map(InvoicePayment::of).collect(),
            });
        }
        Ok(methods)
    }
}
