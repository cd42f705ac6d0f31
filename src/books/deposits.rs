//! Deposit addresses: making and closing them, and finding the one that a transfer names.

use std::collections::BTreeMap;

use super::MerchantTx;
use crate::{
    Result,
    domain::{
        Account, AddressId, AddressRequest, DepositAddress, Heading, Reference, Refusal, Time, Transfer, TransferId,
    },
    store,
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

/// The addresses that a batch touches. Each is loaded once and saved once.
#[derive(Default)]
pub(super) struct LoadedAddresses(BTreeMap<(Account, Reference), DepositAddress>);

impl LoadedAddresses {
    pub fn named_by(&mut self, heading: Heading) -> Option<&mut DepositAddress> {
        self.0.get_mut(&(heading.account.clone(), heading.reference()?))
    }
}

impl MerchantTx<'_, '_> {
    pub fn open_address(&mut self, request: &AddressRequest, overrides: AddressOverrides) -> Result<OpenedAddress> {
        self.merchant.require_enabled()?;
        let assets = &self.reconciler.rules.assets;
        let mut address = request.build(&self.merchant.id, &self.merchant.account, assets, &mut self.context)?;
        if let Some(customer) = &address.customer_id
            && let Some(existing) = self.db.active_address_of(&self.merchant.id, customer)?
        {
            return Ok(OpenedAddress::Existing(existing));
        }
        address.memo = self.free_memo(address.memo, request.memo.is_some())?;
        address.request_id = overrides.request_id;
        if let Some(id) = overrides.id {
            if self.db.any_address(&id)?.is_some() {
                return Err(Refusal::invalid("invalid_field", format!("the id {:?} is used twice", id.as_str())).into());
            }
            // A replay gives the events that its folder expects, whichever release wrote that.
            address.in_event_ids_until = Some(Time::NEVER);
            address.id = id;
        }
        self.db.insert(&address)?;
        Ok(OpenedAddress::New(address))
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

    pub(super) fn load_addresses(
        &mut self,
        references: BTreeMap<Account, Vec<Reference>>,
    ) -> store::Result<LoadedAddresses> {
        let mut addresses = LoadedAddresses::default();
        for (account, references) in references {
            for address in self.db.addresses_by_reference(&account, &references)? {
                if address.merchant == self.merchant.id
                    && let Some(reference) = address.memo.reference()
                {
                    addresses.0.insert((account.clone(), reference), address);
                }
            }
        }
        Ok(addresses)
    }

    pub(super) fn save_addresses(&mut self, addresses: &LoadedAddresses) -> store::Result<()> {
        for address in addresses.0.values() {
            self.db.update_address(address)?;
        }
        Ok(())
    }
}
