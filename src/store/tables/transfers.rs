//! Queries on transfers.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::transfer_row::{hash_key, memo_key};
use crate::domain::{
    Account, Address, AddressId, Amount, AnyTransfer, Asset, Direction, IntentId, Memo, MerchantId, OnChain, Position,
    Reason, Reference, Time, Transfer, TransferId, TransferStatus,
};
use crate::store::{
    Db, Error, Page, Result, Window,
    engine::{
        paging::{OF_ANY_MERCHANT, Search, one_or_all},
        record::Record,
    },
};

/// Only the index of held transfers has this order.
const HELD_FOR_REVIEW: &str =
    "WHERE merchant = ?1 AND intent = ?2 AND held = 1 AND method <> 'unknown' ORDER BY position";

#[derive(Clone, Default)]
pub struct TransferFilter {
    pub status: Option<TransferStatus>,
    pub reason: Option<Reason>,
    pub intent: Option<IntentId>,
    pub address: Option<AddressId>,
    pub sender: Option<Address>,
    pub amount: Option<Amount>,
    pub direction: Option<Direction>,
    pub asset: Option<Asset>,
    /// A memo's value, or a muxed id.
    pub memo: Option<String>,
    /// The outer or the inner hash, in lower case.
    pub tx_hash: Option<String>,
}

impl TransferFilter {
    fn statuses(&self) -> Vec<TransferStatus> {
        let mut statuses = one_or_all(&self.status, TransferStatus::ALL).to_vec();
        if let Some(direction) = self.direction {
            statuses.retain(|status| (*status == TransferStatus::Sent) == (direction == Direction::Out));
        }
        statuses
    }

    /// Adds a way in for each status, so that no number of transfers of one is read for the sake of another.
    fn through_intent(&self, mut search: Search, intent: &IntentId) -> Search {
        for status in self.statuses() {
            search = match &self.reason {
                Some(reason) => search.or_through(&[("intent", intent), ("reason", reason), ("status", &status)]),
                None => search.or_through(&[("intent", intent), ("status", &status)]),
            };
        }
        search
    }

    fn through_address(&self, mut search: Search, address: &AddressId) -> Search {
        for status in self.statuses() {
            search = search.or_through(&[("address", address), ("status", &status)]);
        }
        search
    }
}

/// In chain order.
#[derive(Clone, Copy)]
pub(crate) enum Side {
    Before,
    After,
}

/// One step of a walk through all merchants' transactions, in the order of their hashes.
pub struct SharedTransactions {
    /// Every transfer of the step's transactions that have several.
    pub transfers: Vec<AnyTransfer>,
    /// Where the next step starts, if there is one.
    pub next: Option<i64>,
}

