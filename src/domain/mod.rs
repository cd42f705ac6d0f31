//! The rules for money, as plain values and functions.
//!
//! Nothing here reads a clock, a database or a source of randomness: the caller loads what is
//! known, passes it in with a [`TxContext`], and saves what changed.

#[macro_use]
pub(crate) mod names;

pub mod actions;
mod address;
pub(crate) mod adjustment;
mod amount;
mod asset;
pub(crate) mod balance;
mod binding;
pub(crate) mod brand;
pub(crate) mod checkpoint;
pub(crate) mod contract_event;
pub(crate) mod currency;
pub(crate) mod delivery;
pub(crate) mod deposit;
mod endpoint;
pub mod event;
mod event_filter;
mod extra_headers;
pub(crate) mod figures;
pub(crate) mod identity;
pub(crate) mod ids;
mod intent;
pub(crate) mod intent_request;
pub(crate) mod link;
mod memo;
mod merchant;
mod network;
pub mod payout;
pub(crate) mod payout_instruction;
pub(crate) mod price;
mod pricing;
pub(crate) mod reconciler;
mod refusal;
pub mod relay;
pub(crate) mod role;
mod rotation;
pub(crate) mod rules;
pub mod sep7;
mod stored_event;
#[cfg(test)]
pub(crate) mod testing;
mod time;
mod transfer;

pub use address::{Account, Address};
pub use amount::Amount;
pub use asset::{Asset, Assets};
pub use binding::{Binding, BindingStatus, Payer};
pub use checkpoint::Fault;
pub use delivery::{Attempt, Delivery, DeliveryStatus, History};
pub use endpoint::{Algorithm, Endpoint, Secret};
pub use event::Event;
pub use event_filter::EventFilter;
pub use ids::{BindingId, DeliveryId, EndpointId, EventId, IntentId, KeyId, MerchantId, PayoutId, TransferId};
pub use intent::{Intent, State, Status};
pub use intent_request::IntentRequest;
pub use memo::{Memo, MemoType, Reference};
pub use merchant::{ApiKey, Merchant, WatchedAccount};
pub use network::{LedgerClose, Network, Position};
pub use payout::{Payout, PayoutKind, PayoutStatus};
pub use refusal::{Refusal, RefusalKind, bounded_text};
pub use rules::Rules;
pub use time::Time;
pub use transfer::{Direction, Method, Movement, Reason, Transfer, TransferStatus};

pub use self::{
    adjustment::{Adjustment, AdjustmentKind, Cause, Changes},
    balance::{Balance, Discrepancy, Stretch},
    brand::{Brand, BrandChange, Color, Logo},
    checkpoint::{Checkpoint, WatchScope},
    contract_event::{ContractEvent, ContractEventKind},
    currency::Currency,
    delivery::Destination,
    deposit::{AddressRequest, AddressStatus, AssetList, DepositAddress},
    extra_headers::ExtraHeaders,
    figures::{Cut, Entry, Figures},
    ids::{AddressId, AdjustmentId, DiscrepancyId, LinkId, TxContext},
    intent_request::IntentChange,
    link::{Link, LinkStatus, LinkTerms},
    payout_instruction::PayoutInstruction,
    price::{PaymentOption, PaymentOptions, Price, Quote, Rate, RatesWanted},
    reconciler::Reconciler,
    role::{Actor, Note, Permission, Role},
    rotation::EarlierSecrets,
    rules::CLOCK_SKEW,
};
