//! Doubts: the spots of the chain that two providers have yet to agree on. A *dispute* is one that they differ on.

use std::collections::BTreeSet;

use super::verdict::{Ruling, Verdict, Word};
use crate::domain::{
    ContractEventKind, DisputeId, Found, MerchantId, Position, Reference, Refusal, Seen, Spot, Time, WatchScope, ids,
};

/// How much of an unreadable record a doubt keeps.
const RAW_BYTES: usize = 1024;
/// A dispute weighs one for each so many bytes. An ordinary one weighs one.
const BYTES_PER_WEIGHT: usize = 4096;

named_enum! {
    DoubtStatus, "status" {
        /// It was stored on one provider's word, and no other has been heard since.
        Unconfirmed = "unconfirmed",
        Disputed = "disputed",
        /// The operator has ruled against what one provider has. The row keeps that from being raised again.
        Decided = "decided",
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Doubt {
    pub id: DisputeId,
    pub merchant: MerchantId,
    pub subject: WatchScope,
    pub epoch: u32,
    pub position: Position,
    pub status: DoubtStatus,
    /// In the order of the providers' names.
    pub words: Vec<Word>,
    /// What the books took on one word.
    pub taken: Option<Found>,
    pub closed_at: Time,
}

/// What a verdict does to the books and to its spot's doubt.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Consequence {
    pub vouched: Option<Vouched>,
    /// `None` if nothing is left in doubt.
    pub status: Option<DoubtStatus>,
}

/// It goes into the books, unless it is there already.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Vouched {
    pub found: Found,
    pub confirmations: u32,
}

impl Consequence {
    pub fn of(verdict: Verdict, doubt: Option<&Doubt>) -> Self {
        let status = doubt.map(|doubt| doubt.status);
        let disputed = status.filter(|status| *status == DoubtStatus::Decided).or(Some(DoubtStatus::Disputed));
        match verdict {
            Verdict::Agreed { found, votes } => {
                let denies_the_books = doubt.is_some_and(|doubt| doubt.is_denied_by(&found));
                let vouched = Some(Vouched { found, confirmations: votes });
                Self { vouched, status: if denies_the_books { disputed } else { None } }
            }
            // Once a spot is in doubt, one word is not enough.
            Verdict::OneWord(_) if doubt.is_some() => Self { vouched: None, status },
            Verdict::OneWord(found) => {
                // A placeholder credits nothing, and is replaced by whoever can read its record.
                let credits = !found.is_empty() && !found.has_unreadable();
                let status = credits.then_some(DoubtStatus::Unconfirmed);
                Self { vouched: Some(Vouched { found, confirmations: 1 }), status }
            }
            Verdict::Disputed => Self { vouched: None, status: disputed },
        }
    }
}

impl Doubt {
    pub(crate) fn new(merchant: MerchantId, epoch: u32, ruling: &Ruling, status: DoubtStatus) -> Self {
        let Spot { position, subject } = ruling.spot.clone();
        let id = ids::derive(&["dispute", &subject.to_string(), &epoch.to_string(), &position.to_string()]);
        let mut doubt = Self {
            id: DisputeId::unchecked(id),
            merchant,
            subject,
            epoch,
            position,
            status,
            words: Vec::new(),
            taken: None,
            closed_at: ruling.closed_at,
        };
        doubt.hear(&ruling.words);
        doubt
    }

    /// Keeps each word in place of its provider's earlier one.
    pub(crate) fn hear(&mut self, words: &[Word]) {
        for word in words {
            self.words.retain(|earlier| earlier.provider != word.provider);
            self.words.push(shortened(word));
        }
        self.words.sort_by(|one, other| one.provider.cmp(&other.provider));
    }

    /// The same, but for words so heavy that a provider could swell a dispute that has found room.
    pub(crate) fn hear_again(&mut self, words: &[Word], most_weight: u32) {
        let is_light = |word: &&Word| weight_of(&[shortened(word)]) <= most_weight;
        self.hear(&Vec::from_iter(words.iter().filter(is_light).cloned()));
    }

    pub fn spot(&self) -> Spot {
        Spot { position: self.position, subject: self.subject.clone() }
    }

    /// What the books took, and then what each provider has.
    pub fn versions(&self) -> impl Iterator<Item = &Found> {
        self.taken.iter().chain(self.words.iter().map(|word| &word.found))
    }

    pub fn tx_hash(&self) -> Option<&str> {
        self.versions().find_map(Found::tx_hash)
    }

    /// The intents with these references do not expire while it is disputed.
    pub fn references(&self) -> BTreeSet<Reference> {
        self.versions().flat_map(Found::references).collect()
    }

    pub(crate) fn is_denied_by(&self, found: &Found) -> bool {
        self.taken.as_ref().is_some_and(|taken| !found.includes(taken))
    }

    /// What it counts for against the bound on disputes. One about a stored transfer is bounded by those.
    pub(crate) fn weight(&self) -> u32 {
        if self.status != DoubtStatus::Disputed || self.taken.is_some() {
            return 0;
        }
        weight_of(&self.words)
    }

    /// The operator believes one provider.
    pub(crate) fn decide(&self, provider: &str) -> Result<Consequence, Refusal> {
        let wanted = provider.trim().trim_end_matches('/');
        let Some(Word { found, .. }) = self.words.iter().find(|word| word.provider.eq_ignore_ascii_case(wanted)) else {
            let names: Vec<_> = self.words.iter().map(|word| word.provider.as_str()).collect();
            let why = format!("the providers in this dispute are {}", names.join(" and "));
            return Err(Refusal::invalid("invalid_field", why));
        };
        let votes = self.words.iter().filter(|word| word.found == *found).count();
        Ok(Consequence {
            vouched: Some(Vouched { found: found.clone(), confirmations: votes as u32 }),
            status: Some(DoubtStatus::Decided),
        })
    }
}

fn weight_of(words: &[Word]) -> u32 {
    let bytes = serde_json::to_vec(words).map_or(0, |json| json.len());
    bytes.div_ceil(BYTES_PER_WEIGHT).try_into().unwrap_or(u32::MAX)
}

fn shortened(word: &Word) -> Word {
    let Word { provider, mut found } = word.clone();
    let shorten = |raw: &mut String| raw.truncate(raw.floor_char_boundary(RAW_BYTES));
    for seen in &mut found.seen {
        if let Seen::Unreadable(unreadable) = seen {
            shorten(&mut unreadable.raw);
        }
    }
    for event in &mut found.contract_events {
        if let ContractEventKind::Unreadable { raw } = &mut event.kind {
            shorten(raw);
        }
    }
    Word { provider, found }
}

#[cfg(test)]
mod cases;
