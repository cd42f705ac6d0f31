//! What happens to an intent that can be paid with 10 USDC or with 40 XLM.

use super::{
    Step::{self, Pay},
    pay, play,
};
use crate::domain::{
    Asset, Intent, IntentRequest, Movement,
    testing::{account, context, counterfeit_usdc, merchant, payment, rules},
};

fn intent() -> Intent {
    let body = r#"{"options": [{"asset": "USDC", "amount": 10}, {"asset": "XLM", "amount": 40}], "memo": 42}"#;
    let request: IntentRequest = serde_json::from_str(body).unwrap();
    request.build(&merchant(), &account("shop"), &rules().assets, &[], &mut context()).unwrap()
}

fn lumens(units: &str) -> Step {
    Pay(Movement { asset: Asset::Native, ..payment(units) })
}

#[test]
fn money_above_dust_chooses_the_asset_and_a_tenth_fixes_it() {
    let counterfeit = Pay(Movement { asset: counterfeit_usdc(), ..payment("10") });
    let cases = [
        // (name, what arrives, the asset and what was paid in it, the last event)
        ("the first option", vec![pay("10")], "USDC 10.00", "payment.completed"),
        ("the second option", vec![lumens("40")], "XLM 40.00", "payment.completed"),
        ("the first's amount in the second", vec![lumens("10")], "XLM 10.00", "payment.underpaid by 30.00"),
        ("a tenth fixes the asset", vec![lumens("4"), pay("10")], "XLM 4.00", "transfer.unmatched wrong_asset"),
        ("a stroop less does not", vec![lumens("3.9999999"), pay("10")], "USDC 10.00", "payment.completed"),
        ("a greater share takes over", vec![lumens("2"), pay("0.51")], "USDC 0.51", "payment.underpaid by 9.49"),
        ("an equal share does not", vec![lumens("2"), pay("0.5")], "XLM 2.00", "transfer.unmatched wrong_asset"),
        ("and back", vec![lumens("1"), pay("0.5"), lumens("40")], "XLM 40.00", "payment.completed"),
        ("dust never takes over", vec![lumens("0.01"), pay("0.009")], "XLM 0.01", "payment.underpaid by 39.99"),
        ("dust chooses nothing", vec![lumens("0.001"), pay("10")], "USDC 10.00", "payment.completed"),
        (
            "dust counts once there is a choice",
            vec![lumens("39.999"), lumens("0.001")],
            "XLM 40.00",
            "payment.completed",
        ),
        ("a counterfeit chooses nothing", vec![counterfeit, lumens("40")], "XLM 40.00", "payment.completed"),
    ];
    for (name, steps, paid, last_event) in cases {
        let played = play(&rules(), intent(), steps);
        assert_eq!(format!("{} {}", played.intent.asset.code(), played.intent.paid), paid, "{name}");
        assert_eq!(played.events.last().unwrap(), last_event, "{name}");
    }
}
