//! Payment links: making and closing them, and the intents that payers make through them.

use super::{IntentOverrides, MerchantTx};
use crate::{
    Result,
    domain::{Amount, Intent, Link, LinkId, LinkStatus, LinkTerms, PayerDetails, Quote, Refusal, State, Time},
    store::{self, Db, IntentFilter, Window},
};

/// Whom a post of a link's form is counted among. Room is kept for newcomers, so that one client's flood does not
/// shut them out.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Crowd {
    Newcomers,
    Frequent,
}

impl Crowd {
    /// Anyone can post a link's form, so its open intents are bounded. Each makes room again when it expires.
    fn most_open_intents(self) -> usize {
        match self {
            Self::Newcomers => 10_000,
            Self::Frequent => 5000,
        }
    }
}

pub struct LinkRequest {
    /// Their `webhook_url` has passed the guard.
    pub terms: LinkTerms,
    pub single_use: bool,
    pub expires_at: Option<Time>,
    pub request_id: Option<String>,
}

impl MerchantTx<'_, '_> {
    /// `quotes` are for the terms' trial request. They show that its intents could be made, and are not kept.
    pub fn create_link(&mut self, request: LinkRequest, quotes: &[Quote]) -> Result<Link> {
        self.require_selling()?;
        let LinkRequest { mut terms, single_use, expires_at, request_id } = request;
        let now = self.context.now;
        if expires_at.is_some_and(|deadline| deadline <= now) {
            return Err(Refusal::invalid("invalid_ttl", "expires_at must be in the future").into());
        }
        let assets = &self.reconciler.rules.assets;
        let trial = terms.trial_request()?.build(
            &self.merchant.id,
            &self.merchant.account,
            assets,
            quotes,
            &mut self.context,
        )?;

        terms.tidy(&trial);

        let link = Link {
            id: LinkId::unchecked(self.context.id()),
            merchant: self.merchant.id.clone(),
            status: LinkStatus::Active,
            single_use,
            terms,
            expires_at,
            request_id,
            created_at: now,
            updated_at: now,
        };
        self.db.save(&link)?;
        Ok(link)
    }

    /// Its open intents stay open.
    pub fn close_link(&mut self, id: &LinkId) -> Result<Link> {
        let mut link = self.db.link(&self.merchant.id, id)?;
        link.require_active(self.context.now)?;
        link.close(self.context.now);
        self.db.save(&link)?;
        Ok(link)
    }

    /// The intent for a payer who has posted the link's form, and has `chosen` an amount if the link lets them.
    /// A failure to get its `quotes` matters only if a new intent is needed.
    pub fn pay_link(
        &mut self,
        id: &LinkId,
        chosen: Option<Amount>,
        payer_details: PayerDetails,
        crowd: Crowd,
        quotes: Result<Vec<Quote>, Refusal>,
    ) -> Result<Intent> {
        let link = self.db.link(&self.merchant.id, id)?;
        link.require_active(self.context.now)?;
        let mut terms = link.terms.clone();
        if let Some(invoice) = self.db.invoice(&link)? {
            if let Some(open) = open_intent_of(self.db, &link)? {
                if !invoice.should_replace(&open, chosen, self.reconciler.rules) {
                    return Ok(open);
                }
                if !invoice.has_outdated(&open) {
                    self.require_nothing_on_its_way(&open)?;
                }
                self.cancel(&open.id)?;
            }
            terms = invoice.rest().ok_or_else(|| Refusal::conflict("link_closed", "the link has been paid"))?;
        }
        let most = crowd.most_open_intents();
        if self.db.count_open_of_link(&link.merchant, id, most)? >= most as i64 {
            let why = format!("the link has {most} unpaid payments; try again when some have expired");
            return Err(Refusal::limited("link_busy", why).into());
        }
        let overrides = IntentOverrides {
            request_id: link.request_id,
            quotes: quotes?,
            link: Some(link.id),
            payer_details,
            ..IntentOverrides::default()
        };
        self.create_intent(&terms.request(chosen), overrides)
    }

    fn require_nothing_on_its_way(&mut self, intent: &Intent) -> Result<()> {
        let complete_until = self.db.complete_until(&intent.account)?.unwrap_or(Time::EPOCH);
        if self.db.last_time_bound(intent.id.as_str(), complete_until)?.is_some() {
            return Err(Refusal::conflict("payment_on_hold", "a transaction for the link may yet succeed").into());
        }
        Ok(())
    }
}

/// A single-use link has at most one.
pub(crate) fn open_intent_of(db: &mut Db, link: &Link) -> store::Result<Option<Intent>> {
    for state in [State::Underpaid, State::Pending] {
        let filter = IntentFilter { state: Some(state), link: Some(link.id.clone()), ..IntentFilter::default() };
        if let Some(intent) = db.list_intents(&link.merchant, &filter, &Window::first(1))?.items.pop() {
            return Ok(Some(intent));
        }
    }
    Ok(None)
}

/// Whether the intent has closed short, and the money that it keeps counts toward an invoice.
pub(crate) fn counts_toward_invoice(db: &mut Db, intent: &Intent, now: Time) -> store::Result<bool> {
    let is_a_part = matches!(intent.state, State::Expired | State::Cancelled) && intent.kept() > Amount::ZERO;
    Ok(is_a_part && db.invoice_of(intent)?.is_some_and(|invoice| invoice.is_helped_by(intent, now)))
}

/// What is over, and has no refund. The payments of an invoice are judged together.
pub(crate) fn excess_of(db: &mut Db, intent: &Intent) -> store::Result<Amount> {
    let invoice = if intent.paid.is_zero() { None } else { db.invoice_of(intent)? };
    Ok(invoice.map_or_else(|| intent.excess(), |invoice| invoice.excess_of(intent)))
}
