//! Bindings, which tie a customer to one paying account.

use crate::domain::{Address, BindingId, IntentId, MerchantId, Time, ids};

named_enum! {
    BindingStatus, "status" {
        Active = "active",
        PendingReview = "pending_review",
        Revoked = "revoked",
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Binding {
    pub id: BindingId,
    pub merchant: MerchantId,
    pub customer_id: String,
    pub status: BindingStatus,
    /// The account that the customer may pay from. A review leaves it in force.
    pub account: Option<Address>,
    /// During a review, the account that approval would bind.
    pub candidate: Option<Address>,
    /// What last bound it or started a review. Its events' ids are derived from this.
    pub cause: String,
    pub created_at: Time,
    pub updated_at: Time,
}

impl Binding {
    /// Bindings that were stored before schema 8 have this id, which confirms a guess of the customer's.
    pub(crate) fn id_from_customer(merchant: &MerchantId, customer: &str) -> BindingId {
        BindingId::unchecked(ids::derive(&["binding", merchant.as_str(), customer]))
    }
}

/// What is known about who pays an intent, when its merchant binds customers.
#[derive(Clone, Debug)]
pub struct Payer {
    pub merchant: MerchantId,
    /// A new binding's id is derived from it, so that the id says nothing of the customer.
    pub intent: IntentId,
    pub customer_id: String,
    pub binding: Option<Binding>,
    pub sender: Address,
    /// The sending account is bound to some other customer.
    pub sender_is_taken: bool,
}

impl Payer {
    /// Whether money from `sender` needs the merchant's review.
    pub(crate) fn is_suspect(&self, sender: &Address) -> bool {
        let bound_account = self.binding.as_ref().and_then(|binding| binding.account.as_ref());
        match bound_account {
            Some(bound) => bound != sender,
            None => self.sender_is_taken,
        }
    }

    pub(crate) fn status(&self) -> Option<BindingStatus> {
        self.binding.as_ref().map(|binding| binding.status)
    }

    /// Moves the binding to `status` because of `cause`, making one if there is none.
    pub(crate) fn set_status(&mut self, status: BindingStatus, cause: &str, now: Time) -> &mut Binding {
        let binding = self.binding.get_or_insert_with(|| Binding {
            id: BindingId::unchecked(ids::derive(&["binding", self.merchant.as_str(), self.intent.as_str()])),
            merchant: self.merchant.clone(),
            customer_id: self.customer_id.clone(),
            status,
            account: None,
            candidate: None,
            cause: String::new(),
            created_at: now,
            updated_at: now,
        });
        binding.status = status;
        binding.cause = cause.to_owned();
        binding.updated_at = now;
        binding
    }
}
