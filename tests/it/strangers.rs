//! What someone with no key can decide, and what they can cost. `cargo bench -- floods` has the times.

use lumenhook::sandbox::{Op, Pay, Tx, account};
use serde_json::{Value, json};

use crate::support::*;

#[tokio::test]
async fn money_to_an_erased_customers_address_is_unmatched() {
    let w = World::started().await;
    let address = w.post("/v1/addresses", json!({ "customer_id": "ada" })).await.ok();
    w.post("/v1/customers/ada/redact", Value::Null).await.ok();
    w.chain.close(vec![payment_in(usdc(), &address, "43")]);
    assert_has(&w.webhook("transfer.unmatched").await, json!({ "reason": "address_closed", "amount": "43.00" }));
}

fn from(name: &str, intent: &Value, amount: &str) -> Tx {
    Tx::new(Op::Payment(Pay { from: account(name).address(), ..lumens(amount) }), memo(intent))
}

async fn binding_customers() -> World {
    let mut w = World::new().await;
    w.config["merchants"][0]["bind_customers"] = true.into();
    w.start().await;
    w
}

#[tokio::test]
async fn a_review_holds_what_would_settle_the_payment_and_no_flood_after_it() {
    // (the price, payments of 0.01 in each ledger, how many the review shows)
    for (price, ledgers, shown) in [("1", [150, 450], 100), ("1", [60, 540], 100), ("0.01", [5, 595], 20)] {
        let w = binding_customers().await;
        w.pay(&w.intent(json!({ "customer_id": "ada" })).await, "10");
        w.webhook("binding.completed").await;
        let intent = w.intent(json!({ "amount": price, "customer_id": "ada" })).await;
        for count in ledgers {
            w.chain.close(vec![from("stranger", &intent, "0.01"); count]);
            w.caught_up().await;
        }

        let review = w.get("/v1/customers/ada/binding").await;
        assert_eq!(list(&review["held"]).len(), shown);
        let creditable = list(&review["held"]).iter().filter(|held| held["creditable"] == true);
        let expected_credits: Vec<_> = creditable.map(|held| &held["transfer_id"]).collect();
        w.post("/v1/customers/ada/binding/approve", json!({ "expected_credits": expected_credits })).await.ok();
        assert_eq!(w.get(&format!("/v1/payments/{}", id(&intent))).await["state"], "completed");
    }
}
