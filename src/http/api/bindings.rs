//! Customers' bindings, and the end of a review.

use axum::{Json, extract::Path};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{
    MayManage, MayRead, Result, Routes, State,
    body::{Body, Remark},
    query::Query,
};
use crate::domain::{Address, Binding, BindingId, BindingStatus, Refusal, Time};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_bindings))
        .routes(routes!(get_binding))
        .routes(routes!(approve_binding))
        .routes(routes!(revoke_binding))
}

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
    created_at: Time,
    updated_at: Time,
}

impl From<Binding> for BindingView {
    fn from(binding: Binding) -> Self {
        let Binding { id, customer_id, status, account, candidate, created_at, updated_at, .. } = binding;
        Self { binding_id: id, customer_id, status, account, pending_account: candidate, created_at, updated_at }
    }
}

list_query!(BindingQuery { status: BindingStatus });
list_of!(Bindings { bindings: BindingView });

/// List bindings, newest first
#[utoipa::path(get, path = "/bindings", params(BindingQuery), responses((status = 200, body = Bindings)))]
async fn list_bindings(
    app: State,
    MayRead(caller): MayRead,
    Query(query): Query<BindingQuery>,
) -> Result<Json<Bindings>> {
    let window = query.window()?;
    let page = app.read(move |_, db| db.list_bindings(&caller.merchant, query.status, &window)).await?;
    Ok(Bindings::new(page.items.into_iter().map(BindingView::from).collect(), page.next))
}

/// Read a customer's binding
#[utoipa::path(get, path = "/customers/{id}/binding", responses((status = 200, body = BindingView)))]
pub(super) async fn get_binding(
    app: State,
    MayRead(caller): MayRead,
    Path(id): Path<String>,
) -> Result<Json<BindingView>> {
    let binding = app.read(move |_, db| db.binding(&caller.merchant, id.trim())).await?;
    let binding = binding.ok_or_else(|| Refusal::not_found("binding_not_found"))?;
    Ok(Json(binding.into()))
}

/// Bind the account under review, and credit the held money
#[utoipa::path(
    post,
    path = "/customers/{id}/binding/approve",
    request_body = Option<Remark>,
    responses((status = 200, body = BindingView))
)]
async fn approve_binding(
    app: State,
    MayManage(caller): MayManage,
    Path(id): Path<String>,
    body: Body<Remark>,
) -> Result<Json<BindingView>> {
    let binding = app
        .act(caller.noting(body.fields.note), "binding.approve", id.clone(), move |_, tx| tx.approve(id.trim()))
        .await?;
    Ok(Json(binding.into()))
}

/// Unbind a customer
///
/// Held money stays unmatched, and the next payment binds afresh.
#[utoipa::path(
    post,
    path = "/customers/{id}/binding/revoke",
    request_body = Option<Remark>,
    responses((status = 200, body = BindingView))
)]
async fn revoke_binding(
    app: State,
    MayManage(caller): MayManage,
    Path(id): Path<String>,
    body: Body<Remark>,
) -> Result<Json<BindingView>> {
    let binding = app
        .act(caller.noting(body.fields.note), "binding.revoke", id.clone(), move |_, tx| tx.revoke(id.trim()))
        .await?;
    Ok(Json(binding.into()))
}
