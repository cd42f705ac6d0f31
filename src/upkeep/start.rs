//! A point in a chain's history, as an operator names it.

use std::str::FromStr;

use anyhow::Error;

use crate::{
    domain::{CLOCK_SKEW, Position, Time},
    source::{Provider, Tip},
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

impl Start {
    /// The place just before it, and whether the provider's history reaches back that far.
    pub async fn locate(self, provider: &Provider, tip: &Tip) -> anyhow::Result<(Position, bool)> {
        let (place, is_held) = match self {
            Self::Ledger(ledger) => {
                let is_held = ledger >= tip.oldest || tip.holds_whole_history();
                (Position::before(ledger.max(tip.oldest)), is_held)
            }
            Self::Time(time) => {
                let located = provider.with_retries(|| provider.find_time(time, tip)).await.map_err(Error::msg)?;
                let is_held = located.history_starts_at.is_none_or(|start| start <= time + CLOCK_SKEW);
                (located.place, is_held)
            }
        };
        if place > Position::before(tip.oldest) {
            return Ok((place, is_held));
        }
        // The start of its history may have moved on since the tip was read, and goes on moving.
        let lasting = provider.with_retries(|| provider.earliest_lasting_place()).await.map_err(Error::msg)?;
        Ok((lasting, is_held))
    }
}
