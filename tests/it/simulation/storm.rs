//! What happens between two steps of a stormy run: the service works in fits and starts, amid faults.

use fastrand::Rng;
use lumenhook::{
    delivery::Selection,
    domain::{Account, DeliveryStatus},
    sandbox::Quirks,
    source::SourceKind,
    store::Window,
};

use super::{
    chaos::misbehaviour,
    dice::Dice,
    ledgers::LEDGER_TIME,
    lies::Lie,
    merchants::{WITH_TWO_ENDPOINTS, merchant_id},
    script::Script,
    stage::{Finding, START, Stage, tolerate},
};
use crate::support::auditor::Fate;

#[derive(Clone, Copy)]
enum Incident {
    Restart,
    ProviderMisbehaves,
    ProviderLies,
    ZombieWakes,
    Rescan,
    /// The operator accepts a gap though nothing says that there is one.
    NeedlessCommand,
    Redeliver,
    Watch,
    CompareBalances,
    Deliver,
}

const INCIDENT_WEIGHTS: &[(Incident, u8)] = &[
    (Incident::Restart, 8),
    (Incident::ProviderMisbehaves, 10),
    (Incident::ProviderLies, 14),
    (Incident::ZombieWakes, 3),
    (Incident::Rescan, 1),
    (Incident::NeedlessCommand, 1),
    (Incident::Redeliver, 3),
    (Incident::Watch, 10),
    (Incident::CompareBalances, 8),
    (Incident::Deliver, 12),
];

#[derive(Clone, Copy)]
enum Upheaval {
    Gap,
    Reset,
    WrongClock,
    CorrectedClock,
}

const UPHEAVAL_WEIGHTS: &[(Upheaval, u8)] =
    &[(Upheaval::Gap, 3), (Upheaval::Reset, 1), (Upheaval::WrongClock, 3), (Upheaval::CorrectedClock, 1)];

impl Stage {
    pub async fn storm(&mut self, rng: &mut Rng, script: &Script) -> Finding {
        if let Some(forger) = &self.internet.forger {
            forger.set_lying(!rng.one_in(8));
        }
        if script.has_upheavals && rng.one_in(5) {
            self.upheave(rng).await?;
        }
        if rng.bool() {
            // What a stream leaves out is stored after what follows it, and the order can change the end.
            if !script.has_one_end() && rng.one_in(3) {
                self.internet.omission.trip_after(rng.i64(1..3));
            }
            self.set_fuses(rng);
            self.follow_streams();
        }
        // Often nothing, so that the watchers fall behind: a lie does most harm while payments are unread.
        for _ in 0..rng.pick(&[0, 0, 0, 1, 2, 3, 4]) {
            self.set_fuses(rng);
            let incident = rng.weighted(INCIDENT_WEIGHTS);
            self.undergo(incident, rng).await?;
            if self.advice_is_shown && rng.bool() {
                self.follow_advice(rng.bool()).await;
            }
        }
        Ok(())
    }

    async fn upheave(&mut self, rng: &mut Rng) -> Finding {
        match rng.weighted(UPHEAVAL_WEIGHTS) {
            // Where the honest providers lack a ledger, the forger's is the only word.
            Upheaval::Gap | Upheaval::Reset if self.internet.forger.is_some() => {}
            Upheaval::Gap => {
                self.forget_history(rng);
                self.watch_a_while(rng).await?;
            }
            Upheaval::Reset if self.was_reset => {}
            Upheaval::Reset => self.reset_network(rng).await?,
            Upheaval::WrongClock => self.set_clock_wrong(rng),
            Upheaval::CorrectedClock => {
                self.note(format_args!("the clock is right"));
                self.correct_clock();
            }
        }
        Ok(())
    }

    fn set_fuses(&self, rng: &mut Rng) {
        self.database_fuse.disarm();
        if rng.one_in(3) {
            self.database_fuse.trip_after(rng.i64(1..50));
        }
        self.internet.fuse.disarm();
        if rng.one_in(4) {
            self.internet.fuse.trip_after(rng.i64(1..10));
        }
    }

