//! The operator's commands.

use std::cell::Cell;

use lumenhook::{
    domain::Time,
    sandbox::Quirks,
    upkeep::{Skipped, Start, rescan::Rescan},
};

use super::{
    executor::run_until_it_waits,
    stage::{Finding, START, Stage},
};

impl Stage {
    /// `rescan --from`, with nothing wrong but these quirks.
    pub async fn rescan_calmly(&mut self, quirks: &Quirks, from: Time) -> Finding {
        if self.awaits_operator {
            self.catch_up().await?;
        }
        self.heal(quirks);
        let mut outcome = self.rescan(Some(from), false).await;
        // A start that a fast clock put in the future is the watcher's to mend, and the command says so.
        if outcome.as_ref().is_err_and(|error| error.contains("has not reached the start of watching")) {
            self.catch_up().await?;
            self.heal(quirks);
            outcome = self.rescan(Some(from), false).await;
        }
        outcome.map_err(|error| format!("liveness: rescan: {error}"))
    }

    /// `rescan --accept-gap`, amid whatever is wrong just now. Says whether it succeeded.
    pub async fn accept_gap(&mut self) -> bool {
        self.rescan(None, true).await.is_ok()
    }

    /// What an operator does who is told of a gap or a reset, whether or not there is one.
    pub async fn follow_advice(&mut self, also_rescans: bool) {
        self.advice_is_shown = false;
        if self.accept_gap().await && also_rescans {
            let _may_fail = self.rescan(Some(START), false).await;
        }
    }

    /// A command that meets a failure and waits to try again is interrupted there.
    async fn rescan(&mut self, from: Option<Time>, accept_gap: bool) -> Result<(), String> {
        let providers = self.new_providers();
        let rescan = Rescan { bookkeeper: &self.bookkeeper, from: from.map(Start::Time), only: None, accept_gap };
        let has_skipped = Cell::new(false);
        let announce = |_: &Skipped| {
            has_skipped.set(true);
            Ok(())
        };
        let command = async {
            for checkpoint in self.bookkeeper.store.read(|db| db.checkpoints()).await? {
                rescan.run(checkpoint, &providers, &announce, &|_| {}).await?;
            }
            anyhow::Ok(())
        };
        let outcome = match run_until_it_waits(command) {
            Some(outcome) => outcome.map_err(|error| format!("{error:#}")),
            None => Err("a request failed".into()),
        };

        let has_skipped = has_skipped.get();
        self.note(format_args!("rescan from {from:?}, accepting {accept_gap}, skipped {has_skipped}: {outcome:?}"));
        if has_skipped {
            self.excuse_forgotten_ledgers();
        }
        outcome
    }
}
