//! The hosts that one URL lists. The driver would try them under one timeout, which a silent first host uses up.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use tokio_postgres::{Client, Config, Connection, Socket, config::Host, tls::MakeTlsConnect};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::timeouts::{CONNECT_TIMEOUT, within};
use crate::store::{Error, Result};

type TlsStream = <MakeRustlsConnect as MakeTlsConnect<Socket>>::Stream;

#[derive(Clone)]
pub(super) struct Hosts {
    pub configs: Arc<[Config]>,
    tls: MakeRustlsConnect,
    /// The place of the one that answered last, which is tried first.
    answering: Arc<AtomicUsize>,
}

impl Hosts {
    pub fn new(listed: &Config, tls: MakeRustlsConnect) -> Self {
        let count = listed.get_hosts().len().max(listed.get_hostaddrs().len());
        Self { configs: (0..count).map(|place| only_host(listed, place)).collect(), tls, answering: Arc::default() }
    }

    pub async fn connect(&self) -> Result<(Client, Connection<Socket, TlsStream>)> {
        let mut failure = Error::Broken("its URL names no host".into());
        let in_turn = self.configs.iter().enumerate().cycle().skip(self.answering.load(Relaxed));
        for (place, config) in in_turn.take(self.configs.len()) {
            let limit = config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT);
            match within(limit, config.connect(self.tls.clone())).await {
                Ok(connected) => {
                    self.answering.store(place, Relaxed);
                    return Ok(connected);
                }
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }
}

/// The driver cannot take a host out of a `Config`, so all else is copied into a new one.
fn only_host(listed: &Config, place: usize) -> Config {
    let mut config = Config::new();
    config
        .application_name("lumenhook")
        .ssl_mode(listed.get_ssl_mode())
        .ssl_negotiation(listed.get_ssl_negotiation())
        .channel_binding(listed.get_channel_binding())
        .target_session_attrs(listed.get_target_session_attrs())
        .keepalives(listed.get_keepalives())
        .keepalives_idle(listed.get_keepalives_idle());

    match listed.get_hosts().get(place) {
        Some(Host::Tcp(name)) => config.host(name),
        #[cfg(unix)]
        Some(Host::Unix(folder)) => config.host_path(folder),
        None => &mut config,
    };
    let ports = listed.get_ports();
    set(&mut config, Config::port, ports.get(place).or(ports.first()).copied());
    set(&mut config, Config::hostaddr, listed.get_hostaddrs().get(place).copied());
    set(&mut config, Config::user, listed.get_user());
    set(&mut config, Config::password, listed.get_password());
    set(&mut config, Config::dbname, listed.get_dbname());
    set(&mut config, Config::options, listed.get_options());
    set(&mut config, Config::connect_timeout, listed.get_connect_timeout().copied());
    set(&mut config, Config::tcp_user_timeout, listed.get_tcp_user_timeout().copied());
    set(&mut config, Config::keepalives_interval, listed.get_keepalives_interval());
    set(&mut config, Config::keepalives_retries, listed.get_keepalives_retries());
    config
}

fn set<T>(config: &mut Config, setter: fn(&mut Config, T) -> &mut Config, value: Option<T>) {
    if let Some(value) = value {
        setter(config, value);
    }
}
