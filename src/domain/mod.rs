//! The rules for money, as plain values and functions.
//!
//! Nothing here reads a clock, a database or a source of randomness: the caller loads what is
//! known, passes it in with a [`TxContext`], and saves what changed.

#[macro_use]
pub(crate) mod names;

mod alert;
mod amount;
pub mod books;
pub(crate) mod cell;
pub mod chain;
pub(crate) mod checkpoint;
pub mod contracts;
mod cursor;
pub mod doubts;
pub(crate) mod ids;
pub mod merchants;
mod money;
pub mod payments;
pub mod payouts;
mod refusal;
pub(crate) mod rules;
mod secret;
pub mod selling;
#[cfg(test)]
pub(crate) mod testing;
mod time;
pub mod webhooks;

pub use self::{
    alert::{Alert, AlertFields, AlertKind, AlertStatus, Condition},
    amount::Amount,
    books::{
        adjustment::{Adjustment, AdjustmentKind, Cause, Changes},
        balance::{Balance, Discrepancy, Stretch},
        figures::{Cut, Entry, Figures},
    },
    chain::{
        address::{Account, Address},
        asset::{Asset, Assets},
        found::{Found, Spot},
        memo::{Memo, MemoType, Reference},
        movement::{Direction, Method, Movement},
        network::{LedgerClose, Network, Position},
        remittance::{Leeway, Remittance},
        seen::{Heading, OnChain, Seen, Unreadable},
        transfer::{AnyTransfer, Reason, Transfer, TransferStatus},
    },
    checkpoint::{Checkpoint, Fault, WatchScope},
    contracts::contract_event::{ContractEvent, ContractEventKind},
    cursor::{Mark, Proof, Why},
    doubts::{
        doubt::{Doubt, DoubtStatus},
        verdict::{Confirm, Ruling, Verdict, Word},
    },
    ids::{
        AddressId, AdjustmentId, AlertId, BindingId, DeliveryId, DiscrepancyId, DisputeId, EndpointId, EventId,
        IntentId, KeyId, LinkId, MerchantId, PayoutId, TransferId, TxContext,
    },
    merchants::{
        brand::{Brand, BrandChange, Color, Logo},
        key::{ApiKey, KeyTerms},
        merchant::{Merchant, WatchedAccount},
        role::{Actor, Note, Permission, Role},
    },
    money::{
        division::{Division, Money, RefundStatus},
        tally::{Pile, Tallies, Tally},
    },
    payments::{
        binding::{Binding, BindingStatus, Payer},
        intent::{Intent, State, Status},
        intent_request::{IntentChange, IntentRequest},
        reconciler::Reconciler,
    },
    payouts::payout::{Claim, Payout, PayoutInstruction, PayoutKind, PayoutStatus},
    refusal::{Refusal, RefusalKind, bounded_text},
    rules::{CLOCK_SKEW, Rules},
    secret::{Secret, url_without_secrets},
    selling::{
        currency::Currency,
        deposit::{AddressRequest, AddressStatus, DepositAddress},
        invoice::Invoice,
        link::{Link, LinkStatus, LinkTerms},
        payer_details::{Detail, PayerDetails},
        price::{PaymentOption, Price, Quote, Rate, RatesWanted},
    },
    time::{Moment, Time, Zone},
    webhooks::{
        delivery::{Attempt, Delivery, DeliveryStatus, Destination},
        endpoint::{Algorithm, Endpoint},
        event::Event,
        event_filter::EventFilter,
        extra_headers::ExtraHeaders,
        profile_name::ProfileName,
    },
};
pub(crate) use self::{
    cursor::trailing,
    secret::origin_of,
    webhooks::inert::{for_order, inert},
};
