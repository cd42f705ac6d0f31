//! PostgreSQL: connections that come back by themselves.

mod hosting;
mod hosts;
mod notifications;
mod timeouts;
mod url;

use std::{
    collections::{HashMap, HashSet},
    mem,
    time::Duration,
};

use bytes::BytesMut;
use futures_util::{
    future::{join_all, maybe_done},
    poll,
};
use tokio::runtime::{self, Runtime};
use tokio_postgres::{
    Client, Statement,
    error::SqlState,
    types::{IsNull, ToSql, Type, to_sql_checked},
};

pub(in crate::store) use self::notifications::listen;
pub use self::url::PostgresUrl;
use self::{
    notifications::{CHANNEL, payload_of},
    timeouts::{CONNECT_TIMEOUT, TIMEOUT, within},
};
use super::sql::{SAVEPOINT, end_savepoint};
use crate::{
    causes,
    store::{Connection, Dialect, Error, Result, Row, Signal, Value},
};

pub(in crate::store) const WRITERS: usize = 4;
pub(in crate::store) const READERS: usize = 3;
/// Migrations run as scripts, and building an index on a large table takes a while.
const SCRIPT_TIMEOUT: Duration = Duration::from_hours(1);

/// They end with their transaction, so no pooler can pass them on to another client.
///
/// - A replica that freezes in mid-transaction loses its locks after three seconds.
/// - Every query has an index to use, also while statistics still say that its table is empty.
///   As on SQLite, `ORDER BY` picks the index that has that order.
const SETTINGS: &str = "
    SET LOCAL idle_in_transaction_session_timeout = '3s';
    SET LOCAL enable_seqscan = off;
    SET LOCAL enable_bitmapscan = off;
    SET LOCAL enable_sort = off;
    SET LOCAL jit = off;
    SET LOCAL plan_cache_mode = force_generic_plan;
    SET LOCAL client_min_messages = warning";

/// Every commit is synced, whatever the server's default.
const BEGIN_WRITE: &str = "BEGIN ISOLATION LEVEL READ COMMITTED;
    SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'";
const BEGIN_READ: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";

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
            Some(failure) if is_permanent(failure.code()) => Self::Broken(failure.message().into()),
            Some(failure) => Self::Unavailable(failure.message().into()),
            None => Self::Unavailable(causes(&error)),
        }
    }
}

/// The classes of error that trying again cannot mend: bad data (22), a broken constraint (23), a bad statement (42).
fn is_permanent(state: &SqlState) -> bool {
    let class = state.code().get(..2);
    matches!(class, Some("22" | "23" | "42"))
}

struct Postgres {
    url: PostgresUrl,
    session: Option<Session>,
}

struct Session {
    client: Client,
    statements: HashMap<String, Statement>,
    /// Sent together with the next statement that needs an answer.
    deferred: Vec<Deferred>,
    unsent_job: Option<UnsentJob>,
    /// A statement of this transaction has failed. It may have been an earlier job's, so no savepoint can mend that.
    has_failed: bool,
    runtime: Runtime,
}

struct Deferred {
    statement: Statement,
    params: Vec<Value<'static>>,
}

/// A job none of whose writes has gone to the server. Forgetting them undoes it, so it has no savepoint yet, and most
/// jobs never need one.
struct UnsentJob {
    /// Where its statements start among the deferred ones.
    start: usize,
    savepoint: Statement,
}

impl Session {
    fn open(url: &PostgresUrl) -> Result<Self> {
        let runtime = runtime::Builder::new_current_thread().enable_all().build()?;
        let (client, connection) = runtime.block_on(url.hosts.connect())?;
        runtime.spawn(connection);
        Ok(Self {
            client,
            statements: HashMap::new(),
            deferred: Vec::new(),
            unsent_job: None,
            has_failed: false,
            runtime,
        })
    }

    fn prepared(&mut self, sql: &str) -> Result<Statement> {
        if let Some(statement) = self.statements.get(sql) {
            return Ok(statement.clone());
        }
        let native_sql = sql.replace('?', "$");
        let statement = self.exchange(TIMEOUT, async |client| client.prepare(&native_sql).await)?;
        self.statements.insert(sql.to_owned(), statement.clone());
        Ok(statement)
    }

    /// Call before one of the current job's writes can reach the server.
    fn set_savepoint(&mut self) {
        if let Some(UnsentJob { start, savepoint }) = self.unsent_job.take() {
            self.deferred.insert(start, Deferred { statement: savepoint, params: Vec::new() });
        }
    }

