//! A seeded simulation of the real watcher, books, store and queue, on a virtual clock.
//!
//! Each seed writes a script of intents, ledgers and merchant actions, and plays it twice: once
//! calmly, and once amid faults. Both runs must satisfy the auditor, and end in the same state.
//!
//! `SEED=7 cargo test simulation` replays one seed, and `SEEDS=20000` runs more.

mod chaos;
mod script;
mod stage;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use self::{script::Script, stage::Stage};

const USUAL_SEEDS: u64 = 200;

async fn simulate(seed: u64) -> Result<(), String> {
    let script = Script::generate(seed);
    let stormy = Stage::play(&script, Some(seed)).await.map_err(|finding| format!("amid faults: {finding}"))?;
    // Where actions race the watcher, what they find depends on the faults, and so does the end.
    if !script.actions_race {
        let calm = Stage::play(&script, None).await.map_err(|finding| format!("without faults: {finding}"))?;
        if let Some(difference) = calm.symmetric_difference(&stormy).next() {
            return Err(format!("same end state: only one of the two runs has {difference}"));
        }
    }
    Ok(())
}

#[test]
fn nothing_is_lost_doubled_or_out_of_order() {
    let number = |name: &str| std::env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    let seeds = number("SEED").map_or(0..number("SEEDS").unwrap_or(USUAL_SEEDS), |seed| seed..seed + 1);
    let next = AtomicU64::new(seeds.start);
    let work = || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        for seed in std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|seed| *seed < seeds.end) {
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| runtime.block_on(simulate(seed))));
            if let Err(finding) = outcome.unwrap_or_else(|_| Err("it panicked".into())) {
                next.store(seeds.end, Relaxed);
                panic!("SEED={seed}: {finding}");
            }
        }
    };
    std::thread::scope(|scope| {
        (0..std::thread::available_parallelism().map_or(1, usize::from)).for_each(|_| drop(scope.spawn(work)))
    });
}
