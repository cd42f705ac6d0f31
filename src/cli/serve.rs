//! `serve`, and `health`, which asks a running one.

use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::Config;
use crate::{service::Service, settings::Settings};

pub async fn run(settings: Settings) -> Result<()> {
    let told_to_stop = stop_signal()?;
    // Every request in flight, in or out, holds a socket.
    rlimit::increase_nofile_limit(65_536).ok();
    settings.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    let providers: Vec<_> = settings.payment_urls().iter().map(|place| place.name()).collect();
    let (network, source, database) =
        (settings.rules.network.to_string(), settings.source.as_str(), settings.database.to_string());
    let service = Service::start(settings, None).await?;
    tracing::info!(address = %service.address, network, source, providers = providers.join(" "), database, "listening");
    service.run_until(told_to_stop).await?;
    tracing::info!("stopped");
    Ok(())
}

/// Listens from the moment it is called, so a signal during start-up is not fatal.
#[cfg(unix)]
pub fn stop_signal() -> Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    const SIGXFSZ: i32 = 25;
    // A file that reaches its size limit is then a failed write, like a full disk, and not death.
    drop(signal(SignalKind::from_raw(SIGXFSZ))?);
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(not(unix))]
pub fn stop_signal() -> Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}

/// For requests to a lumenhook on this machine.
pub fn local_client() -> Result<reqwest::Client> {
    let builder = reqwest::Client::builder().tls_backend_preconfigured(crate::tls::trusting_system());
    Ok(builder.no_proxy().timeout(Duration::from_secs(10)).build()?)
}

#[derive(clap::Args)]
pub struct HealthArgs {
    #[command(flatten)]
    config: Config,
}

pub async fn health(args: HealthArgs) -> Result<()> {
    let address = args.config.load()?.listen.replace("0.0.0.0:", "127.0.0.1:").replace("[::]:", "[::1]:");
    let response = local_client()?
        .get(format!("http://{address}/health"))
        .send()
        .await
        .with_context(|| format!("nothing answers on {address}"))?;
    ensure!(response.status().is_success(), "{address} answers {}", response.status());
    Ok(())
}
