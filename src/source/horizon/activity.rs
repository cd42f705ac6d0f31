//! An account's balances on Horizon, and the transactions and effects that explain them.

use std::collections::BTreeMap;

use futures_util::FutureExt;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use super::{Horizon, PAGE_LIMIT, account, effects, parse, records_in};
use crate::{
    domain::{Account, AdjustmentKind, Amount, Changes, LedgerClose, Position, Time},
    source::{
        Activity, ChainSource, Details, FEW_TRADES, Fee, Holdings, Part, Result, SourceError, client::PATIENT,
        operation::tx_hash, plausibility::contradiction,
    },
};

/// An operation crosses at most 1,000 offers.
const MOST_EFFECTS_OF_ONE: usize = 5000;
/// Of transactions, for each page of trades.
const PAGES_FOR_HASHES: usize = 3;

#[derive(Deserialize)]
struct Transaction {
    paging_token: String,
    hash: String,
    ledger: u32,
    created_at: Time,
    fee_account: String,
    fee_charged: String,
}

#[derive(Deserialize)]
struct Operation {
    paging_token: String,
    #[serde(rename = "type")]
    kind: String,
    created_at: Time,
    transaction_hash: String,
    #[serde(default)]
    asset_balance_changes: Value,
}

/// An effect's place: its operation, and its number there.
type EffectId = (Position, u32);

fn effect_id(text: &Value) -> Option<EffectId> {
    let (operation, number) = text.as_str()?.split_once('-')?;
    Some((Position::from_token(operation)?, number.parse().ok()?))
}

/// The effects of one operation.
struct Group {
    position: Position,
    effects: Vec<Value>,
}

impl Horizon {
    pub(super) async fn holdings_of(&self, account: &Account) -> Result<Holdings> {
        if let (holdings, Some(ledger)) = self.read_holdings(account).await? {
            return Ok(Holdings { ledger, ..holdings });
        }
        // A proxy has dropped the header. The reply is still of one ledger if none closes meanwhile.
        let ledger = self.tip().await?.latest.ledger;
        let (holdings, _) = self.read_holdings(account).await?;
        if self.tip().await?.latest.ledger != ledger {
            return Err(SourceError::Failed("it does not say which ledger a balance is from".into()));
        }
        Ok(Holdings { ledger, ..holdings })
    }

    /// With the ledger that the reply names, if it names one.
    async fn read_holdings(&self, account: &Account) -> Result<(Holdings, Option<u32>)> {
        let (reply, ledger) = self.client.fetch_state(self.url(&["accounts", account.as_str()])).await?;
        match reply {
            Ok(json) => Ok((account::holdings(&json, account)?, ledger)),
            Err(SourceError::NotFound) => Ok((Holdings::default(), ledger)),
            Err(error) => Err(error),
        }
    }

    /// An account that Horizon does not know has no history.
    async fn history<T: DeserializeOwned>(&self, account: &Account, collection: &str, cursor: &str) -> Result<Vec<T>> {
        let mut url = self.url(&["accounts", account.as_str(), collection]);
        url.query_pairs_mut()
            .append_pair("cursor", cursor)
            .append_pair("limit", &PAGE_LIMIT.to_string())
            .append_pair("order", "asc")
            .append_pair("include_failed", "true");
        let Some(json) = self.get(url, PATIENT).await? else { return Ok(Vec::new()) };
        records_in(&json, collection)
    }

    pub(super) async fn page_of_fees(&self, account: &Account, after: Position, last: u32) -> Result<Part<Fee>> {
        let mut part = Part { items: Vec::new(), next: None };
        let mut before = after;
        for transaction in self.history::<Transaction>(account, "transactions", &after.to_string()).await? {
            let position = Position::from_token(&transaction.paging_token)
                .filter(|position| *position > before && position.ledger() == transaction.ledger)
                .ok_or_else(|| contradiction(format_args!("a transaction after {before} is out of place")))?;
            if transaction.ledger > last {
                part.next = None;
                break;
            }
            if transaction.fee_account == account.as_str() {
                let fee = fee_of(&transaction);
                part.items.push(fee.ok_or_else(|| SourceError::unexpected("a transaction", "it has no fee"))?);
            }
            before = position;
            part.next = Some(position);
        }
        Ok(part)
    }

