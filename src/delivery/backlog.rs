//! How late the queue is, for monitors.

use super::Queue;
use crate::{
    domain::{Destination, Time},
    store::{Db, Result},
};

/// How many destinations are looked through, so that measuring stays cheap.
const MAX_DESTINATIONS: usize = 2000;

/// The destinations that have pending deliveries, each with its earliest due time.
#[derive(Default)]
pub(crate) struct Backlog(Vec<(Destination, Time)>);

impl Backlog {
    pub async fn read(queue: &Queue) -> Result<Self> {
        Ok(Self(queue.destinations(None, MAX_DESTINATIONS).await?))
    }

    /// When the most overdue delivery fell due, or `now` if none is overdue. What a merchant has
    /// paused is not late.
    pub fn oldest_due(&self, db: &mut Db, now: Time) -> Result<Time> {
        let mut oldest = now;
        for (destination, due) in &self.0 {
            if *due >= oldest {
                continue;
            }
            let endpoint = db.find_endpoint(&destination.merchant, &destination.endpoint)?;
            let is_paused = endpoint.is_some_and(|endpoint| endpoint.holds(destination));
            if !is_paused {
                oldest = *due;
            }
        }
        Ok(oldest)
    }
}
