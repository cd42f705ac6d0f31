//! Reads a JSON body, and says exactly what is wrong with it.

use std::{collections::BTreeMap, time::Duration};

use axum::{
    extract::{FromRequest, Request},
    http::StatusCode,
};
use futures_util::StreamExt;
use serde::{Deserialize, Deserializer, de::DeserializeOwned};
use serde_json::value::RawValue;
use serde_path_to_error::Segment;
use sha2::{Digest, Sha256};
use tokio::time::timeout;

use super::{ApiError, Result, field_names::field_names};
use crate::domain::Note;

pub(super) const MAX_BODY_BYTES: usize = 64 * 1024;
/// A body that is too large is still read this far, so that its sender gets to see the refusal.
const MAX_DISCARDED_BYTES: usize = 16 << 20;
const BODY_TIME: Duration = Duration::from_secs(10);
const BYTE_ORDER_MARK: char = '\u{feff}';
const MAX_DEPTH: usize = 32;
const MAX_UNKNOWN_FIELDS_NAMED: usize = 20;

/// A JSON object, whatever the `Content-Type`. No body at all reads as `{}`.
pub(crate) struct Body<T, const MAX_BYTES: usize = MAX_BODY_BYTES> {
    pub fields: T,
    /// The same for two bodies that differ only in spacing and the order of their fields.
    pub fingerprint: String,
}

/// The body of an action that takes none.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Nothing {}

/// The body of an action that takes only a note.
#[derive(Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Remark {
    pub note: Option<Note>,
}

impl<S: Sync, T: DeserializeOwned, const MAX_BYTES: usize> FromRequest<S> for Body<T, MAX_BYTES> {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        let Ok(bytes) = timeout(BODY_TIME, read(request, MAX_BYTES)).await else {
            let why = "the body took too long to arrive";
            return Err(ApiError::new(StatusCode::REQUEST_TIMEOUT, "request_timeout", why));
        };
        let bytes = bytes?;
        let json = json_text(&bytes)?;

        let fingerprint = fingerprint(json)?;
        if !json.starts_with('{') {
            return Err(ApiError::invalid("invalid_json", "the body must be a JSON object"));
        }
        Ok(Self { fields: parse(json)?, fingerprint })
    }
}

async fn read(request: Request, max_bytes: usize) -> Result<Vec<u8>> {
    let mut chunks = request.into_body().into_data_stream();
    let mut bytes = Vec::new();
    let mut length = 0;
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|_| ApiError::invalid("invalid_json", "the body was cut short"))?;
        length += chunk.len();
        if length <= max_bytes {
            bytes.extend_from_slice(&chunk);
        }
        if length > MAX_DISCARDED_BYTES {
            break;
        }
    }

    if length > max_bytes {
        let why = format!("the body is too large: the limit is {max_bytes} bytes");
        return Err(ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "body_too_large", why));
    }
    Ok(bytes)
}

fn json_text(bytes: &[u8]) -> Result<&str> {
    let text = str::from_utf8(bytes).map_err(|_| ApiError::invalid("invalid_json", "the body is not UTF-8"))?;
    match text.trim_start_matches(BYTE_ORDER_MARK).trim() {
        "" | "null" => Ok("{}"),
        json => Ok(json),
    }
}

fn parse<T: DeserializeOwned>(json: &str) -> Result<T> {
    let mut deserializer = serde_json::Deserializer::from_str(json);
    serde_path_to_error::deserialize(&mut deserializer).map_err(|error| explain(&error, json, field_names::<T>()))
}

fn explain(error: &serde_path_to_error::Error<serde_json::Error>, json: &str, known: &[&str]) -> ApiError {
    let message = without_position(error.inner());
    match error.path().iter().next() {
        // The fault is the object's own, such as a missing field.
        None => ApiError::invalid("invalid_field", message),
        Some(Segment::Map { key }) if !known.contains(&key.as_str()) => unknown_fields(json, known),
        Some(_) => {
            let field = error.path().to_string();
            ApiError::invalid(code_for(&field), format!("{field}: {message:.500}"))
        }
    }
}

/// The field's name says where the fault is better than a line and a column do.
fn without_position(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let position = format!(" at line {} column {}", error.line(), error.column());
    message.strip_suffix(&position).unwrap_or(&message).to_owned()
}

