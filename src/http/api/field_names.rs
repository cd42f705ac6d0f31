//! Asks a struct which fields it reads.

use serde::{
    Deserializer,
    de::{DeserializeOwned, Error as _, Visitor, value::Error},
    forward_to_deserialize_any,
};

/// The names as they are written in JSON. Empty if `T` is not a struct.
pub(super) fn field_names<T: DeserializeOwned>() -> &'static [&'static str] {
    let mut recorder = Recorder { names: &[] };
    // This always fails, as the recorder has no data to give.
    T::deserialize(&mut recorder).ok();
    recorder.names
}

/// Keeps the list that a derived `Deserialize` hands to `deserialize_struct`.
struct Recorder {
    names: &'static [&'static str],
}

impl<'de> Deserializer<'de> for &mut Recorder {
    type Error = Error;

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.names = fields;
        self.deserialize_any(visitor)
    }

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        Err(Error::custom("there is no data"))
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}
