//! An RPC node drops its oldest ledger as each new one closes, also between two of our requests.

/// A node that has dropped the ledger asked for this many times in a row has failed.
const MOST_MISSES: u32 = 10;

/// Follows the start of a node's history.
#[derive(Default)]
pub(crate) struct Chase {
    misses: u32,
}

impl Chase {
    /// The ledger to ask from, after a refusal that named `oldest`. If the start has moved again by then, each try
    /// aims twice as far past it. `None` when it is time to give up.
    pub fn next_start(&mut self, oldest: u32) -> Option<u32> {
        if self.misses == MOST_MISSES {
            return None;
        }
        let lead = 2_u32.pow(self.misses) / 2;
        self.misses += 1;
        Some(oldest.saturating_add(lead))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_aims_at_the_new_start_and_then_ever_further_past_it() {
        let mut chase = Chase::default();
        let starts: Vec<_> = std::iter::from_fn(|| chase.next_start(1000)).collect();
        assert_eq!(starts, [1000, 1001, 1002, 1004, 1008, 1016, 1032, 1064, 1128, 1256]);
    }
}
