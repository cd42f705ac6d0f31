//! How domain types are kept in columns, which are only ever integers or text.

use std::{borrow::Cow, time::Duration};

use crate::domain::{
    Account, Address, AddressId, AddressStatus, AdjustmentId, AdjustmentKind, Algorithm, Amount, Asset, AssetList,
    BindingId, BindingStatus, Color, DeliveryId, DeliveryStatus, Destination, Direction, DiscrepancyId, EarlierSecrets,
    EndpointId, EventFilter, EventId, ExtraHeaders, Fault, History, IntentId, KeyId, LinkId, LinkStatus, LinkTerms,
    Logo, Memo, MerchantId, Method, PaymentOptions, PayoutId, PayoutKind, PayoutStatus, Position, Price, ProfileName,
    Reason, Reference, Role, Secret, State, Time, TransferId, TransferStatus, WatchScope,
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
    AddressId,
    LinkId,
    Account,
    Address,
    BindingId,
    Color,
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
    Algorithm,
    BindingStatus,
    DeliveryStatus,
    Direction,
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
displayed!(
    u64,
    AssetList,
    LinkTerms,
    Logo,
    PaymentOptions,
    Price,
    Asset,
    EarlierSecrets,
    EventFilter,
    ExtraHeaders,
    History,
    Destination,
    Memo,
    WatchScope
);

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
