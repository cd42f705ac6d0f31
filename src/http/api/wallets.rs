//! Transactions for a wallet to sign, and their submission. A payer's and a depositor's need no key.

use axum::{Extension, Json, extract::Path};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::{App, Managed, Result, State, body::Body};
use crate::{
    books::{Payable, Wish},
    domain::{Account, AddressId, Amount, Asset, IntentId, PayoutId, Refusal, Time},
    http::{
        limiter::Client,
        signing::{Sender, Signing, Written},
    },
    wallets::{Method, Signed, SubmissionStatus, Swap},
};

/// An envelope with one payment and twenty signatures has under 3 KiB.
type Small<T> = Body<T, 8192>;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct TransactionRequest {
    /// The account that pays and signs. For a payout it can be left out.
    account: Option<Account>,
    /// The asset that arrives. The default is the payment's own, or the address's first.
    asset: Option<String>,
    /// For a deposit only.
    #[schema(value_type = Option<Amount>)]
    amount: Option<Box<RawValue>>,
    /// Another asset to pay with, by a path payment: a listed code, or `CODE:ISSUER`.
    send_asset: Option<String>,
    /// The most of `send_asset` to spend, as a conversion gave it. It is never over 1% above the present cost.
    send_max: Option<Amount>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ConversionsRequest {
    account: Account,
    /// The asset that arrives.
    asset: Option<String>,
    /// For a deposit only.
    #[schema(value_type = Option<Amount>)]
    amount: Option<Box<RawValue>>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct SubmitRequest {
    /// The signed envelope, in base64.
    transaction: String,
}

#[derive(Serialize, ToSchema)]
pub(super) struct UnsignedTransaction {
    /// The envelope, in base64.
    transaction: String,
    network_passphrase: String,
    /// The account that must sign.
    account: Account,
    /// That account's own key is not enough.
    needs_other_signers: bool,
    /// What arrives.
    amount: Amount,
    asset: String,
    /// Null unless it is a path payment.
    conversion: Option<Conversion>,
    valid_until: Time,
    /// The same, for a client whose clock may be wrong.
    valid_secs: u64,
}

#[derive(Serialize, ToSchema)]
struct Conversion {
    send_asset: String,
    /// What it costs now.
    send_amount: Amount,
    /// The transaction fails if it would cost more.
    send_max: Amount,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Conversions {
    conversions: Vec<Conversion>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Submission {
    /// None of these credits anything. Submit the same envelope again to learn more.
    status: SubmissionStatus,
    tx_hash: String,
}

impl Conversion {
    fn new(app: &App, Swap { way, most }: &Swap) -> Self {
        Self { send_asset: app.bookkeeper.rules.assets.label(&way.asset), send_amount: way.cost, send_max: *most }
    }
}

impl Signing {
    fn of_visitor(app: State, payable: Payable, Extension(client): Extension<Client>) -> Self {
        Self { app: app.0, payable, visitor: Some(client) }
    }

    fn of_merchant(Managed { app, caller, id }: Managed<PayoutId>) -> Self {
        Self { app, payable: Payable::Payout(caller.merchant, id), visitor: None }
    }

    /// Blank counts as absent.
    fn asset_named(&self, name: Option<String>) -> Result<Option<Asset>> {
        name.filter(|name| !name.trim().is_empty()).map(|name| self.app.asset_named(&name)).transpose()
    }

    fn wish(&self, asset: Option<String>, amount: Option<Box<RawValue>>) -> Result<Wish> {
        if amount.is_some() && !matches!(self.payable, Payable::Address(_)) {
            return Err(
                Refusal::invalid("invalid_amount", "amount is only for a deposit; this pays all that is due").into()
            );
        }
        Ok(Wish {
            asset: self.asset_named(asset)?,
            amount: amount.map(|json| Amount::price("amount", &json)).transpose()?,
        })
    }

    async fn answer_transaction(self, request: TransactionRequest) -> Result<Json<UnsignedTransaction>> {
        let TransactionRequest { account, asset, amount, send_asset, send_max } = request;
        let sender =
            Sender { account, wish: self.wish(asset, amount)?, send_asset: self.asset_named(send_asset)?, send_max };
        let Written { transaction, needs_other_signers, .. } = self.write(sender).await?;
        let rules = &self.app.bookkeeper.rules;
        Ok(Json(UnsignedTransaction {
            transaction: transaction.envelope(),
            network_passphrase: rules.network.passphrase().to_owned(),
            needs_other_signers,
            amount: transaction.pays.amount,
            asset: rules.assets.label(&transaction.pays.asset),
            conversion: match &transaction.method {
                Method::Path(swap) => Some(Conversion::new(&self.app, swap)),
                Method::Payment | Method::Creation => None,
            },
            valid_until: transaction.valid_until,
            valid_secs: transaction.valid_until.since(self.app.now()).as_secs(),
            account: transaction.source,
        }))
    }

    async fn answer_conversions(self, request: ConversionsRequest) -> Result<Json<Conversions>> {
        let swaps = self.swaps(&request.account, &self.wish(request.asset, request.amount)?).await?;
        Ok(Json(Conversions { conversions: swaps.iter().map(|swap| Conversion::new(&self.app, swap)).collect() }))
    }

    pub(super) async fn answer_submission(self, envelope: &str) -> Result<Json<Submission>> {
        let signed = Signed::read(envelope, &self.app.bookkeeper.rules.network)?;
        Ok(Json(Submission { status: self.submit(&signed).await?, tx_hash: signed.hash }))
    }
}

/// Write a transaction that pays a payment
///
/// It is for what is still due, and is valid for five minutes or until the deadline. Asking twice gives the same
/// sequence number, so only one of the two can succeed.
#[utoipa::path(post, path = "/pay/{id}/transaction", request_body = TransactionRequest, responses((status = 200, body = UnsignedTransaction)))]
pub async fn write_payment(
    app: State,
    Path(id): Path<IntentId>,
    client: Extension<Client>,
    body: Small<TransactionRequest>,
) -> Result<Json<UnsignedTransaction>> {
    Signing::of_visitor(app, Payable::Intent(id), client).answer_transaction(body.fields).await
}

/// See what a payment costs in the other assets that an account holds
///
/// The list is empty unless a Horizon is listed.
#[utoipa::path(post, path = "/pay/{id}/conversions", request_body = ConversionsRequest, responses((status = 200, body = Conversions)))]
pub async fn convert_payment(
    app: State,
    Path(id): Path<IntentId>,
    client: Extension<Client>,
    body: Small<ConversionsRequest>,
) -> Result<Json<Conversions>> {
    Signing::of_visitor(app, Payable::Intent(id), client).answer_conversions(body.fields).await
}

/// Pass a payment's signed transaction to the network
///
/// It must pay what is due, and do nothing else. This credits nothing: the payment changes once a ledger has the money.
#[utoipa::path(post, path = "/pay/{id}/submit", request_body = SubmitRequest, responses((status = 200, body = Submission)))]
pub async fn submit_payment(
    app: State,
    Path(id): Path<IntentId>,
    client: Extension<Client>,
    body: Small<SubmitRequest>,
) -> Result<Json<Submission>> {
    Signing::of_visitor(app, Payable::Intent(id), client).answer_submission(&body.fields.transaction).await
}

/// Write a transaction that deposits an amount
#[utoipa::path(post, path = "/deposit/{id}/transaction", request_body = TransactionRequest, responses((status = 200, body = UnsignedTransaction)))]
pub async fn write_deposit(
    app: State,
    Path(id): Path<AddressId>,
    client: Extension<Client>,
    body: Small<TransactionRequest>,
) -> Result<Json<UnsignedTransaction>> {
    Signing::of_visitor(app, Payable::Address(id), client).answer_transaction(body.fields).await
}

/// See what a deposit costs in the other assets that an account holds
#[utoipa::path(post, path = "/deposit/{id}/conversions", request_body = ConversionsRequest, responses((status = 200, body = Conversions)))]
pub async fn convert_deposit(
    app: State,
    Path(id): Path<AddressId>,
    client: Extension<Client>,
    body: Small<ConversionsRequest>,
) -> Result<Json<Conversions>> {
    Signing::of_visitor(app, Payable::Address(id), client).answer_conversions(body.fields).await
}

/// Pass a deposit's signed transaction to the network
#[utoipa::path(post, path = "/deposit/{id}/submit", request_body = SubmitRequest, responses((status = 200, body = Submission)))]
pub async fn submit_deposit(
    app: State,
    Path(id): Path<AddressId>,
    client: Extension<Client>,
    body: Small<SubmitRequest>,
) -> Result<Json<Submission>> {
    Signing::of_visitor(app, Payable::Address(id), client).answer_submission(&body.fields.transaction).await
}

/// Write a transaction that sends a refund or a payout
///
/// It is for what has yet to be sent, from your own account, and is valid for a day. Lumens create a destination that
/// does not exist.
#[utoipa::path(post, path = "/payouts/{id}/transaction", request_body = Option<TransactionRequest>, responses((status = 200, body = UnsignedTransaction)))]
pub async fn write_payout(
    subject: Managed<PayoutId>,
    body: Small<TransactionRequest>,
) -> Result<Json<UnsignedTransaction>> {
    Signing::of_merchant(subject).answer_transaction(body.fields).await
}

/// Pass a payout's signed transaction to the network
#[utoipa::path(post, path = "/payouts/{id}/submit", request_body = SubmitRequest, responses((status = 200, body = Submission)))]
pub async fn submit_payout(subject: Managed<PayoutId>, body: Small<SubmitRequest>) -> Result<Json<Submission>> {
    Signing::of_merchant(subject).answer_submission(&body.fields.transaction).await
}
