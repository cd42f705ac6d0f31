//! What the markets last said of one pair. One caller at a time asks them, and the others wait for that answer.

use std::time::{Duration, Instant};

use tokio::sync::Mutex;

use super::NoRate;
use crate::domain::Rate;

/// How long a failure is given to callers before the markets are asked again.
const FAILURE_LASTS: Duration = Duration::from_secs(2);
const NOT_TRADED_LASTS: Duration = Duration::from_mins(10);
/// How long a rate is something to check the next one against.
const COMPARABLE_FOR: Duration = Duration::from_mins(10);

#[derive(Default)]
pub(super) struct PairCache(Mutex<Known>);

#[derive(Default)]
struct Known {
    rate: Option<Dated<Rate>>,
    /// Of the latest request, if it failed.
    failure: Option<Dated<NoRate>>,
    /// Nonsense has come since the rate did.
    is_in_doubt: bool,
}

struct Dated<T> {
    value: T,
    at: Instant,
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
    /// `fetch` is called once the rate is half of `max_age` old. It is given any rate of the last few minutes.
    pub async fn get<F: Future<Output = Result<Rate, NoRate>>>(
        &self,
        max_age: Duration,
        fetch: impl FnOnce(Option<Rate>) -> F,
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

        match fetch(known.rate_younger_than(COMPARABLE_FOR)).await {
            Ok(rate) => {
                *known = Known { rate: Some(Dated { value: rate, at: Instant::now() }), ..Known::default() };
                Ok(rate)
            }
            Err(failure) => {
                if matches!(failure, NoRate::Nonsense(_)) {
                    known.is_in_doubt = true;
                }
                known.failure = Some(Dated { value: failure.clone(), at: Instant::now() });
                known.despite(failure, max_age)
            }
        }
    }
}
