//! A transfer as a row.
//!
//! The placeholder of an unreadable record has the method `unknown`, and an incoming amount of zero.

use crate::domain::{
    Amount, AnyTransfer, Asset, Direction, Heading, Memo, Method, Movement, OnChain, Seen, Transfer, TransferStatus,
    Unreadable,
};
use crate::store::{
    Cursor, Result, Value,
    engine::{
        record::{Columns, FromRow, Listed, Record},
        value::ToValue,
    },
};

impl FromRow for AnyTransfer {
    fn from_row(columns: &mut Columns<'_>) -> Result<Self> {
        Ok(Transfer {
            id: columns.take()?,
            merchant: columns.take()?,
            epoch: columns.take()?,
            status: columns.take()?,
            reason: columns.take()?,
            intent: columns.take()?,
            address: columns.take()?,
            payout: columns.take()?,
            refunded: columns.take()?,
            held: columns.take()?,
            confirmations: columns.take()?,
            disputed: columns.take()?,
            movement: take_seen(columns)?,
        })
    }
}

fn take_seen(columns: &mut Columns<'_>) -> Result<Seen> {
    let movement = Movement {
        position: columns.take()?,
        ordinal: columns.take()?,
        account: columns.take()?,
        muxed_id: columns.take()?,
        memo: columns.take()?,
        tx_hash: columns.take()?,
        closed_at: columns.take()?,
        direction: columns.take()?,
        method: columns.take()?,
        sender: columns.take()?,
        sender_muxed_id: columns.take()?,
        recipient: columns.take()?,
        asset: columns.take()?,
        amount: columns.take()?,
        inner_tx_hash: columns.take()?,
    };
    let raw: Option<String> = columns.take()?;
    if movement.method == Method::Unknown {
        let Movement { position, ordinal, account, muxed_id, memo, tx_hash, closed_at, .. } = movement;
        let raw = raw.unwrap_or_default();
        return Ok(Seen::Unreadable(Unreadable {
            position,
            ordinal,
            account,
            muxed_id,
            memo,
            tx_hash,
            closed_at,
            raw,
        }));
    }
    if movement.recipient.as_str().is_empty() {
        return Ok(Seen::Movement(Movement { recipient: movement.account.address(), ..movement }));
    }
    Ok(Seen::Movement(movement))
}

impl Record for AnyTransfer {
    const TABLE: &'static str = "transfers";
    const COLUMNS: &'static str = "id, merchant, epoch, status, reason, intent, address, payout, refunded, held, \
        confirmations, disputed, position, ordinal, account, muxed_id, memo, tx_hash, closed_at, \
        direction, method, sender, sender_muxed_id, recipient, asset, amount, inner_tx_hash, raw";
    const SELECTED: &'static str = Self::COLUMNS;
    const DERIVED: &'static str = ", tx_key, inner_tx_key, memo_key";

    fn values(&self) -> Vec<Value<'_>> {
        let Self { id, merchant, epoch, status, reason, intent, address, payout, refunded, held, movement, .. } = self;
        let mut values =
            params![*id, *merchant, *epoch, *status, *reason, *intent, *address, *payout, *refunded, *held].to_vec();
        values.extend_from_slice(params![self.confirmations, self.disputed]);
        match movement {
            Seen::Movement(movement) => values.extend(values_of_movement(movement)),
            Seen::Unreadable(unreadable) => values.extend(values_of_unreadable(unreadable)),
        }
        let tx_key = self.heading().tx_hash.and_then(hash_key);
        let inner_tx_key = movement.readable().and_then(|movement| hash_key(movement.inner_tx_hash.as_ref()?));
        values
            .extend([tx_key.to_value(), inner_tx_key.to_value(), own_memo_key(self).to_value()].map(Value::into_owned));
        values
    }
}

fn values_of_movement(it: &Movement) -> Vec<Value<'_>> {
    // Most money goes to the watched account, whose address is not stored twice.
    let recipient = if it.recipient.as_str() == it.account.as_str() { "" } else { it.recipient.as_str() };
    let mut values =
        params![it.position, it.ordinal, it.account, it.muxed_id, it.memo, it.tx_hash, it.closed_at].to_vec();
    values.extend_from_slice(params![it.direction, it.method, it.sender, it.sender_muxed_id]);
    values.extend([Value::Text(recipient.into()), it.asset.to_value(), it.amount.to_value()]);
    values.extend([it.inner_tx_hash.to_value(), Value::Null]);
    values
}

fn values_of_unreadable(it: &Unreadable) -> Vec<Value<'_>> {
    let mut values =
        params![it.position, it.ordinal, it.account, it.muxed_id, it.memo, it.tx_hash, it.closed_at].to_vec();
    values.extend([Direction::In.to_value(), Method::Unknown.to_value(), Value::Null, Value::Null]);
    values.extend([Value::Text("".into()), Asset::Native.to_value().into_owned(), Amount::ZERO.to_value()]);
    values.extend([Value::Null, it.raw.to_value()]);
    values
}

/// The start of a hash as a number, which makes a far smaller index than the whole hash would.
/// Two hashes may share a key, so a search compares the hash as well.
pub(super) fn hash_key(hash: &str) -> Option<i64> {
    i64::from_str_radix(hash.get(..11)?, 16).ok()
}

/// One spelling for a memo's value or a muxed id, whatever its letter case, spaces and leading zeros.
pub(super) fn memo_key(value: &str) -> String {
    value.trim().trim_start_matches('0').to_lowercase()
}

/// Most transfers have the reference of the intent or address that they name, and are found through that.
fn own_memo_key(transfer: &AnyTransfer) -> Option<String> {
    let Heading { memo, muxed_id, .. } = transfer.heading();
    let names_its_owner =
        transfer.status != TransferStatus::Sent && (transfer.intent.is_some() || transfer.address.is_some());
    let memo = memo.map(Memo::value);
    let value = match muxed_id {
        Some(_) if names_its_owner => memo,
        Some(id) => memo.or(Some(id.to_string())),
        None if names_its_owner => None,
        None => memo,
    };
    value.as_deref().map(memo_key)
}

impl Listed for AnyTransfer {
    const TIME: &'static str = "closed_at";

    fn cursor(&self) -> Cursor {
        Cursor { time: self.heading().closed_at, id: self.id.to_string() }
    }
}
