//! Gets events to merchants: at least once, in order, and without one endpoint slowing another.
//!
//! [`outbox`] writes deliveries in the commit that raised their events. From there the rows are
//! the truth: [`Queue`] claims them and records attempts, [`Sender`] makes the requests, and
//! [`Dispatcher`] decides when and how many.

mod concurrency;
mod dispatcher;
pub mod guard;
mod lookup;
mod order;
pub mod outbox;
pub mod profile;
mod queue;
mod sender;
mod worker;

pub use dispatcher::Dispatcher;
pub use guard::Guard;
pub use profile::{Profile, Retries};
pub use queue::{Claim, Outcome, Queue, Redelivered, Reply};
pub use sender::Sender;
