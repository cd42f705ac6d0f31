//! Closes the script's ledgers, and notes for the auditor what really moved.

use std::time::Duration;

use lumenhook::sandbox::{Op, Pay};

use super::{script::Submitted, stage::Stage};
use crate::support::auditor::Truth;

pub const LEDGER_TIME: Duration = Duration::from_secs(5);

impl Stage {
    pub fn close_empty_ledgers(&mut self, count: u32) {
        for _ in 0..count {
            self.close_ledger(&[]);
        }
    }

    pub fn close_ledger(&mut self, transactions: &[Submitted]) {
        self.bookkeeper.clock.advance(LEDGER_TIME);
        let hashes = self.chain.close(transactions.iter().map(|submitted| submitted.tx.clone()).collect());
        for (submitted, tx_hash) in transactions.iter().zip(hashes) {
            if !submitted.tx.failed {
                self.note_transaction(submitted, &tx_hash);
            }
        }
    }

    fn note_transaction(&mut self, submitted: &Submitted, tx_hash: &str) {
        for op in &submitted.tx.ops {
            if matches!(op, Op::Trade(_)) {
                continue;
            }
            let origin = Truth {
                tx_hash: tx_hash.to_owned(),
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
                    stroops: pay.amount.stroops(),
                    asset: pay.asset.to_string(),
                    ..origin.clone()
                });
            }
        }
    }
}
