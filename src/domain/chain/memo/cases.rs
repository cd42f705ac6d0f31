//! Which memos are allowed, which are equal, and which are one slip apart.

use super::{Memo, MemoType, Reference, damm};
use crate::domain::{
    Movement, OnChain,
    testing::{Case, check, code, context, json, payment},
};

fn text(text: &str) -> Memo {
    Memo::Text(text.into())
}

fn sent(memo: Option<Memo>, muxed_id: Option<u64>) -> Movement {
    Movement { memo, muxed_id, ..payment("10") }
}

#[test]
fn a_reference_has_three_forms() {
    let with_text = |memo| sent(Some(text(memo)), None);
    let is = |reference| Some(Reference::unchecked(reference));
    let cases = [
        Case { name: "an id memo", given: sent(Some(Memo::Id(42)), None), want: is("id:42") },
        Case { name: "a text memo", given: with_text("42"), want: is("id:42") },
        Case { name: "a muxed id", given: sent(None, Some(42)), want: is("id:42") },
        Case { name: "a muxed id beats the memo", given: sent(Some(Memo::Id(7)), Some(42)), want: is("id:42") },
        Case { name: "digits are compared by value", given: with_text(" 0042 "), want: is("id:42") },
        Case { name: "a sign makes it text", given: with_text("+42"), want: is("text:+42") },
        Case {
            name: "a number past 64 bits is text",
            given: with_text("18446744073709551616"),
            want: is("text:18446744073709551616"),
        },
        Case { name: "letter case is ignored", given: with_text("Order-A"), want: is("text:order-a") },
        Case { name: "letter case is ignored beyond ASCII", given: with_text("Straße"), want: is("text:strasse") },
        Case { name: "NULs are padding", given: sent(Some(Memo::from_bytes(b"42\0\0")), None), want: is("id:42") },
        Case { name: "blank text is no reference", given: with_text("  "), want: None },
        Case { name: "no memo is no reference", given: sent(None, None), want: None },
    ];
    check(cases, |movement| movement.heading().reference());
}

#[test]
fn a_merchant_may_bring_a_memo() {
    let cases = [
        Case { name: "text is trimmed", given: r#"" order 1 ""#, want: Ok(Some(text("order 1"))) },
        Case { name: "a number is an id", given: "42", want: Ok(Some(Memo::Id(42))) },
        Case {
            name: "28 bytes fit", given: r#""éééééééééééééé""#, want: Ok(Some(text("éééééééééééééé")))
        },
        Case { name: "29 bytes do not", given: r#""ééééééééééééééa""#, want: Err("invalid_memo") },
        Case { name: "blank text", given: r#"" ""#, want: Err("invalid_memo") },
        Case { name: "a control character", given: r#""a\nb""#, want: Err("invalid_memo") },
        Case { name: "a fraction", given: "4.2", want: Err("invalid_memo") },
    ];
    check(cases, |memo| code(Memo::from_request(Some(&json(memo)), None)));
    assert_eq!(Memo::from_request(None, None), Ok(None));
}

#[test]
fn a_merchant_may_give_the_memos_type() {
    let hex = format!("{:?}", "ff".repeat(32));
    let base64 = r#""AQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQE=""#;
    let cases = [
        Case { name: "a string as an id", given: (MemoType::Id, r#""42""#), want: Ok(Some(Memo::Id(42))) },
        Case { name: "a number as text", given: (MemoType::Text, "42"), want: Ok(Some(text("42"))) },
        Case { name: "a hash in hex", given: (MemoType::Hash, hex.as_str()), want: Ok(Some(Memo::Hash([0xff; 32]))) },
        Case { name: "a hash in base64", given: (MemoType::Hash, base64), want: Ok(Some(Memo::Hash([1; 32]))) },
        Case { name: "a short hash", given: (MemoType::Hash, r#""ffff""#), want: Err("invalid_memo") },
    ];
    check(cases, |(kind, memo)| code(Memo::from_request(Some(&json(memo)), Some(kind))));
    assert_eq!(code(Memo::from_request(None, Some(MemoType::Hash))), Err("invalid_memo"), "a hash is never generated");
}

#[test]
fn the_check_digit_is_damms() {
    let cases = [
        Case { name: "the usual worked example", given: 572, want: 4 },
        Case { name: "a number with its check digit gives zero", given: 5724, want: 0 },
        Case { name: "a wrong digit does not", given: 5734, want: 2 },
        Case { name: "a swap does not", given: 7524, want: 5 },
    ];
    check(cases, damm);
}

#[test]
fn a_generated_reference_catches_any_wrong_digit_or_swap() {
    let mut context = context();
    for _ in 0..20 {
        let reference = Memo::generate(&mut context).reference().unwrap();
        let number = reference.as_number().unwrap();
        assert_eq!(number.to_string().len(), 12, "{number}");
        assert_eq!(damm(number), 0, "{number}");

        for neighbour in reference.neighbours() {
            let mistyped = neighbour.as_number().unwrap();
            if mistyped.to_string().len() == 12 {
                assert_ne!(damm(mistyped), 0, "{number} mistyped as {mistyped}");
            }
        }
    }
}

#[test]
fn one_slip_from_12345() {
    let cases = [
        Case { name: "no slip", given: "12345", want: false },
        Case { name: "a wrong digit", given: "12945", want: true },
        Case { name: "a letter for a digit", given: "l2345", want: true },
        Case { name: "the first digit missing", given: "2345", want: true },
        Case { name: "the last digit missing", given: "1234", want: true },
        Case { name: "an extra digit", given: "123455", want: true },
        Case { name: "neighbours swapped", given: "12354", want: true },
        Case { name: "digits swapped across another", given: "14325", want: false },
        Case { name: "two wrong digits", given: "12995", want: false },
        Case { name: "two digits missing", given: "123", want: false },
    ];
    let meant = Reference::number(12345);
    for Case { name, given, want } in cases {
        let typed = text(given).reference().unwrap();
        assert_eq!(typed.is_one_slip_from(&meant), want, "{name}");
        assert_eq!(meant.is_one_slip_from(&typed), want, "{name}");
        assert_eq!(typed.neighbours().contains(&meant), want, "{name}");
    }
}
