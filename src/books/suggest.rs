//! Guesses which intent or deposit address an unmatched transfer was meant for. A guess never credits anything.

use std::{cmp::Ordering, collections::HashSet};

use crate::{
    domain::{
        AddressStatus, Assets, CLOCK_SKEW, DepositAddress, Intent, Memo, Movement, OnChain, Reference, State, Transfer,
    },
    store::{Db, IntentFilter, Result, TransferFilter, Window},
};

const MAX_SUGGESTIONS: usize = 10;
/// How many of the intents made just before the transfer are compared with it, for each state.
const CANDIDATES: usize = 500;
/// How many of its sender's latest transfers are looked through for a deposit.
const SENDERS_TRANSFERS: usize = 50;

named_enum! {
    /// Best first.
    Likeness, "likeness" {
        /// The transfer names it, but came late or was held.
        SameReference = "same_reference",
        /// The memo holds its reference among other words, as in `Memo: 517850766539`.
        ContainsReference = "contains_reference",
        /// The memo is its `reference_id`.
        SameOrder = "same_order",
        /// The memo is the address's `customer_id`.
        SameCustomer = "same_customer",
        /// One wrong, missing or extra character, or two neighbours swapped.
        SimilarReference = "similar_reference",
        /// The sender has lately deposited to this address, and to no other.
        SameSender = "same_sender",
        /// Exactly this much was due when the transfer closed.
        SameAmount = "same_amount",
    }
}

/// Intents that `transfer` could be assigned to, the likeliest first.
pub fn suggest(db: &mut Db, transfer: &Transfer) -> Result<Vec<(Likeness, Intent)>> {
    let movement = &transfer.movement;
    if !transfer.is_uncredited() {
        return Ok(Vec::new());
    }

    let mut found = Vec::new();
    for intent in candidates(db, transfer)? {
        if let Some(likeness) = likeness(movement, &intent) {
            found.push((likeness, intent));
        }
    }

    found.sort_by(|(a_likeness, a), (b_likeness, b)| a_likeness.cmp(b_likeness).then_with(|| newest_first(a, b)));
    found.dedup_by(|(_, a), (_, b)| a.id == b.id);
    found.truncate(MAX_SUGGESTIONS);
    Ok(found)
}

fn newest_first(a: &Intent, b: &Intent) -> Ordering {
    b.created_at.cmp(&a.created_at).then_with(|| a.id.cmp(&b.id))
}

/// The intents worth comparing: those of any age with a reference near the transfer's, and the latest unsettled
/// ones. An intent may be among both.
fn candidates(db: &mut Db, transfer: &Transfer) -> Result<Vec<Intent>> {
    let mut candidates = db.intents_by_reference(&transfer.movement.account, &references_near(&transfer.movement))?;
    candidates.retain(|intent| intent.merchant == transfer.merchant);

    if let Some(memo) = &transfer.movement.memo {
        candidates
            .extend(db.intents_for_order(&transfer.merchant, &memo.value(), &Window::first(MAX_SUGGESTIONS))?.items);
    }

    let window = Window { until: Some(transfer.movement.closed_at + CLOCK_SKEW), ..Window::first(CANDIDATES) };
    for state in [State::Pending, State::Underpaid, State::Expired] {
        let filter = IntentFilter { state: Some(state), ..IntentFilter::default() };
        let page = db.list_intents(&transfer.merchant, &filter, &window)?;
        candidates.extend(page.items);
    }
    Ok(candidates)
}

/// Active addresses that `transfer` could be assigned to, the likeliest first.
pub fn suggest_addresses(db: &mut Db, transfer: &Transfer, listed: &Assets) -> Result<Vec<(Likeness, DepositAddress)>> {
    let movement = &transfer.movement;
    if !transfer.is_uncredited() {
        return Ok(Vec::new());
    }
    let mut candidates = db.addresses_by_reference(&movement.account, &references_near(movement))?;
    if let Some(memo) = &movement.memo {
        let window = Window::first(MAX_SUGGESTIONS);
        candidates.extend(db.search_addresses(&transfer.merchant, &memo.value(), &[], &window)?.items);
    }

    let mut found = Vec::new();
    for address in candidates {
        let alias = (Likeness::SameCustomer, address.customer_id.as_deref());
        if let Some(likeness) = likeness_of_memos(movement, &address.memo, alias) {
            found.push((likeness, address));
        }
    }
    found.extend(senders_only_address(db, transfer)?.map(|address| (Likeness::SameSender, address)));
    found.retain(|(_, address)| {
        let takes_it =
            address.status == AddressStatus::Active && address.accepted_assets(listed).contains(&movement.asset);
        address.merchant == transfer.merchant && takes_it
    });

    found.sort_by_key(|(likeness, address)| (*likeness, address.id.clone()));
    let mut seen = HashSet::new();
    found.retain(|(_, address)| seen.insert(address.id.clone()));
    found.truncate(MAX_SUGGESTIONS);
    Ok(found)
}

/// An account that deposits for several customers is an exchange's, and tells nothing.
fn senders_only_address(db: &mut Db, transfer: &Transfer) -> Result<Option<DepositAddress>> {
    let Some(sender) = transfer.movement.sender.clone() else { return Ok(None) };
    let filter = TransferFilter { sender: Some(sender), ..TransferFilter::default() };
    let latest = db.list_transfers(&transfer.merchant, &filter, &Window::first(SENDERS_TRANSFERS))?.items;
    let deposits = latest.into_iter().filter(|other| other.is_deposit());
    let addresses: HashSet<_> = deposits.filter_map(|deposit| deposit.address).collect();
    match Vec::from_iter(addresses).as_slice() {
        [only] => db.any_address(only),
        _ => Ok(None),
    }
}

