//! Ids, and the two ways of making them: drawn for new things, derived for consequences.

use std::str::FromStr;

use sha2::{Digest, Sha256};
use uuid::Builder;

use super::{Position, Time};

text_type!(IntentId);
text_type!(AddressId);
text_type!(LinkId);
text_type!(PayoutId);
text_type!(AdjustmentId);
text_type!(DiscrepancyId);
text_type!(DisputeId);
text_type!(AlertId);
text_type!(BindingId);
text_type!(DeliveryId);
text_type!(KeyId);
text_type!(EndpointId);
text_type!(MerchantId);
text_type! {
    /// Derived from the event's subject and cause: reading the chain again repeats it.
    EventId
}
text_type! {
    /// The operation id, with a suffix where one operation moves money several times.
    TransferId
}

/// An id from a request is only looked up, so any text will do. All ids are in lower case.
macro_rules! looked_up {
    ($($name:ident),+) => {$(
        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let text = String::deserialize(deserializer)?;
                Ok(Self(text.trim().to_ascii_lowercase()))
            }
        }
    )+};
}

looked_up!(
    AlertId,
    BindingId,
    IntentId,
    AddressId,
    LinkId,
    PayoutId,
    DiscrepancyId,
    DisputeId,
    DeliveryId,
    KeyId,
    EndpointId,
    TransferId
);

impl EndpointId {
    /// The endpoint that a merchant's `webhook_url` stands for.
    pub fn default_endpoint() -> Self {
        Self("default".into())
    }

    pub fn is_default(&self) -> bool {
        self.0 == "default"
    }
}

impl MerchantId {
    /// The owner of the platform's keys, endpoints and feed. No merchant can have this id, and it sorts before theirs.
    pub fn platform() -> Self {
        Self("*".into())
    }

    pub fn is_platform(&self) -> bool {
        self.0 == "*"
    }

    /// Whether its keys may read what belongs to `owner`.
    pub fn covers(&self, owner: &Self) -> bool {
        self == owner || self.is_platform()
    }
}

impl FromStr for MerchantId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
        if !(1..=64).contains(&text.len()) || !text.bytes().all(allowed) {
            return Err("a merchant id is 1 to 64 letters, digits, dots, dashes and underscores".into());
        }
        Ok(Self(text.to_owned()))
    }
}

deserialize_from_text!(MerchantId);

impl TransferId {
    /// Operation ids start again after a network reset, so each later `epoch` prefixes its own.
    pub fn new(epoch: u32, key: &str) -> Self {
        Self(if epoch == 0 { key.to_owned() } else { format!("r{epoch}-{key}") })
    }

    pub(crate) fn epoch(&self) -> u32 {
        let prefix = self.0.strip_prefix('r').and_then(|rest| rest.split('-').next());
        prefix.and_then(|number| number.parse().ok()).unwrap_or(0)
    }

    pub fn position(&self) -> Option<Position> {
        let is_epoch_prefix = |part: &str| part.starts_with('r');
        let operation_id = self.0.split('-').find(|part| !is_epoch_prefix(part))?;
        operation_id.parse().ok().map(Position)
    }
}

/// A UUID that depends on `parts` alone.
pub(super) fn derive(parts: &[&str]) -> String {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update(part);
        // Ends the part, so that "ab", "c" differs from "a", "bc".
        hash.update([0]);
    }
    let digest = hash.finalize();

    let mut bytes = [0; 16];
    bytes.copy_from_slice(&digest[..16]);
    Builder::from_custom_bytes(bytes).into_uuid().to_string()
}

/// The time and the randomness that one transaction may use.
#[derive(Clone)]
pub struct TxContext {
    pub now: Time,
    seed: [u8; 16],
    drawn: u32,
}

impl TxContext {
    pub fn new(now: Time, seed: [u8; 16]) -> Self {
        Self { now, seed, drawn: 0 }
    }

    /// Bytes as unguessable as the seed.
    pub fn draw(&mut self) -> [u8; 32] {
        self.drawn += 1;
        Sha256::new().chain_update(self.seed).chain_update(self.drawn.to_be_bytes()).finalize().into()
    }

    /// A number from zero up to, and not including, `bound`.
    pub fn below(&mut self, bound: u64) -> u64 {
        let mut bytes = [0; 8];
        bytes.copy_from_slice(&self.draw()[..8]);
        u64::from_be_bytes(bytes) % bound.max(1)
    }

    /// A version 7 UUID. Those of one transaction sort in the order they were drawn.
    pub fn id(&mut self) -> String {
        let mut bytes = [0; 10];
        bytes.copy_from_slice(&self.draw()[..10]);
        bytes[..2].copy_from_slice(&(self.drawn as u16).to_be_bytes());
        Builder::from_unix_timestamp_millis(self.now.millis().unsigned_abs(), &bytes).into_uuid().to_string()
    }
}