    pub(super) async fn page_of_activity<'a>(
        &'a self,
        account: &'a Account,
        after: Position,
        last: u32,
    ) -> Result<Part<Activity<'a>>> {
        let Part { items: groups, next } = self.whole_groups(account, after, last).await?;
        let mut items = Vec::new();
        for Group { position, effects } in groups {
            let closed_at = effects[0]["created_at"].as_str().and_then(|time| time.parse().ok());
            // What cannot be read stays unexplained, and does not hide the rest.
            let (Some(closed_at), Some(changes)) = (closed_at, effects::changes(&effects)) else { continue };
            // A trade can cancel out the transfer beside it.
            if !changes.is_empty() || effects.iter().any(|effect| effect["type"] == "trade") {
                let details = self.details(account, position, closed_at, changes.clone()).boxed();
                let is_trade = effects::are_only_trades(&effects);
                items.push(Activity { position, closed_at, changes, is_trade, tx_hash: None, details });
            }
        }
        let mut trades: Vec<_> = items.iter_mut().filter(|activity| activity.is_trade).collect();
        if trades.len() > FEW_TRADES {
            self.find_hashes(account, &mut trades).await?;
        }
        Ok(Part { items, next })
    }

    /// Effects have no hashes. An account's transactions include each that changed its lumens, whoever sent it.
    async fn find_hashes(&self, account: &Account, mut trades: &mut [&mut Activity<'_>]) -> Result<()> {
        for _ in 0..PAGES_FOR_HASHES {
            let Some(first) = trades.first() else { break };
            let after = Position(first.position.of_transaction().0 - 1);
            let page = self.history::<Transaction>(account, "transactions", &after.to_string()).await?;
            let hashes: BTreeMap<_, _> =
                page.iter().filter_map(|it| Position::from_token(&it.paging_token).zip(tx_hash(&it.hash))).collect();
            let Some(&last) = hashes.keys().next_back() else { break };

            let covered = trades.partition_point(|trade| trade.position.of_transaction() <= last);
            let (listed, rest) = trades.split_at_mut(covered);
            for trade in listed {
                trade.tx_hash = hashes.get(&trade.position.of_transaction()).cloned();
            }
            trades = rest;
        }
        Ok(())
    }

    /// A page may end inside an operation, whose effects then wait for the next part.
    async fn whole_groups(&self, account: &Account, after: Position, last: u32) -> Result<Part<Group>> {
        let mut groups: Vec<Group> = Vec::new();
        let mut before: EffectId = (after, i32::MAX.unsigned_abs());
        while groups.len() < 2 {
            let page: Vec<Value> = self.history(account, "effects", &format!("{}-{}", before.0, before.1)).await?;
            if page.is_empty() {
                return Ok(Part { items: groups, next: None });
            }
            for effect in page {
                let id = effect_id(&effect["paging_token"])
                    .filter(|id| *id > before && effect_id(&effect["id"]).is_none_or(|repeated| repeated == *id))
                    .ok_or_else(|| contradiction(format_args!("an effect after {} is out of place", before.0)))?;
                before = id;
                let (position, _) = id;
                match groups.last_mut() {
                    _ if position.ledger() > last => return Ok(Part { items: groups, next: None }),
                    Some(group) if group.effects.len() >= MOST_EFFECTS_OF_ONE => return Err(SourceError::TooLarge),
                    Some(group) if group.position == position => group.effects.push(effect),
                    _ => groups.push(Group { position, effects: vec![effect] }),
                }
            }
        }
        groups.pop();
        Ok(Part { next: groups.last().map(|group| group.position), items: groups })
    }

    async fn details(
        &self,
        account: &Account,
        position: Position,
        closed_at: Time,
        changes: Changes,
    ) -> Result<Details> {
        let json = self.client.fetch(self.operation_url(position), None, PATIENT).await?;
        let operation: Operation = parse(&json, "an operation")?;
        let is_the_one =
            Position::from_token(&operation.paging_token) == Some(position) && operation.created_at == closed_at;
        let tx_hash = match tx_hash(&operation.transaction_hash) {
            Some(tx_hash) if is_the_one => tx_hash,
            _ => return Err(contradiction(format_args!("operation {position} is not where its effects are"))),
        };

        let (is_a_way_to_pay, kind) = match operation.kind.as_str() {
            "claim_claimable_balance" => return Ok(Details::of_claim(account, position, closed_at, tx_hash, changes)),
            "payment" | "create_account" | "account_merge" => (true, None),
            "path_payment" | "path_payment_strict_send" | "path_payment_strict_receive" => {
                (true, Some(AdjustmentKind::Trade))
            }
            "invoke_host_function" => (true, operation.claws_back().then_some(AdjustmentKind::Clawback)),
            "manage_sell_offer" | "manage_buy_offer" | "create_passive_sell_offer" => {
                (false, Some(AdjustmentKind::Trade))
            }
            "liquidity_pool_deposit" | "liquidity_pool_withdraw" => (false, Some(AdjustmentKind::Pool)),
            "clawback" => (false, Some(AdjustmentKind::Clawback)),
            _ => (false, Some(AdjustmentKind::Other)),
        };
        if !is_a_way_to_pay {
            return Ok(Details { tx_hash, changes, seen: Vec::new(), kind });
        }

        Ok(Details { tx_hash, changes, seen: self.read_operation(account, &json, position, closed_at).await?, kind })
    }
}

impl Operation {
    fn claws_back(&self) -> bool {
        self.asset_balance_changes.as_array().into_iter().flatten().any(|change| change["type"] == "clawback")
    }
}

/// Horizon's `fee_charged` is already less a contract call's refund.
fn fee_of(transaction: &Transaction) -> Option<Fee> {
    Some(Fee {
        tx_hash: tx_hash(&transaction.hash)?,
        close: LedgerClose { ledger: transaction.ledger, at: transaction.created_at },
        amount: Amount::from_stroops(transaction.fee_charged.parse().ok()?),
    })
}
