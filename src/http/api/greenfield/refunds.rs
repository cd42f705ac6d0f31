//! Pull payments: refunds whose recipient says where they should go.

use std::sync::Arc;

use axum::{Json, extract::Path};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{
    App, Caller, InStore, Result,
    asking::{Asking, Figure},
};
use crate::{
    books::{IdempotencyKey, MerchantTx, RefundAmount, excess_of},
    domain::{Amount, Intent, IntentId, Note, Payout, PayoutId, PayoutInstruction, Refusal, bounded_text},
    http::{
        State,
        api::creation::{Creation, Made},
    },
};

const MAX_NAME_CHARS: usize = 255;
const MAX_WORDS_OF_ORDER: usize = 3;
const MOST_PAYMENTS_OF_ORDER: usize = 20;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PullPayment {
    id: PayoutId,
    name: String,
    /// What will be sent, in the asset `currency`.
    amount: Amount,
    currency: String,
    archived: bool,
    view_link: Option<String>,
}

impl PullPayment {
    fn new(app: &App, payout: Payout) -> Self {
        Self {
            view_link: app.claim_url(&payout),
            id: payout.id,
            name: payout.reference_id.unwrap_or_default(),
            amount: payout.amount,
            currency: payout.asset.code().to_owned(),
            archived: false,
        }
    }
}

async fn create(
    app: &Arc<App>,
    caller: Caller,
    idempotency: IdempotencyKey,
    make_payout: impl FnOnce(&App, &mut MerchantTx, PayoutInstruction) -> crate::Result<Payout> + Send + 'static,
) -> Result<Json<PullPayment>> {
    let make = |app: &App, tx: &mut MerchantTx, caller: &Caller| {
        let to_claim = PayoutInstruction { request_id: caller.request_id.clone(), ..PayoutInstruction::default() };
        let payout = make_payout(app, tx, to_claim)?;
        caller.record(tx, &format!("{}.create", payout.kind), payout.id.as_str())?;
        Ok(Made { id: payout.id.to_string(), view: PullPayment::new(app, payout), is_new: true })
    };
    let (_, pull_payment) = app.create(caller, idempotency, make, show_again).await?;
    Ok(pull_payment)
}

fn show_again(app: &App, tx: &mut MerchantTx, _: &Caller, id: &str) -> crate::Result<PullPayment> {
    Ok(PullPayment::new(app, tx.db.payout(&tx.merchant.id, &PayoutId::unchecked(id))?))
}

/// `None` unless the invoice was priced in that currency, and paid in one of those assets.
fn as_refund_of(asking: &Asking, invoice: &Intent) -> Option<RefundAmount> {
    match asking {
        Asking::Amount(amount, asset) => (*asset == invoice.asset).then_some(RefundAmount::InAsset(*amount)),
        Asking::Price(price, assets) => {
            let is_in_its_currency = invoice.price.as_ref()?.currency == price.currency;
            (is_in_its_currency && assets.contains(&invoice.asset)).then_some(RefundAmount::InCurrency(price.amount))
        }
    }
}

/// WooCommerce sends no invoice id. It names a refund `Refund of order 1001; the reason`, in the shop's language. An
/// order's number may have spaces, so this gives its possible readings, the longest first.
fn orders_named_by(name: &str) -> Vec<String> {
    let Some((subject, _)) = name.split_once(';') else { return Vec::new() };
    let words: Vec<_> = subject.split_whitespace().collect();
    (words.len().saturating_sub(MAX_WORDS_OF_ORDER)..words.len()).map(|first| words[first..].join(" ")).collect()
}