/// Its own reference, and any that its sender may have meant.
fn references_near(movement: &Movement) -> Vec<Reference> {
    let mut references = references_within(movement);
    if let Some(own) = movement.heading().reference() {
        references.extend(own.neighbours());
        references.push(own);
    }
    references
}

/// Each word and each run of digits in a text memo, as a reference.
fn references_within(movement: &Movement) -> Vec<Reference> {
    let Some(Memo::Text(text)) = &movement.memo else { return Vec::new() };
    let words = text.split([' ', ':', '#', '"', ',']);
    let numbers = text.split(|c: char| !c.is_ascii_digit());
    // A number may also have been typed in groups.
    let digits: String = text.chars().filter(char::is_ascii_digit).collect();
    let parts = words.chain(numbers).map(str::to_owned).chain([digits]);
    parts.filter_map(|part| Memo::Text(part).reference()).collect()
}

/// `alias` is another name that a payer may have typed in place of `memo`, and what that would be called.
fn likeness_of_memos(movement: &Movement, memo: &Memo, alias: (Likeness, Option<&str>)) -> Option<Likeness> {
    let sent = movement.heading().reference()?;
    let asked = memo.reference()?;
    if sent == asked {
        return Some(Likeness::SameReference);
    }
    if references_within(movement).contains(&asked) {
        return Some(Likeness::ContainsReference);
    }
    let (same_alias, other_name) = alias;
    if other_name.and_then(|name| Memo::Text(name.to_owned()).reference()).as_ref() == Some(&sent) {
        return Some(same_alias);
    }
    sent.is_one_slip_from(&asked).then_some(Likeness::SimilarReference)
}

/// Why the movement may have been meant for `intent`.
fn likeness(movement: &Movement, intent: &Intent) -> Option<Likeness> {
    let lacking = intent.lacking_in(&movement.asset)?;
    let could_take_it = intent.takes(movement) && intent.refunded.is_zero();
    if !could_take_it {
        return None;
    }
    let alias = (Likeness::SameOrder, intent.reference_id.as_deref());
    if let Some(likeness) = likeness_of_memos(movement, &intent.memo, alias) {
        return Some(likeness);
    }

    let pays_what_was_due = movement.amount == lacking;
    let came_in_time = movement.closed_at <= intent.expires_at;
    (pays_what_was_due && came_in_time).then_some(Likeness::SameAmount)
}

#[cfg(test)]
mod tests {
    use super::{Likeness::*, *};
    use crate::domain::{
        Asset,
        testing::{self, DEADLINE, amount, payment_at, time},
    };

    /// Asks for 10 with the memo 123456.
    fn intent(state: State) -> Intent {
        Intent { state, memo: Memo::Id(123_456), ..testing::intent() }
    }

    /// A payment at the very deadline.
    fn pays(units: &str, memo: &str) -> Movement {
        Movement { memo: Some(Memo::Text(memo.into())), ..payment_at(units, DEADLINE) }
    }

    fn late(movement: Movement) -> Movement {
        Movement { closed_at: time(DEADLINE + 1), ..movement }
    }

    #[test]
    fn a_transfer_resembles_an_intent_by_reference_or_else_by_amount() {
        let pending = intent(State::Pending);
        let expired = intent(State::Expired);
        let completed = intent(State::Completed);
        let paid_4 = Intent { paid: amount("4"), ..intent(State::Underpaid) };
        let refunded = Intent { refunded: amount("4"), ..paid_4.clone() };
        let in_lumens = Intent { asset: Asset::Native, ..pending.clone() };

        let cases = [
            ("the same reference, however late", late(pays("3", "123456")), &expired, Some(SameReference)),
            ("a wrong digit", pays("3", "123956"), &pending, Some(SimilarReference)),
            ("a missing digit", pays("3", "12356"), &pending, Some(SimilarReference)),
            ("an extra digit", pays("3", "1234567"), &pending, Some(SimilarReference)),
            ("swapped neighbours", pays("3", "124356"), &pending, Some(SimilarReference)),
            ("two slips", pays("3", "923459"), &pending, None),
            ("the reference counts before the amount", pays("10", "123956"), &pending, Some(SimilarReference)),
            ("the amount, with no memo", pays("10", ""), &pending, Some(SameAmount)),
            ("the amount, with another memo", pays("10", "thanks"), &pending, Some(SameAmount)),
            ("the amount, in time for what has since expired", pays("10", ""), &expired, Some(SameAmount)),
            ("the amount, too late", late(pays("10", "")), &expired, None),
            ("nearly the amount", pays("9.9999999", ""), &pending, None),
            ("what was still due", pays("6", ""), &paid_4, Some(SameAmount)),
            ("the price, when less was due", pays("10", ""), &paid_4, None),
            ("a settled intent", pays("10", "123456"), &completed, None),
            ("a refunded intent", pays("6", "123456"), &refunded, None),
            ("another asset", pays("10", "123456"), &in_lumens, None),
        ];
        for (name, movement, intent, expected) in cases {
            assert_eq!(likeness(&movement, intent), expected, "{name}");
        }
    }
}
