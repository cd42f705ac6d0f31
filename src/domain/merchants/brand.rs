//! How a merchant is shown to its payers.

use std::str::FromStr;

use base64::{Engine, engine::general_purpose::STANDARD_NO_PAD};
use sha2::{Digest, Sha256};
use url::Url;

use crate::domain::{MerchantId, Refusal, bounded_text};

const MAX_NAME_CHARS: usize = 200;
const MAX_URL_CHARS: usize = 2048;
pub const MAX_LOGO_BYTES: usize = 256 * 1024;

#[derive(Clone, Debug)]
pub struct Brand {
    pub merchant: MerchantId,
    pub name: Option<String>,
    pub support_url: Option<String>,
    pub color: Option<Color>,
    /// The [`Logo::digest`] of its logo.
    pub logo: Option<String>,
}

impl Brand {
    pub fn plain(merchant: MerchantId) -> Self {
        Self { merchant, name: None, support_url: None, color: None, logo: None }
    }

    pub fn shown_name(&self) -> &str {
        self.name.as_deref().unwrap_or(self.merchant.as_str())
    }
}

/// For each field, `None` leaves it as it is, and `Some(None)` clears it.
#[derive(Clone, Debug, Default)]
pub struct BrandChange {
    pub name: Option<Option<String>>,
    pub support_url: Option<Option<String>>,
    pub color: Option<Option<Color>>,
    pub logo: Option<Option<Logo>>,
}

impl BrandChange {
    /// From text as its writer gave it. Blank text clears its field.
    pub fn new(name: Option<&str>, support_url: Option<&str>, color: Option<&str>) -> Result<Self, Refusal> {
        Ok(Self {
            name: name.map(|name| bounded_text("name", Some(name), MAX_NAME_CHARS)).transpose()?,
            support_url: support_url.map(checked_support_url).transpose()?,
            color: color.map(optional_color).transpose()?,
            logo: None,
        })
    }
}

/// Payers follow it, so no scheme that runs code or is sent in the clear will do.
fn checked_support_url(text: &str) -> Result<Option<String>, Refusal> {
    let Some(text) = bounded_text("support_url", Some(text), MAX_URL_CHARS)? else { return Ok(None) };
    match Url::parse(&text) {
        Ok(url) if url.scheme() == "https" => Ok(Some(url.into())),
        Ok(url) if url.scheme() == "mailto" && url.path().contains('@') => Ok(Some(url.into())),
        _ => Err(Refusal::invalid("invalid_field", "support_url must be like https://host/help or mailto:name@host")),
    }
}

fn optional_color(text: &str) -> Result<Option<Color>, Refusal> {
    if text.trim().is_empty() { Ok(None) } else { text.parse().map(Some) }
}

text_type! {
    /// `#rrggbb`, in lower case.
    Color
}

impl FromStr for Color {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let digits = text.trim().trim_start_matches('#').to_ascii_lowercase();
        let is_hex = digits.bytes().all(|byte| byte.is_ascii_hexdigit());
        let doubled = || digits.chars().flat_map(|digit| [digit, digit]).collect::<String>();
        match digits.len() {
            6 if is_hex => Ok(Self(format!("#{digits}"))),
            3 if is_hex => Ok(Self(format!("#{}", doubled()))),
            _ => Err(Refusal::invalid("invalid_field", "brand_color must be like #0a7d55")),
        }
    }
}

impl Color {
    pub fn digits(&self) -> &str {
        self.0.trim_start_matches('#')
    }

    /// Whether black text on it has more contrast than white, by the relative luminance of WCAG 2.
    pub fn is_light(&self) -> bool {
        let channels = hex::decode(self.digits()).unwrap_or_default();
        let linear = channels.into_iter().map(|channel| (f64::from(channel) / 255.0).powf(2.2));
        let luminance: f64 = linear.zip([0.2126, 0.7152, 0.0722]).map(|(light, weight)| light * weight).sum();
        luminance > 0.179
    }
}

/// A PNG, JPEG or WebP image. SVG is left out because it can hold a script.
#[derive(Clone, Debug)]
pub struct Logo {
    pub media_type: &'static str,
    pub bytes: Vec<u8>,
}

impl Logo {
    pub fn new(bytes: Vec<u8>) -> Result<Self, Refusal> {
        if bytes.len() > MAX_LOGO_BYTES {
            return Err(Refusal::invalid("invalid_field", format!("logo is larger than {MAX_LOGO_BYTES} bytes")));
        }
        let media_type = match bytes.as_slice() {
            [0x89, b'P', b'N', b'G', ..] => "image/png",
            [0xff, 0xd8, 0xff, ..] => "image/jpeg",
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "image/webp",
            _ => return Err(Refusal::invalid("invalid_field", "logo must be a PNG, JPEG or WebP image")),
        };
        Ok(Self { media_type, bytes })
    }

    /// Changes with the image, so that its URL can be cached for good.
    pub fn digest(&self) -> String {
        hex::encode(&Sha256::digest(&self.bytes)[..16])
    }
}

/// Base64, alone or as a `data:` URL.
impl FromStr for Logo {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let encoded = text.rsplit_once("base64,").map_or(text, |(_, encoded)| encoded);
        let unbroken: String = encoded.split_whitespace().collect();
        let decoded = STANDARD_NO_PAD.decode(unbroken.trim_end_matches('='));
        Self::new(decoded.map_err(|_| Refusal::invalid("invalid_field", "logo must be base64, or a data: URL"))?)
    }
}

impl std::fmt::Display for Logo {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&STANDARD_NO_PAD.encode(&self.bytes))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_color_is_read_as_people_write_it() {
        let cases = [
            (" #0A7D55 ", Some(("#0a7d55", false))),
            ("ffd400", Some(("#ffd400", true))),
            ("#FA0", Some(("#ffaa00", true))),
            ("red", None),
            ("#12345;", None),
        ];
        for (text, expected) in cases {
            let color = text.parse::<Color>().ok();
            assert_eq!(color.as_ref().map(|color| (color.as_str(), color.is_light())), expected, "{text}");
        }
    }

    #[test]
    fn support_is_reached_by_https_or_mail() {
        let cases = [
            ("HTTPS://Example.com/help", true),
            ("mailto:help@example.com", true),
            ("http://example.com", false),
            ("javascript:alert(1)", false),
            ("help@example.com", false),
            ("mailto:", false),
        ];
        for (text, is_taken) in cases {
            assert_eq!(checked_support_url(text).is_ok(), is_taken, "{text}");
        }
    }

    #[test]
    fn a_logo_is_known_by_its_bytes_and_not_by_its_label() {
        let cases = [
            ("iVBORw0KGgo=", Some("image/png")),
            ("data:image/png;base64,/9j/\r\n4AAQ", Some("image/jpeg")),
            ("UklGRgAAAABXRUJQ", Some("image/webp")),
            ("data:image/png;base64,PHN2Zy8+", None),
            ("logo.png", None),
        ];
        for (text, expected) in cases {
            assert_eq!(text.parse::<Logo>().ok().map(|logo| logo.media_type), expected, "{text}");
        }
    }
}
