//! Secrets that still sign after more than one rotation.
//!
//! A merchant whose reply to a rotation was lost rotates again. Its receiver then holds a secret
//! two rotations old, which must sign to the end of its own overlap.

use std::{fmt, str::FromStr};

use crate::domain::{Endpoint, Refusal, Secret, Time};

const MAX_EARLIER_SECRETS: usize = 8;

/// Those before [`Endpoint::old_secret`], newest first, each with the end of its overlap.
#[derive(Clone, Debug, Default)]
pub struct EarlierSecrets(Vec<(Secret, Time)>);

impl Endpoint {
    /// No overlap outlasts that of the latest rotation, so a rotation without one ends them all.
    pub(crate) fn earlier_secrets_at(&self, now: Time) -> impl Iterator<Item = &(Secret, Time)> {
        let is_in_overlap = self.overlapping_secret(now).is_some();
        self.earlier_secrets.0.iter().filter(move |(_, until)| is_in_overlap && now < *until)
    }

    pub(crate) fn without_secrets_expired_at(&self, now: Time) -> Self {
        let old_secret = self.overlapping_secret(now).cloned();
        let earlier_secrets = EarlierSecrets(self.earlier_secrets_at(now).cloned().collect());
        Self { old_secret, earlier_secrets, ..self.clone() }
    }

    /// What its earlier secrets are to be, once it has been rotated again.
    pub(crate) fn earlier_secrets_after_rotation(&self, now: Time) -> Result<EarlierSecrets, Refusal> {
        let old = self.overlapping_secret(now).map(|secret| (secret.clone(), self.overlap_until));
        let earlier: Vec<_> = old.into_iter().chain(self.earlier_secrets_at(now).cloned()).collect();
        if earlier.len() > MAX_EARLIER_SECRETS {
            let why = "too many old secrets still sign; wait for their overlap to end, or rotate with no overlap";
            return Err(Refusal::conflict("too_many_rotations", why));
        }
        Ok(EarlierSecrets(earlier))
    }
}

/// The stored form, which holds the secrets.
impl fmt::Display for EarlierSecrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let exposed: Vec<_> = self.0.iter().map(|(secret, until)| (secret.expose(), until)).collect();
        f.write_str(&serde_json::to_string(&exposed).map_err(|_| fmt::Error)?)
    }
}

impl FromStr for EarlierSecrets {
    type Err = serde_json::Error;

    fn from_str(json: &str) -> Result<Self, Self::Err> {
        serde_json::from_str(json).map(Self)
    }
}
