//! Events: what merchants are told, before a profile gives it a shape.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use crate::domain::{
    Account, Address, AddressId, Alert, AlertFields, Amount, Asset, Assets, Binding, BindingId, BindingStatus,
    EndpointId, EventId, Intent, IntentId, LinkId, Memo, MerchantId, OnChain, Payout, PayoutId, PayoutKind,
    PayoutStatus, Price, Reason, Refusal, State, Status, Time, Transfer, TransferId, TxContext,
    contracts::relay::ContractFields, ids, webhooks::summary::SummaryFields,
};

const MAX_OWN_EVENT_BYTES: usize = 32 * 1024;
/// Starts the subject of an event about money that names no intent.
pub(crate) const STRAY_SUBJECT: &str = "transfer ";
/// The same for money that has left with no payout.
pub(crate) const SENT_SUBJECT: &str = "sent ";

named_enum! {
    /// The events that lumenhook itself raises.
    EventType, "event" {
        PaymentCompleted = "payment.completed",
        PaymentOverpaid = "payment.overpaid",
        PaymentUnderpaid = "payment.underpaid",
        PaymentExpired = "payment.expired",
        PaymentCancelled = "payment.cancelled",
        TransferUnmatched = "transfer.unmatched",
        TransferSent = "transfer.sent",
        DepositReceived = "deposit.received",
        PayoutClaimed = "payout.claimed",
        PayoutCompleted = "payout.completed",
        PayoutMismatched = "payout.mismatched",
        BindingCompleted = "binding.completed",
        BindingReview = "binding.review",
        BindingRevoked = "binding.revoked",
        InvoicePaid = "invoice_paid",
        SettlementProposed = "settlement_proposed",
        SettlementApproved = "settlement_approved",
        SettlementExecuted = "settlement_executed",
        ContractUnreadable = "contract.unreadable",
        AlertRaised = "alert.raised",
        AlertCleared = "alert.cleared",
        Summary = "message.summary",
        Ping = "test.ping",
    }
}

impl EventType {
    /// A program that takes "all events" is not sent it.
    pub(crate) fn must_be_named(self) -> bool {
        matches!(self, Self::TransferSent | Self::AlertRaised | Self::AlertCleared)
    }

    /// People are sent it unless they choose their own events.
    pub(crate) fn needs_a_person(self) -> bool {
        let waits_for_one = matches!(
            self,
            Self::TransferUnmatched | Self::BindingReview | Self::PayoutClaimed | Self::PayoutMismatched
        );
        waits_for_one || self.must_be_named()
    }
}

/// The name that the `coinland` profile gives to `payment.expired`.
pub const SESSION_EXPIRED: &str = "session.expired";

#[derive(Clone, Debug)]
pub struct Event {
    pub id: EventId,
    pub merchant: MerchantId,
    /// An [`EventType`], or a merchant's own name.
    pub name: String,
    /// Events with one subject reach each endpoint in order. An event that names an intent has
    /// the intent's id here.
    pub subject: String,
    pub at: Time,
    pub fields: Fields,
    /// The named intent's own URL, which replaces the default endpoint's.
    pub webhook_url: Option<String>,
    pub request_id: Option<String>,
}

/// An event's flat fields.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[serde(untagged)]
pub enum Fields {
    Payment(PaymentFields),
    Unmatched(UnmatchedFields),
    Sent(SentFields),
    Deposit(DepositFields),
    Payout(PayoutFields),
    Binding(BindingFields),
    Contract(ContractFields),
    Alert(AlertFields),
    Summary(SummaryFields),
    Ping(PingFields),
    /// A merchant's own data, unaltered.
    #[schema(value_type = Object)]
    Own(Box<RawValue>),
}

#[derive(Serialize, ToSchema)]
#[schema(as = EventData)]
pub struct Flat<'a> {
    pub event_id: &'a EventId,
    #[serde(flatten)]
    pub fields: &'a Fields,
}

