//! Who has paid how much of an intent. Its payer is the one that paid most, so a stranger's stroop decides nothing.

use std::collections::BTreeMap;

use crate::domain::{Address, Amount, Intent, IntentId};

/// Nobody is known to have paid a claimed balance.
pub(crate) type ByPayer = BTreeMap<Option<Address>, Amount>;

/// Those that a transaction has loaded or changed. Before a credit to an intent that has money, the caller loads
/// the shares of its present payer and of the sender.
#[derive(Default)]
pub(crate) struct Shares(BTreeMap<IntentId, ByPayer>);

impl Shares {
    pub fn of(&mut self, intent: &IntentId) -> &mut ByPayer {
        self.0.entry(intent.clone()).or_default()
    }

    pub fn take(&mut self, intent: &IntentId) -> ByPayer {
        self.0.remove(intent).unwrap_or_default()
    }

    /// Call before `amount` is added to what `intent` has been paid. Of two that have paid alike, the first stays.
    pub fn add(&mut self, intent: &mut Intent, payer: Option<Address>, amount: Amount) {
        let shares = self.of(&intent.id);
        if intent.paid.is_zero() {
            shares.clear();
        }
        let largest = shares.get(&intent.payer).copied().unwrap_or_default();
        let own = shares.entry(payer.clone()).or_default();
        *own += amount;
        if *own > largest {
            intent.payer = payer;
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::domain::testing::{account, intent, payment_from, reconciler, transfer};

    #[test]
    fn the_payer_is_the_account_that_paid_most() {
        let cases = [
            ("the last stroop", vec![("9.9999999", "ada"), ("0.0000001", "bob")], "ada"),
            ("the first stroop", vec![("0.0000001", "bob"), ("9.9999999", "ada")], "ada"),
            ("parts add up", vec![("3", "ada"), ("4", "bob"), ("3", "ada")], "ada"),
            ("less than half", vec![("4", "ada"), ("3", "bob"), ("3", "cy")], "ada"),
            ("a tie", vec![("5", "ada"), ("5", "bob")], "ada"),
        ];
        for (name, payments, payer) in cases {
            let mut reconciler = reconciler(0);
            let mut intent = intent();
            for (amount, sender) in payments {
                reconciler.receive(&mut transfer(payment_from(amount, sender)), Some(&mut intent), None);
            }
            assert_eq!(intent.payer, Some(account(payer).address()), "{name}");
        }
    }
}
