//! A seeded simulation of the real watcher, books, store and queue, on a virtual clock.
//!
//! Each seed writes a script of intents, ledgers and merchant actions, and plays it amid faults and lies.
//! The auditor judges the end by the chain that the script made. Where the faults cannot change the end,
//! the script is also played calmly, and both runs must end in the same state. Every script is played once more
//! with a forger among two or three providers.
//!
//! `SEED=7 cargo test simulation` replays one seed, and a failing one shows what happened. `SEEDS=20000` runs
//! more, and `SEEDS=500..900` others. With `LUMENHOOK_TEST_POSTGRES`, a few seeds run on that server.
//!
//! | File | Job |
//! | --- | --- |
//! | `script`, `transactions` | Write what merchants and payers do |
//! | `stage` | Holds the parts, plays a script, and calls the auditor |
//! | `ledgers`, `merchants` | Carry out the script's steps |
//! | `watching`, `delivering`, `executor` | Drive the watchers, their streams and the queue, in place of their timers |
//! | `balances` | Compares balances, and judges the statements |
//! | `storm` | Chooses what goes wrong |
//! | `chaos`, `databases` | Providers, streams and a database that fail honestly |
//! | `lies`, `forger` | Providers that do not |
//! | `upheavals`, `operator` | Gaps, resets and a wrong clock, and the commands that answer them |

mod balances;
mod chaos;
mod databases;
mod delivering;
mod dice;
mod executor;
mod forger;
mod ledgers;
mod lies;
mod merchants;
mod operator;
mod script;
mod stage;
mod storm;
mod transactions;
mod upheavals;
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
    databases::Databases,
    executor::run_until_it_waits,
    script::Script,
    stage::{Finding, Stage, Weather},
};

const USUAL_SEEDS: u64 = 20;
const USUAL_SEEDS_ON_POSTGRES: u64 = 8;

#[test]
fn nothing_is_lost_doubled_or_out_of_order() {
    let seeds = seeds();
    if env::var_os("SEED").is_some() {
        tracing_subscriber::fmt().with_test_writer().without_time().try_init().ok();
    }
    let next = AtomicU64::new(seeds.start);
    let threads = thread::available_parallelism().map_or(1, NonZero::get);
    let mut findings = Vec::new();
    thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(|| simulate_until(seeds.end, &next))).collect();
        for worker in workers {
            findings.extend(worker.join().unwrap());
        }
    });

    let headlines: Vec<_> = findings.iter().filter_map(|finding| finding.lines().next()).collect();
    assert!(findings.is_empty(), "{}\n\nAll that failed:\n{}", findings[0], headlines.join("\n"));
}

fn seeds() -> Range<u64> {
    let number = |text: &str| text.parse::<u64>().unwrap();
    if let Ok(seed) = env::var("SEED") {
        return number(&seed)..number(&seed) + 1;
    }
    match env::var("SEEDS") {
        Ok(seeds) => {
            let (start, end) = seeds.split_once("..").unwrap_or(("0", &seeds));
            number(start)..number(end)
        }
        Err(_) if databases::postgres_server().is_some() => 0..USUAL_SEEDS_ON_POSTGRES,
        Err(_) => 0..USUAL_SEEDS,
    }
}

/// Takes seeds from a counter that all threads share, and gives its findings.
fn simulate_until(end: u64, next: &AtomicU64) -> Vec<String> {
    // The service's timers need a runtime to belong to, though none of them ever fires.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let _context = runtime.enter();
    let databases = Databases::new(&runtime);
    let mut findings = Vec::new();
    loop {
        let seed = next.fetch_add(1, Relaxed);
        if seed >= end {
            return findings;
        }
        let finding = match panic::catch_unwind(AssertUnwindSafe(|| run_until_it_waits(simulate(seed, &databases)))) {
            Ok(Some(Ok(()))) => continue,
            Ok(Some(Err(finding))) => finding,
            Ok(None) => "it waits for a timer".into(),
            Err(_) => "it panicked".into(),
        };
        findings.push(format!("SEED={seed}: {finding}"));
    }
}

async fn simulate(seed: u64, databases: &Databases<'_>) -> Finding {
    let script = Script::generate(seed);
    let forged = Stage::new(&script, Weather::Forged(seed), databases.empty()).await.play(&script).await;
    forged.map_err(|finding| format!("with a forger: {finding}"))?;
    let stormy = Stage::new(&script, Weather::Stormy(seed), databases.empty()).await.play(&script).await?;
    if !script.has_one_end() {
        return Ok(());
    }

    let calm = Stage::new(&script, Weather::Calm, databases.empty()).await.play(&script).await;
    let calm = calm.map_err(|finding| format!("without faults: {finding}"))?;
    if calm.state == stormy.state {
        return Ok(());
    }
    let only_calm: Vec<_> = calm.state.difference(&stormy.state).collect();
    let only_stormy: Vec<_> = stormy.state.difference(&calm.state).collect();
    Err(format!("same end state: the calm run has {only_calm:#?}, and the other {only_stormy:#?}{}", stormy.diary))
}
