//! Compares the balances, and holds the statements against what the script's own sums say the accounts have.

use std::{collections::BTreeMap, time::Duration};

use lumenhook::{
    books::statement::{Line, statement},
    domain::{Account, Amount, Asset, Confirm, Figures, Time},
    sandbox::{FEE, OPENING_BALANCE, Op, Pay, Quirks, Tx, account},
    store::{Db, Window},
    watch::balances::Comparer,
};

use super::{
    ledgers::LEDGER_TIME,
    merchants::merchant_id,
    script::Submitted,
    stage::{Finding, Stage, tolerate},
};
use crate::support::{lumens, usdc};

const LUMEN: i128 = 10_000_000;

/// What each party has gained of each asset, in stroops. It shares no sums with the sandbox's nodes.
#[derive(Clone, Default)]
pub struct Gains(BTreeMap<(String, String), i128>);

impl Gains {
    pub fn note(&mut self, tx: &Tx) {
        let xlm = Asset::Native;
        self.add(tx.fee_payer().unwrap().as_str(), &xlm, -FEE.stroops());
        if tx.failed {
            return;
        }
        for op in &tx.ops {
            for pay in op.pays() {
                let (from, to) = (pay.from.to_string(), pay.to.unmux().0.to_string());
                let stroops = pay.amount.stroops();
                self.add(&to, &pay.asset, stroops);
                match op {
                    Op::Claim(_) => {}
                    Op::PathSend(_) => self.add(&from, &xlm, -LUMEN),
                    Op::PathReceive(_) if pay.asset != xlm => self.add(&from, &xlm, -2 * LUMEN),
                    Op::Trade(_) => {
                        self.add(&from, &pay.asset, -stroops);
                        self.add(&from, &xlm, LUMEN);
                        self.add(&to, &xlm, -LUMEN);
                    }
                    _ => self.add(&from, &pay.asset, -stroops),
                }
                // On its way it crosses an offer of the recipient's.
                if matches!(op, Op::PathSend(_)) && from != to {
                    self.add(&to, &pay.asset, stroops);
                    self.add(&to, &xlm, -LUMEN);
                }
            }
        }
    }

    fn add(&mut self, party: &str, asset: &Asset, stroops: i128) {
        *self.0.entry((party.to_owned(), asset.to_string())).or_default() += stroops;
    }

    fn balance(&self, account: &Account, asset: &Asset) -> i128 {
        OPENING_BALANCE.stroops() + self.0.get(&(account.to_string(), asset.to_string())).unwrap_or(&0)
    }
}

impl Stage {
    /// One cycle, amid whatever is wrong just now. A reading that is too early for its watcher is dropped.
    pub async fn compare_balances(&mut self) -> Finding {
        self.note(format_args!("balances are compared"));
        let comparer = Comparer::new(self.bookkeeper.clone(), self.providers.clone(), Duration::ZERO);
        for (number, account) in self.accounts.clone().into_iter().enumerate() {
            for reading in tolerate(comparer.read(&[account]).await)?.unwrap_or_default() {
                tolerate(comparer.settle(&reading).await)?;
            }
            let open = self.bookkeeper.store.read(move |db| db.discrepancies(&merchant_id(number)));
            for discrepancy in tolerate(open.await)?.unwrap_or_default() {
                tolerate(comparer.explain(&discrepancy).await)?;
            }
        }
        Ok(())
    }

    async fn lines(&self, account: &Account, since: Option<Time>, until: Option<Time>) -> Vec<Line> {
        let (account, rules) = (account.clone(), self.bookkeeper.rules.clone());
        let job = move |db: &mut Db| {
            let merchant = db.account(&account)?.unwrap().merchant;
            statement(db, &merchant, Some(&account), &rules.assets, since, until)
        };
        self.bookkeeper.store.read(job).await.unwrap().lines
    }

    /// Call with nothing wrong. Gives all that is unexplained.
    async fn check_statements(&mut self, quirks: &[Quirks]) -> Finding<i128> {
        self.close_empty_ledgers(1).await?;
        self.catch_up_with(quirks).await?;
        self.compare_balances().await?;

        let mut unexplained = 0;
        let border = self.true_clock.now() - LEDGER_TIME * 25;
        for account in &self.accounts {
            let earlier = self.lines(account, None, Some(border)).await;
            let later = self.lines(account, Some(border), None).await;
            for (place, line) in self.lines(account, None, None).await.into_iter().enumerate() {
                let what = format!("balances: {} of {account}", line.asset.code());
                let balance = self.gains.balance(account, &line.asset);
                if line.closing.map(Amount::stroops) != Some(balance) {
                    return Err(format!("{what} closes with {:?}, and the account holds {balance}", line.closing));
                }
                if earlier[place].closing != later[place].opening {
                    return Err(format!("{what} does not open as it closed at {border}"));
                }
                if !self.was_reset && self.internet.forger.is_none() {
                    self.check_sums(account, &line).await.map_err(|finding| format!("{what} {finding}"))?;
                }
                unexplained += line.unexplained.stroops().abs();
            }
        }
        Ok(unexplained)
    }

