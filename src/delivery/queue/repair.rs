//! After a change to an endpoint, sends it all that it has missed.
//!
//! The change only counts up the endpoint's `revision`, wherever it is made. That holds its deliveries until they
//! have all been queued again here, in order and in its present profile. So a crash in between loses nothing.

use super::{Queue, Selection};
use crate::{
    domain::{DeliveryStatus, Destination, Endpoint},
    store::{Db, Result, Signal},
};

impl Queue {
    pub async fn repair_all(&self) -> Result<()> {
        for endpoint in self.store.read(|db| db.endpoints_being_repaired()).await? {
            self.repair(endpoint).await?;
        }
        Ok(())
    }

    pub(crate) async fn repair(&self, endpoint: Endpoint) -> Result<()> {
        if !endpoint.is_being_repaired() {
            return Ok(());
        }
        for status in [DeliveryStatus::Failed, DeliveryStatus::Pending] {
            let own = Selection { status, ..Selection::pending_for(&endpoint.merchant, &endpoint.id) };
            self.redeliver(Selection { is_repair: true, ..own }).await?;
        }
        self.store.write(move |db| end_repair(db, &endpoint)).await
    }

    /// `None` if the endpoint is gone, or the database cannot say.
    pub(in crate::delivery) async fn revision_of(&self, destination: &Destination) -> Option<u32> {
        let Destination { merchant, endpoint, .. } = destination.clone();
        let found = self.store.read_inline(move |db| db.find_endpoint(&merchant, &endpoint)).await.ok()??;
        Some(found.revision)
    }
}

/// A change that was made meanwhile still needs a repair of its own.
fn end_repair(db: &mut Db, repaired: &Endpoint) -> Result<()> {
    db.lock_merchant(&repaired.merchant)?;
    let Some(stored) = db.find_endpoint(&repaired.merchant, &repaired.id)? else { return Ok(()) };
    db.signal(Signal::Anything);
    db.save(&Endpoint { repaired_revision: stored.repaired_revision.max(repaired.revision), ..stored })
}
