//! Changes to a merchant's endpoints.

use std::{collections::BTreeMap, time::Duration};

use crate::{
    Result,
    delivery::{mail, profile},
    domain::{
        Algorithm, Endpoint, EndpointId, EventFilter, ExtraHeaders, Merchant, ProfileName, Refusal, Secret, TxContext,
    },
    store::{Db, Signal},
};

const MAX_ENDPOINTS: usize = 20;
const MAX_OVERLAP: Duration = Duration::from_hours(30 * 24);

/// Absent fields stay as they are. The URL has passed the guard.
#[derive(Default)]
pub struct EndpointChange {
    pub url: Option<String>,
    pub profile: Option<ProfileName>,
    pub filter: Option<EventFilter>,
    pub secret: Option<Secret>,
    pub algorithm: Option<Algorithm>,
    pub headers: Option<ExtraHeaders>,
    /// By name. `None` removes one, and the others stay.
    pub header_changes: BTreeMap<String, Option<Secret>>,
}

impl EndpointChange {
    /// Whether it may be what the receiver has been waiting for.
    fn is_a_repair(&self) -> bool {
        let Self { url, profile, filter: _, secret, algorithm, headers, header_changes } = self;
        let changes_signature = profile.is_some() || secret.is_some() || algorithm.is_some();
        url.is_some() || changes_signature || headers.is_some() || !header_changes.is_empty()
    }
}

/// One merchant's endpoints, in a transaction that holds the merchant's lock.
pub struct Endpoints<'a, 'db> {
    db: &'a mut Db<'db>,
    merchant: &'a Merchant,
    context: &'a mut TxContext,
}

impl<'a, 'db> Endpoints<'a, 'db> {
    pub fn of(db: &'a mut Db<'db>, merchant: &'a Merchant, context: &'a mut TxContext) -> Self {
        Self { db, merchant, context }
    }

    pub fn create(&mut self, change: EndpointChange) -> Result<Endpoint> {
        let endpoints = self.db.endpoints(&self.merchant.id)?;
        if endpoints.iter().filter(|endpoint| !endpoint.id.is_default()).count() >= MAX_ENDPOINTS {
            let why = format!("a merchant or the platform has at most {MAX_ENDPOINTS} endpoints");
            return Err(Refusal::conflict("too_many_endpoints", why).into());
        }
        if change.url.is_none() {
            return Err(Refusal::invalid("invalid_webhook_url", "url is required").into());
        }

        let id = EndpointId::unchecked(self.context.id());
        let secret = profile::generate_secret();
        let endpoint = Endpoint::new(self.merchant.id.clone(), id, ProfileName::DEFAULT, secret, self.context.now);
        self.apply(endpoint, change)
    }

    pub fn change(&mut self, id: &EndpointId, mut change: EndpointChange) -> Result<Endpoint> {
        let mut endpoint = self.editable_endpoint(id)?;
        if endpoint.has_secret_url() {
            // A caller may send back what it was shown.
            if change.url == endpoint.shown_url() {
                change.url = None;
            }
            if change.url.is_none() && change.profile.is_some_and(|profile| profile != endpoint.profile) {
                let why = "its URL is a secret that another profile would show, so give a url too";
                return Err(Refusal::invalid("invalid_webhook_url", why).into());
            }
        }
        if change.is_a_repair() {
            endpoint.revision += 1;
            self.db.signal(Signal::Anything);
        }
        self.apply(endpoint, change)
    }

