//! PostgreSQL: connections that come back by themselves.

mod notifications;
mod url;

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use bytes::BytesMut;
use futures_util::future::join_all;
use tokio::{runtime::Runtime, time::timeout};
use tokio_postgres::{
    Client, Statement,
    types::{IsNull, ToSql, Type, to_sql_checked},
};

use self::notifications::CHANNEL;
pub(in crate::store) use self::notifications::listen;
pub use self::url::PostgresUrl;
use crate::store::{Connection, Dialect, Error, Result, Row, Signal, Value};

pub(in crate::store) const WRITERS: usize = 5;
pub(in crate::store) const READERS: usize = 3;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// The longest that one exchange with the server may take.
const TIMEOUT: Duration = Duration::from_secs(10);

/// - A replica that freezes in mid-transaction loses its locks after three seconds.
/// - Every commit is synced, whatever the server's default.
/// - Every query has an index to use, also while statistics still say that its table is empty.
///   As on SQLite, `ORDER BY` picks the index that has that order.
const SESSION: &str = "
    SET idle_in_transaction_session_timeout = '3s';
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
    SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_sort = off;
    SET jit = off; SET plan_cache_mode = force_generic_plan; SET client_min_messages = warning";

impl PostgresUrl {
    /// It connects when it is first used. It blocks, so it belongs on a thread of its own.
    pub fn connection(&self) -> Box<dyn Connection> {
        Box::new(Postgres { url: self.clone(), session: None })
    }

    pub(in crate::store) fn connections(&self, count: usize) -> Vec<Box<dyn Connection>> {
        (0..count).map(|_| self.connection()).collect()
    }
}

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        // A server's detail can quote a whole row, secrets included, so only its message is kept.
        match error.as_db_error() {
            Some(refusal) if matches!(refusal.code().code().get(..2), Some("22" | "23" | "42")) => {
                Self::Broken(refusal.message().into())
            }
            Some(refusal) => Self::Unavailable(refusal.message().into()),
            None => Self::Unavailable(crate::causes(&error)),
        }
    }
}

async fn within<T>(limit: Duration, exchange: impl Future<Output = Result<T, tokio_postgres::Error>>) -> Result<T> {
    Ok(timeout(limit, exchange)
        .await
        .map_err(|_| Error::Unavailable(format!("no answer in {} s", limit.as_secs())))??)
}

struct Postgres {
    url: PostgresUrl,
    session: Option<Session>,
}

struct Session {
    client: Client,
    statements: HashMap<String, Statement>,
    /// Sent together with the next statement that needs an answer.
    deferred: Vec<(Statement, Vec<Value<'static>>)>,
    runtime: Runtime,
}

impl Session {
    fn open(url: &PostgresUrl) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let client = runtime.block_on(within(CONNECT_TIMEOUT, async {
            let (client, connection) = url.config.connect(url.tls.clone()).await?;
            tokio::spawn(connection);
            client.batch_execute(SESSION).await.map(|()| client)
        }))?;
        Ok(Self { client, statements: HashMap::new(), deferred: Vec::new(), runtime })
    }

    fn prepared(&mut self, sql: &str) -> Result<Statement> {
        if let Some(statement) = self.statements.get(sql) {
            return Ok(statement.clone());
        }
        let statement = self.exchange(TIMEOUT, async |client| client.prepare(&sql.replace('?', "$")).await)?;
        self.statements.insert(sql.to_owned(), statement.clone());
        Ok(statement)
    }

    /// Sends the deferred statements and `last` without waiting between them. The client writes
    /// requests in the order that they are first polled, which is the order here.
    fn exchange<T>(
        &mut self,
        limit: Duration,
        last: impl AsyncFnOnce(&Client) -> Result<T, tokio_postgres::Error>,
    ) -> Result<T> {
        let (deferred, client) = (std::mem::take(&mut self.deferred), &self.client);
        self.runtime.block_on(within(limit, async {
            let mut earlier: Vec<_> = deferred
                .iter()
                .map(|(sql, params)| Box::pin(futures_util::future::maybe_done(client.execute_raw(sql, params))))
                .collect();
            for request in &mut earlier {
                let _ = futures_util::poll!(request);
            }
            let (answer, _) = tokio::join!(last(client), join_all(earlier.iter_mut()));
            earlier
                .iter_mut()
                .filter_map(|request| request.as_mut().take_output())
                .try_for_each(|outcome| outcome.map(drop))?;
            answer
        }))
    }
}