impl Db<'_> {
    pub fn update_transfer(&mut self, transfer: &Transfer<impl OnChain>) -> Result<()> {
        let Transfer { merchant, id, status, reason, intent, address, payout, refunded, held, .. } = transfer;
        self.execute(
            "UPDATE transfers SET status = ?4, reason = ?5, intent = ?6, refunded = ?7, held = ?8, address = ?9,
             payout = ?10 WHERE merchant = ?1 AND position = ?2 AND id = ?3",
            params![merchant, transfer.heading().position, id, status, reason, intent, refunded, held, address, payout],
        )
    }

    /// Saves what the providers have come to say of it.
    pub(crate) fn update_confirmations(&mut self, transfer: &AnyTransfer) -> Result<()> {
        let Transfer { merchant, id, confirmations, disputed, .. } = transfer;
        self.execute(
            "UPDATE transfers SET confirmations = ?4, disputed = ?5 WHERE merchant = ?1 AND position = ?2 AND id = ?3",
            params![merchant, transfer.heading().position, id, confirmations, disputed],
        )
    }

    /// One that names the intent, and that a provider denies.
    pub(crate) fn disputed_transfer_of(
        &mut self,
        merchant: &MerchantId,
        intent: &IntentId,
    ) -> Result<Option<AnyTransfer>> {
        let clauses = "WHERE merchant = ?1 AND intent = ?2 AND disputed = 1 ORDER BY disputed LIMIT 1";
        self.first(clauses, params![merchant, intent])
    }

    /// What `arrived` may repeat: the stored transfers of the same transactions, or at the same positions.
    pub(crate) fn transfers_beside(
        &mut self,
        merchant: &MerchantId,
        arrived: &[AnyTransfer],
    ) -> Result<Vec<AnyTransfer>> {
        let hashes = arrived.iter().filter_map(|transfer| transfer.heading().tx_hash);
        let mut stored = self.transfers_in_transactions(merchant, hashes)?;

        // What is simply read again has been found by now, and needs no second look.
        let found: HashSet<_> = stored.iter().map(|transfer| &transfer.id).collect();
        let not_found = arrived.iter().filter(|transfer| !found.contains(&transfer.id));
        let mut positions: Vec<_> = not_found.map(|transfer| transfer.heading().position).collect();
        positions.sort_unstable();
        positions.dedup();

        let mut at_positions = self.transfers_at(merchant, &positions)?;
        at_positions.retain(|transfer| !found.contains(&transfer.id));
        stored.append(&mut at_positions);
        Ok(stored)
    }

    /// Removes a placeholder once its record has been read. Nothing else is ever deleted.
    pub fn delete_unreadable(&mut self, transfer: &AnyTransfer) -> Result<()> {
        self.execute(
            "DELETE FROM transfers WHERE merchant = ?1 AND position = ?2 AND id = ?3 AND method = 'unknown'",
            params![transfer.merchant, transfer.heading().position, transfer.id],
        )
    }

    pub fn transfer(&mut self, merchant: &MerchantId, id: &TransferId) -> Result<AnyTransfer> {
        let transfer = self.find_transfer(merchant, id)?;
        transfer.ok_or(Error::NotFound("transfer_not_found"))
    }

    pub(crate) fn find_transfer(&mut self, merchant: &MerchantId, id: &TransferId) -> Result<Option<AnyTransfer>> {
        if merchant.is_platform() {
            let clauses = format!("WHERE position = ?1 AND {OF_ANY_MERCHANT}");
            let of_operation: Vec<AnyTransfer> = self.select(&clauses, params![id.position()])?;
            return Ok(of_operation.into_iter().find(|transfer| transfer.id == *id));
        }
        self.first("WHERE merchant = ?1 AND position = ?2 AND id = ?3", params![merchant, id.position(), id])
    }

    pub fn transfers_at(&mut self, merchant: &MerchantId, positions: &[Position]) -> Result<Vec<AnyTransfer>> {
        let (Some(first), Some(last)) = (positions.iter().min(), positions.iter().max()) else {
            return Ok(Vec::new());
        };
        // Nearly always the whole stretch is new, which one look shows.
        if self.transfers_between(merchant, *first, *last, 1)?.is_empty() {
            return Ok(Vec::new());
        }
        self.select_in("WHERE merchant = ?1 AND position IN (…)", params![merchant], positions)
    }

    /// All of the transactions with these hashes, in any epoch, and rarely some of another transaction.
    pub(crate) fn transfers_in_transactions<'a>(
        &mut self,
        merchant: &MerchantId,
        hashes: impl Iterator<Item = &'a str>,
    ) -> Result<Vec<AnyTransfer>> {
        let mut keys: Vec<_> = hashes.filter_map(hash_key).collect();
        keys.sort_unstable();
        keys.dedup();
        self.transfers_with_keys(merchant, &keys)
    }

    /// The first step starts at 0. A step covers `limit` transfers, and the rest of the last one's transaction.
    pub fn shared_transactions(&mut self, start: i64, limit: usize) -> Result<SharedTransactions> {
        let sql = "SELECT tx_key FROM transfers WHERE tx_key >= ?1 ORDER BY tx_key LIMIT ?2";
        let keys: Vec<i64> = self.column(sql, params![start, limit])?;
        let mut shared: Vec<_> = keys.windows(2).filter(|pair| pair[0] == pair[1]).map(|pair| pair[0]).collect();

        // The limit may have cut the last transaction short.
        let cut = if keys.len() == limit { keys.last().copied() } else { None };
        shared.extend(cut);
        shared.dedup();
        let transfers = self.select_in("WHERE tx_key IN (…)", &[], &shared)?;
        Ok(SharedTransactions { transfers, next: cut.map(|key| key + 1) })
    }

    fn transfers_with_keys(&mut self, merchant: &MerchantId, keys: &[i64]) -> Result<Vec<AnyTransfer>> {
        if !self.is_postgres() {
            return self.select_in("WHERE merchant = ?1 AND tx_key IN (…)", params![merchant], keys);
        }
        // Until a new table has statistics, PostgreSQL answers a list by reading all of the merchant's rows.
        // This makes one look for each key, and the order of a range leaves only one index to look in.
        let sql = format!(
            "SELECT {} FROM unnest(CAST(ARRAY[…] AS BIGINT[])) AS wanted (key),
             LATERAL (SELECT * FROM transfers WHERE merchant = ?1 AND tx_key BETWEEN wanted.key AND wanted.key
                      ORDER BY tx_key OFFSET 0) AS found",
            AnyTransfer::SELECTED
        );
        self.all_in(&sql, params![merchant], keys)
    }

    /// Those from `first` to `last`, both included, in chain order. The limit may cut an operation short.
    pub fn transfers_between(
        &mut self,
        merchant: &MerchantId,
        first: Position,
        last: Position,
        limit: usize,
    ) -> Result<Vec<AnyTransfer>> {
        let clauses = "WHERE merchant = ?1 AND position >= ?2 AND position <= ?3 ORDER BY position, id LIMIT ?4";
        self.select(clauses, params![merchant, first, last, limit])
    }

    /// What the credited transfers of each of the intents add up to. One with none is left out.
    pub(crate) fn credited_sums(
        &mut self,
        merchant: &MerchantId,
        intents: &[&IntentId],
    ) -> Result<HashMap<IntentId, Amount>> {
        let sql = "SELECT intent, status, amount FROM transfers WHERE merchant = ?1 AND intent IN (…)";
        let mut sums = HashMap::new();
        self.for_keys(sql, params![merchant], intents, |db, sql, params| {
            db.for_each(sql, params, |(intent, status, amount): (IntentId, TransferStatus, Amount)| {
                if status == TransferStatus::Credited {
                    *sums.entry(intent).or_default() += amount;
                }
            })
        })?;
        Ok(sums)
    }

    /// Those that wait for the review of this customer's binding, in chain order.
    pub fn held_transfers(&mut self, merchant: &MerchantId, customer_id: &str) -> Result<Vec<Transfer>> {
        let sql = "SELECT id FROM intents WHERE merchant = ?1 AND customer_id = ?2 AND held > 0 ORDER BY held";
        let mut transfers = Vec::new();
        for intent in self.column(sql, params![merchant, customer_id])? {
            transfers.extend(self.held_for_review(merchant, &intent)?);
        }
        transfers.sort_by_key(Transfer::chain_order);
        Ok(transfers)
    }

    /// The money that holds the intent and waits for a review, rather than to be read.
    pub(crate) fn held_for_review(&mut self, merchant: &MerchantId, intent: &IntentId) -> Result<Vec<Transfer>> {
        let held = self.select(HELD_FOR_REVIEW, params![merchant, intent])?;
        Ok(held.into_iter().filter_map(AnyTransfer::into_readable).collect())
    }

    pub fn has_money_in_review(&mut self, merchant: &MerchantId, intent: &IntentId) -> Result<bool> {
        self.exists("transfers", HELD_FOR_REVIEW, params![merchant, intent])
    }

    /// Up to `limit` that the same sender sent to the same intent in the same asset, and that were each too little
    /// for a review. The nearest to `transfer` comes first.
    pub(crate) fn parts_beside(&mut self, transfer: &Transfer, side: Side, limit: usize) -> Result<Vec<Transfer>> {
        let Transfer { merchant, intent, id, movement, .. } = transfer;
        let sender = movement.sender.as_ref().map_or("", Address::as_str);
        let beyond = match side {
            Side::Before => "< (?5, ?6) ORDER BY closed_at DESC, id DESC",
            Side::After => "> (?5, ?6) ORDER BY closed_at, id",
        };
        let clauses = format!(
            "WHERE merchant = ?1 AND intent = ?2 AND COALESCE(sender, '') = ?3 AND asset = ?4
         AND reason = 'payer_in_review' AND status = 'unmatched' AND held = 0 AND refunded = '0.00'
         AND (closed_at, id) {beyond} LIMIT ?7"
        );
        let parts =
            self.select(&clauses, params![merchant, intent, sender, movement.asset, movement.closed_at, id, limit])?;
        Ok(parts.into_iter().filter_map(AnyTransfer::into_readable).collect())
    }

    pub fn list_transfers(
        &mut self,
        merchant: &MerchantId,
        filter: &TransferFilter,
        window: &Window,
    ) -> Result<Page<AnyTransfer>> {
        let mut search = Search::default();
        if let Some(hash) = &filter.tx_hash {
            let key = hash_key(hash);
            search = search
                .or_through(&[("tx_key", &key), ("tx_hash", hash)])
                .or_through(&[("inner_tx_key", &key), ("inner_tx_hash", hash)]);
        } else if let Some(memo) = &filter.memo {
            search = self.through_memo(merchant, memo, filter)?;
        } else if let Some(intent) = &filter.intent {
            search = filter.through_intent(search, intent);
        } else if let Some(address) = &filter.address {
            search = filter.through_address(search, address);
        }
        search = search.by("intent", &filter.intent).by("address", &filter.address);
        let sender_end = filter.sender.as_ref().map(|sender| sender.as_str().get(48..).unwrap_or_default());
        search = search.by("substr(sender, 49)", &sender_end).by("sender", &filter.sender).by("reason", &filter.reason);

        // The first filter picks the index. Many payments have one amount, while few transfers have a
        // status other than credited.
        let statuses = filter.statuses();
        if statuses.is_empty() {
            return Ok(Page { items: Vec::new(), next: None });
        }
        search = if statuses.contains(&TransferStatus::Credited) {
            search.by("amount", &filter.amount).by_any("status", &statuses)
        } else {
            search.by_any("status", &statuses).by("amount", &filter.amount)
        };
        let mut page: Page<AnyTransfer> = self.list(merchant, &search.by("asset", &filter.asset), window)?;
        if let Some(memo) = &filter.memo {
            page.items.retain(|transfer| transfer.heading().is_labelled(memo));
        }
        Ok(page)
    }

    /// It also finds what was assigned to the memo's owner by hand, which the caller drops.
    fn through_memo(&mut self, merchant: &MerchantId, text: &str, filter: &TransferFilter) -> Result<Search> {
        let memos = Memo::readings_of(text);
        let mut search = Search::default();
        for memo in &memos {
            search = search.or_through(&[("memo_key", &memo_key(&memo.value()))]);
        }
        let references: Vec<_> = memos.iter().filter_map(Memo::reference).collect();
        for intent in self.ids_with_references("intents", merchant, &references)? {
            search = filter.through_intent(search, &IntentId::unchecked(intent));
        }
        for address in self.ids_with_references("addresses", merchant, &references)? {
            search = filter.through_address(search, &AddressId::unchecked(address));
        }
        Ok(search)
    }

    /// A table has each reference at most once for an account.
    fn ids_with_references(&mut self, table: &str, merchant: &MerchantId, wanted: &[Reference]) -> Result<Vec<String>> {
        let sql = format!("SELECT id, merchant FROM {table} WHERE reference IN (…)");
        let rows: Vec<(String, MerchantId)> = self.all_in(&sql, &[], wanted)?;
        Ok(rows.into_iter().filter(|(_, owner)| merchant.covers(owner)).map(|(id, _)| id).collect())
    }

    /// It may read all of the merchant's transfers, so it is only for a rare change by the admin.
    pub(crate) fn has_transfer(&mut self, merchant: &MerchantId, account: &Account) -> Result<bool> {
        self.exists("transfers", "WHERE merchant = ?1 AND account = ?2", params![merchant, account])
    }

    /// The unmatched transfers that have one of these memos, which named nothing when they came. Rarely, one has
    /// only a memo that is spelled much the same.
    pub(crate) fn unknown_with(&mut self, merchant: &MerchantId, memos: &[&Memo]) -> Result<Vec<TransferId>> {
        let mut keys = BTreeSet::new();
        for memo in memos {
            let muxed_id = memo.reference().and_then(|reference| reference.as_number());
            keys.extend(muxed_id.map(|id| id.to_string()));
            keys.extend([memo_key(&memo.value()), memo_key(&memo.value().to_uppercase())]);
        }
        let sql = "SELECT id FROM transfers WHERE merchant = ?1 AND COALESCE(muxed_id, memo_key) IN (…)
                   AND reason = 'unknown_reference' AND status = 'unmatched'";
        let rows: Vec<(TransferId,)> = self.all_in(sql, params![merchant], &Vec::from_iter(keys))?;
        Ok(rows.into_iter().map(|(id,)| id).collect())
    }

    /// Those that an address's cut-over has dismissed, and that closed at `since` or later.
    pub(crate) fn dismissed_by_cut_overs(&mut self, merchant: &MerchantId, since: Time) -> Result<Vec<TransferId>> {
        let sql = "SELECT id FROM transfers WHERE merchant = ?1 AND reason = ?2 AND closed_at >= ?3 ORDER BY closed_at";
        self.column(sql, params![merchant, Reason::BeforeAddress, since])
    }

    pub fn count_unmatched(&mut self, merchant: &MerchantId, most: usize) -> Result<i64> {
        self.count("transfers", "WHERE merchant = ?1 AND status = 'unmatched'", params![merchant], most)
    }
}
