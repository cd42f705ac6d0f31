//! The totals of each payment, link and address, against its transfers and refunds.

use std::collections::{BTreeMap, HashMap};

use lumenhook::domain::{Reason, Transfer};

use super::Stored;

/// By subject, asset and reason: the stroops that arrived, that refunds count for, and that they have yet to send.
type Sums = BTreeMap<(String, String, Option<Reason>), [i128; 3]>;

impl Stored {
    pub fn totals_add_up(&self) -> Result<(), String> {
        let mut stored = Sums::new();
        for (subject, money) in &self.money {
            for pile in &money.0 {
                let figures = [pile.tally.arrived, pile.tally.refunded, pile.tally.unsent].map(|it| it.stroops());
                add(&mut stored, (subject.clone(), pile.asset.to_string(), pile.reason), figures);
            }
        }
        let counted = self.count_money();
        let differing: Vec<_> =
            stored.keys().chain(counted.keys()).filter(|key| stored.get(key) != counted.get(key)).collect();
        let shown: Vec<_> = differing.iter().map(|key| (key, stored.get(key), counted.get(key))).collect();
        check!(shown.is_empty(), "totals: stored and counted differ in {shown:?}");
        Ok(())
    }

    fn count_money(&self) -> Sums {
        let links: HashMap<_, _> = self.intents.iter().map(|intent| (intent.id.to_string(), &intent.link)).collect();
        let mut sums = Sums::new();
        let mut count = |subject: Option<String>, asset: String, reason, figures| {
            let link = subject.as_ref().and_then(|subject| links.get(subject)?.as_ref()).map(ToString::to_string);
            for subject in subject.into_iter().chain(link) {
                add(&mut sums, (subject, asset.clone(), reason), figures);
            }
        };
        let named_by = |transfer: &Transfer| {
            let address = transfer.address.as_ref().map(ToString::to_string);
            address.or(transfer.intent.as_ref().map(ToString::to_string))
        };

        for transfer in self.transfers.iter().filter(|transfer| transfer.status.as_str() != "sent") {
            let movement = &transfer.movement;
            count(named_by(transfer), movement.asset.to_string(), transfer.reason, [movement.amount.stroops(), 0, 0]);
        }
        for refund in &self.payouts {
            let sent = refund.sent.stroops();
            let unsent = if refund.status.as_str() == "pending" { refund.amount.stroops() - sent } else { 0 };
            let is_its_transfer =
                |it: &&Transfer| it.merchant == refund.merchant && Some(&it.id) == refund.transfer.as_ref();
            let (subject, reason) = match self.transfers.iter().find(is_its_transfer) {
                Some(transfer) => (named_by(transfer), transfer.reason),
                None => (refund.intent.as_ref().map(ToString::to_string), None),
            };
            count(subject, refund.asset.to_string(), reason, [0, sent + unsent, unsent]);
        }
        sums
    }
}

fn add(sums: &mut Sums, key: (String, String, Option<Reason>), figures: [i128; 3]) {
    if figures == [0; 3] {
        return;
    }
    for (sum, more) in sums.entry(key).or_default().iter_mut().zip(figures) {
        *sum += more;
    }
}
