//! Whether one account can send an amount, and another can take it.

use crate::{
    domain::{Account, Address, Amount, Asset, Refusal},
    source::{AccountState, Conversion, reserve},
};

/// A path payment may cost this much more than it was quoted at: one percent.
const SLIPPAGE_PERCENT: Amount = Amount::from_stroops(10_000_000);

/// The operation that moves the money.
pub(crate) enum Method {
    Payment,
    /// Lumens to an account that does not exist yet.
    Creation,
    Path(Swap),
}

/// A conversion that an account can afford.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Swap {
    pub way: Conversion,
    /// The transaction fails if it would cost more.
    pub most: Amount,
}

/// What an account can spend in a transaction that bids `fee`.
pub(crate) struct Funds {
    pub account: Account,
    pub state: AccountState,
    pub fee: Amount,
}

fn insufficient(why: String) -> Refusal {
    Refusal::invalid("insufficient_funds", why)
}

impl Funds {
    fn spendable(&self, asset: &Asset) -> Result<Amount, Refusal> {
        let lumens = self.state.spendable_lumens - self.fee;
        if *asset == Asset::Native {
            return Ok(lumens.max(Amount::ZERO));
        }
        let held = match self.state.trustline(asset) {
            Some(line) if line.is_authorized => line.spendable,
            None if asset.issuer() == Some(&self.account) => Amount::MAX_PRICE,
            _ => {
                let why = format!("the account has no trustline for {}, or may not use it", asset.code());
                return Err(Refusal::invalid("trustline_missing", why));
            }
        };
        if lumens < Amount::ZERO {
            return Err(insufficient(format!("the account cannot pay a fee of {} XLM beyond its reserve", self.fee)));
        }
        Ok(held)
    }

    /// Gives how much it could spend.
    pub fn require(&self, asset: &Asset, amount: Amount) -> Result<Amount, Refusal> {
        let spendable = self.spendable(asset)?;
        if spendable < amount {
            let code = asset.code();
            return Err(insufficient(format!(
                "the account needs {amount} {code}, and can spend {spendable} after its reserve, its offers and the fee"
            )));
        }
        Ok(spendable)
    }

    /// What it has to spend besides `wanted`. Lumens come first, and then the largest holdings.
    pub fn other_assets(&self, wanted: &Asset) -> Vec<Asset> {
        let mut lines: Vec<_> = self.state.trustlines.iter().collect();
        lines.sort_by_key(|line| -line.spendable);
        let all = [&Asset::Native].into_iter().chain(lines.into_iter().map(|line| &line.asset));
        let can_spend = |asset: &&Asset| self.spendable(asset).is_ok_and(|amount| amount > Amount::ZERO);
        all.filter(|asset| *asset != wanted).filter(can_spend).cloned().collect()
    }

    /// `limit` is the most that the payer has agreed to.
    pub fn swap(&self, way: Conversion, limit: Option<Amount>) -> Result<Swap, Refusal> {
        let spendable = self.require(&way.asset, way.cost)?;
        let limit = limit.unwrap_or(Amount::MAX_PRICE);
        if way.cost > limit {
            let why = format!("it now costs {} {}, which is more than send_max", way.cost, way.asset.code());
            return Err(Refusal::invalid("price_moved", why));
        }
        let with_slippage = way.cost + way.cost.percent(SLIPPAGE_PERCENT);
        Ok(Swap { most: with_slippage.min(spendable).min(limit), way })
    }
}

/// Whether sending this is enough to bring `destination` into being.
pub(crate) fn opens_account(destination: &Address, asset: &Asset, amount: Amount) -> bool {
    let (_, muxed_id) = destination.unmux();
    *asset == Asset::Native && amount >= reserve(0, 0, 0) && muxed_id.is_none()
}

