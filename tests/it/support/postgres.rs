//! A PostgreSQL server of a test's own, with TLS, that it can restart.

use std::{
    os::unix::{fs::MetadataExt, process::CommandExt},
    process::Command,
};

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
        let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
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

    fn shell(&self, script: &str) {
        let output =
            Command::new("sh").args(["-c", script]).current_dir(self.folder.path()).uid(self.user).output().unwrap();
        assert!(
            output.status.success() || std::thread::panicking(),
            "{script}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
    }

    /// `start` or `stop`, which is as abrupt as a power cut.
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
