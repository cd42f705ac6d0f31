//! Statements: what became of each balance in a period.
//!
//! They are worked out backwards from the latest comparison. Whole hours come from the stored totals, so
//! only the entries of the two hours at the period's ends are read.

use crate::{
    domain::{
        Amount, Asset, Assets, Balance, Cut, Discrepancy, Figures, Time, WatchedAccount,
        books::figures::{HOUR, start_of_hour},
    },
    store::{Db, Result},
};

pub struct Statement {
    /// Without a start of its own, a statement starts at the first comparison.
    pub since: Option<Time>,
    /// Where it ends: at the time that was asked for, or at `through` if that is sooner.
    pub until: Option<Time>,
    /// The latest comparison of the account that was compared longest ago.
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

/// One account, with what is known of its balances.
struct Book {
    account: WatchedAccount,
    balances: Vec<Balance>,
    discrepancies: Vec<Discrepancy>,
}

/// `accounts` are some or all of one merchant's. The period includes `since`, and not `until`.
pub fn statement(
    db: &mut Db,
    accounts: Vec<WatchedAccount>,
    assets: &Assets,
    since: Option<Time>,
    until: Option<Time>,
) -> Result<Statement> {
    let mut books = Vec::new();
    for account in accounts {
        books.push(Book::load(db, account, assets)?);
    }
    let first = books.iter().flat_map(|book| &book.balances).map(Balance::first_cut).min();
    let watched = books.iter().filter(|book| book.account.checkpoint.is_some());
    let through = watched.filter_map(|book| book.balances.iter().map(Balance::cut).max()).min();

    let end = until.map(Cut::before).into_iter().chain(through).min();
    let start = since.map(Cut::before).or(first.filter(|first| end.is_none_or(|end| *first <= end)));
    let end_or_never = end.unwrap_or(Cut::before(Time::NEVER));
    let start_or_ever = start.unwrap_or(Cut::before(Time::EPOCH)).min(end_or_never);

    let mut lines = Vec::new();
    for asset in assets.all() {
        lines.push(line(db, &books, asset, start_or_ever, end_or_never)?);
    }
    let time = |cut: Cut| cut.at;
    Ok(Statement { since: start.map(|_| start_or_ever.at), until: end.map(time), through: through.map(time), lines })
}

fn line(db: &mut Db, books: &[Book], asset: &Asset, start: Cut, end: Cut) -> Result<Line> {
    let mut line = Line {
        asset: asset.clone(),
        opening: None,
        closing: None,
        figures: Figures::default(),
        unexplained: Amount::ZERO,
    };
    for book in books {
        let figures = book.figures(db, asset, start, end)?;
        let unexplained = book.unexplained(asset, start, end);
        line.figures += figures;
        line.unexplained += unexplained;
        for (sum, cut) in [(&mut line.opening, start), (&mut line.closing, end)] {
            if let Some(held) = book.held_at(db, asset, cut)? {
                *sum.get_or_insert_default() += held;
            }
        }
    }

    // A merchant's next account brings what it already held, and one that is no longer watched takes its rest away.
    if let (Some(opening), Some(closing)) = (line.opening, line.closing) {
        line.figures.other += closing - opening - line.figures.net() - line.unexplained;
    }
    Ok(line)
}

impl Book {
    fn load(db: &mut Db, account: WatchedAccount, assets: &Assets) -> Result<Self> {
        let mut balances = db.balances(&account.id)?;
        balances.retain(|balance| assets.all().contains(&balance.asset));
        for other in balances.clone() {
            for balance in &mut balances {
                balance.learn_times_from(&other);
            }
        }
        let mut discrepancies = db.discrepancies(&account.merchant)?;
        discrepancies.retain(|discrepancy| discrepancy.account == account.id);
        Ok(Self { account, balances, discrepancies })
    }

    /// `None` where it is not known.
    fn held_at(&self, db: &mut Db, asset: &Asset, cut: Cut) -> Result<Option<Amount>> {
        let Some(latest) = self.balances.iter().find(|balance| balance.asset == *asset) else { return Ok(None) };
        if cut < latest.first_cut() || cut > latest.cut() {
            return Ok(None);
        }
        let since_then = self.figures(db, asset, cut, latest.cut())?.net() + self.unexplained(asset, cut, latest.cut());
        Ok(Some(latest.amount - since_then))
    }

    /// Of the entries after `start`, through `end`.
    fn figures(&self, db: &mut Db, asset: &Asset, start: Cut, end: Cut) -> Result<Figures> {
        if start >= end {
            return Ok(Figures::default());
        }
        let first_hour = start_of_hour(start.at);
        let ends_on_the_hour = end == Cut::before(start_of_hour(end.at));
        let after_last_hour = if ends_on_the_hour { end.at } else { start_of_hour(end.at) + HOUR };
        let mut sum = db.total(&self.account.id, asset, first_hour..after_last_hour)?;

        let just_after_start = Time::from_millis(start.at.millis() + 1);
        db.for_each_entry(&self.account, asset, first_hour..just_after_start, |_, close, figures| {
            if Cut::after(close) <= start {
                sum += -figures;
            }
        })?;
        db.for_each_entry(&self.account, asset, end.at..after_last_hour, |_, close, figures| {
            if Cut::after(close) > end {
                sum += -figures;
            }
        })?;
        Ok(sum)
    }

    fn unexplained(&self, asset: &Asset, start: Cut, end: Cut) -> Amount {
        let is_within = |it: &&Discrepancy| it.asset == *asset && start < it.cut() && it.cut() <= end;
        self.discrepancies.iter().filter(is_within).map(|discrepancy| discrepancy.amount).sum()
    }
}
