//! Why a request is turned down.

/// A request that the rules do not allow. Nothing was changed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    pub kind: RefusalKind,
    /// Stable, for programs to branch on.
    pub code: &'static str,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RefusalKind {
    /// Wrong whatever is stored.
    Invalid,
    /// Wrong for the present state of things.
    Conflict,
    NotFound,
    /// Something that it needs cannot be had just now.
    Unavailable,
    /// Too many like it have been made.
    Limited,
}

impl Refusal {
    pub fn invalid(code: &'static str, message: impl Into<String>) -> Self {
        Self { kind: RefusalKind::Invalid, code, message: message.into() }
    }

    pub fn conflict(code: &'static str, message: impl Into<String>) -> Self {
        Self { kind: RefusalKind::Conflict, code, message: message.into() }
    }

    /// What a person was shown, and has confirmed, is no longer so.
    pub(crate) fn changed(message: impl Into<String>) -> Self {
        Self::conflict("changed", message)
    }

    pub(crate) fn unavailable(code: &'static str, message: impl Into<String>) -> Self {
        Self { kind: RefusalKind::Unavailable, code, message: message.into() }
    }

    pub(crate) fn limited(code: &'static str, message: impl Into<String>) -> Self {
        Self { kind: RefusalKind::Limited, code, message: message.into() }
    }

    /// For a code such as `payment_not_found`, whose words are also the message.
    pub fn not_found(code: &'static str) -> Self {
        Self { kind: RefusalKind::NotFound, code, message: code.replace('_', " ") }
    }
}

/// Trims an optional text field and holds it to `max_chars`. Blank counts as absent.
pub fn bounded_text(field: &str, text: Option<&str>, max_chars: usize) -> Result<Option<String>, Refusal> {
    let text = text.unwrap_or_default().trim();
    if text.is_empty() {
        return Ok(None);
    }
    if text.chars().count() > max_chars {
        return Err(Refusal::invalid("invalid_field", format!("{field} is longer than {max_chars} characters")));
    }
    if text.contains('\0') {
        return Err(Refusal::invalid("invalid_field", format!("{field} contains a NUL character")));
    }
    Ok(Some(text.to_owned()))
}
