//! What a scenario can state beside its saved replies: transfers in the API's words, and a merchant's actions.

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};

use crate::{
    books::{MerchantTx, RefundAmount},
    domain::{
        Account, Address, Amount, Asset, Claim, Direction, IntentId, Memo, MemoType, Method, Movement, OnChain, Payout,
        PayoutId, PayoutInstruction, Refusal, Seen, Time, TransferId, Unreadable,
    },
};

#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct StatedTransfer {
    pub id: TransferId,
    direction: Direction,
    method: Method,
    from: Option<Address>,
    to: Address,
    muxed_id: Option<String>,
    /// `XLM` or `CODE:ISSUER`.
    asset: String,
    amount: Amount,
    memo_type: Option<MemoType>,
    memo: Option<String>,
    tx_hash: Option<String>,
    /// Its number among one contract call's like transfers.
    #[serde(default)]
    ordinal: u32,
    pub closed_at: Time,
    /// When the watcher came to it, if that matters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seen_at: Option<Time>,
}

impl StatedTransfer {
    pub fn of(seen: &Seen) -> Self {
        let heading = seen.heading();
        let movement = seen.readable();
        Self {
            id: seen.id(0),
            direction: movement.map_or(Direction::In, |movement| movement.direction),
            method: movement.map_or(Method::Unknown, |movement| movement.method),
            from: movement.and_then(|movement| movement.sender.clone()),
            to: movement.map_or_else(|| heading.account.address(), |movement| movement.recipient.clone()),
            muxed_id: heading.muxed_id.map(|id| id.to_string()),
            asset: movement.map_or(&Asset::Native, |movement| &movement.asset).to_string(),
            amount: movement.map_or(Amount::ZERO, |movement| movement.amount),
            memo_type: heading.memo.map(Memo::kind),
            memo: heading.memo.map(Memo::value),
            tx_hash: heading.tx_hash.map(str::to_owned),
            ordinal: heading.ordinal,
            closed_at: heading.closed_at,
            seen_at: None,
        }
    }

    pub(super) fn into_seen(self, account: &Account) -> Result<Seen> {
        let memo = match (self.memo_type.unwrap_or(MemoType::Text), self.memo) {
            // What is shown of bytes that were not text may be longer than a memo can be.
            (MemoType::Text, Some(text)) => Some(Memo::Text(text)),
            (kind, Some(text)) => Some(Memo::parse(kind, &text).map_err(|why| anyhow!("memo: {why}"))?),
            (_, None) => None,
        };
        let position = self.id.position().context("id: it must start with the operation's number")?;
        let muxed_id = self.muxed_id.map(|id| id.trim().parse()).transpose().context("muxed_id")?;
        if self.method == Method::Unknown {
            let record = Unreadable::new(account.clone(), position, self.tx_hash, self.closed_at, "");
            return Ok(Seen::Unreadable(Unreadable { ordinal: self.ordinal, muxed_id, memo, ..record }));
        }
        Ok(Seen::Movement(Movement {
            position,
            ordinal: self.ordinal,
            account: account.clone(),
            direction: self.direction,
            method: self.method,
            sender: self.from,
            sender_muxed_id: None,
            recipient: self.to,
            muxed_id,
            asset: self.asset.parse::<Asset>().map_err(|why| anyhow!("asset: {why}"))?,
            amount: self.amount,
            memo,
            tx_hash: self.tx_hash,
            inner_tx_hash: None,
            closed_at: self.closed_at,
        }))
    }
}

#[derive(Clone, Deserialize, Serialize)]
pub struct TimedAction {
    pub at: Time,
    #[serde(flatten)]
    pub action: Action,
}

