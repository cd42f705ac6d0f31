//! Merchants and their accounts.

use crate::domain::{Account, MerchantId, Refusal, Time, WatchScope};

#[derive(Clone, Debug)]
pub struct Merchant {
    pub id: MerchantId,
    /// Where new intents are to be paid.
    pub account: Account,
    pub bind_customers: bool,
    /// Defined in the settings file, and so read-only to the API.
    pub from_settings: bool,
    /// It asks for no more money. What arrives is still recorded and delivered.
    pub disabled: bool,
    /// The number of its latest event. Counted under the merchant's lock, so the feed has no gaps.
    pub event_count: i64,
    pub created_at: Time,
}

impl Merchant {
    /// The platform has keys, endpoints and a feed as a merchant does, but no account and no books.
    pub(crate) fn platform(now: Time) -> Self {
        Self {
            id: MerchantId::platform(),
            account: Account::unchecked(""),
            bind_customers: false,
            from_settings: false,
            disabled: false,
            event_count: 0,
            created_at: now,
        }
    }

    pub(crate) fn require_enabled(&self) -> Result<(), Refusal> {
        if self.disabled {
            return Err(Refusal::conflict("merchant_disabled", format!("the merchant {} is disabled", self.id)));
        }
        Ok(())
    }

    pub fn require_editable(&self) -> Result<(), Refusal> {
        if self.from_settings {
            let why = format!("the merchant {} is defined in the settings file; change it there", self.id);
            return Err(Refusal::conflict("read_only", why));
        }
        Ok(())
    }
}

/// Once it has a transfer, an account belongs to its merchant for good, also when it is no longer watched.
#[derive(Clone, Debug)]
pub struct WatchedAccount {
    pub id: Account,
    pub merchant: MerchantId,
    /// Its history before this is none of lumenhook's business.
    pub since: Time,
    /// How many network resets it has passed, each of which starts operation ids again.
    pub epoch: u32,
    /// Set once replaced: the last time it was seen with an open intent or payout.
    pub retired_at: Option<Time>,
    /// The scope of the checkpoint that it is read under; `None` once it is no longer watched.
    pub checkpoint: Option<WatchScope>,
}
