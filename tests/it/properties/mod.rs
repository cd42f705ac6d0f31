//! Properties of amounts, references, the reading of replies and the address guard. Every run uses one seed.

mod damage;

use lumenhook::{
    delivery::{Guard, guard::is_public},
    domain::TxContext,
    domain::{Address, Amount, Asset, Memo, Reference, Time},
};
use proptest::{prelude::*, test_runner::RngSeed};

/// Text like an amount or a time, any text, text like an address, and numbers with exponents.
const PARSER_INPUT: &str = "[-+0-9.eE:TZ]{0,45}|\\PC{0,70}|[GMCS][A-Z2-7]{55}|[0-9]{1,40}e-?[0-9]{1,12}";

fn config() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 500, ..Default::default() }
}

fn generated_reference(seed: [u8; 16]) -> Reference {
    Memo::generate(&mut TxContext::new(Time::EPOCH, seed)).reference().unwrap()
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn an_amount_survives_text_and_json(stroops in 0..=i64::MAX, shift in 0..63) {
        let amount = Amount::from_stroops(stroops >> shift);
        let shown = amount.to_string();
        prop_assert!((2..=7).contains(&shown.split_once('.').unwrap().1.len()));
        for json in [shown.clone(), format!("\" {shown}000 \""), format!("{}e-7", stroops >> shift)] {
            prop_assert_eq!(Amount::from_json(serde_json::from_str(&json).unwrap()), Ok(amount));
        }
    }

    #[test]
    fn no_text_panics_a_parser(text in PARSER_INPUT) {
        let is_amount = text.parse::<Amount>().is_ok_and(|amount| amount >= Amount::ZERO);
        prop_assert!(!is_amount || text.trim().bytes().all(|byte| byte.is_ascii_digit() || byte == b'.'));
        let _ = text.parse::<Time>().map(|time| time.to_string());
        let _ = text.parse::<Address>();
        let _ = text.parse::<Asset>();
        let _ = serde_json::from_str(&text).map(Amount::from_json);
    }

    #[test]
    fn no_slip_turns_one_generated_reference_into_another(seed: [u8; 16], other: [u8; 16]) {
        let reference = generated_reference(seed);
        let number = reference.as_number().unwrap();
        prop_assert_eq!(number.to_string().len(), 12);
        prop_assert!(passes_damm(number));
        prop_assert!(!reference.is_one_slip_from(&generated_reference(other)));
        for neighbour in reference.neighbours() {
            if neighbour.as_str().len() == reference.as_str().len() {
                prop_assert!(reference.is_one_slip_from(&neighbour));
                prop_assert!(!passes_damm(neighbour.as_number().unwrap()));
            }
        }
    }

    #[test]
    fn a_reference_ignores_form_case_and_padding(number: u64, word in "[a-zéß]{1,12}", bytes: Vec<u8>) {
        prop_assert_eq!(Memo::Text(format!("\t00{number} ")).reference(), Memo::Id(number).reference());
        prop_assert_eq!(Memo::Text(format!(" {}", word.to_uppercase())).reference(), Memo::Text(word).reference());
        let memo = Memo::from_bytes(&bytes);
        prop_assert_eq!(memo.to_string().parse(), Ok(memo));
    }
}

/// The published table, written out apart from the service's.
fn passes_damm(number: u64) -> bool {
    const TABLE: [&[u8; 10]; 10] = [
        b"0317598642",
        b"7092154863",
        b"4206871359",
        b"1750983426",
        b"6123045978",
        b"3674209581",
        b"5869720134",
        b"8945362017",
        b"9438617205",
        b"2581436790",
    ];
    let value = |digit: u8| usize::from(digit - b'0');
    let mut row = 0;
    for digit in number.to_string().bytes() {
        row = value(TABLE[row][value(digit)]);
    }
    row == 0
}

#[test]
fn only_public_addresses_are_public() {
    let special = "0.1.2.3 10.0.0.1 100.64.0.1 100.127.255.255 127.0.0.1 169.254.169.254 172.16.0.1 172.31.255.255 \
                   192.0.0.8 192.168.1.1 198.18.0.1 203.0.113.9 224.0.0.1 255.255.255.255 \
                   :: ::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 \
                   2001::1 2001:db8::1 2002:a00:1:: fc00::1 fd00:ec2::254 fe80::1 ff02::1";
    for address in special.split_whitespace() {
        assert!(!is_public(address.parse().unwrap()), "{address}");
    }

    let public = "1.1.1.1 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 223.255.255.255 \
                  ::ffff:1.1.1.1 64:ff9b::1.1.1.1 2606:4700::1111";
    for address in public.split_whitespace() {
        assert!(is_public(address.parse().unwrap()), "{address}");
    }

    let guard = Guard { allow_private: false, require_https: true };
    for url in [
        "http://example.com/",
        "ftp://example.com/",
        "https://012.1/",
        "https://a.localhost/",
        "https://x@[::ffff:a00:1]/",
        "example.com",
    ] {
        assert!(guard.check(url).is_err(), "{url}");
    }
    assert!(guard.check(" HTTPS://Example.com/hook ").is_ok());
}
