//! Keeps the watchers together under 3,000 requests an hour; a public Horizon allows 3,600.
//!
//! An idle round costs each watcher one page, and all of them one root. A stream costs 785 an hour,
//! and comparing balances 60 for each account, up to 360.

use std::time::Duration;

use crate::{
    domain::WatchScope,
    source::{Cadence, ComparisonCost},
};

pub(super) const MOST_OWN_CHECKPOINTS: usize = 10;
const MOST_STREAMS: usize = 2;
/// Without a stream, rounds alone bring payments, so a longer `poll_interval_secs` is not heeded.
const LONGEST_POLL: Duration = Duration::from_secs(10);
/// About one ledger. The network's payments are paged, because a stream is never compressed.
const NETWORK_POLL: Duration = Duration::from_secs(5);

/// A page holds the payments of about two ledgers of the public network.
const LEDGERS_PER_PAGE: usize = 2;
/// An account's end is asked for twice.
const REQUESTS_PER_ACCOUNT: usize = 2;

pub(super) fn of(scope: &WatchScope, watchers: usize, poll: Duration) -> Cadence {
    if *scope == WatchScope::Network {
        return Cadence { between_rounds: poll.min(NETWORK_POLL), streams: false };
    }
    if watchers <= MOST_STREAMS {
        return Cadence { between_rounds: poll, streams: true };
    }
    // At the default poll, each watcher adds 1.6 s.
    let poll = poll.min(LONGEST_POLL);
    let shared = poll * 4 / 25 * u32::try_from(watchers).unwrap_or(u32::MAX);
    Cadence { between_rounds: poll.max(shared), streams: false }
}

/// Reading the whole network costs fewer requests than ten accounts do, which leaves more for balances.
pub(super) fn of_comparisons(watched_accounts: usize, poll: Duration) -> ComparisonCost {
    let between_requests = if watched_accounts > MOST_OWN_CHECKPOINTS { poll / 2 } else { poll };
    ComparisonCost { accounts_per_request: 1, between_requests }
}

pub(super) fn is_cheaper_by_account(accounts: usize, ledgers: u32) -> bool {
    accounts * REQUESTS_PER_ACCOUNT < ledgers as usize / LEDGERS_PER_PAGE
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::Account;

    #[test]
    fn up_to_ten_idle_accounts_stay_within_the_limit() {
        let cases = [
            // (accounts, milliseconds between rounds, streams, requests an hour)
            (1, 10_000, true, 1505),
            (2, 10_000, true, 2650),
            (3, 10_000, false, 1440),
            (6, 10_000, false, 2520),
            (7, 11_200, false, 2571),
            (10, 16_000, false, 2475),
        ];
        let scope = WatchScope::Account(Account::from_key([0; 32]));
        for (accounts, millis, streams, per_hour) in cases {
            let cadence = of(&scope, accounts, Duration::from_secs(10));
            assert_eq!(cadence, Cadence { between_rounds: Duration::from_millis(millis), streams });
            let streaming = if streams { 785 * accounts } else { 0 };
            assert_eq!((accounts + 1) * 3_600_000 / millis as usize + streaming, per_hour);
            assert!(per_hour + 60 * accounts.min(6) <= 3000);
        }
    }

    #[test]
    fn a_long_catch_up_of_few_accounts_goes_account_by_account() {
        for (accounts, ledgers, expected) in [(11, 12, false), (11, 720, true), (10_000, 17_280, false)] {
            assert_eq!(is_cheaper_by_account(accounts, ledgers), expected, "{accounts} accounts, {ledgers} ledgers");
        }
    }
}
