//! Where a merchant wants a payout or a refund sent.

use crate::domain::{Address, Memo};

#[derive(Clone, Debug)]
pub struct PayoutInstruction {
    pub destination: Address,
    pub memo: Option<Memo>,
    pub reference_id: Option<String>,
    pub request_id: Option<String>,
}