/// Refuses unless `account` exists, and has room for the money.
pub(crate) fn require_receivable(
    account: &Account,
    state: &AccountState,
    asset: &Asset,
    amount: Amount,
) -> Result<(), Refusal> {
    if !state.exists {
        return Err(Refusal::invalid(
            "destination_not_found",
            format!("the destination {account} {}", AccountState::MISSING),
        ));
    }
    let lacks_room = state.trustline(asset).is_some_and(|line| line.room < amount);
    let obstacle = state.obstacle(account, asset).or(lacks_room.then_some("would pass its trustline's limit"));
    match obstacle {
        Some(obstacle) => {
            let why = format!("the destination {account} cannot receive {}: it {obstacle}", asset.code());
            Err(Refusal::invalid("destination_cannot_receive", why))
        }
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        domain::testing::{account, amount, code, counterfeit_usdc, usdc},
        source::Trustline,
    };

    /// It has room for 50 USDC more.
    fn holding(lumens: &str, dollars: &str) -> Funds {
        let line = Trustline { asset: usdc(), is_authorized: true, room: amount("50"), spendable: amount(dollars) };
        let state = AccountState {
            exists: true,
            spendable_lumens: amount(lumens),
            trustlines: vec![line],
            ..Default::default()
        };
        Funds { account: account("alice"), state, fee: amount("0.01") }
    }

    #[test]
    fn ten_can_be_sent_only_with_the_fee_on_top() {
        let mut frozen = holding("1", "10");
        frozen.state.trustlines[0].is_authorized = false;
        let issuer = Funds { account: account("forger"), ..holding("1", "0") };
        let cases = [
            ("just enough lumens", holding("10.01", "0"), Asset::Native, Ok(())),
            ("a stroop too few", holding("10.0099999", "0"), Asset::Native, Err("insufficient_funds")),
            ("just enough of both", holding("0.01", "10"), usdc(), Ok(())),
            ("nothing for the fee", holding("0", "10"), usdc(), Err("insufficient_funds")),
            ("too few dollars", holding("1", "9.9"), usdc(), Err("insufficient_funds")),
            ("another issuer's dollars", holding("1", "10"), counterfeit_usdc(), Err("trustline_missing")),
            ("frozen dollars", frozen, usdc(), Err("trustline_missing")),
            ("the issuer itself", issuer, counterfeit_usdc(), Ok(())),
        ];
        for (name, funds, asset, expected) in cases {
            assert_eq!(code(funds.require(&asset, amount("10")).map(drop)), expected, "{name}");
        }
    }

    #[test]
    fn a_cost_of_a_hundred_may_slip_by_one_percent_at_most() {
        let cases = [
            ("plenty", "500", None, Ok("101")),
            ("all that there is", "100.5", None, Ok("100.5")),
            ("what the payer was shown", "500", Some("100.2"), Ok("100.2")),
            ("a limit allows no more slippage", "500", Some("200"), Ok("101")),
            ("dearer than the payer was shown", "500", Some("99"), Err("price_moved")),
            ("too little", "99", None, Err("insufficient_funds")),
        ];
        for (name, held, limit, most) in cases {
            let way = Conversion { asset: usdc(), cost: amount("100"), path: Vec::new() };
            let swap = holding("1", held).swap(way, limit.map(amount));
            assert_eq!(code(swap).map(|swap| swap.most), most.map(amount), "{name}");
        }
    }

    #[test]
    fn a_destination_must_exist_and_have_room() {
        let state = holding("0", "0").state;
        let cases = [
            ("up to its limit", &state, usdc(), "50", Ok(())),
            ("past it", &state, usdc(), "50.01", Err("destination_cannot_receive")),
            ("no trustline", &state, counterfeit_usdc(), "1", Err("destination_cannot_receive")),
            ("lumens", &state, Asset::Native, "1000", Ok(())),
            ("no account", &AccountState::default(), Asset::Native, "1000", Err("destination_not_found")),
        ];
        for (name, state, asset, units, expected) in cases {
            assert_eq!(code(require_receivable(&account("alice"), state, &asset, amount(units))), expected, "{name}");
        }
    }
}
