//! The rules for money, as plain values and functions.
//!
//! Nothing here reads a clock, a database or a source of randomness: the caller loads what is
//! known, passes it in with a [`Moment`], and saves what changed.

#[macro_use]
pub(crate) mod names;

pub mod actions;
mod address;
mod amount;
mod asset;
mod binding;
mod delivery;
mod endpoint;
pub mod event;
mod ids;
mod intent;
mod memo;
mod merchant;
mod network;
pub mod payout;
mod reader;
pub mod reconcile;
mod refusal;
pub mod relay;
pub mod sep7;
mod time;
mod transfer;

pub use address::{Account, Address};
pub use amount::Amount;
pub use asset::{Asset, Assets};
pub use binding::{Binding, BindingStatus, Payer};
pub use delivery::{Attempt, Delivery, DeliveryStatus, History, Lane};
pub use endpoint::{Algorithm, Endpoint, EventFilter, Secret};
pub use event::Event;
pub use ids::{BindingId, DeliveryId, EndpointId, EventId, IntentId, KeyId, MerchantId, Moment, PayoutId, TransferId};
pub use intent::{Intent, IntentRequest, State, Status};
pub use memo::{Memo, MemoType, Reference};
pub use merchant::{ApiKey, Merchant, WatchedAccount};
pub use network::{LedgerClose, Network, Position};
pub use payout::{Payout, PayoutKind, PayoutStatus};
pub use reader::{Fault, Reader, Scope};
pub use reconcile::{Books, Rules};
pub use refusal::{Refusal, RefusalKind, bounded_text};
pub use time::Time;
pub use transfer::{Direction, Method, Movement, Reason, Transfer, TransferStatus};
