//! `/deposit/{id}`: how to pay a deposit address, and what has lately been sent to it.

use std::sync::Arc;

use askama::Template;
use axum::{
    Json,
    extract::{Path, State},
    http::{StatusCode, Uri},
    response::Response,
};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::parts::{Choice, Choices, Instructions, Payee, asked_asset, not_found, readable_time, render};
use crate::{
    domain::{AddressId, AddressStatus, Asset, DepositAddress, Reason, Refusal, Transfer, TransferStatus, sep7},
    http::{ApiError, App},
    store::{self, Db, TransferFilter, Window},
};

const TRANSFERS_SHOWN: usize = 20;

/// An address, and the latest transfers that name it, credited or not.
struct Statement {
    address: DepositAddress,
    transfers: Vec<Transfer>,
    has_earlier: bool,
}

impl Statement {
    fn load(db: &mut Db, id: &AddressId) -> store::Result<Option<Self>> {
        let Some(address) = db.any_address(id)? else { return Ok(None) };
        let filter = TransferFilter { address: Some(id.clone()), ..TransferFilter::default() };
        let page = db.list_transfers(&address.merchant, &filter, &Window::first(TRANSFERS_SHOWN))?;
        Ok(Some(Self { address, transfers: page.items, has_earlier: page.next.is_some() }))
    }

    /// Changes whenever the page would.
    fn version(&self) -> String {
        let mut hash = Sha256::new();
        hash.update(self.address.status.as_str());
        for Transfer { id, status, refunded, .. } in &self.transfers {
            hash.update(format!(" {id} {status} {refunded}"));
        }
        hex::encode(hash.finalize())
    }
}

/// A transfer without its sender.
struct Row {
    time: String,
    money: String,
    verdict: &'static str,
    is_credited: bool,
}

impl Row {
    fn new(app: &App, transfer: &Transfer) -> Self {
        let movement = &transfer.movement;
        let money = if movement.is_readable() {
            format!("{} {}", movement.amount, app.bookkeeper.rules.assets.label(&movement.asset))
        } else {
            "An unknown amount".to_owned()
        };
        let is_credited = transfer.status == TransferStatus::Credited;
        let is_dust = app.bookkeeper.rules.is_dust(movement);
        Self { time: readable_time(movement.closed_at), money, verdict: verdict(transfer, is_dust), is_credited }
    }
}

fn verdict(transfer: &Transfer, is_dust: bool) -> &'static str {
    if !transfer.refunded.is_zero() {
        return "Arrived, and has a refund";
    }
    match transfer.reason {
        None if is_dust => "Arrived, but is too small to count",
        None => "Received",
        Some(Reason::AddressClosed) => "Not credited: the address was closed",
        Some(Reason::WrongAsset) => "Not credited: this asset is not taken here",
        Some(Reason::Unreadable) => "Not yet confirmed",
        Some(_) => "Not credited",
    }
}

/// All that the template can show. The customer, the metadata and the senders stay out of its reach.
#[derive(Template)]
#[template(path = "deposit.html")]
struct DepositPage {
    id: AddressId,
    payee: Payee,
    status: AddressStatus,
    version: String,
    choices: Choices,
    instructions: Instructions,
    rows: Vec<Row>,
    has_earlier: bool,
    is_sandbox: bool,
}

impl DepositPage {
    fn new(app: &App, statement: Statement, uri: &Uri) -> Self {
        let rules = &app.bookkeeper.rules;
        let version = statement.version();
        let Statement { address, transfers, has_earlier } = statement;

        let assets = address.accepted_assets(&rules.assets);
        let shown = asked_asset(uri, assets.iter()).or(assets.first()).unwrap_or(&Asset::Native);
        let choice = |asset: &Asset| Choice { code: asset.code().to_owned(), amount: None, is_shown: asset == shown };
        let instructions = Instructions {
            account: address.account.clone(),
            memo: address.memo.clone(),
            muxed: address.muxed_address(),
            asset: shown.clone(),
            amount: None,
            link: sep7::for_deposit(&address, shown, &rules.network),
        };
        Self {
            status: address.status,
            version,
            choices: Choices { choices: assets.iter().map(choice).collect() },
            instructions,
            rows: transfers.iter().map(|transfer| Row::new(app, transfer)).collect(),
            has_earlier,
            is_sandbox: app.is_sandbox,
            id: address.id,
            payee: Payee::new(app, address.merchant, address.description),
        }
    }
}

pub async fn show(State(app): State<Arc<App>>, Path(id): Path<AddressId>, uri: Uri) -> Result<Response, ApiError> {
    match app.read(move |_, db| Statement::load(db, &id)).await? {
        Some(statement) => render(StatusCode::OK, &DepositPage::new(&app, statement, &uri)),
        None => not_found("Deposit address"),
    }
}

pub async fn status(State(app): State<Arc<App>>, Path(id): Path<AddressId>) -> Result<Json<Value>, ApiError> {
    let statement = app.read(move |_, db| Statement::load(db, &id)).await?;
    let statement = statement.ok_or_else(|| Refusal::not_found("address_not_found"))?;
    Ok(Json(json!({ "version": statement.version() })))
}
