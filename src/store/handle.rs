//! The handle that the rest of the service holds: it opens a database, and sends each job to a connection.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    time::Duration,
};

use tokio::sync::broadcast;

use super::{
    Connection, Db, Dialect, Error, JobError, Line, Location, PostgresUrl, Result, Signal, Sqlite,
    engine::{
        pool::Pool,
        postgres,
        transaction::{self, Job, Mode},
    },
};
use crate::domain::Network;

const SIGNAL_BACKLOG: usize = 4096;

/// An open database. Clones share its connections.
#[derive(Clone)]
pub struct Store {
    engine: Arc<Engine>,
    signals: broadcast::Sender<Signal>,
    dialect: Dialect,
}

enum Engine {
    Threads(Threads),
    /// Jobs run in the caller, one at a time and in a repeatable order.
    Inline(Mutex<Box<dyn Connection>>),
}

struct Threads {
    file: Option<PathBuf>,
    /// A SQLite connection for [`Store::read_inline`].
    inline_reader: Option<Box<Mutex<Sqlite>>>,
    readers: Pool,
    writers: Pool,
    /// One PostgreSQL connection that does no other work.
    leases: Option<Pool>,
}

enum Access {
    ReadInline,
    Read(Line),
    Write(Line),
    Lease,
}

impl Store {
    /// Opens the database, creating or upgrading its schema, and checks that it is `network`'s.
    pub async fn open(location: &Location, network: &Network) -> Result<Self> {
        let signals = broadcast::Sender::new(SIGNAL_BACKLOG);
        let (threads, dialect) = match location {
            Location::Sqlite(path) => (Threads::on_sqlite(path, &signals)?, Dialect::Sqlite),
            Location::Postgres(url) => {
                url.prepare().await?;
                (Threads::on_postgres(url, &signals)?, Dialect::Postgres)
            }
        };

        let store = Self { engine: Arc::new(Engine::Threads(threads)), signals, dialect };
        store.migrated(network).await
    }

    /// A store on one given connection, with no threads: for `replay` and for simulation.
    pub async fn inline(connection: Box<dyn Connection>, network: &Network) -> Result<Self> {
        let signals = broadcast::Sender::new(SIGNAL_BACKLOG);
        let dialect = connection.dialect();
        let engine = Engine::Inline(Mutex::new(connection));

        let store = Self { engine: Arc::new(engine), signals, dialect };
        store.migrated(network).await
    }

    async fn migrated(self, network: &Network) -> Result<Self> {
        let network = network.clone();
        self.write(move |db| db.migrate(&network)).await?;
        Ok(self)
    }

    /// Runs `job` on one consistent view of the database.
    pub async fn read<T: Send + 'static>(&self, job: impl FnOnce(&mut Db) -> Result<T> + Send + 'static) -> Result<T> {
        self.run(Access::Read(Line::Other), job).await
    }

    /// The same, for a job that has errors of its own.
    pub(crate) async fn try_read<T: Send + 'static, E: JobError>(
        &self,
        job: impl FnOnce(&mut Db) -> Result<T, E> + Send + 'static,
    ) -> Result<T, E> {
        self.run(Access::Read(Line::Other), job).await
    }

    /// The same, for a request with no key. Any `number` will do, and spreads such reads over their lines.
    pub(crate) async fn read_for_visitor<T: Send + 'static>(
        &self,
        number: usize,
        job: impl FnOnce(&mut Db) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let line = if self.is_shared() { number % (postgres::READERS - 1) } else { 0 };
        self.run(Access::Read(Line::Visitors(line)), job).await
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
        self.write_in(Line::Other, job).await
    }

    /// The same, for a job that has errors of its own. It takes turns with other lines, and may share
    /// its commit with jobs of its line.
    pub(crate) async fn write_in<T: Send + 'static, E: JobError>(
        &self,
        line: Line,
        job: impl FnOnce(&mut Db) -> Result<T, E> + Send + 'static,
    ) -> Result<T, E> {
        self.run(Access::Write(line), job).await
    }

    /// Takes or renews a lease, without waiting behind any other job.
    pub(crate) async fn hold_lease(&self, name: &'static str, holder: String, term: Duration) -> Result<bool> {
        self.run(Access::Lease, move |db| db.hold_lease(name, &holder, term)).await
    }

    async fn run<T: Send + 'static, E: JobError>(
        &self,
        access: Access,
        job: impl FnOnce(&mut Db) -> Result<T, E> + Send + 'static,
    ) -> Result<T, E> {
        let (job, answer) = transaction::job(job);
        self.dispatch(access, job)?;
        answer.await.unwrap_or_else(|_| Err(Error::Broken("the job panicked".into()).into()))
    }

    fn dispatch(&self, access: Access, job: Box<dyn Job>) -> Result<()> {
        match &*self.engine {
            Engine::Threads(threads) => threads.dispatch(access, job),
            Engine::Inline(connection) => {
                let mode = match access {
                    Access::Write(_) | Access::Lease => Mode::Write { listeners: self.signals.clone() },
                    Access::Read(_) | Access::ReadInline => Mode::Read,
                };
                let mut connection = crate::lock(connection);
                transaction::transact(connection.as_mut(), vec![job], &mode);
                Ok(())
            }
        }
    }

    /// Only SQLite has one.
    pub(super) fn file(&self) -> Option<&Path> {
        match &*self.engine {
            Engine::Threads(threads) => threads.file.as_deref(),
            Engine::Inline(_) => None,
        }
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

impl Threads {
    fn on_sqlite(path: &Path, signals: &broadcast::Sender<Signal>) -> Result<Self> {
        // The writer comes first, because it creates the file.
        let writer = Box::new(Sqlite::writer(path)?);
        let writers = Pool::start("db-write", vec![writer], Mode::Write { listeners: signals.clone() })?;

        let first_reader = Box::new(Sqlite::reader(path)?);
        let second_reader = Box::new(Sqlite::reader(path)?);
        let readers = Pool::start("db-read", vec![first_reader, second_reader], Mode::Read)?;

        let inline_reader = Box::new(Mutex::new(Sqlite::reader(path)?));
        Ok(Self { file: Some(path.to_owned()), inline_reader: Some(inline_reader), readers, writers, leases: None })
    }

    fn on_postgres(url: &PostgresUrl, signals: &broadcast::Sender<Signal>) -> Result<Self> {
        let write = Mode::Write { listeners: signals.clone() };
        let writers = Pool::start("db-write", url.connections(postgres::WRITERS), write.clone())?;
        let leases = Pool::start("db-lease", url.connections(1), write)?;
        let readers = Pool::start("db-read", url.connections(postgres::READERS), Mode::Read)?;
        Ok(Self { file: None, inline_reader: None, readers, writers, leases: Some(leases) })
    }

    fn dispatch(&self, access: Access, job: Box<dyn Job>) -> Result<()> {
        match access {
            Access::Write(line) => self.writers.submit(line, job),
            Access::Lease => self.leases.as_ref().unwrap_or(&self.writers).submit(Line::Other, job),
            Access::Read(line) => self.readers.submit(line, job),
            Access::ReadInline => self.read_inline(job),
        }
    }

    /// Leaves the job to the pool if there is no inline connection, or another caller has it.
    fn read_inline(&self, job: Box<dyn Job>) -> Result<()> {
        if let Some(inline_reader) = &self.inline_reader
            && let Ok(mut connection) = inline_reader.try_lock()
        {
            transaction::transact(&mut *connection, vec![job], &Mode::Read);
            return Ok(());
        }
        self.readers.submit(Line::Lookups, job)
    }
}
