//! The providers that the settings list.

use std::{sync::Arc, time::Duration};

use super::{ChainSource, Provider, ProviderUrl, SourceKind, Transport, client::Client, horizon::Horizon, rpc::Rpc};
use crate::{clock::Clock, domain::Rules};

/// In order of preference.
#[derive(Clone)]
pub struct Providers(pub Vec<Arc<Provider>>);

impl Providers {
    pub fn new(
        listed: &[(SourceKind, ProviderUrl)],
        transport: &Arc<dyn Transport>,
        rules: &Arc<Rules>,
        clock: &Clock,
        poll: Duration,
    ) -> Self {
        let mut providers: Vec<Arc<Provider>> = Vec::new();
        for (kind, place) in listed {
            let client = Arc::new(Client::new(place.clone(), transport.clone(), clock.clone()));
            let source: Arc<dyn ChainSource> = match kind {
                SourceKind::Horizon => Arc::new(Horizon::new(client.clone(), rules.clone())),
                SourceKind::Rpc => Arc::new(Rpc::new(client.clone(), rules.clone())),
            };
            let name = match providers.iter().filter(|other| other.place.name() == place.name()).count() {
                0 => place.name(),
                namesakes => format!("{}#{}", place.name(), namesakes + 1),
            };
            providers.push(Arc::new(Provider::new(*kind, name, client, source, poll)));
        }
        Self(providers)
    }

    pub(crate) fn of_kind(&self, kind: SourceKind) -> Self {
        Self(self.0.iter().filter(|provider| provider.kind == kind).cloned().collect())
    }

    /// How many accounts are read one by one, before they share a checkpoint.
    pub(crate) fn most_own_checkpoints(&self) -> Option<usize> {
        self.0.first().map(|provider| provider.source.most_own_checkpoints())
    }

    /// How long until any of them may be asked again.
    pub(crate) fn shortest_backoff(&self) -> Duration {
        self.0.iter().map(|provider| provider.backoff_left()).min().unwrap_or_default()
    }
}
