//! The languages of the payer's pages. Each is one catalogue file of phrases.

use std::{collections::BTreeMap, convert::Infallible, fmt, sync::OnceLock};

use axum::{
    extract::FromRequestParts,
    http::{HeaderMap, header, request::Parts},
};

use crate::domain::Price;

/// Starts the key of a phrase that a script shows. The rest names a step, or is the code of an error.
pub(super) const FOR_WALLETS: &str = "wallet_";

/// The first is the default.
static CATALOGUES: [Catalogue; 5] = [
    Catalogue::new("en", include_str!("catalogues/en.toml")),
    Catalogue::new("es", include_str!("catalogues/es.toml")),
    Catalogue::new("pt", include_str!("catalogues/pt.toml")),
    Catalogue::new("fr", include_str!("catalogues/fr.toml")),
    Catalogue::new("de", include_str!("catalogues/de.toml")),
];

struct Catalogue {
    tag: &'static str,
    source: &'static str,
    phrases: OnceLock<BTreeMap<String, String>>,
}

impl Catalogue {
    const fn new(tag: &'static str, source: &'static str) -> Self {
        Self { tag, source, phrases: OnceLock::new() }
    }

    fn phrases(&self) -> &BTreeMap<String, String> {
        self.phrases.get_or_init(|| toml::from_str(self.source).expect("a test reads every catalogue"))
    }
}

/// The one that a request's `Accept-Language` likes best.
#[derive(Clone, Copy)]
pub(in crate::http) struct Language(&'static Catalogue);

impl<S: Sync> FromRequestParts<S> for Language {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        Ok(Self::of(&parts.headers))
    }
}

impl Language {
    pub(super) fn of(headers: &HeaderMap) -> Self {
        let header = headers.get(header::ACCEPT_LANGUAGE);
        Self::preferred_in(header.and_then(|value| value.to_str().ok()).unwrap_or_default())
    }

    fn preferred_in(header: &str) -> Self {
        let mut best = &CATALOGUES[0];
        let mut best_weight = 0.0;
        for entry in header.split(',') {
            let (range, weight) = entry.split_once(';').unwrap_or((entry, "q=1"));
            let weight: f32 = weight.trim().trim_start_matches(['q', 'Q', '=']).parse().unwrap_or_default();
            let primary = range.trim().split(['-', '_']).next().unwrap_or_default();
            let known = CATALOGUES.iter().find(|catalogue| catalogue.tag.eq_ignore_ascii_case(primary));
            if let Some(catalogue) = known
                && weight > best_weight
            {
                best = catalogue;
                best_weight = weight;
            }
        }
        Self(best)
    }

    pub fn tag(self) -> &'static str {
        self.0.tag
    }

    pub(super) fn decimal_mark(self) -> char {
        self.say("decimal_mark").pattern.chars().next().unwrap_or('.')
    }

    /// A number that is there to be read. One that is to be copied into a wallet keeps its point.
    pub(super) fn number(self, number: impl ToString) -> String {
        number.to_string().replace('.', &self.decimal_mark().to_string())
    }

    pub(super) fn money(self, amount: impl ToString, unit: &str) -> String {
        format!("{} {unit}", self.number(amount))
    }

    pub(super) fn price(self, Price { amount, currency }: &Price) -> String {
        format!("{} {currency}", self.number(amount.with_decimals(currency.decimals())))
    }

    pub(super) fn keys(self) -> impl Iterator<Item = &'static str> {
        self.0.phrases().keys().map(String::as_str)
    }

    pub(super) fn say(self, key: &'static str) -> Phrase {
        Phrase { pattern: self.0.phrases().get(key).map_or(key, String::as_str), values: Vec::new() }
    }
}

/// Plain text, which a template escapes. A value is never searched for placeholders of its own.
pub(super) struct Phrase {
    pattern: &'static str,
    values: Vec<(&'static str, String)>,
}

impl Phrase {
    pub fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.values.push((name, value.to_string()));
        self
    }
}

/// A placeholder that has no value stays, for the page's script to fill.
impl fmt::Display for Phrase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rest = self.pattern;
        while let Some((before, after)) = rest.split_once('{')
            && let Some((name, after)) = after.split_once('}')
        {
            match self.values.iter().find(|(given, _)| *given == name) {
                Some((_, value)) => write!(f, "{before}{value}")?,
                None => write!(f, "{before}{{{name}}}")?,
            }
            rest = after;
        }
        f.write_str(rest)
    }
}

#[cfg(test)]
mod tests {
    use std::{collections::BTreeSet, fs};

    use super::*;

    #[test]
    fn the_best_liked_language_that_there_is_wins() {
        let cases = [
            ("", "en"),
            ("pt-BR,pt;q=0.9,en;q=0.8", "pt"),
            ("ja, FR-ca ;q=0.7, de;q=0.5", "fr"),
            ("en;q=0.2, de", "de"),
            ("es, de", "es"),
            ("es;q=0, ja", "en"),
            ("*", "en"),
            ("de;q=NaN", "en"),
        ];
        for (header, expected) in cases {
            assert_eq!(Language::preferred_in(header).tag(), expected, "{header}");
        }
    }

    #[test]
    fn a_value_stays_as_it_is() {
        let phrase = Language::preferred_in("en").say("excess").with("shop", "{money}").with("money", 7);
        assert!(phrase.to_string().starts_with("{money} holds 7 more"), "{phrase}");
    }

    fn placeholders(catalogue: &Catalogue) -> BTreeMap<&String, BTreeSet<&str>> {
        let names = |pattern| str::split(pattern, ['{', '}']).skip(1).step_by(2).collect();
        catalogue.phrases().iter().map(|(key, pattern)| (key, names(pattern))).collect()
    }

    #[test]
    fn every_catalogue_has_the_same_phrases_and_placeholders() {
        for catalogue in &CATALOGUES {
            assert_eq!(placeholders(catalogue), placeholders(&CATALOGUES[0]), "{}", catalogue.tag);
        }
    }

    #[test]
    fn the_pages_use_every_phrase_and_no_other() {
        let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/http/pages")).unwrap();
        let source: String = files.filter_map(|file| fs::read_to_string(file.unwrap().path()).ok()).collect();
        let scripts: String = super::super::ASSETS.iter().map(|(_, content)| *content).collect();
        let errors = include_str!("../api/openapi/errors.toml");
        let phrases = CATALOGUES[0].phrases();
        for key in phrases.keys() {
            let is_used = match key.strip_prefix(FOR_WALLETS) {
                Some(name) => scripts.contains(&format!("\"{name}\"")) || errors.contains(&format!("[{name}]")),
                None => source.contains(&format!("\"{key}\"")),
            };
            assert!(is_used, "{key} is unused");
        }
        for call in source.split(".say(\"").skip(1) {
            let (key, _) = call.split_once('"').unwrap();
            assert!(phrases.contains_key(key), "{key} is missing");
        }
    }
}
