//! A PostgreSQL server of a test's own, with TLS, that it can restart, and a connection for async tests.

use std::{
    collections::HashSet,
    os::unix::{fs::MetadataExt, process::CommandExt},
    process::Command,
};

use lumenhook::store::{Connection, Dialect, PostgresUrl, Result, Row, Signal, Value};
use tokio::task::block_in_place;

/// `nobody`. PostgreSQL refuses to run as root.
const UNPRIVILEGED: u32 = 65_534;

pub struct Cluster {
    folder: tempfile::TempDir,
    port: u16,
    user: u32,
}

impl Cluster {
    /// Needs `initdb`, `pg_ctl` and `openssl` on the `PATH`.
    pub fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let user = Some(folder.path().metadata().unwrap().uid()).filter(|user| *user != 0).unwrap_or(UNPRIVILEGED);
        std::os::unix::fs::chown(folder.path(), Some(user), None).unwrap();
        let port = super::free_port();
        let cluster = Self { folder, port, user };
        cluster.shell(&format!(
            "initdb --no-sync -U postgres -A trust -E UTF8 data && cd data &&
             openssl req -x509 -newkey rsa:2048 -nodes -keyout server.key -out server.crt -subj /CN=test \
               -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE && chmod 600 server.key &&
             printf '%s\\n' 'port = {port}' 'ssl = on' \"listen_addresses = '127.0.0.1'\" \
               \"unix_socket_directories = ''\" >> postgresql.conf"
        ));
        cluster.control("start");
        cluster
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn user(&self) -> u32 {
        self.user
    }

    pub fn folder(&self) -> &std::path::Path {
        self.folder.path()
    }

    /// Runs in its folder, as its user.
    pub fn shell(&self, script: &str) {
        let output =
            Command::new("sh").args(["-c", script]).current_dir(self.folder.path()).uid(self.user).output().unwrap();
        assert!(
            output.status.success() || std::thread::panicking(),
            "{script}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
    }

    /// `start`, `restart` or `stop`, which is as abrupt as a power cut.
    pub fn control(&self, action: &str) {
        self.shell(&format!("pg_ctl -D data -l log -w -m immediate {action}"));
    }

    /// Makes a database, and gives a URL for it that verifies the server's certificate.
    pub async fn database(&self) -> String {
        let url = super::new_postgres_database(&format!("postgres://postgres@127.0.0.1:{}/postgres", self.port)).await;
        format!("{url}?sslmode=verify-full&sslrootcert={}/data/server.crt", self.folder.path().display())
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.control("stop");
    }
}

/// A connection for an inline store. The real one blocks on a runtime of its own, which async code
/// may only do in `block_in_place`, so the test needs the `multi_thread` flavor.
pub struct InlinePostgres(Option<Box<dyn Connection>>);

impl InlinePostgres {
    pub fn connect(url: &str) -> Self {
        Self(Some(url.parse::<PostgresUrl>().unwrap().connection()))
    }

    fn blocking<T>(&mut self, call: impl FnOnce(&mut dyn Connection) -> T) -> T {
        block_in_place(|| call(self.0.as_deref_mut().unwrap()))
    }
}

impl Connection for InlinePostgres {
    fn dialect(&self) -> Dialect {
        Dialect::Postgres
    }

    fn begin(&mut self, writes: bool) -> Result<()> {
        self.blocking(|connection| connection.begin(writes))
    }

    fn commit(&mut self, signals: &HashSet<Signal>) -> Result<()> {
        self.blocking(|connection| connection.commit(signals))
    }

    fn rollback(&mut self) {
        self.blocking(|connection| connection.rollback());
    }

    fn execute(&mut self, sql: &str, params: &[Value<'_>]) -> Result<()> {
        self.blocking(|connection| connection.execute(sql, params))
    }

    fn change(&mut self, sql: &str, params: &[Value<'_>]) -> Result<u64> {
        self.blocking(|connection| connection.change(sql, params))
    }

    fn query(&mut self, sql: &str, params: &[Value<'_>], each: &mut dyn FnMut(&dyn Row) -> Result<()>) -> Result<()> {
        self.blocking(|connection| connection.query(sql, params, each))
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        self.blocking(|connection| connection.script(sql))
    }
}

impl Drop for InlinePostgres {
    fn drop(&mut self) {
        block_in_place(|| self.0 = None);
    }
}
