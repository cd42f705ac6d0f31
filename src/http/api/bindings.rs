//! `/customers`: their bindings, and the end of a review.

use axum::{Json, extract::Path};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{App, Managed, MayRead, Result, State, body::Body, query::Query};
use crate::{
    books::{HeldMoney, MerchantTx},
    domain::{Address, Amount, Binding, BindingId, BindingStatus, IntentId, Note, Refusal, Time, TransferId},
    store::{self, Db},
};

#[derive(Serialize, ToSchema)]
#[schema(as = Binding)]
pub(super) struct BindingView {
    binding_id: BindingId,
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

fn view(app: &App, db: &mut Db, binding: Binding) -> store::Result<BindingView> {
    let mut held = Vec::new();
    if binding.status == BindingStatus::PendingReview {
        for HeldMoney { transfer, intent, is_creditable } in HeldMoney::of(db, &binding)? {
            held.push(HeldTransfer {
                transfer_id: transfer.id,
                payment_id: intent.id,
                amount: transfer.movement.amount,
                asset: app.bookkeeper.rules.assets.label(&transfer.movement.asset),
                creditable: is_creditable,
            });
        }
    }
    let Binding { id, customer_id, status, account, candidate, created_at, updated_at, .. } = binding;
    Ok(BindingView {
        binding_id: id,
        customer_id,
        status,
        account,
        pending_account: candidate,
        held,
        created_at,
        updated_at,
    })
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
    app.read(move |app, db| {
        let page = db.list_bindings(&caller.merchant, query.status, &window)?;
        let views: store::Result<_> = page.items.into_iter().map(|binding| view(app, db, binding)).collect();
        Ok(Bindings::new(views?, page.next))
    })
    .await
}

/// Read a customer's binding
#[utoipa::path(get, path = "/customers/{id}/binding", responses((status = 200, body = BindingView)))]
pub async fn get_binding(app: State, MayRead(caller): MayRead, Path(id): Path<String>) -> Result<Json<BindingView>> {
    app.read(move |app, db| {
        let binding = db.binding(&caller.merchant, id.trim())?;
        let binding = binding.ok_or(store::Error::NotFound("binding_not_found"))?;
        Ok(Json(view(app, db, binding)?))
    })
    .await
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
    fn require_unchanged(&self, db: &mut Db, binding: &Binding) -> crate::Result<()> {
        let account = binding.candidate.as_ref().or(binding.account.as_ref());
        if self.expected_account.as_ref().is_some_and(|expected| Some(expected) != account) {
            return Err(Refusal::changed("the customer's account is no longer the one that was shown").into());
        }
        let Some(expected) = &self.expected_credits else { return Ok(()) };
        let creditable = HeldMoney::of(db, binding)?.into_iter().filter(|money| money.is_creditable);
        if !creditable.map(|money| money.transfer.id).eq(expected.iter().cloned()) {
            return Err(Refusal::changed("the money that approval would credit has changed").into());
        }
        Ok(())
    }
}

/// Bind the account under review, and credit the held money
#[utoipa::path(
    post,
    path = "/customers/{id}/binding/approve",
    request_body = Option<Verdict>,
    responses((status = 200, body = BindingView))
)]
pub async fn approve_binding(customer: Managed<String>, body: Body<Verdict>) -> Result<Json<BindingView>> {
    decide(customer, body.fields, "binding.approve", |tx, id| tx.approve(id)).await
}

/// Unbind a customer
///
/// Held money stays unmatched, and the next payment binds afresh.
#[utoipa::path(
    post,
    path = "/customers/{id}/binding/revoke",
    request_body = Option<Verdict>,
    responses((status = 200, body = BindingView))
)]
pub async fn revoke_binding(customer: Managed<String>, body: Body<Verdict>) -> Result<Json<BindingView>> {
    decide(customer, body.fields, "binding.revoke", |tx, id| tx.revoke(id)).await
}

async fn decide(
    mut customer: Managed<String>,
    verdict: Verdict,
    action: &'static str,
    change: fn(&mut MerchantTx, &str) -> crate::Result<Binding>,
) -> Result<Json<BindingView>> {
    customer.id = customer.id.trim().to_owned();
    let deciding = customer.act(action, verdict.note.clone(), move |app, tx, id| {
        let before = tx.binding(id)?;
        verdict.require_unchanged(tx.db, &before)?;
        let binding = change(tx, id)?;
        Ok(Json(view(app, tx.db, binding)?))
    });
    deciding.await
}
