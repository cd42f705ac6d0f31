//! What no retry mends: history that providers have forgotten, a network that is reset, and a wrong wall clock.

use fastrand::Rng;
use lumenhook::{domain::Time, sandbox::Quirks};

use super::{
    dice::Dice,
    ledgers::LEDGER_TIME,
    stage::{FIRST_LEDGER, Finding, Stage},
};
use crate::support::auditor::Fate;

/// No script is long enough for a chain that starts here to outgrow the old one.
const LOW_LEDGER: u32 = 100;
/// More than the margin, and than a watcher reads without a second look at where it stands.
const RETENTION: u32 = 40;

/// A clock that is ahead is so by less than the minute allowed for, or by more than a script lasts. In between, the
/// chain reaches a new account's start before the clock is corrected, and then nothing shows that it was wrong.
const CLOCK_ERRORS_SECS: &[i64] = &[-3600, -120, -20, 20, 50, 7200, 86_400];

impl Stage {
    /// While the service is down, the first provider forgets all but its last ledgers, and often the other does too.
    pub fn forget_history(&mut self, rng: &mut Rng) {
        // An account that is unknown for a while could no longer be told from one whose history is gone.
        self.internet.liar.stop();
        let quirks = if rng.one_in(3) {
            Quirks { retention: Some(RETENTION), ..Quirks::default() }
        } else {
            Quirks { oldest: self.chain.latest() - rng.pick(&[0, 2, 10]), ..Quirks::default() }
        };
        let forgetful = if rng.one_in(3) { 1 } else { self.internet.nodes.len() };
        for node in &self.internet.nodes[..forgetful] {
            node.change(|old| *old = quirks.clone());
        }
        self.note(format_args!("{forgetful} providers: oldest {}, retention {:?}", quirks.oldest, quirks.retention));
        self.restart_on(self.source);
        self.zombies.clear();
    }

    /// The operator has accepted a gap. That excuses only what some provider really does not have.
    pub fn excuse_forgotten_ledgers(&mut self) {
        let latest = self.chain.latest();
        for node in &self.internet.nodes {
            let quirks = node.quirks();
            let oldest = quirks.retention.map_or(quirks.oldest, |kept| latest + 1 - kept);
            for truth in &mut self.facts.chain {
                if truth.fate == Fate::Kept && truth.ledger < oldest {
                    truth.fate = Fate::Skipped;
                }
            }
        }
    }

    pub async fn reset_network(&mut self, rng: &mut Rng) -> Finding {
        // A chain that starts where the old one did stands for one that has grown until it uses the same ids again.
        let uses_ids_again = rng.bool();
        if uses_ids_again {
            self.catch_up().await?;
        }
        self.heal(&Quirks::default());
        self.pass_time(LEDGER_TIME).await?;
        let first_ledger = if uses_ids_again { FIRST_LEDGER } else { LOW_LEDGER };
        if uses_ids_again {
            self.ledger_to_outgrow = self.chain.latest();
        }
        self.chain.reset(first_ledger);
        self.note(format_args!("the network is reset to ledger {first_ledger}"));
        for truth in &mut self.facts.chain {
            truth.fate = Fate::Erased;
        }
        self.gains = Default::default();
        self.was_reset = true;
        self.awaits_operator = true;

        // RPC tells the times only of ledgers with events, so a chain this empty must not outgrow the old one unseen.
        if uses_ids_again {
            self.catch_up().await?;
        }
        Ok(())
    }

    pub fn set_clock_wrong(&mut self, rng: &mut Rng) {
        let error = rng.pick(CLOCK_ERRORS_SECS);
        // Behind by more than a minute, it makes the steady provider fail, whose ledgers then lie in the future.
        if error < -60 && self.internet.forger.as_ref().is_some_and(|forger| forger.steady.is_some()) {
            return;
        }
        self.bookkeeper.clock.set_wall_clock(Time::from_secs(self.true_clock.now().secs() + error));
        self.note(format_args!("the clock is wrong by {error} s"));
    }

    pub fn correct_clock(&mut self) {
        self.bookkeeper.clock.set_wall_clock(self.true_clock.now());
    }
}