impl Postgres {
    /// A session that timed out or broke is given up, which rolls back its transaction.
    fn with<T>(&mut self, work: impl FnOnce(&mut Session) -> Result<T>) -> Result<T> {
        let outcome = work(self.session.as_mut().ok_or_else(|| Error::Unavailable("the connection was lost".into()))?);
        if matches!(outcome, Err(Error::Unavailable(_))) {
            self.session = None;
        }
        outcome
    }

    fn command(&mut self, limit: Duration, sql: &str) -> Result<()> {
        self.with(|session| session.exchange(limit, async |client| client.batch_execute(sql).await))
    }
}

impl Connection for Postgres {
    fn dialect(&self) -> Dialect {
        Dialect::Postgres
    }

    fn begin(&mut self, writes: bool) -> Result<()> {
        let begin = if writes {
            "BEGIN ISOLATION LEVEL READ COMMITTED"
        } else {
            "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
        };
        // The server may have restarted since this connection was last used.
        self.command(CONNECT_TIMEOUT, begin).or_else(|_| {
            self.session = Some(Session::open(&self.url)?);
            self.command(CONNECT_TIMEOUT, begin)
        })
    }

    fn commit(&mut self, signals: &HashSet<Signal>) -> Result<()> {
        for signal in signals {
            let payload = match signal {
                Signal::Lane(destination) => destination.to_string(),
                Signal::Readers => "readers".into(),
                Signal::Anything => String::new(),
            };
            self.execute("SELECT pg_notify(?1, ?2)", params![CHANNEL, payload])?;
        }
        self.command(TIMEOUT, "COMMIT")
    }

    fn rollback(&mut self) {
        self.session.iter_mut().for_each(|session| session.deferred.clear());
        self.command(CONNECT_TIMEOUT, "ROLLBACK").ok();
    }

    fn execute(&mut self, sql: &str, params: &[Value<'_>]) -> Result<()> {
        self.with(|session| {
            let statement = session.prepared(sql)?;
            session.deferred.push((statement, params.iter().cloned().map(Value::into_owned).collect()));
            Ok(())
        })
    }

    fn change(&mut self, sql: &str, params: &[Value<'_>]) -> Result<u64> {
        self.with(|session| {
            let statement = session.prepared(sql)?;
            session.exchange(TIMEOUT, async |client| client.execute_raw(&statement, params).await)
        })
    }

    fn query(&mut self, sql: &str, params: &[Value<'_>], each: &mut dyn FnMut(&dyn Row) -> Result<()>) -> Result<()> {
        let params: Vec<_> = params.iter().map(|value| value as &(dyn ToSql + Sync)).collect();
        let rows = self.with(|session| {
            let statement = session.prepared(sql)?;
            session.exchange(TIMEOUT, async |client| client.query(&statement, &params).await)
        })?;
        rows.iter().try_for_each(|row| each(row))
    }

    /// Migrations run as scripts, and building an index on a large table takes a while.
    fn script(&mut self, sql: &str) -> Result<()> {
        self.command(Duration::from_hours(1), sql)
    }
}

impl Row for tokio_postgres::Row {
    fn get(&self, column: usize) -> Result<Value<'_>> {
        let value = match self.columns().get(column).map(|column| column.type_()) {
            Some(&Type::INT8) => self.try_get::<_, Option<i64>>(column)?.map(Value::Int),
            _ => self.try_get::<_, Option<&str>>(column)?.map(|text| Value::Text(text.into())),
        };
        Ok(value.unwrap_or(Value::Null))
    }
}

impl ToSql for Value<'_> {
    fn to_sql(&self, kind: &Type, out: &mut BytesMut) -> Result<IsNull, Box<dyn std::error::Error + Sync + Send>> {
        match self {
            Self::Null => Ok(IsNull::Yes),
            Self::Int(number) => number.to_sql_checked(kind, out),
            // PostgreSQL cannot store a NUL, so a search for text with one finds nothing, as in SQLite.
            Self::Text(text) if text.contains('\0') => Ok(IsNull::Yes),
            Self::Text(text) => text.as_ref().to_sql_checked(kind, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}
