//! What each operation does to the balances of the accounts in it.

use std::{collections::HashMap, sync::LazyLock};

use super::{Op, Pay, applied::Applied, nearly_empty};
use crate::domain::{Address, Amount, Asset};

/// What almost every account holds of every asset before the first scripted ledger.
pub const OPENING_BALANCE: Amount = Amount::from_stroops(1_000_000 * UNIT);
/// What a transaction costs, after any refund.
pub const FEE: Amount = Amount::from_stroops(100);
/// A contract call is charged this much more at first, and gets it back at the end of its ledger.
pub(super) const CALL_REFUND: Amount = Amount::from_stroops(50);
/// What an offer pays for whatever it buys, and what a strict send spends.
pub(super) const ONE_LUMEN: Amount = Amount::from_stroops(UNIT);
const NEARLY_NOTHING: Amount = Amount::from_stroops(3 * UNIT);
const UNIT: i64 = 10_000_000;

pub(super) enum Effect {
    Credited(Asset, Amount),
    Debited(Asset, Amount),
    Traded { bought: (Asset, Amount), sold: (Asset, Amount) },
}

impl Op {
    /// Each with the account, or the contract, that it happens to.
    pub(super) fn effects(&self) -> Vec<(Address, Effect)> {
        let mut effects = Vec::new();
        for Pay { from, to, asset, amount } in self.pays() {
            let (from, to) = (from.unmux().0, to.unmux().0);
            let moved = || (asset.clone(), *amount);
            let lumen = || (Asset::Native, ONE_LUMEN);
            let credit = (to.clone(), Effect::Credited(asset.clone(), *amount));
            let offer = (to.clone(), Effect::Traded { bought: moved(), sold: lumen() });
            let debit = |(asset, amount)| (from.clone(), Effect::Debited(asset, amount));
            match self {
                Self::Trade(_) => effects.extend([(from, Effect::Traded { bought: lumen(), sold: moved() }), offer]),
                Self::Claim(_) => effects.push(credit),
                Self::Clawback(_) => effects.push(debit(moved())),
                // Nobody can cross an offer of their own.
                Self::PathSend(_) if from == to => effects.extend([credit, debit(lumen())]),
                Self::PathSend(_) => effects.extend([credit, debit(lumen()), offer]),
                // It spends all that it allows itself.
                Self::PathReceive(_) if *asset != Asset::Native => {
                    effects.extend([credit, debit((Asset::Native, ONE_LUMEN + ONE_LUMEN))]);
                }
                Self::Converted(_, spent, cost) => effects.extend([credit, debit((spent.clone(), *cost))]),
                _ => effects.extend([credit, debit(moved())]),
            }
        }
        effects
    }
}

fn opening_balance(holder: &Address) -> Amount {
    static NEARLY_EMPTY: LazyLock<Address> = LazyLock::new(|| nearly_empty().address());
    if *holder == *NEARLY_EMPTY { NEARLY_NOTHING } else { OPENING_BALANCE }
}

/// For each holder and asset, the balance after each ledger that changed it.
#[derive(Default)]
pub(super) struct Balances(HashMap<(Address, Asset), Vec<(u32, Amount)>>);

impl Balances {
    pub fn apply(&mut self, applied: &Applied) {
        let ledger = applied.position.ledger();
        if let Some(payer) = applied.tx.fee_payer() {
            self.add(payer, Asset::Native, ledger, -FEE);
        }
        if applied.tx.failed {
            return;
        }
        for (holder, effect) in applied.tx.ops.iter().flat_map(Op::effects) {
            match effect {
                Effect::Credited(asset, amount) => self.add(holder, asset, ledger, amount),
                Effect::Debited(asset, amount) => self.add(holder, asset, ledger, -amount),
                Effect::Traded { bought, sold } => {
                    self.add(holder.clone(), bought.0, ledger, bought.1);
                    self.add(holder, sold.0, ledger, -sold.1);
                }
            }
        }
    }

    fn add(&mut self, holder: Address, asset: Asset, ledger: u32, change: Amount) {
        let opening = opening_balance(&holder);
        let history = self.0.entry((holder, asset)).or_default();
        let before = history.last().map_or(opening, |(_, balance)| *balance);
        history.push((ledger, before + change));
    }

    /// A script may overdraw an account, or overfill it. A node can only show what a ledger entry can hold.
    pub fn after(&self, holder: &Address, asset: &Asset, ledger: u32) -> Amount {
        let history = self.0.get(&(holder.clone(), asset.clone())).map(Vec::as_slice).unwrap_or_default();
        let past = &history[..history.partition_point(|(changed, _)| *changed <= ledger)];
        past.last().map_or(opening_balance(holder), |(_, balance)| *balance).clamp(Amount::ZERO, Amount::MAX_PRICE)
    }
}