/// serde stops at the first unknown field. This names the others too.
fn unknown_fields(json: &str, known: &[&str]) -> ApiError {
    let given: BTreeMap<String, &RawValue> = serde_json::from_str(json).unwrap_or_default();
    let unknown = given.keys().filter(|name| !known.contains(&name.as_str()));
    let named: Vec<_> = unknown.take(MAX_UNKNOWN_FIELDS_NAMED).map(|name| format!("`{name:.80}`")).collect();

    let expected = match known {
        [] => "none".to_owned(),
        [only] => format!("`{only}`"),
        [first, second] => format!("`{first}` or `{second}`"),
        _ => format!("one of `{}`", known.join("`, `")),
    };
    ApiError::invalid("unknown_field", format!("unknown field {}; expected {expected}", named.join(", ")))
}

/// A field that has a code of its own keeps it, however it is wrong.
fn code_for(field: &str) -> &'static str {
    match field {
        "memo_type" => "invalid_memo",
        "ttl_secs" | "expires_at" => "invalid_ttl",
        "asset" => "unsupported_asset",
        "url" | "webhook_url" => "invalid_webhook_url",
        "destination" => "invalid_destination",
        "algorithm" => "invalid_algorithm",
        "secret" | "webhook_secret" => "invalid_secret",
        _ => "invalid_field",
    }
}

fn not_json(error: serde_json::Error) -> ApiError {
    ApiError::invalid("invalid_json", format!("the body is not valid JSON: {error}"))
}

fn fingerprint(json: &str) -> Result<String> {
    let value = serde_json::from_str(json).map_err(not_json)?;
    let mut hash = Sha256::new();
    digest(value, &mut hash, None, 0)?;
    Ok(hex::encode(hash.finalize()))
}

/// Hashes a value with its fields sorted and its numbers as written, and bounds its depth.
/// `top_field` is the field of the body that holds the value.
fn digest(value: &RawValue, hash: &mut Sha256, top_field: Option<&str>, depth: usize) -> Result<()> {
    let json = value.get();
    if json.starts_with(['{', '[']) && depth > MAX_DEPTH {
        let why = format!("{:.80} is nested more than {MAX_DEPTH} levels deep", top_field.unwrap_or_default());
        return Err(ApiError::invalid("nested_too_deeply", why.trim()));
    }

    if json.starts_with('{') {
        let fields: BTreeMap<String, &RawValue> = serde_json::from_str(json).map_err(not_json)?;
        hash.update("{");
        for (name, field) in &fields {
            digest_name(name, hash);
            let top_field = if depth == 0 { Some(name.as_str()) } else { top_field };
            digest(field, hash, top_field, depth + 1)?;
        }
    } else if json.starts_with('[') {
        let items: Vec<&RawValue> = serde_json::from_str(json).map_err(not_json)?;
        hash.update("[");
        for item in items {
            // Fingerprints are stored, and in them an item is a field without a name.
            digest_name("", hash);
            digest(item, hash, top_field, depth + 1)?;
        }
    } else {
        hash.update(json);
    }
    hash.update(";");
    Ok(())
}

fn digest_name(name: &str, hash: &mut Sha256) {
    hash.update(name.len().to_le_bytes());
    hash.update(name);
}

/// For a field of a `PATCH`, where null clears a value and absence leaves it.
pub(super) fn nullable<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    field: D,
) -> Result<Option<Option<T>>, D::Error> {
    Option::deserialize(field).map(Some)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    #[expect(dead_code)]
    struct Example {
        url: String,
        #[serde(rename = "type")]
        name: Option<String>,
        ttl_secs: Option<u64>,
    }

    #[test]
    fn a_refusal_names_the_fields_at_fault() {
        let cases = [
            (
                r#"{"b":1,"url":"","a":2}"#,
                "unknown_field",
                "unknown field `a`, `b`; expected one of `url`, `type`, `ttl_secs`",
            ),
            (r#"{"ttl_secs":true,"a":2}"#, "invalid_ttl", "ttl_secs: invalid type: boolean `true`, expected u64"),
            ("{}", "invalid_field", "missing field `url`"),
            (r#"{"url":"","url":""}"#, "invalid_field", "duplicate field `url`"),
        ];
        for (json, code, message) in cases {
            let error = parse::<Example>(json).err().unwrap();
            assert_eq!(error.code, code, "{json}");
            assert_eq!(error.error, message, "{json}");
        }
    }

    #[test]
    fn an_action_expects_no_fields() {
        let error = parse::<Nothing>(r#"{"a":1}"#).err().unwrap();
        assert_eq!(error.error, "unknown field `a`; expected none");
    }
}
