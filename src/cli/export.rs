//! `export`: one payment's history, as a folder for `replay`.

use std::path::PathBuf;

use anyhow::Result;

use super::{Config, existing_books};
use crate::{
    domain::IntentId,
    upkeep::export::{AS_SENT_FILE, Exported, export},
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    config: Config,
    /// The payment's id
    #[arg(long, value_name = "ID")]
    payment: String,
    /// A new or empty folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub async fn run(args: Args) -> Result<()> {
    let bookkeeper = existing_books(&args.config.load()?).await?;
    let id = IntentId::unchecked(args.payment.trim().to_ascii_lowercase());
    let Exported { transfers, actions, events, is_faithful } = export(&bookkeeper, id, &args.folder).await?;

    let folder = args.folder.display();
    say!(
        "Wrote {transfers} transfers, {actions} actions and {events} events. Run `lumenhook replay --check {folder}`."
    )?;
    if !is_faithful {
        tracing::warn!(
            "the replay's events differ from those that the service has stored, which are in {AS_SENT_FILE}. \
             A replay lacks other payments, customer bindings, and whatever has been pruned"
        );
    }
    Ok(())
}
