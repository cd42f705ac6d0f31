//! What markets are asked for, and why they may give no rate for it.

use std::fmt;

use crate::domain::{Asset, Currency, Network};

named_enum! {
    /// The assets that markets know. Anyone can issue an asset with one of these codes, but it has no rate.
    Coin, "coin" {
        Xlm = "XLM",
        Usdc = "USDC",
        Eurc = "EURC",
    }
}

impl Coin {
    pub(crate) fn of(asset: &Asset, network: &Network) -> Option<Self> {
        if asset.is_well_known(network) { asset.code().parse().ok() } else { None }
    }

    /// The currency in which it is worth one.
    pub(super) fn peg(self) -> Option<Currency> {
        match self {
            Self::Xlm => None,
            Self::Usdc => Some(Currency::unchecked("USD")),
            Self::Eurc => Some(Currency::unchecked("EUR")),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Pair {
    pub coin: Coin,
    pub currency: Currency,
}

impl fmt::Display for Pair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.coin, self.currency)
    }
}

/// Why there is no rate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum NoRate {
    /// Nothing could give one.
    NotTraded,
    /// There was no answer that can be used. An earlier rate serves until it is stale.
    Unusable(String),
    /// The sources contradict each other, which casts doubt on any rate.
    Disputed(String),
}
