//! Transactions for a wallet to sign, and their way back to the network.
//!
//! Nothing here changes the books: money counts only when the watcher reads it from a ledger.

mod batch;
mod envelope;
mod funds;
mod inquiry;
mod submission;
mod verdict;

pub(crate) use self::{
    batch::totals_of,
    envelope::{Signed, Unsigned},
    funds::{Funds, Method, Swap, opens_account, require_receivable},
    inquiry::{Asker, Inquiry, Outreach},
    submission::{SubmissionStatus, Submitted},
    verdict::Failure,
};
