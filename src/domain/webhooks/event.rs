//! Events: what merchants are told, before a profile gives it a shape.

use serde::Serialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::{
    fields::{
        BindingFields, Fields, MismatchReason, PaymentFields, PayoutFields, PingFields, SentFields, UnmatchedFields,
    },
    summary::SummaryFields,
};
use crate::domain::{
    Alert, Assets, Binding, BindingStatus, EndpointId, EventId, Intent, Memo, MerchantId, OnChain, Payout, Reason,
    Refusal, State, Time, Transfer, TxContext, ids,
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
    /// It is the platform's copy of a merchant's event.
    pub is_forwarded: bool,
}

#[derive(Serialize, ToSchema)]
#[schema(as = EventData)]
pub struct Flat<'a> {
    pub event_id: &'a EventId,
    pub merchant_id: &'a MerchantId,
    #[serde(flatten)]
    pub fields: &'a Fields,
}

pub fn json(body: &impl Serialize) -> Box<RawValue> {
    serde_json::value::to_raw_value(body).expect("bodies are structs of text and numbers")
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
            is_forwarded: false,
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
            sequence: intent.sequence,
            reference_id: intent.reference_id.clone(),
            customer_id: intent.customer_id.clone(),
            metadata: intent.metadata.as_deref().and_then(on_one_line),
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
        assets: &Assets,
    ) -> Self {
        let fields = Fields::Payout(PayoutFields {
            payout_id: payout.id.clone(),
            reference_id: payout.reference_id.clone(),
            customer_id: payout.customer_id.clone(),
            kind: payout.kind,
            status: payout.status,
            payment_id: intent.map(|intent| intent.id.clone()),
            tx_hash: payout.tx_hash.clone(),
            destination: payout.destination.clone(),
            amount: payout.amount,
            asset: assets.label(&payout.asset),
            asset_issuer: payout.asset.issuer().cloned(),
            sent_amount: payout.sent,
            reason,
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

    pub fn summary(merchant: &MerchantId, fields: SummaryFields, context: &mut TxContext) -> Self {
        Self::new(merchant, EventType::Summary.as_str(), &context.id(), "", context.now, Fields::Summary(fields))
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

    /// The merchant, for a body that names one only to the platform.
    pub(crate) fn forwarded_from(&self) -> Option<&MerchantId> {
        self.is_forwarded.then_some(&self.merchant)
    }

    pub fn kind(&self) -> Option<EventType> {
        if matches!(self.fields, Fields::Own(_)) {
            return None;
        }
        self.name.parse().ok()
    }

    /// The flat fields with the event's id and merchant, or a merchant's own data unaltered.
    pub fn data(&self) -> Box<RawValue> {
        match &self.fields {
            Fields::Own(data) => data.clone(),
            fields => json(&Flat { event_id: &self.id, merchant_id: &self.merchant, fields }),
        }
    }

    /// Whether it tells its subject's state, so that a later such event makes it out of date.
    pub fn is_state(&self) -> bool {
        matches!(self.fields, Fields::Payment(_) | Fields::Binding(_) | Fields::Alert(_))
    }
}

/// JSON has line ends only between its tokens, so they can go without parsing it, which could round a number.
fn on_one_line(json: &str) -> Option<Box<RawValue>> {
    RawValue::from_string(json.replace(['\r', '\n'], "")).ok()
}

pub(crate) fn is_well_formed(name: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    (1..=100).contains(&name.len()) && name.bytes().all(is_allowed)
}
