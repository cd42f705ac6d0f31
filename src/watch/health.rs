//! Each watcher's present trouble, for `/ready` and the log to tell.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard},
};

use crate::domain::{Checkpoint, WatchScope};

/// It logs changes only, so that a long outage is not a long log.
#[derive(Default)]
pub struct Health(Mutex<HashMap<WatchScope, String>>);

impl Health {
    fn troubles(&self) -> MutexGuard<'_, HashMap<WatchScope, String>> {
        crate::lock(&self.0)
    }

    pub(super) fn report(&self, scope: &WatchScope, error: String) {
        let before = self.troubles().insert(scope.clone(), error.clone());
        if before.as_ref() != Some(&error) {
            tracing::warn!(checkpoint = %scope, error, "cannot read on");
        }
    }

    pub(super) fn clear(&self, scope: &WatchScope) {
        let before = self.troubles().remove(scope);
        if before.is_some() {
            tracing::info!(checkpoint = %scope, "reading again");
        }
    }

    /// The reason and the remedy. A failing source is known only to the replica that watches.
    pub(crate) fn why_stopped(&self, checkpoint: &Checkpoint) -> Option<String> {
        if let Some(fault) = checkpoint.fault {
            return Some(fault.explanation().to_owned());
        }
        let trouble = self.trouble(&checkpoint.scope)?;
        Some(format!(
            "{trouble}. It goes on by itself when the source answers; until then, another provider would help"
        ))
    }

    pub fn trouble(&self, scope: &WatchScope) -> Option<String> {
        self.troubles().get(scope).cloned()
    }
}
