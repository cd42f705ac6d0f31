//! Deposit addresses: a lasting reference with no amount and no deadline.

use std::time::Duration;

use serde::Deserialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use crate::domain::{
    Account, Address, AddressId, Asset, Assets, CLOCK_SKEW, Event, Memo, MemoType, MerchantId, OnChain, Reason,
    Reconciler, Refusal, Time, Transfer, TransferStatus, TxContext, bounded_text,
    payments::{actions, intent_request::bounded_metadata},
    selling::pricing::distinct_assets,
    webhooks::{
        event::{EventType, Trigger},
        fields::{DepositFields, Fields},
    },
};

pub(crate) const MAX_CUSTOMER_CHARS: usize = 255;
pub(crate) const MAX_DESCRIPTION_CHARS: usize = 1000;
/// Until its cut-over, an address dismisses every deposit without a word. A mistyped year must not do that.
const FURTHEST_CUT_OVER: Duration = Duration::from_hours(31 * 24);

named_enum! {
    AddressStatus, "status" {
        Active = "active",
        Closed = "closed",
    }
}

#[derive(Clone, Debug)]
pub struct DepositAddress {
    pub id: AddressId,
    pub merchant: MerchantId,
    pub account: Account,
    pub memo: Memo,
    pub status: AddressStatus,
    /// How many `deposit.received` events it has raised.
    pub sequence: u32,
    /// A deposit's event id comes from its transfer alone, so that it outlasts a restore that loses its address.
    /// But an address that is older than schema 9, or in a replay, has its own id in those of the transfers that
    /// name it, and of any other that closed up to this time.
    pub in_event_ids_until: Option<Time>,
    /// The cut-over from the system that handed its memo out. `None` if it takes money from its creation on.
    pub since: Option<Time>,
    pub customer_id: Option<String>,
    /// `None` for whichever assets are listed at the time.
    pub assets: Option<Vec<Asset>>,
    pub description: Option<String>,
    /// JSON, as the merchant wrote it.
    pub metadata: Option<String>,
    pub request_id: Option<String>,
    pub created_at: Time,
    pub updated_at: Time,
}

impl DepositAddress {
    /// For nobody yet, and for every listed asset.
    pub(crate) fn new(merchant: &MerchantId, account: &Account, memo: Option<Memo>, context: &mut TxContext) -> Self {
        Self {
            id: AddressId::unchecked(context.id()),
            merchant: merchant.clone(),
            account: account.clone(),
            memo: memo.unwrap_or_else(|| Memo::generate(context)),
            status: AddressStatus::Active,
            sequence: 0,
            in_event_ids_until: None,
            since: None,
            customer_id: None,
            assets: None,
            description: None,
            metadata: None,
            request_id: None,
            created_at: context.now,
            updated_at: context.now,
        }
    }

    pub(crate) fn require_near_cut_over(since: Option<Time>, now: Time) -> Result<(), Refusal> {
        if since.is_some_and(|since| since > now + FURTHEST_CUT_OVER) {
            return Err(Refusal::invalid("invalid_field", "since is more than 31 days ahead"));
        }
        Ok(())
    }

    /// Once a cut-over has passed it can only move back, since deposits may have been credited from then on.
    /// Says whether it has moved.
    pub(crate) fn move_cut_over(&mut self, since: Time, now: Time) -> bool {
        let present = self.since.unwrap_or(self.created_at - CLOCK_SKEW);
        let moves = self.status == AddressStatus::Active && since != present && (since < present || present > now);
        if moves {
            self.since = Some(since);
            self.updated_at = now;
        }
        moves
    }

    pub fn accepted_assets<'a>(&'a self, listed: &'a Assets) -> &'a [Asset] {
        self.assets.as_deref().unwrap_or(listed.all())
    }

    /// `None` unless its memo is a number.
    pub fn muxed_address(&self) -> Option<Address> {
        Some(self.account.muxed(self.memo.reference()?.as_number()?))
    }

    pub fn close(&mut self, now: Time) -> Result<(), Refusal> {
        self.require_active()?;
        self.status = AddressStatus::Closed;
        self.updated_at = now;
        Ok(())
    }

    pub(crate) fn require_active(&self) -> Result<(), Refusal> {
        match self.status {
            AddressStatus::Active => Ok(()),
            AddressStatus::Closed => Err(Refusal::conflict("address_closed", "the address is closed")),
        }
    }
}

/// What a merchant sends to create a deposit address.
#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AddressRequest {
    /// Asking again gives the customer's first active address, or with `memo` the one that has that memo.
    pub customer_id: Option<String>,
    /// Your own reference, text or a number, in place of a generated one.
    #[schema(value_type = Option<String>)]
    pub memo: Option<Box<RawValue>>,
    pub memo_type: Option<MemoType>,
    /// For a memo that was in use before. Transfers to it from this time on are its deposits, also those that are
    /// already unmatched. Earlier ones are dismissed. It needs a full key.
    pub since: Option<Time>,
    /// The default is every listed asset, also those listed later.
    pub assets: Option<Vec<String>>,
    /// Shown to the payer.
    pub description: Option<String>,
    /// Any JSON of up to 8 KiB. Never shown to the payer.
    #[schema(value_type = Option<Object>)]
    pub metadata: Option<Box<RawValue>>,
}

