//! The entries of a form. Fields that a page does not know are not its concern.

use axum::{
    body::{Bytes, to_bytes},
    extract::{FromRequest, Request},
    http::{StatusCode, Uri},
};
use url::form_urlencoded;

use crate::http::{ApiError, Result};

/// The longest answers to a link's questions, in the letters that take most room, have 12 KiB.
const MAX_BYTES: usize = 16 * 1024;

#[derive(Default)]
pub(in crate::http) struct Form(Bytes);

impl<S: Sync> FromRequest<S> for Form {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        let body = to_bytes(request.into_body(), MAX_BYTES).await;
        body.map(Self).map_err(|_| ApiError::plain(StatusCode::PAYLOAD_TOO_LARGE))
    }
}

impl Form {
    pub fn in_query(uri: &Uri) -> Self {
        Self(uri.query().unwrap_or_default().to_owned().into())
    }

    /// Empty if there is no such field.
    pub fn text(&self, name: &str) -> String {
        self.field(name).unwrap_or_default()
    }

    /// Every value of a field that may be repeated, trimmed. A blank one counts as absent.
    pub fn all(&self, wanted: &str) -> Vec<String> {
        let given = form_urlencoded::parse(&self.0).filter(|(name, _)| name == wanted);
        given.map(|(_, value)| value.trim().to_owned()).filter(|value| !value.is_empty()).collect()
    }

    pub fn field(&self, wanted: &str) -> Option<String> {
        form_urlencoded::parse(&self.0).find(|(name, _)| name == wanted).map(|(_, value)| value.into_owned())
    }
}
