//! `health`: asks a running service whether it is alive.

use anyhow::{Context, Result, ensure};

use super::{Config, local_client};

pub async fn run(config: Config) -> Result<()> {
    let settings = config.load()?;
    // A service that listens on every address is asked on loopback.
    let address = settings.listen.replace("0.0.0.0:", "127.0.0.1:").replace("[::]:", "[::1]:");

    let request = local_client()?.get(format!("http://{address}/health"));
    let response = request.send().await.with_context(|| format!("nothing answers on {address}"))?;
    ensure!(response.status().is_success(), "{address} answers {}", response.status());
    Ok(())
}
