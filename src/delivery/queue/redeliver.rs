use super::*;

impl Queue {
    /// Gives the failed deliveries in `window` a fresh schedule, oldest first.
    pub async fn redeliver(
        &self,
        merchant: &MerchantId,
        only: Option<EndpointId>,
        mut window: Window,
    ) -> Result<Redelivered> {
        let mut total = Redelivered::default();
        window.limit = BATCH;
        loop {
            let (merchant, only, batch, now) = (merchant.clone(), only.clone(), window.clone(), self.clock.now());
            let (counts, next) = self.store.write(move |db| requeue(db, &merchant, only.as_ref(), &batch, now)).await?;
            total = Redelivered { queued: total.queued + counts.queued, skipped: total.skipped + counts.skipped };
            window.after = next;
            if window.after.is_none() {
                return Ok(total);
            }
        }
    }
}

fn requeue(
    db: &mut Db,
    merchant: &MerchantId,
    only: Option<&EndpointId>,
    window: &Window,
    now: Time,
) -> Result<(Redelivered, Option<crate::store::Cursor>)> {
    db.lock_merchant(merchant)?;
    let (endpoints, page, mut counts) =
        (db.endpoints(merchant)?, db.failed_deliveries(merchant, window)?, Redelivered::default());
    for mut delivery in page.items.into_iter().filter(|delivery| only.is_none_or(|only| *only == delivery.endpoint)) {
        let url = endpoints
            .iter()
            .find(|endpoint| endpoint.id == delivery.endpoint)
            .and_then(|endpoint| delivery.target(endpoint));
        let is_stale = delivery.is_state && db.has_newer_state((&delivery).into(), delivery.event_seq)?;
        let Some(url) = url.filter(|_| !is_stale).map(str::to_owned) else {
            counts.skipped += 1;
            continue;
        };
        (delivery.status, delivery.verdict, delivery.url) = (DeliveryStatus::Pending, None, url);
        (delivery.tries, delivery.lane.redrive, delivery.leased_until) = (0, false, Time::EPOCH);
        order::join(db, &mut delivery, true, now)?;
        db.update_delivery(&delivery)?;
        counts.queued += 1;
    }
    Ok((counts, page.next))
}
