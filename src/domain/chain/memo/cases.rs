//! Which memos are allowed, which are equal, and which are one slip apart.

use super::{Memo, MemoType, Reference, damm};
use crate::domain::{
    Movement, OnChain,
    testing::{code, context, json, payment},
};

fn text(text: &str) -> Memo {
    Memo::Text(text.into())
}

#[test]
fn a_reference_has_three_forms() {
    struct Case {
        name: &'static str,
        memo: Option<Memo>,
        muxed_id: Option<u64>,
        reference: Option<&'static str>,
    }

    let cases = [
        Case { name: "an id memo", memo: Some(Memo::Id(42)), muxed_id: None, reference: Some("id:42") },
        Case { name: "a text memo", memo: Some(text("42")), muxed_id: None, reference: Some("id:42") },
        Case { name: "a muxed id", memo: None, muxed_id: Some(42), reference: Some("id:42") },
        Case {
            name: "a muxed id beats the memo",
            memo: Some(Memo::Id(7)),
            muxed_id: Some(42),
            reference: Some("id:42"),
        },
        Case {
            name: "digits are compared by value",
            memo: Some(text(" 0042 ")),
            muxed_id: None,
            reference: Some("id:42"),
        },
        Case { name: "a sign makes it text", memo: Some(text("+42")), muxed_id: None, reference: Some("text:+42") },
        Case {
            name: "a number past 64 bits is text",
            memo: Some(text("18446744073709551616")),
            muxed_id: None,
            reference: Some("text:18446744073709551616"),
        },
        Case {
            name: "letter case is ignored",
            memo: Some(text("Order-A")),
            muxed_id: None,
            reference: Some("text:order-a"),
        },
        Case {
            name: "letter case is ignored beyond ASCII",
            memo: Some(text("Straße")),
            muxed_id: None,
            reference: Some("text:strasse"),
        },
        Case {
            name: "NULs are padding",
            memo: Some(Memo::from_bytes(b"42\0\0")),
            muxed_id: None,
            reference: Some("id:42"),
        },
        Case { name: "blank text is no reference", memo: Some(text("  ")), muxed_id: None, reference: None },
        Case { name: "no memo is no reference", memo: None, muxed_id: None, reference: None },
    ];

    for case in cases {
        let movement = Movement { memo: case.memo, muxed_id: case.muxed_id, ..payment("10") };
        assert_eq!(movement.heading().reference(), case.reference.map(Reference::unchecked), "{}", case.name);
    }
}

#[test]
fn a_merchant_may_bring_a_memo() {
    struct Case {
        name: &'static str,
        json: Option<&'static str>,
        kind: Option<MemoType>,
        memo: Result<Option<Memo>, &'static str>,
    }

    let cases = [
        Case { name: "none", json: None, kind: None, memo: Ok(None) },
        Case { name: "text is trimmed", json: Some(r#"" order 1 ""#), kind: None, memo: Ok(Some(text("order 1"))) },
        Case { name: "a number is an id", json: Some("42"), kind: None, memo: Ok(Some(Memo::Id(42))) },
        Case {
            name: "a string as an id",
            json: Some(r#""42""#),
            kind: Some(MemoType::Id),
            memo: Ok(Some(Memo::Id(42))),
        },
        Case { name: "a number as text", json: Some("42"), kind: Some(MemoType::Text), memo: Ok(Some(text("42"))) },
        Case {
            name: "28 bytes fit",
            json: Some(r#""éééééééééééééé""#),
            kind: None,
            memo: Ok(Some(text("éééééééééééééé"))),
        },
        Case {
            name: "29 bytes do not", json: Some(r#""ééééééééééééééa""#), kind: None, memo: Err("invalid_memo")
        },
        Case { name: "blank text", json: Some(r#"" ""#), kind: None, memo: Err("invalid_memo") },
        Case { name: "a control character", json: Some(r#""a\nb""#), kind: None, memo: Err("invalid_memo") },
        Case { name: "a fraction", json: Some("4.2"), kind: None, memo: Err("invalid_memo") },
        Case {
            name: "a hash in hex",
            json: Some(r#""ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff""#),
            kind: Some(MemoType::Hash),
            memo: Ok(Some(Memo::Hash([0xff; 32]))),
        },
        Case {
            name: "a hash in base64",
            json: Some(r#""AQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQE=""#),
            kind: Some(MemoType::Hash),
            memo: Ok(Some(Memo::Hash([1; 32]))),
        },
        Case { name: "a short hash", json: Some(r#""ffff""#), kind: Some(MemoType::Hash), memo: Err("invalid_memo") },
        Case { name: "a hash is never generated", json: None, kind: Some(MemoType::Hash), memo: Err("invalid_memo") },
    ];

    for case in cases {
        let json = case.json.map(json);
        assert_eq!(code(Memo::from_request(json.as_deref(), case.kind)), case.memo, "{}", case.name);
    }
}

#[test]
fn the_check_digit_is_damms() {
    struct Case {
        name: &'static str,
        number: u64,
        check_digit: u8,
    }

    let cases = [
        Case { name: "the usual worked example", number: 572, check_digit: 4 },
        Case { name: "a number with its check digit gives zero", number: 5724, check_digit: 0 },
        Case { name: "a wrong digit does not", number: 5734, check_digit: 2 },
        Case { name: "a swap does not", number: 7524, check_digit: 5 },
    ];

    for case in cases {
        assert_eq!(damm(case.number), case.check_digit, "{}", case.name);
    }
}

#[test]
fn a_generated_reference_catches_any_wrong_digit_or_swap() {
    let mut context = context();
    for _ in 0..20 {
        let reference = Memo::generate(&mut context).reference().unwrap();
        let number = reference.as_number().unwrap();
        assert_eq!(number.to_string().len(), 12, "{number}");
        assert_eq!(damm(number), 0, "{number}");

        for neighbour in reference.numeric_neighbours() {
            let mistyped = neighbour.as_number().unwrap();
            if mistyped.to_string().len() == 12 {
                assert_ne!(damm(mistyped), 0, "{number} mistyped as {mistyped}");
            }
        }
    }
}

#[test]
fn one_slip_from_12345() {
    struct Case {
        name: &'static str,
        typed: &'static str,
        is_one_slip: bool,
    }

    let cases = [
        Case { name: "no slip", typed: "12345", is_one_slip: false },
        Case { name: "a wrong digit", typed: "12945", is_one_slip: true },
        Case { name: "a letter for a digit", typed: "l2345", is_one_slip: true },
        Case { name: "the first digit missing", typed: "2345", is_one_slip: true },
        Case { name: "the last digit missing", typed: "1234", is_one_slip: true },
        Case { name: "an extra digit", typed: "123455", is_one_slip: true },
        Case { name: "neighbours swapped", typed: "12354", is_one_slip: true },
        Case { name: "digits swapped across another", typed: "14325", is_one_slip: false },
        Case { name: "two wrong digits", typed: "12995", is_one_slip: false },
        Case { name: "two digits missing", typed: "123", is_one_slip: false },
    ];

    for case in cases {
        let meant = Reference::number(12345);
        let typed = text(case.typed).reference().unwrap();
        assert_eq!(typed.is_one_slip_from(&meant), case.is_one_slip, "{}", case.name);
        assert_eq!(meant.is_one_slip_from(&typed), case.is_one_slip, "{}", case.name);
        if typed.as_number().is_some() {
            assert_eq!(meant.numeric_neighbours().contains(&typed), case.is_one_slip, "{}", case.name);
        }
    }
}
