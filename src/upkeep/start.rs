//! A point in a chain's history, as an operator names it.

use std::str::FromStr;

use crate::{
    domain::{CLOCK_SKEW, Position, Time},
    watch::reader::Witness,
};

#[derive(Clone, Copy, Debug)]
pub enum Start {
    Ledger(u32),
    Time(Time),
}

impl FromStr for Start {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().parse::<i64>() {
            Ok(number @ 0..) => Ok(Self::Ledger(u32::try_from(number).unwrap_or(Position(number).ledger()))),
            _ => text.parse().map(Self::Time).map_err(|why| format!("{why}, nor a ledger number")),
        }
    }
}

/// Where a provider's history has a [`Start`].
pub(crate) struct Beginning {
    /// Just before it, or else before all that the provider has.
    pub after: Position,
    /// Whether the history reaches back that far.
    pub is_held: bool,
}

impl Start {
    pub(crate) async fn locate(self, Witness { provider, tip }: &Witness) -> anyhow::Result<Beginning> {
        match self {
            Self::Ledger(ledger) => {
                let mut tip = *tip;
                if ledger < tip.oldest {
                    // All before its oldest ledger will be left out, so one answer is not enough.
                    tip.oldest = tip.oldest.min(provider.with_retries(|| provider.tip()).await?.oldest);
                }
                let is_held = ledger >= tip.oldest || tip.holds_whole_history();
                Ok(Beginning { after: Position::before(ledger.max(tip.oldest)), is_held })
            }
            Self::Time(time) => {
                let located = provider.with_retries(|| provider.find_time(time, tip)).await?;
                let is_held = located.history_starts_at.is_none_or(|start| start <= time + CLOCK_SKEW);
                Ok(Beginning { after: located.place, is_held })
            }
        }
    }
}
