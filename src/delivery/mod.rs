//! Gets events to merchants: at least once, in order, and without one endpoint slowing another.
//!
//! [`outbox`] writes deliveries in the commit that raised their events. From there the rows are
//! the truth: [`Queue`] claims them and records attempts, [`Sender`] makes the requests, and
//! [`Dispatcher`] decides when and how many.

mod chain;
mod dispatcher;
pub mod guard;
mod lane;
mod lookup;
pub mod outbox;
mod pace;
pub mod profile;
mod queue;
mod sender;

pub use dispatcher::Dispatcher;
pub use guard::Guard;
pub use profile::{Profile, Retries};
pub use queue::{Claim, Outcome, Queue, Redelivered, Reply};
pub use sender::Sender;
