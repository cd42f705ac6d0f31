//! `serve`: the service, until a signal stops it.

use anyhow::Result;
#[cfg(unix)]
use tokio::signal::unix::{SignalKind, signal};

use crate::{service::Service, settings::Settings};

pub async fn run(settings: Settings) -> Result<()> {
    let told_to_stop = stop_signal()?;
    // Every request in flight, in or out, holds a socket.
    rlimit::increase_nofile_limit(65_536).ok();
    for warning in &settings.warnings {
        tracing::warn!("{warning}");
    }

    let network = settings.rules.network.to_string();
    let source = settings.source.as_str();
    let providers: Vec<_> = settings.payment_urls().iter().map(|url| url.name()).collect();
    let database = settings.database.to_string();
    let service = Service::start(settings, None).await?;
    tracing::info!(address = %service.address, network, source, providers = providers.join(" "), database, "listening");

    service.run_until(told_to_stop).await?;
    tracing::info!("stopped");
    Ok(())
}

/// Listens from the moment it is called, so a signal during start-up is not fatal.
#[cfg(unix)]
pub fn stop_signal() -> Result<impl Future<Output = ()>> {
    const SIGXFSZ: i32 = 25;
    // A file that reaches its size limit is then a failed write, like a full disk, and not death.
    // Tokio's handler stays installed after the listener is dropped.
    let _file_too_large = signal(SignalKind::from_raw(SIGXFSZ))?;

    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(not(unix))]
pub fn stop_signal() -> Result<impl Future<Output = ()>> {
    Ok(async {
        tokio::signal::ctrl_c().await.ok();
    })
}
