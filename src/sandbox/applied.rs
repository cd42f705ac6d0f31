//! A transaction once it is in a ledger.

use std::sync::{Arc, OnceLock};

use super::{Op, Tx, envelope};
use crate::domain::{Position, Time};

pub(super) struct Applied {
    pub tx: Tx,
    /// Of the transaction; its operations follow from one more.
    pub position: Position,
    pub closed_at: Time,
    pub signed: envelope::Signed,
    /// Each source's view, rendered when first asked for.
    pub records: OnceLock<TransactionRecords>,
    pub events: OnceLock<TransactionEvents>,
}

/// An operation that Horizon's `/payments` lists.
#[derive(Clone)]
pub(super) struct ListedPayment {
    pub position: Position,
    pub applied: Arc<Applied>,
    pub op_index: usize,
}

impl ListedPayment {
    pub fn op(&self) -> &Op {
        &self.applied.tx.ops[self.op_index]
    }
}

/// As Horizon shows it, in JSON.
pub(super) struct TransactionRecords {
    pub operations: Vec<String>,
    pub transaction: String,
}

pub(super) struct RenderedEvent {
    pub id: String,
    pub contract: String,
    pub topics: Vec<String>,
    pub is_classic: bool,
    pub json: String,
}

/// As RPC shows it.
pub(super) struct TransactionEvents {
    pub fee: RenderedEvent,
    pub operations: Vec<RenderedEvent>,
    pub refund: Option<RenderedEvent>,
}
