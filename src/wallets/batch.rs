//! Whether a batch of payouts can succeed. One payment that fails undoes them all, and the fee is lost.

use std::collections::BTreeMap;

use futures_util::future::try_join_all;

use super::{Funds, Inquiry, funds::require_receivable};
use crate::{
    domain::{Account, Amount, Asset, Refusal, Remittance},
    source::AccountState,
};

pub(crate) fn totals_of(dues: &[&Remittance]) -> BTreeMap<Asset, Amount> {
    let mut totals: BTreeMap<_, Amount> = BTreeMap::new();
    for due in dues {
        *totals.entry(due.asset.clone()).or_default() += due.amount;
    }
    totals
}

/// All that one account is to get of one asset.
#[derive(Default)]
struct Share {
    amount: Amount,
    /// A part of it has neither a memo nor a muxed id.
    is_unlabelled: bool,
}

impl Inquiry<'_> {
    /// The refusal names all that stands in the way, and has the code of the first.
    pub async fn require_batch_to_succeed(&self, funds: &Funds, dues: &[&Remittance]) -> Result<(), Refusal> {
        let mut shares: BTreeMap<_, Share> = BTreeMap::new();
        for due in dues {
            let share = shares.entry((due.destination.account(), &due.asset)).or_default();
            share.amount += due.amount;
            share.is_unlabelled |= due.recipient().1.is_none();
        }
        let states = try_join_all(shares.keys().map(|(account, asset)| self.account(account, Some(asset)))).await?;

        let mut objections = Vec::new();
        for (((account, asset), share), state) in shares.iter().zip(states) {
            objections.extend(share.require_arrival(account, &state, asset).err());
        }
        for (asset, total) in totals_of(dues) {
            objections.extend(self.funds_with(funds, &asset).await?.require(&asset, total).err());
        }

        let mut messages: Vec<_> = objections.iter().map(|objection| objection.message.clone()).collect();
        messages.dedup();
        match objections.into_iter().next() {
            Some(first) => Err(Refusal { message: messages.join("; "), ..first }),
            None => Ok(()),
        }
    }

    /// An RPC node tells of an asset that is not listed only when it is asked about that one.
    async fn funds_with(&self, funds: &Funds, asset: &Asset) -> Result<Funds, Refusal> {
        let is_known = *asset == Asset::Native || funds.state.trustline(asset).is_some();
        let state = if is_known { funds.state.clone() } else { self.account(&funds.account, Some(asset)).await? };
        Ok(Funds { account: funds.account.clone(), state, fee: funds.fee })
    }
}

impl Share {
    fn require_arrival(&self, account: &Account, state: &AccountState, asset: &Asset) -> Result<(), Refusal> {
        if self.is_unlabelled && state.requires_memo {
            return Err(Refusal::invalid("memo_required", format!("the destination {account} now requires a memo")));
        }
        require_receivable(account, state, asset, self.amount)
    }
}
