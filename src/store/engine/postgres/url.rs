//! Where a PostgreSQL server is, and how far to trust it.

use std::{fmt, str::FromStr};

use tokio_postgres::{Config, config::Host};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::tls;

/// A `postgres://` URL. It prints without its password.
#[derive(Clone)]
pub struct PostgresUrl {
    pub(super) config: Config,
    pub(super) tls: MakeRustlsConnect,
    shown: String,
}

impl FromStr for PostgresUrl {
    type Err = String;

    /// `sslmode` and `sslrootcert` mean what they do to libpq, except that `verify-ca` checks
    /// the host name too.
    fn from_str(text: &str) -> Result<Self, String> {
        // As in libpq, a `?` before the `@` is part of the password.
        let (text, host_at) = (text.trim(), text.trim().find('@').unwrap_or(0));
        let (base, query) =
            text[host_at..].find('?').map_or((text, ""), |at| (&text[..host_at + at], &text[host_at + at + 1..]));
        let (mut mode, mut root, mut others) = ("prefer", None, String::new());
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            match pair.split_once('=') {
                Some(("sslmode", value)) => mode = value,
                Some(("sslrootcert", value)) => {
                    root = Some(percent_encoding::percent_decode_str(value).decode_utf8_lossy())
                }
                _ => others.extend(["&", pair]),
            }
        }
        let verifies = mode.starts_with("verify-") || root.is_some();
        let mode = if verifies && mode != "disable" { "require" } else { mode };
        let mut config =
            Config::from_str(&format!("{base}?sslmode={mode}{others}")).map_err(|error| crate::causes(&error))?;
        config.application_name("lumenhook");
        let tls = match root.as_deref() {
            Some(file) if file != "system" => tls::trusting_file(file)?,
            _ if verifies => tls::trusting_system(),
            _ => tls::encrypting_only(),
        };
        if base.matches('@').count() > 1 {
            return Err("write any @ in the password as %40".into());
        }
        let host = if let Some(Host::Tcp(name)) = config.get_hosts().first() { name } else { "" };
        let (port, name) = (config.get_ports().first().unwrap_or(&5432), config.get_dbname().unwrap_or_default());
        let shown = format!("postgres://{host}:{port}/{name}");
        Ok(Self { config, tls: MakeRustlsConnect::new(tls), shown })
    }
}

impl fmt::Display for PostgresUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shown)
    }
}

impl fmt::Debug for PostgresUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
