//! What is kept of a receiver's refusal. It is stored and logged, so it is short, on one line, and free of secrets.

use base64::{Engine, engine::general_purpose::STANDARD};
use percent_encoding::percent_decode_str;
use url::Url;

use crate::domain::Endpoint;

const EXCERPT_CHARS: usize = 200;
/// A shorter word, such as `Bearer`, is no secret.
const SHORTEST_SECRET: usize = 7;

pub(super) fn excerpt(text: &str) -> String {
    format!("{:.EXCERPT_CHARS$}", text.replace(char::is_control, " ").trim())
}

/// A receiver may quote the request's URL or headers.
pub(super) fn without_secrets(text: &str, endpoint: &Endpoint, url: &Url) -> String {
    let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let password = decoded(url.password().unwrap_or_default());
    let basic_authorization = STANDARD.encode(format!("{}:{password}", decoded(url.username())));
    let mut secrets = vec![url.query().unwrap_or_default().to_owned(), basic_authorization, password];
    secrets.extend(url.query_pairs().map(|(_, value)| value.into_owned()));
    if endpoint.has_secret_url() {
        secrets.push(url.path().to_owned());
        secrets.extend(url.path().split('/').map(str::to_owned));
    }
    for (_, value) in endpoint.headers.iter() {
        secrets.extend(value.expose().split(' ').map(str::to_owned));
    }

    let mut text = text.to_owned();
    for secret in secrets.iter().filter(|secret| secret.len() >= SHORTEST_SECRET) {
        text = text.replace(secret, "[secret]");
    }
    text
}
