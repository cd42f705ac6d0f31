use super::*;

impl Queue {
    /// Up to `most` destinations after `after` that hold pending work, each with its earliest due time.
    #[cfg_attr(feature = "internals", visibility::make(pub))]
    pub(crate) async fn destinations(
        &self,
        mut after: Option<Destination>,
        most: usize,
    ) -> Result<Vec<(Destination, Time)>> {
        self.store
            .read(move |db| {
                let mut destinations = Vec::new();
                while let Some((destination, due)) =
                    db.destination_after(after.as_ref())?.filter(|_| destinations.len() < most)
                {
                    after = Some(destination.clone());
                    destinations.push((destination, due));
                }
                Ok(destinations)
            })
            .await
    }

    /// Takes up to `wanted` due deliveries that are not `busy`, or one as a probe.
    ///
    /// With one process, `busy` is all the exclusion needed, so a claim writes nothing and a crash
    /// leaves every attempt due. Replicas also take a lease.
    pub async fn claim(
        &self,
        destination: &Destination,
        wanted: usize,
        is_probe: bool,
        busy: Arc<HashSet<DeliveryId>>,
    ) -> Result<Claim> {
        let (destination, clock) = (destination.clone(), self.clock.clone());
        let lease_term = self.store.is_shared().then_some(self.timeout + LEASE_SLACK);
        let job = move |db: &mut Db| {
            let now = clock.now();
            let endpoint = db.find_endpoint(&destination.merchant, &destination.endpoint)?.map(Arc::new);
            if endpoint.as_ref().is_some_and(|endpoint| endpoint.holds(&destination)) {
                return Ok(Claim::default());
            }
            let sought = if is_probe { PROBE_CHOICES } else { wanted };
            let in_the_way = if lease_term.is_some() { 0 } else { busy.len() };
            let due = db.due_deliveries(&destination, now, is_probe, sought + in_the_way + 1)?;
            let free: Vec<_> = due.iter().filter(|id| !busy.contains(*id)).collect();
            let mut deliveries = db.deliveries(&free[..sought.min(free.len())])?;
            if is_probe {
                deliveries.sort_by_key(|delivery| (delivery.attempts, std::cmp::Reverse(delivery.created_at)));
                deliveries.truncate(1);
            }
            if let Some(term) = lease_term {
                db.lease_deliveries(&deliveries.iter().map(|delivery| &delivery.id).collect::<Vec<_>>(), now + term)?;
                deliveries.iter_mut().for_each(|delivery| delivery.leased_until = now + term);
            }
            let next_due = match lease_term {
                _ if free.len() > deliveries.len() => Some(now),
                None => db.next_due(&destination, now)?,
                // What is due and was skipped is being claimed elsewhere, and its lease is worth seeing.
                Some(_) => {
                    db.next_due(&destination, Time::EPOCH)?.map(|due| if due > now { due } else { now + LOOK_AGAIN })
                }
            };
            Ok(Claim { endpoint, deliveries, next_due })
        };
        if lease_term.is_some() { self.store.write(job).await } else { self.store.read_inline(job).await }
    }
}
