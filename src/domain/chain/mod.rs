//! What the chain says: accounts, assets, memos, places and transfers.

pub(super) mod address;
pub(super) mod asset;
pub(super) mod found;
pub(crate) mod identity;
pub(super) mod memo;
pub(super) mod movement;
pub(super) mod network;
pub(super) mod remittance;
pub(super) mod seen;
pub mod sep7;
pub(super) mod transfer;
