//! What a record that cannot be read does to the intent that it names.

use crate::domain::{
    Intent, Movement, Reconciler, State,
    testing::{DEADLINE, MARGIN, intent, rules, summaries, time, transfer, unreadable},
};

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
        let rules = rules();
        let mut reconciler = Reconciler::new(&rules, time(DEADLINE + MARGIN));
        let mut intent = Intent { state: case.state, ..intent() };
        let mut record = transfer(Movement { muxed_id: Some(42), closed_at: time(case.closed_at), ..unreadable() });

        reconciler.receive(&mut record, Some(&mut intent), None);
        assert_eq!(summaries(&reconciler.events), ["transfer.unmatched unreadable"], "{}", case.name);
        assert_eq!(record.intent.is_some(), case.is_named, "{}", case.name);
        assert_eq!(record.held, case.is_held, "{}", case.name);

        reconciler.expire(&mut intent, time(DEADLINE + MARGIN));
        assert_eq!(intent.state == State::Expired, case.state.is_open() && !case.is_held, "{}", case.name);
    }
}
