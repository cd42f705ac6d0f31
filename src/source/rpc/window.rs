//! How many ledgers one search covers. A node gives up after 10 s, and only `endLedger` makes its work less.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// The most that a node scans at once.
const WIDEST: u32 = 10_000;
/// A search that runs out of time wastes 10 s, so the window shrinks fast and grows slowly.
const SHRINKS_BY: u32 = 4;
const GROWS_BY_ONE_IN: u32 = 16;

pub(super) struct Window(AtomicU32);

impl Default for Window {
    fn default() -> Self {
        Self(AtomicU32::new(WIDEST))
    }
}

impl Window {
    pub fn ledgers(&self) -> u32 {
        self.0.load(Relaxed)
    }

    pub fn timed_out(&self, searched: u32) {
        self.0.store((searched / SHRINKS_BY).max(1), Relaxed);
    }

    /// Only a search of the whole window shows that a wider one might do.
    pub fn succeeded(&self, searched: u32) {
        if searched >= self.ledgers() {
            let wider = searched + searched / GROWS_BY_ONE_IN + 1;
            self.0.store(wider.min(WIDEST), Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_shrinks_fast_and_grows_slowly() {
        type Outcome = fn(&Window, u32);
        let steps: [(Outcome, u32, u32); 6] = [
            // (outcome, ledgers searched, the window after it)
            (Window::succeeded, 10_000, 10_000),
            (Window::timed_out, 3200, 800),
            (Window::succeeded, 5, 800),
            (Window::succeeded, 800, 851),
            (Window::timed_out, 2, 1),
            (Window::succeeded, 1, 2),
        ];
        let window = Window::default();
        for (outcome, searched, expected) in steps {
            outcome(&window, searched);
            assert_eq!(window.ledgers(), expected, "after {searched} ledgers");
        }
    }
}
