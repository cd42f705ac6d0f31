//! Deposit addresses: making and closing them, and assigning money to one.

use super::{
    MerchantTx,
    creation::memo_in_use,
    moving_in::{MovingIn, Placed},
};
use crate::{
    Result,
    domain::{AddressId, AddressRequest, AddressStatus, DepositAddress, Refusal, Time, Transfer, TransferId},
};

pub enum OpenedAddress {
    New(DepositAddress),
    /// The customer already had this one.
    Existing(DepositAddress),
}

/// What the caller knows of an address that its request does not say.
#[derive(Default)]
pub struct AddressOverrides {
    pub request_id: Option<String>,
    pub id: Option<AddressId>,
}

impl MerchantTx<'_, '_> {
    pub fn open_address(&mut self, request: &AddressRequest, overrides: AddressOverrides) -> Result<OpenedAddress> {
        self.require_selling()?;
        let assets = &self.reconciler.rules.assets;
        let mut address = request.build(&self.merchant.id, &self.merchant.account, assets, &mut self.context)?;
        address.request_id = overrides.request_id;
        if let Some(id) = overrides.id {
            if self.db.any_address(&id)?.is_some() {
                return Err(Refusal::invalid("invalid_field", format!("the id {:?} is used twice", id.as_str())).into());
            }
            // A replay gives the events that its folder expects, whichever release wrote that.
            address.in_event_ids_until = Some(Time::NEVER);
            address.id = id;
        }
        if request.memo.is_some() { self.open_with_own_memo(address) } else { self.open_with_any_memo(address) }
    }

    fn open_with_any_memo(&mut self, mut address: DepositAddress) -> Result<OpenedAddress> {
        if let Some(customer) = &address.customer_id
            && let Some(existing) = self.db.active_address_of(&self.merchant.id, customer)?
        {
            if address.since.is_some() && address.since != existing.since {
                let why = "the customer already has an address; give the memo that since is for";
                return Err(Refusal::invalid("invalid_field", why).into());
            }
            return Ok(OpenedAddress::Existing(existing));
        }
        address.memo = self.free_memo(address.memo, false)?;
        self.db.insert(&address)?;
        Ok(OpenedAddress::New(address))
    }

    fn open_with_own_memo(&mut self, address: DepositAddress) -> Result<OpenedAddress> {
        let mut moving = MovingIn::new(address.since);
        let (address, is_new) = match moving.place(self, vec![address])?.pop() {
            Some(Placed::New(address)) => (address, true),
            Some(Placed::Existing(address)) if address.status == AddressStatus::Active => (address, false),
            _ => return Err(memo_in_use().into()),
        };
        moving.take_over_transfers(self)?;

        let address = self.db.address(&self.merchant.id, &address.id)?;
        Ok(if is_new { OpenedAddress::New(address) } else { OpenedAddress::Existing(address) })
    }

    pub fn close_address(&mut self, id: &AddressId) -> Result<DepositAddress> {
        let mut address = self.db.address(&self.merchant.id, id)?;
        address.close(self.context.now)?;
        self.db.update_address(&address)?;
        Ok(address)
    }

    pub fn assign_to_address(&mut self, transfer: &TransferId, address: &AddressId) -> Result<Transfer> {
        let mut transfer = self.released(transfer)?.require_readable("unreadable")?;
        transfer.require_undisputed()?;
        let mut address = self.db.address(&self.merchant.id, address)?;
        let named = transfer.address.as_ref().map(|id| self.db.address(&self.merchant.id, id)).transpose()?;
        self.reconciler.assign_deposit(&mut transfer, &mut address, named.as_ref())?;
        self.save_transfer(&transfer)?;
        self.db.update_address(&address)?;
        Ok(transfer)
    }
}
