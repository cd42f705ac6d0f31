//! How domain types are kept in columns, which are only ever integers or text.

use std::{borrow::Cow, collections::BTreeMap, time::Duration};

use serde::{Serialize, de::DeserializeOwned};

use crate::domain::{
    Account, Address, AddressId, AddressStatus, AdjustmentId, AdjustmentKind, AlertKind, AlertStatus, Algorithm,
    Amount, Asset, Attempt, BindingId, BindingStatus, Color, Currency, DeliveryId, DeliveryStatus, Destination,
    Direction, DiscrepancyId, DisputeId, DoubtStatus, EndpointId, EventFilter, EventId, ExtraHeaders, Fault, Found,
    IntentId, KeyId, LinkId, LinkStatus, LinkTerms, Logo, Memo, MerchantId, Method, PaymentOption, PayoutId,
    PayoutKind, PayoutStatus, Position, Price, ProfileName, Reason, Reference, Role, Secret, State, Time, TransferId,
    TransferStatus, WatchScope, Word, webhooks::summary::SummaryLine,
};
use crate::store::Result;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value<'a> {
    Null,
    Int(i64),
    Text(Cow<'a, str>),
}

impl Value<'_> {
    pub fn into_owned(self) -> Value<'static> {
        match self {
            Self::Null => Value::Null,
            Self::Int(number) => Value::Int(number),
            Self::Text(text) => Value::Text(Cow::Owned(text.into_owned())),
        }
    }

    fn int(&self) -> Option<i64> {
        match self {
            Self::Int(number) => Some(*number),
            _ => None,
        }
    }

    fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    fn json<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_str(self.text()?).ok()
    }
}

pub trait Row {
    fn get(&self, column: usize) -> Result<Value<'_>>;
}

pub trait ToValue {
    fn to_value(&self) -> Value<'_>;
}

pub trait FromValue: Sized {
    /// `None` if the column holds something else.
    fn from_value(value: Value<'_>) -> Option<Self>;
}

/// Each line is a type, how it is written to a column, and how it is read from one.
macro_rules! column {
    ($($kind:ty: |$this:ident| $to:expr, |$value:ident| $from:expr;)+) => {$(
        impl ToValue for $kind {
            fn to_value(&self) -> Value<'_> {
                let $this = self;
                $to
            }
        }

        impl FromValue for $kind {
            fn from_value($value: Value<'_>) -> Option<Self> {
                $from
            }
        }
    )+};
}

column! {
    i64: |number| Value::Int(*number), |value| value.int();
    u32: |number| Value::Int((*number).into()), |value| value.int()?.try_into().ok();
    bool: |flag| Value::Int((*flag).into()), |value| Some(value.int()? != 0);
    Time: |time| Value::Int(time.millis()), |value| value.int().map(Time::from_millis);
    Position: |position| Value::Int(position.0), |value| value.int().map(Position);
    Amount: |amount| Value::Text(amount.to_string().into()), |value| Amount::parse_signed(value.text()?).ok();
    String: |text| text.as_str().to_value(), |value| value.text().map(str::to_owned);
    Secret: |secret| secret.expose().to_value(), |value| value.text().map(Secret::new);
    Found: |found| json(found), |value| value.json();
    Vec<Word>: |words| json(words), |value| value.json();
    Vec<SummaryLine>: |lines| json(lines), |value| value.json();
    LinkTerms: |terms| json(terms), |value| value.json();
    Vec<PaymentOption>: |options| json(options), |value| value.json();
    Vec<Attempt>: |history| json_of_history(history), |value| history_in(&value);
    Vec<Asset>: |assets| spaced(assets), |value| value.text()?.split(' ').map(|asset| asset.parse().ok()).collect();
    EventFilter:
        |filter| spaced(filter.entries()),
        |value| Some(EventFilter(value.text()?.split_whitespace().map(str::to_owned).collect()));
    ExtraHeaders:
        |headers| json(&BTreeMap::from_iter(headers.iter().map(|(name, value)| (name, value.expose())))),
        |value| value.json().map(ExtraHeaders);
    Vec<(Secret, Time)>:
        |secrets| json(&Vec::from_iter(secrets.iter().map(|(secret, until)| (secret.expose(), until)))),
        |value| value.json();
}

