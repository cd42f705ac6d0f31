//! Transfers as CSV, streamed a page at a time.

use std::sync::Arc;

use axum::{
    body::Body,
    http::header,
    response::{IntoResponse, Response},
};
use futures_util::{StreamExt, stream};

use super::{App, Result, transfers::TransferView};
use crate::{
    domain::MerchantId,
    store::{TransferFilter, Window},
};

const ROWS_AT_ONCE: usize = 500;
const COLUMNS: [&str; 19] = [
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
];

/// A failure after the first page cuts the connection, so a short file never looks whole.
pub(super) async fn transfers(
    app: Arc<App>,
    merchant: MerchantId,
    filter: TransferFilter,
    window: Window,
) -> Result<Response> {
    let page = move |window: Window| {
        let (app, merchant, filter) = (app.clone(), merchant.clone(), filter.clone());
        async move {
            let part = window.clone();
            let page = app.read(move |_, db| db.list_transfers(&merchant, &filter, &part)).await?;
            let rows = page.items.into_iter().map(|transfer| cells(&TransferView::new(&app, transfer)));
            Result::<_>::Ok((csv(rows), page.next.map(|next| Window { after: Some(next), ..window })))
        }
    };
    let (first, next) = page(Window { limit: ROWS_AT_ONCE, ..window }).await?;
    let rest = stream::try_unfold(next, move |window| {
        let reading = window.map(&page);
        async move { futures_util::future::OptionFuture::from(reading).await.transpose().map_err(|error| error.error) }
    });
    let start = stream::iter([Ok(csv([COLUMNS.map(str::to_owned)])), Ok(first)]);
    let headers = [
        (header::CONTENT_TYPE, "text/csv; charset=utf-8"),
        (header::CONTENT_DISPOSITION, "attachment; filename=\"transfers.csv\""),
    ];
    Ok((headers, Body::from_stream(start.chain(rest))).into_response())
}

fn cells(transfer: &TransferView) -> [String; COLUMNS.len()] {
    let fields = serde_json::to_value(transfer).unwrap_or_default();
    COLUMNS.map(|name| match &fields[name] {
        serde_json::Value::Null => String::new(),
        serde_json::Value::String(text) => defuse(text),
        number => number.to_string(),
    })
}

/// A spreadsheet runs a cell that starts like a formula, and strangers write memos.
fn defuse(text: &str) -> String {
    let visible = text.trim_start_matches(|c: char| c.is_whitespace() || c.is_control());
    let is_risky =
        visible.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) || text.starts_with(char::is_control);
    if is_risky { format!("'{text}") } else { text.to_owned() }
}

/// Every cell is quoted, so a memo cannot start a new one where the separator is a semicolon.
fn csv(rows: impl IntoIterator<Item = [String; COLUMNS.len()]>) -> Vec<u8> {
    let mut writer = csv::WriterBuilder::new()
        .quote_style(csv::QuoteStyle::Always)
        .terminator(csv::Terminator::CRLF)
        .from_writer(Vec::new());
    rows.into_iter().try_for_each(|row| writer.write_record(row)).ok();
    writer.into_inner().unwrap_or_default()
}
