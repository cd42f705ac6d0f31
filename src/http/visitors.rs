//! Takes the requests that need no key in turns, so that a flood of one page delays only that page.

use std::{
    hash::{BuildHasher, RandomState},
    sync::Arc,
};

use tokio::sync::{Mutex, OwnedMutexGuard};

/// Pages share this many queues by chance. It is also the most jobs that visitors have before the database at once.
const QUEUES: usize = 64;

pub(super) struct Visitors {
    queues: [Arc<Mutex<()>>; QUEUES],
    hasher: RandomState,
}

/// Give it to the job, so that it lasts until that has run, even if the visitor has left.
pub(super) struct Turn {
    pub queue: usize,
    _guard: OwnedMutexGuard<()>,
}

impl Visitors {
    pub fn new() -> Self {
        Self { queues: std::array::from_fn(|_| Arc::default()), hasher: RandomState::new() }
    }

    pub async fn turn(&self, page: &str) -> Turn {
        let queue = self.hasher.hash_one(page) as usize % QUEUES;
        Turn { queue, _guard: self.queues[queue].clone().lock_owned().await }
    }
}
