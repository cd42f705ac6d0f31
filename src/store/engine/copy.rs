//! Moves a SQLite database into an empty PostgreSQL one.

use std::{collections::HashSet, hash::Hasher, path::Path};

use crate::domain::{Amount, Network};
use crate::store::{
    Connection, Db, Error, PostgresUrl, Result, Row, Sqlite, Value, engine::sql::placeholders, engine::value::FromValue,
};

/// Parents before children. Leases belong to running processes, and stay behind.
const TABLES: [&str; 16] = [
    "meta",
    "merchants",
    "api_keys",
    "accounts",
    "readers",
    "endpoints",
    "intents",
    "transfers",
    "volumes",
    "payouts",
    "bindings",
    "emissions",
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
    fn add(&mut self, columns: &[String], row: &dyn Row) -> Result<Vec<Value<'static>>> {
        let values = (0..columns.len()).map(|column| Ok(row.get(column)?.into_owned())).collect::<Result<Vec<_>>>()?;
        if let Some(place) = columns.iter().position(|name| name == "amount") {
            *self.amounts.get_or_insert_default() += Amount::from_value(values[place].clone()).unwrap_or_default();
        }
        let mut hasher = std::hash::DefaultHasher::new();
        hasher.write(format!("{values:?}").as_bytes());
        self.checksum = self.checksum.wrapping_add(hasher.finish());
        self.rows += 1;
        Ok(values)
    }
}

/// Copies in one transaction, reads everything back, and commits only if it is all the same.
pub fn copy_to_postgres(
    from: &Path,
    to: &PostgresUrl,
    network: &Network,
    copied: &mut dyn FnMut(&TableCopied),
) -> Result<()> {
    let (mut source, mut signals) = (Sqlite::writer(from)?, HashSet::new());
    source.begin(true)?;
    Db { connection: &mut source, signals: &mut signals }.migrate(network)?;
    let mut target = to.connection();
    target.begin(true)?;
    let mut db = Db { connection: target.as_mut(), signals: &mut signals };
    db.execute("SET LOCAL idle_in_transaction_session_timeout = 0", &[])?;
    db.migrate(network)?;
    if db.count("merchants", "", &[], 1)? > 0 {
        return Err(Error::Broken("the PostgreSQL database already holds lumenhook's data; it must be empty".into()));
    }
    db.execute("DELETE FROM meta", &[])?;
    for table in TABLES {
        copied(&copy_table(&mut source, &mut db, table)?);
        db.connection.script(&format!("ANALYZE {table}"))?;
    }
    target.commit(&signals)
}

fn copy_table(source: &mut Sqlite, target: &mut Db, name: &'static str) -> Result<TableCopied> {
    let columns: Vec<String> = Db { connection: source, signals: &mut HashSet::new() }
        .column("SELECT name FROM pragma_table_info(?1)", params![name])?;
    let select = format!("SELECT {} FROM {name}", columns.join(", "));
    let insert = format!("INSERT INTO {name} ({}) VALUES ({})", columns.join(", "), placeholders(1, columns.len()));
    let (mut sent, mut found) =
        (TableCopied { name, ..Default::default() }, TableCopied { name, ..Default::default() });
    source.query(&select, &[], &mut |row| {
        let values = sent.add(&columns, row)?;
        match (sent.rows as usize).is_multiple_of(ROWS_AT_ONCE) {
            true => target.connection.change(&insert, &values).map(drop),
            false => target.execute(&insert, &values),
        }
    })?;
    target.connection.script(&format!("DECLARE {name}_copy CURSOR FOR {select}"))?;
    loop {
        let before = found.rows;
        target.connection.query(&format!("FETCH {ROWS_AT_ONCE} FROM {name}_copy"), &[], &mut |row| {
            found.add(&columns, row).map(drop)
        })?;
        if found.rows == before {
            break;
        }
    }
    if sent != found {
        return Err(Error::Broken(format!("the copy differs, and was rolled back: sent {sent:?}, found {found:?}")));
    }
    Ok(sent)
}
