//! What is new, and what is replaced, when transfers arrive beside those that are stored.

use super::sift;
use crate::domain::{
    Asset, Direction, Method, Movement, Position, Transfer,
    testing::{account, amount, merchant, payment, time, unreadable},
};

/// The first operations of two transactions.
const HERE: i64 = 4097;
const ELSEWHERE: i64 = 8193;

fn at(position: i64, movement: Movement) -> Transfer {
    Transfer::new(merchant(), 0, Movement { position: Position(position), ..movement })
}

fn after_reset(movement: Movement) -> Transfer {
    Transfer::new(merchant(), 1, Movement { position: Position(HERE), ..movement })
}

fn paid() -> Movement {
    payment("10")
}

fn called() -> Movement {
    Movement { method: Method::Contract, ..paid() }
}

fn garbled() -> Movement {
    Movement { tx_hash: paid().tx_hash, ..unreadable() }
}

/// In another transaction, a minute later.
fn other(movement: Movement) -> Movement {
    Movement { tx_hash: Some("other".into()), closed_at: time(65), ..movement }
}

#[test]
fn one_operation_of_one_transaction_is_one_transfer() {
    let is_new = true;
    let cases = [
        ("read again", paid(), at(HERE, paid()), !is_new),
        ("after a false reset", paid(), after_reset(paid()), !is_new),
        ("at a wrong position", paid(), at(ELSEWHERE, paid()), !is_new),
        ("with a wrong amount as well", paid(), at(ELSEWHERE, payment("11")), !is_new),
        ("with a wrong hash", paid(), at(HERE, other(paid())), !is_new),
        ("after a true reset", paid(), after_reset(other(paid())), is_new),
        ("the transaction's next operation", paid(), at(HERE + 1, paid()), is_new),
        ("the other direction", paid(), at(HERE, Movement { direction: Direction::Out, ..paid() }), is_new),
        ("another account", paid(), after_reset(Movement { account: account("branch"), ..paid() }), is_new),
        ("a call after a false reset", called(), after_reset(called()), !is_new),
        ("a call's next movement", called(), after_reset(Movement { ordinal: 1, ..called() }), is_new),
        ("a call's other asset", called(), after_reset(Movement { asset: Asset::Native, ..called() }), is_new),
        ("unreadable, but read before", paid(), after_reset(garbled()), !is_new),
        ("unreadable to its hash, but read before", paid(), after_reset(unreadable()), !is_new),
        ("unreadable again", garbled(), after_reset(garbled()), !is_new),
        ("unreadable after a true reset", paid(), after_reset(other(garbled())), is_new),
    ];
    for (name, first, second, expected) in cases {
        let first = at(HERE, first);
        let later = sift(vec![second.clone()], std::slice::from_ref(&first));
        assert_eq!(later.new.len(), usize::from(expected), "{name}");
        let together = sift(vec![first, second], &[]);
        assert_eq!(together.new.len(), 1 + usize::from(expected), "{name}, in one batch");
    }
}

#[test]
fn a_reading_replaces_its_placeholder() {
    let cases = [
        ("in place", garbled(), at(HERE, paid()), true),
        ("without a hash", unreadable(), at(HERE, paid()), true),
        ("after a false reset", garbled(), after_reset(paid()), true),
        ("without a hash, after a false reset", unreadable(), after_reset(paid()), true),
        ("at a wrong position", garbled(), at(ELSEWHERE, paid()), true),
        ("after a true reset", garbled(), after_reset(other(paid())), false),
        ("of the next operation", garbled(), at(HERE + 1, paid()), false),
        ("whose place the placeholder only borrowed", Movement { ordinal: 7, ..garbled() }, at(HERE, paid()), false),
    ];
    for (name, placeholder, reading, is_replaced) in cases {
        let sifted = sift(vec![reading], &[at(HERE, placeholder)]);
        assert_eq!(sifted.new.len(), 1, "{name}");
        assert_eq!(sifted.replaced.len(), usize::from(is_replaced), "{name}");
    }
}

#[test]
fn money_whose_position_was_given_away_gets_a_spare_id_once() {
    let mut stored = vec![at(HERE, paid())];
    let rightful = at(HERE, Movement { amount: amount("3"), ..other(paid()) });

    stored.extend(sift(vec![rightful.clone()], &stored).new);
    assert_eq!(stored[1].id.as_str(), "4097-txother");
    assert_eq!(stored[1].id.position(), Some(Position(HERE)));
    assert!(sift(vec![rightful], &stored).new.is_empty());
}
