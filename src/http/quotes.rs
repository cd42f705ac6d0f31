//! What is asked of markets and trustlines around the making of an intent.

use super::App;
use crate::{
    alerts::missing_rates,
    domain::{Account, Intent, IntentRequest, MerchantId, Quote, Rate, RatesWanted, Refusal, RefusalKind},
};

impl App {
    /// All that a sale waits for, which includes a look at a new account. Call it before the transaction. A refusal
    /// should wait until that has shown that a new intent is needed, since a repeat does not depend on the markets.
    pub(super) async fn quotes_for(
        &self,
        merchant: &MerchantId,
        request: &IntentRequest,
    ) -> Result<Vec<Quote>, Refusal> {
        self.trustlines.prepare_for_sale(merchant).await;
        let Some(wanted) = request.rates_wanted(&self.bookkeeper.rules.assets)? else { return Ok(Vec::new()) };
        let quoted = self.rates().quote(&wanted).await;
        if let Err(error) = missing_rates::note(&self.bookkeeper.store, merchant, &quoted).await {
            tracing::debug!(%error, "cannot store that a rate is missing");
        }
        quoted.into_quotes()
    }

    /// For checking a link's terms. A link outlasts an outage, so then any rate stands in for the market's.
    pub(super) async fn trial_quotes_for(&self, request: &IntentRequest) -> Result<Vec<Quote>, Refusal> {
        let Some(wanted) = request.rates_wanted(&self.bookkeeper.rules.assets)? else { return Ok(Vec::new()) };
        match self.rates().quote(&wanted).await.into_quotes() {
            Err(refusal) if refusal.kind == RefusalKind::Unavailable => Ok(stand_ins(wanted)),
            outcome => outcome,
        }
    }

    /// A request that names its assets gets them all, or a refusal.
    pub(super) fn offered(&self, quotes: Vec<Quote>, request: &IntentRequest, account: &Account) -> Vec<Quote> {
        if request.assets.is_some() { quotes } else { self.receivable(quotes, account) }
    }

    /// Leaves out the assets that `account` cannot receive. If that is all of them they stay, for
    /// [`App::require_receivable`] to explain.
    pub(super) fn receivable(&self, mut quotes: Vec<Quote>, account: &Account) -> Vec<Quote> {
        let is_receivable = |quote: &Quote| self.trustlines.require(account, &quote.asset).is_ok();
        if quotes.iter().any(is_receivable) {
            quotes.retain(is_receivable);
        }
        quotes
    }

    pub(super) fn require_receivable(&self, intent: &Intent) -> Result<(), Refusal> {
        self.trustlines.require(&intent.account, &intent.asset)?;
        for option in intent.choices() {
            self.trustlines.require(&intent.account, &option.asset)?;
        }
        Ok(())
    }
}

fn stand_ins(wanted: RatesWanted) -> Vec<Quote> {
    wanted.assets.into_iter().map(|asset| Quote { asset, rate: Rate::ONE, is_fetched: true }).collect()
}