    fn apply(&mut self, mut endpoint: Endpoint, change: EndpointChange) -> Result<Endpoint> {
        let implied_profile = change.url.as_deref().is_some_and(mail::is_for_mail).then_some(ProfileName::Email);
        if change.url.is_some() {
            endpoint.move_to(change.url);
        }
        endpoint.headers = change.headers.unwrap_or(endpoint.headers).changed_by(change.header_changes)?;
        profile::switch(&mut endpoint, change.profile.or(implied_profile));
        endpoint.filter = change.filter.unwrap_or(endpoint.filter);
        endpoint.algorithm = change.algorithm.unwrap_or(endpoint.algorithm);
        if let Some(secret) = change.secret {
            endpoint.secret = secret;
            endpoint.old_secret = None;
            endpoint.secret_seen = true;
        }

        let wants_another_algorithm = change.algorithm.is_some_and(|algorithm| algorithm != Algorithm::Sha256);
        if wants_another_algorithm && !profile::of(endpoint.profile).has_algorithms() {
            let why = format!("the {} profile's algorithm is always sha256", endpoint.profile);
            return Err(Refusal::invalid("invalid_algorithm", why).into());
        }
        profile::check_secret(endpoint.profile, &endpoint.secret)?;
        require_fitting_profile(&endpoint)?;
        self.save_endpoint(endpoint)
    }

    /// The caller then fails what was pending, with [`crate::delivery::Queue::abandon`].
    pub fn delete(&mut self, id: &EndpointId) -> Result<()> {
        let endpoint = self.editable_endpoint(id)?;
        if id.is_default() {
            let why = "the default endpoint signs for intents' own URLs; pause it, or clear the merchant's webhook_url";
            return Err(Refusal::conflict("default_endpoint", why).into());
        }
        Ok(self.db.delete_endpoint(&endpoint)?)
    }

    pub fn reveal_secret(&mut self, id: &EndpointId) -> Result<Endpoint> {
        let endpoint = Endpoint { secret_seen: true, ..self.db.endpoint(&self.merchant.id, id)? };
        self.db.save(&endpoint)?;
        Ok(endpoint)
    }

    pub fn rotate_secret(&mut self, id: &EndpointId, overlap: Option<Duration>) -> Result<Endpoint> {
        let now = self.context.now;
        let mut endpoint = self.editable_endpoint(id)?;
        let overlap = overlap.unwrap_or(profile::of(endpoint.profile).default_overlap());
        if overlap > MAX_OVERLAP {
            let why = format!("overlap_secs is at most {}", MAX_OVERLAP.as_secs());
            return Err(Refusal::invalid("invalid_overlap", why).into());
        }

        if !overlap.is_zero() && endpoint.has_most_secrets(now) {
            let why = "too many old secrets still sign; wait for their overlap to end, or rotate with no overlap";
            return Err(Refusal::conflict("too_many_rotations", why).into());
        }
        profile::rotate(&mut endpoint, profile::generate_secret(), overlap, now);
        self.save_endpoint(endpoint)
    }

    pub fn set_paused(&mut self, id: &EndpointId, paused: bool) -> Result<Endpoint> {
        let endpoint = self.db.endpoint(&self.merchant.id, id)?;
        self.db.signal(Signal::Anything);
        let paused_at = if paused && !endpoint.paused { self.context.now } else { endpoint.paused_at };
        self.save_endpoint(Endpoint { paused, paused_at, is_gone: false, ..endpoint })
    }

    /// The settings file rules the default endpoint of a merchant that it defines.
    fn editable_endpoint(&mut self, id: &EndpointId) -> Result<Endpoint> {
        if id.is_default() {
            self.merchant.require_editable()?;
        }
        Ok(self.db.endpoint(&self.merchant.id, id)?)
    }

    fn save_endpoint(&mut self, endpoint: Endpoint) -> Result<Endpoint> {
        let endpoint = Endpoint { updated_at: self.context.now, ..endpoint };
        self.db.save(&endpoint)?;
        Ok(endpoint)
    }
}

fn require_fitting_profile(endpoint: &Endpoint) -> Result<(), Refusal> {
    if endpoint.id.is_default() {
        profile::require_for_programs(endpoint.profile)?;
    }
    let is_for_mail = endpoint.url.as_deref().is_some_and(mail::is_for_mail);
    if is_for_mail != (endpoint.profile == ProfileName::Email) {
        return Err(Refusal::invalid("invalid_webhook_url", "the email profile, and no other, takes a mailto: URL"));
    }
    Ok(())
}
