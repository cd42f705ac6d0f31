//! Assets, and the list of those that the service accepts.

use std::{fmt, str::FromStr};

use super::network::{PUBLIC, TESTNET};
use crate::domain::{Account, Network, Refusal};

const CIRCLE_ISSUERS: [(&str, &str, &str); 4] = [
    (PUBLIC, "USDC", "GA5ZSEJYB37JRC5AVCIA5MOP4RHTM335X2KGX3IHOJAPP5RE34K4KZVN"),
    (PUBLIC, "EURC", "GDHU6WRG4IEQXM5NZ4BMPKOXHW76MZM4Y2IEMFDVXBSDP6SJY4ITNPP2"),
    (TESTNET, "USDC", "GBBD47IF6LWK7P7MDEVSCWR7DPUWV3NY3DTQEVFL4NAT4AQH3ZLLFLA5"),
    (TESTNET, "EURC", "GB3Q6QDZYTHWT7E5PVS3W7FUT5GVAFC5KSZFFLPU25GO7VTC3NM2ZTVO"),
];

/// An asset is its code and its issuer. Anyone can issue one with the code `USDC`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Asset {
    Native,
    Issued { code: String, issuer: Account },
}

impl Asset {
    pub fn issued(code: &str, issuer: Account) -> Result<Self, String> {
        if !(1..=12).contains(&code.len()) || !code.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            return Err("an asset code is 1 to 12 letters and digits".into());
        }
        Ok(Self::Issued { code: code.to_owned(), issuer })
    }

    pub fn code(&self) -> &str {
        match self {
            Self::Native => "XLM",
            Self::Issued { code, .. } => code,
        }
    }

    pub fn issuer(&self) -> Option<&Account> {
        match self {
            Self::Native => None,
            Self::Issued { issuer, .. } => Some(issuer),
        }
    }

    fn has_code(&self, code: &str) -> bool {
        self.code().eq_ignore_ascii_case(code)
    }

    /// Circle's USDC or EURC, on the two networks that have them.
    pub fn of_circle(code: &str, network: &Network) -> Option<Self> {
        let is_wanted = |(passphrase, known, _): &(&str, &str, &str)| {
            *passphrase == network.passphrase() && known.eq_ignore_ascii_case(code)
        };
        let (_, code, issuer) = CIRCLE_ISSUERS.into_iter().find(is_wanted)?;
        Self::issued(code, Account::unchecked(issuer)).ok()
    }

    /// Lumens, or one of Circle's assets. What any other asset is worth cannot be told from its name.
    pub(crate) fn is_well_known(&self, network: &Network) -> bool {
        *self == Self::Native || Self::of_circle(self.code(), network).as_ref() == Some(self)
    }

    /// Like `parse`, but a bare `USDC` or `EURC` is Circle's on `network`.
    pub fn on_network(text: &str, network: &Network) -> Result<Self, String> {
        match Asset::of_circle(text.trim(), network) {
            Some(asset) => Ok(asset),
            None => text.parse(),
        }
    }
}

impl fmt::Display for Asset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Native => f.write_str("XLM"),
            Self::Issued { code, issuer } => write!(f, "{code}:{issuer}"),
        }
    }
}

impl FromStr for Asset {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if let Some((code, issuer)) = text.split_once(':') {
            let issuer = issuer.parse().map_err(|why| format!("the issuer of {code:.12}: {why}"))?;
            return Self::issued(code.trim(), issuer);
        }
        if text.eq_ignore_ascii_case("XLM") || text.eq_ignore_ascii_case("native") {
            return Ok(Self::Native);
        }
        Err(format!("{text:.12} needs its issuer; write CODE:ISSUER"))
    }
}

serde_as_text!(Asset);

/// The assets that intents may ask for. Never empty; no two share a code.
#[derive(Clone, Debug)]
pub struct Assets(Vec<Asset>);

impl Assets {
    pub fn new(assets: Vec<Asset>) -> Result<Self, String> {
        if assets.is_empty() {
            return Err("list at least one asset".into());
        }
        for (place, asset) in assets.iter().enumerate() {
            if assets[..place].iter().any(|earlier| earlier.has_code(asset.code())) {
                return Err(format!("the code {} is listed twice", asset.code()));
            }
            if asset.issuer().is_some() && asset.has_code("XLM") {
                return Err("an issued asset coded XLM would read as lumens, and cannot be listed".into());
            }
        }
        Ok(Self(assets))
    }

