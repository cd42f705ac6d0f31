//! Gets events to merchants: at least once, in order, and without one endpoint slowing another.
//!
//! [`outbox`] writes deliveries in the commit that raised their events. From there the rows are
//! the truth: [`Queue`] claims them and records attempts, [`Sender`] makes the requests, and
//! [`Dispatcher`] runs a worker for each destination, which decides when and how many.
//!
//! Start with `queue/mod.rs`, which explains the terms and follows a delivery through its life.

mod allowance;
mod clock_steps;
mod concurrency;
mod dispatcher;
mod excerpt;
pub mod guard;
mod lookup;
pub(crate) mod mail;
mod manual;
mod order;
pub mod outbox;
mod paid_orders;
pub mod profile;
mod queue;
mod reshape;
mod sender;
mod trouble;
mod worker;

pub use dispatcher::Dispatcher;
pub use guard::Guard;
pub(crate) use mail::Mailer;
pub(crate) use manual::{ManualAttempt, ManualLimit, ManualResult};
pub(crate) use order::is_outdated;
pub use profile::Retries;
pub use queue::{Claim, Outcome, Queue, Redelivered, Reply, Selection};
pub(crate) use queue::{Replayed, send_open_alerts};
pub use sender::Sender;
pub(crate) use trouble::{Trouble, TroubleKind, TroubleView, oldest_due, troubles_of};
