//! Which outgoing transfers belong to a payout, and what each does to it.

use std::{ops::Range, time::Duration};

use super::{Origin, Payout, PayoutKind, PayoutStatus};
use crate::domain::{
    Address, Amount, Asset, Direction, Event, Memo, Movement, OnChain, Reconciler, Reference, Refusal, Time, Transfer,
    webhooks::{event::EventType, fields::MismatchReason},
};

/// Later than this, a transfer that looks like a completed refund is taken for other business.
const REPEATS_WITHIN: Duration = Duration::from_hours(30 * 24);

/// What an outgoing transfer must have in common with a payout whose memo does not identify it.
fn match_key(destination: &Address, reference: Option<Reference>, asset: &Asset, amount: Amount) -> Option<String> {
    if destination.is_contract() {
        return Some(format!("{destination} {asset} {amount}"));
    }
    let reference = reference?;
    Some(format!("{destination} {asset} {amount} {reference}"))
}

impl Payout {
    /// `None` until it is claimed, and once it is completed.
    pub fn match_key(&self) -> Option<String> {
        if self.status == PayoutStatus::Completed {
            return None;
        }
        self.match_key_for(self.amount - self.sent)
    }

    /// As for incoming money, the memo is ignored where there is a muxed id.
    fn match_key_for(&self, amount: Amount) -> Option<String> {
        let (destination, muxed_id) = self.destination.as_ref()?.unmux();
        let reference = match muxed_id {
            Some(id) => Some(Reference::number(id)),
            None => self.memo.reference(),
        };
        match_key(&destination, reference, &self.asset, amount)
    }

    /// Whether `movement` sends this refund, which completed at `completed_at`, a second time.
    pub(crate) fn is_repeated_by(&self, movement: &Movement, completed_at: Time) -> bool {
        let is_alike = self.match_key_for(self.amount).is_some_and(|key| Some(key) == Self::match_key_of(movement));
        let is_soon_after = (self.not_before..=completed_at + REPEATS_WITHIN).contains(&movement.closed_at);
        self.kind == PayoutKind::Refund && is_alike && is_soon_after
    }

    pub fn match_key_of(movement: &Movement) -> Option<String> {
        match_key(&movement.recipient, movement.heading().reference(), &movement.asset, movement.amount)
    }

    /// Holds the key of every payout with the movement's recipient, asset and amount, whatever its memo.
    pub(crate) fn match_keys_like(movement: &Movement) -> Range<String> {
        let start = format!("{} {} {}", movement.recipient, movement.asset, movement.amount);
        format!("{start} ")..format!("{start}!")
    }

    /// Whether `movement` sends just what has yet to leave for it.
    pub(crate) fn is_completed_by(&self, movement: &Movement) -> bool {
        self.status != PayoutStatus::Completed && self.sent + movement.amount == self.amount
    }

    pub(crate) fn generated_memo(&self) -> Option<Memo> {
        self.has_generated_memo.then(|| self.memo.clone())
    }

    pub(crate) fn generated_memos_in(movement: &Movement) -> Vec<Memo> {
        Self::generated_memos_like(movement.memo.as_ref(), movement.muxed_id)
    }

    /// The generated memos that these may stand for: a wallet can send one as text, or as a muxed id.
    pub(super) fn generated_memos_like(memo: Option<&Memo>, muxed_id: Option<u64>) -> Vec<Memo> {
        let in_memo = memo.and_then(Memo::reference).and_then(|reference| reference.as_number());
        in_memo.into_iter().chain(muxed_id).map(Memo::Id).collect()
    }

    /// Whether `movement` has its destination, asset and generated memo. A restore may have lost a claim, and the memo
    /// is known only after one, so with no destination the memo is enough.
    pub(crate) fn is_named_by(&self, movement: &Movement) -> bool {
        let has_memo = self.has_generated_memo && Self::generated_memos_in(movement).contains(&self.memo);
        let is_for_it = self.destination.is_none() || self.is_destination_of(movement);
        has_memo && movement.asset == self.asset && is_for_it
    }

    /// Behind a muxed destination are many people, and the id tells which.
    fn is_destination_of(&self, movement: &Movement) -> bool {
        let Some((destination, muxed_id)) = self.destination.as_ref().map(Address::unmux) else { return false };
        movement.recipient == destination && (muxed_id.is_none() || muxed_id == movement.muxed_id)
    }

    fn link(&mut self, sent: &mut Transfer, origin: &Origin<'_>) {
        // A cancelled refund's transfer may have been assigned to an intent since.
        if let Some(intent) = &origin.intent {
            self.about = Some(intent.id.clone());
        }
        self.destination.get_or_insert_with(|| sent.movement.destination());
        if self.status == PayoutStatus::Unclaimed {
            self.status = PayoutStatus::Pending;
        }
        sent.payout = Some(self.id.clone());
        sent.intent.clone_from(&self.about);
        self.sent += sent.movement.amount;
        self.tx_hash.clone_from(&sent.movement.tx_hash);
    }
}

