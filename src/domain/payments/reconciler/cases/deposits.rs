//! What becomes of a transfer to a deposit address that takes USDC.

use crate::domain::{
    AddressRequest,
    AddressStatus::{Active, Closed},
    Asset, DepositAddress, Movement,
    TransferStatus::{Credited, Dismissed, Unmatched},
    testing::{account, context, merchant, payment, payment_at, reconciler, rules, summaries, transfer},
};

fn address() -> DepositAddress {
    let request: AddressRequest = serde_json::from_str(r#"{"memo": 42, "assets": ["USDC"]}"#).unwrap();
    request.build(&merchant(), &account("shop"), &rules().assets, &mut context()).unwrap()
}

#[test]
fn a_transfer_is_a_deposit_or_has_a_reason() {
    let lumens = Movement { asset: Asset::Native, ..payment("5") };
    let cases = [
        ("any amount", Active, payment("5"), Credited, &["deposit.received"][..]),
        ("ten years on", Active, payment_at("5", 315_360_000), Credited, &["deposit.received"]),
        ("dust", Active, payment("0.001"), Dismissed, &[]),
        ("another asset", Active, lumens, Unmatched, &["transfer.unmatched wrong_asset"]),
        ("a closed address", Closed, payment("5"), Unmatched, &["transfer.unmatched address_closed"]),
        ("long before the address", Active, payment_at("5", -61), Unmatched, &["transfer.unmatched unknown_reference"]),
    ];
    for (name, status, movement, outcome, events) in cases {
        let mut reconciler = reconciler(5);
        let mut transfer = transfer(movement);
        reconciler.receive_deposit(&mut transfer, &mut DepositAddress { status, ..address() });
        assert_eq!(transfer.status, outcome, "{name}");
        assert_eq!(summaries(&reconciler.events), events, "{name}");
    }
}