impl AddressRequest {
    pub fn build(
        &self,
        merchant: &MerchantId,
        account: &Account,
        listed: &Assets,
        context: &mut TxContext,
    ) -> Result<DepositAddress, Refusal> {
        let own_memo = Memo::from_request(self.memo.as_deref(), self.memo_type)?;
        let assets = match &self.assets {
            Some(names) => Some(distinct_assets("assets", names, listed)?),
            None => None,
        };
        Ok(DepositAddress {
            since: self.since,
            customer_id: bounded_text("customer_id", self.customer_id.as_deref(), MAX_CUSTOMER_CHARS)?,
            assets,
            description: bounded_text("description", self.description.as_deref(), MAX_DESCRIPTION_CHARS)?,
            metadata: bounded_metadata(self.metadata.as_deref())?,
            ..DepositAddress::new(merchant, account, own_memo, context)
        })
    }
}

impl Reconciler<'_> {
    /// Credits an incoming transfer to `address`, the one that its reference names, or gives it the reason why not.
    pub fn receive_deposit(&mut self, transfer: &mut Transfer, address: &mut DepositAddress) {
        let movement = &transfer.movement;
        if self.is_unknown_to(address, movement) {
            self.receive(transfer, None, None);
            return;
        }
        transfer.address = Some(address.id.clone());
        if address.since.is_some_and(|since| movement.closed_at < since) {
            transfer.status = TransferStatus::Dismissed;
            transfer.reason = Some(Reason::BeforeAddress);
            return;
        }
        // It may have been dismissed by a cut-over that has since moved back.
        transfer.status = TransferStatus::Unmatched;
        let reason = if address.status == AddressStatus::Closed {
            Reason::AddressClosed
        } else if !address.accepted_assets(&self.rules.assets).contains(&movement.asset) {
            Reason::WrongAsset
        } else if self.rules.is_dust(transfer) {
            Reason::Dust
        } else {
            let named = address.clone();
            self.credit_deposit(transfer, address, Some(&named), Trigger::Ordinary);
            return;
        };
        self.leave_unmatched(transfer, reason, None);
    }

    /// Whether the money was sent before anyone could have been given the address's memo.
    pub(crate) fn is_unknown_to(&self, address: &DepositAddress, record: &impl OnChain) -> bool {
        address.since.is_none() && self.predates(record, address.created_at)
    }

    /// Credits unmatched or dismissed money to an active address. `named` is the one that its reference names.
    pub(crate) fn assign_deposit(
        &mut self,
        transfer: &mut Transfer,
        address: &mut DepositAddress,
        named: Option<&DepositAddress>,
    ) -> Result<(), Refusal> {
        actions::require_assignable(transfer)?;
        address.require_active()?;
        if !address.accepted_assets(&self.rules.assets).contains(&transfer.movement.asset) {
            let sent = self.rules.assets.label(&transfer.movement.asset);
            return Err(Refusal::conflict("wrong_asset", format!("the address does not take {sent}")));
        }
        self.credit_deposit(transfer, address, named, Trigger::Manual);
        Ok(())
    }

    fn credit_deposit(
        &mut self,
        transfer: &mut Transfer,
        address: &mut DepositAddress,
        named: Option<&DepositAddress>,
        trigger: Trigger,
    ) {
        transfer.status = TransferStatus::Credited;
        transfer.reason = None;
        transfer.intent = None;
        transfer.address = Some(address.id.clone());
        let movement = &transfer.movement;

        address.sequence += 1;
        address.updated_at = self.now;
        let fields = Fields::Deposit(DepositFields {
            address_id: address.id.clone(),
            customer_id: address.customer_id.clone(),
            sequence: address.sequence,
            transfer_id: transfer.id.clone(),
            amount: movement.amount,
            asset: self.rules.assets.label(&movement.asset),
            asset_issuer: movement.asset.issuer().cloned(),
            from: movement.sender.clone(),
            tx_hash: movement.tx_hash.clone(),
            manual: trigger == Trigger::Manual,
        });
        let name = EventType::DepositReceived.as_str();
        let in_id = if address.in_event_ids_until.is_some_and(|until| movement.closed_at <= until) {
            address.id.as_str()
        } else {
            named.filter(|named| named.in_event_ids_until.is_some()).map_or("", |named| named.id.as_str())
        };
        let event = Event::new(&address.merchant, name, in_id, transfer.id.as_str(), self.now, fields);
        self.events.push(Event { subject: address.id.to_string(), request_id: address.request_id.clone(), ..event });
    }
}
