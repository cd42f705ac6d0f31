//! What the markets last said of one pair. One caller at a time asks them, and the others wait for that answer.

use std::time::{Duration, Instant};

use rust_decimal::Decimal;
use tokio::sync::Mutex;

use super::{
    NoRate, Pair,
    agreement::{Dated, History},
};
use crate::domain::Rate;

/// How long a failure is given to callers before the markets are asked again.
const FAILURE_LASTS: Duration = Duration::from_secs(2);
const NOT_TRADED_LASTS: Duration = Duration::from_mins(10);

#[derive(Default)]
pub(super) struct PairCache(Mutex<Known>);

#[derive(Default)]
struct Known {
    rate: Option<Dated<Rate>>,
    /// Of the latest request, if it failed.
    failure: Option<Dated<NoRate>>,
    /// The markets have contradicted each other since the rate came.
    is_in_doubt: bool,
    history: History,
}

impl Known {
    fn rate_younger_than(&self, age: Duration) -> Option<Rate> {
        self.rate.as_ref().filter(|rate| rate.at.elapsed() < age).map(|rate| rate.value)
    }

    fn recent_failure(&self) -> Option<NoRate> {
        let failure = self.failure.as_ref()?;
        let lasts = if failure.value == NoRate::NotTraded { NOT_TRADED_LASTS } else { FAILURE_LASTS };
        (failure.at.elapsed() < lasts).then(|| failure.value.clone())
    }

    /// An outage is bridged by the rate from before it, until that is stale.
    fn despite(&self, failure: NoRate, max_age: Duration) -> Result<Rate, NoRate> {
        match self.rate_younger_than(max_age) {
            Some(rate) if !self.is_in_doubt => Ok(rate),
            _ => Err(failure),
        }
    }
}

impl PairCache {
    /// Later rates are compared with it, but it is not quoted again.
    pub async fn recall(&self, rate: Dated<Decimal>) {
        self.0.lock().await.history.believe(rate);
    }

    /// `answers` is awaited once the rate is half of `max_age` old.
    pub async fn get(
        &self,
        pair: &Pair,
        max_age: Duration,
        max_spread_percent: Decimal,
        answers: impl Future<Output = Vec<Result<Rate, NoRate>>>,
    ) -> Result<Rate, NoRate> {
        let asked_at = Instant::now();
        let mut known = self.0.lock().await;
        if let Some(rate) = &known.rate
            && (rate.at.elapsed() < max_age / 2 || rate.at >= asked_at)
        {
            return Ok(rate.value);
        }
        if let Some(failure) = known.recent_failure() {
            return known.despite(failure, max_age);
        }

        let answers = answers.await;
        match known.history.agree(answers, max_spread_percent, Instant::now()) {
            Ok(rate) => {
                known.rate = Some(Dated { value: rate, at: Instant::now() });
                known.failure = None;
                known.is_in_doubt = false;
                Ok(rate)
            }
            Err(failure) => {
                if let NoRate::Unusable(why) | NoRate::Disputed(why) = &failure {
                    tracing::warn!(%pair, why, "there is no fresh rate");
                }
                known.is_in_doubt |= matches!(failure, NoRate::Disputed(_));
                known.failure = Some(Dated { value: failure.clone(), at: Instant::now() });
                known.despite(failure, max_age)
            }
        }
    }
}
