//! What a payer says of themselves, where a link asks. Nothing of it is verified.

use serde::Serialize;

named_enum! {
    /// What a link can ask its payer for.
    Detail, "detail" {
        Email = "email",
        Name = "name",
        Note = "note",
    }
}

impl Detail {
    pub fn max_chars(self) -> usize {
        match self {
            Self::Email => 254,
            Self::Name => 200,
            Self::Note => 500,
        }
    }

    /// `None` for a blank note, which alone may be left out.
    fn read(self, typed: &str) -> Result<Option<String>, Self> {
        let text = match self {
            Self::Email | Self::Name => Vec::from_iter(typed.split_whitespace()).join(" "),
            Self::Note => Vec::from_iter(typed.trim().lines()).join("\n").replace('\t', " "),
        };
        let is_plain = !text.contains(|letter: char| letter.is_control() && letter != '\n');
        let is_answer = match self {
            Self::Email => looks_like_email(&text),
            Self::Name => !text.is_empty(),
            Self::Note => true,
        };
        if !is_plain || !is_answer || text.chars().count() > self.max_chars() {
            return Err(self);
        }
        Ok(Some(text).filter(|text| !text.is_empty()))
    }
}

fn looks_like_email(text: &str) -> bool {
    let Some((mailbox, domain)) = text.split_once('@') else { return false };
    let is_domain = domain.contains('.') && !domain.contains('@') && !domain.split('.').any(str::is_empty);
    is_domain && !mailbox.is_empty() && !text.contains([' ', ',', ';', '<', '>'])
}

/// What the payer has typed into a link's form. It is not verified.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, utoipa::ToSchema)]
pub struct PayerDetails {
    #[serde(rename = "email")]
    pub payer_email: Option<String>,
    #[serde(rename = "name")]
    pub payer_name: Option<String>,
    #[serde(rename = "note")]
    pub payer_note: Option<String>,
}

impl PayerDetails {
    /// Only what is `asked` is kept. The error is the first answer that will not do.
    pub fn read(asked: &[Detail], typed: impl Fn(Detail) -> String) -> Result<Self, Detail> {
        let answer = |detail| if asked.contains(&detail) { detail.read(&typed(detail)) } else { Ok(None) };
        Ok(Self {
            payer_email: answer(Detail::Email)?,
            payer_name: answer(Detail::Name)?,
            payer_note: answer(Detail::Note)?,
        })
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

#[cfg(test)]
mod tests {
    use super::Detail::*;

    #[test]
    fn an_answer_is_tidied_or_refused() {
        let long = "é".repeat(501);
        let cases = [
            (Email, " Ana+shop@Example.com\n", Ok(Some("Ana+shop@Example.com"))),
            (Email, "", Err(Email)),
            (Email, "ana@example", Err(Email)),
            (Email, "ana@example.", Err(Email)),
            (Email, "ana@example.com,bo@example.com", Err(Email)),
            (Email, "ana@example.com\r\nBcc: bo", Err(Email)),
            (Name, " Ana \t de\nSá ", Ok(Some("Ana de Sá"))),
            (Name, " ", Err(Name)),
            (Name, "Ana\0", Err(Name)),
            (Note, "Ring\r\ntwice\r\n", Ok(Some("Ring\ntwice"))),
            (Note, " ", Ok(None)),
            (Note, &long[2..], Ok(Some(&long[2..]))),
            (Note, &long, Err(Note)),
        ];
        for (detail, typed, expected) in cases {
            assert_eq!(detail.read(typed), expected.map(|text| text.map(str::to_owned)), "{typed:?}");
        }
    }
}