pub fn json(body: &impl Serialize) -> Box<RawValue> {
    serde_json::value::to_raw_value(body).expect("bodies are structs of text and numbers")
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PaymentFields {
    pub payment_id: IntentId,
    pub merchant_id: MerchantId,
    /// Counts up from 1 for each payment.
    pub sequence: u32,
    pub reference_id: Option<String>,
    pub tx_hash: Option<String>,
    pub amount: Amount,
    pub paid_amount: Option<Amount>,
    pub asset: String,
    pub asset_issuer: Option<Account>,
    pub status: Status,
    /// The shortfall of an underpaid payment, or the excess of an overpaid one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delta: Option<Amount>,
    /// Present when the merchant's own action caused the event.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[schema(required = false)]
    pub manual: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub price: Option<Price>,
    /// The link that the payment was made through.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link_id: Option<LinkId>,
    /// Another payment for this order or invoice that had already settled. Do not ship again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duplicate_of: Option<IntentId>,
    #[serde(skip)]
    pub payer: Option<Address>,
    #[serde(skip)]
    pub numeric_reference: Option<u64>,
}

/// An unreadable record has no amount or asset.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct UnmatchedFields {
    pub transfer_id: TransferId,
    pub merchant_id: MerchantId,
    pub reason: Reason,
    pub amount: Option<Amount>,
    pub asset: Option<String>,
    pub asset_issuer: Option<Account>,
    pub from: Option<Address>,
    pub memo: Option<String>,
    pub tx_hash: Option<String>,
    pub payment_id: Option<IntentId>,
    /// The id in the address that was paid. Where there is one, it is the reference, and the memo is not.
    pub muxed_id: Option<String>,
    /// Of the payment that the transfer names.
    pub reference_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub price: Option<Price>,
    /// The deposit address that the transfer names.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address_id: Option<AddressId>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SentFields {
    pub transfer_id: TransferId,
    pub merchant_id: MerchantId,
    pub amount: Amount,
    pub asset: String,
    pub asset_issuer: Option<Account>,
    pub to: Address,
    pub memo: Option<String>,
    pub tx_hash: Option<String>,
    pub closed_at: Time,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct DepositFields {
    pub address_id: AddressId,
    pub customer_id: Option<String>,
    pub merchant_id: MerchantId,
    /// Counts up from 1 for each address.
    pub sequence: u32,
    pub transfer_id: TransferId,
    pub amount: Amount,
    pub asset: String,
    pub asset_issuer: Option<Account>,
    /// Null for a contract's mint.
    pub from: Option<Address>,
    pub tx_hash: Option<String>,
    /// Present when the merchant assigned the transfer.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[schema(required = false)]
    pub manual: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PayoutFields {
    pub payout_id: PayoutId,
    pub reference_id: Option<String>,
    pub kind: PayoutKind,
    pub status: PayoutStatus,
    /// The payment whose credited money a refund returns.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payment_id: Option<IntentId>,
    pub tx_hash: Option<String>,
    pub amount: Amount,
    /// All that has been sent for it so far.
    pub sent_amount: Amount,
    /// `already_used` if you had cancelled the refund, and its money is credited or has been refunded again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<MismatchReason>,
    #[serde(skip)]
    pub asset: Option<Asset>,
}

named_enum! {
    /// What is wrong with a payout, other than its amount.
    MismatchReason, "reason" {
        AlreadyUsed = "already_used",
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct BindingFields {
    pub binding_id: BindingId,
    /// Null once the customer has been erased.
    #[schema(value_type = Option<String>, required)]
    pub customer_id: String,
    pub status: BindingStatus,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct PingFields {
    pub source: &'static str,
    #[serde(skip)]
    pub endpoint: Option<EndpointId>,
}

impl PingFields {
    pub(super) fn new(endpoint: Option<EndpointId>) -> Self {
        Self { source: "console", endpoint }
    }
}

/// Whether a `payment.*` event is marked `manual`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Trigger {
    /// A transfer, a deadline or a cancellation.
    Ordinary,
    /// The merchant assigned or accepted money.
    Manual,
}

impl Event {
    /// `cause` tells apart the events of one name and subject, and so goes into the id.
    pub(crate) fn new(merchant: &MerchantId, name: &str, subject: &str, cause: &str, at: Time, fields: Fields) -> Self {
        Self {
            id: EventId::unchecked(ids::derive(&[merchant.as_str(), name, subject, cause])),
            merchant: merchant.clone(),
            name: name.to_owned(),
            subject: subject.to_owned(),
            at,
            fields,
            webhook_url: None,
            request_id: None,
        }
    }

    /// The same news for another `cause`, under an id of its own.
    pub(crate) fn again(self, cause: &str) -> Self {
        Self { id: EventId::unchecked(ids::derive(&[self.id.as_str(), cause])), ..self }
    }

    /// Orders the event with the others of `intent`, and sends it where they go.
    pub(crate) fn about(mut self, intent: Option<&Intent>) -> Self {
        if let Some(intent) = intent {
            self.subject = intent.id.to_string();
            self.webhook_url.clone_from(&intent.webhook_url);
            self.request_id.clone_from(&intent.request_id);
        }
        self
    }

    /// The intent's arrival in its present state; `None` for `pending`, which nothing announces.
    pub(crate) fn payment(intent: &Intent, cause: &str, trigger: Trigger, assets: &Assets) -> Option<Self> {
        let name = match intent.state {
            State::Pending => return None,
            State::Underpaid => EventType::PaymentUnderpaid,
            State::Completed => EventType::PaymentCompleted,
            State::Overpaid => EventType::PaymentOverpaid,
            State::Expired => EventType::PaymentExpired,
            State::Cancelled => EventType::PaymentCancelled,
        };
        let delta = match intent.state {
            State::Underpaid => intent.due(),
            State::Overpaid => Some(intent.spare()),
            _ => None,
        };
        let fields = Fields::Payment(PaymentFields {
            payment_id: intent.id.clone(),
            merchant_id: intent.merchant.clone(),
            sequence: intent.sequence,
            reference_id: intent.reference_id.clone(),
            tx_hash: intent.tx_hash.clone(),
            amount: intent.amount,
            paid_amount: intent.paid.nonzero(),
            asset: assets.label(&intent.asset),
            asset_issuer: intent.asset.issuer().cloned(),
            status: intent.state.status(),
            delta,
            manual: trigger == Trigger::Manual,
            price: intent.price.clone(),
            link_id: intent.link.clone(),
            duplicate_of: None,
            payer: intent.payer.clone(),
            numeric_reference: intent.numeric_reference(),
        });

        let event = Self::new(&intent.merchant, name.as_str(), intent.id.as_str(), cause, intent.updated_at, fields);
        Some(event.about(Some(intent)))
    }

    pub(crate) fn unmatched(
        transfer: &Transfer<impl OnChain>,
        reason: Reason,
        intent: Option<&Intent>,
        assets: &Assets,
        at: Time,
    ) -> Self {
        let heading = transfer.heading();
        let movement = transfer.movement.readable();
        let fields = Fields::Unmatched(UnmatchedFields {
            transfer_id: transfer.id.clone(),
            merchant_id: transfer.merchant.clone(),
            reason,
            amount: movement.map(|movement| movement.amount),
            asset: movement.map(|movement| assets.label(&movement.asset)),
            asset_issuer: movement.and_then(|movement| movement.asset.issuer().cloned()),
            from: movement.and_then(|movement| movement.sender.clone()),
            memo: heading.memo.map(Memo::value),
            tx_hash: heading.tx_hash.map(str::to_owned),
            payment_id: transfer.intent.clone(),
            muxed_id: heading.muxed_id.map(|id| id.to_string()),
            reference_id: intent.and_then(|intent| intent.reference_id.clone()),
            price: intent.and_then(|intent| intent.price.clone()),
            address_id: transfer.address.clone(),
        });

        let name = EventType::TransferUnmatched.as_str();
        let subject = format!("{STRAY_SUBJECT}{}", transfer.id);
        Self::new(&transfer.merchant, name, &subject, reason.as_str(), at, fields).about(intent)
    }

    /// Money that has left with no payout.
    pub fn sent(transfer: &Transfer, assets: &Assets, at: Time) -> Self {
        let movement = &transfer.movement;
        let fields = Fields::Sent(SentFields {
            transfer_id: transfer.id.clone(),
            merchant_id: transfer.merchant.clone(),
            amount: movement.amount,
            asset: assets.label(&movement.asset),
            asset_issuer: movement.asset.issuer().cloned(),
            to: movement.destination(),
            memo: movement.memo.as_ref().map(Memo::value),
            tx_hash: movement.tx_hash.clone(),
            closed_at: movement.closed_at,
        });
        let subject = format!("{SENT_SUBJECT}{}", transfer.id);
        Self::new(&transfer.merchant, EventType::TransferSent.as_str(), &subject, "", at, fields)
    }

    pub(crate) fn payout(
        name: EventType,
        payout: &Payout,
        cause: &str,
        reason: Option<MismatchReason>,
        intent: Option<&Intent>,
    ) -> Self {
        let fields = Fields::Payout(PayoutFields {
            payout_id: payout.id.clone(),
            reference_id: payout.reference_id.clone(),
            kind: payout.kind,
            status: payout.status,
            payment_id: intent.map(|intent| intent.id.clone()),
            tx_hash: payout.tx_hash.clone(),
            amount: payout.amount,
            sent_amount: payout.sent,
            reason,
            asset: Some(payout.asset.clone()),
        });

        let name = name.as_str();
        let subject = payout.id.as_str();
        let mut event = Self::new(&payout.merchant, name, subject, cause, payout.updated_at, fields).about(intent);
        if payout.request_id.is_some() {
            event.request_id.clone_from(&payout.request_id);
        }
        event
    }

    pub(crate) fn binding(binding: &Binding) -> Self {
        let name = match binding.status {
            BindingStatus::Active => EventType::BindingCompleted,
            BindingStatus::PendingReview => EventType::BindingReview,
            BindingStatus::Revoked => EventType::BindingRevoked,
        };
        let fields = Fields::Binding(BindingFields {
            binding_id: binding.id.clone(),
            customer_id: binding.customer_id.clone(),
            status: binding.status,
        });
        Self::new(&binding.merchant, name.as_str(), binding.id.as_str(), &binding.cause, binding.updated_at, fields)
    }

    pub fn ping(merchant: &MerchantId, endpoint: EndpointId, context: &mut TxContext) -> Self {
        let fields = Fields::Ping(PingFields::new(Some(endpoint)));
        Self::new(merchant, EventType::Ping.as_str(), &context.id(), "", context.now, fields)
    }

    /// That the alert has just been raised, or else cleared.
    pub fn alert(alert: &Alert, at: Time) -> Self {
        let name = if alert.is_open() { EventType::AlertRaised } else { EventType::AlertCleared };
        let fields = alert.fields();
        let subject = fields.alert_id.to_string();
        Self::new(&alert.merchant, name.as_str(), &subject, "", at, Fields::Alert(fields))
    }

    pub fn summary(fields: SummaryFields, context: &mut TxContext) -> Self {
        let merchant = fields.merchant_id.clone();
        Self::new(&merchant, EventType::Summary.as_str(), &context.id(), "", context.now, Fields::Summary(fields))
    }

    /// A merchant's own event. It may not pass for one of lumenhook's.
    pub fn own(
        merchant: &MerchantId,
        name: &str,
        data: Box<RawValue>,
        context: &mut TxContext,
    ) -> Result<Self, Refusal> {
        let name = name.trim();
        let is_reserved = name.parse::<EventType>().is_ok();
        if is_reserved || name.eq_ignore_ascii_case(SESSION_EXPIRED) {
            let why = format!("type {name:?} is one that lumenhook itself sends");
            return Err(Refusal::invalid("reserved_event_type", why));
        }
        if !is_well_formed(name) {
            let why = format!("type {name:.80?} must be 1 to 100 letters, digits, dots, dashes and underscores");
            return Err(Refusal::invalid("invalid_event_type", why));
        }
        if !data.get().starts_with('{') {
            return Err(Refusal::invalid("invalid_event_data", "data must be a JSON object"));
        }
        if data.get().len() > MAX_OWN_EVENT_BYTES {
            let why = format!("data is larger than {MAX_OWN_EVENT_BYTES} bytes");
            return Err(Refusal::invalid("invalid_event_data", why));
        }
        Ok(Self::new(merchant, name, &context.id(), "", context.now, Fields::Own(data)))
    }

    pub fn kind(&self) -> Option<EventType> {
        if matches!(self.fields, Fields::Own(_)) {
            return None;
        }
        self.name.parse().ok()
    }

    /// The flat fields with the event's id, or a merchant's own data unaltered.
    pub fn data(&self) -> Box<RawValue> {
        match &self.fields {
            Fields::Own(data) => data.clone(),
            fields => json(&Flat { event_id: &self.id, fields }),
        }
    }

    /// Whether it tells its subject's state, so that a later such event makes it out of date.
    pub fn is_state(&self) -> bool {
        matches!(self.fields, Fields::Payment(_) | Fields::Binding(_) | Fields::Alert(_))
    }
}

pub(crate) fn is_well_formed(name: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    (1..=100).contains(&name.len()) && name.bytes().all(is_allowed)
}