/// `None` unless a payment has paid the order. Of several, all but one must have been refunded.
fn invoice_named_by(tx: &mut MerchantTx, name: &str) -> crate::Result<Option<Intent>> {
    for order in orders_named_by(name) {
        let settled = tx.db.settled_for_order(&tx.merchant.id, &order, MOST_PAYMENTS_OF_ORDER)?;
        let invoices = tx.db.intents(&Vec::from_iter(&settled))?;
        if invoices.iter().filter(|invoice| invoice.kept() > Amount::ZERO).count() > 1 {
            let why =
                format!("several payments have paid an order {order}; refund the right one in lumenhook's console");
            return Err(Refusal::conflict("reference_already_settled", why).into());
        }
        if let Some(invoice) = invoices.into_iter().max_by_key(Intent::kept) {
            return Ok(Some(invoice));
        }
    }
    Ok(None)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PullPaymentRequest {
    name: Option<String>,
    amount: Option<Figure>,
    currency: Option<String>,
    payout_methods: Option<Vec<String>>,
    /// The same, from older clients.
    payment_methods: Option<Vec<String>>,
}

/// A refund of the order that it names, if that is known. Otherwise a payout in the first asset that has a rate.
pub(super) async fn create_pull_payment(
    app: State,
    InStore(caller): InStore,
    Creation(given, idempotency): Creation<PullPaymentRequest>,
) -> Result<Json<PullPayment>> {
    let methods = given.payout_methods.or(given.payment_methods).unwrap_or_default();
    let asking =
        Asking::read(given.amount.as_ref(), given.currency.as_deref(), &methods, &app.bookkeeper.rules.assets)?;
    let name = bounded_text("name", given.name.as_deref(), MAX_NAME_CHARS)?;
    let caller = caller.noting(name.as_deref().map(str::parse).transpose()?);

    let quotes = asking.quotes(&app, &caller.merchant).await;
    create(&app, caller, idempotency, move |app, tx, to_claim| {
        if let Some(invoice) = invoice_named_by(tx, name.as_deref().unwrap_or_default())?
            && let Some(amount) = as_refund_of(&asking, &invoice)
        {
            return tx.refund_intent(&invoice.id, amount, to_claim);
        }
        let quotes = app.receivable(quotes?, &tx.merchant.account);
        let first = asking.request().options(&app.bookkeeper.rules.assets, &quotes)?.swap_remove(0);
        tx.create_payout(first.asset, first.amount, PayoutInstruction { reference_id: name, ..to_claim })
    })
    .await
}

named_enum! {
    /// The first three differ in Greenfield by their rate. Here each returns what was paid.
    RefundVariant, "refundVariant" {
        RateThen = "RateThen",
        CurrentRate = "CurrentRate",
        Fiat = "Fiat",
        OverpaidAmount = "OverpaidAmount",
        Custom = "Custom",
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct RefundRequest {
    name: Option<Note>,
    refund_variant: Option<RefundVariant>,
    subtract_percentage: Option<Box<RawValue>>,
    custom_amount: Option<Figure>,
    custom_currency: Option<String>,
}

impl RefundRequest {
    fn amount(&self, app: &App, tx: &mut MerchantTx, invoice: &Intent) -> crate::Result<Amount> {
        let whole = match self.refund_variant {
            Some(RefundVariant::OverpaidAmount) => excess_of(tx.db, invoice)?,
            Some(RefundVariant::Custom) => self.custom_amount(app, invoice)?,
            _ => invoice.kept(),
        };
        let percent = self.subtract_percentage.as_deref().map_or(Ok(Amount::ZERO), Amount::from_json);
        match percent {
            Ok(percent) if percent < Amount::ALL_PERCENT => Ok(whole - whole.percent(percent)),
            _ => Err(Refusal::invalid("invalid_field", "subtractPercentage must be from 0 to less than 100").into()),
        }
    }

    fn custom_amount(&self, app: &App, invoice: &Intent) -> Result<Amount, Refusal> {
        let listed = &app.bookkeeper.rules.assets;
        let asking = Asking::read(self.custom_amount.as_ref(), self.custom_currency.as_deref(), &[], listed)?;
        let why = "customCurrency must be the invoice's currency, or the asset that it was paid in";
        let amount = as_refund_of(&asking, invoice).ok_or_else(|| Refusal::invalid("unsupported_currency", why))?;
        Ok(amount.in_asset(&invoice.asset, Some(invoice))?.unwrap_or_default())
    }
}

pub(super) async fn refund_invoice(
    app: State,
    InStore(caller): InStore,
    Path((_, id)): Path<(String, IntentId)>,
    Creation(request, idempotency): Creation<RefundRequest>,
) -> Result<Json<PullPayment>> {
    create(&app, caller.noting(request.name.clone()), idempotency, move |app, tx, to_claim| {
        let invoice = tx.db.intent(&tx.merchant.id, &id)?;
        let amount = request.amount(app, tx, &invoice)?;
        tx.refund_intent(&id, RefundAmount::InAsset(amount), to_claim)
    })
    .await
}

#[cfg(test)]
mod tests {
    use super::orders_named_by;

    #[test]
    fn the_order_stands_before_the_first_semicolon() {
        let cases: [(&str, &[&str]); _] = [
            ("Refund of order 1001; as with order 7; again", &["of order 1001", "order 1001", "1001"]),
            ("Erstattung AB 8;", &["Erstattung AB 8", "AB 8", "8"]),
            ("A prize for 2027", &[]),
            ("; 1001", &[]),
        ];
        for (name, orders) in cases {
            assert_eq!(orders_named_by(name), orders, "{name}");
        }
    }
}
