//! The rows and columns of the transfers' and the payments' CSV.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::{App, export::Sheet, payment_view::Payment, transfer_view::TransferView};
use crate::{
    domain::{AnyTransfer, Assets, Detail, Intent, Money, Movement, OnChain, Role},
    store::{Db, Page, Result},
};

/// Programs read these by position, so a new column goes at the end.
pub(super) static TRANSFERS: Sheet = Sheet::new(
    "transfers",
    &[
        "id",
        "closed_at",
        "status",
        "reason",
        "direction",
        "amount",
        "asset",
        "asset_issuer",
        "refunded_amount",
        "payment_id",
        "from",
        "to",
        "muxed_id",
        "memo",
        "memo_type",
        "method",
        "tx_hash",
        "inner_tx_hash",
        "ledger",
        "reference_id",
        "customer_id",
        "payout_id",
        "address_id",
        "price_amount",
        "price_currency",
        "rate",
        "value",
    ],
);

pub(super) static PAYMENTS: Sheet = Sheet::new(
    "payments",
    &[
        "id",
        "created_at",
        "state",
        "amount",
        "paid_amount",
        "refunded_amount",
        "refund_pending_amount",
        "asset",
        "asset_issuer",
        "price_amount",
        "price_currency",
        "reference_id",
        "customer_id",
        "description",
        "memo",
        "memo_type",
        "link_id",
        "tx_hash",
        "updated_at",
        "expires_at",
        "received_amount",
        "not_credited_amount",
        "excess",
        "received_in_other_assets",
        "payer_email",
        "payer_name",
        "payer_note",
    ],
);

/// Each transfer, with the order, customer and price of whatever it names.
pub(super) fn transfer_rows(app: &App, db: &mut Db, page: Page<AnyTransfer>) -> Result<Page<Value>> {
    let named: Vec<_> = page.items.iter().filter_map(|transfer| transfer.intent.as_ref()).collect();
    let intents: HashMap<_, _> = db.intents(&named)?.into_iter().map(|intent| (intent.id.clone(), intent)).collect();

    let mut items = Vec::new();
    for transfer in page.items {
        let merchant = &transfer.merchant;
        let intent = transfer.intent.as_ref().and_then(|id| intents.get(id));
        let payout = transfer.payout.as_ref().map(|id| db.payout(merchant, id)).transpose()?;
        let address = transfer.address.as_ref().map(|id| db.address(merchant, id)).transpose()?;
        let depositor = address.and_then(|address| address.customer_id);
        let recipient = payout.as_ref().and_then(|payout| payout.customer_id.clone());

        let mut row = json!(TransferView::new(app, transfer.clone()));
        let order = intent.and_then(|intent| intent.reference_id.clone());
        row["reference_id"] = json!(payout.and_then(|payout| payout.reference_id).or(order));
        row["customer_id"] = json!(intent.and_then(|intent| intent.customer_id.clone()).or(depositor).or(recipient));
        add_price(&mut row, intent);
        if let Some((intent, movement)) = intent.zip(transfer.movement.readable()) {
            add_value(&mut row, intent, movement);
        }
        items.push(row);
    }
    Ok(Page { items, next: page.next })
}

pub(super) fn payment_rows(app: &App, db: &mut Db, page: Page<Intent>, role: Role) -> Result<Page<Value>> {
    let assets = &app.bookkeeper.rules.assets;
    let mut items = Vec::new();
    for intent in page.items {
        let money = db.money_of_intent(&intent, assets)?;
        let mut row = json!(Payment::without_transfers(app, db, intent.clone(), &money, role)?);
        add_price(&mut row, Some(&intent));
        add_money(&mut row, &intent, &money, assets);
        for detail in Detail::ALL {
            row[format!("payer_{detail}")] = row["payer"][detail.as_str()].clone();
        }
        items.push(row);
    }
    Ok(Page { items, next: page.next })
}

/// Money in another asset than the row's is text, so that no spreadsheet adds it to the rest.
fn add_money(row: &mut Value, intent: &Intent, money: &Money, assets: &Assets) {
    let mut others = Vec::new();
    for division in money.divisions() {
        if division.asset == intent.asset {
            row["received_amount"] = json!(division.received);
            row["not_credited_amount"] = json!(division.all_not_credited());
        } else {
            others.push(format!("{} {}", division.received, assets.label(&division.asset)));
        }
    }
    row["received_in_other_assets"] = others.join("; ").into();
}

/// The price is that of the whole payment.
fn add_price(row: &mut Value, intent: Option<&Intent>) {
    if let Some(price) = intent.and_then(|intent| intent.price.as_ref()) {
        row["price_amount"] = json!(price.amount.to_string());
        row["price_currency"] = json!(price.currency.as_str());
    }
}

/// What this one transfer is worth, at the rate that its payment was quoted for that asset.
fn add_value(row: &mut Value, intent: &Intent, movement: &Movement) {
    if let Some((price, option)) = intent.price.as_ref().zip(intent.option_in(&movement.asset)) {
        row["rate"] = json!(option.rate);
        row["value"] = json!(option.value_of(movement.amount, price.amount));
    }
}
