//! Finds the deposit addresses that a batch of transfers names.

use std::collections::BTreeMap;

use super::MerchantTx;
use crate::{
    domain::{Account, DepositAddress, Heading, Reference},
    store,
};

/// The addresses that a batch touches. Each is loaded once and saved once.
#[derive(Default)]
pub(super) struct LoadedAddresses(BTreeMap<(Account, Reference), DepositAddress>);

impl LoadedAddresses {
    pub fn named_by(&mut self, heading: Heading) -> Option<&mut DepositAddress> {
        self.0.get_mut(&(heading.account.clone(), heading.reference()?))
    }
}

impl MerchantTx<'_, '_> {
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
