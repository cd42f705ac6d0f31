//! A seeded simulation of the real watcher, books, store and queue, on a virtual clock.
//!
//! Each seed writes a script of intents, ledgers and merchant actions, and plays it twice: once
//! calmly, and once amid faults. Both runs must satisfy the auditor, and end in the same state.
//!
//! `SEED=7 cargo test simulation` replays one seed, and `SEEDS=20000` runs more.
//!
//! | File | Job |
//! | --- | --- |
//! | `script`, `transactions` | Write what merchants and payers do |
//! | `stage` | Holds the parts, plays a script, and calls the auditor |
//! | `ledgers`, `merchants` | Carry out the script's steps |
//! | `watching`, `delivering` | Drive the watchers and the queue, in place of their timers |
//! | `storm`, `chaos` | Choose the faults, and inject them |

mod chaos;
mod delivering;
mod dice;
mod ledgers;
mod merchants;
mod script;
mod stage;
mod storm;
mod transactions;
mod watching;

use std::{
    env,
    num::NonZero,
    ops::Range,
    panic::{self, AssertUnwindSafe},
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    thread,
};

use self::{
    script::Script,
    stage::{Finding, Stage},
};

const USUAL_SEEDS: u64 = 200;

#[test]
fn nothing_is_lost_doubled_or_out_of_order() {
    let seeds = seeds();
    let next = AtomicU64::new(seeds.start);
    let threads = thread::available_parallelism().map_or(1, NonZero::get);
    thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| simulate_until(seeds.end, &next));
        }
    });
}

fn seeds() -> Range<u64> {
    let number = |name: &str| env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    match number("SEED") {
        Some(seed) => seed..seed + 1,
        None => 0..number("SEEDS").unwrap_or(USUAL_SEEDS),
    }
}

/// Takes seeds from a counter that all threads share. A finding stops them all.
fn simulate_until(end: u64, next: &AtomicU64) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    loop {
        let seed = next.fetch_add(1, Relaxed);
        if seed >= end {
            return;
        }
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| runtime.block_on(simulate(seed))));
        if let Err(finding) = outcome.unwrap_or_else(|_| Err("it panicked".into())) {
            next.store(end, Relaxed);
            panic!("SEED={seed}: {finding}");
        }
    }
}

async fn simulate(seed: u64) -> Finding {
    let script = Script::generate(seed);
    let stormy = Stage::play(&script, Some(seed)).await.map_err(|finding| format!("amid faults: {finding}"))?;
    // Where actions race the watcher, what they find depends on the faults, and so does the end.
    if script.actions_race {
        return Ok(());
    }

    let calm = Stage::play(&script, None).await.map_err(|finding| format!("without faults: {finding}"))?;
    match calm.symmetric_difference(&stormy).next() {
        Some(difference) => Err(format!("same end state: only one of the two runs has {difference}")),
        None => Ok(()),
    }
}
