//! `/payouts`, refunds included.

use std::sync::Arc;

use axum::{
    Json,
    extract::Path,
    response::{IntoResponse, Response},
};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::{
    ApiError, App, Caller, Managed, MayManage, MayRead, Result, State,
    body::{Body, Remark},
    creation::{Created, Creation, Made},
    export::{Format, Sheet},
    query::Query,
    trial::{Answer, Answered, Trial},
};
use crate::{
    books::{IdempotencyKey, MerchantTx, RefundAmount, is_covered},
    domain::{
        Account, Address, Amount, IntentId, Memo, MemoType, MerchantId, Note, Payout, PayoutId, PayoutInstruction,
        PayoutKind, PayoutStatus, Refusal, Remittance, Role, Time, TransferId, bounded_text, chain::sep7,
        selling::deposit::MAX_CUSTOMER_CHARS,
    },
    store::{Db, PayoutFilter, Window},
};

#[derive(Serialize, ToSchema)]
#[schema(as = Payout)]
pub(super) struct PayoutView {
    id: PayoutId,
    merchant_id: MerchantId,
    kind: PayoutKind,
    status: PayoutStatus,
    /// Yours, which must send it.
    account: Account,
    /// Null until it is claimed.
    destination: Option<Address>,
    /// The page where its recipient gives the destination, once, and later sees whether it was sent. Send it to them
    /// alone. Null unless it was made with `claim`, and for a key that may not read secrets.
    claim_url: Option<String>,
    claimed_at: Option<Time>,
    amount: Amount,
    /// All that has left for it, which may be less or more than `amount`.
    sent_amount: Amount,
    /// What your wallet has yet to send. Zero once it is completed or cancelled.
    unsent_amount: Amount,
    asset: String,
    asset_issuer: Option<Account>,
    /// Null until it is claimed. Null for a contract too, since a payment to one has no memo.
    memo: Option<String>,
    memo_type: Option<MemoType>,
    /// You or its recipient gave the memo, so it can share a transaction only with payouts that have the same.
    has_own_memo: bool,
    /// SEP-7, for what the merchant's own wallet has yet to send. Null unless pending, and for a contract.
    payment_uri: Option<String>,
    reference_id: Option<String>,
    /// A refund has that of its payment or deposit address.
    customer_id: Option<String>,
    /// The payment that a refund concerns.
    payment_id: Option<IntentId>,
    /// The transfer that a refund is made through, unless it is made through the payment.
    transfer_id: Option<TransferId>,
    /// Of the latest transfer that was sent for it.
    tx_hash: Option<String>,
    created_at: Time,
    updated_at: Time,
}

