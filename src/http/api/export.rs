//! Transfers as CSV, streamed a page at a time.

use std::{collections::HashMap, sync::Arc};

use axum::{
    body::Body,
    http::header,
    response::{IntoResponse, Response},
};
use csv::{QuoteStyle, Terminator, WriterBuilder};
use futures_util::{StreamExt, stream};
use serde_json::Value;

use super::{App, Result, transfers::TransferView};
use crate::{
    domain::{MerchantId, Price},
    store::{TransferFilter, Window},
};

const ROWS_AT_ONCE: usize = 500;
const COLUMNS: [&str; 22] = [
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
    "address_id",
    "price_amount",
    "price_currency",
];

struct Export {
    app: Arc<App>,
    merchant: MerchantId,
    filter: TransferFilter,
}

struct CsvPage {
    bytes: Vec<u8>,
    /// `None` after the last page.
    next: Option<Window>,
}

impl Export {
    async fn read(self: &Arc<Self>, window: Window) -> Result<CsvPage> {
        let export = self.clone();
        let wanted = window.clone();
        let reading = self.app.read(move |_, db| {
            let page = db.list_transfers(&export.merchant, &export.filter, &wanted)?;
            let intents: Vec<_> = page.items.iter().filter_map(|transfer| transfer.intent.as_ref()).collect();
            let prices: HashMap<_, _> = db.prices_of(&intents)?.into_iter().collect();
            Ok((page, prices))
        });
        let (page, prices) = reading.await?;

        let rows = page.items.into_iter().map(|transfer| {
            let price = transfer.intent.as_ref().and_then(|intent| prices.get(intent));
            cells(&TransferView::new(&self.app, transfer), price)
        });
        let next = page.next.map(|cursor| Window { after: Some(cursor), ..window });
        Ok(CsvPage { bytes: to_csv(rows), next })
    }
}

/// A failure after the first page cuts the connection, so a short file never looks whole.
pub(super) async fn transfers(
    app: Arc<App>,
    merchant: MerchantId,
    filter: TransferFilter,
    window: Window,
) -> Result<Response> {
    let export = Arc::new(Export { app, merchant, filter });
    let first = export.read(Window { limit: ROWS_AT_ONCE, ..window }).await?;
    let heading = to_csv([COLUMNS.map(str::to_owned)]);

    let start = stream::iter([Ok::<_, String>(heading), Ok(first.bytes)]);
    let rest = stream::try_unfold(first.next, move |next| {
        let export = export.clone();
        async move {
            let Some(window) = next else { return Ok(None) };
            let page = export.read(window).await.map_err(|failure| failure.error)?;
            Ok(Some((page.bytes, page.next)))
        }
    });

    let headers = [
        (header::CONTENT_TYPE, "text/csv; charset=utf-8"),
        (header::CONTENT_DISPOSITION, "attachment; filename=\"transfers.csv\""),
    ];
    Ok((headers, Body::from_stream(start.chain(rest))).into_response())
}

/// `price` is that of the whole payment which the transfer names.
fn cells(transfer: &TransferView, price: Option<&Price>) -> [String; COLUMNS.len()] {
    let mut fields = serde_json::to_value(transfer).unwrap_or_default();
    if let Some(price) = price {
        fields["price_amount"] = price.amount.to_string().into();
        fields["price_currency"] = price.currency.as_str().into();
    }
    COLUMNS.map(|name| match &fields[name] {
        Value::Null => String::new(),
        Value::String(text) => defuse(text),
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
fn to_csv(rows: impl IntoIterator<Item = [String; COLUMNS.len()]>) -> Vec<u8> {
    let mut writer =
        WriterBuilder::new().quote_style(QuoteStyle::Always).terminator(Terminator::CRLF).from_writer(Vec::new());
    for row in rows {
        // Rows of one length, written to memory, cannot fail.
        writer.write_record(row).ok();
    }
    writer.into_inner().unwrap_or_default()
}
