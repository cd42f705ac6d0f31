//! Makes intents, and raises pings.

use super::MerchantTx;
use crate::{
    Result,
    domain::{
        Amount, Asset, BindingStatus, EndpointId, Event, EventId, Intent, IntentId, IntentRequest, LinkId, Memo,
        PayerDetails, ProfileName, Quote, Refusal, Time,
    },
};

/// A generated reference is already taken once in 90,000 times, with a million stored.
const REFERENCE_DRAWS: usize = 8;

/// What the caller knows of an intent that its request does not say. A replay, for one, makes
/// intents that existed long ago.
#[derive(Default)]
pub struct IntentOverrides {
    pub request_id: Option<String>,
    pub id: Option<IntentId>,
    /// It need not be listed.
    pub asset: Option<Asset>,
    pub created_at: Option<Time>,
    pub expires_at: Option<Time>,
    /// The rates that the request wants. They are fetched before the transaction, which must not wait for a market.
    pub quotes: Vec<Quote>,
    pub link: Option<LinkId>,
    pub payer_details: PayerDetails,
    /// Of each of its options, in their order.
    pub tolerances: Vec<Amount>,
}

pub(super) fn memo_in_use() -> Refusal {
    Refusal::conflict("memo_in_use", "another payment or address of this account has that memo")
}

impl MerchantTx<'_, '_> {
    /// Checks the request, and stores its intent.
    pub fn create_intent(&mut self, request: &IntentRequest, overrides: IntentOverrides) -> Result<Intent> {
        let mut intent = self.draft_intent(request, &overrides.quotes)?;
        if let Some(id) = overrides.id {
            if self.db.any_intent(&id)?.is_some() {
                let why = format!("the id {:?} is used twice", id.as_str());
                return Err(Refusal::invalid("invalid_field", why).into());
            }
            intent.id = id;
        }
        intent.request_id = overrides.request_id;
        intent.link = overrides.link;
        intent.payer_details = overrides.payer_details;
        intent.asset = overrides.asset.unwrap_or(intent.asset);
        intent.created_at = overrides.created_at.unwrap_or(intent.created_at);
        intent.expires_at = overrides.expires_at.unwrap_or(intent.expires_at);
        if let (Some(options), Some(first)) = (&mut intent.options, overrides.tolerances.first()) {
            intent.tolerance = *first;
            for (option, tolerance) in options.iter_mut().zip(&overrides.tolerances) {
                option.tolerance = *tolerance;
            }
        }
        self.db.insert(&intent)?;
        Ok(intent)
    }

    /// Checks the request and builds its intent, which is not yet stored.
    fn draft_intent(&mut self, request: &IntentRequest, quotes: &[Quote]) -> Result<Intent> {
        self.require_selling()?;
        self.merchant.id.require_named_by(request.merchant_id.as_deref())?;
        let mut intent = request.build(
            &self.merchant.id,
            &self.merchant.account,
            &self.reconciler.rules.assets,
            quotes,
            &mut self.context,
        )?;
        if self.customer_is_in_review(&intent)? {
            let why = "the customer's binding is in review; approve or revoke it first";
            return Err(Refusal::conflict("customer_in_review", why).into());
        }

        intent.memo = self.free_memo(intent.memo, request.memo.is_some())?;
        Ok(intent)
    }

    /// A generated memo that is taken is drawn again. The merchant's own gets one chance.
    pub(super) fn free_memo(&mut self, mut memo: Memo, is_merchants_own: bool) -> Result<Memo> {
        let chances = if is_merchants_own { 1 } else { REFERENCE_DRAWS };
        for _ in 0..chances {
            let Some(reference) = memo.reference() else { break };
            if !self.db.is_reference_taken(&self.merchant.account, &reference)? {
                return Ok(memo);
            }
            memo = Memo::generate(&mut self.context);
        }
        Err(memo_in_use().into())
    }

    fn customer_is_in_review(&mut self, intent: &Intent) -> Result<bool> {
        if !self.merchant.bind_customers {
            return Ok(false);
        }
        let Some(customer) = &intent.customer_id else { return Ok(false) };
        let binding = self.db.binding(&self.merchant.id, customer)?;
        Ok(binding.is_some_and(|binding| binding.status == BindingStatus::PendingReview))
    }

    pub fn ping(&mut self, id: &EndpointId, request_id: Option<String>) -> Result<EventId> {
        let endpoint = self.db.endpoint(&self.merchant.id, id)?;
        if !endpoint.secret_seen && !endpoint.profile.is_for_people() {
            let why = "read the endpoint's secret first: without it a ping cannot be verified";
            return Err(Refusal::conflict("webhook_secret_unseen", why).into());
        }
        if endpoint.profile == ProfileName::BtcPay {
            let why = "a shop's plugin is told only of payments; place a test order in place of a ping";
            return Err(Refusal::invalid("invalid_profile", why).into());
        }
        if endpoint.url.is_none() {
            return Err(Refusal::conflict("no_webhook_url", "the endpoint has no URL").into());
        }

        let event = Event { request_id, ..Event::ping(&self.merchant.id, endpoint.id, &mut self.context) };
        let id = event.id.clone();
        self.reconciler.events.push(event);
        Ok(id)
    }
}
