use super::*;

use super::attempt::apply;

impl Queue {
    /// Records attempts, each of a different delivery of `merchant`, and moves their chains on.
    pub async fn record(&self, merchant: &MerchantId, outcomes: Arc<[Outcome]>) -> Result<()> {
        let (merchant, retries, mut context) = (merchant.clone(), self.retries.clone(), self.clock.context());
        let failed = self.store.write(move |db| record(db, &merchant, &outcomes, &retries, &mut context)).await?;
        self.report(&failed);
        Ok(())
    }
}

/// Gives the deliveries that have failed for good.
fn record(
    db: &mut Db,
    merchant: &MerchantId,
    outcomes: &[Outcome],
    retries: &Retries,
    context: &mut TxContext,
) -> Result<Vec<Delivery>> {
    db.lock_merchant(merchant)?;
    let by_id: HashMap<_, _> = outcomes.iter().map(|outcome| (&outcome.delivery, outcome)).collect();
    let mut attempted = Vec::with_capacity(outcomes.len());
    for mut delivery in db.lock_deliveries(&outcomes.iter().map(|outcome| &outcome.delivery).collect::<Vec<_>>())? {
        let Some(outcome) = by_id.get(&delivery.id) else { continue };
        let before = delivery.status;
        let rest = apply(db, &mut delivery, outcome, retries, context)?;
        db.update_delivery(&delivery)?;
        attempted.push((delivery, before, rest));
    }

    let subjects: Vec<_> = attempted.iter().map(|(delivery, ..)| delivery.subject.as_str()).collect();
    let waiting = db.maybe_waiting(&subjects)?;
    let mut failed = Vec::new();
    for (delivery, before, rest) in attempted {
        if waiting.contains(&delivery.subject) {
            let overtaken = if delivery.status == DeliveryStatus::Delivered {
                order::supersede(db, &delivery)?
            } else {
                Vec::new()
            };
            if rest.is_some() || (!overtaken.is_empty() && db.turn_holder((&delivery).into())?.is_none()) {
                order::pass_turn(db, &delivery, context.now, rest.unwrap_or_default())?;
            }
            failed.extend(overtaken);
        }
        if (before, delivery.status) == (DeliveryStatus::Pending, DeliveryStatus::Failed) {
            failed.push(delivery);
        }
    }
    Ok(failed)
}
