//! Payouts that leave together, in one transaction.

use std::collections::HashSet;

use axum::Json;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    ApiError, Caller, MayManage, Result, State, body::Body, overview::Sum, trial::DryRun, wallets::Submission,
};
use crate::{
    books::Payable,
    domain::{Account, PayoutId, Time},
    http::signing::{Sender, Signing, Written},
    wallets::totals_of,
};

/// Stellar's limit on the operations of a transaction.
const MAX_PAYOUTS: usize = 100;

impl Signing {
    fn of_batch(app: State, caller: Caller, ids: Vec<PayoutId>) -> Result<Self> {
        if !(1..=MAX_PAYOUTS).contains(&ids.len()) {
            return Err(ApiError::invalid("invalid_field", format!("payout_ids must have 1 to {MAX_PAYOUTS} ids")));
        }
        let mut seen = HashSet::new();
        if let Some(repeated) = ids.iter().find(|id| !seen.insert(*id)) {
            return Err(ApiError::invalid("invalid_field", format!("payout_ids has {:.40?} twice", repeated.as_str())));
        }
        Ok(Self { app: app.0, payable: Payable::Batch(caller.merchant, ids), visitor: None })
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct BatchRequest {
    /// Up to 100 pending ones. Either all have generated memos, or all have the same memo of yours.
    payout_ids: Vec<PayoutId>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct UnsignedBatch {
    /// The envelope, in base64. Null in a dry run.
    transaction: Option<String>,
    network_passphrase: String,
    /// The account that must sign.
    account: Account,
    /// That account's own key is not enough.
    needs_other_signers: bool,
    /// What leaves, in each asset, before the fee.
    totals: Vec<Sum>,
    valid_until: Time,
    /// The same, for a client whose clock may be wrong.
    valid_secs: u64,
}

/// Write one transaction that sends several refunds and payouts
///
/// One payment that fails would fail them all. So the refusal names each destination that does not exist or cannot
/// hold its asset, and each asset that your account has too little of. The transaction is valid for a day.
#[utoipa::path(
    post,
    path = "/payouts/transaction",
    params(DryRun),
    request_body = BatchRequest,
    responses((status = 200, body = UnsignedBatch))
)]
pub async fn write_batch(
    app: State,
    MayManage(caller): MayManage,
    dry_run: DryRun,
    body: Body<BatchRequest>,
) -> Result<Json<UnsignedBatch>> {
    let signing = Signing::of_batch(app, caller, body.fields.payout_ids)?;
    let is_dry_run = dry_run.is_asked_for();
    let Written { transaction, needs_other_signers, bill } =
        if is_dry_run { signing.draft(Sender::default()).await? } else { signing.write(Sender::default()).await? };

    let rules = &signing.app.bookkeeper.rules;
    let totals = totals_of(&bill.dues()).into_iter();
    Ok(Json(UnsignedBatch {
        transaction: if is_dry_run { None } else { Some(transaction.envelope()) },
        network_passphrase: rules.network.passphrase().to_owned(),
        needs_other_signers,
        totals: totals.map(|(asset, amount)| Sum { asset: rules.assets.label(&asset), amount }).collect(),
        valid_until: transaction.valid_until,
        valid_secs: transaction.valid_until.since(signing.app.now()).as_secs(),
        account: transaction.source,
    }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct BatchSubmission {
    /// As they were given for writing it, in the same order.
    payout_ids: Vec<PayoutId>,
    /// The signed envelope, in base64.
    transaction: String,
}

/// Pass the signed transaction of several payouts to the network
#[utoipa::path(
    post,
    path = "/payouts/submit",
    request_body = BatchSubmission,
    responses((status = 200, body = Submission))
)]
pub async fn submit_batch(
    app: State,
    MayManage(caller): MayManage,
    body: Body<BatchSubmission>,
) -> Result<Json<Submission>> {
    let BatchSubmission { payout_ids, transaction } = body.fields;
    Signing::of_batch(app, caller, payout_ids)?.answer_submission(&transaction).await
}