impl PayoutView {
    pub fn new(app: &App, payout: Payout, role: Role) -> Self {
        let memo = payout.memo_to_send();
        Self {
            claim_url: if role.sees_secrets() { app.claim_url(&payout) } else { None },
            claimed_at: payout.claimed_at,
            has_own_memo: memo.is_some() && !payout.has_generated_memo,
            memo_type: memo.map(Memo::kind),
            memo: memo.map(Memo::value),
            payment_uri: Remittance::of_payout(&payout).map(|due| sep7::link(&due, &app.bookkeeper.rules.network)),
            unsent_amount: payout.outstanding(),
            id: payout.id,
            merchant_id: payout.merchant,
            kind: payout.kind,
            status: payout.status,
            account: payout.account,
            destination: payout.destination,
            amount: payout.amount,
            sent_amount: payout.sent,
            asset: app.bookkeeper.rules.assets.label(&payout.asset),
            asset_issuer: payout.asset.issuer().cloned(),
            reference_id: payout.reference_id,
            customer_id: payout.customer_id,
            payment_id: payout.about,
            transfer_id: payout.transfer,
            tx_hash: payout.tx_hash,
            created_at: payout.created_at,
            updated_at: payout.updated_at,
        }
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RefundRequest {
    /// Never assumed: the sender may have been an exchange. Give this, or `claim`.
    destination: Option<Address>,
    /// Let the recipient give the destination, through `claim_url`.
    claim: Option<bool>,
    #[schema(value_type = Option<Amount>)]
    amount: Option<Box<RawValue>>,
    /// In place of `amount`: so much of the payment's price, at the payment's own rate.
    #[schema(value_type = Option<Amount>)]
    price_amount: Option<Box<RawValue>>,
    /// Generated if absent, unless the destination requires one of its own.
    #[schema(value_type = Option<String>)]
    memo: Option<Box<RawValue>>,
    memo_type: Option<MemoType>,
    reference_id: Option<String>,
    note: Option<Note>,
}

/// What a request for a refund or a payout asks for, once checked.
struct Terms {
    amount: RefundAmount,
    instruction: PayoutInstruction,
    note: Option<Note>,
}

impl RefundRequest {
    fn check(self, caller: &Caller) -> Result<Terms> {
        let memo = Memo::from_request(self.memo.as_deref(), self.memo_type)?;
        let is_for_claim = self.claim.unwrap_or(false);
        if !is_for_claim && self.destination.is_none() {
            return Err(ApiError::invalid(
                "invalid_destination",
                "destination is required, or else claim; it is never assumed",
            ));
        }
        if is_for_claim && (self.destination.is_some() || memo.is_some()) {
            let why = "with claim, the recipient gives the destination and the memo; leave them out";
            return Err(ApiError::invalid("invalid_destination", why));
        }
        let instruction = PayoutInstruction {
            destination: self.destination,
            memo,
            reference_id: bounded_text("reference_id", self.reference_id.as_deref(), 255)?,
            customer_id: None,
            request_id: caller.request_id.clone(),
        };
        let amount = match (self.amount, self.price_amount) {
            (None, None) => RefundAmount::Spare,
            (Some(json), None) => RefundAmount::InAsset(Amount::price("amount", &json)?),
            (None, Some(json)) => RefundAmount::InCurrency(Amount::price("price_amount", &json)?),
            (Some(_), Some(_)) => {
                return Err(ApiError::invalid("invalid_amount", "give amount or price_amount, not both"));
            }
        };
        Ok(Terms { amount, instruction, note: self.note })
    }
}

/// An exchange would lose money that came with a generated memo, or credit it to a stranger.
async fn require_no_memo_needed(app: &App, instruction: &PayoutInstruction) -> Result<(), Refusal> {
    let Some(account) = instruction.unlabelled_account() else { return Ok(()) };
    match app.inquiry_of_merchant().account(&account, None).await {
        Ok(state) if !state.requires_memo => Ok(()),
        Ok(_) => {
            let why = "the destination requires a memo, as exchanges do; ask the recipient for theirs";
            Err(Refusal::invalid("memo_required", why))
        }
        Err(_) => {
            let why = "the network cannot tell just now whether the destination requires a memo; try again";
            Err(Refusal::unavailable("destination_unchecked", why))
        }
    }
}

async fn create(
    app: &Arc<App>,
    caller: Caller,
    trial: Trial,
    idempotency: IdempotencyKey,
    instruction: PayoutInstruction,
    make_payout: impl FnOnce(&mut MerchantTx, PayoutInstruction) -> crate::Result<Payout> + Send + 'static,
) -> Result<Created<Answer<PayoutView>>> {
    // The refusal waits for the transaction, since a repeated request does not depend on the network.
    let memo_check = require_no_memo_needed(app, &instruction).await;
    let make = |app: &App, tx: &mut MerchantTx, caller: &Caller| {
        let payout = make_payout(tx, instruction)?;
        memo_check?;
        caller.record(tx, &format!("{}.create", payout.kind), payout.id.as_str())?;
        Ok(Made { id: payout.id.to_string(), view: PayoutView::new(app, payout, caller.role), is_new: true })
    };
    let merchant = caller.merchant.clone();
    let creating = trial.run(app, &merchant, move |app, tx| app.create_in(tx, &caller, idempotency, make, show_again));
    let Answer { object: (status, Json(payout)), effects } = creating.await?;
    Ok((status, Json(Answer { object: payout, effects })))
}

fn show_again(app: &App, tx: &mut MerchantTx, caller: &Caller, id: &str) -> crate::Result<PayoutView> {
    let payout = tx.db.payout(&tx.merchant.id, &PayoutId::unchecked(id))?;
    Ok(PayoutView::new(app, payout, caller.role))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct PayoutRequest {
    /// Give this, or `claim`.
    destination: Option<Address>,
    /// Let the recipient give the destination, through `claim_url`.
    claim: Option<bool>,
    #[schema(value_type = Amount)]
    amount: Option<Box<RawValue>>,
    /// The default is the first listed asset.
    asset: Option<String>,
    /// Generated if absent, unless the destination requires one of its own.
    #[schema(value_type = Option<String>)]
    memo: Option<Box<RawValue>>,
    memo_type: Option<MemoType>,
    reference_id: Option<String>,
    customer_id: Option<String>,
    note: Option<Note>,
}

/// Create a payout
///
/// It is pending until the merchant's wallet has sent it.
#[utoipa::path(post, path = "/payouts", params(Trial), request_body = PayoutRequest, responses((status = 201, body = PayoutView)))]
pub async fn create_payout(
    app: State,
    MayManage(caller): MayManage,
    trial: Trial,
    Creation(request, idempotency): Creation<PayoutRequest>,
) -> Result<Created<Answer<PayoutView>>> {
    let PayoutRequest { destination, claim, amount, asset, memo, memo_type, reference_id, customer_id, note } = request;
    let shared_fields =
        RefundRequest { destination, claim, amount, price_amount: None, memo, memo_type, reference_id, note };
    let Terms { amount, mut instruction, note } = shared_fields.check(&caller)?;
    instruction.customer_id = bounded_text("customer_id", customer_id.as_deref(), MAX_CUSTOMER_CHARS)?;
    let RefundAmount::InAsset(amount) = amount else {
        return Err(ApiError::invalid("invalid_amount", "amount is required"));
    };
    let asset = app.bookkeeper.rules.assets.resolve(asset.as_deref())?;
    create(&app, caller.noting(note), trial, idempotency, instruction, move |tx, to| {
        tx.create_payout(asset, amount, to)
    })
    .await
}

/// Refund a closed payment
///
/// By default what remains of the excess, or of everything if the payment did not settle. Money that came
/// late or twice is refunded through its transfer. No money moves until you send the refund from your wallet.
#[utoipa::path(
    post,
    path = "/payments/{id}/refunds",
    params(Trial),
    request_body = RefundRequest,
    responses((status = 201, body = PayoutView))
)]
pub async fn refund_payment(
    Managed { app, caller, id }: Managed<IntentId>,
    trial: Trial,
    Creation(request, idempotency): Creation<RefundRequest>,
) -> Result<Created<Answer<PayoutView>>> {
    let Terms { amount, instruction, note } = request.check(&caller)?;
    create(&app, caller.noting(note), trial, idempotency, instruction, move |tx, to| tx.refund_intent(&id, amount, to))
        .await
}

/// Refund a deposit, or an unmatched or dismissed transfer
#[utoipa::path(
    post,
    path = "/transfers/{id}/refunds",
    params(Trial),
    request_body = RefundRequest,
    responses((status = 201, body = PayoutView))
)]
pub async fn refund_transfer(
    Managed { app, caller, id }: Managed<TransferId>,
    trial: Trial,
    Creation(request, idempotency): Creation<RefundRequest>,
) -> Result<Created<Answer<PayoutView>>> {
    let Terms { amount, instruction, note } = request.check(&caller)?;
    create(&app, caller.noting(note), trial, idempotency, instruction, move |tx, to| {
        tx.refund_transfer(&id, amount, to)
    })
    .await
}

