//! Memos, and the references by which they are compared.

use std::{fmt, str::FromStr};

use base64::{
    Engine,
    engine::general_purpose::{STANDARD, STANDARD_NO_PAD},
};
use serde_json::value::RawValue;

use super::{Refusal, TxContext};

const MAX_TEXT_BYTES: usize = 28;

named_enum! {
    MemoType, "memo_type" {
        Text = "text",
        Id = "id",
        Hash = "hash",
        Return = "return",
    }
}

/// A memo as its writer gave it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Memo {
    Text(String),
    Id(u64),
    Hash([u8; 32]),
    Return([u8; 32]),
}

text_type! {
    /// What a memo or a muxed id says once its form is set aside. Equal references match.
    Reference
}

impl Reference {
    pub fn number(number: u64) -> Self {
        Self(format!("id:{number}"))
    }

    pub fn as_number(&self) -> Option<u64> {
        self.0.strip_prefix("id:")?.parse().ok()
    }

    /// Whether one wrong, missing or extra character, or one swap of neighbours, lies between them.
    pub fn is_one_slip_from(&self, other: &Self) -> bool {
        let spelled = |reference: &Self| reference.0.chars().skip_while(|c| *c != ':').collect::<Vec<_>>();
        let (a, b) = (spelled(self), spelled(other));
        let same = a.iter().zip(&b).take_while(|(a, b)| a == b).count();
        match (&a[same..], &b[same..]) {
            ([], []) => false,
            ([x, y, a @ ..], [v, w, b @ ..]) if (x, y, a) == (w, v, b) => true,
            (a, b) => a.get(1..) == b.get(1..) || a.get(1..) == Some(b) || b.get(1..) == Some(a),
        }
    }

    /// Every number that is one slip from this one.
    pub fn numeric_neighbours(&self) -> Vec<Self> {
        let Some(digits) = self.as_number().map(|number| number.to_string()) else {
            return Vec::new();
        };
        let mut spellings = Vec::new();
        for place in 0..=digits.len() {
            let (head, tail) = digits.split_at(place);
            let rest = tail.get(1..).unwrap_or_default();
            spellings.push(format!("{head}{rest}"));
            spellings
                .extend((0..10).flat_map(|digit| [format!("{head}{digit}{tail}"), format!("{head}{digit}{rest}")]));
            if let (Some(first), Some(second)) = (tail.get(..1), tail.get(1..2)) {
                spellings.push(format!("{head}{second}{first}{}", &tail[2..]));
            }
        }
        let mut neighbours: Vec<_> = spellings.iter().filter_map(|text| text.parse().ok()).map(Self::number).collect();
        neighbours.sort();
        neighbours.dedup();
        neighbours.retain(|neighbour| neighbour != self);
        neighbours
    }
}

impl Memo {
    /// A text memo from the chain, where it is any bytes. NULs are padding, and are dropped.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self::Text(String::from_utf8_lossy(bytes).replace('\0', ""))
    }

    /// Twelve digits: eleven at random, without a leading zero, and a Damm check digit.
    pub fn generate(context: &mut TxContext) -> Self {
        let body = 10_000_000_000 + context.below(90_000_000_000);
        Self::Id(body * 10 + u64::from(damm(body)))
    }

    /// A memo that a merchant brings: a JSON string or number, and perhaps its type.
    pub fn from_request(json: Option<&RawValue>, kind: Option<MemoType>) -> Result<Option<Self>, Refusal> {
        let refuse = |why: String| Refusal::invalid("invalid_memo", why);
        let (text, natural) = match json.map(|json| (json.get(), serde_json::from_str::<String>(json.get()))) {
            None if matches!(kind, Some(MemoType::Hash | MemoType::Return)) => {
                return Err(refuse("a hash memo_type needs a memo".into()));
            }
            None => return Ok(None),
            Some((_, Ok(text))) => (text, MemoType::Text),
            Some((number, Err(_))) if decimal_u64(number).is_some() => (number.to_owned(), MemoType::Id),
            Some(_) => return Err(refuse("memo must be text, or a whole number that fits 64 bits".into())),
        };
        match Self::parse(kind.unwrap_or(natural), text.trim()).map_err(refuse)? {
            Self::Text(text) if text.is_empty() || text.contains(char::is_control) => {
                Err(refuse("memo must not be blank or hold control characters".into()))
            }
            Self::Text(text) if text.len() > MAX_TEXT_BYTES => {
                Err(refuse(format!("memo has {} bytes; Stellar allows {MAX_TEXT_BYTES}", text.len())))
            }
            memo => Ok(Some(memo)),
        }
    }

    pub fn parse(kind: MemoType, text: &str) -> Result<Self, String> {
        let hash = || {
            let bytes = hex::decode(text).or_else(|_| STANDARD_NO_PAD.decode(text.trim_end_matches('=')));
            bytes.ok().and_then(|bytes| bytes.try_into().ok()).ok_or("a hash memo is 32 bytes, in hex or base64")
        };
        Ok(match kind {
            MemoType::Text => Self::from_bytes(text.as_bytes()),
            MemoType::Id => Self::Id(decimal_u64(text).ok_or("an id memo is a whole number that fits 64 bits")?),
            MemoType::Hash => Self::Hash(hash()?),
            MemoType::Return => Self::Return(hash()?),
        })
    }

    pub fn kind(&self) -> MemoType {
        match self {
            Self::Text(_) => MemoType::Text,
            Self::Id(_) => MemoType::Id,
            Self::Hash(_) => MemoType::Hash,
            Self::Return(_) => MemoType::Return,
        }
    }

    /// As Horizon and SEP-7 write it: a hash is base64.
    pub fn value(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Id(id) => id.to_string(),
            Self::Hash(hash) | Self::Return(hash) => STANDARD.encode(hash),
        }
    }

    /// `None` for blank text.
    pub fn reference(&self) -> Option<Reference> {
        match self {
            Self::Id(id) => Some(Reference::number(*id)),
            Self::Hash(hash) | Self::Return(hash) => Some(Reference(format!("hash:{}", hex::encode(hash)))),
            Self::Text(text) => match (text.trim(), decimal_u64(text.trim())) {
                ("", _) => None,
                (_, Some(number)) => Some(Reference::number(number)),
                // Through upper case, so that ß meets SS and both sigmas meet.
                (text, None) => Some(Reference(format!("text:{}", text.to_uppercase().to_lowercase()))),
            },
        }
    }
}

/// `type:value`, the stored form.
impl fmt::Display for Memo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.kind(), self.value())
    }
}

impl FromStr for Memo {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (kind, value) = text.split_once(':').ok_or("a memo without its type")?;
        Self::parse(kind.parse()?, value)
    }
}

fn decimal_u64(text: &str) -> Option<u64> {
    text.bytes().all(|byte| byte.is_ascii_digit()).then(|| text.parse().ok())?
}

/// The Damm check digit, which catches any one wrong digit and any swap of neighbours.
fn damm(number: u64) -> u8 {
    const QUASIGROUP: [&[u8; 10]; 10] = [
        b"0317598642",
        b"7092154863",
        b"4206871359",
        b"1750983426",
        b"6123045978",
        b"3674209581",
        b"5869720134",
        b"8945362017",
        b"9438617205",
        b"2581436790",
    ];
    number.to_string().bytes().fold(0, |row, digit| QUASIGROUP[usize::from(row)][usize::from(digit - b'0')] - b'0')
}
