//! What a provider returned about a watched account: a movement of money, or a record that cannot be read.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::domain::{Account, LedgerClose, Memo, Movement, Position, Reference, Time, TransferId};

/// How much of an unreadable record is kept. The largest real ones are about a tenth of this.
const MAX_RAW_BYTES: usize = 2 << 20;
/// How many placeholders one record may have for one account, and how much of it all but the first keep.
const MAX_PLACEHOLDERS: usize = 100;
const MAX_REPEATED_RAW_BYTES: usize = 1024;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Seen {
    Movement(Movement),
    Unreadable(Unreadable),
}

/// A record that concerns `account`, with no amount and no asset. It is stored as a *placeholder* until it is read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unreadable {
    /// Its neighbour's, if not even that could be read.
    pub position: Position,
    /// Tells apart those that share a position. It is odd if the position is borrowed.
    pub ordinal: u32,
    pub account: Account,
    pub muxed_id: Option<u64>,
    pub memo: Option<Memo>,
    pub tx_hash: Option<String>,
    pub closed_at: Time,
    pub raw: String,
}

/// What is known of both kinds.
#[derive(Clone, Copy)]
pub struct Heading<'a> {
    pub position: Position,
    pub ordinal: u32,
    pub account: &'a Account,
    pub muxed_id: Option<u64>,
    pub memo: Option<&'a Memo>,
    pub tx_hash: Option<&'a str>,
    pub closed_at: Time,
}

/// A [`Movement`], or a [`Seen`] that may be one.
pub trait OnChain {
    fn heading(&self) -> Heading<'_>;

    fn readable(&self) -> Option<&Movement>;

    fn id(&self, epoch: u32) -> TransferId;
}

impl OnChain for Movement {
    fn heading(&self) -> Heading<'_> {
        let Self { position, ordinal, ref account, muxed_id, ref memo, ref tx_hash, closed_at, .. } = *self;
        Heading { position, ordinal, account, muxed_id, memo: memo.as_ref(), tx_hash: tx_hash.as_deref(), closed_at }
    }

    fn readable(&self) -> Option<&Movement> {
        Some(self)
    }

    fn id(&self, epoch: u32) -> TransferId {
        TransferId::new(epoch, &self.key())
    }
}

impl OnChain for Seen {
    fn heading(&self) -> Heading<'_> {
        let unreadable = match self {
            Self::Movement(movement) => return movement.heading(),
            Self::Unreadable(unreadable) => unreadable,
        };
        let Unreadable { position, ordinal, ref account, muxed_id, ref memo, ref tx_hash, closed_at, .. } = *unreadable;
        Heading { position, ordinal, account, muxed_id, memo: memo.as_ref(), tx_hash: tx_hash.as_deref(), closed_at }
    }

    fn readable(&self) -> Option<&Movement> {
        match self {
            Self::Movement(movement) => Some(movement),
            Self::Unreadable(_) => None,
        }
    }

    fn id(&self, epoch: u32) -> TransferId {
        match self {
            Self::Movement(movement) => movement.id(epoch),
            Self::Unreadable(Unreadable { position, ordinal, account, .. }) => {
                let digest = Sha256::digest(format!("{account} {ordinal}"));
                TransferId::new(epoch, &format!("{position}-raw{}", hex::encode(&digest[..4])))
            }
        }
    }
}

impl Seen {
    pub fn all(movements: Vec<Movement>) -> Vec<Self> {
        movements.into_iter().map(Self::Movement).collect()
    }

    pub(crate) fn has_own_position(&self) -> bool {
        match self {
            Self::Movement(_) => true,
            Self::Unreadable(unreadable) => unreadable.ordinal.is_multiple_of(2),
        }
    }
}

impl Unreadable {
    pub fn new(account: Account, position: Position, tx_hash: Option<String>, closed_at: Time, raw: &str) -> Self {
        let raw = raw[..raw.floor_char_boundary(MAX_RAW_BYTES)].replace('\0', "");
        Self { position, ordinal: 0, account, muxed_id: None, memo: None, tx_hash, closed_at, raw }
    }

    /// Once for each muxed id that the record shows, since one call can pay several intents.
    pub(crate) fn for_each_muxed_id(mut self, muxed_ids: impl IntoIterator<Item = u64>) -> Vec<Seen> {
        let mut met = HashSet::new();
        let mut distinct = muxed_ids.into_iter().filter(|id| met.insert(*id)).take(MAX_PLACEHOLDERS);
        let mut all = vec![Seen::Unreadable(Self { muxed_id: distinct.next(), ..self.clone() })];

        self.raw.truncate(self.raw.floor_char_boundary(MAX_REPEATED_RAW_BYTES));
        // Even steps leave an ordinal odd or even.
        for (muxed_id, step) in distinct.zip((2..).step_by(2)) {
            let ordinal = self.ordinal.wrapping_add(step);
            all.push(Seen::Unreadable(Self { ordinal, muxed_id: Some(muxed_id), ..self.clone() }));
        }
        all
    }
}

impl Heading<'_> {
    pub fn close(self) -> LedgerClose {
        LedgerClose { ledger: self.position.ledger(), at: self.closed_at }
    }

    /// Where there is a muxed id, the memo is ignored.
    pub fn reference(self) -> Option<Reference> {
        match self.muxed_id {
            Some(id) => Some(Reference::number(id)),
            None => self.memo?.reference(),
        }
    }

    /// Whether its memo or its muxed id is what someone who searches for `text` may mean.
    pub(crate) fn is_labelled(self, text: &str) -> bool {
        let own = [self.reference(), self.memo.and_then(Memo::reference)];
        Memo::readings_of(text).iter().filter_map(Memo::reference).any(|wanted| own.contains(&Some(wanted)))
    }
}