static SHEET: Sheet = Sheet::new(
    "payouts",
    &[
        "id",
        "created_at",
        "kind",
        "status",
        "amount",
        "sent_amount",
        "asset",
        "asset_issuer",
        "destination",
        "memo",
        "memo_type",
        "reference_id",
        "customer_id",
        "payment_id",
        "transfer_id",
        "tx_hash",
        "updated_at",
    ],
);

list_query!(PayoutQuery {
    status: PayoutStatus,
    kind: PayoutKind,
    payment_id: IntentId,
    transfer_id: TransferId,
    reference_id: String,
    customer_id: String,
    /// `csv` streams every match, whatever the `limit`.
    #[param(inline)]
    format: Format,
});
list_of!(Payouts { payouts: PayoutView });

/// List or export payouts and refunds, newest first
#[utoipa::path(
    get,
    path = "/payouts",
    params(PayoutQuery),
    responses((status = 200, content((Payouts = "application/json"), (String = "text/csv"))))
)]
pub async fn list_payouts(app: State, MayRead(caller): MayRead, Query(query): Query<PayoutQuery>) -> Result<Response> {
    let window = query.window()?;
    let filter = PayoutFilter {
        status: query.status,
        kind: query.kind,
        intent: query.payment_id,
        transfer: query.transfer_id,
        reference_id: query.reference_id.map(|id| id.trim().to_owned()),
        customer_id: query.customer_id.map(|id| id.trim().to_owned()),
    };
    let sheet = SHEET.for_caller(&caller);
    let read = move |app: &App, db: &mut Db, window: &Window| {
        let page = db.list_payouts(&caller.merchant, &filter, window)?;
        Ok(page.map(|payout| PayoutView::new(app, payout, caller.role)))
    };
    if query.format == Some(Format::Csv) {
        return sheet.stream(app.0, window, read).await;
    }
    let page = app.read(move |app, db| read(app, db, &window)).await?;
    Ok(Payouts::new(page.items, page.next).into_response())
}

