//! `serve`: the service, until a signal stops it. SIGHUP reloads its settings.

use anyhow::Result;
use futures_util::{Stream, StreamExt, stream};
#[cfg(unix)]
use tokio::signal::unix::{SignalKind, signal};

use super::Config;
use crate::{
    service::{Reloader, Service},
    settings::Settings,
};

pub async fn run(config: Config) -> Result<()> {
    let hangups = hangups()?;
    let settings = config.load()?;
    let told_to_stop = stop_signal()?;
    // Every request in flight, in or out, holds a socket.
    rlimit::increase_nofile_limit(65_536).ok();
    warn_of(&settings);

    let network = settings.rules.network.to_string();
    let source = settings.source.as_str();
    let providers: Vec<_> = settings.providers.iter().map(|(_, url)| url.name()).collect();
    let database = settings.database.to_string();
    let (service, reloader) = Service::start(settings, None).await?;
    tracing::info!(address = %service.address, network, source, providers = providers.join(" "), database, "listening");

    let reloading_until_stopped = async {
        tokio::select! {
            () = told_to_stop => {}
            () = reload_at_each(hangups, &config, reloader) => {}
        }
    };
    service.run_until(reloading_until_stopped).await?;
    tracing::info!("stopped");
    Ok(())
}

async fn reload_at_each(mut hangups: impl Stream<Item = ()> + Unpin, config: &Config, mut reloader: Reloader) {
    while hangups.next().await.is_some() {
        match reload(config, &mut reloader).await {
            Ok(()) => tracing::info!("reloaded the merchants, the admin secret, the providers and the rates"),
            Err(error) => tracing::error!(error = format!("{error:#}"), "cannot reload; keeping the old settings"),
        }
    }
}

async fn reload(config: &Config, reloader: &mut Reloader) -> Result<()> {
    let settings = config.load()?;
    warn_of(&settings);
    for setting in reloader.reload(settings).await? {
        tracing::warn!("{setting} has changed, which needs a restart");
    }
    Ok(())
}

#[cfg(unix)]
fn hangups() -> Result<impl Stream<Item = ()> + Unpin> {
    let mut hangup = signal(SignalKind::hangup())?;
    Ok(stream::poll_fn(move |context| hangup.poll_recv(context)))
}

#[cfg(not(unix))]
fn hangups() -> Result<impl Stream<Item = ()> + Unpin> {
    Ok(stream::pending())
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

fn warn_of(settings: &Settings) {
    for warning in
        settings.warnings.iter().map(String::as_str).chain(settings.public_url_fault()).chain(settings.lone_word())
    {
        tracing::warn!("{warning}");
    }
}
