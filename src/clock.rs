//! Time and randomness, from the machine or from a seed.

use std::{
    sync::{
        Arc,
        atomic::{AtomicI64, AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use crate::domain::{Time, TxContext};

/// The system's clock, unless made with [`Clock::simulated`].
#[derive(Clone, Default)]
pub struct Clock(Option<Arc<Simulated>>);

struct Simulated {
    millis: AtomicI64,
    seed: u64,
    contexts: AtomicU64,
}

impl Clock {
    /// A clock that moves only when told to, and whose randomness follows from `seed`.
    pub fn simulated(start: Time, seed: u64) -> Self {
        Self(Some(Arc::new(Simulated { millis: start.millis().into(), seed, contexts: 0.into() })))
    }

    /// Moves a simulated clock.
    pub fn advance(&self, by: Duration) {
        if let Some(simulated) = &self.0 {
            simulated.millis.store((self.now() + by).millis(), Relaxed);
        }
    }

    pub fn now(&self) -> Time {
        Time::from_millis(match &self.0 {
            Some(simulated) => simulated.millis.load(Relaxed),
            None => jiff::Timestamp::now().as_millisecond(),
        })
    }

    pub(crate) fn context(&self) -> TxContext {
        let seed = match &self.0 {
            Some(simulated) => {
                (u128::from(simulated.seed) << 64 | u128::from(simulated.contexts.fetch_add(1, Relaxed))).to_be_bytes()
            }
            None => random_bytes(),
        };
        TxContext::new(self.now(), seed)
    }
}

/// Bytes from the operating system, fit for keys.
pub fn random_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the operating system provides randomness");
    bytes
}
