//! What happens between two steps of a stormy run: the service works in fits and starts, amid faults.

use fastrand::Rng;
use lumenhook::{sandbox::Quirks, source::SourceKind, store::Window};

use super::{
    chaos::misbehaviour,
    dice::Dice,
    ledgers::LEDGER_TIME,
    merchants::{WITH_TWO_ENDPOINTS, merchant_id},
    stage::{Finding, START, Stage, tolerate},
    watching::run_round,
};

#[derive(Clone, Copy)]
enum Incident {
    Restart,
    ProviderMisbehaves,
    /// A delivery instead, if there is no zombie.
    ZombieWakes,
    /// Two times in three a delivery instead, since a rescan ends every fault.
    Rescan,
    Redeliver,
    Watch,
    Deliver,
}

const INCIDENT_WEIGHTS: &[(Incident, u8)] = &[
    (Incident::Restart, 3),
    (Incident::ProviderMisbehaves, 3),
    (Incident::ZombieWakes, 1),
    (Incident::Rescan, 1),
    (Incident::Redeliver, 1),
    (Incident::Watch, 6),
    (Incident::Deliver, 5),
];

impl Stage {
    pub async fn storm(&mut self, rng: &mut Rng) -> Finding {
        for _ in 0..rng.u8(0..5) {
            self.set_fuses(rng);
            let incident = rng.weighted(INCIDENT_WEIGHTS);
            self.undergo(incident, rng).await?;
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
            Incident::ProviderMisbehaves => {
                let node = rng.pick(&self.internet.nodes);
                let quirks = misbehaviour(rng, self.chain.latest());
                node.change(|old| *old = quirks);
            }
            Incident::ZombieWakes if !self.zombies.is_empty() => {
                let which = rng.usize(..self.zombies.len());
                run_round(&mut self.zombies[which]).await?;
            }
            Incident::Rescan if rng.one_in(3) => {
                let from = START + LEDGER_TIME * rng.u32(0..30);
                self.rescan(&Quirks::default(), from).await?;
            }
            Incident::Redeliver => {
                let merchant = merchant_id(WITH_TWO_ENDPOINTS);
                tolerate(self.queue.redeliver(&merchant, None, Window::default()).await)?;
            }
            Incident::Watch => {
                for scope in self.plan().await? {
                    let is_skipped = rng.one_in(4);
                    if !is_skipped {
                        self.watch(&scope).await?;
                    }
                }
            }
            Incident::Deliver | Incident::ZombieWakes | Incident::Rescan => {
                self.deliver(rng).await?;
            }
        }
        Ok(())
    }
}
