//! `health`: asks a running service whether it is alive.

use anyhow::{Context, Result, ensure};

use super::{Config, local_client};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    config: Config,
}

pub async fn run(args: Args) -> Result<()> {
    let settings = args.config.load()?;
    // A service that listens on every address is asked on loopback.
    let address = settings.listen.replace("0.0.0.0:", "127.0.0.1:").replace("[::]:", "[::1]:");

    let request = local_client()?.get(format!("http://{address}/health"));
    let response = request.send().await.with_context(|| format!("nothing answers on {address}"))?;
    ensure!(response.status().is_success(), "{address} answers {}", response.status());
    Ok(())
}