/// Named as in `GET /actions`, which has all but a recipient's claim.
#[derive(Clone, Deserialize, Serialize)]
#[serde(tag = "action", deny_unknown_fields)]
pub enum Action {
    #[serde(rename = "payment.accept")]
    Accept {
        payment_id: IntentId,
        #[serde(default)]
        transfer_ids: Vec<TransferId>,
    },
    #[serde(rename = "payment.cancel")]
    Cancel { payment_id: IntentId },
    #[serde(rename = "transfer.assign")]
    Assign { transfer_id: TransferId, payment_id: IntentId },
    #[serde(rename = "transfer.dismiss")]
    Dismiss { transfer_id: TransferId },
    #[serde(rename = "transfer.restore")]
    Restore { transfer_id: TransferId },
    #[serde(rename = "refund.create")]
    Refund(StatedRefund),
    #[serde(rename = "payout.claim")]
    Claim {
        payout_id: PayoutId,
        destination: Address,
        /// As `type:value`. Without it, the refund keeps its generated one.
        memo: Option<Memo>,
    },
    #[serde(rename = "payout.cancel")]
    CancelPayout { payout_id: PayoutId },
    #[serde(rename = "payout.complete")]
    CompletePayout { payout_id: PayoutId, transfer_id: TransferId },
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct StatedRefund {
    payout_id: PayoutId,
    /// It is made through one of these two.
    payment_id: Option<IntentId>,
    transfer_id: Option<TransferId>,
    amount: Amount,
    /// Absent for one that is to be claimed.
    destination: Option<Address>,
    memo_type: MemoType,
    memo: String,
    #[serde(default)]
    is_memo_generated: bool,
    reference_id: Option<String>,
    /// Of the transaction that sent it, which tells it from an equal refund.
    tx_hash: Option<String>,
}

impl StatedRefund {
    pub fn of(payout: &Payout) -> Self {
        Self {
            payout_id: payout.id.clone(),
            payment_id: payout.intent.clone(),
            transfer_id: payout.transfer.clone(),
            amount: payout.amount,
            destination: if payout.claim_token.is_some() { None } else { payout.destination.clone() },
            memo_type: payout.memo.kind(),
            memo: payout.memo.value(),
            is_memo_generated: payout.has_generated_memo,
            reference_id: payout.reference_id.clone(),
            tx_hash: payout.tx_hash.clone(),
        }
    }

    fn create(self, tx: &mut MerchantTx) -> crate::Result<()> {
        let memo =
            Memo::parse(self.memo_type, &self.memo).map_err(|why| Refusal::invalid("invalid_memo", why.to_string()))?;
        let instruction = PayoutInstruction {
            destination: self.destination,
            memo: None,
            reference_id: self.reference_id,
            customer_id: None,
            request_id: None,
        };
        let drawn = match (&self.payment_id, &self.transfer_id) {
            (Some(intent), None) => tx.refund_intent(intent, RefundAmount::InAsset(self.amount), instruction)?,
            (None, Some(transfer)) => tx.refund_transfer(transfer, RefundAmount::InAsset(self.amount), instruction)?,
            _ => return Err(Refusal::invalid("invalid_field", "give payment_id or transfer_id").into()),
        };
        if let Some(hash) = &self.tx_hash {
            tx.db.note_envelope(self.payout_id.as_str(), hash, tx.context.now)?;
        }
        // It takes the id and the memo that the real one drew.
        tx.db.delete_payout(&drawn.id)?;
        Ok(tx.db.save(&Payout { id: self.payout_id, memo, has_generated_memo: self.is_memo_generated, ..drawn })?)
    }
}

impl Action {
    /// With `force` wherever the API would ask for it.
    pub(super) fn take(self, tx: &mut MerchantTx) -> crate::Result<()> {
        match self {
            Self::Accept { payment_id, transfer_ids } => tx.accept(&payment_id, &transfer_ids, true).map(drop),
            Self::Cancel { payment_id } => tx.cancel(&payment_id).map(drop),
            Self::Assign { transfer_id, payment_id } => tx.assign(&transfer_id, &payment_id, true).map(drop),
            Self::Dismiss { transfer_id } => tx.dismiss(&transfer_id).map(drop),
            Self::Restore { transfer_id } => tx.restore(&transfer_id).map(drop),
            Self::Refund(refund) => refund.create(tx),
            Self::Claim { payout_id, destination, memo } => {
                tx.claim_payout(&payout_id, Claim { destination, memo }).map(drop)
            }
            Self::CancelPayout { payout_id } => tx.cancel_payout(&payout_id).map(drop),
            Self::CompletePayout { payout_id, transfer_id } => {
                tx.complete_payout(&payout_id, &transfer_id, true).map(drop)
            }
        }
    }
}
