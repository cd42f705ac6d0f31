//! The providers of one kind that the settings list.

use std::{sync::Arc, time::Duration};

use super::{ChainSource, Provider, ProviderUrl, SourceKind, Transport, client::Client, horizon::Horizon, rpc::Rpc};
use crate::{clock::Clock, domain::Rules};

/// Providers of one kind, in order of preference.
#[derive(Clone)]
pub struct Providers(pub Vec<Arc<Provider>>);

impl Providers {
    pub fn new(
        kind: SourceKind,
        places: &[ProviderUrl],
        transport: &Arc<dyn Transport>,
        rules: &Arc<Rules>,
        clock: &Clock,
        poll: Duration,
    ) -> Self {
        let mut providers = Vec::new();
        for place in places {
            let client = Arc::new(Client::new(place.clone(), transport.clone(), clock.clone()));
            let source: Arc<dyn ChainSource> = match kind {
                SourceKind::Horizon => Arc::new(Horizon::new(client.clone(), rules.clone())),
                SourceKind::Rpc => Arc::new(Rpc::new(client.clone(), rules.clone())),
            };
            providers.push(Arc::new(Provider::new(kind, client, source, poll)));
        }
        Self(providers)
    }

    /// How many accounts are read one by one, before they share a checkpoint.
    pub(crate) fn most_own_checkpoints(&self) -> Option<usize> {
        self.0.first().map(|provider| provider.source.most_own_checkpoints())
    }

    pub(crate) fn are_the_same_as(&self, other: &Self) -> bool {
        self.0.iter().map(Arc::as_ptr).eq(other.0.iter().map(Arc::as_ptr))
    }

    /// Tells them how many watchers divide their request limits, and how many newcomers come on top of those.
    pub(crate) fn share_among(&self, watchers: usize, newcomers: usize) {
        for provider in &self.0 {
            provider.share_among(watchers, newcomers);
        }
    }

    /// How long until any of them may be asked again.
    pub(crate) fn shortest_backoff(&self) -> Duration {
        self.0.iter().map(|provider| provider.backoff_left()).min().unwrap_or_default()
    }
}