#[derive(Serialize, ToSchema)]
pub(super) struct PayoutDetail {
    #[serde(flatten)]
    payout: PayoutView,
    /// False if the refunds of its money add up to more than was received, or one that was cancelled before this was
    /// made has left after all.
    covered: bool,
    /// Until then, a transaction that was written for it can succeed, even once it is cancelled. Null if none can.
    transaction_valid_until: Option<Time>,
}

/// Read a payout
#[utoipa::path(get, path = "/payouts/{id}", responses((status = 200, body = PayoutDetail)))]
pub async fn get_payout(app: State, MayRead(caller): MayRead, Path(id): Path<PayoutId>) -> Result<Json<PayoutDetail>> {
    let reading = app.read(move |app, db| {
        let payout = db.payout(&caller.merchant, &id)?;
        let is_sent = payout.status == PayoutStatus::Completed;
        Ok(PayoutDetail {
            covered: is_covered(db, &payout)?,
            transaction_valid_until: if is_sent { None } else { db.last_time_bound(id.as_str(), app.now())? },
            payout: PayoutView::new(app, payout, caller.role),
        })
    });
    Ok(Json(reading.await?))
}

/// Cancel an unclaimed or pending payout
///
/// What has been sent for it stays refunded. If the rest is sent all the same, it still completes.
#[utoipa::path(
    post,
    path = "/payouts/{id}/cancel",
    params(Trial),
    request_body = Option<Remark>,
    responses((status = 200, body = PayoutView))
)]
pub async fn cancel_payout(
    subject: Managed<PayoutId>,
    trial: Trial,
    body: Body<Remark>,
) -> Result<Answered<PayoutView>> {
    let role = subject.caller.role;
    let cancelling = subject.act_or_try(trial, "payout.cancel", body.fields.note, move |app, tx, id| {
        Ok(PayoutView::new(app, tx.cancel_payout(id)?, role))
    });
    cancelling.await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct CompleteRequest {
    /// The outgoing transfer that paid it.
    transfer_id: TransferId,
    /// Go ahead although the transfer went to another address.
    force: Option<bool>,
    note: Option<Note>,
}

/// Mark a payout as sent
///
/// This is for one that was sent with another memo, or short on purpose.
#[utoipa::path(
    post,
    path = "/payouts/{id}/complete",
    params(Trial),
    request_body = CompleteRequest,
    responses((status = 200, body = PayoutView))
)]
pub async fn complete_payout(
    subject: Managed<PayoutId>,
    trial: Trial,
    body: Body<CompleteRequest>,
) -> Result<Answered<PayoutView>> {
    let CompleteRequest { transfer_id, force, note } = body.fields;
    let role = subject.caller.role;
    let completing = subject.act_or_try(trial, "payout.complete", note, move |app, tx, id| {
        Ok(PayoutView::new(app, tx.complete_payout(id, &transfer_id, force.unwrap_or(false))?, role))
    });
    completing.await
}
