//! Rates are fetched only for a sale, and by whichever replica serves it. So a sale notes the rates that it could not
//! get, and the watching replica asks for those until they are back.

use std::{sync::Arc, time::Duration};

use tokio::time::sleep;

use crate::{
    domain::{MerchantId, RatesWanted},
    rates::{Quoted, Rates},
    store::{MissingRate, Result, Store},
};

/// Any more wait for their turn, so that asking does not prolong an outage that a source's limit has caused.
const PAIRS_PER_ROUND: usize = 6;

pub(crate) async fn note(store: &Store, merchant: &MerchantId, quoted: &Quoted) -> Result<()> {
    if quoted.failures.is_empty() {
        return Ok(());
    }
    // Strangers can try a link again and again, which must not cost a commit each.
    let id = merchant.clone();
    let known = store.read(move |db| db.missing_rates(&id)).await?;
    for (asset, _) in &quoted.failures {
        let missing =
            MissingRate { merchant: merchant.clone(), currency: quoted.currency.clone(), asset: asset.clone() };
        if !known.contains(&missing) {
            store.write(move |db| db.add_missing_rate(&missing)).await?;
        }
    }
    Ok(())
}

/// Never returns. `rates` gives those of the present settings.
pub(crate) async fn ask_forever(store: &Store, rates: impl Fn() -> Arc<Rates>, period: Duration) {
    for round in 0.. {
        sleep(period).await;
        if let Err(error) = ask_again(store, &rates(), round).await {
            tracing::debug!(%error, "cannot look for missing rates");
        }
    }
}

async fn ask_again(store: &Store, rates: &Rates, round: usize) -> Result<()> {
    let pairs = store.read(|db| db.missing_pairs()).await?;
    let turns = pairs.len().div_ceil(PAIRS_PER_ROUND).max(1);
    for (currency, asset) in pairs.into_iter().skip(round % turns * PAIRS_PER_ROUND).take(PAIRS_PER_ROUND) {
        let wanted = RatesWanted { currency: currency.clone(), assets: vec![asset.clone()] };
        if rates.quote(&wanted).await.failures.is_empty() {
            store.write(move |db| db.forget_missing_pair(&currency, &asset)).await?;
        }
    }
    Ok(())
}
