//! An intent as the API shows it.

use serde::Serialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::{App, totals::Total, transfer_view::TransferView};
use crate::{
    books::{counts_toward_invoice, disputes, excess_of},
    domain::{
        self, Account, Address, Amount, Asset, Direction, Intent, IntentId, LinkId, MemoType, MerchantId, Money,
        PayerDetails, PaymentOption, Price, Rate, RefundStatus, Remittance, Role, Rules, Status, Time, Transfer,
        chain::sep7,
    },
    store::{self, Db, TransferFilter, Window},
};

/// How many of its transfers a payment shows. `GET /transfers` has the rest.
const MAX_TRANSFERS_SHOWN: usize = 200;

#[derive(Serialize, ToSchema)]
pub(super) struct Payment {
    id: IntentId,
    merchant_id: MerchantId,
    state: domain::State,
    status: Status,
    /// The providers disagree on money that decides its state. Do not ship, and do not ask for payment again.
    disputed: bool,
    amount: Amount,
    price: Option<Price>,
    /// The ways to pay. `asset` and `amount` are the first one's, until money chooses another.
    options: Vec<OptionView>,
    /// The link that it was made through.
    link_id: Option<LinkId>,
    /// Null until something has been paid.
    paid_amount: Option<Amount>,
    /// Refunds that are pending, and all that has been sent for any.
    refunded_amount: Amount,
    /// The part of `refunded_amount` that has yet to be sent.
    refund_pending_amount: Amount,
    /// Null unless the money that it was credited has a refund.
    refund_status: Option<RefundStatus>,
    /// What is over `amount`, or over its invoice's total, and has no refund.
    excess: Amount,
    /// It has closed short, and its money counts toward the single-use link that it came from.
    counts_toward_invoice: bool,
    /// Where all the money that names it is, by asset.
    totals: Vec<Total>,
    tolerance: Amount,
    asset: String,
    asset_issuer: Option<Account>,
    network: String,
    destination_address: Account,
    memo: String,
    memo_type: MemoType,
    /// The address and the memo in one. Null unless the memo is a number.
    muxed_address: Option<Address>,
    /// SEP-7, for what is still due. Null once the payment is closed.
    payment_uri: Option<String>,
    checkout_url: String,
    /// Null until it has settled.
    receipt_url: Option<String>,
    /// Of the latest credited transfer.
    tx_hash: Option<String>,
    reference_id: Option<String>,
    customer_id: Option<String>,
    /// Null unless its link has asked.
    payer: Option<PayerDetails>,
    description: Option<String>,
    return_url: Option<String>,
    webhook_url: Option<String>,
    #[schema(value_type = Option<Object>)]
    metadata: Option<Box<RawValue>>,
    created_at: Time,
    updated_at: Time,
    expires_at: Time,
    ttl_secs: u64,
    /// The latest 200 incoming ones that name it, unmatched ones too, in chain order.
    transfers: Vec<TransferView>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = PaymentOption)]
struct OptionView {
    asset: String,
    asset_issuer: Option<Account>,
    amount: Amount,
    /// How much more would pay it in full. Null once the payment has settled, or a tenth of another option is paid.
    lacking_amount: Option<Amount>,
    /// Null if the merchant gave the amount.
    rate: Option<Rate>,
    /// Null once the payment is closed, or a tenth of another option has been paid.
    payment_uri: Option<String>,
}

fn payment_uri(intent: &Intent, asset: &Asset, rules: &Rules) -> Option<String> {
    Remittance::of_intent(intent, asset).map(|due| sep7::link(&due, &rules.network))
}

impl OptionView {
    fn all_of(intent: &Intent, rules: &Rules) -> Vec<Self> {
        let view = |option: PaymentOption| Self {
            asset: rules.assets.label(&option.asset),
            asset_issuer: option.asset.issuer().cloned(),
            amount: option.amount,
            lacking_amount: intent.lacking_in(&option.asset),
            rate: option.rate,
            payment_uri: payment_uri(intent, &option.asset, rules),
        };
        intent.all_options().into_iter().map(view).collect()
    }
}

impl Payment {
    pub fn load(app: &App, db: &mut Db, intent: Intent, role: Role) -> store::Result<Self> {
        let direction = Some(Direction::In);
        let filter = TransferFilter { intent: Some(intent.id.clone()), direction, ..TransferFilter::default() };
        let mut transfers = db.list_transfers(&intent.merchant, &filter, &Window::first(MAX_TRANSFERS_SHOWN))?.items;
        transfers.sort_by_key(Transfer::chain_order);

        let transfers = TransferView::load_all(app, db, transfers)?;

        let money = db.money_of_intent(&intent, &app.bookkeeper.rules.assets)?;
        Ok(Self { transfers, ..Self::without_transfers(app, db, intent, &money, role)? })
    }

    pub fn without_transfers(app: &App, db: &mut Db, intent: Intent, money: &Money, role: Role) -> store::Result<Self> {
        Ok(Self {
            disputed: disputes::is_in_doubt(db, &intent)?,
            refund_pending_amount: money.credited().unsent,
            refund_status: money.refund_status(),
            excess: excess_of(db, &intent)?,
            counts_toward_invoice: counts_toward_invoice(db, &intent, app.now())?,
            totals: Total::all_of(app, money),
            ..Self::new(app, intent, role)
        })
    }

    /// For one that no money names yet.
    pub fn new(app: &App, intent: Intent, role: Role) -> Self {
        let rules = &app.bookkeeper.rules;
        Self {
            state: intent.state,
            status: intent.state.status(),
            disputed: false,
            amount: intent.amount,
            options: OptionView::all_of(&intent, rules),
            paid_amount: intent.paid.nonzero(),
            refunded_amount: intent.refunded,
            refund_pending_amount: Amount::ZERO,
            refund_status: None,
            excess: Amount::ZERO,
            counts_toward_invoice: false,
            totals: Vec::new(),
            tolerance: intent.tolerance,
            asset: rules.assets.label(&intent.asset),
            asset_issuer: intent.asset.issuer().cloned(),
            network: rules.network.to_string(),
            memo: intent.memo.value(),
            memo_type: intent.memo.kind(),
            muxed_address: intent.muxed_address(),
            payment_uri: payment_uri(&intent, &intent.asset, rules),
            checkout_url: app.checkout_url(&intent.id),
            receipt_url: intent.state.is_settled().then(|| format!("{}/receipt", app.checkout_url(&intent.id))),
            id: intent.id,
            price: intent.price,
            link_id: intent.link,
            merchant_id: intent.merchant,
            destination_address: intent.account,
            tx_hash: intent.tx_hash,
            reference_id: intent.reference_id,
            customer_id: intent.customer_id,
            payer: Some(intent.payer_details).filter(|details| !details.is_empty()),
            description: intent.description,
            return_url: intent.return_url,
            webhook_url: intent.webhook_url.map(|url| role.view_of_url(url)),
            metadata: intent.metadata.and_then(|json| RawValue::from_string(json).ok()),
            created_at: intent.created_at,
            updated_at: intent.updated_at,
            expires_at: intent.expires_at,
            ttl_secs: intent.expires_at.since(intent.created_at).as_secs(),
            transfers: Vec::new(),
        }
    }
}
