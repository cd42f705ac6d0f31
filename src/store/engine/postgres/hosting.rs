//! What is found out about a server before any work is given to it.

use tokio_postgres::{Client, SimpleQueryMessage};
use tokio_util::task::AbortOnDropHandle;

use super::{
    PostgresUrl,
    timeouts::{CONNECT_TIMEOUT, within},
};
use crate::store::{Error, Result};

const POOLED: &str = "it is reached through a transaction pooler, such as PgBouncer with pool_mode = transaction. \
    There lumenhook's prepared statements would be lost, and LISTEN would hear nothing. \
    Connect directly, or to the pooler's port for session mode";

const PROCESS: &str = "SELECT pg_backend_pid()";
/// Among a pooler's other clients, one look may meet the same process by chance.
const LOOKS: usize = 3;

/// A connection that sets nothing, and so leaves nothing behind in a pooler.
struct Probe {
    client: Client,
    _connection: AbortOnDropHandle<Result<(), tokio_postgres::Error>>,
}

impl Probe {
    async fn open(url: &PostgresUrl) -> Result<Self> {
        let (client, connection) = url.hosts.connect().await?;
        Ok(Self { client, _connection: AbortOnDropHandle::new(tokio::spawn(connection)) })
    }

    /// The first value that the statements give.
    async fn ask(&self, sql: &str) -> Result<Option<String>> {
        for message in within(CONNECT_TIMEOUT, self.client.simple_query(sql)).await? {
            if let SimpleQueryMessage::Row(row) = message {
                return Ok(row.try_get(0)?.map(str::to_owned));
            }
        }
        Ok(None)
    }

    /// A session keeps one server process to itself. A transaction pooler lends that process to the next who asks,
    /// or else goes round its processes.
    async fn is_pooled(&self, url: &PostgresUrl) -> Result<bool> {
        let process = self.ask(PROCESS).await?;
        if self.moves_from(&process).await? {
            return Ok(true);
        }
        let neighbour = Self::open(url).await?;
        let theirs = neighbour.ask(&format!("BEGIN; {PROCESS}")).await?;
        let is_lent = theirs == process || self.moves_from(&process).await?;
        neighbour.ask("ROLLBACK").await?;
        Ok(is_lent || self.moves_from(&process).await?)
    }

    async fn moves_from(&self, process: &Option<String>) -> Result<bool> {
        for _ in 0..LOOKS {
            if self.ask(PROCESS).await? != *process {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Anyone can put any letter in a memo, and a transfer that cannot be stored would stop the watcher.
    async fn require_utf8(&self) -> Result<()> {
        let encoding = self.ask("SHOW server_encoding").await?.unwrap_or_default();
        if encoding == "UTF8" {
            return Ok(());
        }
        Err(Error::Broken(format!(
            "its encoding is {encoding}, but payers' memos need UTF8. Make a database with \
             `createdb -E UTF8 -T template0 --locale=C NEW`, copy any data with `pg_dump OLD | psql NEW`, \
             and name the new one in `database`"
        )))
    }

    async fn prepare_schema(&self, schema: &str) -> Result<()> {
        let exists = format!("SELECT nspname FROM pg_namespace WHERE nspname = '{schema}'");
        if self.ask(&exists).await?.is_some() {
            return Ok(());
        }
        let created = self.ask(&format!("CREATE SCHEMA \"{schema}\"")).await;
        // Another replica may have been quicker.
        if self.ask(&exists).await?.is_none() {
            created?;
        }
        Ok(())
    }
}

impl PostgresUrl {
    /// Refuses a transaction pooler and any encoding but UTF8, and makes the URL's schema if there is none.
    pub(crate) async fn prepare(&self) -> Result<()> {
        let probe = Probe::open(self).await?;
        // A server with no connection to spare cannot be asked, and is no pooler of that kind.
        if probe.is_pooled(self).await.unwrap_or(false) {
            return Err(Error::Broken(POOLED.into()));
        }
        probe.require_utf8().await?;
        match &self.schema {
            Some(schema) => probe.prepare_schema(schema).await,
            None => Ok(()),
        }
    }
}
