//! `/pay/{id}/receipt`: a settled payment, on one sheet of paper.

use std::cmp::Reverse;

use askama::Template;
use axum::{extract::Path, http::StatusCode, response::Response};

use super::{
    language::Language,
    money::{Row, unit_of},
    parts::{Notice, Page, Shop, render},
    progress::{Phase, Progress},
};
use crate::{
    domain::{
        Amount, AnyTransfer, Intent, IntentId, LinkId, Memo, Payout, Price, Rate, Rules, Time, Transfer, TransferStatus,
    },
    http::{App, Result, State},
    store::{self, Db, PayoutFilter, TransferFilter, Window},
};

pub(super) const ROOT: &str = "../..";
/// With the longest description, so many fit on one sheet.
const MOST_TRANSFERS: usize = 20;
const MOST_REFUNDS: usize = 8;
const MOST_ROWS: usize = 10;
/// With more lines than this, it is printed in small type.
const FEW_LINES: usize = 16;
/// Of the refunds, and of the transfers of each status.
const SEARCHED: usize = 200;

/// A transfer or a refund. No sender or destination is shown.
struct Line {
    time: Time,
    amount: Amount,
    unit: String,
    /// A phrase's key.
    verdict: Option<&'static str>,
    tx_hash: Option<String>,
}

struct Lines {
    shown: Vec<Line>,
    has_more: bool,
}

/// All that the template can show. The payer's details, the customer and the metadata stay out of its reach.
#[derive(Template)]
#[template(path = "receipt.html")]
struct Receipt {
    id: IntentId,
    shop: Shop,
    phase: Phase,
    description: Option<String>,
    order: Option<String>,
    memo: Memo,
    price: Option<Price>,
    rate: Option<Rate>,
    amount: Amount,
    paid: Amount,
    asset: String,
    /// Where its money is, unless all of it is simply credited.
    rows: Vec<Row>,
    has_more_rows: bool,
    transfers: Lines,
    refunds: Lines,
    /// The one that it is a part of, if that has others.
    invoice: Option<LinkId>,
}

impl Page for Receipt {
    fn root(&self) -> &'static str {
        ROOT
    }
}

impl Receipt {
    fn is_long(&self) -> bool {
        self.transfers.shown.len() + self.refunds.shown.len() + self.rows.len() > FEW_LINES
    }

    fn load(app: &App, db: &mut Db, progress: Progress, language: Language) -> store::Result<Self> {
        let Progress { intent, phase, rows, .. } = progress;
        let rules = &app.bookkeeper.rules;
        let invoice = db.invoice_of(&intent)?.filter(|invoice| invoice.intents.len() > 1);
        Ok(Self {
            shop: Shop::load(app, db, &intent.merchant, language)?,
            phase,
            transfers: transfers_of(rules, db, &intent)?,
            refunds: refunds_of(rules, db, &intent)?,
            rate: intent.current_terms().rate,
            asset: unit_of(rules, &intent.asset),
            has_more_rows: rows.len() > MOST_ROWS,
            rows: rows.into_iter().take(MOST_ROWS).collect(),
            invoice: invoice.map(|invoice| invoice.link.id),
            id: intent.id,
            description: intent.description,
            order: intent.reference_id,
            memo: intent.memo,
            price: intent.price,
            amount: intent.amount,
            paid: intent.paid,
        })
    }
}

/// Anyone can send small change to a memo. So where there are too many, the credited and the large ones are shown.
fn transfers_of(rules: &Rules, db: &mut Db, intent: &Intent) -> store::Result<Lines> {
    let mut transfers = Vec::new();
    for status in [TransferStatus::Credited, TransferStatus::Unmatched, TransferStatus::Refunded] {
        let filter = TransferFilter { intent: Some(intent.id.clone()), status: Some(status), ..Default::default() };
        let page = db.list_transfers(&intent.merchant, &filter, &Window::first(SEARCHED))?;
        transfers.extend(page.items.into_iter().filter_map(AnyTransfer::into_readable));
    }
    let has_more = transfers.len() > MOST_TRANSFERS;
    transfers.sort_by_key(|it| (it.reason.is_some(), it.movement.asset != intent.asset, Reverse(it.movement.amount)));
    transfers.truncate(MOST_TRANSFERS);
    transfers.sort_by_key(Transfer::chain_order);

    let line = |Transfer { movement, reason, .. }: Transfer| Line {
        time: movement.closed_at,
        amount: movement.amount,
        unit: unit_of(rules, &movement.asset),
        verdict: reason.map(|_| "not_credited"),
        tx_hash: movement.tx_hash,
    };
    Ok(Lines { shown: transfers.into_iter().map(line).collect(), has_more })
}

fn refunds_of(rules: &Rules, db: &mut Db, intent: &Intent) -> store::Result<Lines> {
    let filter = PayoutFilter { intent: Some(intent.id.clone()), ..PayoutFilter::default() };
    let mut refunds = db.list_payouts(&intent.merchant, &filter, &Window::first(SEARCHED))?.items;
    refunds.retain(|refund| !refund.committed().is_zero());
    let has_more = refunds.len() > MOST_REFUNDS;
    refunds.truncate(MOST_REFUNDS);

    let line = |refund: Payout| Line {
        time: refund.created_at,
        amount: refund.committed(),
        unit: unit_of(rules, &refund.asset),
        verdict: refund.status.is_open().then_some("not_yet_sent"),
        tx_hash: refund.tx_hash,
    };
    Ok(Lines { shown: refunds.into_iter().rev().map(line).collect(), has_more })
}

pub async fn show(app: State, Path(id): Path<IntentId>, language: Language) -> Result<Response> {
    let visiting = app.visit(id.clone(), move |app, db| match Progress::load(app, db, &id)? {
        Some(progress) if progress.intent.state.is_settled() => {
            Ok(render(StatusCode::OK, &Receipt::load(app, db, progress, language)?))
        }
        _ => Ok(render(
            StatusCode::NOT_FOUND,
            &Notice { root: ROOT, language, title: "no_receipt", text: "no_receipt_text" },
        )),
    });
    visiting.await?
}