impl Reconciler<'_> {
    /// Adds the outgoing transfer to `payout`, which completes once all of it has been sent. What has
    /// left counts as refunded, also after cancelling and past what was received.
    pub fn send_payout(&mut self, payout: &mut Payout, sent: &mut Transfer, origin: Origin<'_>) {
        let before = payout.committed();
        payout.link(sent, &origin);
        let completes = payout.status != PayoutStatus::Completed && payout.sent >= payout.amount;
        self.conclude(payout, sent, completes, before, origin);
    }

    /// Takes the merchant's word that `sent` is all, or the last, that they send for `payout`.
    pub(crate) fn complete_payout_by_hand(
        &mut self,
        payout: &mut Payout,
        sent: &mut Transfer,
        origin: Origin<'_>,
        allows_other_destination: bool,
    ) -> Result<(), Refusal> {
        require_linkable(payout, sent)?;
        if !allows_other_destination && !payout.is_destination_of(&sent.movement) {
            let why = "the transfer went to another address than the payout's; send force to link it all the same";
            return Err(Refusal::conflict("other_destination", why));
        }

        let before = payout.committed();
        if sent.payout.is_none() {
            payout.link(sent, &origin);
        }
        self.conclude(payout, sent, true, before, origin);
        Ok(())
    }

    /// `before` is what the payout counted for before `sent`.
    fn conclude(
        &mut self,
        payout: &mut Payout,
        sent: &Transfer,
        completes: bool,
        before: Amount,
        mut origin: Origin<'_>,
    ) {
        let was_cancelled = payout.status == PayoutStatus::Cancelled;
        payout.updated_at = self.now;
        if completes {
            payout.status = PayoutStatus::Completed;
            payout.sent_by = Some(sent.id.clone());
        }
        let more = payout.committed() - before;
        if !more.is_zero() {
            origin.add_refunded(more, self.now);
        }

        let intent = origin.intent.as_deref();
        let assets = &self.rules.assets;
        if completes {
            self.events.push(Event::payout(EventType::PayoutCompleted, payout, "sent", None, intent, assets));
        }
        let reason = (was_cancelled && origin.is_overdrawn()).then_some(MismatchReason::AlreadyUsed);
        if payout.sent != payout.amount || reason.is_some() {
            let cause = format!("{} {}", sent.id, payout.status);
            self.events.push(Event::payout(EventType::PayoutMismatched, payout, &cause, reason, intent, assets));
        }
    }
}

