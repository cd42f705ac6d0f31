//! The sandbox's own wallet, which its pages offer beside those that are installed.

use axum::Json;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{Result, Routes};
use crate::{
    domain::Account,
    http::{ApiError, api::body::Body},
    sandbox::{account, exchange, nearly_empty, only_lumens, unfunded, with_signature},
};

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(sandbox_wallet)).routes(routes!(sandbox_sign))
}

#[derive(Serialize, ToSchema)]
#[schema(as = SandboxWallet)]
struct Wallet {
    accounts: Vec<Labelled>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = SandboxAccount)]
struct Labelled {
    account: Account,
    about: &'static str,
}

/// List accounts to try payments and claims with
#[utoipa::path(get, path = "/sandbox/wallet", responses((status = 200, body = Wallet)))]
async fn sandbox_wallet() -> Json<Wallet> {
    let accounts = [
        (account("payer"), "Has plenty of everything"),
        (only_lumens(), "Holds only XLM"),
        (nearly_empty(), "Is nearly empty"),
        (unfunded(), "Does not exist"),
        (exchange(), "Requires a memo, like an exchange"),
    ];
    Json(Wallet { accounts: accounts.map(|(account, about)| Labelled { account, about }).into() })
}

#[derive(Deserialize, Serialize, ToSchema)]
#[schema(as = SandboxEnvelope)]
#[serde(deny_unknown_fields)]
struct Envelope {
    /// In base64.
    transaction: String,
}

/// Sign a transaction, for any account
#[utoipa::path(post, path = "/sandbox/wallet/sign", request_body = Envelope, responses((status = 200, body = Envelope)))]
async fn sandbox_sign(body: Body<Envelope>) -> Result<Json<Envelope>> {
    let signed = with_signature(&body.fields.transaction);
    let transaction =
        signed.ok_or_else(|| ApiError::invalid("invalid_transaction", "transaction is no envelope in base64"))?;
    Ok(Json(Envelope { transaction }))
}
