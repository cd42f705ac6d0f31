//! Time and randomness, from the machine or from a seed.

use std::{
    sync::{
        Arc, LazyLock,
        atomic::{AtomicI64, AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use jiff::Timestamp;

use crate::domain::{Time, TxContext};

/// The system's clock, unless made with [`Clock::simulated`].
#[derive(Clone, Default)]
pub struct Clock {
    simulated: Option<Arc<Simulated>>,
    /// How many milliseconds a sandbox has skipped.
    lead: Option<Arc<AtomicU64>>,
}

struct Simulated {
    millis: AtomicI64,
    elapsed_millis: AtomicU64,
    seed: u64,
    contexts_made: AtomicU64,
}

impl Simulated {
    /// The run's seed followed by a count: different at each call, and the same in every run.
    fn next_seed(&self) -> [u8; 16] {
        let count = self.contexts_made.fetch_add(1, Relaxed);
        let seed = (u128::from(self.seed) << 64) | u128::from(count);
        seed.to_be_bytes()
    }
}

impl Clock {
    /// A clock that moves only when told to, and whose randomness follows from `seed`.
    pub fn simulated(start: Time, seed: u64) -> Self {
        let simulated = Simulated {
            millis: AtomicI64::new(start.millis()),
            elapsed_millis: AtomicU64::new(0),
            seed,
            contexts_made: AtomicU64::new(0),
        };
        Self { simulated: Some(Arc::new(simulated)), lead: None }
    }

    /// The system's clock, which [`Clock::advance`] can put ahead.
    pub(crate) fn adjustable() -> Self {
        Self { simulated: None, lead: Some(Arc::default()) }
    }

    /// How far an adjustable clock is ahead of the system's.
    pub(crate) fn lead(&self) -> Duration {
        Duration::from_millis(self.lead.as_ref().map_or(0, |lead| lead.load(Relaxed)))
    }

    /// Moves a simulated or an adjustable clock.
    pub fn advance(&self, by: Duration) {
        if let Some(lead) = &self.lead {
            lead.fetch_add(by.as_millis() as u64, Relaxed);
        }
        if let Some(simulated) = &self.simulated {
            let later = self.now() + by;
            simulated.millis.store(later.millis(), Relaxed);
            simulated.elapsed_millis.fetch_add(by.as_millis() as u64, Relaxed);
        }
    }

    /// Sets a simulated wall clock, as an administrator or NTP might. No time passes.
    pub fn set_wall_clock(&self, to: Time) {
        if let Some(simulated) = &self.simulated {
            simulated.millis.store(to.millis(), Relaxed);
        }
    }

    /// The time since some fixed moment. Unlike [`Clock::now`] it never jumps, so waits are measured by it.
    pub(crate) fn monotonic(&self) -> Duration {
        static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
        match &self.simulated {
            Some(simulated) => Duration::from_millis(simulated.elapsed_millis.load(Relaxed)),
            None => ORIGIN.elapsed(),
        }
    }

    pub fn now(&self) -> Time {
        let millis = match &self.simulated {
            Some(simulated) => simulated.millis.load(Relaxed),
            None => Timestamp::now().as_millisecond(),
        };
        Time::from_millis(millis) + self.lead()
    }

    /// The time and the randomness for one transaction.
    pub(crate) fn context(&self) -> TxContext {
        let seed = match &self.simulated {
            Some(simulated) => simulated.next_seed(),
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
