//! lumenhook turns Stellar payments into signed webhooks.
//!
//! `docs/architecture.md` is the map. The library exists for the binary, its tests and its
//! benchmarks; integrations use the HTTP API.

#[macro_use]
pub mod domain;

pub mod alerts;
pub mod books;
pub mod cli;
pub mod clock;
pub mod delivery;
mod error;
pub mod http;
pub mod merchants;
pub mod metrics;
mod rates;
mod retry_after;
pub mod sandbox;
pub mod service;
pub mod settings;
pub mod source;
pub mod store;
pub mod tls;
pub mod upkeep;
mod wallets;
pub mod watch;

pub use self::error::{Error, Result};

const USER_AGENT: &str = concat!("lumenhook/", env!("CARGO_PKG_VERSION"));

/// An error and its causes on one line.
fn causes(error: &dyn std::error::Error) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    let mut lines: Vec<_> = chain.map(ToString::to_string).collect();
    lines.dedup();
    lines.join(": ")
}

/// Hands a task's panic on to whoever waits for it, and so in the end to the service, which stops.
fn rethrow<T>(error: tokio::task::JoinError) -> T {
    std::panic::resume_unwind(error.try_into_panic().unwrap_or_else(|cancelled| Box::new(cancelled.to_string())))
}

/// Takes the lock even if its last holder panicked.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
