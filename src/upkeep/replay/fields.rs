//! Reads the JSON that users write for a replay, a field at a time.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Context, Result, anyhow};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::value::RawValue;

/// An object whose values are kept as written, so that an amount loses no digit.
pub(super) type RawFields = BTreeMap<String, Box<RawValue>>;

/// A file's text, without a byte order mark.
pub fn read(path: &Path) -> Result<String> {
    let text = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// An error names the field.
pub(super) fn parse<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str::<IgnoredAny>(json).context("it is not valid JSON")?;
    let mut deserializer = serde_json::Deserializer::from_str(json);
    serde_path_to_error::deserialize(&mut deserializer).map_err(|error| anyhow!("{error}"))
}

fn take_field(fields: &mut RawFields, name: &str) -> Option<Box<RawValue>> {
    fields.remove(name).filter(|json| json.get() != "null")
}

/// An id that is not a string, such as a number, is taken as written.
pub(super) fn take_id(fields: &mut RawFields) -> Option<String> {
    let json = take_field(fields, "id")?;
    Some(parse(json.get()).unwrap_or_else(|_| json.get().to_owned()))
}

pub(super) fn take<T: DeserializeOwned>(fields: &mut RawFields, name: &'static str) -> Result<Option<T>> {
    let Some(json) = take_field(fields, name) else { return Ok(None) };
    Ok(Some(parse(json.get()).context(name)?))
}