    async fn undergo(&mut self, incident: Incident, rng: &mut Rng) -> Finding {
        match incident {
            Incident::Restart => self.restart_on(rng.pick(SourceKind::ALL)),
            Incident::ProviderMisbehaves => self.misbehave(rng),
            Incident::ProviderLies if self.internet.liar.has_lied() => self.catch_up().await?,
            Incident::ProviderLies => self.lie(rng).await?,
            Incident::ZombieWakes if self.zombies.is_empty() => {}
            Incident::ZombieWakes => self.wake_zombie(rng.usize(..self.zombies.len())).await?,
            Incident::Rescan => {
                let from = START + LEDGER_TIME * rng.u32(0..30);
                self.rescan_calmly(&Quirks::default(), from).await?;
            }
            Incident::NeedlessCommand => self.follow_advice(rng.bool()).await,
            Incident::Redeliver => {
                let merchant = merchant_id(WITH_TWO_ENDPOINTS);
                tolerate(self.queue.redeliver(Selection::all(&merchant, DeliveryStatus::Failed)).await)?;
            }
            Incident::Watch => self.watch_a_while(rng).await?,
            Incident::CompareBalances => {
                self.watch_a_while(rng).await?;
                self.compare_balances().await?;
            }
            Incident::Deliver => {
                self.deliver(rng).await?;
            }
        }
        Ok(())
    }

    fn misbehave(&mut self, rng: &mut Rng) {
        let provider = rng.usize(..self.internet.nodes.len());
        if self.internet.forger.as_ref().is_some_and(|forger| forger.steady == Some(provider)) {
            return;
        }
        let most_lag = self.bookkeeper.rules.expiry_margin.as_secs() / LEDGER_TIME.as_secs();
        let quirks = misbehaviour(rng, self.chain.latest(), most_lag as u32);
        let Quirks { down, frozen_at, page_lag, page_cap, overlap, no_join, scan_limit, .. } = quirks;
        self.note(format_args!(
            "provider {provider}: down {down:?}, frozen {frozen_at:?}, lag {page_lag}, cap {page_cap:?}, \
             overlap {overlap}, no join {no_join}, scan limit {scan_limit:?}"
        ));
        self.internet.nodes[provider].change(|old| *old = quirks);
    }

    async fn lie(&mut self, rng: &mut Rng) -> Finding {
        let lie = if rng.one_in(3) {
            Lie::lasting(rng, self.source, self.accounts_with_history().await?)
        } else {
            Lie::once(rng, self.source, self.chain.latest())
        };
        self.note(format_args!("{lie:?}"));
        self.internet.liar.prepare(lie);

        if rng.one_in(10) {
            self.follow_advice(rng.bool()).await;
        }
        self.watch_a_while(rng).await
    }

    /// Those of which the service has stored a transfer that every provider holds.
    async fn accounts_with_history(&self) -> Finding<Vec<Account>> {
        let is_forgetful = |quirks: Quirks| quirks.oldest > 0 || quirks.retention.is_some();
        if self.internet.nodes.iter().any(|node| is_forgetful(node.quirks())) {
            return Ok(Vec::new());
        }
        let mut accounts = Vec::new();
        for (merchant, account) in self.accounts.iter().enumerate() {
            let reading = self
                .bookkeeper
                .store
                .read(move |db| db.list_transfers(&merchant_id(merchant), &Default::default(), &Window::first(1)));
            let Some(page) = tolerate(reading.await)? else { continue };
            let Some(hash) = page.items.first().and_then(|transfer| transfer.heading().tx_hash) else {
                continue;
            };
            if self.facts.chain.iter().any(|truth| truth.tx_hash == hash && truth.fate != Fate::Erased) {
                accounts.push(account.clone());
            }
        }
        Ok(accounts)
    }

    /// Sometimes for as many rounds as it takes to stop a watcher.
    async fn watch_a_while(&mut self, rng: &mut Rng) -> Finding {
        for _ in 0..rng.pick(&[1, 1, 2, 2, 4]) {
            self.wait_for_next_round();
            for scope in self.plan().await? {
                let is_skipped = rng.one_in(6);
                if !is_skipped {
                    self.watch(&scope).await?;
                }
            }
        }
        Ok(())
    }
}
