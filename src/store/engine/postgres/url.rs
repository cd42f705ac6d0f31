//! Where a PostgreSQL server is, and how far to trust it.

use std::{fmt, str::FromStr};

use percent_encoding::percent_decode_str;
use rustls::ClientConfig;
use tokio_postgres::{Config, config::Host};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::hosts::Hosts;
use crate::{
    causes,
    domain::Secret,
    tls::{HostName, Trust},
};

const DEFAULT_PORT: u16 = 5432;

/// A `postgres://` URL. It prints without its password.
#[derive(Clone)]
pub struct PostgresUrl {
    pub(super) hosts: Hosts,
    /// `None` leaves the choice to the server.
    pub(super) schema: Option<String>,
    shown: String,
    pub(in crate::store) written: Secret,
}

impl FromStr for PostgresUrl {
    type Err = String;

    /// The `ssl…` options mean what they do to libpq, except that `allow` tries TLS first, as `prefer` does.
    fn from_str(text: &str) -> Result<Self, String> {
        let (base, query) = split_at_query(text.trim());
        let options = Options::parse(query);

        let driver_url = format!("{base}?{}", options.driver_query());
        let config = Config::from_str(&driver_url).map_err(|error| causes(&error))?;

        let tls = MakeRustlsConnect::new(options.tls_config()?);

        if base.matches('@').count() > 1 {
            return Err("write any @ in the password as %40".into());
        }
        let shown = without_credentials(&config);
        Ok(Self {
            hosts: Hosts::new(&config, tls),
            schema: options.schema.map(schema_name).transpose()?,
            shown,
            written: Secret::new(text.trim()),
        })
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

/// What stands before the `?`, and after it. As in libpq, a `?` before the `@` is part of the password.
fn split_at_query(url: &str) -> (&str, &str) {
    let host_start = url.find('@').unwrap_or(0);
    let Some(offset) = url[host_start..].find('?') else {
        return (url, "");
    };
    let question_mark = host_start + offset;
    (&url[..question_mark], &url[question_mark + 1..])
}

/// It is written into statements, so it must need no escaping.
fn schema_name(text: &str) -> Result<String, String> {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if !is_plain || !(1..=63).contains(&text.len()) {
        return Err("schema must be 1 to 63 letters, digits and underscores".into());
    }
    Ok(text.to_ascii_lowercase())
}

fn without_credentials(config: &Config) -> String {
    let host = match config.get_hosts().first() {
        Some(Host::Tcp(name)) => name.as_str(),
        _ => "",
    };
    let port = config.get_ports().first().unwrap_or(&DEFAULT_PORT);
    let database = config.get_dbname().unwrap_or_default();
    format!("postgres://{host}:{port}/{database}")
}

/// A URL's query. The driver knows no certificate files and few modes, so they are handled here.
#[derive(Default)]
struct Options<'a> {
    ssl_mode: Option<&'a str>,
    ssl_root_cert: Option<String>,
    ssl_cert: Option<String>,
    ssl_key: Option<String>,
    schema: Option<&'a str>,
    /// The remaining `name=value` pairs, as written.
    others: Vec<&'a str>,
}

impl<'a> Options<'a> {
    fn parse(query: &'a str) -> Self {
        let decoded = |value| Some(percent_decode_str(value).decode_utf8_lossy().into_owned());
        let mut options = Self::default();
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            match pair.split_once('=') {
                Some(("sslmode", mode)) => options.ssl_mode = Some(mode),
                Some(("sslrootcert", path)) => options.ssl_root_cert = decoded(path),
                Some(("sslcert", path)) => options.ssl_cert = decoded(path),
                Some(("sslkey", path)) => options.ssl_key = decoded(path),
                Some(("schema", name)) => options.schema = Some(name),
                _ => options.others.push(pair),
            }
        }
        options
    }

    fn verifies_server(&self) -> bool {
        matches!(self.ssl_mode, Some("verify-ca" | "verify-full")) || self.ssl_root_cert.is_some()
    }

    fn driver_query(&self) -> String {
        let mode = match self.ssl_mode {
            Some("disable") => "disable",
            Some("verify-ca" | "verify-full") => "require",
            None | Some("allow" | "prefer") if self.verifies_server() => "require",
            None | Some("allow") => "prefer",
            Some(other) => other,
        };
        let mut query = format!("sslmode={mode}");
        for pair in &self.others {
            query.push('&');
            query.push_str(pair);
        }
        query
    }

    fn tls_config(&self) -> Result<ClientConfig, String> {
        let host_name = if self.ssl_mode == Some("verify-full") { HostName::Checked } else { HostName::Ignored };
        let trust = match self.ssl_root_cert.as_deref() {
            Some(file) if file != "system" => Trust::in_file(file, host_name)?,
            // Anyone can get a certificate from a public authority, so there only the name proves anything.
            _ if self.verifies_server() => Trust::System,
            _ => Trust::Anyone,
        };
        match (&self.ssl_cert, &self.ssl_key) {
            (Some(certificate), Some(key)) => trust.with_identity(certificate, key),
            (None, None) => Ok(trust.builder().with_no_client_auth()),
            _ => Err("sslcert and sslkey go together; give both".into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio_postgres::config::SslMode;

    use super::*;

    #[test]
    fn a_url_prints_without_its_credentials() {
        let cases = [
            ("postgres://user:secret@db/shop", "postgres://db:5432/shop"),
            (" postgresql://user:se?cret@db:6000/shop?connect_timeout=1 ", "postgres://db:6000/shop"),
            ("postgres://db", "postgres://db:5432/"),
        ];
        for (text, shown) in cases {
            assert_eq!(text.parse::<PostgresUrl>().unwrap().to_string(), shown);
        }
    }

    #[test]
    fn verifying_the_server_requires_tls() {
        let cases = [
            ("", SslMode::Prefer),
            ("?sslmode=allow", SslMode::Prefer),
            ("?sslmode=require", SslMode::Require),
            ("?sslmode=verify-ca", SslMode::Require),
            ("?sslmode=verify-full", SslMode::Require),
            ("?sslrootcert=system", SslMode::Require),
            ("?sslmode=disable&sslrootcert=system", SslMode::Disable),
        ];
        for (query, mode) in cases {
            let url: PostgresUrl = format!("postgres://user@db/shop{query}").parse().unwrap();
            assert_eq!(url.hosts.configs[0].get_ssl_mode(), mode, "{query}");
        }
    }
}
