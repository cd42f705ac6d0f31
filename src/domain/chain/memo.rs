//! Memos, and the references by which they are compared.

use std::{fmt, str::FromStr};

use base64::{
    Engine,
    engine::general_purpose::{STANDARD, STANDARD_NO_PAD},
};
use serde_json::value::RawValue;

use crate::domain::{Refusal, TxContext};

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
        let ours = self.characters();
        let theirs = other.characters();
        if ours == theirs {
            return false;
        }

        // The slip, if there is only one, is where the two first differ.
        let in_common = ours.iter().zip(&theirs).take_while(|(our, their)| our == their).count();
        let ours = &ours[in_common..];
        let theirs = &theirs[in_common..];

        let one_is_wrong = ours.get(1..) == theirs.get(1..);
        let one_is_extra = ours.get(1..) == Some(theirs);
        let one_is_missing = theirs.get(1..) == Some(ours);
        one_is_wrong || one_is_extra || one_is_missing || differ_by_first_two_swapped(ours, theirs)
    }

    /// Without the name of its kind, so that a number with a stray letter is still near that number.
    fn characters(&self) -> Vec<char> {
        self.0.chars().skip_while(|c| *c != ':').collect()
    }

    /// All that are one slip from it, where a number slips to digits, and text to digits and plain letters.
    pub fn neighbours(&self) -> Vec<Self> {
        let alphabet = match self.0.split_once(':') {
            Some(("id", _)) => "0123456789",
            Some(("text", _)) => "0123456789abcdefghijklmnopqrstuvwxyz-",
            _ => return Vec::new(),
        };
        let spellings = misspellings(&self.characters()[1..], alphabet);
        let mut neighbours: Vec<_> = spellings.iter().filter_map(|spelling| text_reference(spelling)).collect();
        neighbours.sort();
        neighbours.dedup();
        neighbours.retain(|neighbour| neighbour != self);
        neighbours
    }
}

fn differ_by_first_two_swapped(a: &[char], b: &[char]) -> bool {
    a.len() >= 2 && b.len() >= 2 && a[0] == b[1] && a[1] == b[0] && a[2..] == b[2..]
}

/// `text` with each possible slip. Some come out alike, or unchanged.
fn misspellings(text: &[char], alphabet: &str) -> Vec<String> {
    let mut spellings = Vec::new();
    for place in 0..=text.len() {
        let (head, tail) = text.split_at(place);
        let after_next = tail.get(1..).unwrap_or_default();
        let spelled = |middle: &[char], rest: &[char]| String::from_iter([head, middle, rest].concat());

        let one_missing = spelled(&[], after_next);
        spellings.push(one_missing);

        for letter in alphabet.chars() {
            let one_extra = spelled(&[letter], tail);
            let one_wrong = spelled(&[letter], after_next);
            spellings.extend([one_extra, one_wrong]);
        }

        if let [first, second, rest @ ..] = tail {
            let two_swapped = spelled(&[*second, *first], rest);
            spellings.push(two_swapped);
        }
    }
    spellings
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
        let Some(json) = json else {
            if matches!(kind, Some(MemoType::Hash | MemoType::Return)) {
                return Err(refuse("a hash memo_type needs a memo".into()));
            }
            return Ok(None);
        };

        Self::from_json(json.get(), kind).map(Some).map_err(refuse)
    }

    /// A memo that someone gives, and that a wallet will have to send.
    pub(crate) fn typed(kind: MemoType, text: &str) -> Result<Self, String> {
        let memo = Self::parse(kind, text.trim())?;
        if let Self::Text(text) = &memo {
            check_text(text)?;
        }
        Ok(memo)
    }

    /// Unless `kind` says otherwise, a string is a text memo and a number an id memo.
    fn from_json(json: &str, kind: Option<MemoType>) -> Result<Self, String> {
        if let Ok(text) = serde_json::from_str::<String>(json) {
            return Self::typed(kind.unwrap_or(MemoType::Text), &text);
        }
        if decimal_u64(json).is_some() {
            return Self::typed(kind.unwrap_or(MemoType::Id), json);
        }
        Err("memo must be text, or a whole number that fits 64 bits".into())
    }

    pub fn parse(kind: MemoType, text: &str) -> Result<Self, String> {
        let memo = match kind {
            MemoType::Text => Self::from_bytes(text.as_bytes()),
            MemoType::Id => Self::Id(decimal_u64(text).ok_or("an id memo is a whole number that fits 64 bits")?),
            MemoType::Hash => Self::Hash(parse_hash(text)?),
            MemoType::Return => Self::Return(parse_hash(text)?),
        };
        Ok(memo)
    }

    /// What someone who searches for `text` may mean: a text or id memo, or a hash in hex or base64.
    pub(crate) fn readings_of(text: &str) -> Vec<Self> {
        let kinds = [MemoType::Text, MemoType::Hash];
        kinds.into_iter().filter_map(|kind| Self::parse(kind, text.trim()).ok()).collect()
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
            Self::Text(text) => text_reference(text.trim()),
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

serde_as_text!(Memo);

fn text_reference(text: &str) -> Option<Reference> {
    if text.is_empty() {
        return None;
    }
    if let Some(number) = decimal_u64(text) {
        return Some(Reference::number(number));
    }
    // Through upper case, so that ß meets SS and both sigmas meet.
    let folded = text.to_uppercase().to_lowercase();
    Some(Reference(format!("text:{folded}")))
}

/// Whether a payer could type `text` into a wallet.
fn check_text(text: &str) -> Result<(), String> {
    if text.is_empty() || text.contains(char::is_control) {
        return Err("memo must not be blank or hold control characters".into());
    }
    if text.len() > MAX_TEXT_BYTES {
        return Err(format!("memo has {} bytes; Stellar allows {MAX_TEXT_BYTES}", text.len()));
    }
    Ok(())
}

fn parse_hash(text: &str) -> Result<[u8; 32], &'static str> {
    const NOT_A_HASH: &str = "a hash memo is 32 bytes, in hex or base64";
    let bytes = match hex::decode(text) {
        Ok(bytes) => bytes,
        Err(_) => STANDARD_NO_PAD.decode(text.trim_end_matches('=')).map_err(|_| NOT_A_HASH)?,
    };
    bytes.try_into().map_err(|_| NOT_A_HASH)
}

/// Digits only: `parse` alone would also take a leading `+`.
fn decimal_u64(text: &str) -> Option<u64> {
    if !text.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    text.parse().ok()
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

    let mut check_digit = 0;
    for digit in number.to_string().bytes() {
        let row = QUASIGROUP[usize::from(check_digit)];
        check_digit = row[usize::from(digit - b'0')] - b'0';
    }
    check_digit
}

#[cfg(test)]
mod cases;
