//! Statements: what became of each balance in a period.

use std::ops::Range;

use super::account_book::{Book, first_cut};
use crate::{
    domain::{Account, Adjustment, AdjustmentKind, Amount, Asset, Assets, Cut, Figures, MerchantId, Time},
    store::{AdjustmentFilter, Db, Error, Page, Result, Window},
};

pub struct Statement {
    /// Without a start of its own, a statement starts at the first comparison.
    pub since: Option<Time>,
    /// Where it ends: at the time that was asked for, or at `through` if that is sooner.
    pub until: Option<Time>,
    /// Just after the latest comparison of the account that was compared longest ago.
    pub through: Option<Time>,
    pub lines: Vec<Line>,
}

/// `closing` = `opening` + the figures' net + `unexplained`.
pub struct Line {
    pub asset: Asset,
    /// `None` before the first comparison, and for an issuer, which has no balance of its own asset.
    pub opening: Option<Amount>,
    pub closing: Option<Amount>,
    pub figures: Figures,
    pub unexplained: Amount,
}

/// Of one of the merchant's accounts, or else of all. The period includes `since`, and not `until`. It never
/// starts or ends within a second, so that a list for the same times has the same rows.
pub fn statement(
    db: &mut Db,
    merchant: &MerchantId,
    account: Option<&Account>,
    assets: &Assets,
    since: Option<Time>,
    until: Option<Time>,
) -> Result<Statement> {
    let all = Book::all_of(db, merchant, assets)?;
    let books: Vec<_> = all.iter().filter(|book| account.is_none_or(|wanted| book.account.id == *wanted)).collect();
    if books.is_empty() {
        return Err(Error::NotFound("account_not_found"));
    }
    let mut first = None;
    let mut through = None;
    for book in &books {
        let Some(compared) = book.compared(db)? else { continue };
        first = first.into_iter().chain([compared.start]).min();
        if book.is_watched() {
            through = through.into_iter().chain([compared.end]).min();
        }
    }

    let end = until.map(Cut::before).into_iter().chain(through).min();
    let start = since.map(Cut::before).or(first.filter(|first| end.is_none_or(|end| *first <= end)));
    let end_or_never = end.unwrap_or(Cut::before(Time::NEVER));
    let start_or_ever = start.unwrap_or(Cut::before(Time::EPOCH)).min(end_or_never);

    let mut lines = Vec::new();
    for asset in assets.all() {
        lines.push(line(db, &books, asset, first_cut(&all, asset), first, start_or_ever..end_or_never)?);
    }
    let time = |cut: Cut| cut.at;
    Ok(Statement { since: start.map(|_| start_or_ever.at), until: end.map(time), through: through.map(time), lines })
}

/// `opened` is the first comparison of any of the merchant's accounts. No balance is known before `first`.
fn line(
    db: &mut Db,
    books: &[&Book],
    asset: &Asset,
    opened: Option<Cut>,
    first: Option<Cut>,
    Range { start, end }: Range<Cut>,
) -> Result<Line> {
    let mut line = Line {
        asset: asset.clone(),
        opening: None,
        closing: None,
        figures: Figures::default(),
        unexplained: Amount::ZERO,
    };
    for book in books {
        line.figures += book.figures(db, asset, start, end)?;
        line.unexplained += book.unexplained(asset, start, end);
    }

    let Some(opened) = opened else { return Ok(line) };
    for book in books {
        for adjustment in book.coming_and_going(db, asset, opened)? {
            let cut = Cut::after(adjustment.close());
            if start < cut && cut <= end {
                line.figures.other += adjustment.amount;
            }
        }
    }

    // The first comparison may be in the middle of the first second.
    let is_known = |cut: Cut| {
        let compared = first_cut(books.iter().copied(), asset);
        compared.is_some_and(|compared| cut >= compared || (Some(cut) == first && cut.at == compared.at))
    };
    let mut held_at = |cut| -> Result<Option<Amount>> {
        if !is_known(cut) {
            return Ok(None);
        }
        books.iter().map(|book| book.held_at(db, asset, opened, cut)).sum()
    };
    line.opening = held_at(start)?;
    line.closing = held_at(end)?;
    Ok(line)
}

/// The rows that add up to a statement's `other` and `fees`, newest first.
pub(crate) fn adjustments(
    db: &mut Db,
    merchant: &MerchantId,
    assets: &Assets,
    filter: &AdjustmentFilter,
    window: &Window,
) -> Result<Page<Adjustment>> {
    // One more than the page holds shows whether another follows.
    let mut rows = db.list_adjustments(merchant, filter, &Window { limit: window.limit + 1, ..window.clone() })?.items;
    if filter.kind.is_none_or(|kind| kind == AdjustmentKind::Other) {
        let mut wanted = assets.all().to_vec();
        wanted.retain(|asset| filter.asset.as_ref().is_none_or(|only| only == asset));
        let owners =
            if merchant.is_platform() { db.merchants_with_retired_accounts()? } else { vec![merchant.clone()] };
        for owner in owners {
            let books = Book::all_of(db, &owner, assets)?;
            for asset in &wanted {
                let Some(opened) = first_cut(&books, asset) else { continue };
                for book in &books {
                    rows.extend(book.coming_and_going(db, asset, opened)?);
                }
            }
        }
    }
    Ok(window.page_of(rows))
}
