//! The accounts that one provider has lately listed. A 404 from it for one of those is a failure.

use std::{collections::HashMap, sync::Mutex, time::Duration};

use super::Tip;
use crate::{domain::Account, lock};

/// Later, the account's history may have aged out.
const LASTS: Duration = Duration::from_mins(10);

#[derive(Default)]
pub(crate) struct Listings(Mutex<HashMap<Account, Listing>>);

struct Listing {
    /// By the monotonic clock.
    at: Duration,
    tip: Tip,
}

impl Listings {
    pub fn note(&self, account: &Account, tip: &Tip, now: Duration) {
        lock(&self.0).insert(account.clone(), Listing { at: now, tip: *tip });
    }

    /// A history that has been cut since, or is another chain's, may rightly lack the account.
    pub fn has(&self, account: &Account, tip: &Tip, now: Duration) -> bool {
        let listings = lock(&self.0);
        let Some(listing) = listings.get(account) else { return false };
        let is_same_history = listing.tip.oldest == tip.oldest && !listing.tip.latest.contradicts(tip.latest);
        is_same_history && now < listing.at + LASTS
    }
}
