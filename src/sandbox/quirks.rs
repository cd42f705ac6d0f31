//! The ways in which a server can misbehave.

use std::{ops::Range, time::Duration};

use axum::http::StatusCode;

use super::{Chain, applied::Applied, chain::History, only_lumens, unfunded};
use crate::domain::{Account, Amount, Network};

const USUAL_PROTOCOL: u32 = 29;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Streams {
    #[default]
    Normal,
    /// Open, and then never another byte.
    Silent,
    /// Open, and then an error frame.
    Failing,
}

#[derive(Clone, Debug, Default)]
pub struct Quirks {
    /// Answers everything with this status.
    pub down: Option<u16>,
    pub retry_after: Option<Duration>,
    /// Answers this many requests more, and then 429.
    pub allowance: Option<usize>,
    /// Has ingested nothing after this ledger.
    pub frozen_at: Option<u32>,
    /// Pages come from a server this many ledgers behind the one that answers the root.
    pub page_lag: u32,
    /// The same for single transactions.
    pub lookup_lag: u32,
    /// Holds nothing before this ledger.
    pub oldest: u32,
    /// Horizon has not ingested these ledgers, as during a backfill.
    pub hole: Range<u32>,
    /// Holds only this many ledgers, so that its oldest moves with its latest.
    pub retention: Option<u32>,
    /// RPC gives up on a search of more ledgers than this, unless each filter names its contracts.
    pub scan_limit: Option<u32>,
    /// RPC refuses to give more events than this at once.
    pub max_events_limit: Option<usize>,
    /// The protocol that it says the network runs, if not 29.
    pub protocol: Option<u32>,
    /// Gives at most this many records or events at once, whatever is asked.
    pub page_cap: Option<usize>,
    /// Starts Horizon's pages this many records before the cursor.
    pub overlap: usize,
    pub streams: Streams,
    /// Claims to be on this network.
    pub network: Option<Network>,
    pub no_classic_events: bool,
    /// Shows garbled payments as the ordinary ones that they are.
    pub reads_everything: bool,
    /// Leaves out the joined transaction.
    pub no_join: bool,
    /// Makes the record of each contract call this many bytes longer; real ones average 16 KB.
    pub call_padding: usize,
    pub without_trustlines: Vec<Account>,
    /// Horizon says that these do not exist, though it lists their payments.
    pub denied_accounts: Vec<Account>,
    /// Takes no transaction that bids less.
    pub going_fee: Option<Amount>,
    /// Carries out a submitted transaction, and then answers 504.
    pub times_out_submissions: bool,
    /// Leaves the transactions with these hashes out of every list, though balances count them.
    pub omitted: Vec<String>,
}

impl Quirks {
    pub(super) fn latest(&self, history: &History) -> u32 {
        match self.frozen_at {
            Some(frozen_at) => frozen_at.min(history.latest()),
            None => history.latest(),
        }
    }

    pub(super) fn latest_in_pages(&self, history: &History) -> u32 {
        self.latest(history).saturating_sub(self.page_lag)
    }

    pub(super) fn oldest(&self, history: &History) -> u32 {
        let oldest_retained = match self.retention {
            Some(retention) => (self.latest(history) + 1).saturating_sub(retention),
            None => 0,
        };
        self.oldest.max(oldest_retained).max(2)
    }

    /// The transaction with this hash, if it lies within this node's history.
    pub(super) fn find_transaction<'a>(&self, history: &'a History, hash: &str) -> Option<&'a Applied> {
        let applied = history.by_hash.get(hash)?;
        let held = self.oldest(history)..=self.latest(history).saturating_sub(self.lookup_lag);
        if held.contains(&applied.position.ledger()) { Some(applied.as_ref()) } else { None }
    }

    pub(super) fn omits(&self, applied: &Applied) -> bool {
        self.omitted.contains(&applied.signed.hash) || self.hole.contains(&applied.position.ledger())
    }

    pub(super) fn lacks_trustlines(&self, account: &Account) -> bool {
        self.without_trustlines.contains(account) || *account == only_lumens()
    }

    pub(super) fn denies(&self, account: &str) -> bool {
        self.denied_accounts.iter().chain([&unfunded()]).any(|denied| denied.as_str() == account)
    }

    pub(super) fn protocol(&self) -> u32 {
        self.protocol.unwrap_or(USUAL_PROTOCOL)
    }

    pub(super) fn claimed_network<'a>(&'a self, chain: &'a Chain) -> &'a Network {
        self.network.as_ref().unwrap_or(&chain.network)
    }

    /// The status that every request is refused with just now.
    pub(super) fn refusal(&self) -> Option<u16> {
        if self.down.is_some() {
            self.down
        } else if self.allowance == Some(0) {
            Some(StatusCode::TOO_MANY_REQUESTS.as_u16())
        } else {
            None
        }
    }
}
