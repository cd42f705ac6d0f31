//! Counts the providers' words on one spot of the chain.

use serde::{Deserialize, Serialize};

use crate::domain::{Found, Spot, Time};

named_enum! {
    /// Whether other providers are asked before one is believed.
    Confirm, "value" {
        /// Unless none of them can answer.
        Auto = "auto",
        Always = "always",
        Never = "never",
    }
}

/// What one provider has at a spot whose ledger it has read. That may be nothing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Word {
    /// Without its credentials.
    pub provider: String,
    pub found: Found,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// At least two have this, and more than have anything else.
    Agreed {
        found: Found,
        votes: u32,
    },
    /// Nobody has spoken for it or against.
    OneWord(Found),
    Disputed,
}

/// A verdict that is ready for the books.
#[derive(Clone, Debug)]
pub struct Ruling {
    pub spot: Spot,
    pub closed_at: Time,
    pub words: Vec<Word>,
    pub verdict: Verdict,
}

impl Verdict {
    pub fn of(words: &[Word]) -> Self {
        // A record that this build cannot read says that something is there, but not what.
        let all = || words.iter().map(|word| &word.found);
        let is_read_by_another = |found: &Found| all().any(|other| is_reading_of(found, other));
        let votes: Vec<_> = all().filter(|found| !(found.has_unreadable() && is_read_by_another(found))).collect();
        if let [only] = votes.as_slice() {
            return Self::OneWord((*only).clone());
        }

        let votes_for = |found: &Found| votes.iter().filter(|other| are_alike(found, other)).count();
        let beats = |found: &Found, other: &Found| are_alike(found, other) || votes_for(found) > votes_for(other);
        match votes.iter().find(|found| votes.iter().all(|other| beats(found, other))) {
            Some(&found) => Self::Agreed { found: found.clone(), votes: votes_for(found) as u32 },
            None => Self::Disputed,
        }
    }

    /// Whether a majority has shown this word to be false.
    pub(crate) fn outvotes(&self, word: &Word) -> bool {
        matches!(self, Self::Agreed { found, .. } if *found != word.found && !word.found.has_unreadable())
    }
}

fn is_reading_of(unreadable: &Found, other: &Found) -> bool {
    let is_same_transaction = unreadable.tx_hash().is_none_or(|hash| other.tx_hash() == Some(hash));
    !other.is_empty() && !other.has_unreadable() && is_same_transaction
}

/// Each kind of provider has its own text for what cannot be read.
fn are_alike(one: &Found, other: &Found) -> bool {
    let look_alike = || one.tx_hash() == other.tx_hash() && one.references() == other.references();
    one == other || (one.has_unreadable() && other.has_unreadable() && look_alike())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::testing::word;

    #[test]
    fn the_majority_of_those_who_can_tell_decides() {
        let agreed = |says, votes| Verdict::Agreed { found: word(says).found, votes };
        let cases = [
            // (name, what each provider has, the verdict)
            ("alone", &["10"][..], Verdict::OneWord(word("10").found)),
            ("confirmed", &["10", "10"], agreed("10", 2)),
            ("denied", &["10", "nothing"], Verdict::Disputed),
            ("hidden", &["nothing", "10"], Verdict::Disputed),
            ("altered", &["1000", "10"], Verdict::Disputed),
            ("an invention, outvoted", &["10", "nothing", "nothing"], agreed("nothing", 2)),
            ("an alteration, outvoted", &["1000", "10", "10"], agreed("10", 2)),
            ("three stories", &["1000", "10", "nothing"], Verdict::Disputed),
            ("two against two", &["10", "10", "nothing", "nothing"], Verdict::Disputed),
            ("two against one and one", &["5", "10", "nothing", "10"], agreed("10", 2)),
            ("one cannot read it", &["unreadable", "10"], Verdict::OneWord(word("10").found)),
            ("neither can read it", &["unreadable", "unreadable"], agreed("unreadable", 2)),
            ("one cannot read another transaction", &["other junk", "10"], Verdict::Disputed),
            ("each has its own junk", &["other junk", "unreadable"], Verdict::Disputed),
            ("junk that the other lacks", &["unreadable", "nothing"], Verdict::Disputed),
        ];
        for (name, words, verdict) in cases {
            let words: Vec<_> = words.iter().map(|says| word(says)).collect();
            assert_eq!(Verdict::of(&words), verdict, "{name}");
        }
    }
}
