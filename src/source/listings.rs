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
    /// Where the provider's history began then.
    oldest: u32,
}

impl Listings {
    pub fn note(&self, account: &Account, tip: &Tip, now: Duration) {
        lock(&self.0).insert(account.clone(), Listing { at: now, oldest: tip.oldest });
    }

    /// A history that has been cut since, or is another server's, may rightly lack the account.
    pub fn has(&self, account: &Account, tip: &Tip, now: Duration) -> bool {
        lock(&self.0).get(account).is_some_and(|listing| now < listing.at + LASTS && listing.oldest == tip.oldest)
    }
}
