//! Closes the script's ledgers, and notes for the auditor what really moved.

use std::time::Duration;

use lumenhook::{
    domain::Time,
    sandbox::{Op, Pay},
};

use super::{
    script::Submitted,
    stage::{Finding, Stage},
};
use crate::support::auditor::Truth;

pub const LEDGER_TIME: Duration = Duration::from_secs(5);

impl Stage {
    pub async fn close_empty_ledgers(&mut self, count: u32) -> Finding {
        for _ in 0..count {
            self.close_ledger(&[]).await?;
        }
        Ok(())
    }

    /// Gives the transactions' hashes.
    pub async fn close_ledger(&mut self, transactions: &[Submitted]) -> Finding<Vec<String>> {
        self.pass_time(LEDGER_TIME).await?;
        let hashes = self.chain.close(transactions.iter().map(|submitted| submitted.tx.clone()).collect());
        self.forge_ledger(transactions.iter().map(|submitted| submitted.tx.clone()));
        for (submitted, tx_hash) in transactions.iter().zip(&hashes) {
            self.gains.note(&submitted.tx);
            if !submitted.tx.failed {
                self.note(format_args!("transaction {tx_hash:.8} for {:?}", submitted.intent));
                self.note_transaction(submitted, tx_hash);
            }
        }
        if !transactions.is_empty() {
            self.past_gains.insert(self.chain.latest(), self.gains.clone());
        }
        Ok(hashes)
    }

    pub async fn pass_time(&mut self, time: Duration) -> Finding {
        self.check_none_expired_early(self.true_clock.now() + time).await?;
        self.true_clock.advance(time);
        self.bookkeeper.clock.advance(time);
        Ok(())
    }

    /// Takes a last look at the intents whose deadline is still to come, and is before `until`.
    pub async fn check_none_expired_early(&mut self, until: Time) -> Finding {
        self.database_fuse.disarm();
        let due: Vec<_> = self.not_yet_due.extract_if(.., |intent| intent.expires_at < until).collect();
        for intent in due {
            let intent = self.bookkeeper.store.read(move |db| db.intent(&intent.merchant, &intent.id)).await.unwrap();
            if intent.state.as_str() == "expired" {
                return Err(format!("on time: {} expired before its deadline", intent.id));
            }
        }
        Ok(())
    }

    fn note_transaction(&mut self, submitted: &Submitted, tx_hash: &str) {
        for op in &submitted.tx.ops {
            if matches!(op, Op::Trade(_)) {
                continue;
            }
            let origin = Truth {
                tx_hash: tx_hash.to_owned(),
                ledger: self.chain.latest(),
                closed_at: Some(self.true_clock.now()),
                intent: submitted.intent.clone(),
                was_garbled: matches!(op, Op::Garbled(_)),
                ..Truth::default()
            };
            for pay in op.pays() {
                self.note_payment(pay, &origin);
            }
        }
    }

    /// A payment between two merchants is a transfer of each. One to oneself is none.
    fn note_payment(&mut self, pay: &Pay, origin: &Truth) {
        let sender = pay.from.to_string();
        let (recipient, _muxed_id) = pay.to.unmux();
        if sender == recipient.as_str() {
            return;
        }
        for account in &self.accounts {
            let is_incoming = account.as_str() == recipient.as_str();
            if is_incoming || account.as_str() == sender {
                self.facts.chain.push(Truth {
                    account: account.to_string(),
                    is_incoming,
                    sender: sender.clone(),
                    stroops: pay.amount.stroops(),
                    asset: pay.asset.to_string(),
                    ..origin.clone()
                });
            }
        }
    }
}