    pub fn all(&self) -> &[Asset] {
        &self.0
    }

    /// The listed asset that a request names, by code or in full. Absent or blank is the first.
    pub fn resolve(&self, text: Option<&str>) -> Result<Asset, Refusal> {
        let text = text.unwrap_or_default().trim();
        if let Some(asset) = self.find(text) {
            return Ok(asset.clone());
        }

        let codes: Vec<_> = self.0.iter().map(Asset::code).collect();
        let why = format!("asset {text:.16?} is not accepted; use one of {}", codes.join(", "));
        Err(Refusal::invalid("unsupported_asset", why))
    }

    fn find(&self, text: &str) -> Option<&Asset> {
        if text.is_empty() {
            return self.0.first();
        }
        match text.parse::<Asset>() {
            Ok(full) => self.0.iter().find(|asset| asset.has_code(full.code()) && asset.issuer() == full.issuer()),
            Err(_) => self.0.iter().find(|asset| asset.has_code(text)),
        }
    }

    /// The bare code for a listed asset, and `CODE:ISSUER` for any other, so that a counterfeit
    /// never reads as the real thing.
    pub fn label(&self, asset: &Asset) -> String {
        if self.0.contains(asset) { asset.code().to_owned() } else { asset.to_string() }
    }
}

#[cfg(test)]
mod tests {
    use super::{Asset, Assets};
    use crate::domain::testing::{Case, account, check, code, counterfeit_usdc, rules, usdc};

    #[test]
    fn a_request_names_a_listed_asset() {
        let cases = [
            Case { name: "blank is the first listed", given: " ".into(), want: Ok(usdc()) },
            Case { name: "a code in any case", given: "usdc".into(), want: Ok(usdc()) },
            Case { name: "a code and its issuer", given: usdc().to_string(), want: Ok(usdc()) },
            Case { name: "lumens by code", given: "xlm".into(), want: Ok(Asset::Native) },
            Case { name: "lumens as Horizon names them", given: "native".into(), want: Ok(Asset::Native) },
            Case {
                name: "another issuer",
                given: format!("USDC:{}", account("forger")),
                want: Err("unsupported_asset"),
            },
            Case { name: "an issued XLM", given: format!("XLM:{}", account("forger")), want: Err("unsupported_asset") },
            Case { name: "an unlisted code", given: "EURC".into(), want: Err("unsupported_asset") },
        ];
        check(cases, |text: String| code(rules().assets.resolve(Some(&text))));
    }

    #[test]
    fn an_asset_is_refused() {
        let cases = [
            Case { name: "without its issuer", given: "USDC".into(), want: "USDC needs its issuer; write CODE:ISSUER" },
            Case {
                name: "with a long code",
                given: format!("ABCDEFGHIJKLM:{}", account("circle")),
                want: "an asset code is 1 to 12 letters and digits",
            },
            Case {
                name: "with a short issuer",
                given: "USDC:GABC".into(),
                want: "the issuer of USDC: a Stellar address has 56 characters (69 if muxed), not 4",
            },
        ];
        check(cases, |text: String| text.parse::<Asset>().unwrap_err());
    }

    #[test]
    fn a_list_of_assets_is_refused() {
        let cases = [
            Case { name: "when empty", given: vec![], want: "list at least one asset" },
            Case {
                name: "with one code from two issuers",
                given: vec![usdc(), counterfeit_usdc()],
                want: "the code USDC is listed twice",
            },
            Case {
                name: "with an issued XLM",
                given: vec![Asset::issued("xlm", account("forger")).unwrap()],
                want: "an issued asset coded XLM would read as lumens, and cannot be listed",
            },
        ];
        check(cases, |assets| Assets::new(assets).unwrap_err());
    }

    #[test]
    fn a_counterfeit_never_reads_as_the_real_thing() {
        let assets = rules().assets;
        assert_eq!(assets.label(&usdc()), "USDC");
        assert_eq!(assets.label(&counterfeit_usdc()), format!("USDC:{}", account("forger")));
    }
}
