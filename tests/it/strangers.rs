//! What someone with no key can decide, and what they can cost. `cargo bench -- floods` has the times.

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
