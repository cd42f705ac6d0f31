//! The handle that the rest of the service holds: it opens a database, and sends each job to a connection.

use std::sync::{Arc, Mutex, PoisonError};

use tokio::sync::broadcast;

use super::{
    Connection, Db, Dialect, Error, Location, PostgresUrl, Result, Signal, Sqlite,
    engine::{pool::Pool, postgres, transaction},
};
use crate::domain::Network;

#[derive(Clone)]
pub struct Store {
    engine: Arc<Engine>,
    signals: broadcast::Sender<Signal>,
    dialect: Dialect,
}

enum Engine {
    Threads {
        /// A SQLite connection for [`Store::read_inline`].
        inline_reader: Option<Box<Mutex<Sqlite>>>,
        readers: Pool,
        writers: Pool,
    },
    /// Jobs run in the caller, one at a time and in a repeatable order.
    Inline(Mutex<Box<dyn Connection>>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    ReadInline,
    Read,
    Write,
}

const SIGNAL_BACKLOG: usize = 4096;

impl Store {
    /// Opens the database, creating or upgrading its schema, and checks that it is `network`'s.
    pub async fn open(location: &Location, network: &Network) -> Result<Self> {
        let signals = broadcast::Sender::new(SIGNAL_BACKLOG);
        let (engine, dialect) = match location {
            Location::Sqlite(path) => {
                let writers = Pool::start("db-write", vec![Box::new(Sqlite::writer(path)?)], Some(signals.clone()))?;
                let readers = Pool::start(
                    "db-read",
                    vec![Box::new(Sqlite::reader(path)?), Box::new(Sqlite::reader(path)?)],
                    None,
                )?;
                (
                    Engine::Threads { inline_reader: Some(Box::new(Sqlite::reader(path)?.into())), readers, writers },
                    Dialect::Sqlite,
                )
            }
            Location::Postgres(url) => {
                let writers = Pool::start("db-write", url.connections(postgres::WRITERS), Some(signals.clone()))?;
                let readers = Pool::start("db-read", url.connections(postgres::READERS), None)?;
                (Engine::Threads { inline_reader: None, readers, writers }, Dialect::Postgres)
            }
        };
        Self { engine: Arc::new(engine), signals, dialect }.migrated(network).await
    }

    /// A store on one given connection, with no threads: for `replay` and for simulation.
    pub async fn inline(connection: Box<dyn Connection>, network: &Network) -> Result<Self> {
        let (signals, dialect) = (broadcast::Sender::new(SIGNAL_BACKLOG), connection.dialect());
        Self { engine: Arc::new(Engine::Inline(Mutex::new(connection))), signals, dialect }.migrated(network).await
    }

    async fn migrated(self, network: &Network) -> Result<Self> {
        let network = network.clone();
        self.write(move |db| db.migrate(&network)).await?;
        Ok(self)
    }

    /// Runs `job` on one consistent view of the database.
    pub async fn read<T: Send + 'static>(&self, job: impl FnOnce(&mut Db) -> Result<T> + Send + 'static) -> Result<T> {
        self.run(Access::Read, job).await
    }

    /// A read of a few rows by index. SQLite answers that faster than another thread wakes up, so
    /// it runs in the caller when it can.
    pub(crate) async fn read_inline<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Db) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.run(Access::ReadInline, job).await
    }

    /// Runs `job` and commits it, or rolls all of it back if it fails.
    pub async fn write<T: Send + 'static>(&self, job: impl FnOnce(&mut Db) -> Result<T> + Send + 'static) -> Result<T> {
        self.run(Access::Write, job).await
    }

    async fn run<T: Send + 'static>(
        &self,
        access: Access,
        job: impl FnOnce(&mut Db) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (job, answer) = transaction::job(job);
        self.dispatch(access, job)?;
        answer.await.unwrap_or_else(|_| Err(Error::Broken("the job panicked".into())))
    }

    fn dispatch(&self, access: Access, job: Box<dyn transaction::Job>) -> Result<()> {
        match (&*self.engine, access) {
            (Engine::Threads { writers, .. }, Access::Write) => return writers.submit(job),
            (Engine::Threads { inline_reader: Some(inline_reader), .. }, Access::ReadInline)
                if let Ok(mut connection) = inline_reader.try_lock() =>
            {
                transaction::transact(&mut *connection, vec![job], None)
            }
            (Engine::Threads { readers, .. }, _) => return readers.submit(job),
            (Engine::Inline(connection), _) => {
                let mut connection = connection.lock().unwrap_or_else(PoisonError::into_inner);
                transaction::transact(
                    connection.as_mut(),
                    vec![job],
                    (access == Access::Write).then_some(&self.signals),
                )
            }
        };
        Ok(())
    }

    pub fn subscribe(&self) -> broadcast::Receiver<Signal> {
        self.signals.subscribe()
    }

    /// Whether other replicas may be working on the same database.
    pub fn is_shared(&self) -> bool {
        self.dialect == Dialect::Postgres
    }

    /// Passes on the signals of other replicas, for as long as it is polled.
    pub async fn listen(&self, url: &PostgresUrl) {
        postgres::listen(url, &self.signals).await;
    }
}
