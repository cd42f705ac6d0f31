//! What a record that cannot be read does to the intent that it names.

use crate::domain::{
    Intent, Seen, State, Unreadable,
    testing::{DEADLINE, MARGIN, intent, reconciler, summaries, time, transfer, unreadable},
    webhooks::fields::Fields,
};

#[test]
fn it_is_not_dust_has_no_amount_and_cannot_be_assigned() {
    let mut reconciler = reconciler(0);
    let mut record = transfer(Seen::Unreadable(unreadable()));
    reconciler.keep_unreadable(&mut record, None);

    assert_eq!(summaries(&reconciler.events), ["transfer.unmatched unreadable"]);
    let Fields::Unmatched(fields) = &reconciler.events[0].fields else { panic!("wanted an unmatched transfer") };
    assert_eq!(fields.amount, None);
    assert_eq!(record.require_readable("unreadable").unwrap_err().code, "unreadable");
}

#[test]
fn it_holds_an_open_intent_if_it_came_in_time() {
    struct Case {
        name: &'static str,
        state: State,
        closed_at: i64,
        is_named: bool,
        is_held: bool,
    }

    let cases = [
        Case { name: "at the deadline", state: State::Pending, closed_at: DEADLINE, is_named: true, is_held: true },
        Case { name: "as a top-up", state: State::Underpaid, closed_at: 5, is_named: true, is_held: true },
        Case { name: "late", state: State::Pending, closed_at: DEADLINE + MARGIN, is_named: true, is_held: false },
        Case { name: "once settled", state: State::Completed, closed_at: 5, is_named: true, is_held: false },
        Case { name: "before the intent", state: State::Pending, closed_at: -61, is_named: false, is_held: false },
    ];

    for case in cases {
        let mut reconciler = reconciler(DEADLINE + MARGIN);
        let mut intent = Intent { state: case.state, ..intent() };
        let mut record = transfer(Seen::Unreadable(Unreadable { closed_at: time(case.closed_at), ..unreadable() }));

        reconciler.keep_unreadable(&mut record, Some(&mut intent));
        assert_eq!(summaries(&reconciler.events), ["transfer.unmatched unreadable"], "{}", case.name);
        assert_eq!(record.intent.is_some(), case.is_named, "{}", case.name);
        assert_eq!(record.held, case.is_held, "{}", case.name);

        reconciler.expire(&mut intent, time(DEADLINE + MARGIN));
        assert_eq!(intent.state == State::Expired, case.state.is_open() && !case.is_held, "{}", case.name);
    }
}