    /// Sends the deferred statements and `last` without waiting between them. The client writes
    /// requests in the order that they are first polled, which is the order here.
    fn exchange<T>(
        &mut self,
        limit: Duration,
        last: impl AsyncFnOnce(&Client) -> Result<T, tokio_postgres::Error>,
    ) -> Result<T> {
        match &mut self.unsent_job {
            Some(job) if job.start == self.deferred.len() => job.start = 0,
            _ => self.set_savepoint(),
        }
        let deferred = mem::take(&mut self.deferred);
        let client = &self.client;
        let pipeline = async {
            let mut requests = Vec::with_capacity(deferred.len());
            for Deferred { statement, params } in &deferred {
                let mut request = Box::pin(maybe_done(client.execute_raw(statement, params)));
                // The first poll sends it. `maybe_done` keeps the answer, whenever that comes.
                let _ = poll!(&mut request);
                requests.push(request);
            }
            let (answer, _) = tokio::join!(last(client), join_all(&mut requests));

            // The first failure is the cause: the server turns down all that follows it.
            for request in &mut requests {
                if let Some(Err(error)) = request.as_mut().take_output() {
                    return Err(error);
                }
            }
            answer
        };
        self.runtime.block_on(within(limit, pipeline))
    }
}

impl Postgres {
    /// A session that timed out or broke is given up, which rolls back its transaction.
    fn in_session<T>(&mut self, step: impl FnOnce(&mut Session) -> Result<T>) -> Result<T> {
        let Some(session) = &mut self.session else {
            return Err(Error::Unavailable("the connection was lost".into()));
        };
        if session.has_failed {
            return Err(Error::Unavailable("another statement of the same transaction failed".into()));
        }
        let outcome = step(session);
        session.has_failed = outcome.is_err();
        if matches!(outcome, Err(Error::Unavailable(_))) {
            self.session = None;
        }
        outcome
    }

    fn command(&mut self, limit: Duration, sql: &str) -> Result<()> {
        self.in_session(|session| {
            session.set_savepoint();
            session.exchange(limit, async |client| client.batch_execute(sql).await)
        })
    }
}

impl Connection for Postgres {
    fn dialect(&self) -> Dialect {
        Dialect::Postgres
    }

    fn begin(&mut self, writes: bool) -> Result<()> {
        let mut begin = format!("{}; {SETTINGS}", if writes { BEGIN_WRITE } else { BEGIN_READ });
        if let Some(schema) = &self.url.schema {
            begin += &format!("; SET LOCAL search_path = \"{schema}\"");
        }
        if self.command(CONNECT_TIMEOUT, &begin).is_ok() {
            return Ok(());
        }

        // There is no session yet, or the server has restarted since this one was last used.
        self.session = Some(Session::open(&self.url)?);
        self.command(CONNECT_TIMEOUT, &begin)
    }

    fn commit(&mut self, signals: &HashSet<Signal>) -> Result<()> {
        for signal in signals {
            let payload = payload_of(signal);
            self.execute("SELECT pg_notify(?1, ?2)", params![CHANNEL, payload])?;
        }
        self.command(TIMEOUT, "COMMIT")
    }

    fn rollback(&mut self) {
        if let Some(session) = &mut self.session {
            session.deferred.clear();
            session.unsent_job = None;
            session.has_failed = false;
        }
        self.command(CONNECT_TIMEOUT, "ROLLBACK").ok();
    }

    fn execute(&mut self, sql: &str, params: &[Value<'_>]) -> Result<()> {
        self.in_session(|session| {
            let statement = session.prepared(sql)?;
            let params = params.iter().cloned().map(Value::into_owned).collect();
            session.deferred.push(Deferred { statement, params });
            Ok(())
        })
    }

    fn change(&mut self, sql: &str, params: &[Value<'_>]) -> Result<u64> {
        self.in_session(|session| {
            let statement = session.prepared(sql)?;
            session.set_savepoint();
            session.exchange(TIMEOUT, async |client| client.execute_raw(&statement, params).await)
        })
    }

    fn query(&mut self, sql: &str, params: &[Value<'_>], each: &mut dyn FnMut(&dyn Row) -> Result<()>) -> Result<()> {
        let params: Vec<_> = params.iter().map(|value| value as &(dyn ToSql + Sync)).collect();
        let rows = self.in_session(|session| {
            let statement = session.prepared(sql)?;
            if !sql.starts_with("SELECT") {
                session.set_savepoint();
            }
            session.exchange(TIMEOUT, async |client| client.query(&statement, &params).await)
        })?;
        for row in &rows {
            each(row)?;
        }
        Ok(())
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        self.command(SCRIPT_TIMEOUT, sql)
    }

    fn start_job(&mut self) -> Result<()> {
        self.in_session(|session| {
            let savepoint = session.prepared(SAVEPOINT)?;
            session.unsent_job = Some(UnsentJob { start: session.deferred.len(), savepoint });
            Ok(())
        })
    }

    fn end_job(&mut self, is_kept: bool) -> Result<()> {
        let Some(job) = self.in_session(|session| Ok(session.unsent_job.take()))? else {
            return end_savepoint(self, is_kept);
        };
        if let Some(session) = &mut self.session
            && !is_kept
        {
            session.deferred.truncate(job.start);
        }
        Ok(())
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
