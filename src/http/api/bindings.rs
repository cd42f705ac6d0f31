//! `/customers`: their bindings, and the end of a review.

use axum::{Json, extract::Path};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    App, Managed, MayRead, Result, State,
    body::Body,
    query::Query,
    trial::{Answered, Trial},
};
use crate::{
    books::MerchantTx,
    domain::{
        Address, Amount, Binding, BindingId, BindingStatus, IntentId, MerchantId, Note, Refusal, Time, TransferId,
        TransferStatus,
    },
    store,
};

#[derive(Serialize, ToSchema)]
#[schema(as = Binding)]
pub(super) struct BindingView {
    binding_id: BindingId,
    merchant_id: MerchantId,
    customer_id: String,
    status: BindingStatus,
    /// The account that the customer may pay from.
    account: Option<Address>,
    /// During a review, the account that approval would bind.
    pending_account: Option<Address>,
    /// The money that waits for the review.
    held: Vec<HeldTransfer>,
    created_at: Time,
    updated_at: Time,
}

#[derive(Serialize, ToSchema)]
struct HeldTransfer {
    transfer_id: TransferId,
    payment_id: IntentId,
    amount: Amount,
    asset: String,
    /// False if approval would leave it unmatched, as when its payment has been cancelled.
    creditable: bool,
}

impl BindingView {
    /// Without its held money.
    fn new(binding: Binding) -> Self {
        let Binding { id, merchant, customer_id, status, account, candidate, created_at, updated_at, .. } = binding;
        let held = Vec::new();
        Self {
            binding_id: id,
            merchant_id: merchant,
            customer_id,
            status,
            account,
            pending_account: candidate,
            held,
            created_at,
            updated_at,
        }
    }

    async fn load(app: &App, binding: Binding) -> Result<Self> {
        if binding.status != BindingStatus::PendingReview {
            return Ok(Self::new(binding));
        }
        let rehearsing = app.bookkeeper.rehearse(&binding.merchant, move |tx| {
            let binding = tx.binding(&binding.customer_id)?;
            Ok(Self { held: held_money(tx, &binding)?, ..Self::new(binding) })
        });
        Ok(rehearsing.await?)
    }
}

/// Only for a rehearsal, since it learns what approval would credit by approving.
fn held_money(tx: &mut MerchantTx, binding: &Binding) -> crate::Result<Vec<HeldTransfer>> {
    if binding.status == BindingStatus::PendingReview { approve(tx, binding) } else { Ok(Vec::new()) }
}

/// Says what has become of the money that waited.
fn approve(tx: &mut MerchantTx, binding: &Binding) -> crate::Result<Vec<HeldTransfer>> {
    let waiting = tx.approve(&binding.customer_id)?;

    let mut held = Vec::new();
    for transfer in waiting {
        let Some(payment_id) = transfer.intent else { continue };
        held.push(HeldTransfer {
            creditable: tx.db.transfer(&binding.merchant, &transfer.id)?.status == TransferStatus::Credited,
            transfer_id: transfer.id,
            payment_id,
            amount: transfer.movement.amount,
            asset: tx.reconciler.rules.assets.label(&transfer.movement.asset),
        });
    }
    Ok(held)
}

list_query!(BindingQuery { status: BindingStatus });
list_of!(Bindings { bindings: BindingView });

/// List bindings, newest first
#[utoipa::path(get, path = "/bindings", params(BindingQuery), responses((status = 200, body = Bindings)))]
pub async fn list_bindings(
    app: State,
    MayRead(caller): MayRead,
    Query(query): Query<BindingQuery>,
) -> Result<Json<Bindings>> {
    let window = query.window()?;
    let page = app.read(move |_, db| db.list_bindings(&caller.merchant, query.status, &window)).await?;
    let mut views = Vec::new();
    for binding in page.items {
        views.push(BindingView::load(&app, binding).await?);
    }
    Ok(Bindings::new(views, page.next))
}

/// Read a customer's binding
#[utoipa::path(get, path = "/customers/{id}/binding", responses((status = 200, body = BindingView)))]
pub async fn get_binding(app: State, MayRead(caller): MayRead, Path(id): Path<String>) -> Result<Json<BindingView>> {
    caller.require_merchant()?;
    let binding = app.read(move |_, db| db.binding(&caller.merchant, id.trim())).await?;
    let binding = binding.ok_or(store::Error::NotFound("binding_not_found"))?;
    Ok(Json(BindingView::load(&app, binding).await?))
}

/// What is given must still be so, or the answer is 409 `changed`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Verdict {
    /// The `pending_account` that was shown, or outside a review the `account`.
    expected_account: Option<Address>,
    /// The ids of the held transfers that were shown as `creditable`.
    expected_credits: Option<Vec<TransferId>>,
    note: Option<Note>,
}

impl Verdict {
    fn require_account(&self, binding: &Binding) -> Result<(), Refusal> {
        let account = binding.candidate.as_ref().or(binding.account.as_ref());
        if self.expected_account.as_ref().is_some_and(|expected| Some(expected) != account) {
            return Err(Refusal::changed("the customer's account is no longer the one that was shown"));
        }
        Ok(())
    }

    fn require_credits(&self, held: &[HeldTransfer]) -> Result<(), Refusal> {
        let credited = held.iter().filter(|held| held.creditable).map(|held| &held.transfer_id);
        if self.expected_credits.as_ref().is_some_and(|expected| !credited.eq(expected)) {
            return Err(Refusal::changed("the money that approval would credit has changed"));
        }
        Ok(())
    }
}

/// Bind the account under review, and credit the held money
#[utoipa::path(
    post,
    path = "/customers/{id}/binding/approve",
    params(Trial),
    request_body = Option<Verdict>,
    responses((status = 200, body = BindingView))
)]
pub async fn approve_binding(
    customer: Managed<String>,
    trial: Trial,
    body: Body<Verdict>,
) -> Result<Answered<BindingView>> {
    let verdict = body.fields;
    let approving = trimmed(customer).act_or_try(trial, "binding.approve", verdict.note.clone(), move |_, tx, id| {
        let before = tx.binding(id)?;
        verdict.require_account(&before)?;
        verdict.require_credits(&approve(tx, &before)?)?;
        Ok(BindingView::new(tx.binding(id)?))
    });
    approving.await
}

/// Unbind a customer
///
/// Held money stays unmatched, and the next payment binds afresh.
#[utoipa::path(
    post,
    path = "/customers/{id}/binding/revoke",
    params(Trial),
    request_body = Option<Verdict>,
    responses((status = 200, body = BindingView))
)]
pub async fn revoke_binding(
    customer: Managed<String>,
    trial: Trial,
    body: Body<Verdict>,
) -> Result<Answered<BindingView>> {
    let verdict = body.fields;
    let revoking = trimmed(customer).act_or_try(trial, "binding.revoke", verdict.note.clone(), move |_, tx, id| {
        let before = tx.binding(id)?;
        verdict.require_account(&before)?;
        if verdict.expected_credits.is_some() {
            verdict.require_credits(&tx.rehearse(|tx| held_money(tx, &before))?)?;
        }
        Ok(BindingView::new(tx.revoke(id)?))
    });
    revoking.await
}

fn trimmed(customer: Managed<String>) -> Managed<String> {
    Managed { id: customer.id.trim().to_owned(), ..customer }
}