fn require_linkable(payout: &Payout, sent: &Transfer) -> Result<(), Refusal> {
    if payout.status == PayoutStatus::Completed {
        return Err(Refusal::conflict("payout_not_pending", "the payout is already completed"));
    }
    if sent.movement.direction != Direction::Out {
        return Err(Refusal::conflict("transfer_not_sent", "the transfer came in; give one that you sent"));
    }
    if let Some(other) = sent.payout.as_ref().filter(|linked| **linked != payout.id) {
        return Err(Refusal::conflict("transfer_already_linked", format!("the transfer belongs to payout {other}")));
    }
    if sent.movement.asset != payout.asset {
        return Err(Refusal::conflict("wrong_asset", "the transfer is in another asset than the payout"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::{
        PayoutInstruction, Position,
        testing::{account, amount, code, context, counterfeit_usdc, payment, reconciler, summaries, time, transfer},
    };

    /// A refund to `destination` of 5, out of 10 received.
    fn refund(destination: Address) -> (Payout, Transfer) {
        let mut received = transfer(payment("10"));
        let instruction = PayoutInstruction { destination: Some(destination), ..Default::default() };
        let payout = Payout::refund_transfer(&mut received, Some(amount("5")), instruction, &mut context()).unwrap();
        (payout, received)
    }

    fn sent_for(payout: &Payout, units: &str) -> Movement {
        let (recipient, muxed_id) = payout.destination.as_ref().unwrap().unmux();
        Movement { direction: Direction::Out, recipient, muxed_id, memo: Some(payout.memo.clone()), ..payment(units) }
    }

    #[test]
    fn a_generated_memo_links_a_transfer_of_any_amount() {
        let (payout, _) = refund(account("alice").address());
        let (muxed, _) = refund(account("alice").muxed(7));
        let sent = sent_for(&payout, "1");
        let as_text = Some(Memo::Text(payout.memo.value()));
        let cases = [
            ("as asked", &payout, sent.clone(), true),
            ("the memo as text", &payout, Movement { memo: as_text, ..sent.clone() }, true),
            ("no memo", &payout, Movement { memo: None, ..sent.clone() }, false),
            ("another issuer", &payout, Movement { asset: counterfeit_usdc(), ..sent.clone() }, false),
            ("another recipient", &payout, Movement { recipient: account("bob").address(), ..sent.clone() }, false),
            ("to a muxed address", &muxed, sent_for(&muxed, "1"), true),
            ("to its neighbour", &muxed, Movement { muxed_id: Some(8), ..sent_for(&muxed, "1") }, false),
        ];
        for (name, payout, sent, is_linked) in cases {
            assert_eq!(payout.is_named_by(&sent), is_linked, "{name}");
        }
    }

    #[test]
    fn a_refund_is_repeated_by_its_like_for_thirty_days() {
        const DAY: i64 = 86_400;
        let (generated, _) = refund(account("exchange").address());
        let own = Payout { memo: Memo::Id(7), has_generated_memo: false, not_before: time(0), ..generated };
        let payout = Payout { kind: PayoutKind::Payout, ..own.clone() };
        let sent = sent_for(&own, "5");
        let at = |secs| Movement { closed_at: time(secs), ..sent.clone() };
        let cases = [
            ("the same again", &own, sent.clone(), true),
            ("its memo as text", &own, Movement { memo: Some(Memo::Text(" 007".into())), ..sent.clone() }, true),
            ("on the thirtieth day", &own, at(30 * DAY), true),
            ("after that", &own, at(30 * DAY + 1), false),
            ("from before the refund was made", &own, at(-5), false),
            ("another amount", &own, sent_for(&own, "4"), false),
            ("another memo", &own, Movement { memo: Some(Memo::Id(8)), ..sent.clone() }, false),
            ("a payout, such as wages", &payout, sent.clone(), false),
        ];
        for (name, payout, sent, is_repeat) in cases {
            assert_eq!(payout.is_repeated_by(&sent, time(0)), is_repeat, "{name}");
        }
    }

    #[test]
    fn a_refund_of_five_counts_all_that_has_left() {
        const DONE: &str = "payout.completed";
        const OFF: &str = "payout.mismatched";
        let cases = [
            // (steps, status, refunded, events)
            (&["5"][..], "completed", "5", &[DONE][..]),
            (&["4.99"], "pending", "5", &[OFF]),
            (&["4.99", "0.01"], "completed", "5", &[OFF, DONE]),
            (&["4.99", "cancel"], "cancelled", "4.99", &[OFF]),
            (&["cancel", "2"], "cancelled", "2", &[OFF]),
            (&["cancel", "5"], "completed", "5", &[DONE]),
            (&["50"], "completed", "50", &[DONE, OFF]),
            (&["5", "5"], "completed", "10", &[DONE, OFF]),
        ];
        for (steps, status, refunded, events) in cases {
            let mut reconciler = reconciler(0);
            let (mut payout, mut received) = refund(account("alice").address());
            for (step, place) in steps.iter().zip(1..) {
                let origin = Origin { transfer: Some(&mut received), ..Origin::default() };
                if *step == "cancel" {
                    payout.cancel(origin, time(0)).unwrap();
                } else {
                    let mut sent = transfer(Movement { position: Position(place), ..sent_for(&payout, step) });
                    reconciler.send_payout(&mut payout, &mut sent, origin);
                }
            }
            assert_eq!((payout.status.as_str(), received.refunded), (status, amount(refunded)), "{steps:?}");
            assert_eq!(summaries(&reconciler.events), events, "{steps:?}");
        }
    }

    #[test]
    fn a_transfer_is_linked_by_hand_only_if_it_could_be_the_payout() {
        let (payout, _) = refund(account("alice").address());
        let sent = Movement { memo: None, ..sent_for(&payout, "4") };
        let elsewhere = Movement { recipient: account("bob").address(), ..sent.clone() };
        let cases = [
            ("short, and without the memo", sent.clone(), false, Ok("4")),
            ("money that came in", payment("5"), false, Err("transfer_not_sent")),
            ("another asset", Movement { asset: counterfeit_usdc(), ..sent }, true, Err("wrong_asset")),
            ("to someone else", elsewhere.clone(), false, Err("other_destination")),
            ("to someone else, on purpose", elsewhere, true, Ok("4")),
        ];
        for (name, sent, force, refunded) in cases {
            let (mut payout, mut received) = refund(account("alice").address());
            let origin = Origin { transfer: Some(&mut received), ..Origin::default() };
            let mut reconciler = reconciler(0);
            let outcome = reconciler.complete_payout_by_hand(&mut payout, &mut transfer(sent), origin, force);
            assert_eq!(code(outcome).map(|()| received.refunded), refunded.map(amount), "{name}");
        }
    }
}
