//! `health`: asks a running service whether it is alive.

use anyhow::{Context, Result, ensure};

use super::{Config, local_client};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    config: Config,
}

pub async fn run(args: Args) -> Result<()> {
    let address = args.config.load()?.listen.replace("0.0.0.0:", "127.0.0.1:").replace("[::]:", "[::1]:");
    let response = local_client()?
        .get(format!("http://{address}/health"))
        .send()
        .await
        .with_context(|| format!("nothing answers on {address}"))?;
    ensure!(response.status().is_success(), "{address} answers {}", response.status());
    Ok(())
}
