//! Secrets that still sign after more than one rotation.
//!
//! A merchant whose reply to a rotation was lost rotates again. Its receiver then holds a secret
//! two rotations old, which must sign to the end of its own overlap.

use std::{fmt, str::FromStr};

use crate::domain::{Secret, Time};

/// Those before an endpoint's `old_secret`, newest first, each with the end of its overlap.
#[derive(Clone, Debug, Default)]
pub struct EarlierSecrets(pub(super) Vec<(Secret, Time)>);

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