    /// A statement works its opening out from its figures, so its own sum always holds. This one starts from what
    /// the account really held at its first comparison.
    async fn check_sums(&self, account: &Account, line: &Line) -> Finding {
        let id = account.clone();
        let balances = self.bookkeeper.store.read(move |db| db.balances(&id)).await.unwrap();
        let first = balances.iter().find(|balance| balance.asset == line.asset).unwrap().first_ledger;
        let gains_then = self.past_gains.range(..=first).next_back().map(|(_, gains)| gains.clone());
        let opening = gains_then.unwrap_or_default().balance(account, &line.asset);

        let Figures { received, sent, fees, other } = line.figures;
        let change = received - sent - fees + other + line.unexplained;
        if opening + change.stroops() != self.gains.balance(account, &line.asset) {
            return Err(format!("does not add up: it held {opening}, and shows {:?}", line.figures));
        }
        if line.opening.map(Amount::stroops) != Some(opening) {
            return Err(format!("opens with {:?}, and the account held {opening}", line.opening));
        }

        let moved = |is_incoming: bool| -> i128 {
            let since_then = self.facts.chain.iter().filter(|truth| truth.ledger > first);
            let own = since_then.filter(|it| it.account == account.as_str() && it.asset == line.asset.to_string());
            own.filter(|truth| truth.is_incoming == is_incoming).map(|truth| truth.stroops).sum()
        };
        if line.unexplained.is_zero() && [received.stroops(), sent.stroops()] != [moved(true), moved(false)] {
            return Err(format!("shows {:?}, for {} in and {} out", line.figures, moved(true), moved(false)));
        }
        Ok(())
    }

    /// After the script: its statements hold, and then a payment that a provider omits is found or shown.
    pub async fn check_balances(&mut self) -> Finding {
        // A quiet account cannot tell a new chain that is just behind the old one from a server that lags.
        while self.chain.latest() <= self.ledger_to_outgrow {
            self.close_empty_ledgers(1).await?;
        }
        let honest = Quirks { reads_everything: true, ..Quirks::default() };
        let left = self.check_statements(std::slice::from_ref(&honest)).await?;
        // A forger's fees and balances are believed, and the next true balance shows them as unexplained.
        if self.internet.forger.is_some() {
            return Ok(());
        }
        // What a reset erased before it was read can never be explained.
        if left != 0 && !self.was_reset {
            return Err(format!("balances: {left} stroops stay unexplained"));
        }

        let to = self.accounts[0].address();
        let claim = Tx::new(Op::Claim(Pay { to: to.clone(), asset: usdc(), ..lumens("2") }), None);
        let from = account("unseen").address();
        let unseen = Tx::new(Op::Payment(Pay { from, to, ..lumens("3") }), None);
        let transactions = [unseen, claim].map(|tx| Submitted { tx, intent: None });
        let hashes = self.close_ledger(&transactions).await?;

        let omitting = Quirks { omitted: hashes[..1].to_vec(), ..honest.clone() };
        let quirks = [omitting, honest.clone(), honest.clone()];
        if self.internet.nodes.len() == 2 && self.bookkeeper.rules.confirm != Confirm::Never {
            // It is disputed, unless the first provider has it when asked for it alone.
            self.close_empty_ledgers(10).await?;
            self.catch_up_with(&quirks).await?;
            self.compare_balances().await?;
        } else {
            let shown = self.check_statements(&quirks).await? - left;
            let expected = if self.internet.nodes.len() == 1 { 3 * LUMEN } else { 0 };
            if shown != expected && left == 0 {
                return Err(format!("balances: an omitted payment leaves {shown} stroops unexplained, not {expected}"));
            }
        }
        if self.check_statements(&[honest]).await? != left {
            return Err("balances: an omitted payment is still unexplained once it is listed".into());
        }

        let merchant = merchant_id(0);
        let latest =
            self.bookkeeper.store.read(move |db| db.list_transfers(&merchant, &Default::default(), &Window::first(2)));
        let mut stored: Vec<_> =
            latest.await.unwrap().items.into_iter().filter_map(|it| it.heading().tx_hash.map(str::to_owned)).collect();
        stored.reverse();
        if stored != hashes {
            return Err(format!("balances: the omitted payment and the claim are not stored once each: {stored:?}"));
        }
        Ok(())
    }
}
