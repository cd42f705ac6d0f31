//! Moves a SQLite database into an empty PostgreSQL one.

use std::{
    collections::HashSet,
    hash::{DefaultHasher, Hasher},
    path::Path,
};

use crate::domain::{Amount, Network};
use crate::store::{
    Connection, Db, Error, PostgresUrl, Result, Row, Sqlite, Value,
    engine::{sql::placeholders, value::FromValue},
};

/// Parents before children. Leases belong to running processes, and stay behind.
pub(super) const TABLES: [&str; 31] = [
    "meta",
    "merchants",
    "brands",
    "logos",
    "api_keys",
    "accounts",
    "checkpoints",
    "endpoints",
    "quotas",
    "intents",
    "shares",
    "addresses",
    "links",
    "transfers",
    "totals",
    "tallies",
    "adjustments",
    "balances",
    "discrepancies",
    "doubts",
    "disputed_references",
    "payouts",
    "envelopes",
    "bindings",
    "contract_events",
    "missing_rates",
    "alerts",
    "events",
    "deliveries",
    "idempotency",
    "actions",
];
const ROWS_AT_ONCE: usize = 500;

/// What one table holds, the same on both sides.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct TableCopied {
    pub name: &'static str,
    pub rows: u64,
    /// The sum of its `amount` column, over all assets, if it has one.
    pub amounts: Option<Amount>,
    /// Of every value in every row, whatever their order.
    checksum: u64,
}

impl TableCopied {
    fn add_row(&mut self, columns: &[String], values: &[Value<'_>]) {
        self.rows += 1;

        if let Some(place) = columns.iter().position(|name| name == "amount") {
            let amount = Amount::from_value(values[place].clone()).unwrap_or_default();
            *self.amounts.get_or_insert_default() += amount;
        }

        let mut hasher = DefaultHasher::new();
        hasher.write(format!("{values:?}").as_bytes());
        self.checksum = self.checksum.wrapping_add(hasher.finish());
    }
}

/// Copies in one transaction, reads everything back, and commits only if it is all the same.
pub fn copy_to_postgres(
    from: &Path,
    to: &PostgresUrl,
    network: &Network,
    copied: &mut dyn FnMut(&TableCopied),
) -> Result<()> {
    let mut signals = HashSet::new();

    // A write transaction, so that nobody changes the source while it is copied.
    let mut source = Sqlite::writer(from)?;
    source.begin(true)?;
    let mut unsent_signals = HashSet::new();
    let mut source = Db::new(&mut source, &mut unsent_signals);
    source.migrate(network)?;
    require_known_tables(&mut source)?;

    let mut target = to.connection();
    target.begin(true)?;
    let mut db = Db::new(target.as_mut(), &mut signals);
    db.execute("SET LOCAL idle_in_transaction_session_timeout = 0", &[])?;
    db.migrate(network)?;
    if db.exists("merchants", "", &[])? {
        return Err(Error::Broken("the PostgreSQL database already holds lumenhook's data; it must be empty".into()));
    }
    db.execute("DELETE FROM meta", &[])?;

    for table in TABLES {
        let summary = copy_table(&mut source, &mut db, table)?;
        copied(&summary);
        db.connection.script(&format!("ANALYZE {table}"))?;
    }
    target.commit(&signals)
}

/// A table that is not copied would be lost without a word.
fn require_known_tables(source: &mut Db) -> Result<()> {
    let names: Vec<String> = source.column("SELECT name FROM sqlite_schema WHERE type = 'table'", &[])?;
    for name in names {
        let stays_behind = name == "leases" || name.starts_with("sqlite_");
        if !stays_behind && !TABLES.contains(&name.as_str()) {
            return Err(Error::Broken(format!(
                "it has a table {name:?} that this lumenhook does not know how to copy"
            )));
        }
    }
    Ok(())
}

fn copy_table(source: &mut Db, target: &mut Db, name: &'static str) -> Result<TableCopied> {
    let columns = source.column("SELECT name FROM pragma_table_info(?1)", params![name])?;
    let table = Table { name, columns };
    let sent = table.send(source, target)?;
    let found = table.read_back(target)?;
    if sent != found {
        return Err(Error::Broken(format!("the copy differs, and was rolled back: sent {sent:?}, found {found:?}")));
    }
    Ok(sent)
}

struct Table {
    name: &'static str,
    columns: Vec<String>,
}

impl Table {
    fn send(&self, source: &mut Db, target: &mut Db) -> Result<TableCopied> {
        let name = self.name;
        let columns = self.columns.join(", ");
        let insert = format!("INSERT INTO {name} ({columns}) VALUES ({})", placeholders(1, self.columns.len()));

        let mut sent = TableCopied { name, ..Default::default() };
        source.connection.query(&self.select_all(), &[], &mut |row| {
            let values = self.values_of(row)?;
            sent.add_row(&self.columns, &values);
            if (sent.rows as usize).is_multiple_of(ROWS_AT_ONCE) {
                // Unlike `execute`, this sends what has been held back, which keeps memory bounded.
                target.connection.change(&insert, &values)?;
            } else {
                target.execute(&insert, &values)?;
            }
            Ok(())
        })?;
        Ok(sent)
    }

    fn read_back(&self, target: &mut Db) -> Result<TableCopied> {
        let name = self.name;
        target.connection.script(&format!("DECLARE {name}_copy CURSOR FOR {}", self.select_all()))?;
        let fetch = format!("FETCH {ROWS_AT_ONCE} FROM {name}_copy");

        let mut found = TableCopied { name, ..Default::default() };
        loop {
            let rows_before = found.rows;
            target.connection.query(&fetch, &[], &mut |row| {
                found.add_row(&self.columns, &self.values_of(row)?);
                Ok(())
            })?;
            if found.rows == rows_before {
                return Ok(found);
            }
        }
    }

    fn select_all(&self) -> String {
        format!("SELECT {} FROM {}", self.columns.join(", "), self.name)
    }

    fn values_of<'a>(&self, row: &'a dyn Row) -> Result<Vec<Value<'a>>> {
        (0..self.columns.len()).map(|column| row.get(column)).collect()
    }
}
