//! Load, decide, save: every change to the books, whether the chain or a merchant caused it.

mod acceptance;
mod account_book;
mod actions;
mod amendment;
mod bills;
mod comparison;
mod coverage;
mod creation;
mod crediting;
mod deposits;
pub mod disputes;
mod effects;
mod expiry;
mod idempotency;
mod import;
mod links;
mod loaded_addresses;
mod moving_in;
mod observe;
mod own_events;
mod parts;
mod payable_payouts;
mod payouts;
mod placeholders;
mod posting;
mod redaction;
mod rehearsal;
mod relay;
mod reviews;
mod rulings;
mod saving;
pub(crate) mod search;
mod settled;
pub mod statement;
pub mod suggest;
mod tx;

use std::sync::Arc;

pub(crate) use self::{
    bills::{Bill, Booking, Payable, Wish},
    effects::Effects,
    idempotency::IdempotencyKey,
    import::{Import, Imported, MemoLine, Problem},
    links::{counts_toward_invoice, excess_of, open_intent_of},
    observe::{News, Observed},
    payable_payouts::is_covered,
    redaction::{Belongings, Redacted},
    rulings::has_room_again,
};
pub use self::{
    comparison::Reading,
    coverage::Coverage,
    creation::IntentOverrides,
    deposits::{AddressOverrides, OpenedAddress},
    links::{Crowd, LinkRequest},
    payouts::RefundAmount,
    tx::MerchantTx,
};
use crate::{
    clock::Clock,
    domain::{MerchantId, Rules},
    metrics::Metrics,
    store::{JobError, Line, Store},
};

/// The way in to the books. `serve`, `replay`, `rescan` and the simulator all go through it.
#[derive(Clone)]
pub struct Bookkeeper {
    pub store: Store,
    pub clock: Clock,
    pub rules: Arc<Rules>,
    pub metrics: Arc<Metrics>,
}

impl Bookkeeper {
    /// Runs `job` on one merchant's books, and commits it with the events that it raised.
    pub async fn transact<T: Send + 'static, E: JobError>(
        &self,
        merchant: &MerchantId,
        job: impl FnOnce(&mut MerchantTx) -> Result<T, E> + Send + 'static,
    ) -> Result<T, E> {
        let line = Line::Merchant(merchant.clone());
        let merchant = merchant.clone();
        let rules = self.rules.clone();
        let clock = self.clock.clone();
        self.store.write_in(line, move |db| MerchantTx::run(db, &merchant, &rules, &clock, job)).await
    }
}