fn json(value: &impl Serialize) -> Value<'static> {
    Value::Text(serde_json::to_string(value).expect("columns hold text and numbers").into())
}

fn spaced(words: &[impl ToString]) -> Value<'static> {
    let words: Vec<_> = words.iter().map(ToString::to_string).collect();
    Value::Text(words.join(" ").into())
}

/// An attempt is its fields in their order, with the time in milliseconds. Names would take more room than the values.
fn json_of_history(history: &[Attempt]) -> Value<'static> {
    let stored = history.iter().map(|it| (it.at.millis(), it.status_code, it.duration_ms, &it.error, &it.url));
    json(&Vec::from_iter(stored))
}

fn history_in(value: &Value<'_>) -> Option<Vec<Attempt>> {
    let mut history = Vec::new();
    for (at, status_code, duration_ms, error, url) in value.json::<Vec<_>>()? {
        history.push(Attempt { at: Time::from_millis(at), status_code, duration_ms, error, url });
    }
    Some(history)
}

/// Wrappers around text, which was checked before it was stored.
macro_rules! wrapped {
    ($($kind:ident),+) => {
        column! { $($kind: |this| this.as_str().to_value(), |value| value.text().map($kind::unchecked);)+ }
    };
}

/// Enums, kept by the names of their variants.
macro_rules! named {
    ($($kind:ty),+) => {
        column! { $($kind: |this| this.as_str().to_value(), |value| value.text()?.parse().ok();)+ }
    };
}

/// Kept as the text that they print and parse.
macro_rules! displayed {
    ($($kind:ty),+) => {
        column! { $($kind: |this| Value::Text(this.to_string().into()), |value| value.text()?.parse().ok();)+ }
    };
}

wrapped!(
    AdjustmentId,
    DiscrepancyId,
    DisputeId,
    AddressId,
    LinkId,
    Account,
    Address,
    BindingId,
    Color,
    Currency,
    DeliveryId,
    EndpointId,
    EventId,
    IntentId,
    KeyId,
    MerchantId,
    PayoutId,
    Reference,
    TransferId
);
named!(
    AdjustmentKind,
    AddressStatus,
    LinkStatus,
    AlertKind,
    AlertStatus,
    Algorithm,
    BindingStatus,
    DeliveryStatus,
    Direction,
    DoubtStatus,
    Fault,
    Method,
    PayoutKind,
    PayoutStatus,
    ProfileName,
    Reason,
    Role,
    State,
    TransferStatus
);
// A muxed id fills all 64 bits, one more than a column's integer has.
displayed!(u64, Asset, Destination, Logo, Memo, Price, WatchScope);

impl ToValue for str {
    fn to_value(&self) -> Value<'_> {
        Value::Text(self.into())
    }
}

impl ToValue for usize {
    fn to_value(&self) -> Value<'_> {
        Value::Int(i64::try_from(*self).unwrap_or(i64::MAX))
    }
}

/// In milliseconds, as times are, so that a statement can add the two.
impl ToValue for Duration {
    fn to_value(&self) -> Value<'_> {
        Value::Int(i64::try_from(self.as_millis()).unwrap_or(i64::MAX))
    }
}

impl ToValue for Value<'_> {
    fn to_value(&self) -> Value<'_> {
        match self {
            Self::Null => Value::Null,
            Self::Int(number) => Value::Int(*number),
            Self::Text(text) => Value::Text(Cow::Borrowed(text)),
        }
    }
}

impl<T: ToValue + ?Sized> ToValue for &T {
    fn to_value(&self) -> Value<'_> {
        (*self).to_value()
    }
}

impl<T: ToValue> ToValue for Option<T> {
    fn to_value(&self) -> Value<'_> {
        self.as_ref().map_or(Value::Null, T::to_value)
    }
}

impl<T: FromValue> FromValue for Option<T> {
    fn from_value(value: Value<'_>) -> Option<Self> {
        if value == Value::Null {
            return Some(None);
        }
        let present = T::from_value(value)?;
        Some(Some(present))
    }
}
