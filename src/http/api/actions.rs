//! `/actions`: the record of who did what.

use axum::Json;

use super::{MayRead, Result, State, query::Query};
use crate::{
    domain::{Intent, IntentId},
    store::{self, Action, Db, PayoutFilter, TransferFilter, Window},
};

/// Of a payment's latest transfers, and of its latest refunds.
const MAX_RELATED: usize = 100;

list_query!(ActionQuery {
    /// Only those on this payment, its latest 100 transfers, its latest 100 refunds and its customer's binding.
    payment_id: IntentId,
});
list_of!(Actions { actions: Action });

/// List who did what, newest first
#[utoipa::path(get, path = "/actions", params(ActionQuery), responses((status = 200, body = Actions)))]
pub async fn list_actions(
    app: State,
    MayRead(caller): MayRead,
    Query(query): Query<ActionQuery>,
) -> Result<Json<Actions>> {
    let window = query.window()?;
    let reading = app.read(move |_, db| match query.payment_id {
        Some(id) => match db.any_intent(&id)?.filter(|intent| caller.merchant.covers(&intent.merchant)) {
            Some(intent) => {
                let subjects = subjects_of(db, &intent)?;
                db.list_actions_on(&intent.merchant, &subjects, &window)
            }
            None => Ok(window.page_of(Vec::new())),
        },
        None => db.list_actions(&caller.merchant, &window),
    });
    let page = reading.await?;
    Ok(Actions::new(page.items, page.next))
}

fn subjects_of(db: &mut Db, intent: &Intent) -> store::Result<Vec<String>> {
    let Intent { id: payment, merchant, customer_id, .. } = intent;
    let mut subjects = vec![payment.to_string()];
    subjects.extend(customer_id.clone());
    let latest = Window::first(MAX_RELATED);

    let filter = TransferFilter { intent: Some(payment.clone()), ..TransferFilter::default() };
    for transfer in db.list_transfers(merchant, &filter, &latest)?.items {
        subjects.push(transfer.id.to_string());
    }
    let filter = PayoutFilter { intent: Some(payment.clone()), ..PayoutFilter::default() };
    for refund in db.list_payouts(merchant, &filter, &latest)?.items {
        subjects.push(refund.id.to_string());
    }
    Ok(subjects)
}
