//! API keys.

use sha2::{Digest, Sha256};

use crate::domain::{Actor, KeyId, MerchantId, Refusal, Role, Secret, Time, bounded_text};

const MAX_NAME_CHARS: usize = 200;

#[derive(Clone, Debug)]
pub struct ApiKey {
    pub hash: String,
    pub id: KeyId,
    pub merchant: MerchantId,
    /// Whose it is, or what it is for.
    pub name: Option<String>,
    pub role: Role,
    pub from_settings: bool,
    pub created_at: Time,
    pub revoked_at: Option<Time>,
}

impl ApiKey {
    /// Keys are long and random, so a fast hash protects them as well as a slow one would.
    pub fn hash(key: &Secret) -> String {
        hex::encode(Sha256::digest(key.expose()))
    }

    pub fn holder(&self) -> Actor {
        Actor { key_id: self.id.clone(), key_name: self.name.clone(), note: None }
    }
}

/// Whose a new key is, and what it may do.
#[derive(Clone)]
pub struct KeyTerms {
    pub name: Option<String>,
    pub role: Role,
}

impl Default for KeyTerms {
    fn default() -> Self {
        Self { name: None, role: Role::Full }
    }
}

impl KeyTerms {
    pub fn new(name: Option<&str>, role: Option<Role>) -> Result<Self, Refusal> {
        Ok(Self { name: bounded_text("name", name, MAX_NAME_CHARS)?, role: role.unwrap_or(Role::Full) })
    }
}
