//! Reads a JSON body, and says exactly what is wrong with it.

use std::{collections::BTreeMap, time::Duration};

use axum::{
    extract::{FromRequest, Request},
    http::StatusCode,
};
use futures_util::StreamExt;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use super::{ApiError, Result};

const MAX_BODY_BYTES: usize = 64 * 1024;
/// A body that is too large is still read this far, so that its sender gets to see the refusal.
const MAX_DISCARDED_BYTES: usize = 16 << 20;
const BODY_TIME: Duration = Duration::from_secs(10);
const MAX_DEPTH: usize = 32;

/// A JSON object, whatever the `Content-Type`. No body at all reads as `{}`.
pub(super) struct Body<T> {
    pub fields: T,
    /// The same for two bodies that differ only in spacing and the order of their fields.
    pub fingerprint: String,
}

/// The body of an action that takes none.
#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Nothing {}

impl<S: Sync, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        let too_slow =
            |_| ApiError::new(StatusCode::REQUEST_TIMEOUT, "request_timeout", "the body took too long to arrive");
        let bytes = tokio::time::timeout(BODY_TIME, read(request)).await.map_err(too_slow)??;
        let text =
            std::str::from_utf8(&bytes).map_err(|_| ApiError::invalid("invalid_json", "the body is not UTF-8"))?;
        let text = Some(text.trim_start_matches('\u{feff}').trim())
            .filter(|text| !matches!(*text, "" | "null"))
            .unwrap_or("{}");

        let mut hash = Sha256::new();
        digest(serde_json::from_str(text).map_err(not_json)?, &mut hash, "", 0)?;
        if !text.starts_with('{') {
            return Err(ApiError::invalid("invalid_json", "the body must be a JSON object"));
        }
        let fields =
            serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(text)).map_err(|error| {
                let (field, message) = (error.path().to_string(), error.inner().to_string());
                let message = message.rsplit_once(" at line ").map_or(message.as_str(), |(message, _)| message);
                match field.as_str() {
                    _ if message.starts_with("unknown field") => unknown_fields(text, message),
                    "." => ApiError::invalid("invalid_field", message),
                    field => ApiError::invalid(code_for(field), format!("{field}: {message:.500}")),
                }
            })?;
        Ok(Self { fields, fingerprint: hex::encode(hash.finalize()) })
    }
}

/// serde stops at the first, but lists the fields that it expected, which tells the others too.
fn unknown_fields(json: &str, message: &str) -> ApiError {
    let expected = message.rsplit_once(", expected ").map_or("none", |(_, expected)| expected);
    let given: BTreeMap<String, &RawValue> = serde_json::from_str(json).unwrap_or_default();
    let unknown: Vec<_> =
        given.keys().map(|name| format!("`{name:.80}`")).filter(|name| !expected.contains(name)).take(20).collect();
    ApiError::invalid("unknown_field", format!("unknown field {}; expected {expected}", unknown.join(", ")))
}

/// A field that has a code of its own keeps it, however it is wrong.
fn code_for(field: &str) -> &'static str {
    match field {
        "memo_type" => "invalid_memo",
        "ttl_secs" => "invalid_ttl",
        "asset" => "unsupported_asset",
        "url" | "webhook_url" => "invalid_webhook_url",
        "destination" => "invalid_destination",
        "algorithm" => "invalid_algorithm",
        "secret" | "webhook_secret" => "invalid_secret",
        _ => "invalid_field",
    }
}

async fn read(request: Request) -> Result<Vec<u8>> {
    let (mut chunks, mut bytes, mut length) = (request.into_body().into_data_stream(), Vec::new(), 0);
    while length <= MAX_DISCARDED_BYTES
        && let Some(chunk) = chunks.next().await
    {
        let chunk = chunk.map_err(|_| ApiError::invalid("invalid_json", "the body was cut short"))?;
        length += chunk.len();
        if length <= MAX_BODY_BYTES {
            bytes.extend_from_slice(&chunk);
        }
    }
    let too_large = || {
        ApiError::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            "body_too_large",
            format!("the body is too large: the limit is {MAX_BODY_BYTES} bytes"),
        )
    };
    (length <= MAX_BODY_BYTES).then_some(bytes).ok_or_else(too_large)
}

fn not_json(error: serde_json::Error) -> ApiError {
    ApiError::invalid("invalid_json", format!("the body is not valid JSON: {error}"))
}

/// Hashes a value with its fields sorted and its numbers as written, and bounds its depth.
fn digest(value: &RawValue, hash: &mut Sha256, top_field: &str, depth: usize) -> Result<()> {
    let json = value.get();
    let children: Vec<(String, &RawValue)> = match json.as_bytes().first() {
        Some(b'{' | b'[') if depth > MAX_DEPTH => {
            return Err(ApiError::invalid(
                "nested_too_deeply",
                format!("{top_field:.80} is nested more than {MAX_DEPTH} levels deep").trim(),
            ));
        }
        Some(b'{') => serde_json::from_str::<BTreeMap<_, _>>(json).map_err(not_json)?.into_iter().collect(),
        Some(b'[') => serde_json::from_str::<Vec<_>>(json)
            .map_err(not_json)?
            .into_iter()
            .map(|item| (String::new(), item))
            .collect(),
        _ => Vec::new(),
    };
    hash.update(if json.starts_with(['{', '[']) { &json[..1] } else { json });
    for (name, child) in &children {
        hash.update(name.len().to_le_bytes());
        hash.update(name);
        digest(child, hash, if depth == 0 { name } else { top_field }, depth + 1)?;
    }
    hash.update(";");
    Ok(())
}

/// For a field of a `PATCH`, where null clears a value and absence leaves it.
pub(super) fn nullable<'de, D: serde::Deserializer<'de>, T: serde::Deserialize<'de>>(
    field: D,
) -> Result<Option<Option<T>>, D::Error> {
    serde::Deserialize::deserialize(field).map(Some)
}
