//! Records that were copied by hand, and still have the hash of their original's transaction.
//!
//! On a chain, one transaction has one place, so the books take such a record for a repeat. A replay gives the
//! books another hash for it, and puts the recorded one back in what it prints.

use std::collections::HashMap;

use sha2::{Digest, Sha256};

use crate::domain::{Movement, OnChain, Position, Seen, Unreadable};

#[derive(Default)]
pub(super) struct Copies {
    /// Where each hash was first seen.
    places: HashMap<String, Position>,
    /// The recorded hash for each one that was made up.
    recorded: HashMap<String, String>,
}

impl Copies {
    pub fn tell_apart(&mut self, seen: &mut Seen) {
        let place = seen.heading().position.of_transaction();
        let (Seen::Movement(Movement { tx_hash, .. }) | Seen::Unreadable(Unreadable { tx_hash, .. })) = seen;
        let Some(hash) = tx_hash else { return };
        let first_place = *self.places.entry(hash.clone()).or_insert(place);
        if first_place != place {
            let made_up = hex::encode(Sha256::digest(format!("{hash} {place}")));
            self.recorded.insert(made_up.clone(), hash.clone());
            *hash = made_up;
        }
    }

    pub fn with_recorded_hashes(&self, body: &str) -> String {
        let texts = body.split('"').map(|text| self.recorded.get(text).map_or(text, String::as_str));
        texts.collect::<Vec<_>>().join("\"")
    }
}
