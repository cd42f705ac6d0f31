//! What is new, and what is replaced, when transfers arrive beside those that are stored.

use super::sift;
use crate::domain::{
    AnyTransfer, Asset, Direction, Method, Movement, Position, Seen, Transfer, Unreadable,
    testing::{account, amount, merchant, payment, time, unreadable},
};

/// The first operations of two transactions.
const HERE: i64 = 4097;
const ELSEWHERE: i64 = 8193;

fn at(position: i64, movement: Movement) -> AnyTransfer {
    Transfer::new(merchant(), 0, Seen::Movement(Movement { position: Position(position), ..movement }))
}

fn here(movement: Movement) -> AnyTransfer {
    at(HERE, movement)
}

fn placeholder(epoch: u32, record: Unreadable) -> AnyTransfer {
    Transfer::new(merchant(), epoch, Seen::Unreadable(Unreadable { position: Position(HERE), ..record }))
}

fn after_reset(movement: Movement) -> AnyTransfer {
    Transfer::new(merchant(), 1, here(movement).movement)
}

fn paid() -> Movement {
    payment("10")
}

fn called() -> Movement {
    Movement { method: Method::Contract, ..paid() }
}

fn garbled() -> Unreadable {
    Unreadable { tx_hash: paid().tx_hash, ..unreadable() }
}

/// In another transaction, a minute later.
fn other(movement: Movement) -> Movement {
    Movement { tx_hash: Some("other".into()), closed_at: time(65), ..movement }
}

#[test]
fn one_operation_of_one_transaction_is_one_transfer() {
    let is_new = true;
    let elsewhen = Unreadable { tx_hash: Some("other".into()), closed_at: time(65), ..garbled() };
    let cases = [
        ("read again", here(paid()), here(paid()), !is_new),
        ("after a false reset", here(paid()), after_reset(paid()), !is_new),
        ("at a wrong position", here(paid()), at(ELSEWHERE, paid()), !is_new),
        ("with a wrong amount as well", here(paid()), at(ELSEWHERE, payment("11")), !is_new),
        ("with a wrong hash", here(paid()), here(other(paid())), !is_new),
        ("after a true reset", here(paid()), after_reset(other(paid())), is_new),
        ("the transaction's next operation", here(paid()), at(HERE + 1, paid()), is_new),
        ("the other direction", here(paid()), here(Movement { direction: Direction::Out, ..paid() }), is_new),
        ("another account", here(paid()), after_reset(Movement { account: account("branch"), ..paid() }), is_new),
        ("a call after a false reset", here(called()), after_reset(called()), !is_new),
        ("a call's next movement", here(called()), after_reset(Movement { ordinal: 1, ..called() }), is_new),
        ("a call's other asset", here(called()), after_reset(Movement { asset: Asset::Native, ..called() }), is_new),
        ("unreadable, but read before", here(paid()), placeholder(1, garbled()), !is_new),
        ("unreadable to its hash, but read before", here(paid()), placeholder(1, unreadable()), !is_new),
        ("unreadable again", placeholder(0, garbled()), placeholder(1, garbled()), !is_new),
        ("unreadable after a true reset", here(paid()), placeholder(1, elsewhen), is_new),
    ];
    for (name, first, second, expected) in cases {
        let later = sift(vec![second.clone()], std::slice::from_ref(&first));
        assert_eq!(later.new.len(), usize::from(expected), "{name}");
        let together = sift(vec![first, second], &[]);
        assert_eq!(together.new.len(), 1 + usize::from(expected), "{name}, in one batch");
    }
}

#[test]
fn a_reading_replaces_its_placeholder() {
    let cases = [
        ("in place", garbled(), here(paid()), true),
        ("without a hash", unreadable(), here(paid()), true),
        ("after a false reset", garbled(), after_reset(paid()), true),
        ("without a hash, after a false reset", unreadable(), after_reset(paid()), true),
        ("at a wrong position", garbled(), at(ELSEWHERE, paid()), true),
        ("after a true reset", garbled(), after_reset(other(paid())), false),
        ("of the next operation", garbled(), at(HERE + 1, paid()), false),
        ("whose place the placeholder only borrowed", Unreadable { ordinal: 7, ..garbled() }, here(paid()), false),
    ];
    for (name, record, reading, is_replaced) in cases {
        let sifted = sift(vec![reading], &[placeholder(0, record)]);
        assert_eq!(sifted.new.len(), 1, "{name}");
        assert_eq!(sifted.replaced.len(), usize::from(is_replaced), "{name}");
    }
}

#[test]
fn money_whose_position_was_given_away_gets_a_spare_id_once() {
    let mut stored = vec![here(paid())];
    let rightful = here(Movement { amount: amount("3"), ..other(paid()) });

    stored.extend(sift(vec![rightful.clone()], &stored).new);
    assert_eq!(stored[1].id.as_str(), "4097-txother");
    assert_eq!(stored[1].id.position(), Some(Position(HERE)));
    assert!(sift(vec![rightful], &stored).new.is_empty());
}
