//! Stellar addresses.

use std::str::FromStr;

use serde::{Deserialize, Deserializer};
use stellar_strkey::{Strkey, ed25519};

text_type! {
    /// A plain account: a `G…` address.
    Account
}

text_type! {
    /// Any party to a transfer: an account (`G…`), a muxed account (`M…`) or a contract (`C…`).
    Address
}

/// An address that has passed its checksum.
struct Decoded {
    /// Trimmed, and in upper case.
    text: String,
    key: Strkey,
}

pub(crate) fn looks_like_secret_key(text: &str) -> bool {
    text.starts_with(['S', 's']) && text.len() >= 50
}

/// No message repeats the text: it may be a secret key, mistyped or not.
fn decode(text: &str) -> Result<Decoded, String> {
    let text = text.trim().to_ascii_uppercase();
    if looks_like_secret_key(&text) {
        let why = "this looks like a secret key (S…), which lumenhook never needs; give the public address (G…)";
        return Err(why.into());
    }

    if let Ok(key) = Strkey::from_string(&text) {
        return Ok(Decoded { text, key });
    }
    match text.len() {
        56 | 69 => Err("the address has a wrong checksum; look for a mistyped character".into()),
        _ => Err(format!("a Stellar address has 56 characters (69 if muxed), not {}", text.chars().count())),
    }
}

impl FromStr for Account {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let Decoded { text, key } = decode(text)?;
        match key {
            Strkey::PublicKeyEd25519(_) => Ok(Self(text)),
            _ => Err("this must be a plain account address (G…), not a muxed or contract address".into()),
        }
    }
}

impl FromStr for Address {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let Decoded { text, key } = decode(text)?;
        match key {
            Strkey::PublicKeyEd25519(_) | Strkey::MuxedAccountEd25519(_) | Strkey::Contract(_) => Ok(Self(text)),
            _ => Err("this must be an account (G…), a muxed account (M…) or a contract (C…)".into()),
        }
    }
}

deserialize_from_text!(Account);
deserialize_from_text!(Address);

impl Account {
    /// Its first and last five characters.
    pub(crate) fn abbreviated(&self) -> String {
        format!("{:.5}...{}", self.as_str(), self.as_str().get(51..).unwrap_or_default())
    }

    pub fn from_key(key: [u8; 32]) -> Self {
        Self(format!("{}", ed25519::PublicKey(key)))
    }

    pub fn key(&self) -> [u8; 32] {
        ed25519::PublicKey::from_string(&self.0).map(|key| key.0).unwrap_or_default()
    }

    pub fn muxed(&self, id: u64) -> Address {
        Address(format!("{}", ed25519::MuxedAccount { ed25519: self.key(), id }))
    }

    pub fn address(&self) -> Address {
        Address(self.0.clone())
    }
}

/// For stored JSON. A provider can name parties that no request may, such as a liquidity pool.
impl Address {
    pub(crate) fn one_as_stored<'de, D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        String::deserialize(json).map(Self)
    }

    pub(crate) fn optional_as_stored<'de, D: Deserializer<'de>>(json: D) -> Result<Option<Self>, D::Error> {
        Ok(Option::<String>::deserialize(json)?.map(Self))
    }

    pub(crate) fn list_as_stored<'de, D: Deserializer<'de>>(json: D) -> Result<Vec<Self>, D::Error> {
        Ok(Vec::<String>::deserialize(json)?.into_iter().map(Self).collect())
    }
}

impl Address {
    /// The address without its muxed id, and that id.
    pub fn unmux(&self) -> (Self, Option<u64>) {
        if self.0.starts_with('M')
            && let Ok(muxed) = ed25519::MuxedAccount::from_string(&self.0)
        {
            let account = Account::from_key(muxed.ed25519);
            return (account.address(), Some(muxed.id));
        }
        (self.clone(), None)
    }

    /// The account behind it, for one that is no contract.
    pub fn account(&self) -> Account {
        let (plain, _) = self.unmux();
        Account(plain.0)
    }

    pub fn is_contract(&self) -> bool {
        self.0.starts_with('C')
    }
}
