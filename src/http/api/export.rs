//! Lists as CSV, streamed a page at a time.

use std::sync::Arc;

use axum::{
    body::Body,
    http::header,
    response::{IntoResponse, Response},
};
use csv::{QuoteStyle, Terminator, WriterBuilder};
use futures_util::{StreamExt, stream};
use serde::Serialize;
use serde_json::{Value, json};

use super::{App, Caller, Result};
use crate::{
    domain::cell::defuse,
    store::{self, Db, Page, Window},
};

const ROWS_AT_ONCE: usize = 500;
/// lumenhook writes these itself, and a minus sign in one is part of a number.
const SIGNED_COLUMNS: [&str; 6] = ["amount", "opening", "fees", "other", "unexplained", "closing"];

named_enum! {
    Format, "format" {
        Json = "json",
        Csv = "csv",
    }
}

#[derive(Clone, Copy)]
pub(super) struct Sheet {
    /// Of the file, without `.csv`.
    name: &'static str,
    /// Each names a field of the rows' JSON.
    columns: &'static [&'static str],
    names_merchants: bool,
}

impl Sheet {
    pub const fn new(name: &'static str, columns: &'static [&'static str]) -> Self {
        Self { name, columns, names_merchants: false }
    }

    /// The platform's has every merchant's rows, and a last column that says whose each is.
    pub fn for_caller(self, caller: &Caller) -> Self {
        Self { names_merchants: caller.merchant.is_platform(), ..self }
    }

    fn columns(&self) -> impl Iterator<Item = &'static str> {
        self.columns.iter().copied().chain(self.names_merchants.then_some("merchant_id"))
    }

    /// For rows that are few.
    pub fn whole(&self, rows: &[impl Serialize]) -> Response {
        self.respond([self.heading(), self.lines(rows)].concat().into())
    }

    /// Every row in `window`, whatever its limit. A failure after the first page cuts the connection, so a
    /// short file never looks whole.
    pub async fn stream<T: Serialize + Send + 'static>(
        self,
        app: Arc<App>,
        window: Window,
        read: impl Fn(&App, &mut Db, &Window) -> store::Result<Page<T>> + Send + Sync + 'static,
    ) -> Result<Response> {
        let read = Arc::new(read);
        let next_page = move |window: Window| {
            let (app, read) = (app.clone(), read.clone());
            async move {
                let wanted = window.clone();
                let page = app.read(move |app, db| read(app, db, &wanted)).await?;
                let next = page.next.map(|cursor| Window { after: Some(cursor), ..window });
                Result::<_>::Ok((self.lines(&page.items), next))
            }
        };
        let (first, next) = next_page(Window { limit: ROWS_AT_ONCE, ..window }).await?;

        let start = stream::iter([Ok::<_, String>(self.heading()), Ok(first)]);
        let rest = stream::try_unfold(next, move |next| {
            let reading = next.map(&next_page);
            async move {
                let Some(reading) = reading else { return Ok(None) };
                reading.await.map(Some).map_err(|failure| failure.error)
            }
        });
        Ok(self.respond(Body::from_stream(start.chain(rest))))
    }

    fn respond(&self, body: Body) -> Response {
        let disposition = format!("attachment; filename=\"{}.csv\"", self.name);
        let headers = [(header::CONTENT_TYPE, "text/csv; charset=utf-8"), (header::CONTENT_DISPOSITION, &disposition)];
        (headers, body).into_response()
    }

    fn heading(&self) -> Vec<u8> {
        to_csv([self.columns().map(str::to_owned).collect()])
    }

    fn lines(&self, rows: &[impl Serialize]) -> Vec<u8> {
        let rows = rows.iter().map(|row| json!(row));
        to_csv(rows.map(|row| self.columns().map(|column| cell(column, &row[column])).collect()))
    }
}

fn cell(column: &str, value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) if SIGNED_COLUMNS.contains(&column) => text.clone(),
        Value::String(text) => defuse(text),
        number => number.to_string(),
    }
}

/// Every cell is quoted, so a memo cannot start a new one where the separator is a semicolon.
fn to_csv(rows: impl IntoIterator<Item = Vec<String>>) -> Vec<u8> {
    let mut writer =
        WriterBuilder::new().quote_style(QuoteStyle::Always).terminator(Terminator::CRLF).from_writer(Vec::new());
    for row in rows {
        // Rows of one length, written to memory, cannot fail.
        writer.write_record(row).ok();
    }
    writer.into_inner().unwrap_or_default()
}
